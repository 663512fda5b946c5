"""A formula as LaTeX, so that a report can typeset it beside the source's own statement."""

import ast
import re

from boundcheck.language.functions import FUNCTIONS, LATER_SPELLINGS
from boundcheck.language.syntax import ParsedFormula, name_of

_LOGIC, _COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(6)
_GREEK = frozenset({
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "lambda", "mu", "nu", "xi",
    "pi", "rho", "sigma", "tau", "phi", "chi", "psi", "omega",
    "Gamma", "Delta", "Theta", "Lambda", "Sigma", "Psi", "Omega",
})  # fmt: skip
_NAMES = {
    "eps": r"\varepsilon", "lam": r"\lambda", "inf": r"\infty", "zero": r"\mathbf{0}", "w2": "w'", "S2": "S'",
    "F_S": "F_S", "F_S2": "F_{S'}", "Z": r"\mathcal{Z}", "random_t": "r",
}  # fmt: skip
_INDEXED = {"path": "w", "path2": "w'", "drawn": "f", "drawn2": "f'"}
_RELATIONS = {ast.LtE: r"\le", ast.GtE: r"\ge", ast.Lt: "<", ast.Gt: ">", ast.Eq: "=", ast.NotEq: r"\ne"}
_RELATIONS |= {ast.In: r"\in", ast.NotIn: r"\notin"}
_LOOPS = {
    "sum": r"\sum",
    "prod": r"\prod",
    "max": r"\max",
    "min": r"\min",
    "all": r"\forall",
    "any": r"\exists",
}
_INFORMATION = {
    "entropy": ("H", ""), "info": ("I", "; "),
    "kl": (r"\mathrm{KL}", r" \,\|\, "), "tv": (r"\mathrm{TV}", ", "),
}  # fmt: skip
_CHANCE = {"E": r"\mathbb{E}", "Pr": r"\Pr", "Var": r"\operatorname{Var}"}


def name_latex(name: str) -> str:
    if name in _NAMES:
        return _NAMES[name]
    stem = name.rstrip("0123456789")
    digits = name[len(stem) :]
    if stem in _GREEK or len(stem) == 1:
        return ("\\" * (stem in _GREEK) + stem) + (f"_{{{digits}}}" if digits else "")
    return r"\mathrm{" + name.replace("_", r"\_") + "}"


def formula_latex(formula: ParsedFormula) -> str:
    write = _Writer(formula).write
    body, target = write(formula.tree), name_latex(formula.target)
    for index in formula.indices:
        target = f"{{{target}}}_{{{write(index)}}}"
    return rf"{target} \leftarrow {body}" if formula.target else body


