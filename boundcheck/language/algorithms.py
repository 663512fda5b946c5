"""The built-in algorithms, which are shorthand for tables."""

from dataclasses import dataclass

from boundcheck.language.syntax import ParsedFormula

ARBITRARY, TABLE = "arbitrary", "table"
NEVER_ASSIGNED = "`step` never assigns w", 'Add a line such as "w = w - eta[t] * grad(f, w)".'


@dataclass(frozen=True)
class Algorithm:
    name: str
    title: str = "the update given in the definitions"
    init: tuple[ParsedFormula, ...] = ()
    step: tuple[ParsedFormula, ...] = ()
    parameters: tuple[str, ...] = ()
    """Positive numbers that the case chooses."""

    @property
    def is_iterative(self) -> bool:
        return self.name != ARBITRARY

    @property
    def assigns_w(self) -> bool:
        return any(line.target == "w" for line in self.step)


@dataclass(frozen=True)
class BuiltIn:
    title: str
    step: tuple[str, ...] = ()
    init: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()


BUILT_IN = {
    "sgd": BuiltIn("SGD", ("w = w - eta[t] * grad(f, w)",)),
    "gd": BuiltIn("gradient descent", ("w = w - eta[t] * grad(F_S, w)",)),
    "adagrad_norm": BuiltIn(
        "AdaGrad-Norm",
        ("g = grad(f, w)", "squares = squares + dot(g, g)", "w = w - eta[t] * g / sqrt(squares)"),
        init=("squares = b0^2",),
        parameters=("b0",),
    ),
    ARBITRARY: BuiltIn("any map from the data and a coin to a point"),
}


def built_in(name: str, has_dataset: bool) -> Algorithm:
    entry = BUILT_IN[name]

    def parsed(lines: tuple[str, ...]) -> tuple[ParsedFormula, ...]:
        # With one loss, that loss is the empirical risk.
        return tuple(
            ParsedFormula(line if has_dataset else line.replace("F_S", "f"), name, True) for line in lines
        )

    return Algorithm(name, entry.title, parsed(entry.init), parsed(entry.step), entry.parameters)
