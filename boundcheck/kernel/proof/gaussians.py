"""Privacy measures of a mechanism that is one Gaussian release, or is at least as private as one.

A Gaussian release is known by its shift, the sensitivity over the noise. Composing adds the squared shifts.
Sampling can only hide the record: given the batches, the outputs are those of a release with no sampling.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.model import Fact, Model, NoReadingError
from boundcheck.kernel.gram.names import short, text
from boundcheck.kernel.proof import scalars
from boundcheck.kernel.proof.notation import BadProofError
from boundcheck.kernel.proof.scalars import ONE
from boundcheck.kernel.proof.signs import is_whole

ReadNumber = Callable[[e.Expr], Form]


class Shift(NamedTuple):
    size: Form
    is_exact: bool = True
    """Otherwise the mechanism is only at least as private."""


class Measured(NamedTuple):
    """`dp_epsilon` or `dp_delta` of a Gaussian. It grows with the shift and falls with the argument."""

    name: str
    shift: Form
    argument: Form


def measure(model: Model, expr: e.Measure, read: ReadNumber) -> Form:
    shift, is_exact = _shift(model, expr.mechanism, read)
    argument = read(expr.argument) if expr.argument else ONE
    if shift.coefficient is None or argument.coefficient is None or argument.depends:
        raise NoReadingError("a privacy measure whose numbers are not all parameters")
    needs = {
        "dp_epsilon": [Fact(argument, ">"), Fact(1 - argument)],
        "dp_delta": [Fact(argument)],
        "renyi": [Fact(argument - 1, ">")],
        "zcdp": [],
    }
    if expr.name not in needs:
        raise NoReadingError(f"`{expr.name}`")
    for fact in needs[expr.name]:
        model.require(fact, f"`{expr.name}`")
    value = argument * shift * shift / 2
    if expr.name in ("dp_epsilon", "dp_delta"):
        name = f"{expr.name}(gaussian(1, {text(shift)}), {text(argument)})"
        value = model.number(("a Gaussian's", expr.name), name, shift, argument)
        model.known["measured", value] = Measured(expr.name, shift, argument)
        model.assume(f"{text(value)} >= 0", value)
    if is_exact:
        return value
    # Each reading has a symbol of its own, since unlike mechanisms may have one bound.
    own = model.parameter(("a sampled measure", len(model.symbols)), f"{expr.name}(sampled)")
    model.assume(f"{text(own)} >= 0", own)
    model.assume(f"sampling can only lower {text(own)}", value - own)
    return own


def _shift(model: Model, expr: e.Expr, read: ReadNumber) -> Shift:
    if not isinstance(expr, e.Release):
        raise NoReadingError("a mechanism that is chosen or looked up")
    given = dict(expr.arguments)
    words = {key: each.text for key, each in given.items() if isinstance(each, e.Word)}
    if expr.name not in ("gaussian", "subsampled_gaussian", "compose", "noisy_sgd") or "group" in given:
        raise NoReadingError(f"the mechanism `{expr.name}`" + " on a group" * ("group" in given))
    numbers = {key: read(each) for key, each in given.items() if key != "m" and key not in words}
    for key, number in numbers.items():
        if number.coefficient is None or number.depends:
            raise NoReadingError(f"a `{key}` that is not a parameter")
        model.require(
            Fact(number, ">" if key in ("noise_std", "noise_multiplier", "n") else ">="), f"`{key}`"
        )
        if key in ("times", "n", "steps", "epochs") and not is_whole(model, number):
            raise NoReadingError(f"a value of `{key}` that is not plainly whole")
    model.require(Fact(1 - numbers.get("rate", ONE)), "`rate`")
    if expr.name == "noisy_sgd":
        return _of_training(model, numbers, words)
    if expr.name == "compose":
        parts = given["m"].entries if isinstance(given["m"], e.Listed) else (given["m"],)
        shifts = [_shift(model, each, read) for each in parts]
        total = Form().plus(*(each.size * each.size for each in shifts)) * numbers.get("times", ONE)
        return Shift(scalars.root(model, total, 2), all(each.is_exact for each in shifts))
    return Shift(model.divide(numbers["sensitivity"], numbers["noise_std"]), numbers.get("rate", ONE) == ONE)


def _of_training(model: Model, numbers: Mapping[str, Form], words: Mapping[str, str]) -> Shift:
    clip, sampling = numbers.get("clip", ONE), words["sampling"]
    model.require(Fact(clip, ">"), "`clip`")
    noise = numbers["noise_std"] if "noise_std" in numbers else numbers["noise_multiplier"] * clip
    step = model.divide(clip * (2 if words["adjacency"] == "replace" else 1), noise)
    rate = numbers["rate"] if "rate" in numbers else model.divide(numbers["batch"], numbers["n"])
    model.require(Fact(rate, ">"), "`batch`")
    model.require(Fact(1 - rate), "`batch`")
    if sampling != "poisson" and not is_whole(model, numbers["batch"]):
        raise NoReadingError("a value of `batch` that is not plainly whole")
    batches = model.divide(ONE, rate)
    if "epochs" in numbers and not is_whole(model, batches):
        raise NoReadingError("`epochs` with batches that do not plainly divide the data")
    releases = numbers["steps"] if "steps" in numbers else numbers["epochs"] * batches
    if sampling == "shuffle" and is_whole(model, batches) and is_whole(model, releases * rate):
        # One batch of each epoch holds the record.
        releases *= rate
    return Shift(step * scalars.root(model, releases, 2), rate == ONE)


def measured(model: Model, value: Form) -> Measured | None:
    return cast(Measured | None, model.known.get(("measured", value)))


def _measured(model: Model, value: Form, name: str = "") -> Measured:
    if (found := measured(model, value)) is None or name not in ("", found.name):
        raise BadProofError(f"{text(value)[:200]} is not the right measure of a Gaussian release")
    return found


def _delta(model: Model, shift: Form, epsilon: Form) -> Form:
    """Of the best test, which is a threshold on the output."""
    model.require(Fact(shift, ">"), "the Gaussian profile")
    model.require(Fact(epsilon), "the Gaussian profile")
    cut = model.divide(epsilon, shift)
    first, second = (scalars.normal_cdf(model, shift * side / 2 - cut) for side in (1, -1))
    return first - scalars.exp(model, epsilon) * second


def profile(model: Model, value: Form, epsilon: Form) -> str:
    """`dp_epsilon` is above the epsilon just if its delta is too large. `dp_delta` has its own epsilon."""
    own, name = _measured(model, value), f"the Gaussian profile for {text(value)}"
    if own.name == "dp_delta":
        return model.assume(name, _delta(model, own.shift, own.argument) - value, "==")
    excess = _delta(model, own.shift, epsilon) - own.argument
    slope = scalars.slope(model, "profile", value, epsilon)
    return model.assume(f"{name}, at {short(text(epsilon), 'q')}", epsilon - value + slope * excess, "==")


def tail(model: Model, value: Form) -> str:
    """The privacy loss is normal, so t deviations above its mean have a chance of at most exp(-t^2 / 2)."""
    _, shift, delta = _measured(model, value, "dp_epsilon")
    depth = scalars.root(model, scalars.log(model, model.divide(ONE, delta)) * 2, 2)
    return model.assume(
        f"the Gaussian tail bound for {text(value)}", shift * shift / 2 + shift * depth - value
    )


def order(model: Model, smaller: Form, larger: Form) -> str:
    """If either gap is negative, its slope can be as steep as the fact needs."""
    first = _measured(model, smaller)
    second = _measured(model, larger, first.name)
    gaps = {"shift": first.shift - second.shift, "argument": second.argument - first.argument}
    rises = (scalars.slope(model, key, smaller, larger) * gap for key, gap in gaps.items() if gap)
    return model.assume(f"{text(smaller)} against {text(larger)}", (larger - smaller).plus(*rises))
