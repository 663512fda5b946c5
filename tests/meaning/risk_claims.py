"""Claims with `risk`. Their losses are made so that a word is often just true, or just false, of the mean."""

import random
from fractions import Fraction

from tests.meaning.examples import (
    ALL_KINDS,
    CONVEX_KINDS,
    SMOOTH_KINDS,
    WEAKLY_CONVEX_KINDS,
    Values,
    as_written,
)
from tests.meaning.grammar import Generated

_ANY = dict.fromkeys(ALL_KINDS, 1)
_STRAIGHT_TAILS = dict.fromkeys(("linear", "huber", "absolute", "hinge", "spline", "max_affine", "cap"), 1)
_STRAIGHT_TAILS |= dict.fromkeys(("mcp", "logistic", "sigmoid"), 0.7)
_WITHOUT_KINKS = SMOOTH_KINDS | {"sigmoid": 1, "logistic": 1, "spline": 2}
# For each word, the kinds of term and the ways to combine them that give it a fair chance.
# fmt: off
_RECIPES = {
    "nonnegative": (_ANY, ["unlike", "opposite slopes", "one holds up the rest"]),
    "convex": (WEAKLY_CONVEX_KINDS, ["one holds up the rest", "opposite bends"]),
    "strongly_convex": (WEAKLY_CONVEX_KINDS | CONVEX_KINDS, ["one holds up the rest", "opposite bends"]),
    "weakly_convex": (WEAKLY_CONVEX_KINDS, ["unlike", "opposite bends", "one holds up the rest"]),
    "smooth": (_WITHOUT_KINKS, ["unlike", "opposite bends", "a common part"]),
    "lipschitz": (_STRAIGHT_TAILS, ["unlike", "opposite slopes", "a common part"]),
    "bounded": ({"cap": 2, "mcp": 2, "sigmoid": 2, "huber": 1, "square": 1}, ["unlike", "opposite slopes"]),
    "differentiable": (_WITHOUT_KINKS | {"power": 2, "exp": 1, "cap": 1}, ["unlike"]),
    "quadratic": ({"linear": 3, "square": 3, "huber": 1, "max_affine": 0.5}, ["unlike", "opposite slopes"]),
    "pl": ({"square": 3, "spline": 2, "huber": 1}, ["one alone", "one holds up the rest"]),
    "holder_smooth": ({"huber": 2, "power": 2, "logistic": 1, "spline": 1}, ["unlike", "one alone"]),
    "l0_l1_smooth": (_WITHOUT_KINKS | {"exp": 5, "logistic": 3}, ["unlike", "one alone"]),
    "bounded_variance": (_STRAIGHT_TAILS, ["unlike", "a common part", "a common part", "shifted squares"]),
}
# fmt: on
_OF_EACH_LOSS = ["smooth", "lipschitz", "weakly_convex", "nonnegative"]
_PLAIN_SIDES = ["R(u)", "sum(grad(R, u))"]
_CONVEX_SIDES = ["dot(argmin(R), u + 1 / 7)", "dot(prox(R, u, 2), u + 1 / 7)", "infimum(R)", "env(R, u, 1)"]


def generate(seed, index):
    return _Writer(random.Random(f"risk {seed} {index}")).claim()


