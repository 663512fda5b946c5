"""One small example for a generated claim."""

from fractions import Fraction

_KINDS = {"linear": 5, "square": 5, "huber": 2, "absolute": 1, "hinge": 1, "max_affine": 0.7}
_KINDS |= dict.fromkeys(("cap", "mcp", "phase", "logistic", "sigmoid"), 0.3)


def an_example(rng, fields, sizes):
    """The example, and the names of the corners that it is in."""
    setting, algorithm, corners = fields["setting"], fields.get("algorithm"), set()

    def number(low=-8, high=8, over=4):
        return str(Fraction(rng.randint(low, high), over))

    def point(reach=6):
        return [number(-reach, reach) for _ in range(sizes["d"])]

    def term():
        if "losses" in fields:
            return {"kind": rng.choice(["linear", "square"]), "a": point(), "b": number(), "ridge": number(1)}
        (kind,) = rng.choices(list(_KINDS), list(_KINDS.values()))
        if kind == "max_affine":
            return {"kind": kind, "a": [point(), point()], "b": [number(), number()]}
        extras = {"scale": number(1), "ridge": number(0, 2), "offset": number()}
        extras = {key: value for key, value in extras.items() if rng.random() < 0.2}
        return {"kind": kind, "a": point(), "b": number(), **extras}

    def loss():
        return [term(), term()] if rng.random() < 0.08 else term()

    def shares(total):
        """Mostly with every loss present, since equal examples hide their order."""
        indices = list(range(sizes["Z"]))
        spread = rng.sample(indices, min(total, len(indices))) if rng.random() < 0.75 else []
        chosen = spread + rng.choices(indices, k=total - len(spread))
        return [chosen.count(index) for index in indices]

    values = {"h": number(), "q": number(1, 4, 5), "coef": [number() for _ in range(3)]}
    values["u"] = point(1 if "domain" in fields else 6)
    values["grid"] = [[number() for _ in range(3)] for _ in range(2)]
    example = {name: values[name] for name in fields["vars"]}

    def law(**ahead):
        probs = rng.choice([["1/2", "1/2"], ["1/3", "2/3"], ["1/5", "4/5"], [0, 1]])
        return {"values": [number(), number()], "probs": probs, **ahead}

    laws = {"rv_x": law(), "rv_y": [law(), law()], "rv_a": [law(next=[1, rng.choice([0, 2])]), law(), law()]}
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
        example["W"] = {"center": point(2), "radius": number(5, 10)}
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
    corners.add("d = 2" if sizes["d"] == 2 and setting != "numbers" else "")
    return example, corners
