"""The geometry of plots and histograms. The template draws it as SVG, coloured by the page's CSS."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from boundcheck.report import numbers
from boundcheck.report.axes import Axis, drawable
from boundcheck.results import Gap, Growth, Histogram, Plot, Series, Witness

WIDTH, LEFT, RIGHT, TOP = 400, 58, 390, 14
_PLOT_BOTTOM, _HISTOGRAM_BOTTOM = 210, 120
_SIDES_LINE, _SIDES_BOTTOM = 26, 40
_LEAST_EXCESS = 1e-280
_DOT = "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"
_COLOURS = 8
# Outlines of different shapes, so that two runs at one point both show, in grey too.
_MARKERS = (
    _DOT,
    "m0-5l5 5-5 5-5-5z",
    "m-3-3l6 6m0-6l-6 6",
    "m-4-4h8v8h-8z",
    "m0-5l5 8h-10z",
)

_Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """One SVG path. `sample` is its picture in the legend, where it has a label."""

    path: str
    style: str
    label: str = ""
    sample: str = ""


@dataclass(frozen=True)
class ChartLabel:
    """Words inside a chart."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"]
    style: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    omitted: int = 0
    """Points with no place on these axes, such as 0 on a log scale."""
    labels: tuple[ChartLabel, ...] = ()
    note: str = ""


def plot_chart(plot: Plot) -> Chart:
    def fits(row: tuple[float, ...]) -> bool:
        return drawable(row[0], plot.x_log) and all(drawable(value, plot.y_log) for value in row[1:])

    rows = [row for series in plot.series for row in _rows(series)]
    gap = plot.gap if plot.gap and fits((plot.gap.x, plot.gap.low, plot.gap.high)) else None
    rows += [(gap.x, gap.low, gap.high)] if gap else []
    shown = list(filter(fits, rows))
    x = Axis.around([row[0] for row in shown], LEFT, RIGHT, plot.x_log)
    floor = [0.0] * (plot.y_from_zero and not plot.y_log)
    y = Axis.around([value for row in shown for value in row[1:]] + floor, _PLOT_BOTTOM, TOP, plot.y_log)
    marks, markers_used = [], 0
    for index, series in enumerate(plot.series):
        # A line stops at a point that is left out; it does not bridge the gap.
        stretches = [list(stretch) for fitting, stretch in groupby(_rows(series), fits) if fitting]
        outlines = [_outline(stretch, x, y) for stretch in stretches]
        if series.style == "points":
            marker = _MARKERS[markers_used % len(_MARKERS)]
            markers_used += 1
            places = dict.fromkeys(point for outline in outlines for point in outline)
            path, sample = "".join(f"M{px:g} {py:g}{marker}" for px, py in places), f"M11 6{marker}"
            floor_place = y.start if plot.y_log else y.place(0)
            path += "".join(f"M{px:g} {py:g}V{floor_place:g}" for px, py in places if plot.stems)
        elif series.style == "band":
            path, sample = "".join(f"{_line(outline)}z" for outline in outlines), "M1 2h20v8h-20z"
        else:
            path, sample = "".join(map(_line, outlines)), "M1 6h20"
        marks.append(Mark(path, f"{series.style} c{index % _COLOURS}", series.label, sample))
    violation, labels = _violation(gap, x, y) if gap else ((), ())
    omitted = len(rows) - len(shown)
    return Chart(
        plot.title, plot.x_label, plot.y_label, x, y, (*marks, *violation), omitted, labels, plot.note
    )


def _violation(gap: Gap, x: Axis, y: Axis) -> tuple[tuple[Mark, ...], tuple[ChartLabel, ...]]:
    across, bottom, top = x.place(gap.x), y.place(gap.low), y.place(gap.high)
    marks = (
        Mark(f"M{across:g} {bottom:g}V{top:g}", "gap"),
        Mark(f"M{across:g} {bottom:g}{_DOT}M{across:g} {top:g}{_DOT}", "ends"),
    )
    is_on_the_right = across > (LEFT + RIGHT) * 0.6
    beside, (high, low) = across + (-8 if is_on_the_right else 8), _told_apart(gap.high, gap.low)
    middle = (top + bottom) / 2 + 4
    texts = (
        (min(top - 6, middle - 13), high, "value"),
        (middle, gap.label, "excess"),
        (max(bottom + 13, middle + 13), low, "value"),
    )
    anchor: Literal["start", "end"] = "end" if is_on_the_right else "start"
    return marks, tuple(ChartLabel(beside, height, text, anchor, style) for height, text, style in texts)


