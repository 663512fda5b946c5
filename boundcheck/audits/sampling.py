"""Running a user's mechanism on pairs of inputs, and checking what comes back."""

import copy
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from boundcheck.audits.arguments import name_of, shown
from boundcheck.audits.binomial import Count
from boundcheck.audits.categories import MOST_CATEGORIES, Categories
from boundcheck.audits.events import Event, SampledOutputs
from boundcheck.errors import InputError
from boundcheck.search.fresh import generate

BlackBox = Callable[[Any, np.random.Generator, int], Any]

_FIRST_CALL_SIZE = 256
_VALUES_PER_CALL = 2**17
_LEAST_CALLS = 8
# A mechanism that keeps its contract is accused of breaking it with about this chance at each call.
_NEVER = 1e-12


@dataclass(frozen=True, eq=False)
class InputPair:
    first: Any
    second: Any

    def swapped(self) -> "InputPair":
        return InputPair(self.second, self.first)


def distinct_pairs(neighbors: Any, seed: int, draws: int) -> list[InputPair]:
    """The pairs of a list, or up to `draws` pairs of a strategy, without repeats and without equal inputs."""
    listed = isinstance(neighbors, Iterable)
    # Two datasets of two records each would pass for two pairs of records.
    if isinstance(neighbors, tuple) and len(neighbors) == 2 and not isinstance(neighbors[0], tuple):
        raise InputError(f"neighbors is the single pair {shown(neighbors)}. Put it in a list.")
    pairs = {}
    for item in neighbors if listed else _draw(neighbors, seed, 4 * draws):
        try:
            first, second = item
        except (TypeError, ValueError):
            raise InputError(
                f"neighbors holds {shown(item)}, which is not a pair. Give [(data, neighbor), ...]."
            ) from None
        key = frozenset((_fingerprint(first), _fingerprint(second)))
        if len(key) == 2 and key not in pairs:
            pairs[key] = InputPair(first, second)
    if not pairs:
        raise InputError("neighbors holds no pair of different inputs, so nothing can be tested. Add one.")
    found = list(pairs.values())
    if listed or len(found) <= draws:
        return found
    # Hypothesis starts with its simplest examples, and later makes runs of similar ones.
    simplest, rest = found[: draws // 4], found[draws // 4 :]
    return simplest + [rest[int(at)] for at in np.linspace(0, len(rest) - 1, draws - len(simplest))]


def _fingerprint(data: Any) -> object:
    try:
        return pickle.dumps(data)
    except (pickle.PicklingError, TypeError, AttributeError):
        return object()


def _draw(strategy: Any, seed: int, draws: int) -> list[Any]:
    if not isinstance(strategy, SearchStrategy):
        raise InputError(f"neighbors is {shown(strategy)}. Give a list of pairs or a Hypothesis strategy.")
    try:
        return generate(strategy, draws, seed)
    except Exception as error:
        raise InputError(
            f"the strategy of neighbors raised {type(error).__name__}: {error}. Fix it, or give a list."
        ) from error


class OutputSampler:
    """Every call gets a new generator and its own copy of the input, so no two calls share anything."""

    def __init__(self, mechanism: BlackBox, seed: int) -> None:
        if not callable(mechanism):
            raise InputError(f"mechanism is {shown(mechanism)}. Give a function of (data, rng, size).")
        self._mechanism = mechanism
        self._seeds = np.random.SeedSequence(seed)
        self.drawn = 0
        self.categories = Categories()

    def width(self, pair: InputPair) -> int:
        """How many numbers an output has, after checking that the mechanism keeps its contract."""
        first, second = (self._call(data, _FIRST_CALL_SIZE) for data in (pair.first, pair.second))
        if len(first) != len(second):
            raise self._error(
                pair.first,
                f"returned outputs of length {len(first)}, and of length {len(second)} on its neighbour "
                f"{shown(pair.second)}. The length alone tells them apart: pad the outputs to one length",
            )
        for data, outputs in ((pair.first, first), (pair.second, second)):
            self._require_fresh_noise(data, outputs, self._call(data, _FIRST_CALL_SIZE, len(first)))
        return len(first)

    def outputs(self, data: Any, size: int, width: int) -> SampledOutputs:
        return np.concatenate([self._call(data, part, width) for part in _parts(size, width)], axis=1)

    def count(self, data: Any, events: Sequence[Event], size: int, width: int) -> list[Count]:
        """How many of `size` new outputs lie in each event."""
        by_call = []
        for part in _parts(size, width, _LEAST_CALLS):
            outputs = self._call(data, part, width)
            by_call.append([Count(int(np.count_nonzero(event.holds(outputs))), part) for event in events])
        return [self._total(data, event, counts) for event, *counts in zip(events, *by_call, strict=True)]

    def _total(self, data: Any, event: Event, counts: list[Count]) -> Count:
        total = sum(counts, Count())
        # Noise that is drawn once a call would make a private mechanism look certain of its output.
        for one in (extreme(counts, key=lambda count: count.rate) for extreme in (min, max)):
            rest = Count(total.hits - one.hits, total.trials - one.trials)
            if one.upper(_NEVER) < rest.lower(_NEVER) or rest.upper(_NEVER) < one.lower(_NEVER):
                text = event.text(self.categories)
                raise self._dependent(data, f"{text} held for {one} in one call and {rest} in the others")
        return total

    def _require_fresh_noise(self, data: Any, outputs: SampledOutputs, again: SampledOutputs) -> None:
        varied = np.any(outputs[:, 1:] != outputs[:, :-1], axis=0).mean() > 1 / 8
        if varied and np.array_equal(outputs, again):
            raise self._error(data, "returned the same outputs twice. Draw all of its noise from `rng`")
        if np.any((outputs.max(axis=1) < again.min(axis=1)) | (again.max(axis=1) < outputs.min(axis=1))):
            raise self._dependent(data, "one call's all lie below another's")

    def _dependent(self, data: Any, sign: str) -> InputError:
        remedy = "Draw all of its noise afresh for each of the `size` outputs"
        return self._error(data, f"returned outputs that are not independent: {sign}. {remedy}")

    def _call(self, data: Any, size: int, width: int | None = None) -> SampledOutputs:
        rng = np.random.default_rng(self._seeds.spawn(1)[0])
        own_copy = copy.deepcopy(data)
        try:
            returned = self._mechanism(own_copy, rng, size)
        except Exception as error:
            raise self._error(
                data, f"raised {type(error).__name__}: {error}. It was called as (data, rng, {size})"
            ) from error
        outputs = None if returned is None else self.categories.encoded(returned)
        if outputs is None:
            raise self._error(
                data, f"returned {shown(returned, 80)}. Return an array of real numbers, texts or None"
            )
        if len(self.categories) > MOST_CATEGORIES:
            raise self._error(
                data,
                f"returned over {MOST_CATEGORIES:,} different texts. Group them, and keep numbers as numbers",
            )
        if outputs.ndim == 0 or len(outputs) != size or outputs.size == 0:
            raise self._error(
                data,
                f"returned the shape {outputs.shape} for size = {size}. Return (size,) or (size, length)",
            )
        outputs = np.array(outputs.reshape(size, -1).T, dtype=np.float64, order="C")
        if width is not None and len(outputs) != width:
            raise self._error(data, f"returned outputs of length {width}, then {len(outputs)}. Pad them")
        if np.isnan(outputs).any():
            raise self._error(data, "returned NaN. Return None for `no answer`")
        self.drawn += size
        # Adding zero turns -0.0 into 0.0, which is the same output.
        outputs += 0.0
        return outputs

    def _error(self, data: Any, problem: str) -> InputError:
        return InputError(f"on the input {shown(data)}, `{name_of(self._mechanism)}` {problem}.")


def _parts(size: int, width: int, least: int = 1) -> list[int]:
    """Sizes of calls, nearly equal and small enough for the processor's cache."""
    calls = min(max(least, -(-size * width // _VALUES_PER_CALL)), max(1, size // 2))
    return [size // calls + (call < size % calls) for call in range(calls)]
