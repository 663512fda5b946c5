"""The names that a claim's setting, class and algorithm define."""

import ast

from boundcheck.kernel.classes import CLASSES
from boundcheck.language import mechanisms
from boundcheck.language.algorithms import BUILT_IN, TABLE, Algorithm
from boundcheck.language.fields import Spec
from boundcheck.language.functions import FUNCTIONS, RESERVED
from boundcheck.language.nodes import Type
from boundcheck.language.random_variables import LAWS

Typing = tuple[Type, Type | None]
_NUMBER, _POINT, _LOSS = (Type.NUMBER, None), (Type.POINT, None), (Type.LOSS, None)
_NUMBERS, _POINTS, _LOSSES = ((Type.SEQUENCE, entry) for entry in (Type.NUMBER, Type.POINT, Type.LOSS))

SECOND_RUN = {name: f"{name}2" for name in ("S", "counts", "F_S", "path", "drawn", "w")}
OF_THE_PAIR = frozenset({*SECOND_RUN.values(), "removed", "added", "hit"})
OF_THE_POPULATION = frozenset({"probs", "F"})
OF_THE_DATASET = frozenset({"S", "counts", "F_S", "S2", "counts2", "F_S2"})
OF_THE_RUN = frozenset({"path", "drawn", "w", "path2", "drawn2", "w2", "hit", "random_t"})
REDUCTIONS = ("sum", "prod", "mean", "min", "max", "all", "any")
CHANCE_FORMS = ("E", "Pr", "worst")
PAIR_FORMS = ("worst_pair", "mean_pair")
DRAW_FORMS = ("bernoulli", "normal")
_LATER_FORMS = ("Var", "entropy", "info", "kl", "tv", "zip", "enumerate")
FORMS = (*REDUCTIONS, "len", "range", *CHANCE_FORMS, *PAIR_FORMS, *LAWS, *_LATER_FORMS, *mechanisms.FORMS)


def defined_names(spec: Spec, algorithm: Algorithm | None, paired: bool) -> dict[str, Typing]:
    names: dict[str, Typing] = dict.fromkeys(("pi", "inf", *spec.constants, *spec.parameters), _NUMBER)
    names |= dict.fromkeys(spec.added_sizes, _NUMBER)
    if spec.has_points:
        names |= {"d": _NUMBER, "zero": _POINT}
    if spec.domain:
        names["W"] = (Type.SET, None)
    if spec.setting == "function":
        names["f"] = _LOSS
    if spec.has_dataset:
        names |= {"n": _NUMBER, "Z": _LOSSES, "S": _LOSSES, "counts": _NUMBERS, "F_S": _LOSS}
    if spec.setting == "population":
        names |= {"probs": _NUMBERS, "F": _LOSS}
    if algorithm:
        names["w"] = _POINT
    if algorithm and algorithm.is_iterative:
        names |= {"T": _NUMBER, "eta": _NUMBERS, "path": _POINTS, "drawn": _LOSSES, "random_t": _NUMBER}
        if spec.setting == "numbers":
            del names["drawn"]
        if paired:
            names["hit"] = (Type.TRUTH, None)
    if paired:
        names |= {second: names[first] for first, second in SECOND_RUN.items() if first in names}
        names |= {"removed": _LOSS, "added": _LOSS}
    return names


def example_keys(spec: Spec, algorithm: Algorithm | None) -> list[str]:
    """The keys of an example, but for the class constants and the variables."""
    keys = ["algorithm"] if len(spec.algorithms) > 1 else []
    keys += {
        "numbers": [],
        "function": ["f"],
        "dataset": ["Z", "counts"],
        "neighbors": ["Z", "counts", "counts2"],
        "population": ["Z", "probs", "n"],
    }[spec.setting]
    if algorithm:
        keys.append(("T" if spec.step_size else "eta") if algorithm.is_iterative else "outputs")
    return keys + ["W"] * bool(spec.domain) + list(spec.parameters)


