"""A formula's syntax tree. Python's parser builds it; nothing ever executes it."""

import ast
import warnings
from dataclasses import dataclass, field
from fractions import Fraction

from boundcheck.errors import InputError
from boundcheck.language import limits
from boundcheck.language.spelling import LAMBDA, SUPERSCRIPT, Respelled, SpellingError, respell
from boundcheck.language.values import read_number

_SHOWN_WIDTH = 160


@dataclass(eq=False)
class ParsedFormula:
    text: str
    place: str
    """The file, line and field, as in `draft.claim.toml:6: claim`."""
    is_assignment: bool = False
    tree: ast.expr = field(init=False)
    target: str = field(init=False, default="")
    """The name that an assignment sets."""
    indices: list[ast.expr] = field(init=False, default_factory=list)
    """If it sets one entry: that entry's indices."""
    is_augmented: bool = field(init=False, default=False)
    parameters: tuple[str, ...] = field(init=False, default=())
    """Those of a let with arguments."""

    def __post_init__(self) -> None:
        self.text = " ".join(self.text.split())
        if len(self.text) > limits.FORMULA_CHARACTERS:
            raise self._error_at(
                0, f"the formula is over the limit of {limits.FORMULA_CHARACTERS:,} characters", "Shorten it."
            )
        try:
            self._respelled = respell(self.text)
        except SpellingError as error:
            raise self._error_at(error.column, error.problem, error.remedy) from None
        self.tree = self._parse(self._respelled)
        self._require_shallow()
        self.tree, *self.indices = map(_Superscripts().visit, (self.tree, *self.indices))

    @property
    def names(self) -> set[str]:
        parts = (part for tree in (self.tree, *self.indices) for part in ast.walk(tree))
        return {name_of(part) for part in parts if isinstance(part, ast.Name)} - set(self.parameters)

    @property
    def only_name(self) -> str | None:
        return name_of(self.tree) if isinstance(self.tree, ast.Name) else None

    def _assigns(self, target: ast.expr) -> bool:
        while isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice | ast.Tuple):
            self.indices.insert(0, target.slice)
            target = target.value
        self.target = name_of(target) if isinstance(target, ast.Name) else ""
        return bool(self.target)

    def _parse(self, respelled: Respelled) -> ast.expr:
        python = respelled.python.lstrip()
        self._indent = len(respelled.python) - len(python)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                statements = ast.parse(python).body
        except SyntaxError as error:
            if "nested" in error.msg:
                raise self.too_deep() from None
            raise self._error_at(self._column((error.offset or 1) - 1), *_syntax_advice(error)) from None
        except (RecursionError, MemoryError):
            raise self.too_deep() from None
        match statements, self.is_assignment:
            case [ast.Expr(value)], False:
                return value
            case [ast.Assign([target], value)], True if self._assigns(target):
                return value
            case [ast.AugAssign(target, operator, value) as whole], True if self._assigns(target):
                self.is_augmented = True
                return ast.copy_location(ast.BinOp(target, operator, value), whole)
            case _, True:
                raise self._error_at(0, "this is not an assignment", "Write name = formula, as in w = w - g.")
            case [ast.Assign()], False:
                raise self._error_at(0, "`=` does not compare", "Write == for an equality.")
        raise self._error_at(0, "this is not a formula", "Write one expression, as in x^2 <= x.")

    def _require_shallow(self) -> None:
        layer: list[ast.AST] = [self.tree, *self.indices]
        for _ in range(limits.FORMULA_DEPTH + 1):
            layer = [child for node in layer for child in ast.iter_child_nodes(node)]
        if layer:
            raise self.too_deep()

    def too_deep(self) -> InputError:
        return self._error_at(
            0,
            f"the formula, with its lets written out, is over the depth limit of {limits.FORMULA_DEPTH}",
            "Flatten it, for instance with sum(... for ...).",
        )

    def number(self, node: ast.Constant) -> Fraction:
        try:
            return read_number(self.spelled(node).replace("_", ""), "this number")
        except InputError as error:
            raise self.error(node, str(error), "") from None

    def spelled(self, node: ast.expr) -> str:
        end = node.end_col_offset or node.col_offset
        return self._respelled.python[self._indent + node.col_offset : self._indent + end]

    def written(self, node: ast.expr) -> str:
        """This part of the formula in the user's own spelling."""
        last = self._column((node.end_col_offset or 1) - 1)
        stop = next((column for column in self._respelled.columns if column > last), None)
        return self.text[self._column(node.col_offset) : stop].strip()

    def error(self, node: ast.expr | None, problem: str, remedy: str) -> InputError:
        return self._error_at(self._column(node.col_offset) if node else 0, problem, remedy)

    def _column(self, offset: int) -> int:
        columns = self._respelled.columns
        return columns[max(0, min(self._indent + offset, len(columns) - 1))]

    def _error_at(self, column: int, problem: str, remedy: str) -> InputError:
        start = max(0, min(column - _SHOWN_WIDTH // 2, len(self.text) - _SHOWN_WIDTH))
        excerpt = self.text[start : start + _SHOWN_WIDTH]
        caret = " " * (column - start) + "^"
        return InputError(f"{self.place}: {problem}\n    {excerpt}\n    {caret}\n{remedy}".rstrip())


class _Superscripts(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == SUPERSCRIPT:
            return ast.copy_location(ast.BinOp(node.func.value, ast.Pow(), node.args[0]), node)
        return node


def name_of(node: ast.Name) -> str:
    return "lambda" if node.id == LAMBDA else node.id


def _syntax_advice(error: SyntaxError) -> tuple[str, str]:
    if any(word in error.msg for word in ("never closed", "unmatched", "does not match")):
        return "the brackets do not match", "Close each ( and [ once."
    if "Generator expression" in error.msg:
        return (
            "a generator stands beside other arguments",
            "Give it a call of its own: max(0, max(... for ...)).",
        )
    if "'=='" in error.msg or "assign" in error.msg:
        return "`=` does not compare", "Write == for an equality, and <= or >= with the = last."
    if "digits" in error.msg:
        return "a number is over the limit on digits", "Use a shorter one."
    return "the formula cannot be read from here", "Look for a missing operand, operator or comma."
