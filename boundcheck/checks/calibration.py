"""The privacy of one run of noisy SGD, judged against a claimed epsilon, and the noise that it needs."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, cast

import numpy as np
from flint import arb, ctx

from boundcheck.checks.explain.describe import Description
from boundcheck.checks.explain.mechanisms import explain_bracket, rounded
from boundcheck.errors import InputError
from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals, text
from boundcheck.kernel.expressions import Basic
from boundcheck.kernel.judge import Judgement, judge
from boundcheck.kernel.privacy.bounds import ball
from boundcheck.kernel.privacy.mechanisms import Compose
from boundcheck.kernel.privacy.secant import decreasing_root
from boundcheck.kernel.privacy.training import NoisySgd
from boundcheck.kernel.problem import Comparison, Problem
from boundcheck.results import Explanation, Formula, Gap, Plot, Result, Series, Statement, Verdict, Witness
from boundcheck.solvers.oracles import oracles
from boundcheck.solvers.privacy import estimate

_BITS = 128
_VERDICTS: dict[str, Verdict] = {"holds": "holds", "refuted": "refuted", "undecided": "inconclusive"}
_DIGITS, _NOISE_DIGITS = 5, 4
# The estimated least noise is moved by each share in turn, until a bracket confirms it.
_NUDGES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.5, 3)
_LOG_NOISE_MULTIPLIERS = (-9.0, 60.0)
_PLOTTED_POINTS, _FEW_PHASES, _SHOWN_PHASES = 25, 8, 4
_NOISES = frozenset({"noise_std", "noise_multiplier"})


@dataclass(frozen=True)
class TrainingRun:
    phases: tuple[Mapping[str, Fraction], ...]
    """The numbers of each, by the keywords of `noisy_sgd`. One that has no noise is to be given the least."""
    sampling: str
    adjacency: str
    delta: Fraction
    group: int = 1

    @property
    def is_long(self) -> bool:
        return len(self.phases) > _FEW_PHASES

    def arguments(self) -> list[dict[str, Fraction | str]]:
        words: dict[str, Fraction | str] = {"sampling": self.sampling, "adjacency": self.adjacency}
        return [
            {**each, **words, **({"group": Fraction(self.group)} if self.group > 1 else {})}
            for each in self.phases
        ]

    def mechanism(self) -> Compose:
        exact = (
            {key: x if isinstance(x, str) else reals.rational(x) for key, x in each.items()}
            for each in self.arguments()
        )
        return Compose(tuple(NoisySgd(**cast("dict[str, Any]", each)) for each in exact))

    def judged(self, epsilon: Fraction | None, closely: bool = False) -> Judgement:
        """The kernel's judgement of `dp_epsilon(..., delta) <= epsilon`. None is infinity."""
        releases = tuple(
            e.Release(Basic.MECHANISM, "noisy_sgd", tuple((key, _literal(x)) for key, x in each.items()))
            for each in self.arguments()
        )
        run = e.Release(
            Basic.MECHANISM, "compose", (("m", e.Listed(e.SequenceOf(Basic.MECHANISM), releases)),)
        )
        spent = e.Measure(Basic.NUMBER, "dp_epsilon", run, _literal(self.delta))
        # The coarsest bracket has only three good digits, and over many phases the next is slow.
        first = 0 if self.is_long else 1
        problem = Problem({}, (), Comparison("<=", spent, _literal(epsilon)))
        return judge(problem, {}, oracles(), first + 1 + closely, first=first)

    def formula(self) -> str:
        calls = [
            "noisy_sgd({})".format(
                ", ".join(
                    f'{key}="{x}"' if isinstance(x, str) else f"{key}={_written(x)}"
                    for key, x in each.items()
                )
            )
            for each in self.arguments()
        ]
        run = calls[0] if len(calls) == 1 else f"compose([{', '.join(calls)}])"
        return f"dp_epsilon({run}, {_written(self.delta)})"

    def multipliers(self) -> list[Fraction]:
        return [each.get("noise_multiplier") or each["noise_std"] / each["clip"] for each in self.phases]

    def noises(self) -> list[Fraction]:
        """As they were given: multipliers or standard deviations."""
        return [each[key] for each in self.phases for key in _NOISES & each.keys()]

    def with_missing_noise(self, multiplier: Fraction) -> "TrainingRun":
        filled = (
            each if _NOISES & each.keys() else {"noise_multiplier": multiplier, **each}
            for each in self.phases
        )
        return replace(self, phases=tuple(filled))

    def with_first_noise(self, noise: Fraction) -> "TrainingRun":
        """The noise of every other phase changes in proportion."""
        factor = noise / self.noises()[0]
        scaled = (
            {key: x * factor if key in _NOISES else x for key, x in each.items()} for each in self.phases
        )
        return replace(self, phases=tuple(scaled))


