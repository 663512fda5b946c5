"""Trees of boxes, for the kernel's rule of interval arithmetic."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import cast

from flint import ctx, fmpq

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.gram.algebra import Coefficient, Form, Symbol
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.proof.boxes import BITS, Box, BoxFormula, constraints, narrowed
from boundcheck.kernel.proof.certificate import Citation
from boundcheck.kernel.proof.context import Context
from boundcheck.prover.budget import Budget
from boundcheck.prover.regions import about_parameters
from boundcheck.prover.writing import written

_MOST_VARIABLES, _MOST_ORDER, _DEEPEST, _DEEPEST_OF_A_DERIVATIVE = 6, 6, 60, 14
_Excluded = Sequence[tuple[BoxFormula, bool]]


class _TooManyBoxesError(Exception):
    pass


def by_boxes(context: Context, goal: Fact, budget: Budget, most: int) -> Citation | None:
    """With at most this much work."""
    number = cast(Coefficient, goal.form.coefficient)
    wanted = BoxFormula(context, number, {}).variables
    assumed = (each for name, (each, _) in about_parameters(context).items() if " end of " not in name)
    linked = [own for each in assumed if (own := BoxFormula(context, each, {}).variables) & wanted]
    ranges = {each: found for each in sorted(wanted.union(*linked)) if (found := _range(context, each))}
    if not wanted <= ranges.keys() or len(ranges) > _MOST_VARIABLES:
        return None
    places = {each: place for place, each in enumerate(ranges)}
    box = tuple(ranges.values())
    try:
        with ctx.workprec(BITS):
            excluded = [each for each in constraints(context, places) if not _is_idle(each[0], box)]
            tree = _Bisection(budget, most).tree(
                BoxFormula(context, number, places), goal.relation == ">", box, excluded
            )
    except (_TooManyBoxesError, TooLargeError, NoReadingError):
        return None
    lines = (f"{low} ; {high} ; {{{each.name}}}" for each, (low, high) in ranges.items())
    return (
        Citation("boxes", (written(context, number), goal.relation, "\n".join(lines), " ".join(tree)))
        if tree
        else None
    )


def _is_idle(formula: BoxFormula, box: Box) -> bool:
    return reals.is_true(reals.less_equal(formula.on(box), 0))


def _range(context: Context, symbol: Symbol) -> tuple[fmpq, fmpq] | None:
    lows, highs, variable = [], [], context.variable(symbol)
    for number, _ in about_parameters(context).values():
        if number.symbols == (symbol,) and number.bottom.is_one() and number.top.total_degree() == 1:
            end = cast(fmpq, variable - number / number.top.leading_coefficient())
            lows += [end] * context.is_plain(Fact(Form.of(variable - end)))
            highs += [end] * context.is_plain(Fact(Form.of(end - variable)))
    return (max(lows), min(highs)) if lows and highs and max(lows) <= min(highs) else None


def _middle(low: fmpq, high: fmpq) -> fmpq:
    """A short number, since bounds are attained at those. Wide ranges are halved in the exponent."""
    if high <= 0 and low < 0:
        return -_middle(-high, -low)
    if whole := [each for each in (0, 1, -1) if low < each < high]:
        return fmpq(whole[0])
    if low == high:
        return low
    if high > 16 * low > 0:
        return fmpq(2) ** ((low.p * high.p).bit_length() // 2 - (low.q * high.q).bit_length() // 2)
    centre, bound = reals.fraction((low + high) / 2), 1
    while (
        abs(reals.rational(near := Fraction(centre).limit_denominator(bound)) - (low + high) / 2)
        > (high - low) / 5
    ):
        bound *= 4
    return reals.rational(near)


def _centre(box: Box) -> Box:
    return tuple((_middle(*each),) * 2 for each in box)


class _Bisection:
    def __init__(self, budget: Budget, most: int) -> None:
        self._budget, self._left = budget, most

    def _spend(self, units: int) -> None:
        self._budget.spend(units)
        self._left -= units
        if self._left < 0:
            raise _TooManyBoxesError

    def _on(self, formula: BoxFormula, box: Box) -> reals.Real:
        self._spend(1 + formula.size // 6)
        return formula.on(box)

    def _may_hold(self, formula: BoxFormula, box: Box) -> bool:
        return not reals.is_true(reals.less(self._on(formula, box), 0))

    def tree(
        self,
        formula: BoxFormula,
        strict: bool,
        box: Box,
        excluded: _Excluded,
        order: int = 0,
        left: int = _DEEPEST,
    ) -> list[str] | None:
        has_sign = reals.less if strict else reals.less_equal
        if reals.is_true(has_sign(0, self._on(formula, box))):
            return ["."]
        self._spend(sum(each.size for each, _ in excluded) // 4)
        if any(each.has_sign(box, is_strict) for each, is_strict in excluded):
            return ["!"]
        excluded, centre = [each for each in excluded if not _is_idle(each[0], box)], _centre(box)
        is_outside = any(each.has_sign(centre, is_strict) for each, is_strict in excluded)
        if not is_outside and reals.is_false(has_sign(0, self._on(formula, centre))):
            return None
        if not is_outside and order < _MOST_ORDER:
            for place, side in self._monotone(formula, box, centre):
                face = formula.at(place, box[place][side < 0])
                start = self.tree(face, strict, box, (), order, left)
                slope = formula.derivative(place, side)
                if start and (
                    rest := self.tree(slope, False, box, (), order + 1, min(left, _DEEPEST_OF_A_DERIVATIVE))
                ):
                    return [f"{place}{'+' if side > 0 else '-'}", *start, *rest]
        places = formula.places.union(*(each.places for each, _ in excluded))
        if not left or not (wide := [place for place in sorted(places) if box[place][0] < box[place][1]]):
            return None
        place = max(
            wide,
            key=lambda place: self._spread([formula, *(each for each, _ in excluded)], box, centre, place),
        )
        (low, high), cut = box[place], centre[place][0]
        found = [f"{place}:{cut}"]
        for half in (narrowed(box, place, low, cut), narrowed(box, place, cut, high)):
            if (own := self.tree(formula, strict, half, excluded, order, left - 1)) is None:
                return None
            found += own
        return found

    def _monotone(self, formula: BoxFormula, box: Box, centre: Box) -> Iterator[tuple[int, int]]:
        """Directions in which it surely grows, and those in which it seems to grow from almost 0."""
        for place in sorted(formula.places):
            low, high = box[place]
            if low == high or not formula.is_smooth(box, place):
                continue
            self._spend(4 + formula.size)
            ends = [narrowed(centre, place, end, end) for end in (low, high)]
            values = [reals.to_float(self._on(formula, each)) for each in (*ends, centre)]
            side = 1 if values[0] <= values[1] else -1
            slope, least = formula.derivative(place, side), min(values[:2])
            is_nearly_attained = abs(least) < 0.2 * values[2]
            if least >= -1e-25 and (
                reals.is_true(reals.less_equal(0, self._on(slope, box)))
                or (is_nearly_attained and all(self._may_hold(slope, each) for each in (*ends, centre)))
            ):
                yield place, side

    def _spread(
        self, formulas: Sequence[BoxFormula], box: Box, centre: Box, place: int
    ) -> tuple[float, float]:
        """How much of the doubt is due to this variable."""
        total, (low, high) = 0.0, box[place]
        for formula in formulas if len(box) > 1 else ():
            if isinstance(value := self._on(formula, narrowed(centre, place, low, high)), reals.Missing):
                total = math.inf
            elif isinstance(value, reals.Interval):
                size = abs(reals.to_float(self._on(formula, centre)))
                total += math.log1p(float(value.high - value.low) / (size + 1e-300))
        return total, float((high - low) / (abs(high) + abs(low)))