def reserved_names(spec: Spec) -> set[str]:
    """What a variable, a let or a function of the user's may not be called."""
    names = {name for name in RESERVED if spec.has_points or not FUNCTIONS[name].needs_points}
    names |= {*REDUCTIONS, "len", "range", *CHANCE_FORMS, *mechanisms.RESERVED}
    if not spec.has_ball:
        names -= {"radius", "max_norm"}
    if spec.setting == "population":
        names |= {*PAIR_FORMS}
    if spec.algorithm(TABLE):
        names |= {"t", *DRAW_FORMS} | ({"f"} if spec.setting != "numbers" else set())
    if spec.step_size:
        names.add("t")
    for algorithm in spec.algorithms or (None,):
        names |= {*defined_names(spec, algorithm, spec.setting in ("neighbors", "population"))}
        names |= {*example_keys(spec, algorithm)}
    return names


def how_to_define(name: str, spec: Spec) -> str | None:
    """The remedy for a name that the language has, but not in this claim."""
    if name == "L" and spec.setting != "numbers":
        return (
            'Papers use L for two constants. Add L = "G" (Lipschitz) or L = "beta" (smoothness) under [let].'
        )
    if name == "e":
        return "Write e^x as exp(x). For a variable, declare e under [vars]."
    if name == "log10":
        return "Write log(x) / log(10)."
    for word, entry in CLASSES.items():
        if name in (entry.constant, entry.parameter) and spec.setting != "numbers":
            return f'Add "{word}" to `losses`, or declare {name} under [vars].'
    if name in OF_THE_PAIR and spec.setting != "neighbors":
        if spec.setting == "population":
            return "It belongs to a pair of datasets: read it inside worst_pair(...) or mean_pair(...)."
        return 'It needs setting = "neighbors".'
    if name in (*OF_THE_POPULATION, *PAIR_FORMS):
        return 'It needs setting = "population". The empirical risk is F_S.'
    if spec.setting == "numbers":
        return 'It needs a point, such as x = "point" under [vars].' if name == "zero" else None
    if name in (*OF_THE_RUN, "T", "eta"):
        return 'It needs an iterative algorithm, such as algorithm = "sgd".'
    return {
        "W": 'It needs domain = "ball".',
        **{
            own: f'It needs algorithm = "{word}".'
            for word, each in BUILT_IN.items()
            for own in each.parameters
        },
        "f": "Say which loss is meant, as in max(f(w) for f in Z), or use F_S.",
        "t": "Say which step is meant, as in sum(eta[t] for t in range(T)).",
        **dict.fromkeys(("n", "Z", "S", "counts", "F_S"), 'It needs setting = "dataset".'),
    }.get(name)


_WHOLE, _FUNCTION = "{ min = 1, max = 10, integer = true }", '{ type = "function", is = ["convex"] }'
_OF_A_FIRST_ARGUMENT = {
    **dict.fromkeys(("range", "binomial", "comb", "factorial"), _WHOLE),
    **dict.fromkeys(("grad", "prox", "env", "env_grad", "argmin", "infimum"), _FUNCTION),
    **dict.fromkeys(("resolvent", "root", "fixed_point"), '{ type = "operator", is = ["monotone"] }'),
    **dict.fromkeys(("lmo", "diameter", "onto", "within"), '"set"'),
    **dict.fromkeys(("choice", "kl", "tv"), '{ type = "distribution", length = 3 }'),
    **dict.fromkeys(("norm", "dot", "project", "clip"), '"point"'),
}


def fitting_declaration(name: str, formula: ast.AST) -> str:
    """An entry of [vars] that suits how the formula uses this name."""
    for part in ast.walk(formula):
        match part:
            case ast.Call(ast.Name(reader), [ast.Name(read), *_]) | ast.keyword(str(reader), ast.Name(read)):
                if read == name and reader in _OF_A_FIRST_ARGUMENT:
                    return _OF_A_FIRST_ARGUMENT[reader]
    return "{ min = 0, max = 1 }"
