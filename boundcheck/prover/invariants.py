"""Invariants guessed from a problem's graph."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from boundcheck.kernel import expressions as e
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Basic, Expr, Op
from boundcheck.kernel.problem import Problem
from boundcheck.language.hints import HintedProblem
from boundcheck.language.printing import Printer, UnprintableError

Guess = tuple[str, ...]
_OF_A_RUN = {e.Trajectory, e.Drawn}
_SOLUTIONS, _MOST_COMPARATORS = (Op.LOWEST_POINT, Op.ROOT, Op.FIXED_POINT), 2


def guesses(hinted: HintedProblem) -> list[Guess]:
    found: list[Guess] = []
    with suppress(UnprintableError):
        guesser = _Guesser(hinted)
        kinds = (guesser.telescoped, guesser.itself)
        usual = kinds[:: -1 if _decays(hinted.problem.claim.rhs) else 1]
        for kind in (guesser.distances, *usual, guesser.contractions):
            with suppress(UnprintableError):
                found.extend(kind())
    return list(dict.fromkeys(found))


class _Guesser:
    def __init__(self, hinted: HintedProblem) -> None:
        self._problem, self._claim, self._lets = hinted.problem, hinted.problem.claim, hinted.lets
        self._text = Printer(hinted.lets)
        self._runs = [part for part in self._problem.parts if isinstance(part, e.Trajectory)]
        entries = (
            sort.entry if isinstance(sort, sorts.Several) else sort
            for sort in self._problem.unknowns.values()
        )
        self._constants = {
            word: name
            for sort in entries
            if isinstance(sort, sorts.Function)
            for word, name in sort.classes.items()
        }

    def itself(self) -> Iterator[Guess]:
        claim = self._claim
        yield (f"{self._text(claim.lhs)} {claim.relation} {self._text(claim.rhs)}",)

    def distances(self) -> Iterator[Guess]:
        """A bound on a difference of losses is the Lipschitz constant times one on a distance."""
        lhs, slope = self._claim.lhs, self._constants.get("lipschitz")
        is_population = e.Independent in self._problem.forms
        points = [part.args[1] for part in lhs.parts() if _is(part, Op.VALUE) and not part.args[1].levels]
        points = [point for point in dict.fromkeys(points) if e.Trajectory in point.forms]
        if not slope or not (is_population or len({run.run for run in self._runs}) > 1):
            return

        def distance(first: str, second: str) -> str:
            inner = f"norm({first} - {second})"
            inner = f"E({inner})" if e.Drawn in self._problem.forms else inner
            return f"worst_pair({inner})" if is_population else inner

        last, bound = distance("path[T]", "path2[T]"), f"{self._text(self._claim.rhs, 3)} / {slope}"
        usual = [f"{last} <= 2 * {slope} / n * sum(eta)"]
        if modulus := self._constants.get("strongly_convex"):
            usual.append(f"{last} <= 2 * {slope} / ({modulus} * n)")
        if points and all(_is(point, Op.INDEX) for point in points):
            yield (f"{last} <= {bound}",)
        elif points:
            yield from (
                (each, f"{distance('w', 'w2')} <= {bound}")
                for each in (f"{last} <= 2 * {slope} / n * T * max(eta)", *usual)
            )
        if points:
            yield from ((each,) for each in usual)

    def telescoped(self) -> Iterator[Guess]:
        """Where the bound reads a potential at the start, what is left of it at time T is taken off."""
        claim = self._claim
        if not self._runs:
            return
        start = self._runs[0].run.init[0][1]
        is_pathwise = isinstance(claim.lhs, e.Worst) and claim.lhs.given is None
        for states in self._states():
            spent = {}
            for part in (each for side in (claim.rhs, claim.lhs) for each in _outermost(side, start)):
                now = _moved(part, start, states, self._lets)
                now = f"E({now})" if self._runs[0].varies and not is_pathwise else now
                spent[part] = f"({self._text(part)} - {now})"
            for chosen in dict.fromkeys((tuple(spent), *((part,) for part in spent))):
                text = Printer(_without(self._lets, chosen) | {part: spent[part] for part in chosen})
                if chosen and isinstance(claim.lhs, e.Worst) and is_pathwise:
                    yield (f"worst({text(claim.lhs.value, 2)} - {text(claim.rhs, 3)}) <= 0",)
                elif chosen:
                    yield (f"{text(claim.lhs)} <= {text(claim.rhs)}",)

    def contractions(self) -> Iterator[Guess]:
        """Where the bound decays, the left side or a distance may shrink at that rate from its start."""
        claim, text = self._claim, self._text
        factors = [(factor, power) for factor, power in _factors(claim.rhs) if _decays(factor)]
        if not factors or len({run.run for run in self._runs}) != 1:
            return
        rate = "".join(f" {'*' if power > 0 else '/'} {text(factor, 4)}" for factor, power in factors)
        last = [part for part in claim.lhs.parts() if _is_the_last_state(part)]
        first = Printer(_without(self._lets, tuple(last)) | {at: f"{text(at.args[0])}[0]" for at in last})
        if last:
            yield (f"{text(claim.lhs)} <= {first(claim.lhs, 3)}{rate}",)
        for point in comparators(self._problem):
            for exponent in ("^2", ""):
                sizes = (f"norm(path[{time}] - {text(point, 3)}){exponent}" for time in "T0")
                now, start = (f"E({each})" if self._runs[0].varies else each for each in sizes)
                yield (f"{now} <= {start}{rate}",)

    def _states(self) -> list[str]:
        others = [name for name, line in self._runs[0].run.init[1:] if line.type is Basic.POINT]
        return [f"{name}[T]" for name in ("path", *others)]


def comparators(problem: Problem) -> list[Expr]:
    """The first few fixed points that the claim names."""
    named = (
        part
        for part in problem.parts
        if isinstance(part, e.Unknown | e.Argmin) or any(_is(part, op) for op in _SOLUTIONS)
    )
    fixed = (part for part in named if not part.levels and e.Trajectory not in part.forms)
    return [part for part in fixed if part.type is Basic.POINT][:_MOST_COMPARATORS]


def _factors(expr: Expr, power: int = 1) -> Iterator[tuple[Expr, int]]:
    """Each with 1 above the line, and -1 below it."""
    if _is(expr, Op.MULTIPLY) or _is(expr, Op.DIVIDE):
        yield from _factors(expr.args[0], power)
        yield from _factors(expr.args[1], -power if _is(expr, Op.DIVIDE) else power)
    else:
        yield expr, power


def _is_the_last_state(expr: Expr) -> bool:
    match expr:
        case e.Apply(op=Op.INDEX, operands=(e.Trajectory(run=run), time)):
            return time is run.steps
    return False


def _decays(bound: Expr) -> bool:
    """Whether T stands in an exponent."""
    powers = (part for part in bound.parts() if _is(part, Op.EXP) or _is(part, Op.POWER))
    return any("T" in part.args[-1].reads for part in powers)


def _is(expr: Expr, op: Op) -> bool:
    return isinstance(expr, e.Apply) and expr.op is op


def _without(lets: Mapping[Expr, str], parts: tuple[Expr, ...]) -> dict[Expr, str]:
    return {let: name for let, name in lets.items() if not set(parts) & set(let.parts())}


def _squared(expr: Expr) -> Expr | None:
    """The point whose squared norm this is, however it is spelled."""
    match expr:
        case e.Apply(op=Op.POWER, operands=(e.Apply(op=Op.NORM) as norm, e.Constant(value=2))):
            return norm.operands[0]
        case e.Apply(op=Op.MULTIPLY, operands=(e.Apply(op=Op.NORM) as norm, other)) if other is norm:
            return norm.operands[0]
        case e.Apply(op=Op.DOT, operands=(point, other)) if other is point:
            return point
    return None


def _outermost(expr: Expr, start: Expr) -> Iterator[Expr]:
    """The potentials in it: a squared distance from the start, and a value or an envelope there."""
    if expr.type is not Basic.NUMBER or expr.levels:
        return
    point, parts = _squared(expr), expr.parts()
    is_fixed = not expr.forms & _OF_A_RUN or all(
        _is_start(each, start) for each in parts if _is(each, Op.INDEX)
    )
    is_envelope = (
        _is(expr, Op.ADD) and _is(expr.args[0], Op.VALUE) and isinstance(expr.args[0].args[1], e.Prox)
    )
    reads_start = any(_is_start(each, start) for each in parts)
    if is_fixed and (point or ((is_envelope or _is(expr, Op.VALUE)) and reads_start)):
        yield expr
    elif isinstance(expr, e.Apply):
        yield from (each for operand in expr.operands for each in _outermost(operand, start))


def _is_start(expr: Expr, start: Expr) -> bool:
    match expr:
        case e.Apply(op=Op.INDEX, operands=(e.Trajectory(name="w"), e.Constant(value=0))):
            return True
    return expr is start


def _moved(potential: Expr, start: Expr, state: str, lets: Mapping[Expr, str]) -> str:
    starts = tuple(each for each in potential.parts() if _is_start(each, start))
    if not starts and (point := _squared(potential)):
        return f"norm({state} - {Printer(lets)(point, 3)})^2"
    return Printer(_without(lets, starts) | dict.fromkeys(starts, state))(potential, 3)