def _told_apart(high: float, low: float) -> tuple[str, str]:
    pairs = ((f"{high:.{digits}g}", f"{low:.{digits}g}") for digits in range(4, 18))
    return next((pair for pair in pairs if pair[0] != pair[1]), (repr(high), repr(low)))


def sides_chart(witness: Witness) -> Chart | None:
    """A counterexample's two sides on one line, at a scale that shows the gap however small it is."""
    ends = numbers.facing_ends(witness)
    if ends is None or any(plot.gap for plot in witness.explanation.plots):
        return None
    (left, right), names = ends, witness.names
    excess = float(abs(left - right))
    if excess < _LEAST_EXCESS:
        return None
    size = float(max(abs(left), abs(right)))
    origin, x_label = (right, f"distance from {names[1]}") if excess < 1e-4 * size else (0, "")
    values = float(left - origin), float(right - origin)
    reach = [min(values) - excess / 2, max(values) + excess / 2, *[0.0] * (excess > size / 4)]
    x, y = Axis.around(reach, LEFT, RIGHT, log=False), Axis(0, 0, _SIDES_BOTTOM, TOP)
    first, second = map(x.place, values)
    marks = (
        Mark(f"M{first:g} {_SIDES_LINE}H{second:g}", "gap"),
        Mark(f"M{first:g} {_SIDES_LINE}{_DOT}M{second:g} {_SIDES_LINE}{_DOT}", "ends"),
    )
    labels = [ChartLabel((first + second) / 2, _SIDES_LINE - 9, f"off by {excess:.3g}", "middle", "excess")]
    for place, other, name in ((first, second, names[0]), (second, first, names[1])):
        anchor: Literal["start", "end"] = "start" if place > other else "end"
        labels.append(
            ChartLabel(place + math.copysign(8, place - other), _SIDES_LINE + 4, name, anchor, "value")
        )
    return Chart("The violation", x_label, "", x, y, marks, labels=tuple(labels))


def _rows(series: Series) -> Iterator[tuple[float, ...]]:
    if series.style == "band":
        return zip(series.x, series.y, series.y_high, strict=False)
    return zip(series.x, series.y, strict=False)


def _outline(rows: list[tuple[float, ...]], x: Axis, y: Axis) -> list[_Point]:
    along = [(x.place(row[0]), y.place(row[1])) for row in rows]
    back = [(x.place(row[0]), y.place(high)) for row in reversed(rows) for high in row[2:]]
    return [point for point, _ in groupby(along + back)]


def _line(points: list[_Point]) -> str:
    # Relative steps take a third less room. A lone point gets a step of no length, drawn as a dot.
    steps = " ".join(f"{bx - ax:.1f} {by - ay:.1f}" for (ax, ay), (bx, by) in pairwise(points))
    return f"M{points[0][0]:g} {points[0][1]:g}l{steps.replace('.0', '').replace(' -', '-') or '0 0'}"


def histogram_chart(histogram: Histogram, refuted: bool) -> Chart | None:
    """Counts on a log scale, because the few cases near 1 matter more than the many near 0."""
    edges = [edge for edge in histogram.edges if drawable(edge, log=False)]
    bins = [
        (*ends, count) for ends, count in zip(pairwise(edges), histogram.counts, strict=False) if count > 0
    ]
    if not bins:
        return None
    x = Axis.around([*edges, 0.0, 1.1], LEFT, RIGHT, log=False)
    tallest = max(math.log10(count) for _, _, count in bins)
    y = Axis(-0.3, max(tallest * 1.05, 2), _HISTOGRAM_BOTTOM, TOP, log=True)
    bars = {"bar": "", "bar over": ""}
    for low, high, count in bins:
        # A bin that starts at 1 also holds the ties, which refute nothing.
        style = "bar over" if refuted and low >= 1 else "bar"
        bars[style] += f"M{x.place(low):g} {y.start:g}V{y.place(count):g}H{x.place(high):g}V{y.start:g}z"
    bound = Mark(f"M{x.place(1):g} {y.start:g}V{TOP - 6}", "bound")
    marks = (*(Mark(path, style) for style, path in bars.items() if path), bound)
    x_label = "lhs / rhs (the end bins take all beyond them)"
    return Chart("How close the cases came to the bound, dashed at 1", x_label, "cases", x, y, marks)


def growth_chart(growth: Growth) -> Chart:
    series = (
        Series("", "line", growth.values, growth.ratios),
        Series("", "points", growth.values, growth.ratios),
    )
    title = f"The largest ratio as {growth.name} {growth.direction}"
    return plot_chart(Plot(title, growth.name, "lhs / rhs", series, x_log=True, y_log=True))
