"""From genes to cases: a batch on floats for the climb, or one exact case for the certifier."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import ctx

from boundcheck.certify import PRECISIONS
from boundcheck.evaluate.instances import Instances, Outputs
from boundcheck.evaluate.session import Options
from boundcheck.kernel import reals
from boundcheck.kernel.rounding import down
from boundcheck.kernel.terms import Point, Region, Term, Terms
from boundcheck.language.case import Case, Counts
from boundcheck.learning.datasets import Fixed, compositions, number_of_datasets
from boundcheck.learning.domain import Ball, clip
from boundcheck.learning.kinds import SPLINE, PiecewiseQuadratic
from boundcheck.learning.losses import Loss, MaxAffineTerm
from boundcheck.search import members
from boundcheck.search.clamp import apply_handles
from boundcheck.search.genes import MOST_TABLE_ROWS, Candidate, Layout, exact_value
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import EXACT, Array, Backend

_WORK_OF_A_BATCH, _WORK_OF_A_TERM = 60, 45


class Decoded:
    """The cases that the columns of `genes` stand for."""

    def __init__(self, layout: Layout, genes: Array, backend: Backend, options: Options) -> None:
        self._layout, self._backend = layout, backend
        space, shape, spec = layout.space, layout.shape, layout.space.spec
        self._values = genes[:, None, None, None, :]
        self.effective = ops.to_float(genes).copy()
        """The genes after clamping: equal for equal cases, and the place from which a move starts."""
        self.instances = found = Instances(backend, genes.shape[1], shape.dimension, shape.steps, n=shape.n)
        if spec.has_ball:
            radius, center = self._genes("radius")[0], self._genes("center")
            found.ball = Ball(center if spec.start else _shortened(center, radius), radius)
            self._note(found.ball.center, "center")
        if space.rows:
            self.miss = np.zeros(1)
            space.rows.fill(found, spec, self._genes("row"))
        else:
            self._fill_losses()
        if shape.coins:
            found.outputs = self._outputs()
        owners = self._free_values()
        self.work = (
            _WORK_OF_A_BATCH
            + _WORK_OF_A_TERM
            * (1 + len(spec.constants))
            * sum(term.pieces for loss in shape.losses for term in loss.terms)
            + apply_handles(space, shape, found, options)
        )
        for index, loss in enumerate(shape.losses):
            if loss.shared and found.datasets:
                self._note(found.datasets.shared[index].astype(float), "count", index)
        for name, owner in owners.items():
            if owner[0] == "point":
                found.numbers[name] = self._inside(found.numbers[name])
            self._note(found.sequences[name] if name in found.sequences else found.numbers[name], *owner)

    def _fill_losses(self) -> None:
        space, found = self._layout.space, self.instances
        losses = [
            members.member(space, index, loss, self._genes, found.ball, self._backend)
            for index, loss in enumerate(self._layout.shape.losses)
        ]
        found.losses, found.numbers, self.miss = members.with_constants(
            space, losses, found.ball, self._genes, self._backend
        )
        if space.spec.setting == "population":
            found.probs = self._probabilities()
        elif space.spec.has_dataset:
            found.datasets = self._datasets()

    def _genes(self, *owner: str | int) -> Array:
        return self._values[self._layout.rows(*owner)]

    def _note(self, values: Array, *owner: str | int) -> None:
        self.effective[self._layout.rows(*owner)] = ops.to_float(values).reshape(-1, values.shape[-1])

    def _inside(self, point: Array) -> Array:
        ball = self.instances.ball
        return (
            point if ball is None else np.asarray(ball.center + _shortened(point - ball.center, ball.radius))
        )

    def _free_values(self) -> dict[str, tuple[str, ...]]:
        found, owners = self.instances, dict[str, tuple[str, ...]]()
        if len(steps := self._genes("eta")):
            found.sequences["eta"], owners["eta"] = steps, ("eta",)
        if len(start := self._genes("b0")):
            found.numbers["b0"], owners["b0"] = start[0], ("b0",)
        for name, bounds in self._layout.space.spec.variables.items():
            owners[name] = ("variable" if bounds else "point", name)
            values = self._genes(*owners[name])
            if bounds is None:
                found.numbers[name] = self._inside(values)
            elif bounds.length:
                found.sequences[name] = values
            else:
                found.numbers[name] = values[0]
        return owners

    def _probabilities(self) -> Array:
        losses = len(self._layout.shape.losses)
        if losses == 1:
            return self._backend.point([1])
        weights = np.concatenate([self._genes("weight", index) for index in range(losses)])
        weights = ops.where(ops.equal(weights.sum(axis=0), 0), 1, weights)
        return ops.divide(weights, weights.sum(axis=0))

    def _datasets(self) -> Fixed:
        space, losses = self._layout.space, self._layout.shape.losses
        paired = space.spec.setting == "neighbors"
        least, most = (size - paired for size in space.sizes["n"])
        counts = np.zeros((len(losses), *self._values.shape[1:]), dtype=np.int64)
        shared = [index for index, loss in enumerate(losses) if loss.shared]
        for index in reversed(shared):
            wanted = ops.to_float(self._genes("count", index)[0]).astype(np.int64)
            counts[index] = np.minimum(wanted, most - counts.sum(axis=0))
        counts[shared[:1]] += np.maximum(least - counts.sum(axis=0), 0)
        if not paired:
            return Fixed(counts)
        return Fixed(counts, *(np.array(index, ndmin=ops.NUMBER_AXES) for index in (0, 1)))

    def _outputs(self) -> Outputs:
        layout, shape, backend = self._layout, self._layout.shape, self._backend

        def features(counts: Array, second: bool) -> Sequence[Array]:
            if not shape.n:
                return [backend.number(int(second))] * layout.output_features
            if number_of_datasets(shape.n, len(counts)) > MOST_TABLE_ROWS:
                return list(ops.divide(backend.array(counts[1:]), backend.number(shape.n)))
            rows = compositions(shape.n, len(counts)).T[1:].reshape(-1, len(counts), *(1,) * ops.NUMBER_AXES)
            return [backend.array((counts == row).all(axis=0)) for row in rows]

        def outputs(counts: Array, second: bool) -> Array:
            weights = features(counts, second)
            points = [
                ops.total(
                    [
                        self._genes("output", coin),
                        *(
                            weight * self._genes("pull", coin, feature)
                            for feature, weight in enumerate(weights)
                        ),
                    ]
                )
                for coin in range(shape.coins)
            ]
            return np.stack([self._inside(point) for point in points])

        return outputs


def _shortened(point: Array, limit: Array) -> Array:
    """`clip`, with rational coordinates."""
    if not ops.is_exact(point) or len(point) == 1:
        return clip(point, limit)
    return np.asarray(point * down(ops.divide(limit, ops.maximum(ops.norm(point), limit))))


def exact_case(candidate: Candidate, options: Options) -> Case:
    """Raises ArithmeticError if the genes give no finite case."""
    layout, shape, spec = candidate.layout, candidate.shape, candidate.layout.space.spec
    values = [
        exact_value(value, spec.variables[str(key[1])] if key[0] == "variable" else None)
        for key, value in layout.named(candidate.genes).items()
    ]
    with ctx.workprec(PRECISIONS[0]), np.errstate(all="ignore"):
        found = Decoded(
            layout, EXACT.array(np.array(values, dtype=object).reshape(-1, 1)), EXACT, options
        ).instances
        counts, counts2 = (
            tuple(found.datasets.counts(second).ravel().tolist()) if found.datasets else ()
            for second in (False, True)
        )
        counts2 = counts2 if spec.setting == "neighbors" else ()
        return Case(
            shape.algorithm,
            tuple(map(_terms, found.losses)),
            counts,
            counts2,
            () if found.probs is None else _point(found.probs),
            shape.n,
            shape.steps,
            _point(found.sequences["eta"]) if shape.steps and spec.step_size is None else (),
            Region(_point(found.ball.center), _number(found.ball.radius)) if found.ball else None,
            _number(found.numbers["b0"]) if ("b0", 0) in layout.index else None,
            _table(found, counts, counts2),
            {name: _number(found.numbers[name]) for name in spec.constants},
            {
                name: _number(found.numbers[name])
                if bounds and not bounds.length
                else _point({**found.numbers, **found.sequences}[name])
                for name, bounds in spec.variables.items()
            },
        )


def _point(values: Array) -> Point:
    if any(isinstance(value, reals.Interval | reals.Missing) for value in values.flat):
        raise ArithmeticError("a number of the case is not rational")
    return tuple(map(reals.fraction, values.flat))


def _number(value: Array) -> Fraction:
    return _point(value)[0]


def _terms(loss: Loss) -> Terms:
    terms: list[Term] = []
    for term in loss.terms:
        ridge, offset = (Fraction(0) if terms else _number(value) for value in (loss.ridge, loss.offset))
        a, b = (term.a, term.b) if isinstance(term, MaxAffineTerm) else ((term.a,), (term.b,))
        knots: Point = ()
        slopes: Point = ()
        if not isinstance(term, MaxAffineTerm) and term.kind == SPLINE:
            assert isinstance(term.profile, PiecewiseQuadratic)
            knots, slopes = tuple(map(_number, term.profile.knots)), tuple(map(_number, term.profile.slopes))
        terms.append(
            Term(
                term.kind,
                tuple(map(_point, a)),
                tuple(map(_number, b)),
                _number(term.scale),
                ridge,
                offset,
                knots,
                slopes,
            )
        )
    return tuple(terms)


def _table(found: Instances, counts: Counts, counts2: Counts) -> dict[Counts | None, tuple[Point, ...]]:
    if found.outputs is None:
        return {}
    if found.n:
        listed = [(tuple(row), False) for row in compositions(found.n, len(found.losses)).T.tolist()]
    else:
        listed = [(counts, False), *([(counts2, True)] if counts2 else [])]
    table: dict[Counts | None, tuple[Point, ...]] = {
        dataset: tuple(map(_point, found.outputs(np.array(dataset).reshape(-1, 1, 1, 1, 1), second)))
        for dataset, second in listed
    }
    return {None: next(iter(table.values()))} if len(set(table.values())) == 1 else table
