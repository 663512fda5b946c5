"""One small example for a generated claim."""

from fractions import Fraction

from tests.meaning.losses import read_loss, read_operator
from tests.meaning.sets import axes, both_ways, dot, minus, moved

DECLARED = {
    "h": {"min": -2, "max": 2},
    "q": {"min": 0, "max": 1},
    "whole": {"min": 0, "max": 3, "integer": True},
    "coef": {"min": -2, "max": 2, "length": 3},
    "grid": {"min": -2, "max": "2 + 0^2", "length": [2, 3]},
    "timed": {"min": -2, "max": 2, "length": "T + 1"},
    "dist": {"type": "distribution", "length": 3},
    "u": "point",
    "fn_any": {"type": "function"},
    "fn_c": {"type": "function", "is": ["convex"]},
    "fns": {"type": "function", "is": ["convex"], "length": 2},
    "fn_s": {"type": "function", "is": ["convex", "smooth"]},
    "fn_w": {"type": "function", "is": ["weakly_convex"]},
    "fn_pl": {"type": "function", "is": ["pl"]},
    "op_m": {"type": "operator", "is": ["monotone"]},
    "ops": {"type": "operator", "is": ["monotone"], "length": 2},
    "op_l": {"type": "operator", "is": ["lipschitz"]},
    "op_t": {"type": "operator", "is": ["monotone"]},
    "set_a": {"type": "set"},
    "sets": {"type": "set", "length": 2},
    "in_a": {"type": "point", "in": "set_a"},
}
_CONSTANTS = {"fn_s": "beta", "fn_w": "rho", "op_l": "L"}
SMOOTH_KINDS = {"square": 3, "huber": 3, "linear": 1, "logistic": 0.3}
CONVEX_KINDS = SMOOTH_KINDS | {"absolute": 2, "hinge": 1.5, "max_affine": 1.5, "exp": 0.1}
WEAKLY_CONVEX_KINDS = {"cap": 1, "mcp": 1, "phase": 1, "spline": 1.5, "sigmoid": 0.3, "max_affine": 1}
ALL_KINDS = {
    "linear": 5,
    "square": 5,
    "huber": 2,
    "absolute": 1,
    "hinge": 1,
    "max_affine": 0.9,
    "spline": 0.5,
}
ALL_KINDS |= dict.fromkeys(("cap", "mcp", "phase", "logistic", "sigmoid"), 0.3) | {"exp": 0.15, "power": 0.15}


