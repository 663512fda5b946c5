"""How close each case of a batch comes to refuting the claim, on floats."""

from dataclasses import dataclass, replace

import numpy as np

from boundcheck.evaluate.instances import Instances
from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.session import Options, Session
from boundcheck.language.fields import Spec
from boundcheck.language.nodes import PRIVACY, Node, Type
from boundcheck.language.program import Program
from boundcheck.search.scale import magnitude, share_true
from boundcheck.solvers.arrays import Array

# Scores are log(lhs / rhs) where that exists. Beneath it are tiers, each with a slope toward the next.
NO_RATIO, NOT_ADMITTED, NO_VALUE = -1000.0, -2000.0, -1e6
_TIER_SLOPE = 100.0
_ROUNDING, _CLEAR_EXCESS = 1e-13, 1e-9
_WORK_OF_SCORING = 170


@dataclass
class Scores:
    score: Array
    ratio: Array
    """NaN unless rhs > 0."""
    excess: Array
    """By how much the wrong side is larger."""
    rejected_by: Array
    """The index of the assumption that the case fails; -1 if none, -2 if it is outside in another way."""
    missing: Array
    """The floats give no value: the claim may be undefined here."""
    decided: Array
    violated: Array
    tied: Array
    skipped: Array
    work: float
    sampled: bool


def score_batch(
    spec: Spec, program: Program, instances: Instances, options: Options, noise: float = 0.0
) -> Scores:
    """`noise` is an excess that is known to be rounding error."""
    session = Session(spec, program, instances, options)
    return _Scoring(session).scores(noise)


