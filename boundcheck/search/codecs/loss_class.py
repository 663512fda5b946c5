"""Losses that are in their class by construction, and their class constants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, cast

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CONVEX_WORDS, RISK_CLASSES, VARIANCE
from boundcheck.kernel.expressions import Apply, Argmin, Op, Prox
from boundcheck.kernel.kinds import MAX_AFFINE, POWER, Power
from boundcheck.kernel.losses import Loss, LossTerm, ProfileTerm, ShapedTerm, make_term
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.regularity import gradient_spread
from boundcheck.kernel.sorts import Function, Risk, Scalar
from boundcheck.search.codecs import planes, risks
from boundcheck.search.codecs.base import (
    Decoding,
    Sketch,
)
from boundcheck.search.codecs.constants import loosened
from boundcheck.search.codecs.kinds import kinds_in_class
from boundcheck.search.codecs.numbers import shortened
from boundcheck.search.solving import narrowed
from boundcheck.solvers.losses import mean_loss, scaled


class LossClass:
    def __init__(self, sort: Function, problem: Problem) -> None:
        self._sort, self.risk = sort, sort.risk or Risk((), {}, {})
        # Each loss takes on the risk's words, but for those that the losses can meet between them.
        self.words = sort.classes.keys() | (
            self.risk.classes.keys() - {*CONVEX_WORDS, "nonnegative", VARIANCE}
        )
        unknowns = problem.unknowns
        self.constants = {
            constant: (
                RISK_CLASSES[word],
                *narrowed(problem, constant, cast(Scalar, unknowns[constant]).range),
            )
            for word, constant in (*sort.classes.items(), *self.risk.classes.items())
            if constant
        }
        self.needs_ridge = "strongly_convex" in self.words
        self.allows_ridge = bool(sort.domain) or not {"lipschitz", "bounded"} & self.words
        self.shares_a_term = VARIANCE in self.risk.classes
        self._alpha = {**self.risk.parameters, **sort.parameters}.get("holder_smooth")
        self._l1 = {**self.risk.parameters, **sort.parameters}.get("l0_l1_smooth")
        if self._alpha and narrowed(problem, self._alpha, cast(Scalar, unknowns[self._alpha]).range)[0] < 1:
            self.allows_ridge = self.needs_ridge
        stays_convex = not self.allows_ridge and not CONVEX_WORDS.isdisjoint(self.risk.classes)
        self.words |= {"convex"} if stays_convex else set()
        self.may_sag = CONVEX_WORDS.isdisjoint(self.words)
        self.kinds = kinds_in_class(tuple(sorted(self.words)), bool(sort.domain))
        if self._alpha and not (_is_minimised(problem) or {"smooth", "quadratic"} & self.words):
            self.kinds = (
                (POWER, *self.kinds) if self.allows_ridge or "lipschitz" not in self.words else self.kinds
            )

    def members(self, sketches: Sequence[Sketch], decoding: Decoding) -> list[Loss[Any, Any]]:
        """It also gives the class constants their values."""
        ops, values = decoding.ops, decoding.values
        domain = values.get(self._sort.domain or "")
        plain, bumps = risks.apart_from_bumps(sketches[0])
        sketches = (tuple(plain), *sketches[1:])
        if self.shares_a_term:
            sketches = tuple((sketches[0][0], *own[1:]) for own in sketches)
        limits = self._limits(decoding)
        losses = [self._within_curvatures(self._member(each, decoding), limits) for each in sketches]
        shares = [risks.shares_of(values[name], ops) for name in self.risk.weights]
        is_centred = self.shares_a_term and len(shares) == 1
        losses, in_the_mean = risks.centred(losses, shares[0]) if is_centred else (losses, losses)
        if shares:
            in_the_mean = risks.mended(in_the_mean, shares, self.risk.classes, domain, self.allows_ridge)
            losses = [replace(new, terms=old.terms) for old, new in zip(losses, in_the_mean, strict=True)]
        for bump in bumps:
            losses = risks.with_bump(losses, bump, shares[0], self._sort)
        shown = [TermwiseBounds(loss, domain) for loss in losses]
        means = [TermwiseBounds(mean_loss(in_the_mean, each), domain) for each in shares]
        bests: dict[str, list[Any]] = {name: [] for name in self.constants}
        for words, members in ((self._sort, shown), (self.risk, means)):
            for (word, constant), bounds in product(words.classes.items(), members):
                of, parameter = RISK_CLASSES[word], values.get(words.parameters.get(word, ""))
                if constant and word != VARIANCE:
                    bests[constant].append(of.best(bounds.loss, bounds, parameter))
                # A known case may have a kind that is in the class only with the help of other terms.
                if words is self.risk or any(map(self._is_unusual, bounds.loss.terms)):
                    decoding.misses.append(-of.admits(bounds, ops, parameter) + 2)
        if sigma := self.risk.classes.get(VARIANCE):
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
        return losses if factor is None else [scaled(loss, factor) for loss in losses]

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
        if "nonnegative" in self.words and any(term.kind == MAX_AFFINE for term in sketch):
            offset = offset - ops.down(TermwiseBounds(loss, domain).infimum)
        elif "bounded" in self.words and "nonnegative" not in self.words:
            offset = offset - ops.down(TermwiseBounds(loss, domain).values[0])
        return replace(loss, offset=offset)

    def _term(self, term: Sketch, decoding: Decoding) -> LossTerm[Any, Any]:
        ops, a, knots, slopes = decoding.ops, list(term.a), list(term.knots), list(term.slopes)
        if term.kind == POWER:
            exponent = decoding.values[self._alpha] + 1 if self._alpha else ops.number(2)
            return ProfileTerm(POWER, term.scale, ops, Power(ops, exponent), a[0], term.b[0])
        if term.kind == "exp" and self._l1:
            a[0] = shortened(a[0], decoding.values[self._l1], ops)
        needs_floor = "nonnegative" in self.words and not self.needs_ridge and term.floor is None
        if term.kind == MAX_AFFINE and needs_floor:
            # A flat plane keeps the loss bounded below.
            a[0] = ops.times(ops.number(0), a[0])
        if shaped := planes.decoded_shape(replace(term, a=a), ops):
            return shaped
        if slopes and "bounded" in self.words and not self._sort.domain:
            slopes[0] = slopes[-1] = ops.number(0)
            knots[-1] = knots[-1] + ops.equal(knots[-1], knots[-2]) * ops.less(-ops.largest(slopes), 0)
        for knot in range(1, len(knots)):
            rising = ops.maximum(slopes[knot], slopes[knot - 1])
            is_convex = CONVEX_WORDS & self.words
            slopes[knot] = (
                rising
                if is_convex
                else ops.where(ops.equal(knots[knot], knots[knot - 1]), rising, slopes[knot])
            )
        return make_term(term.kind, a, term.b, term.scale, ops, knots, slopes)


def _is_minimised(problem: Problem) -> bool:
    ops = (part.op for part in problem.parts if isinstance(part, Apply))
    return bool(problem.forms & {Prox, Argmin}) or not {Op.LOWEST_POINT, Op.RESOLVENT, Op.ROOT}.isdisjoint(
        ops
    )
