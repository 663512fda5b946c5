"""A problem's expressions as formulas again, so that a guess made on the graph can be shown and saved."""

from collections.abc import Mapping

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Expr, Op

_INFIX = {
    Op.ADD: ("+", 2), Op.VECTOR_ADD: ("+", 2), Op.SUBTRACT: ("-", 2), Op.VECTOR_SUBTRACT: ("-", 2),
    Op.MULTIPLY: ("*", 3), Op.SCALE: ("*", 3), Op.DIVIDE: ("/", 3), Op.VECTOR_DIVIDE: ("/", 3),
    Op.POWER: ("^", 4), Op.LESS: ("<", 1), Op.AT_MOST: ("<=", 1), Op.EQUAL: ("==", 1),
    Op.MIXTURE_ADD: ("+", 2), Op.MIXTURE_SCALE: ("*", 3),
}  # fmt: skip
_CALLED = {
    Op.SQRT: "sqrt", Op.EXP: "exp", Op.LOG: "log", Op.ABS: "abs", Op.FLOOR: "floor", Op.DOT: "dot",
    Op.NORM: "norm", Op.CLIP: "clip", Op.RADIUS: "radius", Op.MAX_NORM: "max_norm", Op.GRADIENT: "grad",
    Op.LENGTH: "len", Op.LINEAR: "linear", Op.SUBGRADIENTS: "grad", Op.RESOLVENT: "resolvent",
    Op.DIAMETER: "diameter", Op.LMO: "lmo",
}  # fmt: skip
_CALLED_WITHOUT_THE_DIMENSION = {
    Op.RIDGE: "ridge", Op.MIXTURE_SUM: "sum", Op.INFIMUM: "infimum", Op.LOWEST_POINT: "argmin",
    Op.ROOT: "root", Op.FIXED_POINT: "fixed_point",
}  # fmt: skip
_ATOM = 5


class UnprintableError(Exception):
    pass


def _is_a_guard(factor: e.Expr) -> bool:
    """The factor of 1 by which the loader tests convexity. It adds that again when the text is read."""
    match factor:
        case e.Apply(op=Op.ADD, operands=(_, e.Apply(op=Op.VALUE, operands=(e.Apply(op=Op.POSED), _)))):
            return True
    return False


