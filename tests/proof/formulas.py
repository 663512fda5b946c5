"""Claims from the part of the language that the proof checker reads, each with one small example.

The grammar of `tests.meaning` covers the whole language, so the checker refuses most of what that writes.
"""

import random
import re

from tests.meaning.examples import an_example

# C is certain, N a number, P a point, L a loss, K a time before T. A hole <X:s> is inside a loop over s.
_LEAVES = {
    "C": ["q", "h", "2", "T", "n", "eta[<K>]", "coef[1]", "norm(u)"],
    "N": ["<C>", "<L>(<P>)", "<L>(<P>)", "norm(<P>)", "dot(<P>, <P>)"],
    "P": ["u", "zero", "w", "w", "path[<K>]", "path[<K> + 1]", "w2", "path2[<K>]"],
    "L": ["F_S", "drawn[<K>]", "drawn[<K>]", "f", "F", "removed", "added", "F_S2", "drawn2[<K>]"],
    "K": ["0", "T - 1"],
}
_ARITHMETIC = [
    "(<X> + <X>)", "<X> * <X>", "(<X> - <X>)^2", "abs(<X>)", "max(<X>, <X>)", "min(<X>, 1)", "exp(<X> / 9)",
    "sqrt(<X>^2 + 1)", "<X> / (1 + <X>^2)", "(<X> if <X> < <X> else 1)", "floor(<X>)",
    "sum(<X:s> for s in range(T))", "sum(<X:s> for s in range(T - 1))", "prod(<X:s> for s in range(T))",
    "max(<X:s> for s in range(T))", "min(<X:s> for s in range(T))", "mean(<X:s> for s in range(T))",
    "max(<X:z> for z in Z)", "mean(<X:z> for z in S)", "max(<X:z> for z in S)", "sum(<X:z> for z in S2)",
    "sum(<X> / (T - 1) for s in range(T - 1))", "any(<X:s> > 1 for s in range(T))", "(<X> <= 1 or <X> > 2)",
]  # fmt: skip
_CHANCE = ["E(<N>)", "E(<N>)", "E(<N> * <N>)", "worst(<N>)", "norm(E(<P>))", "E(<N:random_t>)", "Pr(<N> < 1)"]
_BRANCHES = {
    "C": [each.replace("X", "C") for each in _ARITHMETIC if " in S" not in each]
    + _CHANCE * 4
    + ["mean_pair(<C:pair>)", "worst_pair(<C:pair>)", "q^T", "log(n + <C>^2)", "(q + 1)^(2 / 3)"],
    "N": [each.replace("X", "N") for each in _ARITHMETIC] + _LEAVES["N"] * 3,
    "P": [
        "grad(<L>, <P>)", "grad(<L>, <P>)", "(<P> - <P>)", "(<P> - <P>)", "<N> * <P>", "project(<P>)",
        "clip(<P>, 1)", "sum(<P:s> for s in range(T))", "mean(<P:z> for z in S)", "prox(<L>, <P>, 1 / 2)",
        "argmin(F_S)",
    ],
}  # fmt: skip
_UPDATES = [
    "w -= eta[t] * grad(f, w)",
    "w = w / 2 - grad(f, m)",
    "w -= mean(grad(z, w) for z in S) + m",
    "w = grad(drawn[T - 1], w)",
    "w = path[0] - grad(drawn[0], w) + grad(f, w)",
    "w = prox(f, w, eta[t])",
]
_NEEDS = {
    r"\b(w2|path2|removed|added|F_S2|drawn2|S2)\b": "pair",
    r"\b(F|mean_pair|worst_pair)\b": "population",
    r"\b(n|S|Z|F_S)\b": "data",
    r"^f$": "function",
}
_HOLE = re.compile(r"<([A-Z])(?::(\w+))?>")


def generate(seed, index):
    rng = random.Random(f"{seed} {index}")
    setting = rng.choice(["function", "dataset", "dataset", "neighbors", "neighbors", "population"])
    known = {setting, "data" * (setting != "function"), "pair" * (setting == "neighbors")}
    fields = {"setting": setting, "losses": ["strongly_convex", "smooth"], "algorithm": "sgd"}
    fields["claim"] = f"{_write(rng, 'C', known, rng.choice([2, 3, 3]))} <= {_write(rng, 'C', known, 1)}"
    if rng.random() < 0.3:
        fields |= {"domain": "ball", "losses": ["convex", "smooth", "lipschitz"]}
    if rng.random() < 0.4:
        updates = [each for each in _UPDATES if _fits(each, known)]
        fields["algorithm"] = {"init": ["m = zero"], "step": [rng.choice(updates), "m = m / 2 + grad(f, w)"]}
    if "data" in known and rng.random() < 0.3:
        fields |= rng.choice([{"sampling": "shuffle"}, {"sampling": "cyclic"}, {"batch": 2}])
    variables = {"h": {"min": -2, "max": 2}, "q": {"min": 0, "max": 1}, "u": "point"}
    variables["coef"] = {"min": -2, "max": 2, "length": 3}
    fields["vars"] = {
        name: each for name, each in variables.items() if re.search(rf"\b{name}\b", repr(fields))
    }
    sizes = {"d": rng.choice([1, 1, 2]), "Z": 2, "n": rng.choice([1, 2, 2, 3]), "T": rng.choice([1, 2])}
    sizes["n"] = min(sizes["n"], 2) if setting == "population" else sizes["n"]
    example = an_example(rng, fields, sizes)[0]
    losses = [_a_quadratic(rng, sizes["d"]) for _ in range(sizes["Z"])]
    example |= {"f": losses[0]} if setting == "function" else {"Z": losses}
    return {**fields, "example": [example]}


def _a_quadratic(rng, dimension):
    """It is in every class that a generated claim names."""
    *a, b = (f"{rng.randint(-6, 6)}/4" for _ in range(dimension + 1))
    return {"kind": rng.choice(["linear", "square"]), "a": a, "b": b, "ridge": f"{rng.randint(1, 8)}/4"}


def _fits(text, known):
    return all(need in known for pattern, need in _NEEDS.items() if re.search(pattern, text))


def _write(rng, kind, known, depth):
    own = {"K": ["s", "random_t"], "L": ["z"]}.get(kind, [])
    options = (depth > 0 and _BRANCHES.get(kind)) or _LEAVES[kind] + [
        each for each in own if each in known
    ] * 5
    text = rng.choice([each for each in options if _fits(each, known)])
    return _HOLE.sub(lambda hole: _write(rng, hole[1], known | {hole[2]}, depth - 1), text)
