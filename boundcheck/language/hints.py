"""A claim's problem together with the invariants and points of a proof, so that they share its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from boundcheck.kernel.expressions import Apply, Basic, Expr, Op
from boundcheck.kernel.problem import Comparison, Problem
from boundcheck.language.compiler import compile_with_hints
from boundcheck.language.fields import Spec
from boundcheck.language.lowering import formulate
from boundcheck.language.syntax import ParsedFormula

_RELATIONS: dict[Op, Literal["<=", "<", "=="]] = {Op.AT_MOST: "<=", Op.LESS: "<", Op.EQUAL: "=="}


@dataclass(frozen=True)
class HintedProblem:
    problem: Problem
    invariants: tuple[Comparison, ...]
    points: tuple[Expr, ...]
    lets: Mapping[Expr, str]
    """The claim's own names for those of its lets that are not random."""

    @property
    def labels(self) -> dict[Expr, str]:
        return {part: name for part, name in self.lets.items() if part.type is Basic.POINT}


def hinted_problem(
    spec: Spec, algorithm: str | None, invariants: Sequence[str] = (), points: Sequence[str] = ()
) -> HintedProblem:
    def parsed(key: str, texts: Sequence[str]) -> list[ParsedFormula]:
        return [ParsedFormula(text, f"{spec.source.place(('proof', key), text)}: {key}") for text in texts]

    formulas = parsed("invariant", invariants)
    found = formulate(spec, compile_with_hints(spec, algorithm, formulas, parsed("points", points)))
    comparisons = []
    for formula, truth in zip(formulas, found.invariants, strict=True):
        if not isinstance(truth, Apply) or truth.op not in _RELATIONS:
            raise formula.error(None, "the invariant says nothing of the run", "Remove it.")
        comparisons.append(Comparison(_RELATIONS[truth.op], *truth.operands))
    lets = {part: name for name, part in found.values.items()}
    return HintedProblem(found.problem, tuple(comparisons), found.points, lets)