def account(training: TrainingRun, claimed: Fraction | None = None) -> Result:
    """The bracket for epsilon. Without a claim, the result is that its high end holds."""
    started, facts = time.perf_counter(), list[Description]()
    try:
        for arguments in training.with_missing_noise(Fraction(1)).arguments():
            NoisySgd.check_arguments(arguments)
    except InputError as error:
        raise InputError(re.sub(r"`(rate|group|n|batch)`", r"--\1", str(error))) from None
    with ctx.workprec(_BITS):
        if claimed is None:
            high = _ends(training.judged(None))[1]
            limit = Fraction(rounded(high, _DIGITS, upward=True)) if high.is_finite() else None
            found = training.judged(limit)
        elif len(training.noises()) < len(training.phases):
            training, facts = _calibrated(training, claimed)
            limit, found = claimed, training.judged(claimed)
        else:
            limit, found = claimed, training.judged(claimed, closely=True)
            facts = list(_against_claim(training, *_ends(found), claimed))
        result = _result(training, found, limit, claimed, facts)
    return replace(result, seconds=time.perf_counter() - started)


def least_noise(
    run_with: Callable[[Fraction], TrainingRun], claimed: Fraction, unit: float = 1
) -> tuple[float, float]:
    """A noise that is certainly too little for the claim (or 0), and one that is enough (or inf)."""

    def has(status: str) -> Callable[[float], bool]:
        return lambda noise: run_with(_decimal(noise)).judged(claimed).status == status

    def estimated(end: int) -> float:
        def surplus(log_factor: float) -> float:
            run = run_with(Fraction(unit * math.exp(log_factor)))
            epsilon = estimate("dp_epsilon", run.mechanism(), float(run.delta), scores=True)[end]
            return math.log(min(max(epsilon, 1e-300), sys.float_info.max)) - math.log(
                max(float(claimed), 1e-200)
            )

        low, high = _LOG_NOISE_MULTIPLIERS
        # Most answers lie in this narrow range, where the root takes few estimates.
        low, high = (-1.0, 3.0) if surplus(-1) > 0 > surplus(3) else (low, high)
        return unit * math.exp(decreasing_root(surplus, low, high, 1e-5))

    with ctx.workprec(_BITS):
        too_little, enough = estimated(0), estimated(1)
        downward = (_rounded_noise(too_little / (1 + nudge), upward=False) for nudge in _NUDGES)
        upward = (_rounded_noise(enough * (1 + nudge), upward=True) for nudge in _NUDGES)
        return next(filter(has("refuted"), downward), 0.0), next(filter(has("holds"), upward), math.inf)


def _calibrated(training: TrainingRun, claimed: Fraction) -> tuple[TrainingRun, list[Description]]:
    too_little, enough = least_noise(training.with_missing_noise, claimed)
    if enough == math.inf:
        cause = (
            "the phases that have their noise may already spend it"
            if training.noises()
            else "it is too small"
        )
        raise InputError(
            f"No noise was shown to be enough for eps = {float(claimed):g}: {cause}. Give a larger --epsilon."
        )
    clips = {each.get("clip") for each in training.phases}
    std = (
        f" With your clip that is --noise {enough * clip:.10g}."
        if len(clips) == 1 and (clip := clips.pop())
        else ""
    )
    less = f"{too_little:g} is too little" if too_little else "no multiplier was shown to be too little"
    found = f"a multiplier of {enough:g} is enough for eps = {float(claimed):g}, and {less}.{std}"
    return training.with_missing_noise(_decimal(enough)), [("Noise found", found)]


def _literal(value: Fraction | str | None) -> e.Expr:
    if value is None:
        return e.Apply(Basic.NUMBER, e.Op.INFINITY, ())
    return e.Word(Basic.WORD, value) if isinstance(value, str) else e.Constant(Basic.NUMBER, value)


def _decimal(value: float) -> Fraction:
    return Fraction(repr(value))


def _written(value: Fraction | str) -> int | float | str:
    """Exactly, as a number if a float prints as it."""
    if isinstance(value, str) or _decimal(float(value)) != value:
        return str(value)
    return int(value) if value.denominator == 1 and value < 10**16 else float(value)


def _ends(found: Judgement) -> tuple[arb, arb]:
    if isinstance(found.lhs, reals.Missing):
        raise InputError(f"This run has no epsilon: {found.reason}. Change that number.")
    return reals.ends(found.lhs)


def _rounded_noise(noise: float, upward: bool) -> float:
    return float(rounded(arb(noise), _NOISE_DIGITS, upward))


def _span(low: arb, high: arb, digits: int = _DIGITS) -> str:
    least, most = rounded(low, digits, upward=False), rounded(high, digits, upward=True)
    return least if least == most else f"between {least} and {most}"


