"""The conditions that declarations make: lengths, and ends of ranges, that are formulas."""

from boundcheck.kernel import sorts
from boundcheck.language import loops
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
    return conditions, ends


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
    if value.type is not Type.SEQUENCE:
        return checker.compare(symbol, value, end)
    each = loops.mapped(
        checker, value, scope, lambda entry, inner: _for_all(checker, entry, symbol, end, inner)
    )
    return checker.graph.node("reduce", Type.TRUTH, each, value="all")
