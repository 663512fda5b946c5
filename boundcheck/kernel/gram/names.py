"""Symbolic values as text. Names only label: nothing is ever concluded from them."""

import zlib
from collections import Counter
from collections.abc import Iterable
from contextvars import ContextVar

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Factor, Form, Ratio, Vec

_LONGEST = 70
SHORTENED: ContextVar[dict[str, str]] = ContextVar("shortened")
"""Where `short` notes what each checksum stands for, if a reader wants to know."""


def text(value: Form | Vec | Coefficient) -> str:
    if isinstance(value, Vec):
        return _sum((value.terms[atom], atom.name) for atom in sorted(value.terms)) if value else "zero"
    if isinstance(value, Form):
        products = ((value.terms[each], _product(map(_factor, each))) for each in sorted(value.terms))
        return _sum(products)
    if isinstance(value, fmpq):
        return str(value)
    top = _sum(
        (c, _product(p.name for p, k in powers.items() for _ in range(k))) for c, powers in value.monomials()
    )
    if value.bottom.is_one():
        return top
    bottom = text(value.over(value.bottom))
    return f"{wrapped(top)} / {f'({bottom})' if ' * ' in bottom else wrapped(bottom)}"


def short(name: str, stem: str) -> str:
    """A name that is too long to read gives way to a stem and a checksum, which is the same in every run."""
    if len(name) <= _LONGEST:
        return name
    SHORTENED.get({})[brief := f"{stem}_{zlib.crc32(name.encode()) % 16**4:04x}"] = name
    return brief


def wrapped(name: str) -> str:
    """In brackets if it is a sum."""
    depth = 0
    for index, letter in enumerate(name):
        depth += (letter in "([") - (letter in ")]")
        if not depth and name[index : index + 3] in (" + ", " - "):
            return f"({name})"
    return name


def _factor(factor: Factor) -> str:
    if len(factor) == 1:
        return factor[0].name
    return f"norm({factor[0]})^2" if factor[0] is factor[1] else f"dot({factor[0]}, {factor[1]})"


def _product(names: Iterable[str]) -> str:
    return " * ".join(name if k == 1 else f"{name}^{k}" for name, k in Counter(names).items())


def _sum(terms: Iterable[tuple[Coefficient, str]]) -> str:
    line = ""
    for coefficient, name in terms:
        is_negative = (
            coefficient.top.leading_coefficient() if isinstance(coefficient, Ratio) else coefficient
        ) < 0
        size = text(-coefficient if is_negative else coefficient)
        size = wrapped(size) if name or is_negative else size
        line += (" - " if is_negative else " + ") + (
            f"{size} * {name}" if name and size != "1" else name or size
        )
    return ("-" * line.startswith(" -") + line[3:]) or "0"
