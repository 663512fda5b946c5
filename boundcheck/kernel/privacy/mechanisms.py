"""The mechanisms of the claim language. Each says which pairs bound it from below and from above."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel import reals
from boundcheck.kernel.privacy import pairs
from boundcheck.kernel.privacy.bounds import Parameter
from boundcheck.kernel.privacy.reduction import (
    Neighbours,
    NoValueError,
    ParameterReader,
    Quantity,
    Reduction,
    Story,
)


class Mechanism(ABC):
    """A frozen record of parameters. Its fields are its keywords in formulas."""

    @classmethod  # noqa: B027
    def check_arguments(cls, given: Mapping[str, object]) -> None:
        """Raise InputError unless these keywords go together, and the words among them are supported."""

    @abstractmethod
    def reduced(self, read: ParameterReader) -> Reduction:
        """Raises NoValueError for invalid parameters."""


_QUERY = Story("one on which the query is {sensitivity}", "a neighbour on which it is 0", "the output")


@dataclass(frozen=True)
class Gaussian(Mechanism):
    noise_std: Quantity
    sensitivity: Quantity

    def reduced(self, read: ParameterReader) -> Reduction:
        noise, sensitivity = (
            read.noise("noise_std", self.noise_std),
            read.size("sensitivity", self.sensitivity),
        )
        pair = pairs.GaussianPair((sensitivity / noise) ** 2)
        attained = (Neighbours(pair, _QUERY, noise),) if sensitivity else ()
        return Reduction(attained, (pair,), {"sensitivity": sensitivity})


@dataclass(frozen=True)
class Laplace(Mechanism):
    scale: Quantity
    sensitivity: Quantity

    def reduced(self, read: ParameterReader) -> Reduction:
        scale, sensitivity = read.noise("scale", self.scale), read.size("sensitivity", self.sensitivity)
        pair = pairs.LaplacePair(sensitivity / scale)
        attained = (Neighbours(pair, _QUERY, scale),) if sensitivity else ()
        return Reduction(attained, (pair,), {"sensitivity": sensitivity})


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
    rate: Quantity
    noise_std: Quantity
    sensitivity: Quantity

    def reduced(self, read: ParameterReader) -> Reduction:
        rate = read.share("rate", self.rate, 1, "1")
        noise, sensitivity = (
            read.noise("noise_std", self.noise_std),
            read.size("sensitivity", self.sensitivity),
        )
        shift, numbers = sensitivity / noise, {"sensitivity": sensitivity}
        if not (rate and sensitivity):
            return Reduction((), (), numbers)
        unsampled = pairs.GaussianPair(shift**2)
        if rate == 1:
            return Reduction((Neighbours(unsampled, _QUERY, noise),), (unsampled,), numbers)
        mixture = pairs.MixturePair(rate, shift)
        attained = (
            Neighbours(mixture, _MARKED, noise),
            Neighbours(pairs.Triangle(rate, shift), _CORNERS, noise),
        )
        return Reduction(attained, (pairs.Symmetrised(mixture),), numbers, unsampled=unsampled)


@dataclass(frozen=True)
class Compose(Mechanism):
    m: Mechanism
    times: Quantity

    def reduced(self, read: ParameterReader) -> Reduction:
        inner = self.m.reduced(read)
        return replace(inner, times=inner.times * read.count("times", self.times, 0))


ADJACENCIES = {
    "fixed_size": ("replace", "zero_out"),
    "poisson": ("add_remove", "zero_out"),
    "shuffle": ("zero_out",),
}
_CHANGES = {
    "replace": "the same, with the target's gradient -{clip}",
    "zero_out": "the same, with the target's gradient 0",
    "add_remove": "the same without the target",
}
_AMONG_OPPOSITES = "n = {n}, with linear losses: the target has gradient +{clip}, all others -{clip}"
_AMONG_ZEROS = "n = {n}, with linear losses: the target has gradient +{clip}, all others 0"


@dataclass(frozen=True)
class NoisySgd(Mechanism):
    noise_std: Quantity
    clip: Quantity
    n: Quantity
    batch: Quantity
    steps: Quantity
    sampling: str
    adjacency: str

    @classmethod
    def check_arguments(cls, given: Mapping[str, object]) -> None:
        words = {name: str(value) for name, value in given.items()}
        for name, known in (("sampling", ADJACENCIES), ("adjacency", _CHANGES)):
            if name not in words:
                raise InputError(f"`{name}` has no default. Use one of: {', '.join(known)}.")
            if words[name] not in known:
                raise InputError(f"`{words[name]}` is not a kind of {name}. {suggestion(words[name], known)}")
        sampling, adjacency = words["sampling"], words["adjacency"]
        if adjacency not in ADJACENCIES[sampling]:
            supported = " or ".join(f"`{word}`" for word in ADJACENCIES[sampling])
            raise InputError(
                f"Sampling `{sampling}` is not supported with adjacency `{adjacency}`. Use {supported}."
            )

    def reduced(self, read: ParameterReader) -> Reduction:
        if self.adjacency not in ADJACENCIES.get(self.sampling, ()):
            raise NoValueError(reals.undefined(f"{self.sampling} is not supported with {self.adjacency}"))
        noise, clip = read.noise("noise_std", self.noise_std), read.size("clip", self.clip)
        n, steps = read.count("n", self.n, 1), read.count("steps", self.steps, 0)
        if self.sampling == "poisson":
            # The batch size is only an expectation here, so it need not be whole.
            reduction = self._poisson(noise, clip, n, read.share("batch", self.batch, n, "n"), steps)
        else:
            batch = read.count("batch", self.batch, 1)
            rate = read.share("batch", batch, n, "n")
            if self.sampling == "shuffle":
                reduction = self._shuffle(noise, clip, n, batch, steps)
            else:
                reduction = self._fixed_size(noise, clip, n, batch, rate, steps)
        return reduction if clip else replace(reduction, attained=())

    def _poisson(self, noise: Parameter, clip: Parameter, n: int, rate: Parameter, steps: int) -> Reduction:
        story = Story(_AMONG_ZEROS, _CHANGES[self.adjacency], "the output")
        mixture, unsampled = pairs.MixturePair(rate, clip / noise), pairs.GaussianPair((clip / noise) ** 2)
        numbers = {"n": n, "clip": clip}
        if rate == 1:
            return Reduction((Neighbours(unsampled, story, noise),), (unsampled,), numbers, steps)
        attained = (Neighbours(mixture, story, noise),) if rate else ()
        return Reduction(attained, (mixture, pairs.Reversed(mixture)), numbers, steps, unsampled)

    def _fixed_size(
        self, noise: Parameter, clip: Parameter, n: int, batch: int, rate: Parameter, steps: int
    ) -> Reduction:
        # A batch that takes the target gives up another record, so its sum can move by 2 * clip.
        story = Story(_AMONG_OPPOSITES, _CHANGES[self.adjacency], "the output")
        other = clip if self.adjacency == "zero_out" else 0 * clip
        unsampled, numbers = pairs.GaussianPair(((2 * clip - other) / noise) ** 2), {"n": n, "clip": clip}
        if batch == n:
            return Reduction(
                (Neighbours(unsampled, story, noise, other - n * clip),), (unsampled,), numbers, steps
            )
        mixture = pairs.MixturePair(rate, 2 * clip / noise, other / noise)
        attained = (Neighbours(mixture, story, noise, -batch * clip),)
        return Reduction(attained, (pairs.Symmetrised(mixture),), numbers, steps, unsampled)

    def _shuffle(self, noise: Parameter, clip: Parameter, n: int, batch: int, steps: int) -> Reduction:
        if n % batch:
            raise NoValueError(reals.undefined("a shuffle needs whole epochs, and batch does not divide n"))
        batches = n // batch
        if steps % batches:
            raise NoValueError(reals.undefined("a shuffle needs whole epochs: steps a multiple of n / batch"))
        shift, change = clip / noise, _CHANGES[self.adjacency]
        total = Story(_AMONG_ZEROS, change, "the epoch's total output")
        attained = [Neighbours(pairs.GaussianPair(shift**2 / batches), total, noise, terms=batches)]
        if batches > 1:
            largest = Story(_AMONG_OPPOSITES, change, "the epoch's largest output")
            attained.append(Neighbours(pairs.Largest(batches, shift), largest, noise, -batch * clip))
        # Revealing the permutation leaves one Gaussian release an epoch.
        return Reduction(
            tuple(attained), (pairs.GaussianPair(shift**2),), {"n": n, "clip": clip}, steps // batches
        )


MECHANISMS: dict[str, type[Mechanism]] = {
    "gaussian": Gaussian,
    "laplace": Laplace,
    "subsampled_gaussian": SubsampledGaussian,
    "compose": Compose,
    "noisy_sgd": NoisySgd,
}