class _Writer:
    def __init__(self, formula: ParsedFormula) -> None:
        self._formula = formula

    def write(self, tree: ast.expr, at_least: int = _LOGIC) -> str:
        text, binding = self._bound(tree)
        return text if binding >= at_least else rf"\left({text}\right)"

    def _list(self, trees: list[ast.expr]) -> str:
        return ", ".join(map(self.write, trees))

    def _chance(self, name: str, arguments: list[ast.expr], given: list[str]) -> tuple[str, int]:
        parts = [self._list(arguments)] if name == "Pr" else map(self.write, arguments)
        return rf"{_CHANCE[name]}\left[" + r" \mid ".join([*parts, *given]) + r"\right]", _ATOM

    def _bound(self, tree: ast.expr) -> tuple[str, int]:
        """The LaTeX, and how tightly it binds."""
        match tree:
            case ast.Constant(str() | bool() as word):
                return r"\mathrm{" + str(word).replace("_", r"\_") + "}", _ATOM
            case ast.Constant():
                mantissa, _, exponent = self._formula.spelled(tree).replace("_", "").lower().partition("e")
                power = rf"{mantissa} \cdot 10^{{{int(exponent or 0)}}}".removeprefix(r"1 \cdot ")
                return (power, _PRODUCT) if exponent else (mantissa, _ATOM)
            case ast.Name():
                return name_latex(name_of(tree)), _ATOM
            case ast.BinOp():
                return self._arithmetic(tree)
            case ast.UnaryOp(operator, operand):
                sign = {ast.USub: "-", ast.UAdd: "+"}.get(type(operator), r"\neg ")
                return sign + self.write(operand, _PRODUCT), _SUM
            case ast.BoolOp(operator, operands):
                word = r" \land " if isinstance(operator, ast.And) else r" \lor "
                return word.join(self.write(part, _COMPARISON) for part in operands), _LOGIC
            case ast.Compare(left, operators, others):
                links = (
                    f"{_RELATIONS[type(op)]} {self.write(side, _SUM)}"
                    for op, side in zip(operators, others, strict=True)
                )
                return " ".join([self.write(left, _SUM), *links]), _COMPARISON
            case ast.IfExp(test, if_true, if_false):
                first, second = self.write(if_true, _SUM), self.write(if_false, _SUM)
                return rf"{first} \text{{ if }} {self.write(test)} \text{{, else }} {second}", _LOGIC
            case ast.Subscript(ast.Name("E" | "Pr" as name), index):
                return self._chance(name, index.elts if isinstance(index, ast.Tuple) else [index], [])
            case ast.Subscript(sequence, index):
                stem = _INDEXED.get(getattr(sequence, "id", "")) or self.write(sequence, _ATOM)
                return f"{{{stem}}}_{{{self.write(index)}}}", _ATOM
            case ast.Slice(lower, upper):
                return ":".join(self.write(end) if end else "" for end in (lower, upper)), _ATOM
            case ast.GeneratorExp(entry, loops) | ast.ListComp(entry, loops):
                return rf"\left({self.write(entry)}\right)_{{{self._loops(loops)}}}", _ATOM
            case ast.Call():
                return self._call(tree)
        return rf"\left({self._list(getattr(tree, 'elts', []))}\right)", _ATOM

    def _arithmetic(self, tree: ast.BinOp) -> tuple[str, int]:
        left, right = tree.left, tree.right
        match tree.op:
            case ast.Add():
                return f"{self.write(left, _SUM)} + {self.write(right, _SUM)}", _SUM
            case ast.Sub():
                return f"{self.write(left, _SUM)} - {self.write(right, _SUM + (not _is_loop(right)))}", _SUM
            case ast.Mult():
                second = self.write(right, _SUM if _is_loop(right) else _PRODUCT)
                sign = r" \cdot " if re.match(r"\{?[\d.]|\\frac", second) else r"\, "
                return self.write(left, _PRODUCT) + sign + second, _SUM if _is_loop(right) else _PRODUCT
            case ast.Pow():
                is_ratio = isinstance(right, ast.BinOp) and isinstance(right.op, ast.Div)
                parts = (
                    [self.write(side, _POWER) for side in (right.left, right.right)]
                    if isinstance(right, ast.BinOp) and is_ratio
                    else [self.write(right)]
                )
                return f"{{{self.write(left, _ATOM)}}}^{{{'/'.join(parts)}}}", _POWER
            case ast.Mod():
                return rf"{self.write(left, _POWER)} \bmod {self.write(right, _POWER)}", _SUM
        fraction = rf"\frac{{{self.write(left)}}}{{{self.write(right)}}}"
        return (
            (fraction, _POWER)
            if isinstance(tree.op, ast.Div)
            else (rf"\left\lfloor {fraction}\right\rfloor", _ATOM)
        )

    def _loops(self, loops: list[ast.comprehension]) -> str:
        parts = []
        for loop in loops:
            target = self.write(loop.target)
            match loop.iter:
                case ast.Call(ast.Name("range"), [stop]):
                    parts.append(f"{target} < {self.write(stop)}")
                case ast.Call(ast.Name("range"), [start, stop]):
                    parts.append(rf"{self.write(start)} \le {target} < {self.write(stop)}")
                case _:
                    parts.append(rf"{target} \in {self.write(loop.iter)}")
            parts += map(self.write, loop.ifs)
        return r",\, ".join(parts)

    def _call(self, tree: ast.Call) -> tuple[str, int]:
        name = getattr(tree.func, "id", "")
        name = LATER_SPELLINGS.get(name, name)
        named = {keyword.arg or "": self.write(keyword.value) for keyword in tree.keywords}
        if _is_loop(tree):
            loop = tree.args[0]
            assert isinstance(loop, ast.GeneratorExp)
            operator = _LOOPS.get(name, r"\operatorname{mean}")
            body = self.write(loop.elt, _SUM if _is_loop(loop.elt) else _PRODUCT)
            return rf"{operator}_{{{self._loops(loop.generators)}}} {body}", _SUM
        if (
            name in ("sum", "prod", "max", "min")
            and len(tree.args) == 1
            and isinstance(tree.args[0], ast.Name)
        ):
            return rf"{_LOOPS[name]}_{{j}} {{{self.write(tree.args[0])}}}_{{j}}", _PRODUCT
        if name in _CHANCE:
            return self._chance(name, tree.args, list(named.values()))
        if name in _INFORMATION and len(tree.args) + len(named) - ("knowing" in named) == 1 + (
            name != "entropy"
        ):
            head, between = _INFORMATION[name]
            known = rf" \mid {named.pop('knowing')}" if "knowing" in named else ""
            return (
                rf"{head}\left({between.join([*map(self.write, tree.args), *named.values()])}{known}\right)",
                _ATOM,
            )
        if name == "norm" and len(tree.args) + len(named) == 2 and tree.args:
            order = named.get("p") or self.write(tree.args[-1])
            return rf"\left\|{self.write(tree.args[0])}\right\|_{{{order}}}", _ATOM
        if name == "project" and len(tree.args) + ("onto" in named) == 2:
            onto = named.get("onto") or self.write(tree.args[1])
            return rf"\Pi_{{{onto}}}\left({self.write(tree.args[0])}\right)", _ATOM
        function = FUNCTIONS.get(name)
        if (
            function
            and function.latex
            and not named
            and len(tree.args) == len(function.parameters) - len(function.optional)
        ):
            return re.sub(r"<(\d)>", lambda slot: self.write(tree.args[int(slot[1])]), function.latex), _ATOM
        arguments = [
            *map(self.write, tree.args),
            *(f"{name_latex(key)} = {value}" for key, value in named.items()),
        ]
        head = name_latex(name) if name else self.write(tree.func, _ATOM)
        return rf"{head}\left({', '.join(arguments)}\right)", _ATOM


def _is_loop(tree: ast.expr) -> bool:
    match tree:
        case ast.Call(ast.Name(name), [ast.GeneratorExp()]):
            return name in _LOOPS or name == "mean"
    return False
