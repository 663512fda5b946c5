"""Symbolic values in the notation of certificates."""

from typing import cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Factor, Form, Symbol, Vec
from boundcheck.kernel.gram.model import Model
from boundcheck.kernel.proof import chance


def written(model: Model, value: Form | Vec | Coefficient) -> str:
    if isinstance(value, Vec):
        return _sum(model, [(c, _symbol(model, atom)) for atom, c in value.terms.items()]) or "zero"
    if isinstance(value, Form):
        products = [(c, "*".join(_factor(model, f) for f in each)) for each, c in value.terms.items()]
        return _sum(model, products) or "0"
    if isinstance(value, fmpq):
        return str(value)
    constant, factors = value.factors()
    text = str(constant)
    for factor, power in factors:
        terms = [
            (c, "*".join(f"{{{p.name}}}" + f"**{k}" * (k > 1) for p, k in powers.items()))
            for c, powers in factor.monomials()
        ]
        body = _sum(model, list(terms))
        text += (
            "*/"[power < 0] + (f"({body})" if len(terms) > 1 else body) + f"**{abs(power)}" * (abs(power) > 1)
        )
    return text.removeprefix("1*")


def _sum(model: Model, terms: list[tuple[Coefficient, str]]) -> str:
    parts = (name if name and c == 1 else written(model, c) + f"*{name}" * bool(name) for c, name in terms)
    signed = (f" - {part[1:]}" if part.startswith("-") else f" + {part}" for part in parts)
    line = "".join(signed)
    return "-" * line.startswith(" -") + line[3:]


def _factor(model: Model, factor: Factor) -> str:
    names = [_symbol(model, symbol) for symbol in factor]
    return names[0] if len(names) == 1 else f"({names[0]} @ {names[1]})"


def _symbol(model: Model, symbol: Symbol) -> str:
    """Norms and means are spelled out, since the claim itself may never read them."""
    match key_of(model, symbol):
        case ("norm", Vec() as point):
            return f"norm({written(model, point)})"
        case (_, ("mean", Form() | Vec() as inner, _)) if chance.groups(symbol.depends) <= {"index"}:
            return f"E({written(model, inner)})"
    return f"{{{symbol.name}}}"


def key_of(model: Model, symbol: Symbol) -> tuple[object, ...]:
    return cast(tuple[object, ...], list(model.symbols)[symbol.serial])
