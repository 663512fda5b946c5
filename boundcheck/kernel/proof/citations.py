"""The rules that an argument may cite, at any points or numbers. Each states facts that are always true."""

from collections.abc import Callable

from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Model
from boundcheck.kernel.gram.names import short, text
from boundcheck.kernel.gram.operators import TabledOperator
from boundcheck.kernel.proof import boxes, gaussians, scalars
from boundcheck.kernel.proof.certificate import Citation
from boundcheck.kernel.proof.notation import BadProofError, read_number, read_point


def _point(model: Model, function: Tabled, at: Vec) -> None:
    """Brings in the class's inequalities at one more point."""
    function.at(at)


def _norm(model: Model, point: Vec) -> None:
    model.norm(point)


def _cauchy_schwarz(model: Model, first: Vec, second: Vec) -> None:
    name = f"Cauchy-Schwarz for ({model.name(first)}, {model.name(second)})"
    model.assume(name, model.norm(first) * model.norm(second) - first.dot(second))


def _triangle(model: Model, first: Vec, second: Vec) -> None:
    name = f"the triangle inequality for ({model.name(first)}, {model.name(second)})"
    model.assume(name, model.norm(first) + model.norm(second) - model.norm(first.plus(second)))


def _direction(model: Model, point: Vec, other: Vec) -> None:
    """With a unit vector along the first point, every triangle inequality for it is linear."""
    unit = model.atom(("direction", point), f"direction({model.name(point)})", point.depends)
    model.assume(f"{text(unit)} is a unit vector", unit.dot(unit) - 1, "==")
    model.assume(f"{text(unit)} gives the norm", unit.dot(point) - model.norm(point), "==")
    model.assume(f"{text(unit)} along {model.name(other)}", model.norm(other) - unit.dot(other))


def _lipschitz(model: Model, function: Tabled, first: Vec, second: Vec) -> None:
    is_operator = isinstance(function, TabledOperator)
    if (
        is_operator
        or "lipschitz" not in function.constants
        or not all(map(function.is_on_domain, (first, second)))
    ):
        raise BadProofError(f"{function.name} is not known to be Lipschitz at those points")
    name = f"{function.name} is lipschitz, between ({model.name(first)}, {model.name(second)})"
    rise = function.value(first) - function.value(second)
    model.assume(name, function.constants["lipschitz"] * model.norm(first.minus(second)) - rise)


def _exp_tangent(model: Model, number: Form, at: Form) -> None:
    tangent = scalars.exp(model, at) * (number - at + 1)
    model.assume(
        f"exp({_brief(number)}) is above the tangent at {_brief(at)}", scalars.exp(model, number) - tangent
    )


def _log_tangent(model: Model, number: Form, at: Form) -> None:
    gap = scalars.log(model, at) - scalars.log(model, number)
    model.assume(f"log({_brief(number)}) is below the tangent at {_brief(at)}", gap * at + number - at)


def _brief(number: Form) -> str:
    return short(text(number), "q")


def _function(model: Model, name: str) -> Tabled:
    found = next((each for each in model.noted("functions", Tabled) if each.name == name), None)
    if found is None:
        raise BadProofError(f"the claim reads no function called `{name[:80]}`")
    return found


def _verbatim(model: Model, words: str) -> str:
    return words


RULES: dict[str, tuple[Callable[..., object], tuple[Callable[[Model, str], object], ...]]] = {
    "point": (_point, (_function, read_point)),
    "norm": (_norm, (read_point,)),
    "cauchy-schwarz": (_cauchy_schwarz, (read_point, read_point)),
    "triangle": (_triangle, (read_point, read_point)),
    "direction": (_direction, (read_point, read_point)),
    "lipschitz": (_lipschitz, (_function, read_point, read_point)),
    "exp-tangent": (_exp_tangent, (read_number, read_number)),
    "log-tangent": (_log_tangent, (read_number, read_number)),
    "increasing": (scalars.increasing, (read_number, read_number)),
    "boxes": (boxes.on_a_box, (read_number, _verbatim, _verbatim, _verbatim)),
    "privacy-order": (gaussians.order, (read_number, read_number)),
    "gaussian-tail": (gaussians.tail, (read_number,)),
    "gaussian-profile": (gaussians.profile, (read_number, read_number)),
}


def cite(model: Model, citation: Citation) -> None:
    rule, readers = RULES.get(citation.rule, (None, ()))
    if rule is None or len(readers) != len(citation.arguments):
        raise BadProofError(f"there is no rule `{citation.rule[:80]}` of {len(citation.arguments)} arguments")
    rule(model, *(read(model, each) for read, each in zip(readers, citation.arguments, strict=True)))
