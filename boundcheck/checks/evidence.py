"""Everything that exact arithmetic has said about one claim, and the result record that it makes."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from boundcheck.certify import Certificate, Certifier
from boundcheck.checks.explain.statement import statement_of
from boundcheck.checks.explain.witness import witness_of
from boundcheck.errors import InputError, TooLargeError
from boundcheck.language.case import Case
from boundcheck.language.nodes import PROX
from boundcheck.results import Result, Verdict, Witness


def closeness(certificate: Certificate) -> tuple[float, bool]:
    """Rounded, so that of two equally close cases the earlier wins."""
    ratio = -math.inf if certificate.ratio is None else float(f"{certificate.ratio:.12g}")
    return ratio, certificate.evidence == "exact"


@dataclass
class Evidence:
    certifier: Certifier
    examples: list[Certificate] = field(default_factory=list)
    others: list[Certificate] = field(default_factory=list)
    counterexample: Certificate | None = None
    """The simplest."""
    began: float = field(default_factory=time.monotonic)

    def having(self, *statuses: str) -> list[Certificate]:
        return [each for each in (*self.examples, *self.others) if each.status in statuses]

    def add_examples(self) -> None:
        source = self.certifier.claim.spec.source
        for index, case in enumerate(self.certifier.claim.examples):
            try:
                certificate = self.certifier.certify(case, reference=True)
            except TooLargeError as error:
                raise source.error(("example", index), f"example {index + 1}: {error}") from None
            if certificate.status == "outside":
                place = source.place(("example", index, certificate.key))
                raise InputError(f"{place}: example {index + 1} is outside the claim: {certificate.reason}")
            self.examples.append(certificate)

    def add_cases(self, cases: Iterable[Case]) -> None:
        for case in cases:
            with suppress(TooLargeError):
                self.others.append(self.certifier.certify(case))

    def verdict_against(self) -> tuple[Verdict, str] | None:
        if self.having("refuted"):
            return "refuted", ""
        if self.having("suspect"):
            return "suspect", "a Monte Carlo estimate puts lhs above rhs, and samples cannot certify that"
        if undefined := self.having("undefined"):
            return "inconclusive", (
                f"the claim is undefined on a case that meets its assumptions: {undefined[0].reason}. "
                "Add an assumption that excludes it"
            )
        return None

    def result(self, verdict: Verdict, reason: str) -> Result:
        claim = self.certifier.claim
        violating = self.having("refuted") or self.having("suspect")
        against = self.counterexample or next(iter(violating), None)
        evaluated = [
            each for each in self.having("holds", "undecided") if each.status == "holds" or each.ratio
        ]
        closest = max(violating or evaluated, key=closeness, default=None)
        counterexample = self._witness(against)
        is_same = against and closest and against.case == closest.case
        tightest = counterexample if is_same else self._witness(closest, explained=against is None)
        main = counterexample or tightest
        return Result(
            claim.id,
            verdict,
            claim.expect,
            cases=len({repr(each.case) for each in self.having("holds", "refuted")}),
            ratio=tightest.ratio if tightest else None,
            tightest=tightest,
            counterexample=counterexample,
            examples=tuple(witness_of(self.certifier, each, explained=False) for each in self.examples),
            evidence=main.evidence if main else None,
            reason=reason,
            undefined=None if against else self._witness(next(iter(self.having("undefined")), None)),
            undecided=len(self.having("undecided")),
            statement=statement_of(claim),
            seconds=round(time.monotonic() - self.began, 3),
        )

    def _witness(self, certificate: Certificate | None, explained: bool = True) -> Witness | None:
        """The case behind a verdict has its prox solved by the reference solver too."""
        if certificate is None:
            return None
        uses_prox = PROX in self.certifier.claim.programs[certificate.case.algorithm].reads
        if uses_prox and not certificate.sampled and all(certificate is not each for each in self.examples):
            again = self.certifier.certify(certificate.case, reference=True)
            certificate = again if again.status == certificate.status else certificate
        return witness_of(self.certifier, certificate, explained)