class _Scoring:
    def __init__(self, session: Session) -> None:
        self._session, self._program = session, session.program
        self._interpreter = Interpreter(session)
        self._size = session.instances.size

    def _values(self, node: Node) -> Array:
        values = self._interpreter.array(node).ravel()
        return values if len(values) == self._size else np.repeat(values, self._size)

    def scores(self, noise: float) -> Scores:
        session, program = self._session, self._program
        score = np.full(self._size, NO_VALUE)
        rejected_by = np.full(self._size, -1)
        missing = np.zeros(self._size, dtype=bool)
        for index, condition in enumerate(program.conditions):
            if not session.wanted.any():
                break
            truth = self._values(condition.node)
            failed = session.wanted & (truth == 0)
            if failed.any():
                remaining = len(program.conditions) - index
                margin = np.nan_to_num(self._margin(condition.node).ravel(), nan=-1)
                score = np.where(failed, NOT_ADMITTED + _TIER_SLOPE * (margin - remaining + 1), score)
                rejected_by[failed] = index
            missing |= session.wanted & np.isnan(truth)
            session.wanted = session.wanted & (truth == 1)
        lhs = rhs = scale = np.full(self._size, np.nan)
        worst_excess = None
        if session.wanted.any():
            lhs, rhs = self._values(program.lhs), self._values(program.rhs)
            if PRIVACY in program.reads:
                lhs, rhs, worst_excess = self._bracketed(lhs, rhs)
            deep = program.lhs.constant == 0 or program.rhs.constant == 0
            scale = self._values(magnitude(program.lhs, deep)) + self._values(magnitude(program.rhs, deep))
        rejected_by[session.outside & (rejected_by < 0)] = -2
        counted = ~session.outside & ~session.too_long
        excess = abs(lhs - rhs) if program.relation == "==" else lhs - rhs
        decided = session.wanted & counted & ~np.isnan(excess)
        blur = noise + _ROUNDING * np.where(np.isfinite(scale), scale, 0)
        size = np.minimum(abs(lhs), abs(rhs))
        violated = decided & (excess > blur + _CLEAR_EXCESS * size)
        closeness = self._closeness(lhs, rhs, scale, blur, violated) + self._near_misses()
        overlaps = False if worst_excess is None else (worst_excess > blur + _CLEAR_EXCESS * size) & ~violated
        return Scores(
            np.where(decided, np.nan_to_num(closeness, nan=NO_RATIO - _TIER_SLOPE, posinf=700), score),
            np.where(decided & (rhs > 0), lhs / rhs, np.nan),
            excess,
            rejected_by,
            (missing | (session.wanted & ~decided)) & counted,
            decided & ~np.asarray(overlaps),
            violated,
            decided & ~violated & (excess >= -blur),
            session.too_long,
            session.work + _WORK_OF_SCORING,
            session.sampled,
        )

    def _bracketed(self, lhs: Array, rhs: Array) -> tuple[Array, Array, Array]:
        """For privacy brackets: the sides at the ends that could refute, and the excess at the others."""
        session = self._session
        other = Session(
            session.spec, session.program, session.instances, replace(session.options, high_end=True)
        )
        other.wanted = session.wanted
        high = _Scoring(other)
        lefts, rights = (lhs, high._values(self._program.lhs)), (rhs, high._values(self._program.rhs))
        session.work += other.work
        least, most = np.minimum(*lefts) - np.maximum(*rights), np.maximum(*lefts) - np.minimum(*rights)
        if self._program.relation != "==":
            return np.minimum(*lefts), np.maximum(*rights), most
        return rhs + np.clip(0, least, most), rhs, np.maximum(most, -least)

    def _closeness(self, lhs: Array, rhs: Array, scale: Array, blur: Array, violated: Array) -> Array:
        program = self._program
        if program.relation == "==":
            # 0 == 0 is the least telling way for the sides to agree.
            telling = 1e-4 * (np.sign(rhs) - 1) - (abs(lhs) + abs(rhs) <= 10 * blur)
            return np.asarray(np.log1p(np.maximum(abs(lhs - rhs) - blur, 0) / scale) + telling)
        lhs = lhs - blur
        relative = (lhs - rhs) / scale
        if program.lhs.constant == 0 or program.rhs.constant == 0:
            # Where one term makes up the whole scale, only its size is left to guide the climb.
            return np.asarray(
                np.log1p(np.maximum(relative, -0.999))
                - 1e-3 * _squashed(np.log1p(abs(rhs - lhs))) * (relative < -0.999)
            )
        # Where both sides vanish there is nothing to learn.
        relative = np.where((rhs == 0) & (lhs >= -2 * blur) & ~violated, -1.01, relative)
        ratio = np.where(lhs > 0, lhs / rhs, rhs / lhs)
        has_ratio = (np.sign(lhs) == np.sign(rhs)) & (ratio > 0)
        return np.where(
            has_ratio, np.log(ratio), np.where(violated, 1 + relative, NO_RATIO + _TIER_SLOPE * relative)
        )

    def _near_misses(self) -> Array | float:
        """A probability is flat until its event happens, so reward coming close to it."""
        bonus: Array | float = 0.0
        for side, wanted in ((self._program.lhs, 1), (self._program.rhs, -1)):
            if side.op == "E" and side.args[0].type is Type.TRUTH and self._session.wanted.any():
                nearest = np.nan_to_num(wanted * self._margin(side.args[0]), nan=-1).max(axis=(0, 1, 2))
                bonus = bonus + np.where(
                    self._values(side) == (wanted < 0),
                    _TIER_SLOPE * (nearest - 1) * (wanted > 0) + (nearest - 1) * (wanted < 0) / 100,
                    0,
                )
        return bonus

    def _margin(self, node: Node) -> Array:
        """From -1 to 1: how firmly the condition is false or true."""
        interpreter = self._interpreter
        if node.op == "not":
            return -self._margin(node.args[0])
        if node.op in ("and", "or"):
            margins = np.broadcast_arrays(*interpreter.algebra.align(*map(self._margin, node.args)))
            return np.asarray((np.fmin if node.op == "and" else np.fmax).reduce(margins))
        if node.op == "reduce" and node.value == "all":
            share = interpreter.array(share_true(node.args[0]))
            return np.asarray(share - 1)
        if node.op not in ("<", "<=", "==") or any(side.type is Type.POINT for side in node.args):
            return np.asarray(2 * interpreter.array(node) - 1)
        deep = any(side.constant == 0 for side in node.args)
        sizes = (interpreter.array(magnitude(side, deep)) for side in node.args)
        left, right, *scales = interpreter.algebra.align(*map(interpreter.array, node.args), *sizes)
        gap = np.where((left > 0) & (right > 0), np.log(right / left), (right - left) / sum(scales) * 8)
        return -abs(_squashed(gap)) if node.op == "==" else _squashed(gap)


def _squashed(values: Array) -> Array:
    return np.asarray(values / (1 + abs(values)))
