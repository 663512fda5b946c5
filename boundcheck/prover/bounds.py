"""The field's standard bounds on a norm, offered as lemmas wherever a vector has the parts for one."""

from collections.abc import Iterator
from itertools import combinations, permutations, product
from typing import cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Symbol, Vec
from boundcheck.kernel.gram.functions import Blend, Infimum, Tabled
from boundcheck.kernel.gram.operators import TabledOperator
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.proof.context import Context
from boundcheck.prover.offers import Offers, unwrapped
from boundcheck.prover.regions import region_of
from boundcheck.prover.writing import key_of

_MOST_NORMS = 40


def offer_bounds(offers: Offers, live: set[Symbol], with_products: bool) -> None:
    """`live` are the symbols that the goal may need. The norms that a bound brings in get bounds too."""
    context = offers.context
    before = set(context.noted("norms", tuple))
    for function in _functions(context):
        _of_values(offers, function, live)
        if with_products:
            _below_a_step(offers, function, live)
    _of_maxima(offers, live)
    measured = [point for point, length in context.noted("norms", tuple) if length.symbols <= live]
    measured += [each[0] for each in context.noted("norms", tuple) if each not in before]
    _of_proximal_points(offers, {atom for point in measured for atom in point.terms})
    done: set[Vec] = set()
    while len(done) < _MOST_NORMS:
        norms = [
            each[0] for each in context.noted("norms", tuple) if each not in before or each[1].symbols <= live
        ]
        if not (pending := [point for point in norms if point not in done]):
            break
        for point in pending:
            done.add(point)
            _of_projections(offers, point)
            for function in _functions(context):
                _of_gradient_steps(offers, function, point)
    atoms = {atom for point in done for atom in point.terms}
    for function in _functions(context):
        for row in function.table if "lipschitz" in function.constants else ():
            is_needed = row.gradient.symbols & (atoms | live) or (
                with_products and row.x.symbols & atoms and _is_unpaired(function, atoms)
            )
            if function.is_on_domain(row.x) and is_needed:
                offers.conjecture("lipschitz", function.constants["lipschitz"] - offers.norm(row.gradient))


def _functions(context: Context) -> list[Tabled]:
    return [each for each in context.noted("functions", Tabled) if not isinstance(each, TabledOperator)]


def _is_unpaired(function: Tabled, atoms: set[Symbol]) -> bool:
    """With two of its points at hand, a function's curvature says more than its slope."""
    return len({row.x for row in function.table if row.x.symbols <= atoms}) < 2


def _share(whole: Vec, part: Vec) -> Coefficient | None:
    """The multiple of the part that the whole holds, to judge by the part's newest atom."""
    newest = max(part.terms, default=None)
    return whole.terms[newest] / part.terms[newest] if newest and newest in whole.terms else None


def _holds(whole: Vec, part: Vec) -> bool:
    share = _share(whole, part)
    return share is not None and not whole.minus(part.times(share)).symbols & part.symbols


def _of_values(offers: Offers, function: Tabled, live: set[Symbol]) -> None:
    if "lipschitz" in function.constants:
        rows = {
            row.x: row for row in function.table if function.is_on_domain(row.x) and row.value.symbols <= live
        }
        for first, second in permutations(rows, 2):
            offers.cite("lipschitz", function, first, second)


def _below_a_step(offers: Offers, function: Tabled, live: set[Symbol]) -> None:
    """A smooth loss that is above its floor a step further on cannot be steep where it is small."""
    smoothness = function.constants.get("smooth", Form()).coefficient
    has_an_infimum = any(each.function == function.whole for each in offers.context.noted("infima", Infimum))
    if smoothness and (has_an_infimum or {"nonnegative", "bounded", "pl"} & function.constants.keys()):
        for row in [row for row in function.table if (row.gradient.symbols | row.value.symbols) <= live][:2]:
            offers.gradient(function, row.x.minus(row.gradient.times(1 / smoothness)))


