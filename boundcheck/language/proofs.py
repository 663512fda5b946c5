"""A proof as a file holds it, and its check against the claim as that now reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from boundcheck.kernel.proof.certificate import Argument, Certificate, Plan
from boundcheck.language.fields import Spec, read_spec
from boundcheck.language.hints import HintedProblem, hinted_problem
from boundcheck.language.source import Source
from boundcheck.language.toml_text import read_toml

if TYPE_CHECKING:
    from boundcheck.kernel.proof.obligations import ProofJudgement


@dataclass(frozen=True)
class WrittenPlan:
    """A plan whose invariants and points are formulas."""

    invariants: tuple[str, ...] = ()
    points: tuple[str, ...] = ()
    rest: Plan = field(default_factory=Plan)

    def read(self, spec: Spec, algorithm: str | None) -> tuple[HintedProblem, Plan]:
        hinted = hinted_problem(spec, algorithm, self.invariants, self.points)
        return hinted, replace(self.rest, invariants=hinted.invariants, points=hinted.points)


@dataclass(frozen=True)
class WrittenProof:
    """Of a claim under one of its algorithms."""

    algorithm: str | None = None
    plan: WrittenPlan = field(default_factory=WrittenPlan)
    arguments: Mapping[str, tuple[Argument, ...]] = field(default_factory=dict)

    def judged(self, spec: Spec) -> "ProofJudgement":
        from boundcheck.kernel.proof.obligations import judge_proof

        hinted, plan = self.plan.read(spec, self.algorithm)
        return judge_proof(hinted.problem, Certificate(plan, self.arguments), hinted.labels)


@dataclass(frozen=True)
class UsedClaim:
    """Another claim with a proof for each algorithm. It is plain data, so a certificate can hold it."""

    name: str
    text: str
    """A claim file."""
    proofs: tuple[WrittenProof, ...]

    @property
    def spec(self) -> Spec:
        return read_spec(read_toml(self.text, self.name), Source(self.name, self.text), {})