class _Writer:
    def __init__(self, rng):
        self._rng, self._make = rng, Values(rng, rng.choice([1, 2]))
        self._constructs = set()

    def _maybe(self, chance, construct):
        if happens := self._rng.random() < chance:
            self._constructs.add(f"risk: {construct}")
        return happens

    def claim(self):
        rng, make = self._rng, self._make
        setting = rng.choice(["dataset", "neighbors", "population"])
        word = "bounded_variance" if rng.random() < 0.2 else rng.choice(list(_RECIPES))
        kinds, ways = _RECIPES[word]
        fields, way = {"setting": setting, "risk": [word]}, rng.choice(ways)
        if word != "weakly_convex" and self._maybe(0.1, "two words"):
            fields["risk"].append("weakly_convex")
        if self._maybe(0.1, "beside `losses`"):
            fields["losses"] = [word if word in _OF_EACH_LOSS else rng.choice(_OF_EACH_LOSS[2:])]
        losses = getattr(self, f"_{way.replace(' ', '_')}")(_ANY if rng.random() < 0.1 else kinds)
        counts = [rng.choice([1, 1, 1, 2, 3]) for _ in losses]
        if len(losses) == 1 or self._maybe(0.2, "a loss with no weight"):
            at = rng.randint(0, len(losses))
            losses.insert(at, [make.term(_ANY)])
            counts.insert(at, 0)
        example = {"Z": losses, "u": make.point(1), **self._weights(setting, counts)}
        if self._maybe(0.7 if word in ("bounded", "lipschitz") else 0.1, "a domain"):
            fields["domain"] = rng.choice(["ball", "convex"])
            example["W"] = make.domain(fields["domain"])
        if word == "holder_smooth":
            exponents = [term["exponent"] - 1 for loss in losses for term in loss if "exponent" in term]
            example["alpha"] = rng.choice([*exponents * 4, make.number(1, 4)])
        if word == "l0_l1_smooth":
            example["L1"] = make.number(1, 10)
        names = {"dataset": ["F_S"], "neighbors": ["F_S", "F_S2"], "population": ["F"]}[setting]
        side = rng.choice(_CONVEX_SIDES if word in ("convex", "strongly_convex") else _PLAIN_SIDES)
        fields |= {"claim": f"u[0] + {side.replace('R', rng.choice(names))} <= 1", "vars": {"u": "point"}}
        self._constructs |= {f"risk: {each}" for each in (word, way, setting)}
        return Generated({**fields, "example": [as_written(example)]}, frozenset(self._constructs))

    def _weights(self, setting, counts):
        if setting == "population":
            return {"n": 2, "probs": [Fraction(count, sum(counts)) for count in counts]}
        if setting == "dataset":
            return {"counts": counts}
        removed = self._rng.choice([index for index, count in enumerate(counts) if count])
        added = self._rng.choice([index for index in range(len(counts)) if index != removed])
        moved = [count - (index == removed) + (index == added) for index, count in enumerate(counts)]
        return {"counts": counts, "counts2": moved}

    def _term(self, kinds):
        """Seldom with a ridge, which alone rules out several words."""
        term = self._make.term(kinds)
        return term if self._rng.random() < 0.3 else {key: term[key] for key in term if key != "ridge"}

    def _unlike(self, kinds):
        sizes = self._rng.choices([1, 1, 2], k=self._rng.choice([2, 2, 3]))
        return [[self._term(kinds) for _ in range(size)] for size in sizes]

    def _one_alone(self, kinds):
        return [[self._make.pl_loss() if self._rng.random() < 0.2 else self._make.term(kinds)]]

    def _one_holds_up_the_rest(self, kinds):
        make = self._make
        strong = {"kind": "square", "a": make.point(), "b": make.number(), "ridge": make.number(0, 24)}
        return [[self._term(kinds)], [strong | {"offset": make.number(-2, 8)}]]

    def _opposite_slopes(self, kinds):
        make = self._make
        a, scale = make.point(), make.number(1)
        lines = [
            {"kind": "linear", "a": [each * scale for each in a], "b": make.number(-8, 2)},
            {"kind": "linear", "a": [-each for each in a], "scale": scale, "b": make.number(-8, 2)},
        ]
        lines[0] |= {"offset": make.number(), "ridge": self._rng.choice([0, 0, 1])}
        return [[line, *[self._term(kinds)] * self._rng.randint(0, 1)] for line in lines]

    def _opposite_bends(self, kinds):
        """Where one loss bends down, the other bends up about as much."""
        rng, make = self._rng, self._make
        place = {"a": make.point(), "b": make.number()}
        down = {"kind": "spline", "knots": [-2, -1, 1, 2], "slopes": [-1, 1, -1, 1]}
        if "cap" in kinds:
            down = rng.choice([down, *({"kind": kind} for kind in ("cap", "mcp", "phase"))])
        up = {"kind": rng.choice(["huber", "square"]), "scale": rng.choice([1, 2, 3, 4])}
        return [[down | place], [up | place | ({"b": make.number()} if rng.random() < 0.2 else {})]]

    def _a_common_part(self, kinds):
        common = self._make.term(_ANY if self._rng.random() < 0.6 else kinds)
        return self._with_a_flaw([[dict(common), *own] for own in self._unlike(kinds)])

    def _shifted_squares(self, kinds):
        square = self._make.term({"square": 1})
        return self._with_a_flaw(
            [[square | {"b": self._make.number()}] for _ in range(self._rng.choice([2, 3]))]
        )

    def _with_a_flaw(self, losses):
        """Now and then, a first term that only looks like those of the other losses."""
        if self._maybe(0.35, "a part that is nearly common"):
            loss = self._rng.choice(losses)
            key = self._rng.choice(["scale", "ridge", "offset", "twice"])
            loss[:1] = [loss[0]] * 2 if key == "twice" else [loss[0] | {key: self._make.number(1, 8, 3)}]
        return losses
