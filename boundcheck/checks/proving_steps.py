"""An accepted proof as steps that a person can follow."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from boundcheck.checks.proving import JudgedProof, ProofOutcome
from boundcheck.checks.proving_names import abbreviated, cases_in_words
from boundcheck.checks.proving_notation import spoken, typeset
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Expectation
from boundcheck.kernel.proof.certificate import Argument, Lemma, Summand
from boundcheck.kernel.proof.obligations import BASE, CLAIM, STEP
from boundcheck.language.claim import Claim, says_the_same
from boundcheck.language.proof_file import certificate_text
from boundcheck.language.writing import claim_text, table_text
from boundcheck.results import Formula, Proof, ProofStep, ProofTerm

_DENIAL = "the goal fails"
_OF_A_DIRECTION = re.compile(r"direction[(_].*?(?= is a unit vector| gives the norm| along )")
_SIGN = re.compile(r"sign_\w+'*|[^:]* >=? 0'*")


def readable_proof(outcome: ProofOutcome) -> Proof:
    claim, accepted = outcome.claim, outcome.accepted
    teller = _Teller(any(Expectation in problem.forms for problem in claim.problems.values()))
    several = len(claim.problems) > 1
    for name, judged in accepted.items():
        teller.tell(judged, f"For {name}: " * several)
    scopes = (f"for {name}, " * several + _scope(claim, name, judged) for name, judged in accepted.items())
    steps, definitions = _polished(teller.steps, outcome)
    return Proof(
        scope=_scope(claim, *next(iter(accepted.items()))) if outcome.proved else "; ".join(scopes),
        method="; ".join(dict.fromkeys(filter(None, map(_method, accepted.values())))),
        failure="" if outcome.proved else outcome.failure,
        invariants=tuple(
            map(typeset, dict.fromkeys(text for proof in outcome.proofs for text in proof.plan.invariants))
        ),
        definitions=tuple(map(typeset, definitions)),
        steps=steps,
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
    return "every case of the claim" + f" (any {listed})" * bool(free)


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
    return ", ".join(way for is_used, way in ways if is_used)


@dataclass
class _Teller:
    is_random: bool
    steps: list[ProofStep] = field(default_factory=list)
    omitted: int = 0
    _lemmas: int = 0

    def tell(self, judged: JudgedProof, prefix: str) -> None:
        plan, argued = judged.written.plan, [pair for pair in judged.judgement.accepted if pair[0].is_main]
        self.omitted += len({goal.title for goal, _ in judged.judgement.accepted if not goal.is_main})
        titles = {BASE: f"Base (T = {plan.rest.base})", STEP: "Step (t to t + 1)"} if plan.invariants else {}
        titles[CLAIM] = "The claim"
        for section, title in titles.items():
            own = [(goal, argument) for goal, argument in argued if goal.title.startswith(section)]
            for goal, argument in own:
                name = cases_in_words(goal.title.replace(section, title, 1))
                self._argument(prefix + name, "", argument, 0, {})
            if not own:
                note = "Nothing needs an argument, once both sides are written out."
                self.steps.append(ProofStep(prefix + title, note=note))

    def _argument(
        self, title: str, shows: str, argument: Argument, depth: int, called: dict[str, str]
    ) -> None:
        """`called` gives the numbers of the lemmas around it."""
        lemmas = [step for step in argument.steps if isinstance(step, Lemma)]
        told = [lemma for lemma in lemmas if not _SIGN.fullmatch(lemma.name)]
        self.omitted += len(lemmas) - len(told)
        called = called | {lemma.name: f"Lemma {k}" for k, lemma in enumerate(told, self._lemmas + 1)}
        self._lemmas += len(told)
        if argument.split:
            note = (
                f"By cases on {spoken(argument.split)}: on where a maximum is attained, or else on its sign."
            )
            self.steps.append(ProofStep(title, Formula(shows), note, (), depth))
        else:
            note, summands = self._reading(argument.summands, "The left side" if shows else "rhs - lhs")
            self.steps.append(ProofStep(title, Formula(shows), note, tuple(_terms(summands, called)), depth))
        for lemma in told:
            why, _, stated = lemma.name.partition(": ")
            inequality = f"{spoken(lemma.form)} {lemma.relation} 0"
            title = called[lemma.name] + f" ({why})" * bool(stated)
            self._argument(title, inequality, lemma.argument, depth + 1, called)
        for number, case in enumerate(argument.cases, 1):
            self._argument(f"Case {number} of {len(argument.cases)}", "", case, depth + 1, called)

    def _reading(self, summands: tuple[Summand, ...], slack: str) -> tuple[str, Sequence[Summand]]:
        """How to read the terms, and the terms. A proof that only adds the denial is a direct one."""
        denials = [each for each in summands if any(name.startswith(_DENIAL) for name in each.facts)]
        mean = ", in expectation," * self.is_random
        if len(denials) != 1 or tuple(map(_plainly, denials[0].facts)) != (_DENIAL,) or denials[0].square:
            note = f"Suppose that this fails. Then these terms{mean} add up to 0"
            return f"{note}, though none is negative and one is positive:", summands
        scale, terms = spoken(denials[0].multiplier), [each for each in summands if each not in denials]
        if not terms:
            return f"{slack} is 0.", ()
        scaled = slack if scale == "1" else f"{slack}, times {scale},"
        return f"{scaled} is{mean} the sum of these terms, and none is negative:", terms


def _terms(summands: Sequence[Summand], called: Mapping[str, str]) -> Iterator[ProofTerm]:
    directions: dict[str, None] = {}
    for summand in summands:
        is_one_fact = len(summand.facts) == 1 and not summand.square
        if is_one_fact and (unit := _OF_A_DIRECTION.match(summand.facts[0])):
            directions[unit[0]] = None
            continue
        powers = Counter(called.get(name, _plainly(name)) for name in summand.facts)
        facts = tuple(name if k == 1 else f"({name})^{k}" for name, k in powers.items())
        square = summand.square and f"|{spoken(summand.square)}|^2"
        yield ProofTerm(Formula(_unwrapped(spoken(summand.multiplier))), facts, Formula(square))
    for name in directions:
        point = name.removeprefix("direction")
        yield ProofTerm(Formula(""), ("the triangle inequality" + f" for norm{point}" * (point[0] == "("),))


def _plainly(fact: str) -> str:
    """Inside a lemma, the kernel marks the denial with primes."""
    return _DENIAL if fact.rstrip("'") == _DENIAL else fact


def _unwrapped(formula: str) -> str:
    return formula[1:-1] if re.fullmatch(r"\([^()]*\)", formula) else formula


def _reworded(step: ProofStep, reword: Callable[[str], str], formula: Callable[[str], Formula]) -> ProofStep:
    terms = (
        ProofTerm(
            formula(reword(term.multiplier.text)),
            tuple(map(reword, term.facts)),
            formula(reword(term.square.text)),
        )
        for term in step.terms
    )
    return replace(step, shows=formula(reword(step.shows.text)), note=reword(step.note), terms=tuple(terms))


def _polished(steps: Sequence[ProofStep], outcome: ProofOutcome) -> tuple[tuple[ProofStep, ...], list[str]]:
    """With names for the long parts, and typeset. Beside them, what the names mean."""
    texts: dict[str, str] = {}
    for step in steps:
        _reworded(step, lambda text: texts.setdefault(text, text), Formula)
    shortened = {k: v for judged in outcome.accepted.values() for k, v in judged.shortened.items()}
    briefer, definitions = abbreviated(list(texts), shortened, claim_text(outcome.claim.fields))
    texts = dict(zip(texts, briefer, strict=True))
    return tuple(_reworded(step, texts.__getitem__, typeset) for step in steps), definitions
