"""Noisy SGD: the pairs that bound each way of sampling batches, under each adjacency."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from boundcheck.errors import InputError, TooLargeError, suggestion
from boundcheck.kernel import reals
from boundcheck.kernel.privacy.bounds import Parameter, ParameterEnds
from boundcheck.kernel.privacy.epochs import Largest, Scored, is_worth_scoring
from boundcheck.kernel.privacy.pairs import GaussianPair, MixturePair, Reversed, Symmetrised
from boundcheck.kernel.privacy.reduction import (
    GivenNumber,
    Mechanism,
    Neighbours,
    NoValueError,
    ParameterReader,
    Phase,
    Story,
)

LARGEST_GROUP = 256
ADJACENCIES = {
    "fixed_size": ("replace", "zero_out"),
    "poisson": ("add_remove", "zero_out", "replace"),
    "shuffle": ("zero_out", "replace"),
}
_CHANGES = {
    "replace": "the same, with the target's gradient -{clip}",
    "zero_out": "the same, with the target's gradient 0",
    "add_remove": "the same without the target",
}
_AMONG_OPPOSITES = "n = {n}, with linear losses: the target has gradient +{clip}, all others -{clip}"
_AMONG_ZEROS = "n = {n}, with linear losses: the target has gradient +{clip}, all others 0"
_ANY_AMONG_ZEROS = "linear losses: the target has gradient +{clip}, all others 0"
_GROUP = Story(
    "linear losses: {group} targets have gradient +{clip}, all others 0",
    "the same without the targets",
    "the output",
)
# Each new keyword, and the ones that it stands in for.
_IN_PLACE_OF = {"noise_multiplier": ("noise_std", "clip"), "rate": ("n", "batch"), "epochs": ("steps",)}


class _Step(NamedTuple):
    noise: Parameter
    clip: Parameter
    adjacency: str

    @property
    def shift(self) -> Parameter:
        return self.clip / self.noise

    @property
    def second(self) -> Parameter:
        """The target's gradient in the second dataset, in units of the noise."""
        return -self.shift if self.adjacency == "replace" else 0 * self.shift

    @property
    def unsampled(self) -> GaussianPair:
        return GaussianPair((self.shift - self.second) ** 2)

    def among_opposites(self, rate: Parameter) -> MixturePair:
        """A batch that takes the target gives up another record, so its sum can move by twice the clip."""
        return MixturePair(rate, 2 * self.shift, self.shift + self.second)


