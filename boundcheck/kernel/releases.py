"""From the evaluator's values to the arguments of a privacy mechanism."""

from collections.abc import Mapping, Sequence
from typing import cast

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import MECHANISMS, OutputLaw
from boundcheck.kernel.reals import Missing, Real
from boundcheck.kernel.values import Exact, Grouped, Indexed, certain_entries, first_missing


def mechanism(name: str, arguments: Mapping[str, Exact]) -> Exact:
    fields = {key: _flat(value) if _is_sequence(value) else value for key, value in arguments.items()}
    missing = first_missing(value for value in fields.values() if isinstance(value, Missing))
    return missing or MECHANISMS[name](**fields)


def law(weighted: Sequence[tuple[Exact, Real]]) -> Exact:
    """From each outcome's `symbol` and chance."""
    possible = [(symbol, chance) for symbol, chance in weighted if not reals.is_false(chance)]
    unknown = (
        each if isinstance(chance, Missing) or reals.is_true(reals.less(0, chance)) else reals.UNKNOWN
        for symbol, chance in possible
        for each in (symbol, chance)
        if isinstance(each, Missing)
    )
    return first_missing(unknown) or OutputLaw(tuple(cast("list[tuple[tuple[Real, ...], Real]]", possible)))


def symbol(value: Exact) -> Exact:
    """The numbers that a value shows. A sequence is read here, while its outcome stands."""
    if isinstance(value, Missing):
        return value
    entries = _flat(value) if _is_sequence(value) else (value,)
    if isinstance(entries, Missing):
        return entries
    numbers = tuple(x for entry in entries for x in (entry if isinstance(entry, tuple) else (entry,)))
    return first_missing(numbers) or cast("tuple[Real, ...]", numbers)


def _is_sequence(value: Exact) -> bool:
    return isinstance(value, Grouped | Indexed)


def _flat(sequence: Exact) -> tuple[Exact, ...] | Missing:
    entries = certain_entries(cast(Grouped, sequence))
    return entries if isinstance(entries, Missing) else tuple(entries)
