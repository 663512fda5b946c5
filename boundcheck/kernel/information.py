"""What a joint law gives: mutual information and conditional means. And the divergence of two laws."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import cast

from flint import fmpq

from boundcheck.kernel import closed_forms, reals
from boundcheck.kernel.privacy.laws import OutputLaw, identity, outputs
from boundcheck.kernel.reals import INFINITY, ONE, ZERO, Missing, Real, settle
from boundcheck.kernel.values import (
    Exact,
    ExactEntries,
    Grouped,
    Indexed,
    JointLaw,
    Means,
    Mixture,
    certain_entries,
    first_missing,
    on_coordinates,
)

_UNTOLD = Missing("unknown", "two outcomes are shown neither equal nor different")
Chances = tuple[Real, ...]


def symbol(value: Exact) -> Exact:
    """Numbers that tell the value from others of its type. A loss is known by its place in the case."""
    if isinstance(value, Mixture):
        parts = sorted(value.parts, key=lambda part: (part[0].name, part[0].place))
        places = (([int.from_bytes(of.name.encode()), *of.place], share) for of, share in parts)
        value = tuple(x for at, share in places if not reals.is_false(share) for x in (*map(fmpq, at), share))
    elif isinstance(value, Grouped | Indexed):
        if isinstance(entries := certain_entries(value), Missing):
            return entries
        rows = [_numbers(symbol(entry)) for entry in entries]
        value = tuple(x for row in rows for x in (fmpq(len(row)), *row))
    return first_missing(_numbers(value)) or value


def _numbers(value: Exact) -> Chances:
    return cast(Chances, value if isinstance(value, tuple) else (value,))


def _keys(joint: JointLaw, part: int) -> list[Hashable] | Missing:
    """Equal just where the outcomes have the same value of this part."""
    for values, chance in joint.outcomes:
        if missing := first_missing((values[part], chance)):
            return missing if reals.is_true(reals.less(0, chance)) else reals.UNKNOWN
    shown = [_numbers(values[part]) for values, _ in joint.outcomes]
    keys: list[Hashable] = [tuple(map(identity, numbers)) for numbers in shown]
    distinct = OutputLaw(tuple((numbers, ONE) for numbers in dict(zip(keys, shown, strict=True)).values()))
    return (
        keys if len(outputs(distinct, OutputLaw(()), merge_close=True)) == len(distinct.outcomes) else _UNTOLD
    )


def _chances(joint: JointLaw, keys: Sequence[Hashable]) -> dict[Hashable, Real]:
    found: dict[Hashable, Real] = {}
    for key, (_, chance) in zip(keys, joint.outcomes, strict=True):
        found[key] = settle(found.get(key, ZERO) + chance)
    return found


def information(joint: JointLaw) -> Real:
    """Between the first two parts, given the third."""
    parts = [_keys(joint, part) for part in range(3)]
    if missing := first_missing(each for each in parts if isinstance(each, Missing)):
        return missing
    triples = list(zip(*cast(list[list[Hashable]], parts), strict=True))
    of_xyz, of_xz, of_yz, of_z = (
        _chances(joint, [triple[kept] for triple in triples])
        for kept in (slice(3), slice(0, 3, 2), slice(1, 3), slice(2, 3))
    )
    total: Real = ZERO
    for x, y, z in dict.fromkeys(triples):
        ratio = reals.divide(of_xyz[x, y, z] * of_z[z,], of_xz[x, z] * of_yz[y, z])
        total = _plus_log(total, of_xyz[x, y, z], ratio)
    return reals.maximum(total, ZERO)


def _plus_log(total: Real, factor: Real, ratio: Real) -> Real:
    return settle(closed_forms.add(total, closed_forms.multiply(factor, closed_forms.log(ratio))))


def divergence(first: ExactEntries, second: ExactEntries) -> Real:
    ps, qs = (cast(list[Real], certain_entries(each)) for each in (first, second))
    if len(ps) != len(qs):
        return reals.undefined("distributions of different lengths")
    total: Real = ZERO
    for p, q in zip(ps, qs, strict=True):
        if reals.is_false(q) and reals.is_true(reals.less(0, p)):
            return INFINITY
        total = total if reals.is_false(p) else _plus_log(total, p, reals.divide(p, q))
    return reals.maximum(total, ZERO)


def means(joint: JointLaw) -> Exact:
    """Of the second part, for each value of the first."""
    if isinstance(keys := _keys(joint, 0), Missing):
        return keys

    def added(share: Real, total: Real, value: Real) -> Real:
        return settle(total + reals.where(reals.equal(share, 0), ZERO, share * value))

    chances, found = _chances(joint, keys), dict[Hashable, tuple[Chances, Exact]]()
    for key, ((known, value), chance) in zip(keys, joint.outcomes, strict=True):
        total = found[key][1] if key in found else ZERO
        found[key] = (
            _numbers(known),
            on_coordinates(partial(added, reals.divide(chance, chances[key])), total, value),
        )
    return Means(found)


def mean_at(table: Means, known: Exact) -> Exact:
    """The value is one of the table's, so it is the only one from which it is not shown to differ."""
    if isinstance(shown := symbol(known), Missing):
        return shown
    numbers = _numbers(shown)
    if found := table.by_value.get(tuple(map(identity, numbers))):
        return found[1]
    alike = [
        mean
        for other, mean in table.by_value.values()
        if len(other) == len(numbers) and not any(map(reals.is_false, map(reals.equal, other, numbers)))
    ]
    return alike[0] if len(alike) == 1 else _UNTOLD
