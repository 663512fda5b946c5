"""Methods written twice: as a claim whose constant is BOUND, and as a PEPit model that finds the constant.

python -m benchmarks.worst_cases_models NAME solves one with PEPit alone.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

from PEPit import PEP, Expression, Point
from PEPit import functions as classes
from PEPit.primitive_steps import proximal_step


class Method(NamedTuple):
    claim: str
    model: Callable


METHODS = {}
BEST = 'best = "argmin(f)"'


def method(losses, claim, step="", init="", pinned=None, let=BEST, more='setting = "function"'):
    def lines(text):
        return [line.strip() for line in text.split(";") if line]

    text = f"{more}\nlosses = {losses.split()}\nclaim = {claim!r}\n"
    text += f"[algorithm]\ninit = {lines(init)}\nstep = {lines(step)}\n" if step else ""
    text += "[vars]\n" + "".join(f'{k} = {{ min = "{v}", max = "{v}" }}\n' for k, v in pinned.items())

    def register(model):
        METHODS[model.__name__.replace("_", "-")] = Method(f"{text}[let]\n{let}\n", model)
        return model

    return register


def by_pepit(name):
    problem = PEP()
    for metric in METHODS[name].model(problem):
        problem.set_performance_metric(metric)
    return problem.solve(verbose=0, solver="CLARABEL")


def near_minimiser(problem, kind, **constants):
    """A function, its minimiser, and a start within 1 of that."""
    f = problem.declare_function(kind, **constants)
    best, start = f.stationary_point(), problem.set_initial_point()
    problem.set_initial_condition((start - best) ** 2 <= 1)
    return f, best, start


GAP, DESCENT = "f(w) - f(best) <= BOUND * norm(best)^2", "w = w - grad(f, w)"
IN_THE_BALL = 'setting = "function"\nassume = ["norm(best) <= 1"]'


@method("convex smooth", GAP, DESCENT, pinned={"T": 5, "beta": 1})
def gd(problem):
    f, best, x = near_minimiser(problem, classes.SmoothConvexFunction, L=1)
    for _ in range(5):
        x = x - f.gradient(x)
    return [f(x) - f(best)]


@method(
    "convex smooth",
    "f(x[T]) - f(best) <= BOUND * norm(best)^2",
    "old = x; x = w - grad(f, w); w = x + t / (t + 3) * (x - old)",
    "x = w",
    {"T": 5, "beta": 1},
)
def nesterov(problem):
    f, best, x = near_minimiser(problem, classes.SmoothConvexFunction, L=1)
    y = x
    for t in range(5):
        old, x = x, y - f.gradient(y)
        y = x + t / (t + 3) * (x - old)
    return [f(x) - f(best)]


@method(
    "smooth",
    "min(norm(grad(f, p))^2 for p in path) <= BOUND * (f(zero) - f(w))",
    DESCENT,
    pinned={"T": 5, "beta": 1},
    let="",
)
def nonconvex_gd(problem):
    f, path = problem.declare_function(classes.SmoothFunction, L=1), [problem.set_initial_point()]
    for _ in range(5):
        path.append(path[-1] - f.gradient(path[-1]))
    problem.set_initial_condition(f(path[0]) - f(path[-1]) <= 1)
    return [f.gradient(x) ** 2 for x in path]


@method("convex", GAP, "w = prox(f, w, 1)", pinned={"T": 5})
def proximal_point(problem):
    f, best, x = near_minimiser(problem, classes.ConvexFunction)
    for _ in range(5):
        x, _, value = proximal_step(x, f, 1)
    return [value - f(best)]


def subgradient_gaps(problem, steps):
    f, best, x = near_minimiser(problem, classes.ConvexLipschitzFunction, M=1)
    gaps = []
    for step in [*steps, 0]:
        slope, value = f.oracle(x)
        gaps.append(value - f(best))
        x = x - step * slope
    return gaps


BEST_ITERATE = "min(f(p) - f(best) for p in path) <= BOUND * G"
SHORT_STEP = "w = w - grad(f, w) / sqrt(T + 1)"


@method("convex lipschitz", BEST_ITERATE, SHORT_STEP, pinned={"T": 5, "G": 1}, more=IN_THE_BALL)
def subgradient(problem):
    return subgradient_gaps(problem, [1 / math.sqrt(6)] * 5)


@method("convex lipschitz", BEST_ITERATE, SHORT_STEP, pinned={"T": 20, "G": 1}, more=IN_THE_BALL)
def subgradient_20(problem):
    return subgradient_gaps(problem, [1 / math.sqrt(21)] * 20)


# The methods below were written after the solver was tuned.


@method(
    "convex lipschitz",
    "f(w) - f(best) <= BOUND",
    "w = w - grad(f, w) / (10 * sqrt(t + 1))",
    pinned={"T": 6, "G": 5},
    more=IN_THE_BALL,
)
def last_subgradient_iterate(problem):
    f, best, x = near_minimiser(problem, classes.ConvexLipschitzFunction, M=5)
    for t in range(6):
        x = x - f.gradient(x) / (10 * math.sqrt(t + 1))
    return [f(x) - f(best)]


@method(
    "convex smooth",
    GAP,
    "y = w - grad(f, w) / beta; next = (1 + sqrt((8 if t == T - 1 else 4) * th^2 + 1)) / 2;"
    "w = y + (th - 1) / next * (y - x) + th / next * (y - w); x = y; th = next",
    "x = w; th = 1",
    {"T": 4, "beta": 30},
)
def optimised_gradient(problem):
    f, best, w = near_minimiser(problem, classes.SmoothConvexFunction, L=30)
    x, theta = w, 1
    for t in range(4):
        y, new = w - f.gradient(w) / 30, (1 + math.sqrt((8 if t == 3 else 4) * theta**2 + 1)) / 2
        w, x, theta = y + (theta - 1) / new * (y - x) + theta / new * (y - w), y, new
    return [f(w) - f(best)]


@method(
    "strongly_convex smooth",
    "norm(w - best) <= BOUND * norm(best)",
    "m = m / 2 - 3/2 * grad(f, w + m / 4); w = w + m",
    "m = zero",
    {"T": 4, "beta": 1, "mu": "1/20"},
)
def two_momenta_distance(problem):
    f, best, x = near_minimiser(problem, classes.SmoothStronglyConvexFunction, L=1, mu=1 / 20)
    momentum = 0 * x
    for _ in range(4):
        momentum = momentum / 2 - 1.5 * f.gradient(x + momentum / 4)
        x = x + momentum
    return [root_of(problem, (x - best) ** 2)]


def root_of(problem, square):
    root = Expression()
    problem.add_psd_matrix([[square, root], [root, 1]])
    return root


@method(
    "convex smooth",
    "norm(grad(f, w))^2 <= BOUND * (f(zero) - f(best))",
    "w = w - 3/2 * grad(f, w - grad(f, w) / 2)",
    pinned={"T": 3, "beta": 1},
)
def extragradient_norm(problem):
    f, x = problem.declare_function(classes.SmoothConvexFunction, L=1), problem.set_initial_point()
    problem.set_initial_condition(f(x) - f(f.stationary_point()) <= 1)
    for _ in range(3):
        x = x - 1.5 * f.gradient(x - f.gradient(x) / 2)
    return [f.gradient(x) ** 2]


@method(
    "convex",
    "env(f, w, 2) - f(best) <= BOUND * norm(best)^2",
    "p = prox(f, w, t + 1); w = w + 3/2 * (p - w)",
    pinned={"T": 3},
)
def relaxed_prox_envelope(problem):
    f, best, x = near_minimiser(problem, classes.ConvexFunction)
    for t in range(3):
        x = x + 1.5 * (proximal_step(x, f, t + 1)[0] - x)
    nearest, _, value = proximal_step(x, f, 2)
    return [value + (nearest - x) ** 2 / 4 - f(best)]


@method(
    "convex lipschitz",
    "f(mean(p for p in path)) - f(best) <= BOUND",
    "w = w - grad(f, w) / 3",
    pinned={"T": 4, "G": 1},
    more=IN_THE_BALL,
)
def averaged_subgradient(problem):
    f, best, x = near_minimiser(problem, classes.ConvexLipschitzFunction, M=1)
    total = x
    for _ in range(4):
        x = x - f.gradient(x) / 3
        total = total + x
    return [f(total / 5) - f(best)]


@method(
    "strongly_convex smooth",
    "F_S(w) - F_S(best) <= BOUND",
    pinned={"T": 4, "n": 2, "beta": 1, "mu": "1/4"},
    let='best = "argmin(F_S)"',
    more='setting = "dataset"\nalgorithm = "sgd"\nsampling = "cyclic"\nstep_size = "1/2"\n'
    'assume = ["norm(best) <= 1", "all(norm(grad(f, best)) <= 1 for f in S)"]',
)
def incremental_gradient(problem):
    parts = [problem.declare_function(classes.SmoothStronglyConvexFunction, L=1, mu=1 / 4) for _ in range(2)]
    risk = (parts[0] + parts[1]) / 2
    best, x = risk.stationary_point(), problem.set_initial_point()
    problem.set_initial_condition((x - best) ** 2 <= 1)
    for f in parts:
        problem.add_constraint(f.gradient(best) ** 2 <= 1)
    for t in range(4):
        x = x - parts[t % 2].gradient(x) / 2
    return [risk(x) - risk(best)]


@method(
    "convex lipschitz",
    "norm(w - w2)^2 <= BOUND",
    pinned={"T": 4, "n": 3, "G": 1},
    let="",
    more='setting = "neighbors"\nalgorithm = "gd"\nstep_size = "1/2"',
)
def nonsmooth_gd_stability(problem):
    removed, added, shared = (
        problem.declare_function(classes.ConvexLipschitzFunction, M=1) for _ in range(3)
    )
    x = y = Point()
    for t in range(4):
        here = shared.gradient(x)
        # Both runs take the same subgradient at their common start.
        there = shared.gradient(y) if t else here
        x, y = x - (removed.gradient(x) + 2 * here) / 6, y - (added.gradient(y) + 2 * there) / 6
    return [(x - y) ** 2]


if __name__ == "__main__":
    print(by_pepit(sys.argv[1]))
