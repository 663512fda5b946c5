"""An accepted proof as steps that a person can follow."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from boundcheck.checks.proving import JudgedProof, ProofOutcome
from boundcheck.checks.proving_notation import spoken, typeset
from boundcheck.kernel import sorts
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.proof.certificate import Argument, Lemma, Summand
from boundcheck.kernel.proof.obligations import BASE, CLAIM, STEP
from boundcheck.language.claim import Claim, says_the_same
from boundcheck.language.proof_file import certificate_text
from boundcheck.language.writing import claim_text, table_text
from boundcheck.results import Formula, Proof, ProofStep, ProofTerm

_DENIAL = "the goal fails"
_OF_A_DIRECTION = re.compile(r"direction[(_].*?(?= is a unit vector| gives the norm| along )")
_LONGEST_GOAL = 160


def readable_proof(outcome: ProofOutcome) -> Proof:
    claim, accepted, teller = outcome.claim, outcome.accepted, _Teller()
    several = len(claim.problems) > 1
    for name, judged in accepted.items():
        teller.tell(judged, f"For {name}: " * several)
    scopes = (f"for {name}, " * several + _scope(claim, name, judged) for name, judged in accepted.items())
    return Proof(
        scope=_scope(claim, *next(iter(accepted.items()))) if outcome.proved else "; ".join(scopes),
        method="; ".join(dict.fromkeys(map(_method, accepted.values()))),
        failure="" if outcome.proved else outcome.failure,
        invariants=tuple(
            map(typeset, dict.fromkeys(text for proof in outcome.proofs for text in proof.plan.invariants))
        ),
        steps=tuple(teller.steps),
        omitted=teller.omitted,
        claim_file=_certified_file(outcome) if outcome.proved else "",
    )


def _certified_file(outcome: ProofOutcome) -> str:
    claim = outcome.claim
    hints = {key: value for key, value in claim.fields.get("proof", {}).items() if key != "certificate"}
    fields = {**claim.fields, "proof": hints}
    head = claim.spec.source.without("proof", "certificate")
    # TOML lets no header add to a table that is written inline.
    if not says_the_same(f"{head}\n[proof.certificate]", {**fields, "proof": {**hints, "certificate": {}}}):
        examples = (table_text("[[example]]", claim.write_case(case)) for case in claim.examples)
        head = claim_text(fields) + "".join(examples)
    return head + certificate_text(outcome.proofs)


def _scope(claim: Claim, algorithm: str | None, judged: JudgedProof) -> str:
    if only := judged.judgement.only:
        return " and ".join(_values(name, values) for name, values in only.items())
    unknowns = claim.problems[algorithm].unknowns.items()
    free = [name for name, sort in unknowns if isinstance(sort, sorts.Size) and name not in claim.spec.bounds]
    free = [name for name in ("d", "n", "T") if name in free]
    listed = " and ".join(filter(None, (", ".join(free[:-1]), *free[-1:])))
    return "every case of the claim" + f", with any {listed}" * bool(free)


def _values(name: str, values: tuple[int, ...]) -> str:
    if len(values) > 1 and values == tuple(range(values[0], values[-1] + 1)):
        return f"{name} up to {values[-1]}" if values[0] == 1 else f"{name} from {values[0]} to {values[-1]}"
    return f"{name} = {', '.join(map(str, values))}"


def _method(judged: JudgedProof) -> str:
    plan = judged.written.plan
    ways = (
        (plan.invariants, f"by induction from T = {plan.rest.base}"),
        (plan.rest.each, f"for each value of {' and '.join(plan.rest.each)} in turn"),
        (plan.rest.by_hit, "by whether the run draws the example that differs"),
        (plan.rest.last_update, "by writing out the last update"),
        (plan.rest.by_cases, "by cases"),
    )
    return ", ".join(way for is_used, way in ways if is_used) or "directly"


@dataclass
class _Teller:
    steps: list[ProofStep] = field(default_factory=list)
    omitted: int = 0

    def tell(self, judged: JudgedProof, prefix: str) -> None:
        plan, argued = judged.written.plan, [pair for pair in judged.judgement.accepted if pair[0].is_main]
        self.omitted += len({goal.title for goal, _ in judged.judgement.accepted if not goal.is_main})
        titles = {BASE: f"Base (T = {plan.rest.base})", STEP: "Step (t to t + 1)"} if plan.invariants else {}
        titles[CLAIM] = "The claim"
        for section, title in titles.items():
            own = [(goal, argument) for goal, argument in argued if goal.title.startswith(section)]
            for goal, argument in own:
                shows = f"{text(goal.fact.form)} {goal.fact.relation} 0"
                self._argument(prefix + goal.title.replace(section, title, 1), shows, argument, 0)
            if not own:
                is_invariant = plan.invariants and section == CLAIM
                note = "It follows at once from the invariant." if is_invariant else "It is immediate."
                self.steps.append(ProofStep(prefix + title, note=note))

    def _argument(self, title: str, shows: str, argument: Argument, depth: int) -> None:
        goal = typeset(shows) if 0 < len(shows) <= _LONGEST_GOAL else Formula("")
        if argument.split:
            self.steps.append(ProofStep(title, goal, f"By cases on {spoken(argument.split)}.", (), depth))
        else:
            self.steps.append(ProofStep(title, goal, *_sum_of(argument.summands), depth))
        for lemma in (step for step in argument.steps if isinstance(step, Lemma)):
            if _is_about_a_sign(lemma):
                self.omitted += 1
            else:
                name, _, stated = lemma.name.partition(": ")
                inequality = f"{spoken(lemma.form)} {lemma.relation} 0"
                title = f"Lemma ({name if stated.endswith(' 0') else lemma.name})"
                self._argument(title, inequality, lemma.argument, depth + 1)
        for number, case in enumerate(argument.cases, 1):
            self._argument(f"Case {number} of {len(argument.cases)}", "", case, depth + 1)


def _is_about_a_sign(lemma: Lemma) -> bool:
    return bool(re.fullmatch(r"sign_\w+'*|[^:]* >=? 0'*", lemma.name))


def _sum_of(summands: tuple[Summand, ...]) -> tuple[str, tuple[ProofTerm, ...]]:
    """How to read the terms, and the terms. A proof that only adds the denial is a direct one."""
    denials = [each for each in summands if any(name.startswith(_DENIAL) for name in each.facts)]
    if len(denials) != 1 or denials[0].facts != (_DENIAL,) or denials[0].square:
        note = "Suppose not. Then these add up to 0, though none is negative and one is positive:"
        return note, tuple(_terms(summands))
    scale, terms = (
        _unwrapped(spoken(denials[0].multiplier)),
        [each for each in summands if each not in denials],
    )
    slack = "Its slack" if scale == "1" else f"Its slack, times {scale},"
    if not terms:
        return "Its two sides are equal.", ()
    return f"{slack} is the sum of these, and none is negative:", tuple(_terms(tuple(terms)))


def _terms(summands: tuple[Summand, ...]) -> Iterator[ProofTerm]:
    directions: dict[str, list[str]] = {}
    for summand in summands:
        if (
            len(summand.facts) == 1
            and not summand.square
            and (unit := _OF_A_DIRECTION.match(summand.facts[0]))
        ):
            directions.setdefault(unit[0], [])
            continue
        facts = [
            f"{name}{', squared' * (k == 2)}{f', to the power {k}' * (k > 2)}"
            for name, k in Counter(summand.facts).items()
        ]
        square = typeset(f"norm({spoken(summand.square)})^2") if summand.square else Formula("")
        yield ProofTerm(typeset(_unwrapped(spoken(summand.multiplier))), tuple(facts), square)
    for unit_name in directions:
        point = unit_name.removeprefix("direction")
        yield ProofTerm(Formula(""), ("the triangle inequality" + f" for norm{point}" * (point[0] == "("),))


def _unwrapped(formula: str) -> str:
    return formula[1:-1] if re.fullmatch(r"\([^()]*\)", formula) else formula
