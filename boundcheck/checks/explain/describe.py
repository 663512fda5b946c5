"""A case in words: the losses as formulas, the datasets, the steps and the variables."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from boundcheck.kernel import reals
from boundcheck.kernel.terms import Point, Term, Terms
from boundcheck.kernel.text import brief
from boundcheck.language.case import Case
from boundcheck.language.fields import Spec
from boundcheck.learning.kinds import KINDS, MAX_AFFINE, SPLINE
from boundcheck.learning.losses import build_loss
from boundcheck.solvers.arrays import EXACT

Fact = tuple[str, str]
_MOST_LISTED, _MOST_LOSSES = 24, 6


def listed(entries: Sequence[str]) -> str:
    if len(entries) > 3 and len(set(entries)) == 1:
        return f"{entries[0]}, {len(entries)} times"
    shown = (
        entries
        if len(entries) <= _MOST_LISTED
        else [*entries[: _MOST_LISTED - 1], f"... ({len(entries)} in all)"]
    )
    return ", ".join(shown)


def number_text(value: reals.Real | Fraction | float) -> str:
    """A fraction, unless a decimal says the same more briefly."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, reals.Interval) and -1e-25 < value.low <= 0 <= value.high < 1e-25:
        return "0"
    text = brief(value)
    if "/" not in text or len(text) < 6:
        return text
    decimal = f"{float(Fraction(text)):.6g}"
    return decimal if Fraction(decimal) == Fraction(text) and len(decimal) < len(text) else text


def point_text(coordinates: Iterable[reals.Real | Fraction | float]) -> str:
    parts = [number_text(coordinate) for coordinate in coordinates]
    return parts[0] if len(parts) == 1 else f"({listed(parts)})"


def _sum(terms: Iterable[tuple[Fraction, str]]) -> str:
    text = ""
    for factor, name in terms:
        if factor:
            size = number_text(abs(factor))
            part = size if not name else name if abs(factor) == 1 else f"{size} * {name}"
            text += f" {'-' if factor < 0 else '+'} {part}" if text else "-" * (factor < 0) + part
    return text or "0"


def _affine(a: Point, b: Fraction) -> str:
    if len(a) > _MOST_LISTED:
        return _sum([(Fraction(1), f"dot({point_text(a)}, w)"), (-b, "")])
    return _sum([*((entry, f"w[{axis}]" if len(a) > 1 else "w") for axis, entry in enumerate(a)), (-b, "")])


def _shape(term: Term) -> str:
    planes = [_affine(a, b) for a, b in zip(term.a, term.b, strict=True)]
    if term.kind == MAX_AFFINE:
        return f"max({', '.join(planes)})"
    if term.kind == SPLINE:
        slopes, knots = (", ".join(map(number_text, numbers)) for numbers in (term.slopes, term.knots))
        return f"spline({planes[0]}; slopes {slopes} at {knots})"
    formula = KINDS[term.kind].formula
    if planes[0] == "w":
        formula = formula.replace("({u})^", "{u}^").replace("-({u})", "-{u}")
    return formula.format(u=planes[0])


def loss_text(loss: Terms) -> str:
    if not any(term.ridge or any(map(any, term.a)) for term in loss):
        return number_text(build_loss(loss, EXACT).value(EXACT.point([0] * loss[0].dimension)).item())
    if len(loss) == 1 and loss[0].kind == "linear" and not loss[0].ridge:
        term = loss[0]
        return _affine(tuple(term.scale * entry for entry in term.a[0]), term.scale * term.b[0] - term.offset)
    ridge, offset = sum(term.ridge for term in loss), sum(term.offset for term in loss)
    square = "w^2" if loss[0].dimension == 1 else "norm(w)^2"
    return _sum(
        [
            *((term.scale, _shape(term)) for term in loss),
            (Fraction(ridge) / 2, square),
            (Fraction(offset), ""),
        ]
    )


def dataset_text(counts: Sequence[int]) -> str:
    if len(counts) > _MOST_LISTED and set(counts) == {1}:
        return "each loss once"
    return listed([f"{count} x Z[{index}]" for index, count in enumerate(counts) if count])


def case_facts(case: Case, spec: Spec) -> Iterator[Fact]:
    for index, loss in enumerate(case.losses[:_MOST_LOSSES]):
        yield f"Z[{index}](w)" if spec.has_dataset else "f(w)", loss_text(loss)
    if len(case.losses) > _MOST_LOSSES:
        yield "Z", f"{len(case.losses)} losses in all"
    yield from _data_facts(case)
    if len(spec.algorithms) > 1:
        yield "algorithm", str(case.algorithm)
    if case.steps:
        yield "T", str(case.steps)
    if case.eta:
        yield "eta", listed([number_text(step) for step in case.eta])
    if case.b0 is not None:
        yield "b0", number_text(case.b0)
    if case.region:
        yield (
            "W",
            f"the ball of radius {number_text(case.region.radius)} around {point_text(case.region.center)}",
        )
    for counts, points in list(case.outputs.items())[:_MOST_LISTED]:
        where = (
            f"counts {', '.join(map(str, counts))}"
            if counts
            else "any other dataset"
            if len(case.outputs) > 1
            else "any dataset"
        )
        yield f"w on {where}", " or ".join(map(point_text, points)) + ", by the coin" * (len(points) > 1)
    for name, value in {**case.constants, **case.variables}.items():
        is_point = name in spec.variables and spec.variables[name] is None
        yield (
            name,
            number_text(value)
            if isinstance(value, Fraction)
            else point_text(value)
            if is_point
            else listed([number_text(entry) for entry in value]),
        )


def _data_facts(case: Case) -> Iterator[Fact]:
    if case.counts:
        yield "S", f"{dataset_text(case.counts)}  (n = {case.size})"
    if case.counts2:
        change = [new - old for old, new in zip(case.counts, case.counts2, strict=True)]
        swap = f"one Z[{change.index(-1)}] replaced by Z[{change.index(1)}]"
        yield (
            "S2",
            f"S with {swap}" if len(change) > _MOST_LISTED else f"{dataset_text(case.counts2)}  ({swap})",
        )
    if case.probs:
        yield "probs", listed([number_text(probability) for probability in case.probs])
        yield "n", str(case.n)
