"""Claims whose example has `~` values: a generated claim with some numbers given by equations instead.

A share of them have an equation with no solution there, which must leave the case undecided.
"""

import random
import re
from fractions import Fraction

from tests.meaning import grammar
from tests.meaning.arithmetic import precise, to_precise
from tests.meaning.formulas import parse
from tests.meaning.roots import WithValues
from tests.meaning.sets import rational

# Each is continuous and strictly monotone for X > 0.
# fmt: off
_SIDES = {
    "a polynomial": ["X^2", "X^3 + X", "sum(X^power for power in range(1, 4))", "2 - X * X"],
    "a quotient": ["X^2 / (1 + X)", "1 / X^2"],
    "a transcendental": ["X * exp(X)", "log(1 + X)", "Phi(X)", "X^(1 / 3) + X", "2^X", "pi * X"],
    "kinks": ["max(X^2, X / 2)", "abs(X^2 + 1)", "norm([X, 1])"],
    "a jump elsewhere": ["X^2 + floor(X / 7)", "(X^2 if X > 0 else 5)"],
    "an expectation": ["E((spin + X)^2)", "worst(spin + X^2)", "Var(spin * X)"],
}
# Each passes from one side of 1 / 3 to the other at X = AT, and is nowhere near there equal to it.
_JUMPS = {
    "rounding": ["floor(X / AT)", "ceil(X - AT)", "sign(X - AT)", "X // AT", "(X % AT) / AT"],
    "a condition": ["1 * (X > AT)", "(1 if X >= AT else 0)", "[0, 1][1 * (X > AT)]", "Pr(spin * X > AT)"],
    "a filter": ["len([1 for i in range(1) if X > AT])", "max(i for i in range(2) if i * AT < X)"],
    "a pole": ["1 / (X - AT)", "(X - AT) / abs(X - AT)", "(X - AT)^(-1)"],
    "a power of 0": ["0^max(X - AT, 0)", "max(AT - X, 0)^max(X - AT, 0)"],
    "a chance that leaves 0": ["worst(gate)", "1 - worst(gate * spin)", "worst(gate, given=spin == 1)"],
    "a kink": ["grad(kink, X - AT)[0]", "grad(kink)(X - AT)[0]"],
    "a set": ["lmo(segment, zero + X - AT)[0]", "1 * (zero + X / AT in segment)"],
    "a minimiser": ["argmin(linear(zero + X - AT), within=segment)[0]"],
}
# fmt: on
_RANDOM = {"spin": "coin(1 / 3)", "gate": "coin(max(X - AT, 0))"}
_OBJECTS = {"kink": ("function", {"kind": "absolute"}), "segment": ("set", {"hull": [[-1], [1]]})}
# Relative errors of the number that is written. A billionth is allowed.
_ERRORS = {"near": [0, 0, 3e-10], "just near enough": [9e-10], "too far": [1.1e-9, 1e-8, 1e-3]}


def generate(seed, index):
    rng = random.Random(f"roots {seed} {index}")
    if rng.random() < 0.15:
        return _with_a_jump(rng)
    return _Rewriter(rng, grammar.generate(f"roots {seed}", index).fields).claim()


def _with_a_jump(rng):
    name, at = rng.choice(list(_JUMPS)), Fraction(rng.randint(11, 99), 100)
    side = rng.choice(_JUMPS[name])

    def filled(text):
        return text.replace("X", "h").replace("AT", f"({at})")

    objects = {key: each for key, each in _OBJECTS.items() if key in side}
    example = {"h": _tilde(to_precise(at), rng.choice([-3e-10, 0, 3e-10]))} | ({"d": 1} if objects else {})
    fields = {
        "claim": "h <= 0",
        "assume": [f"{filled(side)} == 1 / 3"],
        "vars": {"h": {"min": 0, "max": 1}} | {key: {"type": type_} for key, (type_, _) in objects.items()},
        "random": {key: filled(law) for key, law in _RANDOM.items() if key in side},
        "example": [example | {key: value for key, (_, value) in objects.items()}],
    }
    return grammar.Generated(fields, frozenset({f"~ at a jump: {name}"}))


def _tilde(x, error):
    return f"~{precise.nstr(x * (1 + error), 13)}"


def _at(side, x):
    fields = {"claim": "", "vars": {"X": {}}, "random": _RANDOM, "example": [{"X": 1}]}
    return to_precise(WithValues(fields, {("X", None): x}).fixed_value(parse(side).value))


