"""The laws of two random values, as two distributions on one list of outputs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.closed_forms import Closed
from boundcheck.kernel.reals import Real


@dataclass(frozen=True, eq=False)
class OutputLaw:
    outcomes: tuple[tuple[tuple[Real, ...], Real], ...]
    """The numbers that each outcome shows, and its chance."""


class Output(NamedTuple):
    numbers: tuple[Real, ...]
    first: Real
    second: Real


def outputs(first: OutputLaw, second: OutputLaw, merge_close: bool) -> list[Output]:
    """Outcomes that are shown equal are one output. With `merge_close`, so are all not shown to differ.

    Merging can only lower a privacy loss, and keeping apart can only raise it.
    """
    both = [Output(numbers, chance, reals.ZERO) for numbers, chance in first.outcomes]
    both += [Output(numbers, reals.ZERO, chance) for numbers, chance in second.outcomes]
    equal: dict[Hashable, list[Output]] = {}
    for output in both:
        equal.setdefault(tuple(map(identity, output.numbers)), []).append(output)
    distinct = list(map(_merged, equal.values()))
    if not merge_close or all(isinstance(x, fmpq) for output in distinct for x in output.numbers):
        return distinct
    sizes = sorted({len(output.numbers) for output in distinct})
    groups = [[output for output in distinct if len(output.numbers) == size] for size in sizes]
    for axis in range(sizes[-1]):
        groups = [part for group in groups for part in _overlapping(group, axis)]
    return list(map(_merged, groups))


def identity(number: Real) -> Hashable:
    if number is reals.MAYBE:
        # This one object stands for every undecided truth.
        return object()
    if isinstance(number, Closed):
        return number.form, identity(number.factor), identity(number.argument), number.degree
    return (int(number.p), int(number.q)) if isinstance(number, fmpq) else id(number)


def _merged(group: Sequence[Output]) -> Output:
    numbers, first, second = group[0]
    for output in group[1:]:
        first, second = reals.settle(first + output.first), reals.settle(second + output.second)
    return Output(numbers, first, second)


def _overlapping(group: list[Output], axis: int) -> Iterator[list[Output]]:
    """Parts of the group whose numbers on this axis are shown to differ from those of the other parts."""
    if len(group) == 1 or axis >= len(group[0].numbers):
        yield group
        return
    spans = [
        (reals.ends(x), each) for each in group if not isinstance(x := each.numbers[axis], reals.Missing)
    ]
    spans.sort(key=lambda span: span[0][0])
    part, reach = list[Output](), spans[0][0][1]
    for (low, high), output in spans:
        if low > reach:
            yield part
            part = []
        part.append(output)
        reach = max(reach, high)
    yield part
