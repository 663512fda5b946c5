"""The conditions that declarations make: formulas for lengths, ends and constants, and what sets hold."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Op
from boundcheck.language import laws, loops, objects
from boundcheck.language.nodes import NUMBERS, Node, Type
from boundcheck.language.predefined import ClaimChecker
from boundcheck.language.program import Condition
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import ParsedFormula


def conditions_of(checker: ClaimChecker) -> tuple[list[Condition], dict[str, tuple[Node, Node]]]:
    """And the ends of each range that has a formula for one."""
    spec, conditions, ends = checker.spec, [], {}
    for name, span in spec.spans.items():
        low, high = ends[name] = fixed_number(checker, span.low), fixed_number(checker, span.high)
        for formula, end, symbol in ((span.low, low, ">="), (span.high, high, "<=")):
            if name in end.reads:
                raise formula.error(None, f"the range of `{name}` reads `{name}`", "Move this to `assume`.")
            inside = _for_all(checker, checker.unknown(name), symbol, end, Scope(formula))
            conditions.append(Condition(f"{name} {symbol} {formula.text}", inside))
    checker.used |= spec.lengths_named
    for name, formula in spec.lengths.items():
        is_length = checker.compare("==", checker.unknown(name), length(checker, formula))
        conditions.append(Condition(f"a length is {formula.text}, and at least 1", is_length))
    for name, law in spec.unknown_laws.items():
        formulas = [law.span.low, law.span.high, *filter(None, [law.mean])]
        low, high, *mean = (fixed_number(checker, each) for each in formulas)
        if any(each.reads & spec.random.keys() for each in (low, high, *mean)):
            raise law.span.low.error(None, f"the law of `{name}` reads a random variable", "Use `assume`.")
        ends[name] = low, high
        fits = checker.graph.node(
            "operation", Type.TRUTH, laws.table_of(checker, name), low, high, *mean, value=Op.ADMITS
        )
        text = f"{law.span.low.text} <= {name} <= {law.span.high.text}"
        conditions.append(Condition(f"{text}, with the mean {law.mean.text}" if law.mean else text, fits))
    return [*conditions, *_of_words(checker)], ends


def _of_words(checker: ClaimChecker) -> Iterator[Condition]:
    """What a formula in a word says of its constant, a set's diameter, and the sets that a point is in."""
    spec, classes, scope = checker.spec, checker.spec.classes, Scope(checker.spec.claim)
    for bound in classes.constants.bounds:
        own, given = checker.unknown(bound.name), fixed_number(checker, bound.formula)
        if bound.is_lower_bound:
            yield Condition(f"{bound.formula.text} > 0", checker.compare("<", checker.number(0), given))
        yield Condition(bound.name, checker.compare(">=" if bound.is_lower_bound else "<=", own, given))
    for name, words in classes.of_variables.items():
        for formula in (word.arguments[0] for word in words if word.name == "diameter"):
            is_narrow = partial(_is_narrow, checker, fixed_number(checker, formula))
            yield Condition(
                f"diameter({name}) <= {formula.text}", _each(checker, checker.unknown(name), is_narrow, scope)
            )
    for name, region in classes.memberships:
        checker.used.add(region)
        if cast(sorts.Point, sorts.entry_of(spec.variables[name])).within != region:
            is_inside = partial(objects.inside, checker, checker.unknown(region))
            yield Condition(f"{name} in {region}", _each(checker, checker.unknown(name), is_inside, scope))


def _is_narrow(checker: ClaimChecker, limit: Node, region: Node) -> Node:
    return checker.compare("<=", objects.operation(checker, Op.DIAMETER, Type.NUMBER, region), limit)


def fixed_number(checker: ClaimChecker, formula: ParsedFormula) -> Node:
    node = checker.expect(formula.tree, Scope(formula, paired=checker.spec.setting == "neighbors"), *NUMBERS)
    if node.random:
        raise formula.error(None, "this is random", "Use only sizes, constants and variables in it.")
    return node


def length(checker: ClaimChecker, formula: ParsedFormula) -> Node:
    spec, node = checker.spec, fixed_number(checker, formula)
    for name in sorted(node.reads):
        sort, span = spec.variables.get(name), spec.spans.get(name)
        is_whole = isinstance(sort, sorts.Scalar) and (span or sort.range or sorts.Range).integer
        if not (is_whole or (sort is None and name in ("n", "T", "d"))):
            raise formula.error(
                None,
                f"a length reads `{name.strip('<>')}`, which is not n, T, d or a whole-number variable",
                "Give a variable integer = true.",
            )
    return node


def _for_all(checker: ClaimChecker, value: Node, symbol: str, end: Node, scope: Scope) -> Node:
    return _each(checker, value, lambda entry: checker.compare(symbol, entry, end), scope)


def _each(checker: ClaimChecker, value: Node, condition: Callable[[Node], Node], scope: Scope) -> Node:
    if value.type is not Type.SEQUENCE:
        return condition(value)
    each = loops.mapped(checker, value, scope, lambda entry, inner: _each(checker, entry, condition, inner))
    return checker.graph.node("reduce", Type.TRUTH, each, value="all")
