"""The best ratio at each size: as a table, as a plot, and as remarks on what was left untested."""

from collections.abc import Iterator, Sequence

from boundcheck.results import Plot, Series, Table
from boundcheck.search.rungs import Ladder, Rung, exponent

_TITLE = "The best ratio at each size"
_MOST_SHOWN = 7
_UNCONFIRMED, _LOOSE, _UPTURN = 1.001, 0.5, 0.1


def is_rising(ladder: Ladder) -> bool:
    """A tight small case can hide an upturn, so a steady climb at the end counts though it is not the top."""
    last = ladder.rungs[-3:]
    return ladder.is_rising or (len(last) == 3 and min(exponent(*last[:2]), exponent(*last[1:])) >= _UPTURN)


def size_remarks(ladders: Sequence[Ladder], listed: set[str]) -> Iterator[str]:
    for ladder in (each for each in ladders if len(each.rungs) > 1):
        last, best = ladder.rungs[-1], max(rung.ratio for rung in ladder.rungs)
        if is_rising(ladder):
            yield f"the ratio is still rising at {ladder.name} = {last.size:,}, the last size tried"
        elif ladder.name in listed and last.ratio < _LOOSE * best:
            yield f"{ladder.name} = {last.size:,} is loosely tested: its best ratio is {last.ratio:.2g}"


def size_tables(ladders: Sequence[Ladder], certified: float | None) -> tuple[Table, ...]:
    def cell(rung: Rung) -> str:
        is_sure = rung.is_exact and rung.ratio <= _UNCONFIRMED * (certified or 0)
        return f"{rung.size:,}: {rung.ratio:.3g}{'' if is_sure else '?'}"

    rows = tuple(
        (each.name, " | ".join(map(cell, _shown(each.rungs))) + " (rising)" * is_rising(each))
        for each in ladders
        if len(each.rungs) > 1
    )
    doubt = " (? is sampled or unconfirmed)" * any("?" in cells for _, cells in rows)
    return (Table(_TITLE, ("size", f"value: ratio{doubt}"), rows),) if rows else ()


def _shown(rungs: Sequence[Rung]) -> list[Rung]:
    """The best, the last two, and an even choice of the others."""
    steps, last = _MOST_SHOWN - 3, len(rungs) - 1
    best = max(range(len(rungs)), key=lambda index: round(rungs[index].ratio, 3))
    chosen = {best, last, *(round(step * (last - 1) / steps) for step in range(steps + 1))}
    return [rung for index, rung in enumerate(rungs) if index in chosen or len(rungs) <= _MOST_SHOWN]


def size_plots(ladders: Sequence[Ladder]) -> tuple[Plot, ...]:
    series = tuple(
        Series(
            each.name,
            "line",
            tuple(float(rung.size) for rung in each.rungs),
            tuple(float(f"{rung.ratio:.4g}") for rung in each.rungs),
        )
        for each in ladders
        if len(each.rungs) > 1
    )
    if not series:
        return ()
    sizes = [size for each in series for size in each.x]
    bound = Series("the bound", "dashed", (min(sizes), max(sizes)), (1.0, 1.0))
    return (Plot(_TITLE, "size", "lhs / rhs", (*series, bound), x_log=True, y_from_zero=True),)
