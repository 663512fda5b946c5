"""One concrete instance of a claim, its `[[example]]` table, and whether its parts fit together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from boundcheck.kernel.terms import Point, Region, Terms
from boundcheck.language import limits, names
from boundcheck.language import values as tables
from boundcheck.language.fields import Spec
from boundcheck.learning.datasets import number_of_datasets

Counts = tuple[int, ...]
OTHER_COUNTS = "*"


@dataclass(frozen=True)
class Case:
    """Exact values for whatever the claim leaves free. What a claim does not need stays empty."""

    algorithm: str | None = None
    losses: tuple[Terms, ...] = ()
    counts: Counts = ()
    counts2: Counts = ()
    probs: tuple[Fraction, ...] = ()
    n: int = 0
    steps: int = 0
    eta: tuple[Fraction, ...] = ()
    region: Region | None = None
    b0: Fraction | None = None
    outputs: Mapping[Counts | None, tuple[Point, ...]] = field(default_factory=dict)
    """For `arbitrary`: one point for each value of the coin. None stands for all other counts."""
    constants: Mapping[str, Fraction] = field(default_factory=dict)
    variables: Mapping[str, Fraction | tuple[Fraction, ...]] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return self.losses[0][0].dimension if self.losses else 0

    @property
    def size(self) -> int:
        return self.n or sum(self.counts)


def write_case(case: Case, spec: Spec) -> dict[str, Any]:
    losses = [tables.write_loss(loss) for loss in case.losses]
    region = case.region and {
        "center": tables.write_point(case.region.center),
        "radius": tables.write_number(case.region.radius),
    }
    every: dict[str, Any] = {
        "algorithm": case.algorithm,
        "f": losses[0] if losses else None,
        "Z": losses,
        "counts": list(case.counts),
        "counts2": list(case.counts2),
        "probs": tables.write_point(case.probs),
        "n": case.n,
        "T": case.steps,
        "eta": tables.write_point(case.eta),
        "W": region,
        "b0": case.b0 and tables.write_number(case.b0),
        "outputs": {
            OTHER_COUNTS if counts is None else ",".join(map(str, counts)): list(
                map(tables.write_point, points)
            )
            for counts, points in case.outputs.items()
        },
    }
    table = {key: every[key] for key in names.example_keys(spec, spec.algorithm(case.algorithm))}
    for name, value in {**case.constants, **case.variables}.items():
        table[name] = tables.write_point(value) if isinstance(value, tuple) else tables.write_number(value)
    return {key: value for key, value in table.items() if value is not None}


def case_fault(case: Case, spec: Spec) -> tuple[str, str] | None:
    """The key at fault and what is wrong, if the case's parts do not fit each other or the ranges."""
    return (
        _sign_fault(case)
        or _dataset_fault(case)
        or _point_fault(case, spec)
        or _outputs_fault(case)
        or _range_fault(case, spec)
    )


def _sign_fault(case: Case) -> tuple[str, str] | None:
    """Reading an example refuses these too, but the class bounds rely on them whoever made the case."""
    for term in (term for loss in case.losses for term in loss):
        if min(term.scale, term.ridge) < 0:
            return "Z", "a term has a negative `scale` or `ridge`. Make both at least 0."
        if term.knots and (fault := tables.spline_fault(term.knots, term.slopes)):
            return "Z", fault
    radius = case.region.radius if case.region else None
    for key, number in {"W": radius, "b0": case.b0, **case.constants}.items():
        if number is not None and number <= 0:
            return key, f"`{key}` is not positive. Make it positive."
    if any(step <= 0 for step in case.eta):
        return "eta", "`eta` has a step that is not positive. Make every step positive."
    return None


def _dataset_fault(case: Case) -> tuple[str, str] | None:
    for key, entries in (("counts", case.counts), ("counts2", case.counts2), ("probs", case.probs)):
        if entries and len(entries) != len(case.losses):
            return (
                key,
                f"`{key}` has {len(entries)} entries and Z has {len(case.losses)}. Give one for each loss.",
            )
    if case.counts and (min(case.counts + case.counts2) < 0 or not 0 < case.size <= limits.DATASET_SIZE):
        return "counts", f"`counts` must add up to between 1 and the limit of {limits.DATASET_SIZE:,}."
    changes = sorted(new - old for old, new in zip(case.counts, case.counts2, strict=False) if new != old)
    if case.counts2 and changes != [-1, 1]:
        return "counts2", "`counts2` is not a neighbour. Make it `counts` with exactly one example moved."
    if case.probs and (min(case.probs) < 0 or sum(case.probs) != 1):
        return "probs", '`probs` must be at least 0 and add up to exactly 1. Use fractions such as "1/3".'
    return None


def _point_fault(case: Case, spec: Spec) -> tuple[str, str] | None:
    region = case.region
    points = [("Z", loss[0].a[0]) for loss in case.losses] + ([("W", region.center)] if region else [])
    inside = [("outputs", point) for by_coin in case.outputs.values() for point in by_coin]
    inside += [
        (name, value)
        for name, value in case.variables.items()
        if spec.variables[name] is None and isinstance(value, tuple)
    ]
    for key, point in points + inside:
        if len(point) != case.dimension:
            return key, (
                f"`{key}` has {len(point)} coordinates where the dimension is {case.dimension}. "
                "Give every point, and every term's `a`, the same length."
            )
    if region and not spec.start:
        inside.append(("zero", (Fraction(0),) * case.dimension))
    for key, point in inside:
        if region and sum((x - c) ** 2 for x, c in zip(point, region.center, strict=True)) > region.radius**2:
            return key if key != "zero" else "W", f"the domain W does not hold `{key}`. Enlarge or move W."
    return None


def _outputs_fault(case: Case) -> tuple[str, str] | None:
    if not case.outputs:
        return None
    if len({len(points) for points in case.outputs.values()}) > 1:
        return (
            "outputs",
            "the lists of `outputs` differ in length. Give each one point for each value of the coin.",
        )
    listed = [counts for counts in case.outputs if counts is not None]
    if any(len(counts) != len(case.losses) or sum(counts) != case.size for counts in listed):
        return (
            "outputs",
            f"a key of `outputs` is not a dataset. Give {len(case.losses)} counts that add up to n.",
        )
    if case.probs:
        complete = len(listed) == number_of_datasets(case.n, len(case.losses))
    else:
        complete = all(counts in listed for counts in (case.counts, case.counts2) if counts)
    if not complete and None not in case.outputs:
        return "outputs", f'`outputs` leaves out a dataset. Add it, or "{OTHER_COUNTS}" for all the others.'
    return None


def _range_fault(case: Case, spec: Spec) -> tuple[str, str] | None:
    sizes = {"n": case.size, "T": case.steps, "d": case.dimension}
    values: dict[str, Any] = {
        **{name: size for name, size in sizes.items() if size},
        **case.constants,
        **case.variables,
    }
    for name, bounds in {**spec.bounds, **spec.variables}.items():
        if bounds is None or name not in values:
            continue
        if bounds.length and len(values[name]) != bounds.length:
            return name, f"`{name}` has {len(values[name])} entries. Give it {bounds.length}."
        for number in values[name] if bounds.length else [values[name]]:
            if number not in bounds:
                kind = "the whole numbers " * bounds.integer
                return name, (
                    f"`{name}` is {tables.write_number(Fraction(number))}, outside its range of {kind}"
                    f"{tables.write_number(bounds.low)} to {tables.write_number(bounds.high)}. "
                    "Change it, or widen the range under [vars]."
                )
    return None