class _Rewriter:
    def __init__(self, rng, fields):
        self._rng, self._fields, self._example = rng, fields, fields["example"][0]
        self._constructs, self._equations = set(), []
        self._latest = None
        """The text of a number that is solved for already, and its value."""

    def _pick(self, options, weights=None):
        (name,) = self._rng.choices(list(options), weights)
        self._constructs.add(f"~ {name}")
        return self._rng.choice(options[name])

    def claim(self):
        rng, fields, example = self._rng, self._fields, self._example
        if not (names := self._names()):
            fields["vars"]["h"], example["h"], names = {"min": -2, "max": 2}, 1, ["h"]
            fields["claim"] = f"h + {fields['claim']}"
        for name in rng.sample(names, min(len(names), rng.choice([1, 2, 2]))):
            self._constructs.add(f"~ in {name}")
            if name == "eta" and rng.random() < 0.4:
                self._every_step()
            elif isinstance(example[name], list):
                index = rng.randrange(len(example[name]))
                example[name][index] = self._solved(f"{name}[{index}]", example[name][index])
            else:
                example[name] = self._solved(name, example[name])
        # An equation may come before the one that it needs.
        rng.shuffle(self._equations)
        equations = self._equations + self._further_conditions()
        if len(equations) > 1 and rng.random() < 0.4:
            self._constructs.add("~ in a conjunction")
            equations = [" and ".join(equations)]
        fields["assume"] = equations + fields.get("assume", [])
        if "spin" in repr(equations):
            fields["random"] = fields.get("random", {}) | {"spin": _RANDOM["spin"]}
        return grammar.Generated(fields, frozenset(self._constructs))

    def _names(self):
        names = [name for name in ("h", "q", "coef", "timed", "u") if name in self._example]
        # No enclosure can be shown to lie on an operator's table, which is read at points made of u and q.
        names = [name for name in names if name not in ("u", "q") or "op_t" not in self._example]
        # The steps are no unknown unless something reads them.
        algorithm = self._fields.get("algorithm")
        reads_steps = not isinstance(algorithm, dict) or re.search(r"\beta\b", repr(algorithm))
        return names + ["eta"] * bool("eta" in self._example and reads_steps)

    def _solved(self, text, old):
        """A little nearer to 0 than the old value, so that it stays in its range."""
        rng, old = self._rng, Fraction(old) or Fraction(1, 8)
        sign, side = (1 if old > 0 else -1), self._pick(_SIDES)
        start = abs(old) * Fraction(rng.randint(80, 95), 100)
        level = Fraction(round(float(_at(side, start)) * 10**4), 10**4)
        right, height = f"{level}", to_precise(level)
        if self._latest and rng.random() < 0.6:
            self._constructs.add("~ that needs another")
            earlier, value = self._latest
            shift = Fraction(round(float(height - value) * 10**4), 10**4)
            right, height = f"{earlier} + {shift}", value + to_precise(shift)
        starts = to_precise(start), to_precise(start) * (1 + 1e-6)
        root = sign * precise.findroot(lambda x: _at(side, rational(x)) - height, starts, tol=1e-60)
        sides = [side.replace("X", text if sign > 0 else f"(-{text})"), right]
        self._equations.append(" == ".join(rng.sample(sides, 2)))
        self._latest = text, root
        return _tilde(root, rng.choice([-1, 1]) * self._pick(_ERRORS, [16, 3, 1]))

    def _every_step(self):
        self._constructs.add("~ in a loop of equations")
        self._equations.append("all(eta[turn]^2 * (2 * turn + 3) == 1 / 2 for turn in range(T))")
        steps = [1 / precise.sqrt(4 * turn + 6) for turn in range(len(self._example["eta"]))]
        self._example["eta"] = [_tilde(step, 0) for step in steps]

    def _further_conditions(self):
        """True or false by far less than the error of the number that is written."""
        if not self._latest or self._rng.random() > 0.2:
            return []
        text, root = self._latest
        relation = self._pick({"and an inequality": ["<", ">"], "and a false equation": ["=="]}, [3, 1])
        # Squared, since the other number would itself be a solution near the one that is written.
        other = precise.nstr(root * (1 + self._rng.choice([-1e-12, 1e-12])), 16)
        return [f"({text} - {other})^2 == 0" if relation == "==" else f"{text} {relation} {other}"]
