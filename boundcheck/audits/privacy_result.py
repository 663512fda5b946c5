"""From the counts of a privacy test to its verdict and its record."""

import math
from dataclasses import dataclass, replace

from boundcheck.audits.arguments import json_value, number
from boundcheck.audits.binomial import DOUBT, POWER, Count, detectable, round_down, round_up, side
from boundcheck.audits.one_sided import LEAK
from boundcheck.audits.trials import EventTrial, PrivacyClaim
from boundcheck.results import Explanation, Formula, Result, Statement, Table, Verdict, Witness

_RARITIES = (0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


@dataclass(frozen=True)
class AuditEffort:
    pairs: int
    outputs: int
    smallest_delta: float
    low_bits: bool


def privacy_result(claim: PrivacyClaim, trial: EventTrial, event: str, effort: AuditEffort) -> Result:
    verdict, reason = _verdict(claim, trial, effort)
    witness = _witness(claim, trial, event)
    refuted = verdict == "refuted"
    return Result(
        id=f"privacy-{claim.name}",
        verdict=verdict,
        cases=2 * trial.samples,
        ratio=witness.ratio,
        counterexample=witness if refuted else None,
        tightest=None if refuted else witness,
        evidence="statistical",
        reason=reason,
        statement=_statement(claim),
        explanation=Explanation(
            facts=(
                ("pairs searched", f"{effort.pairs:,}"),
                ("outputs drawn, with the search's", f"{effort.outputs:,}"),
                *(() if refuted else _reach(effort)),
                ("error rate", f"{claim.error_rate:g}"),
            ),
            tables=() if refuted else (_power_table(claim, trial),),
        ),
        epsilon_lower=trial.epsilon_lower(claim.delta),
        event=event,
    )


def _reach(effort: AuditEffort) -> tuple[tuple[str, str], ...]:
    return (
        ("smallest delta that it could have tested", f"{round_up(effort.smallest_delta, 2):g}"),
        ("low bits of floats", "looked at" if effort.low_bits else "not looked at: set low_bits=True"),
    )


def _verdict(claim: PrivacyClaim, trial: EventTrial, effort: AuditEffort) -> tuple[Verdict, str]:
    bound = f"epsilon >= {round_down(trial.epsilon_lower(claim.delta)):g}"
    if claim.delta:
        bound += f" at delta = {claim.delta:g}"
    bound += f" (error rate {claim.error_rate:g})"
    if trial.refutes(claim):
        return "refuted", (
            f"{bound}, against the claimed {claim.epsilon:g}: the event held for {trial.first} new outputs "
            f"on one input and {trial.second.hits:,} on its neighbour."
        )
    perfect = replace(trial, first=Count(trial.samples, trial.samples), second=Count(0, trial.samples))
    if not perfect.refutes(claim):
        return "inconclusive", (
            f"{trial.samples:,} samples cannot refute epsilon = {claim.epsilon:g} for any mechanism; they "
            f"show {bound}. Raise `samples`, or audit the mechanism at a smaller epsilon."
        )
    if replace(trial, error_rate=DOUBT).refutes(claim):
        return "inconclusive", f"the counts speak against the claim, but show only {bound}. Raise `samples`."
    reach = f"The smallest delta that it could have tested is {round_up(effort.smallest_delta, 2):g}"
    if 0 < claim.delta < round_down(effort.smallest_delta, 9):
        return "inconclusive", (
            f"no violation was found, but the audit cannot see events as rare as the claimed delta = "
            f"{claim.delta:g}. {reach}. Raise `samples`, audit fewer pairs, or state the mechanism in a "
            "claim with `dp_delta`."
        )
    least = _least_refuted(claim, trial, _RARITIES[1])
    power = (
        f"Once found, an event of probability {_RARITIES[1]:g} with a true epsilon of {least:g} or more "
        f"would have refuted the claim with probability {POWER:g}."
        if least
        else "Only an event that is common on one input and rare on the other could have refuted the claim."
    )
    pairs = "this pair" if effort.pairs == 1 else f"these {effort.pairs:,} pairs"
    return "holds", (
        f"no violation was found on {pairs} of inputs; the best event shows {bound}. {power} {reach}, "
        f"against an output of probability {LEAK} * delta that only one input gives."
    )


def _least_refuted(claim: PrivacyClaim, trial: EventTrial, rarity: float) -> float | None:
    """The least true epsilon that this test refutes, for an event of probability `rarity` on one side."""
    from scipy.special import bdtrik

    # Each of the two counts may be unlucky, and takes half of the chance to miss.
    power = (1 + POWER) / 2
    unlucky = min(trial.samples, math.ceil(bdtrik(power, trial.samples, rarity)))
    level = claim.factor * Count(unlucky, trial.samples).upper(trial.error_rate / 2) + claim.delta
    needed = detectable(level, trial.samples, trial.error_rate / 2, power)
    return None if needed is None else round_up(math.log((needed - claim.delta) / rarity), 3)


def _power_table(claim: PrivacyClaim, trial: EventTrial) -> Table:
    reach = ((rarity, _least_refuted(claim, trial, rarity)) for rarity in _RARITIES)
    return Table(
        f"What the test refutes with probability {POWER:g}, if the search finds the event",
        ("its probability where it is rarer", "its true epsilon"),
        tuple((f"{rarity:g}", f"{least:g} or more" if least else "none") for rarity, least in reach),
    )


def _witness(claim: PrivacyClaim, trial: EventTrial, event: str) -> Witness:
    each = trial.error_rate / 2
    lhs = trial.first.lower(each), trial.first.upper(each)
    rhs = [claim.factor * end + claim.delta for end in (trial.second.lower(each), trial.second.upper(each))]
    return Witness(
        case={
            "data": json_value(trial.pair.first),
            "neighbor": json_value(trial.pair.second),
            "event": event,
            "samples": trial.samples,
            "hits": [trial.first.hits, trial.second.hits],
            "error_rate": trial.error_rate,
        },
        lhs=side(*lhs),
        rhs=side(*rhs),
        evidence="statistical",
        ratio=lhs[0] / rhs[1],
    )


def _statement(claim: PrivacyClaim) -> Statement:
    epsilon, delta = number(claim.epsilon), number(claim.delta)
    text = f"Pr(M(data) in event) <= exp({epsilon}) * Pr(M(neighbor) in event)"
    latex = rf"\Pr[M(D) \in A] \le e^{{\text{{{epsilon}}}}} \Pr[M(D') \in A]"
    if claim.delta:
        text, latex = f"{text} + {delta}", rf"{latex} + \text{{{delta}}}"
    return Statement(
        formula=Formula(text, latex),
        title=f"{claim.name} is ({epsilon}, {delta})-differentially private",
        tags=("audit", "privacy"),
        scope=(f"M is {claim.name}, run as a black box on the given neighbours, in both orders.",),
    )