def _result(
    training: TrainingRun,
    found: Judgement,
    limit: Fraction | None,
    claimed: Fraction | None,
    facts: list[Description],
) -> Result:
    low, high = _ends(found)
    verdict = _VERDICTS[found.status]
    reason = f"At delta = {float(training.delta):g}, eps is {_span(low, high)}."
    if verdict == "inconclusive":
        reason += f" The claimed {float(limit or 0):g} lies inside that bracket, so neither end decides it."
    ratio = float(low) / claimed if claimed else None
    sides = text.bounds(found.lhs), text.bounds(found.rhs)
    witness = Witness(
        _case(training, claimed),
        *sides,
        "interval",
        ratio,
        explain_bracket(found.brackets[0]),
        names=("true eps", "claimed eps"),
    )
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
            Formula(f"{training.formula()} <= {'inf' if limit is None else _written(limit)}"),
            title="The privacy of noisy SGD, with every step released",
            tags=("privacy",),
            words=("dp_epsilon", "noisy_sgd", *["compose"] * (len(training.phases) > 1)),
        ),
        explanation=Explanation(
            facts=(*_understood(training), *facts),
            plots=(_plot(training, claimed, float(low) if verdict == "refuted" else None),),
        ),
    )


def _case(training: TrainingRun, claimed: Fraction | None) -> dict[str, Any]:
    phases = [{key: _written(x) for key, x in each.items()} for each in training.phases]
    case: dict[str, Any] = phases[0] if len(phases) == 1 else {"phases": phases}
    case |= {
        "sampling": training.sampling,
        "adjacency": training.adjacency,
        "delta": _written(training.delta),
    }
    case |= {"group": training.group} if training.group > 1 else {}
    return case | ({} if claimed is None else {"eps": _written(claimed)})


def _understood(training: TrainingRun) -> Iterator[Description]:
    def listed(values: list[str]) -> str:
        shown = values if len(values) <= _SHOWN_PHASES else [*values[: _SHOWN_PHASES - 1], "...", values[-1]]
        return ", ".join(shown) + f" in the {len(values)} phases" * (len(values) > 1)

    is_derived = any("noise_std" in each for each in training.phases)
    multipliers = listed([f"{float(each):.10g}" for each in training.multipliers()])
    yield "Noise multiplier", multipliers + ", the noise over the clip" * is_derived
    if any("epochs" in each for each in training.phases):
        yield "Steps", listed([f"{_steps(each, training.sampling):,}" for each in training.phases])


def _steps(phase: Mapping[str, Fraction], sampling: str) -> int:
    an_epoch = 1 / phase["rate"] if "rate" in phase else phase["n"] / phase["batch"]
    return math.ceil(
        phase.get("steps") or phase["epochs"] * (math.ceil(an_epoch) if sampling == "shuffle" else an_epoch)
    )


def _against_claim(training: TrainingRun, low: arb, high: arb, claimed: Fraction) -> Iterator[Description]:
    # Each noise that is tried costs as much as the run itself.
    if not training.is_long:
        yield from _against_least_noise(training, claimed)
    if claimed and high.is_finite():
        ratios = (low / ball(claimed)).lower(), (high / ball(claimed)).upper()
        yield "Excess eps", f"the true eps is {_span(*ratios, 3)} times the claimed {float(claimed):g}"


def _against_least_noise(training: TrainingRun, claimed: Fraction) -> Iterator[Description]:
    noise = training.noises()[0]
    too_little, enough = least_noise(
        training.with_first_noise, claimed, float(noise / training.multipliers()[0])
    )
    least = f"between {too_little:g} and {enough:g}"
    least += ", as a multiplier" * ("noise_multiplier" in training.phases[0])
    least += ", in the first phase, with the others in proportion" * (len(training.phases) > 1)
    least += ". It is a bracket too: " + (
        f"{too_little:g} is too little" if too_little else "no noise was shown to be too little"
    )
    least += f", and {enough:g} is enough" if math.isfinite(enough) else ", and none was shown to be enough"
    fewest = ball(noise / _decimal(enough)).lower() if math.isfinite(enough) else arb(0)
    most = ball(noise / _decimal(too_little)).upper() if too_little else arb.pos_inf()
    yield "Least noise", least
    yield "Excess noise", f"the run has {_span(fewest, most, 3)} times the least noise"


def _plot(training: TrainingRun, claimed: Fraction | None, refuting: float | None) -> Plot:
    mechanism, own, reach, gap = training.mechanism(), float(training.delta), 1e4, None
    if refuting and claimed is not None and math.isfinite(refuting) and own:
        gap = Gap(own, float(claimed), refuting, f"off by {refuting - claimed:.3g}")
        # eps grows no faster than log(1 / delta), so on this stretch it moves by about the gap.
        reach = min(reach, own ** -(1 - gap.low / gap.high))
    least, most = max(own / reach, 1e-300), max(min(own * reach, 0.5), own)
    points = [
        (delta, *estimate("dp_epsilon", mechanism, delta, scores=not training.is_long)[:2])
        for delta in np.geomspace(least, most, 5 if training.is_long else _PLOTTED_POINTS).tolist()
    ]
    finite = [point for point in points if math.isfinite(point[2])]
    deltas, lows, highs = (tuple(point[index] for point in finite) for index in range(3))
    series = [Series("the true eps lies in this band (float estimate)", "band", deltas, lows, highs)]
    if claimed is not None:
        series.append(Series("claimed eps", "points", (own,), (float(claimed),)))
    return Plot("Privacy of the run", "delta", "eps", tuple(series), x_log=True, gap=gap)