@dataclass(frozen=True)
class NoisySgd(Mechanism):
    noise_std: GivenNumber | None = None
    clip: GivenNumber | None = None
    n: GivenNumber | None = None
    batch: GivenNumber | None = None
    steps: GivenNumber | None = None
    sampling: str | None = None
    adjacency: str | None = None
    noise_multiplier: GivenNumber | None = None
    rate: GivenNumber | None = None
    epochs: GivenNumber | None = None
    group: GivenNumber | None = None

    @classmethod
    def check_arguments(cls, given: Mapping[str, object]) -> None:
        for name, known in (("sampling", ADJACENCIES), ("adjacency", _CHANGES)):
            if name not in given:
                raise InputError(f"`{name}` has no default. Use one of: {', '.join(known)}.")
            if (word := str(given[name])) not in known:
                raise InputError(
                    f"`{word}` is not a kind of {name}. {suggestion(word, known, slips_only=True)}"
                )
        sampling, adjacency = str(given["sampling"]), given["adjacency"]
        if adjacency not in ADJACENCIES[sampling]:
            supported = " or ".join(f"`{word}`" for word in ADJACENCIES[sampling])
            raise InputError(
                f"Sampling `{sampling}` is not supported with adjacency `{adjacency}`. Use {supported}."
            )
        if "rate" in given and sampling != "poisson":
            raise InputError("`rate` is for `poisson` sampling. Give `n` and `batch`.")
        if "group" in given and (sampling, adjacency) != ("poisson", "add_remove"):
            raise InputError(
                "`group` is for `poisson` sampling with `add_remove`. Change those, or remove it."
            )
        for new, old in _IN_PLACE_OF.items():
            # With a multiplier the clip is only the unit, so it may stay.
            clashing = [name for name in old if name in given and name != "clip"]
            if new in given and clashing:
                raise InputError(f"`{new}` stands in place of `{clashing[0]}`. Remove one of them.")
            if new not in given and (missing := [f"`{name}`" for name in old if name not in given]):
                others = " and ".join(f"`{name}`" for name in old)
                raise InputError(
                    f"It needs {' and '.join(missing)}, with no default. Give {others}, or `{new}`."
                )

    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        if self.adjacency not in ADJACENCIES.get(self.sampling or "", ()):
            raise NoValueError(reals.undefined(f"{self.sampling} is not supported with {self.adjacency}"))
        clip = read.size("clip", reals.ONE if self.clip is None else self.clip)
        if self.noise_multiplier is None:
            noise = read.noise("noise_std", _given(self.noise_std))
        else:
            noise = read.noise("noise_multiplier", self.noise_multiplier) * (clip or 1)
        step = _Step(noise, clip, str(self.adjacency))
        phases = self._poisson(read, step) if self.sampling == "poisson" else self._whole_batches(read, step)
        return phases if clip else ()

    def _steps(self, read: ParameterReader, an_epoch: ParameterEnds) -> int:
        if self.epochs is None:
            return read.count("steps", _given(self.steps), 0)
        return read.whole_steps("epochs", self.epochs, an_epoch)

    def _poisson(self, read: ParameterReader, step: _Step) -> tuple[Phase, ...]:
        # The batch size is only an expectation here, so it need not be whole.
        if self.rate is None:
            name, size, n, whole = "batch", _given(self.batch), read.count("n", _given(self.n), 1), "n"
        else:
            name, size, n, whole = "rate", self.rate, 1, "1"
        rate, (least, most) = read.share(name, size, n, whole), read.ends(name, size)
        if self.epochs is not None:
            read.noise(name, size)
        steps = self._steps(read, (n / (most or 1), n / (least or 1)))
        group = 1 if self.group is None else read.count("group", self.group, 1)
        if group > LARGEST_GROUP:
            raise TooLargeError(f"a group is over the limit of {LARGEST_GROUP} records. Use a smaller one.")
        first = _AMONG_ZEROS if self.rate is None else _ANY_AMONG_ZEROS
        story = _GROUP if group > 1 else Story(first, _CHANGES[step.adjacency], "the output")
        numbers = {"n": n, "clip": step.clip, "group": group}
        unsampled = GaussianPair(group**2 * step.unsampled.squared_shift)
        if rate == 1:
            return (
                Phase(
                    (Neighbours(unsampled, story, step.noise, step.second * step.noise),),
                    (unsampled,),
                    numbers,
                    steps,
                ),
            )
        mixture = MixturePair(rate, step.shift, step.second, group)
        attained = (Neighbours(mixture, story, step.noise),) if rate else ()
        return (
            Phase(
                attained,
                (mixture,) if step.second else (mixture, Reversed(mixture)),
                numbers,
                steps,
                unsampled,
            ),
        )

    def _whole_batches(self, read: ParameterReader, step: _Step) -> tuple[Phase, ...]:
        n, batch = read.count("n", _given(self.n), 1), read.count("batch", _given(self.batch), 1)
        rate, batches = read.share("batch", batch, n, "n"), -(-n // batch)
        if self.sampling == "fixed_size":
            return (_fixed_size(step, n, batch, rate, self._steps(read, (Fraction(n, batch),) * 2)),)
        epochs, rest = divmod(self._steps(read, (batches, batches)), batches)
        whole = replace(_epoch(step, n, batch, batches, 1), times=epochs)
        return (whole, _epoch(step, n, batch, rest, rest * rate)) if rest else (whole,)


def _given(value: GivenNumber | None) -> GivenNumber:
    return reals.undefined("an argument of noisy_sgd is missing") if value is None else value


def _fixed_size(step: _Step, n: int, batch: int, rate: Parameter, steps: int) -> Phase:
    story = Story(_AMONG_OPPOSITES, _CHANGES[step.adjacency], "the output")
    mixture, numbers = step.among_opposites(rate), {"n": n, "clip": step.clip}
    if batch == n:
        origin = mixture.other * step.noise - n * step.clip
        return Phase(
            (Neighbours(step.unsampled, story, step.noise, origin),), (step.unsampled,), numbers, steps
        )
    attained = (Neighbours(mixture, story, step.noise, -batch * step.clip),)
    return Phase(attained, (Symmetrised(mixture),), numbers, steps, step.unsampled)


def _epoch(step: _Step, n: int, batch: int, batches: int, chance: Parameter) -> Phase:
    """The first batches of a shuffle, which hold the target with this chance."""
    if batches == 1 and chance < 1:
        return _fixed_size(step, n, batch, chance, 1)
    change, mixture, attained = _CHANGES[step.adjacency], step.among_opposites(chance), []
    if chance == 1:
        total = Story(_AMONG_ZEROS, change, "the epoch's total output")
        pair = GaussianPair(step.unsampled.squared_shift / batches)
        attained.append(Neighbours(pair, total, step.noise, step.second * step.noise, batches))
    if batches > 1:
        is_even = chance < 1 or n % batch == 0
        statistic = "the epoch's largest output" + (
            ", each raised by {clip} times its batch's size" * (not is_even)
        )
        largest = Largest(batches, mixture.shift, mixture.other, chance)
        origin = -batch * step.clip * is_even
        attained.append(Neighbours(largest, Story(_AMONG_OPPOSITES, change, statistic), step.noise, origin))
        if is_worth_scoring(largest):
            scored = Story(_AMONG_OPPOSITES, change, "the sum of a score of each output of the epoch")
            attained.append(Neighbours(Scored(**vars(largest)), scored, step.noise))
    # Revealing the permutation leaves one Gaussian release. Part of an epoch makes it on a fixed-size sample.
    dominating = step.unsampled if chance == 1 else Symmetrised(mixture)
    return Phase(tuple(attained), (dominating,), {"n": n, "clip": step.clip}, 1, step.unsampled)
