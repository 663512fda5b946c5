"""What the functions of the language ask of the interpreter: losses, projections, prox and privacy."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from boundcheck import oracle
from boundcheck.evaluate import outside_code
from boundcheck.evaluate.algebra import Algebra
from boundcheck.evaluate.session import Session
from boundcheck.evaluate.values import Risk
from boundcheck.kernel import reals
from boundcheck.language.functions import Release
from boundcheck.learning.classes import CONVEX_WORDS, curvature_floor
from boundcheck.learning.domain import Ball
from boundcheck.learning.draws import Draws
from boundcheck.learning.losses import Loss, gathered
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_WORK_OF_A_TERM, _WORK_OF_AN_ENTRY = 22, 0.012
_NO_MINIMISER = reals.Missing("outside", "the risk has no minimiser")


class Context(Algebra):
    def __init__(self, session: Session, draws: Draws) -> None:
        super().__init__(draws, session.instances.dimension)
        self._session, self._instances = session, session.instances
        self._entry_work = _WORK_OF_AN_ENTRY * session.options.entry_weight
        # `env`, `env_grad` and `prox` of the same arguments share a solve. The arguments are held, so
        # that their ids stay theirs.
        self._solved: dict[tuple[int, ...], tuple[Array, object]] = {}

    def project(self, point: Array) -> Array:
        ball = self._instances.ball
        self._session.work += 0 if ball is None else _WORK_OF_A_TERM + self._entry_work * point.size
        return point if ball is None else ball.project(point)

    def _loss(self, index: int | Array) -> Loss:
        if isinstance(index, int):
            return self._instances.losses[index]
        assert self._instances.stack is not None
        return gathered(self._instances.stack, index)

    def _weighted_sum(self, risk: Risk, point: Array, of: Callable[[Loss, Array], Array]) -> Array:
        if risk.choice is not None and point.shape[ops.DATASET_AXIS] * point.shape[ops.SWAP_AXIS] == 1:
            return self._picked(*risk.choice, point, of)
        result = None
        for index, weight in risk.parts:
            loss = self._loss(index)
            part = of(loss, point)
            part = part if weight is None else self.arithmetic("*", weight, part)
            result = part if result is None else self.arithmetic("+", result, part)
            self._session.spend(len(loss.terms) * (_WORK_OF_A_TERM + self._entry_work * result.size))
        assert result is not None
        return ops.settle(result)

    def _picked(
        self, loss_of: list[int], branches: Array, point: Array, of: Callable[[Loss, Array], Array]
    ) -> Array:
        values = {index: ops.settle(of(self._loss(index), point)) for index in set(loss_of)}
        table = np.stack(np.broadcast_arrays(*(values[index] for index in loss_of)), axis=ops.PATH_AXIS)
        *others, paths, width, cases = table.shape
        rows = np.add(*self.align(np.arange(0, paths * width, width).reshape(1, 1, -1, 1), branches))
        result: Array = table.reshape(*others, -1, cases).take(rows.ravel(), axis=ops.PATH_AXIS)
        terms = sum(len(self._loss(index).terms) for index in values)
        self._session.spend(terms * (_WORK_OF_A_TERM + self._entry_work * result.size))
        return result

    def loss_value(self, risk: Risk, point: Array) -> Array:
        return self._weighted_sum(risk, point, Loss.value)

    def loss_gradient(self, risk: Risk, point: Array) -> Array:
        return self._weighted_sum(risk, point, Loss.gradient)

    def _problem(
        self, risk: Risk, ball: Ball | None, *others: Array, solves: int = 1
    ) -> tuple[list[Loss], Sequence[Array]]:
        losses = [self._loss(index) for index, _ in risk.parts]
        arrays = self.align(*(1 if weight is None else weight for _, weight in risk.parts), *others)
        shape = np.broadcast_shapes(
            *(array.shape[-ops.NUMBER_AXES :] for array in arrays), (self._instances.size,)
        )
        work = solves * oracle.cost(losses, self.dimension, ball, int(np.prod(shape)))
        self._session.spend(work)
        return losses, arrays

    def prox(self, risk: Risk, point: Array, step: Array, ball: Ball | None) -> Array:
        key = (id(risk), id(point), id(step), id(ball))
        if key not in self._solved:
            reason = "the prox needs lam > 0, and convex losses or lam * rho < 1"
            checked = self.undefined_unless(self._is_well_posed(risk, step), step, reason)
            losses, (*weights, x, lam) = self._problem(risk, ball, point, checked)
            nearest = oracle.proximal_point(
                losses, weights, x, lam, ball, self._session.options.reference_solver
            )
            self._solved[key] = nearest, (risk, point, step)
            self._session.envelopes.append((risk, step))
        return self._solved[key][0]

    def _is_well_posed(self, risk: Risk, step: Array) -> Array:
        positive = ops.less(-step, 0)
        if CONVEX_WORDS & set(self._session.spec.words):
            return positive
        rho = self._instances.numbers.get("rho") if "rho" in self._session.spec.constants else None
        if rho is not None and ops.is_true(self.compare("<", step * rho, 1)).all():
            return positive
        concavities = (
            self._concavities[index] if isinstance(index, int) else -curvature_floor(self._loss(index))
            for index, _ in risk.parts
        )
        concavity = ops.largest(concavities)
        short = self.compare("<", self.arithmetic("*", step, concavity if rho is None else rho), 1)
        return np.asarray(self.select(positive, self.select(ops.less_equal(concavity, 0), 1, short), 0))

    @cached_property
    def _concavities(self) -> list[Array]:
        return [-curvature_floor(loss) for loss in self._instances.losses]

    def argmin(self, risk: Risk) -> Array:
        ball, session = self._instances.ball, self._session
        losses, weights = self._problem(risk, ball, solves=3)
        point, exists = oracle.minimiser(
            losses, weights, self.dimension, ball, session.options.reference_solver
        )
        if not self.backend.exact:
            session.outside = session.outside | (exists == 0).any(axis=(0, 1, 2))
        return ops.where(exists, point, self.backend.real(_NO_MINIMISER))

    def measure(self, name: str, mechanism: Release, argument: Array) -> Array:
        return outside_code.measure(self, self._session, name, mechanism, argument)