class Printer:
    def __init__(self, names: Mapping[Expr, str]) -> None:
        """A part that has a name is printed as that text, which must need no brackets."""
        self._names = names

    def __call__(self, expr: Expr, at_least: int = 0) -> str:
        text, binding = (self._names[expr], _ATOM) if expr in self._names else self._parts(expr)
        return text if binding >= at_least else f"({text})"

    def _parts(self, expr: Expr) -> tuple[str, int]:
        match expr:
            case _ if prox := _prox_of_an_envelope(expr):
                return self._of_the_prox("env" if expr.type is e.Basic.NUMBER else "env_grad", prox), _ATOM
            case e.Apply(op=Op.DOT, operands=(left, right)) if left is right:
                return f"norm({self(left)})^2", 4
            case e.Constant():
                return str(expr.value), _ATOM if expr.value.denominator == 1 and expr.value >= 0 else 2
            case e.Apply(op=Op.MIXTURE_SCALE, operands=(mixture, factor)) if _is_a_guard(factor):
                return self(mixture, _ATOM), _ATOM
            case e.Apply(op=op, operands=(left, right)) if op in _INFIX:
                symbol, binding = _INFIX[op]
                left, right = (right, left) if op in (Op.SCALE, Op.MIXTURE_SCALE) else (left, right)
                joint = symbol if op is Op.POWER else f" {symbol} "
                return (
                    f"{self(left, binding + (binding in (1, 4)))}{joint}{self(right, binding + 1)}",
                    binding,
                )
            case e.Apply(op=Op.POSED | Op.CONSTANT_FUNCTION):
                return self(expr.operands[0], _ATOM), _ATOM
            case e.Apply(op=Op.NOT):
                return f"not {self(expr.operands[0], 1)}", 0
            case e.If():
                return f"{self(expr.if_true, 1)} if {self(expr.test, 1)} else {self(expr.if_false, 1)}", 0
            case e.Logic():
                return f" {expr.how} ".join(self(each, 1) for each in expr.conditions), 0
        return self._atom(expr), _ATOM

    def _call(self, name: str, *arguments: Expr | None) -> str:
        return f"{name}({', '.join(self(each) for each in arguments if each)})"

    def _of_the_prox(self, name: str, prox: e.Prox) -> str:
        call = self._call(name, prox.function, prox.point, prox.step)
        return f"{call[:-1]}, within={self(prox.within)})" if prox.within else call

    def over(self, name: str, function: Expr, within: Expr | None = None) -> str:
        """A call that ranges over a set. Only `root` does not take the domain unasked."""
        call = self._call(name, function)
        if within is None or (_is_the_domain(within) and name != "root"):
            return call
        return f"{call[:-1]}, within={self(within)})"

    def _atom(self, expr: Expr) -> str:
        match expr:
            case e.Unknown() | e.Variable():
                return expr.name
            case e.Apply():
                return self._applied(expr)
            case e.Listed():
                return f"[{', '.join(map(self, expr.entries))}]"
            case e.Loop():
                return f"({self._generator(expr)})"
            case e.Reduce(sequence=e.Loop() as loop) if loop not in self._names:
                return f"{expr.how}({self._generator(loop)})"
            case e.Reduce():
                return self._call(expr.how, expr.sequence)
            case e.Prox():
                return self._of_the_prox("prox", expr)
            case e.Argmin():
                return self.over("argmin", expr.function, expr.within)
            case e.Expectation() | e.Worst():
                call = self._call("E" if isinstance(expr, e.Expectation) else "worst", expr.value)
                return f"{call[:-1]}, given={self(expr.given)})" if expr.given else call
            case e.OverPairs():
                return self._call(f"{expr.how}_pair", expr.value)
            case e.Trajectory():
                is_second = any(getattr(part, "second", False) for part in expr.parts())
                return ("path" if expr.name == "w" else expr.name) + "2" * is_second
            case e.Examples() | e.Drawn() | e.Counts():
                return {e.Examples: "S", e.Drawn: "drawn", e.Counts: "counts"}[type(expr)] + "2" * expr.second
            case e.Differing():
                return "added" if expr.second else "removed"
            case e.Hit():
                return "hit"
            case e.Uniform(label="random_t"):
                return expr.label
        raise UnprintableError

    def _applied(self, expr: e.Apply) -> str:
        match expr.op, expr.operands:
            case Op.ORIGIN, _:
                return "zero"
            case Op.AVERAGE, (_, weights):
                return "F_S" + "2" * weights.second if isinstance(weights, e.Counts) else "F"
            case Op.VALUE | Op.OPERATOR_VALUE, (function, point):
                return self._call(self(function, _ATOM), point)
            case Op.INDEX, (sequence, position):
                return f"{self(sequence, _ATOM)}[{self(position)}]"
            case Op.SLICE, (sequence, start, stop):
                return f"{self(sequence, _ATOM)}[{self(start)}:{self(stop)}]"
            case Op.PROJECT, (point, onto):
                return self._call("project", point, None if _is_the_domain(onto) else onto)
            case op, (first, _, *within) if op in _CALLED_WITHOUT_THE_DIMENSION:
                return self.over(_CALLED_WITHOUT_THE_DIMENSION[op], first, *within)
            case Op.LOG1P, (number,):
                return f"log(1 + {self(number, 3)})"
            case Op.RANGE, (start, stop, step):
                is_plain = isinstance(step, e.Constant) and step.value == 1
                is_from_zero = is_plain and isinstance(start, e.Constant) and not start.value
                return self._call("range", None if is_from_zero else start, stop, None if is_plain else step)
        if expr.op not in _CALLED:
            raise UnprintableError
        return self._call(_CALLED[expr.op], *expr.operands)

    def _generator(self, loop: e.Loop) -> str:
        clauses, body = "", loop
        while True:
            clauses += f" for {body.name} in {self(body.over, 1)}" + (
                f" if {self(body.test, 1)}" if body.test else ""
            )
            if not (body.flatten and isinstance(body.body, e.Loop)):
                return self(body.body, 1) + clauses
            body = body.body


def _is_the_domain(region: Expr) -> bool:
    return isinstance(region, e.Unknown) and region.name == "W"


def _prox_of_an_envelope(expr: Expr) -> e.Prox | None:
    """If the expression is what `env` or `env_grad` is written out as."""
    match expr:
        case e.Apply(op=Op.VECTOR_DIVIDE, operands=(move, step)):
            prox = _prox_of_a_move(move)
            return prox if prox and prox.step is step else None
        case e.Apply(op=Op.ADD, operands=(e.Apply(op=Op.VALUE) as value, e.Apply(op=Op.DIVIDE) as cost)):
            match cost.operands:
                case e.Apply(op=Op.DOT, operands=(move, other)), e.Apply(
                    op=Op.MULTIPLY, operands=(e.Constant(value=2), step)
                ):
                    prox = _prox_of_a_move(move)
                    is_own = (
                        prox and other is move and (prox.step, prox.function, prox) == (step, *value.operands)
                    )
                    return prox if is_own else None
    return None


def _prox_of_a_move(move: Expr) -> e.Prox | None:
    match move:
        case e.Apply(op=Op.VECTOR_SUBTRACT, operands=(point, e.Prox() as prox)) if prox.point is point:
            return prox
    return None
