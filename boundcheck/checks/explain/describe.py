"""A case in words: the losses as formulas, the datasets, the steps and the variables."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, assert_never, cast

from boundcheck.kernel import reals, sorts
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.kinds import KINDS
from boundcheck.kernel.losses import build_loss
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, OutputTable, Root, Sort
from boundcheck.kernel.terms import ExactPoint, Hull, TableOperator, Term, Terms
from boundcheck.kernel.text import brief
from boundcheck.kernel.values import Exact, Grouped, Indexed

Description = tuple[str, str]
_MOST_LISTED, _MOST_LOSSES = 24, 6
_RANKS = {
    sorts.Function: 0,
    sorts.Operator: 0,
    sorts.ClosedSet: 6,
    sorts.Multiset: 1,
    sorts.Probabilities: 1,
    sorts.Label: 3,
    sorts.Ball: 6,
    sorts.Outputs: 7,
}


def listed(entries: Sequence[str]) -> str:
    if len(entries) > 3 and len(set(entries)) == 1:
        return f"{entries[0]}, {len(entries)} times"
    shown = (
        entries
        if len(entries) <= _MOST_LISTED
        else [*entries[: _MOST_LISTED - 1], f"... ({len(entries)} in all)"]
    )
    return ", ".join(shown)


def number_text(value: reals.Real | Fraction | Root | float) -> str:
    """A fraction, unless a decimal says the same more briefly."""
    if isinstance(value, Root):
        return f"{float(value.near):.6g}..."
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


def value_text(value: Exact) -> str:
    """Of a number, a point or a sequence of them."""
    if isinstance(value, Grouped | Indexed):
        entries = [group.value for group in value.groups for _ in range(min(group.copies, _MOST_LISTED + 1))]
        return listed([row_text(entry) for entry in entries])
    return point_text(cast(Any, value if isinstance(value, tuple) else (value,)))


def row_text(value: Exact) -> str:
    return f"[{value_text(value)}]" if isinstance(value, Grouped | Indexed) else value_text(value)


def _sum(terms: Iterable[tuple[Fraction, str]]) -> str:
    text = ""
    for factor, name in terms:
        if factor:
            size = number_text(abs(factor))
            part = size if not name else name if abs(factor) == 1 else f"{size} * {name}"
            text += f" {'-' if factor < 0 else '+'} {part}" if text else "-" * (factor < 0) + part
    return text or "0"


def _linear(a: ExactPoint) -> list[tuple[Fraction, str]]:
    if len(a) > _MOST_LISTED:
        return [(Fraction(any(a)), f"dot({point_text(a)}, w)")]
    return [(entry, f"w[{axis}]" if len(a) > 1 else "w") for axis, entry in enumerate(a)]


def _affine(a: ExactPoint, b: Fraction) -> str:
    return _sum([*_linear(a), (-b, "")])


def _shape(term: Term) -> str:
    planes = [_affine(a, b) for a, b in zip(term.a, term.b, strict=True)]
    if term.exponent:
        return f"abs({planes[0]})^({number_text(term.exponent)}) / ({number_text(term.exponent)})"
    u, formula = ", ".join(planes), KINDS[term.kind].formula
    if term.concavity:
        bend = f"{number_text(term.concavity / 2)} * norm(w)^2"
        u = f"max({u}) - {bend}" if len(planes) > 1 else f"{u} - {bend}"
        u = f"limit_slope({u}; {number_text(term.limit)})" if term.limit else u
        formula = "({u})" if term.floor is None else formula
    if term.floor is not None:
        u += f", {number_text(term.floor)}"
    if term.smoothing:
        formula = f"env({u if formula == '({u})' else formula}; {number_text(term.smoothing)})"
    if u.isidentifier():
        formula = formula.replace("({u})^", "{u}^").replace("-({u})", "-{u}")
    knots, slopes = (", ".join(map(number_text, numbers)) for numbers in (term.knots, term.slopes))
    return formula.format(u=u, knots=knots, slopes=slopes)


def loss_text(loss: Terms) -> str:
    if not any(term.ridge or term.concavity or any(map(any, term.a)) for term in loss):
        return number_text(build_loss(loss, EXACT).value(EXACT.point([0] * loss[0].dimension)))
    lines, dimension = [term for term in loss if term.kind == "linear"], loss[0].dimension
    slope = tuple(
        sum((term.scale * term.a[0][axis] for term in lines), Fraction()) for axis in range(dimension)
    )
    ridge = sum((term.ridge for term in loss), Fraction())
    offset = sum((term.offset for term in loss), Fraction()) - sum(term.scale * term.b[0] for term in lines)
    return _sum(
        [
            *((term.scale, _shape(term)) for term in loss if term.kind != "linear"),
            (ridge / 2, "w^2" if dimension == 1 else "norm(w)^2"),
            *_linear(slope),
            (offset, ""),
        ]
    )


def operator_text(record: sorts.OperatorRecord) -> str:
    if isinstance(record, TableOperator):
        pairs = zip(map(point_text, record.points), map(point_text, record.values), strict=True)
        return "any member of the class that is " + listed([f"{value} at {point}" for point, value in pairs])
    rows = [_affine(row, -shift) for row, shift in zip(record.matrix, record.offset, strict=True)]
    text = rows[0] if len(rows) == 1 else f"({listed(rows)})"
    if not (record.gradient and record.factor):
        return text
    return _sum([(Fraction(text != "0"), text), (record.factor, f"grad({loss_text(record.gradient)})")])


def dataset_text(counts: Sequence[int]) -> str:
    if len(counts) > _MOST_LISTED and set(counts) == {1}:
        return "each loss once"
    return listed([f"{count} x Z[{index}]" for index, count in enumerate(counts) if count])


def case_facts(problem: Problem, case: Case) -> Iterator[Description]:
    """The losses first, then the data, the run and the numbers."""
    for name, sort in sorted(problem.unknowns.items(), key=lambda unknown: _rank(unknown[1])):
        if name in case:
            yield from _facts(name, sort, case[name], problem, case)


def _rank(sort: Sort) -> int:
    if isinstance(sort, sorts.Several):
        return 5 if sort.length == "T" else _rank(sort.entry)
    if isinstance(sort, sorts.Size):
        return 2 if sort.of == "examples" else 4
    return _RANKS.get(type(sort), 8)


def _facts(name: str, sort: Sort, value: Any, problem: Problem, case: Case) -> Iterator[Description]:
    match sort:
        case sorts.Function():
            yield f"{name}(w)", loss_text(value)
        case sorts.Several(sorts.Function()):
            yield from ((f"{name}[{i}](w)", loss_text(loss)) for i, loss in enumerate(value[:_MOST_LOSSES]))
            if len(value) > _MOST_LOSSES:
                yield name, f"{len(value)} losses in all"
        case sorts.Several() if not isinstance(sort.entry, sorts.Scalar):
            for index, entry in enumerate(value[:_MOST_LISTED]):
                yield from _facts(f"{name}[{index}]", sort.entry, entry, problem, case)
            if len(value) > _MOST_LISTED:
                yield name, f"{len(value)} entries in all"
        case sorts.Several() | sorts.Probabilities() | sorts.Distribution():
            yield name, listed([number_text(entry) for entry in value])
        case sorts.Laws():
            yield from _law_facts(name, sort, value)
        case sorts.Multiset():
            yield _dataset_fact(value, cast(Any, case[sort.neighbour_of]) if sort.neighbour_of else None)
        case sorts.Size():
            has_law = any(isinstance(other, sorts.Probabilities) for other in problem.unknowns.values())
            is_named = sort.of == "entries" and name.isidentifier()
            if is_named or sort.of == "steps" or (sort.of == "examples" and has_law):
                yield name, str(value)
        case sorts.Label():
            yield name, value
        case sorts.Scalar():
            if not sort.implied:
                yield name, number_text(value)
        case sorts.ClosedSet() if isinstance(value, Hull):
            corners = listed([point_text(point) for point in value.points])
            yield (
                name,
                f"the convex hull of {corners}" if len(value.points) > 1 else f"the one point {corners}",
            )
        case sorts.Operator():
            yield f"{name}(w)", operator_text(value)
        case sorts.Point():
            yield name, point_text(value)
        case sorts.Ball() | sorts.ClosedSet():
            yield name, f"the ball of radius {number_text(value.radius)} around {point_text(value.center)}"
        case sorts.Outputs():
            yield from _output_facts(value)
        case _:
            assert_never(sort)


def law_names(name: str, sort: sorts.Laws, count: int) -> list[str]:
    if count == 1:
        return [name]
    return [f"{name}, law {row}" if sort.adapted else f"{name}[{row}]" for row in range(count)]


def _law_facts(name: str, sort: sorts.Laws, laws: Sequence[sorts.FiniteLaw]) -> Iterator[Description]:
    for row, (label, law) in enumerate(
        zip(law_names(name, sort, len(laws)), laws[:_MOST_LISTED], strict=False)
    ):
        atoms = [
            f"{number_text(value)} with chance {number_text(chance)}"
            + f" (then law {ahead})" * (sort.adapted and ahead != row)
            for value, chance, ahead in zip(*law, strict=True)
        ]
        yield label, listed(atoms)
    if len(laws) > _MOST_LISTED:
        yield name, f"{len(laws)} laws in all"


def _dataset_fact(counts: Sequence[int], neighbour: Sequence[int] | None) -> Description:
    if not neighbour:
        return "S", f"{dataset_text(counts)}  (n = {sum(counts)})"
    change = [new - old for old, new in zip(neighbour, counts, strict=True)]
    swap = f"one Z[{change.index(-1)}] replaced by Z[{change.index(1)}]"
    return "S2", f"S with {swap}" if len(change) > _MOST_LISTED else f"{dataset_text(counts)}  ({swap})"


def _output_facts(table: OutputTable) -> Iterator[Description]:
    others = "any other dataset" if len(table) > 1 else "any dataset"
    for counts, points in list(table.items())[:_MOST_LISTED]:
        where = f"counts {', '.join(map(str, counts))}" if counts else others
        yield f"w on {where}", " or ".join(map(point_text, points)) + ", by the coin" * (len(points) > 1)
