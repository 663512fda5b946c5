"""The privacy of one run of noisy SGD, judged against a claimed epsilon."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import arb, ctx, fmpq

from boundcheck.checks.explain.mechanisms import explain_bracket, rounded
from boundcheck.errors import InputError
from boundcheck.kernel import reals, text
from boundcheck.kernel.expressions import Apply, Basic, Constant, Expr, Measure, Op, Release, Word
from boundcheck.kernel.judge import Judgement, judge
from boundcheck.kernel.privacy.mechanisms import NoisySgd
from boundcheck.kernel.privacy.secant import decreasing_root
from boundcheck.kernel.problem import Comparison, Problem
from boundcheck.results import Explanation, Formula, Plot, Result, Series, Statement, Verdict, Witness
from boundcheck.solvers.oracles import oracles
from boundcheck.solvers.privacy import estimate

_BITS = 128
# The coarsest bracket is too wide to print, and the finest too slow to try at every noise.
_LEVEL = 1
_VERDICTS: dict[str, Verdict] = {"holds": "holds", "refuted": "refuted", "undecided": "inconclusive"}
_DIGITS, _NOISE_DIGITS = 5, 4
# The estimated least noise is moved by each share in turn, until a bracket confirms it.
_NUDGES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.5, 3)
_LOG_NOISE_MULTIPLIERS = (-9.0, 60.0)
_PLOTTED_POINTS = 25


@dataclass(frozen=True)
class TrainingRun:
    """The numbers of a run. Each float means the decimal that it prints as."""

    noise_std: float
    clip: float
    n: int
    batch: int
    steps: int
    sampling: str
    adjacency: str
    delta: float

    def mechanism(self) -> NoisySgd:
        return NoisySgd(
            self.noise_std, self.clip, self.n, self.batch, self.steps, self.sampling, self.adjacency
        )

    def judged(self, epsilon: float, levels: int = _LEVEL + 1) -> Judgement:
        """The kernel's judgement of `dp_epsilon(noisy_sgd(...), delta) <= epsilon`."""
        arguments = tuple((name, _literal(value)) for name, value in vars(self.mechanism()).items())
        release = Release(Basic.MECHANISM, "noisy_sgd", arguments)
        spent = Measure(Basic.NUMBER, "dp_epsilon", release, _literal(self.delta))
        problem = Problem({}, (), Comparison("<=", spent, _literal(epsilon)))
        return judge(problem, {}, oracles(), levels, first=_LEVEL)

    def formula(self) -> str:
        return (
            f"dp_epsilon(noisy_sgd(noise_std={self.noise_std!r}, clip={self.clip!r}, n={self.n}, "
            f'batch={self.batch}, steps={self.steps}, sampling="{self.sampling}", '
            f'adjacency="{self.adjacency}"), {self.delta!r})'
        )


def account(training: TrainingRun, claimed: float | None = None) -> Result:
    """The bracket for epsilon. Without a claim, the result is that its high end holds."""
    NoisySgd.check_arguments(vars(training))
    started = time.perf_counter()
    with ctx.workprec(_BITS):
        if claimed is None:
            limit = float(rounded(_ends(training.judged(math.inf))[1], _DIGITS, upward=True))
            result = _result(training, training.judged(limit), limit, None)
        else:
            result = _result(training, training.judged(claimed, _LEVEL + 2), claimed, claimed)
    return replace(result, seconds=time.perf_counter() - started)


def least_noise(training: TrainingRun, claimed: float) -> tuple[float, float]:
    """A noise_std that is certainly too little for the claim (or 0), and one that is enough (or inf)."""

    def has(status: str) -> Callable[[float], bool]:
        return lambda noise: replace(training, noise_std=noise).judged(claimed).status == status

    with ctx.workprec(_BITS):
        too_little, enough = (_estimated_noise(training, claimed, end) for end in (0, 1))
        downward = (_rounded_noise(too_little / (1 + nudge), upward=False) for nudge in _NUDGES)
        upward = (_rounded_noise(enough * (1 + nudge), upward=True) for nudge in _NUDGES)
        return next(filter(has("refuted"), downward), 0.0), next(filter(has("holds"), upward), math.inf)


def _literal(value: float | str) -> Expr:
    if isinstance(value, str):
        return Word(Basic.WORD, value)
    if value == math.inf:
        return Apply(Basic.NUMBER, Op.INFINITY, ())
    return Constant(Basic.NUMBER, Fraction(repr(value)))


def _exact(value: float) -> fmpq:
    return reals.rational(Fraction(repr(value)))


