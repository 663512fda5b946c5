"""Losses that are in their class by construction, and their class constants."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise, product
from typing import Any, cast

import numpy as np

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CONVEX_WORDS, RISK_CLASSES, VARIANCE
from boundcheck.kernel.expressions import Apply, Argmin, Op, Prox
from boundcheck.kernel.kinds import MAX_AFFINE, POWER, SPLINE, Power
from boundcheck.kernel.losses import Loss, LossTerm, ProfileTerm, ShapedTerm, make_term
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.regularity import gradient_spread
from boundcheck.kernel.sorts import Case, Function, Risk, Scalar, Value
from boundcheck.kernel.terms import Term, Terms
from boundcheck.search.codecs import planes, risks
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Freedom,
    Path,
    Picker,
    Reindex,
    Sketch,
    Sources,
    Take,
    entries_at,
    with_number,
    without,
)
from boundcheck.search.codecs.constants import loosened
from boundcheck.search.codecs.kinds import PIECES, UNSET, blank_term, kinds_in_class, stepped_term, wavy_term
from boundcheck.search.codecs.numbers import shortened
from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.formulas import is_read_at_many_points
from boundcheck.search.genes import POSITION, Gene, Quantity, positive
from boundcheck.search.solving import narrowed
from boundcheck.solvers.losses import mean_loss, record_of, scaled

MOST_TERMS = 3

_ROUNDED_KINDS = ("logistic", "sigmoid", "exp", POWER)
_LIPSCHITZ_KINDS = ("linear", "absolute", "huber", "hinge", "cap", "mcp", "logistic", "sigmoid", SPLINE)
_WITHOUT_KINKS = frozenset({"smooth", "differentiable", "pl", "holder_smooth", "l0_l1_smooth"})


_DIRECTION = Gene(Quantity.DIRECTION, (1, -1, 1, -1, 1, -1, 2, -0.5, 0.5, -2, 4, 0.25))
_OTHER_DIRECTION = Gene(Quantity.DIRECTION, (0, 1, -1, 0, 0.5, -0.5, 2, -2, 0, 0.25, -0.125, 4))
_SLOPE = Gene(Quantity.SLOPE, (1, -1, 0, 0.5, -0.5, 1, -1, 2))
_FIRST_SLOPE, _LAST_SLOPE = (
    Gene(Quantity.SLOPE, (-1, 0, -1, -0.5), high=0),
    Gene(Quantity.SLOPE, (1, 0, 1, 0.5), 0),
)
_GAP, _GAP_OR_JUMP = (
    positive(Quantity.WIDTH, (1, 2, 0.5, 1, 4, 0.125)),
    Gene(Quantity.WIDTH, (1, 0, 2, 0.5, 0, 4), 0),
)
_AWAY = Gene(Quantity.POSITION, (4, -4, 2, -2, 3, -3, 4, -4, 8, -8, 1, 0))
"""A loss can sag and stay PL only away from its minimiser."""
_OFFSET = Gene(Quantity.OFFSET, (0,) * 11 + (1,))
_RIDGE = positive(Quantity.RIDGE, (1, 1, 0.5, 2, 0.125, 1 / 64))
_SCALE = positive(Quantity.SCALE, (1, 1, 1, 1, 1, 1, 2, 0.5, 4, 0.25, 1, 1 / 16))


def _middle(term: Term) -> Any:
    middle = (term.knots[0] + term.knots[-1]) / 2 if term.knots else 0
    return 0 if middle != middle else middle


class LossesCodec(Codec):
    """One loss, or with a `length` several. Either way the sketch is a tuple of losses."""

    is_late = True

    def __init__(self, name: str, sort: Function, freedom: Freedom, length: Codec | int | None) -> None:
        super().__init__(name)
        self._sort, self._length, self._risk = sort, length, sort.risk or Risk((), {}, {})
        self._size = length if isinstance(length, SizeCodec) else None
        # Each loss takes on the risk's words, but for those that the losses can meet between them.
        self._words = sort.classes.keys() | (
            self._risk.classes.keys() - {*CONVEX_WORDS, "nonnegative", VARIANCE}
        )
        unknowns = freedom.problem.unknowns
        self.constants = {
            constant: (
                RISK_CLASSES[word],
                *narrowed(freedom.problem, constant, cast(Scalar, unknowns[constant]).range),
            )
            for word, constant in (*sort.classes.items(), *self._risk.classes.items())
            if constant
        }
        self.decides = [name, *filter(None, [sort.domain]), *self._risk.weights, *sort.parameters.values()]
        """The unknowns from which the tightest constants follow."""
        self._needs_ridge = "strongly_convex" in self._words
        self._allows_ridge = bool(sort.domain) or not {"lipschitz", "bounded"} & self._words
        self._shares_a_term = VARIANCE in self._risk.classes
        self._alpha = {**self._risk.parameters, **sort.parameters}.get("holder_smooth")
        self._l1 = {**self._risk.parameters, **sort.parameters}.get("l0_l1_smooth")
        if (
            self._alpha
            and narrowed(freedom.problem, self._alpha, cast(Scalar, unknowns[self._alpha]).range)[0] < 1
        ):
            self._allows_ridge = self._needs_ridge
        stays_convex = not self._allows_ridge and not CONVEX_WORDS.isdisjoint(self._risk.classes)
        self._words |= {"convex"} if stays_convex else set()
        self._may_sag = CONVEX_WORDS.isdisjoint(self._words)
        self._is_read_at_many_points = not length and is_read_at_many_points(freedom.problem, name)
        self._can_cancel = risks.can_cancel(sort)
        self.kinds = kinds_in_class(tuple(sorted(self._words)), bool(sort.domain))
        if self._alpha and not (_is_minimised(freedom.problem) or {"smooth", "quadratic"} & self._words):
            self.kinds = (
                (POWER, *self.kinds) if self._allows_ridge or "lipschitz" not in self._words else self.kinds
            )

    def _count(self, draft: Draft) -> int:
        return int(draft[self._length.name]) if isinstance(self._length, Codec) else self._length or 1

    def _losses(self, value: Any) -> tuple[Terms, ...]:
        """From a sketch or a value, in which one loss stands alone."""
        return tuple(value) if self._length else (value,)

    def _value(self, losses: Sequence[Any]) -> Any:
        return tuple(losses) if self._length else losses[0]

    def holding(self, losses: Sequence[Terms]) -> Sketch:
        """A sketch of these losses, or of the last if there is room for only one."""
        return tuple(losses) if self._length else losses[-1]

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        def term() -> Term:
            # The members of these two classes that are not convex are of one kind each.
            if self._may_sag and self._words & {"pl", "quadratic"} and pick((False, True)):
                return (
                    blank_term(SPLINE, 4)
                    if "quadratic" not in self._words
                    else planes.concave_quadratic(blank_term("linear"))
                )
            kind = pick(self.kinds)
            return blank_term(kind, pick(PIECES.get(kind, (1,))))

        common, losses = term(), []
        for _ in range(self._count(draft)):
            first = common if pick((True, True, False)) else term()
            more = pick((0, 0, 0, 0, 0, 1) if draft[self._sort.dimension] == 1 else (0, 1, 0, 1, 0, 2))
            more *= not (first.kind == SPLINE and "pl" in self._words)
            others = [first if pick((True, False)) else term() for _ in range(more)]
            losses.append((replace(first, ridge=pick((Fraction(0),) * 5 + (UNSET,))), *others))
        if self._can_cancel and pick((False, True)):
            losses[0] += (blank_term(risks.BUMP),)
        return self._value(losses)

    def shapes(self) -> Iterator[Sketch]:
        if self._can_cancel:
            yield self._value([(blank_term(self.kinds[0]), blank_term(risks.BUMP))])
        if self._is_read_at_many_points and SPLINE in self.kinds:
            yield self._value([(wavy_term() if self._may_sag else stepped_term(),)])

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        # A kind that is curved in places and straight in others can stand in for most.
        usual = (blank_term(next(kind for kind in ("huber", "mcp", *self.kinds) if kind in self.kinds)),)
        if self._may_sag and "pl" in self._words and SPLINE in self.kinds:
            # With the ridge that they need, the others are strongly convex.
            usual = (blank_term(SPLINE, 4),)
        count, given = self._count(draft), self._losses(draft[self.name]) if draft.get(self.name) else ()
        losses, (plain, bumps) = [], zip(*map(risks.apart_from_bumps, (*given, usual)), strict=True)
        for first, *others in (*(each or usual for each in plain), *(usual,) * count)[:count]:
            has_ridge = self._needs_ridge or (bool(first.ridge) and self._allows_ridge)
            has_ridge |= "pl" in self._words and (first.kind != "square" or bool(others))
            if self._shares_a_term:
                others = [each if each.kind in _LIPSCHITZ_KINDS else blank_term("linear") for each in others]
                others = others or [blank_term("linear")]
            if has_ridge != bool(first.ridge):
                first = replace(first, ridge=UNSET if has_ridge else Fraction(0))
            losses.append((first, *others))
        # The kernel sees terms cancel only on a line, among piecewise quadratics.
        kinds = {term.kind for loss in losses for term in loss}
        if count > 1 and draft[self._sort.dimension] == 1 and kinds.isdisjoint((*_ROUNDED_KINDS, MAX_AFFINE)):
            losses[0] += tuple(bumps[0])
        return self._value(losses)

    def walk(self, draft: Draft, take: Take) -> Sketch:
        offset = replace(_OFFSET, low=0) if {"nonnegative", "bounded"} & self._words else _OFFSET
        dimension, losses = draft[self._sort.dimension], []
        for loss in self._losses(draft[self.name]):
            terms = [self._walked(term, position, dimension, take) for position, term in enumerate(loss)]
            ridge: Any = take([_RIDGE], [loss[0].ridge])[0] if loss[0].ridge else 0
            losses.append(
                (replace(terms[0], ridge=ridge, offset=take([offset], [loss[0].offset])[0]), *terms[1:])
            )
        return self._value(losses)

    def _walked(self, term: Term, position: int, dimension: int, take: Take) -> Term:
        (scale,), a, b = take([_SCALE], [term.scale]), [], []
        for plane, direction in enumerate(term.a):
            genes = [_OTHER_DIRECTION] * dimension
            genes[(position + plane) % dimension] = _DIRECTION
            a.append(take(genes, direction))
            b.append(
                take(
                    [_AWAY if term.knots and "pl" in self._words else POSITION],
                    [each + _middle(term) for each in term.b[plane : plane + 1]],
                )[0]
            )
        if term.kind != SPLINE:
            return planes.walked_shape(Term(term.kind, tuple(a), tuple(b), scale), term, take)
        # A spline of one knot is flat, and needs a second to become anything else.
        gaps: Any = [right - left for left, right in pairwise(term.knots)] or [1]
        gaps = take([_GAP if _WITHOUT_KINKS & self._words else _GAP_OR_JUMP] * len(gaps), gaps)
        slopes = take([_FIRST_SLOPE, *[_SLOPE] * (len(gaps) - 1), _LAST_SLOPE], term.slopes)
        # The knots lie around 0, so that `b` moves the middle of the spline.
        knots: Any = tuple(accumulate(gaps, initial=-sum(gaps) / 2))
        return Term(SPLINE, tuple(a), tuple(b), scale, knots=knots, slopes=slopes)

    def decode(self, decoding: Decoding) -> None:
        ops, values = decoding.ops, decoding.values
        domain, sketches = values.get(self._sort.domain or ""), self._losses(decoding.sketches[self.name])
        plain, bumps = risks.apart_from_bumps(sketches[0])
        sketches = (tuple(plain), *sketches[1:])
        if self._shares_a_term:
            sketches = tuple((sketches[0][0], *own[1:]) for own in sketches)
        limits = self._limits(decoding)
        losses = [self._within_curvatures(self._member(each, decoding), limits) for each in sketches]
        shares = [risks.shares_of(values[name], ops) for name in self._risk.weights]
        is_centred = self._shares_a_term and len(shares) == 1
        losses, in_the_mean = risks.centred(losses, shares[0]) if is_centred else (losses, losses)
        if shares:
            in_the_mean = risks.mended(in_the_mean, shares, self._risk.classes, domain, self._allows_ridge)
            losses = [replace(new, terms=old.terms) for old, new in zip(losses, in_the_mean, strict=True)]
        for bump in bumps:
            losses = risks.with_bump(losses, bump, shares[0], self._sort)
        shown = [TermwiseBounds(loss, domain) for loss in losses]
        means = [TermwiseBounds(mean_loss(in_the_mean, each), domain) for each in shares]
        bests: dict[str, list[Any]] = {name: [] for name in self.constants}
        for words, members in ((self._sort, shown), (self._risk, means)):
            for (word, constant), bounds in product(words.classes.items(), members):
                of, parameter = RISK_CLASSES[word], values.get(words.parameters.get(word, ""))
                if constant and word != VARIANCE:
                    bests[constant].append(of.best(bounds.loss, bounds, parameter))
                # A known case may have a kind that is in the class only with the help of other terms.
                if words is self._risk or any(map(self._is_unusual, bounds.loss.terms)):
                    decoding.misses.append(-of.admits(bounds, ops, parameter) + 2)
        if sigma := self._risk.classes.get(VARIANCE):
            bests[sigma] += [gradient_spread([loss.terms[1:] for loss in losses], each) for each in shares]
        tightest = {
            name: (ops.smallest if word.is_lower_bound else ops.largest)(bests[name])
            for name, (word, _, _) in self.constants.items()
        }
        factor = self._factor(tightest, limits, ops)
        for name, (word, _, _) in self.constants.items():
            best = tightest[name] if factor is None else tightest[name] * factor
            if name not in values:
                values[name] = loosened(
                    best, decoding.sketches[name], word.is_lower_bound, *limits[name], ops
                )
            decoding.misses.append(
                ops.divide(values[name], best) if word.is_lower_bound else ops.divide(best, values[name])
            )
        losses = losses if factor is None else [scaled(loss, factor) for loss in losses]
        values[self.name] = losses if self._length else losses[0]

    def _is_unusual(self, term: LossTerm[N, P]) -> bool:
        return term.kind not in self.kinds or isinstance(term, ShapedTerm)

    def _limits(self, decoding: Decoding) -> dict[str, tuple[Any, Any]]:
        """The ends of each constant's range, or None. One that another unknown has settled is both."""
        number, values = decoding.ops.number, decoding.values
        return {
            name: (values[name],) * 2
            if name in values
            else (number(low) if low else None, number(high) if high else None)
            for name, (_, low, high) in self.constants.items()
        }

    def _within_curvatures(self, loss: Loss[N, P], limits: Mapping[str, tuple[Any, Any]]) -> Loss[N, P]:
        """One factor cannot meet a least and a greatest curvature, so the ridge and the terms move apart."""
        low = limits.get(self._sort.classes.get("strongly_convex") or "", (None, None))[0]
        high = limits.get(self._sort.classes.get("smooth") or "", (None, None))[1]
        if low is None or high is None:
            return loss
        ops = loss.ops
        ridge, bend = (
            ops.clamp(loss.ridge * low, low, high),
            TermwiseBounds(loss, None).greatest_curvature - loss.ridge,
        )
        share = ops.where(ops.equal(bend, 0), 1, ops.minimum(ops.divide(high - ridge, bend), 1))
        return replace(scaled(loss, ops.maximum(ops.down(share), 0)), ridge=ridge)

    def _factor(
        self, tightest: Mapping[str, N], limits: Mapping[str, tuple[Any, Any]], ops: Arithmetic[N, P]
    ) -> N | None:
        """What scales the losses to meet the ranges of the constants."""
        factor = None
        for name, (word, _, _) in sorted(
            self.constants.items(), key=lambda each: not each[1][0].is_lower_bound
        ):
            is_lower = word.is_lower_bound
            if (limit := limits[name][not is_lower]) is not None:
                best, factor = tightest[name], ops.number(1) if factor is None else factor
                needed = ops.where(ops.equal(best, 0), factor, ops.divide(limit, best))
                factor = (
                    ops.up(ops.maximum(factor, needed)) if is_lower else ops.down(ops.minimum(factor, needed))
                )
        return factor

    def _member(self, sketch: Sketch, decoding: Decoding) -> Loss[Any, Any]:
        ops, domain = decoding.ops, decoding.values.get(self._sort.domain or "")
        zero, offset = ops.number(0), sketch[0].offset
        loss = Loss(tuple(self._term(term, decoding) for term in sketch), zero + sketch[0].ridge, zero)
        if "nonnegative" in self._words and any(term.kind == MAX_AFFINE for term in sketch):
            offset = offset - ops.down(TermwiseBounds(loss, domain).infimum)
        elif "bounded" in self._words and "nonnegative" not in self._words:
            offset = offset - ops.down(TermwiseBounds(loss, domain).values[0])
        return replace(loss, offset=offset)

    def _term(self, term: Sketch, decoding: Decoding) -> LossTerm[Any, Any]:
        ops, a, knots, slopes = decoding.ops, list(term.a), list(term.knots), list(term.slopes)
        if term.kind == POWER:
            exponent = decoding.values[self._alpha] + 1 if self._alpha else ops.number(2)
            return ProfileTerm(POWER, term.scale, ops, Power(ops, exponent), a[0], term.b[0])
        if term.kind == "exp" and self._l1:
            a[0] = shortened(a[0], decoding.values[self._l1], ops)
        needs_floor = "nonnegative" in self._words and not self._needs_ridge and term.floor is None
        if term.kind == MAX_AFFINE and needs_floor:
            # A flat plane keeps the loss bounded below.
            a[0] = ops.times(ops.number(0), a[0])
        if shaped := planes.decoded_shape(replace(term, a=a), ops):
            return shaped
        if slopes and "bounded" in self._words and not self._sort.domain:
            slopes[0] = slopes[-1] = ops.number(0)
            knots[-1] = knots[-1] + ops.equal(knots[-1], knots[-2]) * ops.less(-ops.largest(slopes), 0)
        for knot in range(1, len(knots)):
            rising = ops.maximum(slopes[knot], slopes[knot - 1])
            is_convex = CONVEX_WORDS & self._words
            slopes[knot] = (
                rising
                if is_convex
                else ops.where(ops.equal(knots[knot], knots[knot - 1]), rising, slopes[knot])
            )
        return make_term(term.kind, a, term.b, term.scale, ops, knots, slopes)

    def record(self, decoding: Decoding) -> Value:
        return cast(
            Value,
            self._value([record_of(cast(Any, loss)) for loss in self._losses(decoding.values[self.name])]),
        )

    def sketch(self, case: Case) -> Sketch:
        return self._value([_gathering(loss, loss) for loss in self._losses(case[self.name])])

    def kinds_in(self, draft: Draft) -> list[list[str]]:
        losses = self._losses(draft[self.name])
        return [[SPLINE if term.kind == risks.BUMP else term.kind for term in loss] for loss in losses]

    def pieces_in(self, draft: Draft) -> int:
        terms = (term for loss in self._losses(draft[self.name]) for term in loss)
        return (1 + len(self.constants)) * sum(len(term.knots) or len(term.a) for term in terms)

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size != self._sort.dimension:
            return entries_at(value, sources) if size == getattr(self._length, "name", None) else value
        return self._value(
            [
                tuple(replace(term, a=tuple(entries_at(a, sources) for a in term.a)) for term in loss)
                for loss in self._losses(value)
            ]
        )

    def _with(self, draft: Draft, path: Path, part: Terms | Term) -> Draft:
        return {**draft, self.name: self._value(with_number(self._losses(draft[self.name]), path, part))}

    def with_terms(self, draft: Draft, most: int) -> Draft:
        return {**draft, self.name: self._value([loss[:most] for loss in self._losses(draft[self.name])])}

    def with_new_term(self, draft: Draft, index: int, rng: np.random.Generator, scale: Any = UNSET) -> Draft:
        """If `index` is past the last loss, the term is a new loss."""
        losses = self._losses(draft[self.name])
        term = replace(self._random_term(rng), scale=scale)
        if self._size and self._size.of == "losses" and index == len(losses):
            return {**draft, self._size.name: index + 1, self.name: (*losses, (term,))}
        return self._with(draft, (index,), (*losses[index][: MOST_TERMS - 1], term))

    def _random_term(self, rng: np.random.Generator) -> Term:
        kind = self.kinds[rng.integers(len(self.kinds))]
        return blank_term(kind, int(rng.choice(PIECES[kind])) if kind in PIECES else 1)

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        for index, loss in enumerate(self._losses(draft[self.name])):
            if loss[0].ridge and not self._needs_ridge:
                yield self._with(draft, (index, 0), replace(loss[0], ridge=Fraction(0)))
            for position, term in enumerate(loss):
                if len(loss) > 1:
                    yield self._with(draft, (index,), _gathering(without(loss, position), loss))
                yield from (self._with(draft, (index, position), each) for each in self._plainer(term))

    def _plainer(self, term: Term) -> Iterator[Term]:
        if term.kind in (*PIECES, *_ROUNDED_KINDS):
            for kind in [kind for kind in self.kinds if kind not in (*PIECES, *_ROUNDED_KINDS)][:3]:
                yield replace(
                    planes.unshaped(term),
                    kind=kind,
                    a=term.a[:1],
                    b=term.b[:1],
                    knots=(),
                    slopes=(),
                    exponent=None,
                )
        yield from planes.with_fewer_keys(term)
        for knot in range(len(term.knots) * (len(term.knots) > 2)):
            yield replace(term, knots=without(term.knots, knot), slopes=without(term.slopes, knot))
        for plane in range(len(term.a) * (len(term.a) > 1)):
            yield replace(term, a=without(term.a, plane), b=without(term.b, plane))

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        losses, new = self._losses(draft[self.name]), self._random_term(rng)
        index, everyone = int(rng.integers(len(losses))), list(range(len(losses)))
        loss, position = losses[index], int(rng.integers(len(losses[index])))

        def rekinded(term: Term) -> Term:
            return blank_term(new.kind, len(new.knots) or len(new.a), term)

        options = {
            "kind": self._with(draft, (index, position), rekinded(loss[position])),
            "all kinds": {
                **draft,
                self.name: self._value([(rekinded(each[0]), *each[1:]) for each in losses]),
            },
        }
        if len(loss) < MOST_TERMS:
            options["term"] = self.with_new_term(draft, index, rng, scale=1 / 16)
        # On a line, a spline is every loss that planes can make.
        if draft[self._sort.dimension] > 1:
            options["planes"] = self._with(
                draft, (index, position), planes.in_class(loss[position], self._words, rng)
            )
        if self._allows_ridge and not self._needs_ridge:
            ridge = Fraction(0) if loss[0].ridge else UNSET
            options["ridge"] = self._with(draft, (index, 0), replace(loss[0], ridge=ridge))
        size = self._size if self._size and self._size.of == "losses" else None
        if size and len(losses) < size.high:
            grown = reindex(draft, size.name, [*everyone, index])
            options |= {"copy": grown, "new loss": self._with(grown, (len(losses), 0), rekinded(loss[0]))}
        if size and len(losses) > 1:
            options["reorder"] = reindex(draft, size.name, rng.permutation(everyone).tolist())
            options["one loss"] = reindex(draft, size.name, [index] * size.low)
        if "quadratic" in self._words and self._may_sag:
            options["planes"] = self._with(draft, (index, position), planes.concave_quadratic(loss[position]))
        return (
            options if self.name in ("f", "Z") else {f"{key} of {self.name}": options[key] for key in options}
        )


def _is_minimised(problem: Problem) -> bool:
    ops = (part.op for part in problem.parts if isinstance(part, Apply))
    return bool(problem.forms & {Prox, Argmin}) or not {Op.LOWEST_POINT, Op.RESOLVENT, Op.ROOT}.isdisjoint(
        ops
    )


def _gathering(terms: Terms, source: Terms) -> Terms:
    """These terms, with all the ridge and offset of the source on the first."""
    first, *others = (replace(term, ridge=Fraction(0), offset=Fraction(0)) for term in terms)
    ridge, offset = (
        sum((term.ridge for term in source), Fraction(0)),
        sum((term.offset for term in source), Fraction(0)),
    )
    return replace(first, ridge=ridge, offset=offset), *others
