"""The oracle's speed against cvxpy, and how many hard problems it certifies: python -m benchmarks.prox"""

import sys
import time
from collections.abc import Callable
from fractions import Fraction

import cvxpy as cp
import numpy as np

from boundcheck.kernel import prox, reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.losses import build_loss
from boundcheck.solvers import prox as solver
from boundcheck.solvers.arrays import FLOATS
from tests.kernel.prox_problems import FAMILIES, count_certified, term

LOSSES, DIMENSION, POINTS = 8, 3, 32
ROUNDS, HARD_PROBLEMS = 5, 300
ATOMS = {"absolute": cp.abs, "hinge": cp.pos, "huber": lambda u: cp.huber(u) / 2}


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def compare(kind: str) -> bool:
    """The mean of 8 losses of one kind. cvxpy gets them as one vector expression, its fastest form."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(-32, 33, (LOSSES, DIMENSION)) / 16, rng.integers(-16, 17, LOSSES) / 16
    points = rng.integers(-32, 33, (POINTS, DIMENSION)) / 16
    terms = tuple(term(kind, row, offset, Fraction(1, LOSSES)) for row, offset in zip(a, b, strict=True))
    losses, one = [build_loss((each,), FLOATS) for each in terms], FLOATS.number(1)

    def fresh(x: np.ndarray) -> np.ndarray:
        v = cp.Variable(DIMENSION)
        objective = cp.sum(ATOMS[kind](a @ v - b)) / LOSSES + cp.sum_squares(v - x) / 2
        cp.Problem(cp.Minimize(objective)).solve(solver=cp.CLARABEL)
        return v.value

    def batched() -> np.ndarray:
        with np.errstate(all="ignore"):
            return solver.proximal_point(losses, [one] * LOSSES, points.T[:, None, None, None], one, None)

    guesses = {tuple(x): [EXACT.point(fresh(x))] for x in points}

    def certified(guesser: prox.Guesser) -> list[list[float]]:
        mixture = [(build_loss(terms, EXACT), reals.ONE)]
        found = [prox.proximal_point(mixture, EXACT.point(x), reals.ONE, None, guesser) for x in points]
        return [list(map(float, point)) for point in found]

    def guided() -> list[list[float]]:
        return certified(lambda question: guesses[tuple(map(float, question.anchor))])

    rounds = [
        (
            timed(lambda: [fresh(x) for x in points]),
            timed(batched, 10),
            timed(guided),
            timed(lambda: certified(prox.free_guesses)),
        )
        for _ in range(ROUNDS)
    ]
    slow, fast, certifying, unaided = np.median(rounds, axis=0) / POINTS * 1e6
    error = np.abs(batched().reshape(DIMENSION, -1).T - guided()).max()
    print(
        f"{kind:9} microseconds a point: fresh cvxpy {slow:.0f}, batched {fast:.1f} "
        f"({slow / fast:.0f} times as fast, error {error:.0e}), "
        f"certifying {certifying:.0f} ({certifying / slow:.2f} of cvxpy), with no solver {unaided:.0f}"
    )
    return bool(slow >= 100 * fast and certifying < slow)


def main() -> int:
    met = [compare(kind) for kind in ATOMS]
    for name, options in FAMILIES.items():
        certified, wrong = count_certified(options, HARD_PROBLEMS)
        print(f"{name}: {certified} of {HARD_PROBLEMS} certified, {wrong} with a radius below the error")
        met.append(wrong == 0 and certified >= 0.95 * HARD_PROBLEMS)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
