"""What a claim's words say about the curvature of a combination of functions, or of operators."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple, TypeAlias

from flint import fmpq

from boundcheck.kernel import reals, sorts
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.maps import OPERATOR_CLASSES
from boundcheck.language import loops, sequences
from boundcheck.language.checker import Checker
from boundcheck.language.nodes import Node, Type

End: TypeAlias = Fraction | float
CurvatureRange: TypeAlias = tuple[End, End]
"""The least and the greatest that a number can be over all cases. Only a missing bound is infinite."""
LOSSES, UNSEEN = "<losses>", "<unseen>"
_HUGE = Fraction(10**1000)
_ZERO, _ONE, _POSITIVE, _ANY = (Fraction(0),) * 2, (Fraction(1),) * 2, (1 / _HUGE, _HUGE), (-_HUGE, _HUGE)
_RISKS = {"dataset": ("F_S",), "neighbors": ("F_S", "F_S2"), "population": ("F",)}


class WeightedFunction(NamedTuple):
    source: str
    """The unknown that it comes from. Summands of one source may be one function, and cancel."""
    words: Mapping[str, str | None]
    weight: CurvatureRange
    factor: Node | None
    """The weight on a case, unless it differs from entry to entry of a sequence."""


class ConstantMultiple(NamedTuple):
    """A multiple of a constant of the words."""

    sign: int
    name: str | None = None
    is_inverse: bool = False


def _times(first: CurvatureRange, second: CurvatureRange) -> CurvatureRange:
    corners = [x * y for x, y in product(first, second)]
    return min(corners), max(corners)


def _plus(first: CurvatureRange, second: CurvatureRange) -> CurvatureRange:
    low, high = (
        -math.inf if -math.inf in ends else ends[0] + ends[1] for ends in zip(first, second, strict=True)
    )
    return low, high


def _minus(span: CurvatureRange) -> CurvatureRange:
    return -span[1], -span[0]


class Curvatures:
    def __init__(self, checker: Checker) -> None:
        spec, self._checker, self._one = checker.spec, checker, checker.number(1)
        self._spec, self._constants = spec, spec.constant_sorts
        self._declared = {name: sorts.entry_of(sort) for name, sort in spec.variables.items()}
        self._has_only_losses = not checker.has_arithmetic and not any(
            isinstance(each, sorts.Function | sorts.Operator) for each in self._declared.values()
        )

    def _unknown(self, name: str) -> CurvatureRange:
        sort = self._constants.get(name) or self._declared.get(name)
        if not isinstance(sort, sorts.Scalar):
            return (Fraction(1), _HUGE) if sort is None and name in ("n", "T", "d") else _ANY
        low, high = (sort.range.low, sort.range.high) if sort.range else _ANY
        return max(low, _POSITIVE[0]) if sort.positive else low, high

    def span(self, node: Node) -> CurvatureRange:
        if isinstance(node.constant, fmpq):
            return (reals.fraction(node.constant),) * 2
        if node.op == "name":
            return self._unknown(node.value)
        if node.op == "index" and node.args[0].type is Type.SEQUENCE:
            return self.span(node.args[0])
        # A length of 0 gives the mean of nothing, which is undefined.
        if node.op == "len":
            return Fraction(1), _HUGE
        if node.op not in ("+", "-", "*", "/"):
            return _ANY
        left, right = map(self.span, node.args)
        if node.op == "/":
            return _times(left, (1 / right[1], 1 / right[0])) if right[0] > 0 else _ANY
        return (
            _times(left, right) if node.op == "*" else _plus(left, right if node.op == "+" else _minus(right))
        )

    def summands(self, node: Node) -> dict[Node, WeightedFunction]:
        """With like terms cancelled. A sequence stands for any one of its entries."""
        match node.op, node.value:
            case "object", Op.MIXTURE_ADD:
                found = self.summands(node.args[0])
                for key, each in self.summands(node.args[1]).items():
                    found[key] = self._merged(found[key], each) if key in found else each
                return {key: each for key, each in found.items() if each.weight != _ZERO}
            case "object", Op.MIXTURE_SCALE:
                return self._scaled(self.summands(node.args[0]), self.span(node.args[1]), node.args[1])
            case "object", Op.RIDGE:
                return {node: WeightedFunction("", {"ridge": None}, self.span(node.args[0]), node.args[0])}
            case "object", Op.LINEAR | Op.CONSTANT_FUNCTION:
                return {}
            case "object", Op.SUBGRADIENTS:
                return self.summands(node.args[0])
            case "object", Op.MIXTURE_SUM:
                return self._total(node, node.args[0])
            case (("index" | "slice" | "widen"), _):
                return self._some_of(node, node.args[:1], _ONE)
            case "for", _:
                return self._some_of(node, node.args[1:2], _ONE)
            case (("list" | "if"), _):
                return self._some_of(node, node.args[node.op == "if" :], (Fraction(0), Fraction(1)))
        return {node: self._leaf(node)}

    def _merged(self, first: WeightedFunction, second: WeightedFunction) -> WeightedFunction:
        factor = first.factor and second.factor and self._checker.arithmetic("+", first.factor, second.factor)
        return first._replace(weight=_plus(first.weight, second.weight), factor=factor)

    def _product(self, first: Node, second: Node) -> Node:
        if self._one in (first, second):
            return second if first is self._one else first
        return self._checker.arithmetic("*", first, second)

    def _scaled(
        self, found: Mapping[Node, WeightedFunction], span: CurvatureRange, factor: Node | None
    ) -> dict[Node, WeightedFunction]:
        return {
            key: each._replace(
                weight=_times(each.weight, span),
                factor=each.factor and factor and self._product(each.factor, factor),
            )
            for key, each in found.items()
        }

    def _some_of(
        self, node: Node, options: Iterable[Node], span: CurvatureRange
    ) -> dict[Node, WeightedFunction]:
        """The summands take new keys, since two entries of one sequence need not be one function."""
        kept = self._one if span == _ONE else None
        found = [
            each for option in options for each in self._scaled(self.summands(option), span, kept).values()
        ]
        if found and all(each[:2] == found[0][:2] and each.weight == (0, 1) for each in found):
            found = [found[0]._replace(weight=_ONE)]
        if node.op == "for":
            level = node.value[0]
            found = [
                each._replace(factor=None) if each.factor and level in each.factor.levels else each
                for each in found
            ]
        return {(node, index): each for index, each in enumerate(found)}  # type: ignore[misc]

    def _total(self, node: Node, sequence: Node) -> dict[Node, WeightedFunction]:
        checker, many = self._checker, (Fraction(0), _HUGE)
        if sequence.op == "list":
            entries = (each for entry in sequence.args for each in self.summands(entry).values())
            return {(node, index): each for index, each in enumerate(entries)}  # type: ignore[misc]
        found = self._scaled(self._some_of(node, [sequence], _ONE), many, loops.length(checker, sequence))
        if sequence.op == "for" and not sequence.value[3]:
            for key, each in zip(found, self.summands(sequence.args[1]).values(), strict=False):
                if each.factor and not found[key].factor and not each.weight[0] < 0 < each.weight[1]:
                    factors = loops.with_body(checker, sequence, each.factor)
                    found[key] = found[key]._replace(factor=sequences.total(checker, factors))
        return found

    def _leaf(self, node: Node) -> WeightedFunction:
        spec = self._spec
        if node.op == "name" and isinstance(
            sort := self._declared.get(node.value), sorts.Function | sorts.Operator
        ):
            return WeightedFunction(node.value, sort.classes, _ONE, self._one)
        if node.op != "name" and not self._has_only_losses:
            return WeightedFunction(UNSEEN, {}, _ONE, None)
        words = dict(spec.loss.classes)
        if node.value in ("F_S", "F_S2", "F"):
            words.pop("pl", None)
        if spec.loss.risk and node.value in _RISKS[spec.setting]:
            words |= spec.loss.risk.classes
        return WeightedFunction(LOSSES, words, _ONE, self._one)

    def _ends(self, summand: WeightedFunction) -> tuple[list[ConstantMultiple], list[ConstantMultiple]]:
        """Each bound that its words put on the curvature: those from below, and those from above."""
        lows, highs = list[ConstantMultiple](), list[ConstantMultiple]()
        is_operator = isinstance(self._declared.get(summand.source), sorts.Operator)
        for word, name in summand.words.items():
            sign: int | None = None
            has_ceiling = False
            if word == "ridge":
                sign, has_ceiling = 1, True
            elif is_operator and word == "cocoercive":
                sign, has_ceiling = 0, True
            elif is_operator:
                has_ceiling = not OPERATOR_CLASSES[word].is_lower_bound
                sign = -1 if has_ceiling else int(name is not None)
            elif word in CLASSES:
                sign, has_ceiling = CLASSES[word].floor, CLASSES[word].has_ceiling
            lows += [] if sign is None else [ConstantMultiple(sign, name)]
            highs += [ConstantMultiple(1, name, is_inverse=word == "cocoercive")] * has_ceiling
        # Beside a bound that is not negative, a negative one says nothing.
        best = max((each.sign for each in lows), default=0)
        return [each for each in lows if each.sign == best], highs

    def _span(self, term: ConstantMultiple) -> CurvatureRange:
        size = self._unknown(term.name) if term.name else _ONE
        return _times((1 / size[1], 1 / size[0]) if term.is_inverse else size, (Fraction(term.sign),) * 2)

    def _formula(self, term: ConstantMultiple) -> Node:
        checker, (low, high) = self._checker, self._span(term)
        if low == high or not term.name:
            return checker.number(Fraction(low))
        size = checker.graph.node("name", Type.NUMBER, value=term.name, reads=frozenset({term.name}))
        return checker.arithmetic("/" if term.is_inverse else "*", checker.number(term.sign), size)

    def least(self, summands: Sequence[WeightedFunction]) -> CurvatureRange:
        """Of the bound on the curvature from below. Bounds add, and a negative factor swaps them."""
        total: CurvatureRange = _ZERO
        for summand in summands:
            lows, highs = ([*map(self._span, terms)] for terms in self._ends(summand))
            low = [max((each[end] for each in lows), default=-math.inf) for end in (0, 1)]
            high = [min((each[end] for each in highs), default=math.inf) for end in (0, 1)]
            factors = [*summand.weight, *[Fraction(0)] * (summand.weight[0] < 0 < summand.weight[1])]
            ends = [_product(factor, end) for factor in factors for end in (low if factor > 0 else high)]
            total = _plus(total, (min(ends), max(ends)))
        return (total[0], _HUGE) if _may_cancel(summands) else total

    def on_a_case(self, summands: Sequence[WeightedFunction]) -> tuple[list[Node], list[Node]] | None:
        """Numbers that add up to the bound from below, and factors that it needs not to be negative.

        None if only the case can tell which terms cancel, or which function a term is.
        """
        checker, terms, needs = self._checker, list[Node](), list[Node]()
        for summand in summands:
            if not (factor := summand.factor) or _may_cancel(summands):
                return None
            (lows, highs), (least, most) = self._ends(summand), summand.weight
            sides = [(lows, "max")] * (most > 0) + [(highs, "min")] * (least < 0)
            bounds = [
                self._product(factor, loops.extreme(checker, how, [*map(self._formula, ends)]))
                for ends, how in sides
                if ends
            ]
            if len(bounds) < len(sides):
                if not bounds:
                    return None
                needs.append(factor if lows else checker.arithmetic("-", checker.number(0), factor))
            terms += [loops.extreme(checker, "min", bounds)] if bounds else []
        return terms, needs


def _may_cancel(summands: Iterable[WeightedFunction]) -> bool:
    signs: dict[str, set[bool]] = {}
    for each in summands:
        signs.setdefault(each.source, set()).add(each.weight[0] >= 0)
    return UNSEEN in signs or any(len(each) > 1 for source, each in signs.items() if source)


def _product(factor: End, end: End) -> End:
    return Fraction(0) if not factor else -math.inf if isinstance(end, float) else factor * end