def _ends(found: Judgement) -> tuple[arb, arb]:
    if isinstance(found.lhs, reals.Missing):
        raise InputError(f"This run has no epsilon: {found.reason}. Change that number.")
    return reals.ends(found.lhs)


def _estimated_noise(training: TrainingRun, claimed: float, end: int) -> float:
    def surplus(log_factor: float) -> float:
        mechanism = replace(training.mechanism(), noise_std=training.clip * math.exp(log_factor))
        epsilon = estimate("dp_epsilon", mechanism, training.delta)[end]
        return math.log(min(max(epsilon, 1e-300), sys.float_info.max)) - math.log(max(claimed, 1e-200))

    return training.clip * math.exp(decreasing_root(surplus, *_LOG_NOISE_MULTIPLIERS, 1e-6))


def _rounded_noise(noise: float, upward: bool) -> float:
    return float(rounded(arb(noise), _NOISE_DIGITS, upward))


def _span(low: arb, high: arb, digits: int = _DIGITS) -> str:
    least, most = rounded(low, digits, upward=False), rounded(high, digits, upward=True)
    return least if least == most else f"between {least} and {most}"


def _result(training: TrainingRun, found: Judgement, limit: float, claimed: float | None) -> Result:
    low, high = _ends(found)
    verdict = _VERDICTS[found.status]
    reason = f"At delta = {training.delta:g}, eps is {_span(low, high)}."
    if verdict == "inconclusive":
        reason += f" The claimed {limit:g} lies inside that bracket, so neither end decides it."
    case = vars(training) | ({} if claimed is None else {"eps": claimed})
    ratio = float(low) / claimed if claimed else None
    sides = text.bounds(found.lhs), text.bounds(found.rhs)
    witness = Witness(case, *sides, "interval", ratio, explain_bracket(found.brackets[0]))
    return Result(
        id="privacy",
        verdict=verdict,
        cases=int(verdict != "inconclusive"),
        undecided=int(verdict == "inconclusive"),
        ratio=ratio,
        counterexample=witness if verdict == "refuted" else None,
        tightest=witness,
        evidence="interval",
        reason=reason,
        statement=Statement(
            Formula(f"{training.formula()} <= {limit!r}"),
            title="The privacy of noisy SGD, with every step released",
            tags=("privacy",),
        ),
        explanation=Explanation(
            facts=() if claimed is None else _against_claim(training, low, high, claimed),
            plots=(_plot(training, claimed),),
        ),
    )


def _against_claim(training: TrainingRun, low: arb, high: arb, claimed: float) -> tuple[tuple[str, str], ...]:
    too_little, enough = least_noise(training, claimed)
    least = f"between {too_little:g} and {enough:g}. It is a bracket too: "
    if not too_little:
        least += "no noise was shown to be too little"
    else:
        least += f"{too_little:g} is too little"
    least += f", and {enough:g} is enough" if math.isfinite(enough) else ", and none was shown to be enough"
    noise = arb(_exact(training.noise_std))
    fewest = (noise / arb(_exact(enough))).lower() if math.isfinite(enough) else arb(0)
    most = (noise / arb(_exact(too_little))).upper() if too_little else arb.pos_inf()
    facts = [
        ("Least noise", least),
        ("Excess noise", f"the run has {_span(fewest, most, 3)} times the least noise"),
    ]
    if claimed and high.is_finite():
        ratios = (low / arb(_exact(claimed))).lower(), (high / arb(_exact(claimed))).upper()
        facts.append(("Excess eps", f"the true eps is {_span(*ratios, 3)} times the claimed {claimed:g}"))
    return tuple(facts)


def _plot(training: TrainingRun, claimed: float | None) -> Plot:
    mechanism = training.mechanism()
    least, most = max(training.delta / 1e4, 1e-300), max(min(training.delta * 1e4, 0.5), training.delta)
    points = [
        (delta, *estimate("dp_epsilon", mechanism, delta)[:2])
        for delta in np.geomspace(least, most, _PLOTTED_POINTS).tolist()
    ]
    finite = [point for point in points if math.isfinite(point[2])]
    deltas, lows, highs = (tuple(point[index] for point in finite) for index in range(3))
    series = [Series("the true eps lies in this band (float estimate)", "band", deltas, lows, highs)]
    if claimed is not None:
        series.append(Series("claimed", "points", (training.delta,), (claimed,)))
    return Plot("Privacy of the run", "delta", "eps", tuple(series), x_log=True)
