"""Getting a claim proved: by its saved certificate, or else by the finder. Only the kernel's word counts."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from boundcheck import catalog
from boundcheck.checks.proving_names import cases_in_words
from boundcheck.errors import InputError
from boundcheck.language.claim import SUFFIX, Claim
from boundcheck.language.proof_file import SAVE_AGAIN
from boundcheck.language.proofs import UsedClaim, WrittenProof
from boundcheck.language.writing import claim_text

if TYPE_CHECKING:
    from boundcheck.kernel.proof.obligations import ProofJudgement
    from boundcheck.prover.budget import Budget

_LONGEST_CHAIN = 20


@dataclass(frozen=True)
class JudgedProof:
    written: WrittenProof
    judgement: "ProofJudgement"
    shortened: Mapping[str, str] = field(default_factory=dict)
    """The long names behind those that the kernel cut to a checksum."""


@dataclass(frozen=True)
class ProofOutcome:
    claim: Claim
    accepted: Mapping[str | None, JudgedProof] = field(default_factory=dict)
    """By algorithm. One may be partial."""
    failure: str = ""
    """Why the claim is not proved."""
    warnings: tuple[str, ...] = ()

    @property
    def proved(self) -> bool:
        return all(
            name in self.accepted and self.accepted[name].judgement.proved for name in self.claim.problems
        )

    @property
    def proofs(self) -> tuple[WrittenProof, ...]:
        return tuple(each.written for each in self.accepted.values())


def replayed(claim: Claim) -> ProofOutcome:
    """What the saved certificate shows of the claim as it now reads. No solver is imported."""
    saved = {proof.algorithm: proof for proof in claim.proof.certificate}
    if not saved or claim.spec.functions:
        return ProofOutcome(claim)
    accepted = {}
    for name in claim.problems:
        judged = _judged(saved[name], claim) if name in saved else None
        if judged is None or not judged.judgement.proved:
            misfit = f"the certificate does not prove the claim as it now reads: {_misfit(name, judged)}"
            place = claim.spec.source.place(("proof", "certificate"))
            return ProofOutcome(claim, {}, misfit, (f"{place}: {misfit}. {SAVE_AGAIN}",))
        accepted[name] = judged
    return ProofOutcome(claim, accepted)


def _judged(proof: WrittenProof, claim: Claim) -> JudgedProof:
    from boundcheck.kernel.gram.names import SHORTENED
    from boundcheck.kernel.proof.obligations import ProofJudgement

    shortened: dict[str, str] = {}
    before = SHORTENED.set(shortened)
    try:
        judgement = proof.judged(claim.spec)
    except InputError as error:
        judgement = ProofJudgement(str(error).partition("\n")[0])
    except Exception as error:  # A certificate may ask for anything, and whatever fails proves nothing.
        judgement = ProofJudgement(f"it cannot be checked ({type(error).__name__})")
    finally:
        SHORTENED.reset(before)
    return JudgedProof(proof, judgement, shortened)


def _misfit(algorithm: str | None, judged: JudgedProof | None) -> str:
    if judged is None:
        return f"it has no part for {algorithm}" if algorithm else "it is for a claim with an algorithm"
    failure = cases_in_words(judged.judgement.failure)
    return failure or f"it covers only some values of {' and '.join(judged.judgement.only)}"


@dataclass(frozen=True)
class ProofTask:
    """A claim whose certificate is checked and whose `using` is loaded, so bad input is refused at once."""

    saved: ProofOutcome
    using: tuple["ProofTask", ...] = ()

    def attempt(
        self, units: float, partial: bool = True, is_late: Callable[[], bool] = lambda: False
    ) -> ProofOutcome:
        """All of the claim's algorithms, and the claims that it uses, share the units of work."""
        if self.saved.proved:
            return self.saved
        from boundcheck.prover.budget import Budget

        return self._attempt(Budget(units, is_late=is_late), partial, {})

    def _attempt(self, budget: "Budget", partial: bool, done: dict[Claim, ProofOutcome]) -> ProofOutcome:
        claim, warnings = self.saved.claim, list(self.saved.warnings)
        if self.saved.proved:
            return self.saved
        if claim.spec.functions:
            return ProofOutcome(claim, failure="no rule covers a Python function")
        used = []
        for task in self.using:
            if (other := task.saved.claim) not in done:
                done[other] = task._attempt(budget, False, done)
            if done[other].proved:
                used.append(UsedClaim(other.id, _bare_text(other), done[other].proofs))
            else:
                warnings.append(f"`{other.id}` is not used, since it is not proved: {done[other].failure}.")
        found = _found(claim, tuple(used), budget, partial)
        return replace(found, warnings=(*warnings, *found.warnings))


