"""The best ratio at each size: as a table, as a plot, and as remarks on what was left untested."""

from collections.abc import Iterator, Sequence

from boundcheck.results import Plot, Series, Table
from boundcheck.search.rungs import Ladder, RatioAt, exponent, is_rising

_TITLE = "The best ratio at each size"
_MOST_SHOWN = 7
_UNCONFIRMED, _LOOSE, _UPTURN, _OUTDONE = 1.001, 0.5, 0.1, 1.01


def keeps_rising(rungs: Sequence[RatioAt]) -> bool:
    """A tight small case can hide an upturn, so a steady climb at the end counts though it is not the top."""
    last = rungs[-3:]
    return is_rising(rungs) or (len(last) == 3 and min(exponent(*last[:2]), exponent(*last[1:])) >= _UPTURN)


def _solved(ladder: Ladder) -> Sequence[RatioAt]:
    """The worst-case programs' ratios, unless the climbs have done as well."""
    climbed = {rung.size: rung.ratio for rung in ladder.rungs}
    best = max(climbed.values(), default=0)
    adds = any(each.ratio > _OUTDONE * climbed.get(each.size, best) for each in ladder.solved)
    return ladder.solved if adds else ()


def _rows(ladders: Sequence[Ladder]) -> dict[str, Sequence[RatioAt]]:
    rows = dict[str, Sequence[RatioAt]]()
    for ladder in ladders:
        rows |= {ladder.name: ladder.rungs, f"{ladder.name}, solved": _solved(ladder)}
    return {label: rungs for label, rungs in rows.items() if len(rungs) > 1}


def size_remarks(ladders: Sequence[Ladder], listed: set[str]) -> Iterator[str]:
    for ladder in (each for each in ladders if len(each.rungs) > 1):
        name, last, solved = ladder.name, ladder.rungs[-1], _solved(ladder)
        if over := [each for each in solved if each.ratio > _OUTDONE]:
            ratio, size = over[0].ratio, over[0].size
            yield f"a worst-case program gave {ratio:.3g} at {name} = {size:,}, which no case confirmed"
        elif keeps_rising(solved):
            yield f"the worst case is still rising at {name} = {solved[-1].size:,}, the last size solved"
        elif keeps_rising(ladder.rungs) and ladder.cut_short_at != last.size:
            yield f"the ratio is still rising at {name} = {last.size:,}, the last size tried"
        elif cut := ladder.cut_short_at:
            yield f"the ratio rises up to {name} = {cut:,}, past which its best case has too many outcomes"
        elif name in listed and last.ratio < _LOOSE * max(rung.ratio for rung in (*ladder.rungs, *solved)):
            yield f"{name} = {last.size:,} is loosely tested: its best ratio is {last.ratio:.2g}"


def size_tables(ladders: Sequence[Ladder], certified: float | None) -> tuple[Table, ...]:
    def cell(rung: RatioAt) -> str:
        is_sure = rung.is_exact and rung.ratio <= _UNCONFIRMED * (certified or 0)
        return f"{rung.size:,}: {rung.ratio:.3g}{'' if is_sure else '?'}"

    rows = tuple(
        (label, " | ".join(map(cell, _shown(rungs))) + " (rising)" * keeps_rising(rungs))
        for label, rungs in _rows(ladders).items()
    )
    doubt = " (? is sampled or unconfirmed)" * any("?" in cells for _, cells in rows)
    return (Table(_TITLE, ("size", f"value: ratio{doubt}"), rows),) if rows else ()


def _shown(rungs: Sequence[RatioAt]) -> list[RatioAt]:
    """The best, the last two, and an even choice of the others."""
    steps, last = _MOST_SHOWN - 3, len(rungs) - 1
    best = max(range(len(rungs)), key=lambda index: round(rungs[index].ratio, 3))
    chosen = {best, last, *(round(step * (last - 1) / steps) for step in range(steps + 1))}
    return [rung for index, rung in enumerate(rungs) if index in chosen or len(rungs) <= _MOST_SHOWN]


def size_plots(ladders: Sequence[Ladder]) -> tuple[Plot, ...]:
    series = tuple(
        Series(
            label,
            "line",
            tuple(float(rung.size) for rung in rungs),
            tuple(float(f"{rung.ratio:.4g}") for rung in rungs),
        )
        for label, rungs in _rows(ladders).items()
    )
    if not series:
        return ()
    sizes = [size for each in series for size in each.x]
    bound = Series("the bound", "dashed", (min(sizes), max(sizes)), (1.0, 1.0))
    return (Plot(_TITLE, "size", "lhs / rhs", (*series, bound), x_log=True, y_from_zero=True),)
