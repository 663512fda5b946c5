"""What a claim's words say about the curvature of a combination of functions, or of operators."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import product
from typing import NamedTuple, TypeAlias

from flint import fmpq

from boundcheck.kernel import reals, sorts
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.maps import OPERATOR_CLASSES
from boundcheck.language.fields import Spec
from boundcheck.language.nodes import Node

End: TypeAlias = Fraction | float
Span: TypeAlias = tuple[End, End]
"""The least and the greatest that a number can be over all cases. Only a missing bound is infinite."""
LOSSES, UNSEEN = "<losses>", "<unseen>"
_HUGE = Fraction(10**1000)
_ZERO, _ONE, _POSITIVE, _ANY = (Fraction(0),) * 2, (Fraction(1),) * 2, (1 / _HUGE, _HUGE), (-_HUGE, _HUGE)
_RISKS = {"dataset": ("F_S",), "neighbors": ("F_S", "F_S2"), "population": ("F",)}


class Summand(NamedTuple):
    source: str
    """The unknown that it comes from. Summands of one source may be one function, and cancel."""
    words: Mapping[str, str | None]
    weight: Span


def _times(first: Span, second: Span) -> Span:
    corners = [x * y for x, y in product(first, second)]
    return min(corners), max(corners)


def _plus(first: Span, second: Span) -> Span:
    low, high = (
        -math.inf if -math.inf in ends else ends[0] + ends[1] for ends in zip(first, second, strict=True)
    )
    return low, high


def _minus(span: Span) -> Span:
    return -span[1], -span[0]


class Curvatures:
    def __init__(self, spec: Spec, has_arithmetic: bool) -> None:
        self._spec, self._constants = spec, spec.constant_sorts
        self._declared = {name: sorts.entry_of(sort) for name, sort in spec.variables.items()}
        self._has_only_losses = not has_arithmetic and not any(
            isinstance(each, sorts.Function | sorts.Operator) for each in self._declared.values()
        )

    def _unknown(self, name: str) -> Span:
        sort = self._constants.get(name) or self._spec.variables.get(name)
        if not isinstance(sort, sorts.Scalar):
            return (Fraction(1), _HUGE) if sort is None and name in ("n", "T", "d") else _ANY
        low, high = (sort.range.low, sort.range.high) if sort.range else _ANY
        return max(low, _POSITIVE[0]) if sort.positive else low, high

    def _number(self, node: Node) -> Span:
        if isinstance(node.constant, fmpq):
            return (reals.fraction(node.constant),) * 2
        if node.op == "name":
            return self._unknown(node.value)
        # A length of 0 gives the mean of nothing, which is undefined.
        if node.op == "len":
            return Fraction(1), _HUGE
        if node.op not in ("+", "-", "*", "/"):
            return _ANY
        left, right = map(self._number, node.args)
        if node.op == "/":
            return _times(left, (1 / right[1], 1 / right[0])) if right[0] > 0 else _ANY
        return (
            _times(left, right) if node.op == "*" else _plus(left, right if node.op == "+" else _minus(right))
        )

    def summands(self, node: Node) -> dict[Node, Summand]:
        """With like terms cancelled. A sequence stands for any one of its entries."""
        match node.op, node.value:
            case "object", Op.MIXTURE_ADD:
                found = self.summands(node.args[0])
                for key, each in self.summands(node.args[1]).items():
                    found[key] = (
                        each._replace(weight=_plus(found[key].weight, each.weight)) if key in found else each
                    )
                return {key: each for key, each in found.items() if each.weight != _ZERO}
            case "object", Op.MIXTURE_SCALE:
                return self._scaled(self.summands(node.args[0]), self._number(node.args[1]))
            case "object", Op.RIDGE:
                return {node: Summand("", {"ridge": None}, self._number(node.args[0]))}
            case "object", Op.LINEAR | Op.CONSTANT_FUNCTION:
                return {}
            case "object", Op.SUBGRADIENTS:
                return self.summands(node.args[0])
            case "object", Op.MIXTURE_SUM:
                return self._some_of(node, node.args[:1], (Fraction(0), _HUGE))
            case (("index" | "slice" | "widen"), _):
                return self._some_of(node, node.args[:1], _ONE)
            case "for", _:
                return self._some_of(node, node.args[1:2], _ONE)
            case (("list" | "if"), _):
                return self._some_of(node, node.args[node.op == "if" :], (Fraction(0), Fraction(1)))
        return {node: self._leaf(node)}

    def _scaled(self, found: Mapping[Node, Summand], factor: Span) -> dict[Node, Summand]:
        return {key: each._replace(weight=_times(each.weight, factor)) for key, each in found.items()}

    def _some_of(self, node: Node, options: Iterable[Node], factor: Span) -> dict[Node, Summand]:
        """The summands take new keys, since two entries of one sequence need not be one function."""
        found = [each for option in options for each in self._scaled(self.summands(option), factor).values()]
        if found and all(each[:2] == found[0][:2] and each.weight == (0, 1) for each in found):
            found = [found[0]._replace(weight=_ONE)]
        return {(node, index): each for index, each in enumerate(found)}  # type: ignore[misc]

    def _leaf(self, node: Node) -> Summand:
        spec = self._spec
        if node.op == "name" and isinstance(
            sort := self._declared.get(node.value), sorts.Function | sorts.Operator
        ):
            return Summand(node.value, sort.classes, _ONE)
        if node.op != "name" and not self._has_only_losses:
            return Summand(UNSEEN, {}, _ONE)
        words = dict(spec.loss.classes)
        if node.value in ("F_S", "F_S2", "F"):
            words.pop("pl", None)
        if spec.loss.risk and node.value in _RISKS[spec.setting]:
            words |= spec.loss.risk.classes
        return Summand(LOSSES, words, _ONE)

    def _bounds(self, words: Mapping[str, str | None], is_operator: bool) -> tuple[Span, Span]:
        lows: list[Span] = [(-math.inf, -math.inf)]
        highs: list[Span] = [(math.inf, math.inf)]
        for word, name in words.items():
            size = self._unknown(name) if name else _ONE
            sign: int | None
            if word == "ridge":
                return _ONE, _ONE
            if not is_operator:
                sign, has_ceiling = (
                    (CLASSES[word].floor, CLASSES[word].has_ceiling) if word in CLASSES else (None, False)
                )
            elif word == "cocoercive":
                sign, has_ceiling, size = 0, True, (1 / size[1], 1 / size[0])
            else:
                has_ceiling = not OPERATOR_CLASSES[word].is_lower_bound
                sign = -1 if has_ceiling else int(name is not None)
            lows += [] if sign is None else [_times(size, (Fraction(sign),) * 2)]
            highs += [size] * has_ceiling
        return (max(low for low, _ in lows), max(high for _, high in lows)), (
            min(low for low, _ in highs),
            min(high for _, high in highs),
        )

    def least(self, summands: Iterable[Summand]) -> Span:
        """Of the bound on the curvature from below. Bounds add, and a negative factor swaps them."""
        total: Span = _ZERO
        signs: dict[str, set[bool]] = {}
        for source, words, weight in summands:
            is_operator = isinstance(self._declared.get(source), sorts.Operator)
            low, high = self._bounds(words, is_operator)
            factors = [*weight, *[Fraction(0)] * (weight[0] < 0 < weight[1])]
            ends = [_product(factor, end) for factor in factors for end in (low if factor > 0 else high)]
            total = _plus(total, (min(ends), max(ends)))
            signs.setdefault(source, set()).add(weight[0] >= 0)
        may_cancel = UNSEEN in signs or any(len(each) > 1 for source, each in signs.items() if source)
        return (total[0], _HUGE) if may_cancel else total


def _product(factor: End, end: End) -> End:
    return Fraction(0) if not factor else -math.inf if isinstance(end, float) else factor * end