def _bare_text(claim: Claim) -> str:
    prose = ("proof", "title", "source", "note", "tags", "stated", "expect")
    return claim_text({key: value for key, value in claim.fields.items() if key not in prose})


def _found(claim: Claim, used: tuple[UsedClaim, ...], budget: "Budget", partial: bool) -> ProofOutcome:
    from boundcheck.prover.plans import Hints
    from boundcheck.prover.proving import find_proof

    hints = Hints(claim.proof.invariants, claim.proof.base, claim.proof.points, using=used)
    accepted, failures = {}, []
    for name in claim.problems:
        try:
            found = find_proof(claim.spec, name, hints, budget, partial)
        except Exception as error:  # The finder's crash must not cost the search's verdict.
            crash = f"the finder crashed, which is a fault of boundcheck: {type(error).__name__}: {error}"
            return ProofOutcome(claim, failure=crash)
        # The finder's own word is not taken.
        judged = _judged(found.proof, claim) if found.proof and found.proof.algorithm == name else None
        judgement = judged.judgement if judged else found.judgement
        if judged and not judgement.failure:
            accepted[name] = judged
        if name not in accepted or not judgement.proved:
            failure = cases_in_words(judgement.failure) or found.lacks or "no proof was found"
            failures.append(f"for {name}, {failure}" if len(claim.problems) > 1 else failure)
    return ProofOutcome(claim, accepted, "; ".join(failures))


def proof_task(claim: Claim) -> ProofTask:
    own = Path(claim.spec.source.name).resolve() if claim.spec.source.text else None
    return _task(claim, {own: claim.id}, {})


def _task(claim: Claim, chain: Mapping[Path | None, str], loaded: dict[Path, ProofTask]) -> ProofTask:
    saved, source, using = replayed(claim), claim.spec.source, []
    for name in () if saved.proved else claim.proof.using:
        place = source.place(("proof", "using"), name)
        try:
            other = catalog.load(_beside(claim, name))
        except InputError as error:
            raise InputError(f"{place}: using: {error}") from None
        path = Path(other.spec.source.name).resolve()
        if path in chain:
            circle = " uses ".join([*list(chain.values())[list(chain).index(path) :], other.id])
            raise InputError(f"{place}: `using` goes in a circle: {circle}. Remove one of them.")
        if len(chain) > _LONGEST_CHAIN:
            raise InputError(
                f"{place}: `using` is over the limit of {_LONGEST_CHAIN} in a chain. Shorten it."
            )
        if path not in loaded:
            loaded[path] = _task(other, {**chain, path: other.id}, loaded)
        using.append(loaded[path])
    return ProofTask(saved, tuple(using))


def _beside(claim: Claim, name: str) -> str:
    """A path starts at the claim's own folder. A file there comes before the catalogue."""
    folder = Path(claim.spec.source.name).parent if claim.spec.source.text else Path()
    files = (file for file in (f"{folder / name}", f"{folder / name}{SUFFIX}") if os.path.isfile(file))
    catalogue = {key.lower(): str(file) for key, file in catalog.files().items()}
    return next(files, catalogue.get(name.lower(), str(folder / name)))
