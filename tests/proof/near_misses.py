"""True claims, each with a false one beside it. `[a|b]` is `a` in the true one and `b` in the other.

`python -m benchmarks.proofs near` has the search refute each false one.
"""

import re

from boundcheck import Claim

_VARIABLES = {
    "x": "point", "y": "point", "u": "point",
    "a": {"min": -2, "max": 2}, "b": {"min": -2, "max": 2}, "q": {"min": 0, "max": 1},
    "k": {"min": 0, "max": 6, "integer": True}, "c": {"min": -1, "max": 1, "length": 3},
    "g": {"type": "function", "is": ["convex"]}, "C": {"type": "set"},
    "A": {"type": "operator", "is": ["monotone"]}, "N": {"type": "operator", "is": ["nonexpansive"]},
}  # fmt: skip
_SGD = {"algorithm": "sgd", "losses": ["lipschitz"]}
_GROUPS = [
    ({}, [
        "0 [<=|<] a^2",
        "sqrt(a^2) == [abs(a)|a]",
        "max(a, b) + min(a, b) [==|<] a + b",
        "q^k <= [1|q]",
        "[q^k|a^k] >= 0",
        "k / (k + [1|0]) <= 1",
        "sum(1 for i in range(k)) [>=|>] 0",
        "sum(q for i in range(k + [0|1])) <= k",
        "prod(q for i in range(k)) [>=|>] 0",
        "max(q for i in range(k + [1|0])) >= 0",
        "floor(a) [<=|<] a",
        "exp(a) [>=|>] 1 + a",
        "log(1 + q) <= [q|0.999 * q]",
        "0 * log(q + [1|0]) <= 0",
        "(1 if a [>|>=] 0 else 0) * (1 if a <= 0 else 0) <= 0",
        "c[[2|3]] <= 1",
        "sum(c[[1|0]:]) <= 2",
        "Phi(a) + Phi([-a|a]) == 1",
        "q^(1 / 3) [>=|<=] q",
        "dp_epsilon(gaussian(1, q), 0.1) <= dp_epsilon(gaussian([1|2], 1), 0.1)",
        "renyi(subsampled_gaussian(0.5, 1, q), 2) [<=|==] q^2",
        "dot(A(x) - A(y), x - y) [>=|>] 0",
        "norm(resolvent(A, x, 1) - resolvent(A, y, 1)) <= [1|0.99] * norm(x - y)",
        "norm(N(x) - fixed_point(N)) [<=|==] norm(x - fixed_point(N))",
        "dot(x - project(x, C), [project(y, C)|y] - project(x, C)) <= 0",
    ]),
    ({"setting": "function", "losses": ["convex"]}, [
        "f(y) - f(x) >= dot(grad(f, [x|y]), y - x)",
        "f(y) - f(prox(f, x, 1)) >= [1|1.1] * dot(x - prox(f, x, 1), y - prox(f, x, 1))",
        "f(argmin(f)) + [0|1] * norm(grad(f, argmin(f)))^2 <= f(x)",
        "dot(grad(f [+|-] g, x) - grad(f [+|-] g, y), x - y) >= 0",
        "infimum(f) <= f(x) + [0|infimum(f)]",
        "norm(clip(x, q)) [<=|==] q",
        "2 * dot(x, y) <= norm(x)^2 + [1|0.99] * norm(y)^2",
        "norm(x + y) <= norm(x) [+|-] norm(y)",
    ]),
    ({"setting": "function", "losses": ["convex", "smooth"]}, [
        "norm(grad(f, x) - grad(f, y))^2 <= [1|0.99] * beta * dot(grad(f, x) - grad(f, y), x - y)",
        "f(x - grad(f, x) / beta) [<=|<] f(x)",
    ]),
    ({"setting": "function", "losses": ["weakly_convex"]}, [
        "env(f, x, [0.5|1] / rho) <= f(x)",
    ]),
    ({"setting": "function", "losses": ["convex", "lipschitz"], "domain": "ball"}, [
        "norm(grad(f, [x|2 * x])) <= G",
        "f(argmin(f)) <= f([x|-x])",
        "norm(x - y) <= [2|1.99] * radius(W)",
        "norm(x) <= [max_norm|radius](W)",
    ]),
    ({"setting": "function", "losses": ["lipschitz"], "algorithm": "gd"}, [
        "norm(w) <= G * sum(eta[t] for t in range([0|1], T))",
        "norm(path[T] - path[T - 1]) <= G * eta[[T - 1|0]]",
        "eta[T - [1|2]] > 0",
        "eta[0] <= [max|min](eta)",
        "sum(eta[[0|1]:]) > 0",
    ]),
    ({"setting": "dataset", **_SGD}, [
        "E(drawn[T - 1](path[T - [1|0]])) == E(F_S(path[T - [1|0]]))",
        "E(norm(w)) [<=|>=] worst(norm(w))",
        "mean(z(x) for z in S) <= max(z(x) for z in [S|S[:1]])",
        "mean(z(x) for z in [S|Z]) == F_S(x)",
        "E(norm(w - E(w))^2) == E(norm(w)^2) - [1|0] * norm(E(w))^2",
        "E(drawn[0](x) * [F_S|drawn[0]](x)) == F_S(x)^2",
        "E(norm(path[random_t])) == mean(E(norm(path[t + [0|1]])) for t in range(T))",
    ]),
    ({"setting": "dataset", **_SGD, "sampling": "[iid|shuffle]"}, [
        "E(drawn[T - 1](path[T - 1])) == E(F_S(path[T - 1]))",
    ]),
    ({"setting": "dataset", **_SGD, "sampling": "[iid|cyclic]"}, ["E(drawn[0](x)) == F_S(x)"]),
    ({"setting": "dataset", **_SGD, "batch": 2}, [
        "E(norm(grad(drawn[T - 1], x) - grad(F_S, x))^2) * [2|3]"
        " == mean(norm(grad(z, x) - grad(F_S, x))^2 for z in S)",
    ]),
    ({"setting": "function", "algorithm": {"step": ["w = bernoulli(1 / 2) * grad(f, zero)"]}}, [
        "E(norm(w)^2) == norm(grad(f, zero))^2 / [2|4]",
    ]),
    ({"setting": "neighbors", **_SGD}, [
        "Pr(hit) <= [T|1] / n",
        "Pr(hit) [<=|<] 1",
        "E(norm(w - w2), given=[hit|not hit]) >= 0",
        "E(norm(w - w2) * [(not hit)|hit]) <= 0",
        "[E|worst](norm(path[1] - path2[1])) <= 2 * G * eta[0] / n",
        "F_S(x) - F_S2(x) == (removed(x) - added(x)) / (n + [0|1])",
        "[removed|added](x) <= max(z(x) for z in S)",
        "E((drawn[0](x) - drawn2[[0|T - 1]](x))^2) * n == (removed(x) - added(x))^2",
    ]),
    ({"setting": "neighbors", **_SGD, "batch": 2}, ["Pr(hit) <= [2|1] * T / n"]),
    ({"setting": "neighbors", "algorithm": "[sgd|gd]"}, ["E(norm(w - w2) * (not hit)) <= 0"]),
    ({"setting": "population", "algorithm": "arbitrary"}, [
        "E(F(w) - F_S(w)) == mean_pair(E([removed|added](w2) - [removed|added](w)))",
        "E(F(w) - F_S(w)) <= [1|0.2] * worst_pair(max(E(z(w2) - z(w)) for z in Z))",
        "mean_pair(removed(x)) [<=|>=] worst_pair(removed(x))",
    ]),
]  # fmt: skip
_CHOICE = re.compile(r"\[((?:[^][|]|\[[^][|]*\])*)\|((?:[^][|]|\[[^][|]*\])*)\]")


def _claim(fields, formula, side):
    def chosen(text):
        return _CHOICE.sub(lambda found: found[side], text) if isinstance(text, str) else text

    used = {name: each for name, each in _VARIABLES.items() if re.search(rf"\b{name}\b", chosen(formula))}
    return Claim(chosen(formula), **{key: chosen(each) for key, each in fields.items()}, vars=used)


NEAR_MISSES = [(fields, formula) for fields, formulas in _GROUPS for formula in formulas]


def true_and_false(fields, formula):
    return _claim(fields, formula, 1), _claim(fields, formula, 2)