class Values:
    def __init__(self, rng, dimension):
        self._rng, self._dimension = rng, dimension

    def number(self, low=-8, high=8, over=4):
        return Fraction(self._rng.randint(low, high), over)

    def point(self, reach=6):
        return [self.number(-reach, reach) for _ in range(self._dimension)]

    def term(self, kinds):
        rng, number = self._rng, self.number
        (kind,) = rng.choices(list(kinds), list(kinds.values()))
        extras = {"scale": number(1), "ridge": number(0, 2), "offset": number()}
        term = {key: value for key, value in extras.items() if rng.random() < 0.2}
        if kind == "max_affine":
            shapes = [{}, {}, {"floor": number()}] + [{"concavity": number(1, 4)}] * 2 * ("cap" in kinds)
            planes = range(rng.choice([2, 2, 3]))
            term |= {
                "a": [self.point() for _ in planes],
                "b": [number() for _ in planes],
                **rng.choice(shapes),
            }
        elif kind == "spline":
            knots, slopes = sorted(number(-3, 3, 2) for _ in range(3)), [number(-8, 0), number(), number(0)]
            term |= {"knots": knots, "slopes": slopes if len(set(knots)) == 3 else sorted(slopes)}
        elif kind == "power":
            term["exponent"] = number(5, 8)
        return {"kind": kind, "a": self.point(), "b": number(), **term}

    def loss(self, kinds):
        return [self.term(kinds), self.term(kinds)] if self._rng.random() < 0.08 else self.term(kinds)

    def pl_loss(self):
        """Its slope along `a` falls between 0 and 1, but stays positive."""
        bend = {"kind": "spline", "knots": [-2, 0, 1, 2], "slopes": [-1, 1, 0, 1], "ridge": 1}
        bend |= {"a": [self._rng.choice([-1, 1])] * self._dimension, "scale": 2 // self._dimension}
        return self._rng.choice([bend, {"kind": "square", "a": [1, *self.point()[1:]], "b": self.number()}])

    def _monotone_matrix(self):
        """Of any rank, and in the plane mostly with a twist."""
        a, ridge, twist = self.point(4), self._rng.choice([0, self.number(1, 4)]), self.number(-3, 3, 2)
        axes = range(self._dimension)
        return [[a[i] * a[j] + ridge * (i == j) + twist * (i - j) for j in axes] for i in axes]

    def operator(self, is_monotone):
        matrix = self._monotone_matrix() if is_monotone else [self.point() for _ in range(self._dimension)]
        factor = self.number(1) if is_monotone else self._rng.choice([-1, 1]) * self.number(1, 4)
        bend = {"gradient": self.loss(CONVEX_KINDS if is_monotone else SMOOTH_KINDS), "factor": factor}
        return {"matrix": matrix, "offset": self.point(), **(bend if self._rng.random() < 0.4 else {})}

    def table(self, u, has_a_fixed_point):
        """Of a monotone matrix, with a root or a fixed point among its points."""
        matrix, special = self._monotone_matrix(), self.point(2)
        points = [u, special, [0] * self._dimension, self.point()]
        values = [
            [
                dot(row, minus(x, special)) + has_a_fixed_point * own
                for row, own in zip(matrix, special, strict=True)
            ]
            for x in points
        ]
        return {"points": points, "values": values}

    def hull(self, inside):
        """It may be a single point or a segment, and may list a point that is no corner."""
        reach = self.point(4) if self._rng.random() < 0.9 else [0] * self._dimension
        ends = [list(moved(inside, side, reach)) for side in (-1, 1)]
        return {"hull": ends + [self.point() for _ in range(self._rng.choice([0, 1, 1, 2]))]}

    def domain(self, kind):
        """It holds every point of reach 1."""
        if kind == "ball" or self._rng.random() < 0.15:
            return {"center": self.point(2), "radius": self.number(5, 10)}
        return {
            "hull": [list(moved(self.point(1), self.number(5), e)) for e in both_ways(axes(self._dimension))]
        }


def as_written(value):
    if isinstance(value, dict):
        return {key: as_written(each) for key, each in value.items()}
    return (
        [*map(as_written, value)]
        if isinstance(value, list)
        else str(value)
        if isinstance(value, Fraction)
        else value
    )


def _constant(name, written):
    """Valid by crude bounds, and tight enough that the words still allow most of the steps that are drawn."""
    if name == "op_l":
        (_, _), *bends = read_operator(written).parts
        size = sum(abs(Fraction(each)) for row in written["matrix"] for each in row)
        return size + sum(abs(weight) * term.curvature[1] for weight, term in bends) + Fraction(1, 8)
    parts, side = read_loss(written).parts, int(name == "fn_s")
    return sum(
        abs(weight * term.curvature[side if weight > 0 else 1 - side]) for weight, term in parts
    ) + Fraction(1, 8)


def an_example(rng, fields, sizes):
    """The example, and the names of the corners that it is in."""
    setting, algorithm, corners = fields["setting"], fields.get("algorithm"), set()
    make = Values(rng, sizes["d"])
    number, point = make.number, make.point

    def loss():
        return make.loss(CONVEX_KINDS if "losses" in fields else ALL_KINDS)

    def shares(total):
        """Mostly with every loss present, since equal examples hide their order."""
        indices = list(range(sizes["Z"]))
        spread = rng.sample(indices, min(total, len(indices))) if rng.random() < 0.75 else []
        chosen = spread + rng.choices(indices, k=total - len(spread))
        return [chosen.count(index) for index in indices]

    u, in_a = point(1 if "domain" in fields else 6), point(1)
    makers = {
        "h": number,
        "q": lambda: number(1, 4, 5),
        "whole": lambda: rng.randint(0, 3),
        "coef": lambda: [number() for _ in range(3)],
        "grid": lambda: [makers["coef"]() for _ in range(2)],
        "timed": lambda: [number() for _ in range(sizes["T"] + 1)],
        "dist": lambda: rng.choice([["1/2", "1/3", "1/6"], [0, "1/4", "3/4"]]),
        "u": lambda: u,
        "fn_any": lambda: make.loss(rng.choice([ALL_KINDS, WEAKLY_CONVEX_KINDS])),
        "fn_c": lambda: make.loss(CONVEX_KINDS),
        "fns": lambda: [make.term(CONVEX_KINDS) for _ in range(2)],
        "fn_s": lambda: make.loss(SMOOTH_KINDS),
        "fn_w": lambda: make.loss(WEAKLY_CONVEX_KINDS),
        "fn_pl": make.pl_loss,
        "op_m": lambda: make.operator(is_monotone=True),
        "ops": lambda: [make.operator(is_monotone=True) for _ in range(2)],
        "op_l": lambda: make.operator(is_monotone=False),
        "op_t": lambda: make.table(u, "fixed_point(op_t)" in repr(fields)),
        "set_a": lambda: make.hull(in_a),
        "sets": lambda: [make.hull(point()) for _ in range(2)],
        "in_a": lambda: in_a,
    }
    example = {name: makers[name]() for name in fields["vars"]}
    example |= {
        constant: _constant(name, as_written(example[name]))
        for name, constant in _CONSTANTS.items()
        if name in example
    }
    example |= {"d": sizes["d"]} if setting == "numbers" and "u" in example else {}

    def law(**ahead):
        probs = rng.choice([["1/2", "1/2"], ["1/3", "2/3"], ["1/5", "4/5"], [0, 1]])
        return {"values": [number(), number()], "probs": probs, **ahead}

    laws = {"rv_x": law(), "rv_y": [law(), law()], "rv_a": [law(next=[1, rng.choice([0, 2])]), law(), law()]}
    laws["rv_m"] = {"values": [-1, "1/2"], "probs": ["1/3", "2/3"]}
    example |= {name: laws[name] for name in fields.get("random", ()) if name in laws}
    if setting == "function":
        example["f"] = loss()
    elif setting != "numbers":
        example["Z"] = [loss() for _ in range(sizes["Z"])]
        if sizes["Z"] > 1 and rng.random() < 0.1:
            example["Z"][-1] = example["Z"][0]
            corners.add("a loss twice in Z")
    if setting == "population":
        example |= {"n": sizes["n"], "probs": [str(Fraction(share, 5)) for share in shares(5)]}
        corners.add("a probability of 0" if "0" in example["probs"] else "")
    elif "Z" in example:
        example["counts"] = shares(sizes["n"])
        corners.add("a count of 0" if 0 in example["counts"] else "")
    if setting == "neighbors":
        removed = rng.choice([index for index, count in enumerate(example["counts"]) if count])
        added = rng.choice([index for index in range(sizes["Z"]) if index != removed])
        changes = {removed: -1, added: 1}
        example["counts2"] = [count + changes.get(index, 0) for index, count in enumerate(example["counts"])]
    if "domain" in fields:
        example["W"] = make.domain(fields["domain"])
    if isinstance(algorithm, list):
        example["algorithm"] = rng.choice(algorithm)
    if algorithm == "arbitrary":
        listed = [] if setting == "function" else [example.get("counts") or shares(sizes["n"])]
        keys, sides = ["*", *(",".join(map(str, counts)) for counts in listed)], rng.randint(1, 3)
        example["outputs"] = {key: [point(1) for _ in range(sides)] for key in keys}
    elif "step_size" in fields:
        example["T"] = sizes["T"]
    elif algorithm:
        example["eta"] = [number(1, 4) for _ in range(sizes["T"])]
    if algorithm == "adagrad_norm":
        example["b0"] = number(1)
    corners.add("d = 2" if sizes["d"] == 2 and (setting != "numbers" or "d" in example) else "")
    return as_written(example), corners
