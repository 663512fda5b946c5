"""The mechanisms of the claim language. Each says which pairs bound it from below and from above."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.privacy import lattices, laws, pairs, tables
from boundcheck.kernel.privacy.base import has_choice
from boundcheck.kernel.privacy.reduction import (
    GivenNumber,
    Mechanism,
    Neighbours,
    NoValueError,
    ParameterReader,
    Phase,
    Story,
)
from boundcheck.kernel.privacy.training import NoisySgd

MOST_PHASES = 10_000

_QUERY = Story("one on which the query is {sensitivity}", "a neighbour on which it is 0", "the output")


@dataclass(frozen=True)
class Gaussian(Mechanism):
    noise_std: GivenNumber
    sensitivity: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        noise, sensitivity = (
            read.noise("noise_std", self.noise_std),
            read.size("sensitivity", self.sensitivity),
        )
        pair = pairs.GaussianPair((sensitivity / noise) ** 2)
        attained = (Neighbours(pair, _QUERY, noise),) if sensitivity else ()
        return (Phase(attained, (pair,), {"sensitivity": sensitivity}),)


@dataclass(frozen=True)
class Laplace(Mechanism):
    scale: GivenNumber
    sensitivity: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        scale, sensitivity = read.noise("scale", self.scale), read.size("sensitivity", self.sensitivity)
        pair = pairs.LaplacePair(sensitivity / scale)
        attained = (Neighbours(pair, _QUERY, scale),) if sensitivity else ()
        return (Phase(attained, (pair,), {"sensitivity": sensitivity}),)


_MARKED = Story(
    "one marked record; the query is {sensitivity} on a subset that holds it, and 0 on any other",
    "the same with the marked record replaced by a plain one",
    "the output",
)
_CORNERS = Story(
    "one record A; the query is a on a subset that holds A, a' on one that holds A', and b on any other, "
    "where a, a' and b are the corners of an equilateral triangle of side {sensitivity}",
    "the same with A replaced by A'",
    "the output",
)


@dataclass(frozen=True)
class SubsampledGaussian(Mechanism):
    rate: GivenNumber
    noise_std: GivenNumber
    sensitivity: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        rate = read.share("rate", self.rate, 1, "1")
        noise, sensitivity = (
            read.noise("noise_std", self.noise_std),
            read.size("sensitivity", self.sensitivity),
        )
        shift, numbers = sensitivity / noise, {"sensitivity": sensitivity}
        if not (rate and sensitivity):
            return (Phase((), (), numbers),)
        unsampled = pairs.GaussianPair(shift**2)
        if rate == 1:
            return (Phase((Neighbours(unsampled, _QUERY, noise),), (unsampled,), numbers),)
        mixture = pairs.MixturePair(rate, shift)
        attained = (
            Neighbours(mixture, _MARKED, noise),
            Neighbours(pairs.Triangle(rate, shift), _CORNERS, noise),
        )
        return (Phase(attained, (pairs.Symmetrised(mixture),), numbers, unsampled=unsampled),)


def _lattice(
    kind: type[lattices.DiscreteLaplacePair | lattices.DiscreteGaussianPair],
    read: ParameterReader,
    name: str,
    noise: GivenNumber,
    sensitivity: GivenNumber,
) -> tuple[Phase, ...]:
    read.noise(name, noise)
    pair = kind(read.ends(name, noise), shift := read.count("sensitivity", sensitivity, 0))
    return (Phase((Neighbours(pair, _QUERY, 1),) if shift else (), (pair,), {"sensitivity": shift}),)


@dataclass(frozen=True)
class DiscreteLaplace(Mechanism):
    scale: GivenNumber
    sensitivity: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        return _lattice(lattices.DiscreteLaplacePair, read, "scale", self.scale, self.sensitivity)


@dataclass(frozen=True)
class DiscreteGaussian(Mechanism):
    sigma: GivenNumber
    sensitivity: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        return _lattice(lattices.DiscreteGaussianPair, read, "sigma", self.sigma, self.sensitivity)


_BIT = Story("one whose secret bit is 1", "the same with the bit 0", "the answer")


@dataclass(frozen=True)
class ApproxDp(Mechanism):
    eps: GivenNumber
    delta: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        pair = tables.WorstCase(read.size("eps", self.eps), read.share("delta", self.delta, 1, "1"))
        return (Phase((Neighbours(pair, _BIT, 1),) if pair.epsilon or pair.delta else (), (pair,), {}),)


@dataclass(frozen=True)
class RandomizedResponse(Mechanism):
    eps: GivenNumber

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        return ApproxDp(self.eps, reals.ZERO).phases(read)


_GIVEN = Story("one on which the output follows p", "a neighbour on which it follows q", "the output")
_OBSERVED = Story("the one behind the first observed value", "the one behind the second", "the value")


def _finite(read: ParameterReader, story: Story, p: Sequence[GivenNumber], q: Sequence[GivenNumber]) -> Phase:
    if len(p) != len(q):
        raise NoValueError(reals.undefined("p and q differ in length"))
    pair = tables.FinitePair(read.distribution("p", p), read.distribution("q", q))
    is_blind = all(
        (x is y is not reals.MAYBE) or len({*a, *b}) == 1
        for x, y, a, b in zip(p, q, pair.first, pair.second, strict=True)
    )
    return Phase(() if is_blind else (Neighbours(pair, story, 1),), (pair,), {})


@dataclass(frozen=True)
class Finite(Mechanism):
    p: tuple[GivenNumber, ...]
    q: tuple[GivenNumber, ...]

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        return (_finite(read, _GIVEN, self.p, self.q),)


@dataclass(frozen=True)
class Observed(Mechanism):
    x: laws.OutputLaw
    x2: laws.OutputLaw

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        outputs = laws.outputs(self.x, self.x2, merge_close=read.end != "high")
        if self.x is self.x2 or len(outputs) == 1:
            return ()
        phase = _finite(read, _OBSERVED, [each.first for each in outputs], [each.second for each in outputs])
        return (replace(phase, outputs=outputs),)


@dataclass(frozen=True)
class Compose(Mechanism):
    m: Mechanism | tuple[Mechanism, ...]
    times: GivenNumber | None = None

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        inner = [
            phase
            for each in (self.m if isinstance(self.m, tuple) else [self.m])
            for phase in each.phases(read)
        ]
        times = 1 if self.times is None else read.count("times", self.times, 0)
        # A release that chooses its order gains from what came before it, so it must keep its place.
        rounds = (
            times
            if len(inner) > 1 and any(has_choice(each.dominating[0]) for each in inner if each.attained)
            else 1
        )
        if len(inner) * rounds > MOST_PHASES:
            raise TooLargeError(
                f"a composition is over the limit of {MOST_PHASES:,} phases. "
                "Write equal releases in a row as compose(m, times)."
            )
        return tuple(replace(each, times=each.times * times // (rounds or 1)) for each in inner) * rounds


MECHANISMS: dict[str, type[Mechanism]] = {
    "gaussian": Gaussian,
    "laplace": Laplace,
    "subsampled_gaussian": SubsampledGaussian,
    "compose": Compose,
    "noisy_sgd": NoisySgd,
    "finite": Finite,
    "observed": Observed,
    "randomized_response": RandomizedResponse,
    "approx_dp": ApproxDp,
    "discrete_laplace": DiscreteLaplace,
    "discrete_gaussian": DiscreteGaussian,
}
