"""Claims with `normal()`. Every point is affine in the noise, so each side has a closed form."""

import random
import re

from tests.meaning.examples import Values, as_written
from tests.meaning.grammar import Generated

# fmt: off
_IN_A_STEP = {
    "one draw": "normal()",
    "two places in the text": "(normal() - normal())",
    "a draw at each turn": "sum(normal() for i in range(2))",
    "a draw in nested loops": "sum((i + 1) * normal() for i in range(2) for j in range(2) if i >= j) / 2",
    "a let used twice": "(fresh + fresh)",
    "a let with an argument": "(scaled(1) - scaled(1 / 2))",
    "a local name used twice": "(kept + kept)",
    "noise kept from init": "(first + normal() / 2)",
    "a draw under a condition": "(normal() if t == 0 else 2 * normal())",
    "noise times a coin": "(bernoulli(1 / 3) * normal())",
    "a coordinate of a draw": "(zero + normal()[d - 1])",
    "a named draw in a table": "xi",
    "named copies in a table": "xis[t % 2]",
}
_WITH_DATA = {
    "a draw for each example": "sum(z(u) * normal() for z in S) / n",
    "a scale that differs between the runs": "(F_S(u) * normal())",
    "a place that differs between the runs": "(normal() if S[0](u) > S[n - 1](u) else normal())",
    "a filter on examples": "(zero + sum(normal() for z in S if z(u) > 1 / 7))",
}
_NAMED = {
    "a named draw": "(xi + u)",
    "a name read twice": "(xi + xi)",
    "two names": "(xi - other)",
    "a sum of copies": "sum(xis)",
    "copies by position": "(xis[0] - 2 * xis[1] + xis[0])",
    "a loop over copies": "sum((i + 1) * xis[i] for i in range(2))",
    "a copy chosen at random": "(xis[toss] + xis[0])",
    "noise beside a coin": "(toss * xi + u)",
}
_OF_A_RUN = {
    "the output": "w", "an iterate": "path[1]", "a mean of iterates": "mean(path)",
    "an iterate at random": "path[random_t + 1]", "an increment": "(path[T] - path[T - 1])",
}
_OF_TWO_RUNS = {"the gap of two runs": "(w - w2)", "the sum of two runs": "(w + path2[T])"}
_FORMS = {
    "a mean": "E(X[0] + 1)",
    "a second moment": "E(dot(X, X))",
    "a mixed moment": "E(dot(X, Y))",
    "two coordinates": "E(X[0] * X[d - 1])",
    "a third moment": "E((X[0] + 1)^3)",
    "a fourth moment": "E(X[0]^2 * Y[0]^2)",
    "Var of a number": "Var(sum(X))",
    "Var of a point": "Var(X)",
    "E of a point": "sum(E(X * Y))",
    "E inside E": "E((X[0] - E(Y[0]))^2)",
    "given": "E(dot(X, Y), given=toss == 1)",
    "a tail": "Pr(X[0] > 1 / 7)",
    "a far tail": "Pr(sum(X) > 3 + 1 / 7)",
}
# fmt: on
_LETS = {"fresh": "normal()", "scaled(by)": "by * normal()"}
_RANDOM = {"xi": "normal()", "other": "normal()", "xis": {"law": "normal()", "length": 2}}
_RANDOM |= {"toss": "coin(1 / 3)"}
_AFFINE_GRADIENTS = {"linear": 1, "square": 1}


def generate(seed, index):
    return _Writer(random.Random(f"normal {seed} {index}")).claim()


class _Writer:
    def __init__(self, rng):
        self._rng = rng
        self._setting = rng.choice(["numbers", "function", "dataset", "neighbors", "neighbors", "population"])
        self._has_data = self._setting not in ("numbers", "function")
        self._fields, self._constructs = {"setting": self._setting}, {f"normal() in {self._setting}"}

    def _pick(self, texts):
        name = self._rng.choice(list(texts))
        self._constructs.add(f"normal(): {name}")
        return texts[name]

    def claim(self):
        rng, fields = self._rng, self._fields
        if self._setting != "numbers" or rng.random() < 0.3:
            self._algorithm()
        side, bound = self._side(), rng.choice(["0", "1 / 7", "1", "3", "10"])
        fields["claim"] = f"u[0] + {side} {rng.choice(['<=', '>=', '<', '>', '=='])} u[0] + {bound}"
        words = set(re.findall(r"\w+", repr(fields)))
        fields["vars"] = {"u": "point"}
        fields["let"] = {key: text for key, text in _LETS.items() if key.partition("(")[0] in words}
        fields["random"] = {name: law for name, law in _RANDOM.items() if name in words}
        return Generated({**fields, "example": [self._example()]}, frozenset(self._constructs))

    def _algorithm(self):
        rng, fields = self._rng, self._fields
        noise = self._pick(_WITH_DATA if self._has_data and rng.random() < 0.35 else _IN_A_STEP)
        slope = "w / 2" if self._setting == "numbers" else rng.choice(["grad(f, w)"] * 2 + ["u"])
        step = ["kept = normal()"] * ("kept" in noise) + [f"w -= eta[t] * ({slope} + {noise})"]
        fields["algorithm"] = {"step": step} | ({"init": ["first = normal()"]} if "first" in noise else {})
        if self._has_data and "grad" in slope:
            fields["sampling"] = rng.choice(["iid", "shuffle", "cyclic"])
        if rng.random() < 0.15:
            fields["start"] = self._pick({"in start": "u + normal()"})
        if rng.random() < 0.15:
            fields["output"] = self._pick({"in output": "path[T] + normal()"})

    def _side(self):
        rng, has_a_run = self._rng, "algorithm" in self._fields
        over_pairs = self._setting == "population" and rng.random() < 0.4
        is_paired = over_pairs or self._setting == "neighbors"
        points = _OF_TWO_RUNS if is_paired else _OF_A_RUN if has_a_run else _NAMED
        side = self._pick(_FORMS).replace("X", self._pick(points))
        if "Y" in side:
            side = side.replace("Y", self._pick(rng.choice([points, _OF_A_RUN if has_a_run else _NAMED])))
        if "output" in self._fields and not re.search(r"\bw\b", side):
            side += " + E(w[0])"
        if over_pairs:
            return f"{self._pick({'mean_pair': 'mean_pair', 'worst_pair': 'worst_pair'})}({side})"
        return side

    def _example(self):
        rng, setting = self._rng, self._setting
        make = Values(rng, rng.choice([1, 1, 2]))
        example = {"u": make.point(4)}
        if "algorithm" in self._fields:
            example["eta"] = [make.number(1, 4) for _ in range(rng.choice([1, 2, 2, 3]))]
        if setting == "numbers":
            example["d"] = len(example["u"])
        elif setting == "function":
            example["f"] = make.term(_AFFINE_GRADIENTS)
        else:
            example["Z"] = [make.term(_AFFINE_GRADIENTS) for _ in range(2)]
        if setting == "population":
            example |= {"n": rng.choice([1, 2]), "probs": rng.choice([["1/2", "1/2"], ["1/5", "4/5"]])}
        elif self._has_data:
            first, second = example["counts"] = rng.choice([[2, 0], [1, 1], [2, 1]])
            example |= {"counts2": [first - 1, second + 1]} if setting == "neighbors" else {}
        return as_written(example)