def _of_maxima(offers: Offers, live: set[Symbol]) -> None:
    """A random maximum cannot be split inside a mean, so it is bounded on every outcome first."""
    context = offers.context
    for most, options in context.noted("maxima", tuple):
        if most.symbols <= live and most.depends:
            inner = set(unwrapped(context, options))
            for function in _functions(context):
                rows = list({row.x: row for row in function.table if row.value.symbols <= inner}.values())
                if len(rows) == 2 and (gap := rows[0].value - rows[1].value) and gap in options:
                    sizes = {
                        "nonnegative": rows[0].value + rows[1].value,
                        "bounded": function.constants.get("bounded"),
                    }
                    if "lipschitz" in function.constants:
                        sizes["lipschitz"] = function.constants["lipschitz"] * offers.norm(
                            rows[0].x.minus(rows[1].x)
                        )
                    for word in function.constants:
                        if size := sizes.get(word):
                            offers.conjecture(word, size - most)


def _of_projections(offers: Offers, whole: Vec) -> None:
    for convex_set in offers.context.noted("sets", ConvexSet):
        projected = [(at, normal) for at, normal in convex_set.normals if at.symbols <= normal.symbols]
        plain = [(at, Vec()) for at in convex_set.points if at not in dict(projected)]
        pairs = [*combinations(projected, 2), *product(projected, plain)]
        for (at, normal), (other, its_normal) in pairs:
            if _holds(whole, after := at.minus(other)):
                before = after.plus(normal).minus(its_normal)
                offers.conjecture("a projection is nonexpansive", offers.norm(before) - offers.norm(after))
        for at in convex_set.points if convex_set.reach is not None else ():
            if _holds(whole, at):
                offers.conjecture(
                    f"it is in {convex_set.name}", cast(Form, convex_set.reach) - offers.norm(at)
                )


def _proximal_points(context: Context, atoms: set[Symbol]) -> Iterator[tuple[Vec, tuple[object, ...]]]:
    for atom in sorted(atoms):
        match key_of(context, atom):
            case ("atom", ("prox", Blend() as function, *rest)) if function.parts:
                yield Vec([(atom, fmpq(1))]), (function.parts, *rest)


def _of_proximal_points(offers: Offers, atoms: set[Symbol]) -> None:
    found = cast(
        list[tuple[Vec, tuple[tuple[tuple[Tabled, Coefficient], ...], Vec, Form, object]]],
        list(_proximal_points(offers.context, atoms)),
    )
    for (at, (parts, start, step, within)), (other, its) in combinations(found, 2):
        function, share = parts[0]
        if (step, within) == its[2:] and parts[1:] == its[0][1:]:
            moved = offers.norm(start.minus(its[1]))
            if parts != its[0]:
                moved += function.constants.get("lipschitz", Form()) * step * share * 2
            modulus = 1 + step * (function.curvature[0] or Form())
            offers.conjecture("the prox is stable", moved - modulus * offers.norm(at.minus(other)))


def _of_gradient_steps(offers: Offers, function: Tabled, whole: Vec) -> None:
    """For a part keep * (x - y) - step * (grad(f, x) - grad(f, y)) of the whole."""
    low, high = function.curvature
    if low is None or high is None:
        return
    context = offers.context
    everyone = [row for each in _functions(context) for row in each.table]
    others = [*(row.x for row in function.table), *(row.x for row in everyone if _is_in(row.gradient, whole))]
    for row in [row for row in function.table if _is_in(row.gradient, whole)]:
        for other in dict.fromkeys(others):
            way, slope = row.x.minus(other), cast(Coefficient, _share(whole, row.gradient))
            if not way or (other, True) not in (
                (each.x, _is_in(each.gradient, whole) or not each.gradient) for each in everyone
            ):
                continue
            change = row.gradient.minus(offers.gradient(function, other))
            offers.conjecture("smooth", high * offers.norm(way) - offers.norm(change))
            keep = _share(whole.minus(change.times(slope)), way)
            if keep is not None and low != -high:
                if len(values := region_of(context).values(slope)) and values.max() > 0:
                    keep, slope = -keep, -slope
                after = offers.norm(way.times(keep).plus(change.times(slope)))
                for floor in dict.fromkeys(
                    (low, Form()) if "strongly_convex" in function.constants else (low,)
                ):
                    offers.conjecture(
                        "a gradient step expands little", (floor * slope + keep) * offers.norm(way) - after
                    )


def _is_in(gradient: Vec, whole: Vec) -> bool:
    return len(gradient.terms) == 1 and gradient.symbols <= whole.symbols
