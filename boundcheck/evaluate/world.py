"""The meaning of the predefined names: the data, the draws and the runs of the algorithm."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from boundcheck.evaluate.context import Context
from boundcheck.evaluate.session import Session
from boundcheck.evaluate.values import Items, Lazy, Risk, Value
from boundcheck.kernel import reals
from boundcheck.language import names
from boundcheck.language.nodes import Node, Type
from boundcheck.learning.datasets import Datasets, Pairs, Population
from boundcheck.learning.draws import Counted, Draws
from boundcheck.learning.enumerated import Enumerated
from boundcheck.learning.sampled import Sampled
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

if TYPE_CHECKING:
    from boundcheck.evaluate.interpreter import Interpreter

_FIRST_RUN = {second: first for first, second in names.SECOND_RUN.items()}
_NO_COUNTS = np.zeros((1,) * (ops.NUMBER_AXES + 1), dtype=np.int64)
_WORK_OF_A_DRAW, _WORK_OF_A_SAMPLE = 70, 0.03
# Picking holds every loss's values at once, where weighting holds one loss's.
_MOST_LOSSES_TO_PICK_FROM = 8


@dataclass
class Frame:
    """The variables of one loop or table line, and the values that stand for as long as they do."""

    variables: dict[str, Value]
    position: int = 0
    known: dict[Node, Value] = field(default_factory=dict)


Stack = tuple[Frame, ...]


class World:
    """The case's own datasets, or with `all_pairs` every pair of neighbours in a population."""

    def __init__(self, session: Session, interpreter: Interpreter, all_pairs: bool) -> None:
        self._session, self._interpreter = session, interpreter
        self._instances = instances = session.instances
        self.paired = all_pairs or session.spec.setting == "neighbors"
        datasets = instances.datasets
        if instances.probs is not None:
            datasets = (Pairs if all_pairs else Population)(
                instances.probs, instances.n, session.options.outcomes
            )
        # Exact arithmetic beside Monte Carlo reads only the state that is not random.
        self._leaves_chance_to_samples = instances.backend.exact and session.options.sampling is not None
        self.draws = self._draws(datasets)
        self.algebra = Context(session, self.draws)
        self._histories: dict[bool, dict[str, list[Value]]] = {}
        self._known: dict[str, Value] = {}

    def _draws(self, datasets: Datasets | None) -> Draws:
        spec, options, instances = self._session.spec, self._session.options, self._instances
        if options.sampling is None or instances.backend.exact:
            return Enumerated(instances.backend, datasets, spec.sampling, options.outcomes)
        rng = np.random.default_rng([*options.sampling.seed, self.paired])
        planned = instances.steps * spec.batch
        return Sampled(datasets, spec.sampling, options.outcomes, options.sampling.samples, planned, rng)

    @property
    def datasets(self) -> Datasets:
        assert self.draws.datasets is not None
        return self.draws.datasets

    def value(self, name: str) -> Value:
        if name not in self._known:
            self._known[name] = self._compute(name)
        return self._known[name]

    def _compute(self, name: str) -> Value:
        instances, backend = self._instances, self._instances.backend
        if name in instances.numbers:
            return instances.numbers[name]
        if name in instances.sequences:
            return Items(list(instances.sequences[name]))
        second = name in _FIRST_RUN
        match _FIRST_RUN.get(name, name):
            case "pi":
                return backend.real(reals.pi())
            case "inf":
                return backend.infinity()
            case "d":
                return instances.dimension
            case "T":
                return instances.steps
            case "zero":
                return self.algebra.point(0)
            case "W":
                return instances.ball
            case "f":
                return Risk(((0, None),))
            case "Z":
                return Items([Risk(((index, None),)) for index in range(len(instances.losses))])
            case "n":
                return instances.n or backend.array(self.datasets.size)
            case "counts":
                return Items(list(backend.array(self.datasets.counts(second))))
            case "S":
                return Items(self.value("Z").values, self.value("counts2" if second else "counts").values)
            case "F_S":
                counts = self.value("counts2" if second else "counts").values
                return self._risk([self.algebra.arithmetic("/", count, self.value("n")) for count in counts])
            case "probs":
                assert instances.probs is not None
                return Items(list(instances.probs))
            case "F":
                return self._risk(self.value("probs").values)
            case "removed" | "added":
                index = self.datasets.added if name == "added" else self.datasets.removed
                assert index is not None
                return self._chosen(index)
        return self._of_the_run(_FIRST_RUN.get(name, name), second)

    def _of_the_run(self, name: str, second: bool) -> Value:
        program, steps = self._session.program, self._instances.steps
        match name:
            case "eta":
                assert program.step_size is not None
                return Items([self._line(program.step_size, {"t": t}, t) for t in range(steps)])
            case "random_t":
                return self._instances.backend.array(self._uniform(name, steps))
            case "path":
                return Items(self.history(second)["w"])
            case "drawn":
                return Items(Lazy(steps, lambda t: self._drawn(t, second)))
            case "hit":
                return self._hit()
        if self._instances.outputs:
            datasets = self.draws.datasets
            by_coin = self._instances.outputs(datasets.counts(second) if datasets else _NO_COUNTS, second)
            coin = self._uniform("coin", len(by_coin))
            w = by_coin[0]
            for side in range(1, len(by_coin)):
                chosen, other, w = self.draws.align(coin == side, by_coin[side], w)
                w = np.where(chosen, other, w)
            return w
        output = program.runs[self.paired, second].output
        return self._interpreter.value(output) if output else self.history(second)["w"][-1]

    def by_position(self, second: bool) -> Items:
        """A dataset with its differing example last, so that the two of a pair line up."""
        differing = self.datasets.added if second else self.datasets.removed
        losses, shared = self.value("Z").values, list(self._instances.backend.array(self.datasets.shared))
        if differing is None:
            return Items(losses, shared)
        return Items([*losses, self._chosen(differing)], [*shared, None])

    def _uniform(self, key: str, sides: int) -> Array:
        return self.draws.coin(key, [self._instances.backend.number(Fraction(1, sides))] * sides)

    def _risk(self, weights: list[Array]) -> Risk:
        return Risk(tuple((i, weight) for i, weight in enumerate(weights) if not ops.is_false(weight).all()))

    def _chosen(self, branches: Array, differing: Array | None = None) -> Risk:
        """The loss of each branch. The branch past the last loss stands for the one that is `differing`."""
        backend, last = self._instances.backend, len(self._instances.losses)
        if differing is not None and differing.size > 1:
            return self._chosen(np.where(branches == last, differing, branches))
        loss_of = np.append(np.arange(last), last if differing is None else differing)
        occurs = np.bincount(branches.ravel(), minlength=last + 1) > 0
        present = sorted(set(loss_of[occurs].tolist()))
        if len(present) == 1:
            return Risk(((present[0], None),))
        if self._instances.stack and isinstance(self.draws, Sampled):
            return Risk(((loss_of.take(branches), None),))
        parts = Lazy(
            len(present), lambda i: (present[i], backend.array(loss_of.take(branches) == present[i]))
        )
        if branches.size > branches.shape[ops.PATH_AXIS] or last > _MOST_LOSSES_TO_PICK_FROM:
            return Risk(parts)
        return Risk(parts, (np.where(occurs, loss_of, present[0]).tolist(), branches))

    def _batch(self, t: int) -> list[Array] | Counted:
        batch = self.draws.batch(t, self._session.spec.batch)
        arrays = [batch.times] if isinstance(batch, Counted) else batch
        self._session.spend(sum(_WORK_OF_A_DRAW + _WORK_OF_A_SAMPLE * array.size for array in arrays))
        return batch

    def _drawn(self, t: int, second: bool) -> Risk:
        if not self._session.spec.has_dataset:
            return Risk(((0, None),))
        if not self._session.program.runs[self.paired, second].draws_examples:
            risk: Risk = self.value("F_S2" if second else "F_S")
            return risk
        backend = self._instances.backend
        loss_of = partial(self._chosen, differing=self.datasets.added if second else self.datasets.removed)
        batch, share = self._batch(t), backend.number(Fraction(1, self._session.spec.batch))
        if isinstance(batch, Counted):
            drawn = (
                (np.array(branch, ndmin=ops.NUMBER_AXES), times) for branch, times in enumerate(batch.times)
            )
            return self.algebra.mix(
                [(loss_of(branch), share * backend.array(times)) for branch, times in drawn if times.any()]
            )
        return (
            loss_of(batch[0])
            if len(batch) == 1
            else self.algebra.mix([(loss_of(branch), share) for branch in batch])
        )

    def _hit(self) -> Value:
        hit = np.zeros((1,) * ops.NUMBER_AXES, dtype=bool)
        if self._session.program.runs[self.paired, False].draws_examples:
            differing = len(self._instances.losses)
            for batch in map(self._batch, range(self._instances.steps)):
                hits = (
                    [batch.times[differing] > 0]
                    if isinstance(batch, Counted)
                    else [branch == differing for branch in batch]
                )
                for latest in hits:
                    hit = np.logical_or(*self.draws.align(hit, latest))
        return self._instances.backend.array(hit)

    def _line(self, node: Node, variables: dict[str, Value], position: int) -> Value:
        if node.random and self._leaves_chance_to_samples:
            return self.algebra.undefined(Type.POINT, "a random value outside E")
        value = self._interpreter.value(node, (self._interpreter.root, Frame(variables, position)))
        return ops.settle(value) if isinstance(value, np.ndarray) else value

    def history(self, second: bool) -> dict[str, list[Value]]:
        """Each state variable after 0, 1, ..., T updates."""
        if second not in self._histories:
            run = self._session.program.runs[self.paired, second]
            variables = {"w": self._line(run.start, {}, 0)}
            for name, node in run.init:
                variables[name] = self._line(node, variables, 0)
            history = {name: [variables[name]] for name in run.state}
            variables["path"] = Items(history["w"])
            for t in range(self._instances.steps):
                variables["t"] = t
                for name, node in run.step:
                    variables[name] = self._line(node, variables, t)
                variables["w"] = ops.settle(self.algebra.project(variables["w"]))
                for name, values in history.items():
                    values.append(variables[name])
            self._histories[second] = history
        return self._histories[second]
