"""Formulas as people paste them, rewritten in Python's expression syntax."""

import re
import unicodedata
from dataclasses import dataclass

LAMBDA = "lambda__"
"""Stands for the name `lambda`, which Python's parser would not accept."""

SUPERSCRIPT = "superscript__"
"""A superscript binds more tightly than `^`, as a method call does, and is parsed as one."""

_SYMBOLS = {
    "^": "**", "≤": "<=", "⩽": "<=", "≦": "<=", "≥": ">=", "⩾": ">=", "≧": ">=", "≠": "!=",
    "−": "-", "–": "-", "‐": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "∙": "*", "∗": "*", "÷": "/",
    "∕": "/", "⁄": "/", "∞": " inf ", "½": "(1/2)", "¼": "(1/4)", "¾": "(3/4)", "∈": " in ",
}  # fmt: skip
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NAME = rf"[^\W\d{_SUPERSCRIPTS}½¼¾][^\W{_SUPERSCRIPTS}½¼¾]*"
_NUMBER = r"(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][+−-]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""(?P<space>[\s\u200b\ufeff]+)|(?P<number>{_NUMBER})|(?P<name>{_NAME})
    |(?P<text>"[\w -]*"|(?<![\w)\]])'[\w -]*')|(?P<power>⁻?[{_SUPERSCRIPTS}]+)
    |(?P<root>√\s*(?:(?P<radicand>{_NUMBER}|{_NAME})(?![\w.(\[]))?)|(?P<symbol>[<>=!]=|=[<>]|<>|.)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = frozenset({"and", "or", "not", "if", "else", "for", "in"})
_PLAIN_SYMBOLS = frozenset(("<=", ">=", "==", "!=", *"+-*/%<>=()[],:"))
_LATEX = {
    "frac": "(a) / (b)", "sqrt": "sqrt(x)", "le": "<=", "leq": "<=", "ge": ">=", "geq": ">=", "cdot": "*",
    "times": "*", "sum": "sum(eta[t] for t in range(T))", "nabla": "grad(f, w)", "mathbb": "E(x)",
    "|": "norm(x)", "lVert": "norm(x)", "langle": "dot(x, y)", "left": "(", "right": ")",
}  # fmt: skip

MEASURES_ON_PAPER = {
    **dict.fromkeys(("H", "entropy"), "entropy(X), entropy([X, Y]) or entropy(X, knowing=Y)"),
    **dict.fromkeys(("I", "MI", "info", "mutual_information"), "info(X, Y) or info(X, Y, knowing=Z)"),
    **dict.fromkeys(("KL", "D_KL", "kl"), "kl(p, q)"),
}


class SpellingError(Exception):
    def __init__(self, column: int, problem: str, remedy: str) -> None:
        super().__init__(problem)
        self.column, self.problem, self.remedy = column, problem, remedy


@dataclass(frozen=True)
class Respelled:
    python: str
    columns: tuple[int, ...]
    """For each character of `python`, where it came from."""


def plain_name(name: str) -> str:
    """Greek letters spelled out, and subscripts and styled letters made plain."""
    return "".join(map(_plain_letter, unicodedata.normalize("NFKC", name).replace("∆", "Δ")))


def _plain_letter(letter: str) -> str:
    words = unicodedata.name(letter, "").split()
    if words[:1] != ["GREEK"] or len(words) != 4 or words[2] != "LETTER":
        return letter
    spelled = words[3].lower().replace("lamda", "lambda")
    return spelled.capitalize() if words[1] == "CAPITAL" else spelled


def respell(text: str) -> Respelled:
    pieces: list[str] = []
    columns: list[int] = []
    operand: re.Match[str] | None = None
    # Keyboards offer the increment sign for a capital delta.
    for token in _TOKEN.finditer(text.replace("∆", "Δ")):
        kind = token.lastgroup
        if kind != "space":
            is_word = kind in ("number", "name") and token[0] not in _KEYWORDS
            after_number = operand is not None and operand.lastgroup != "name" and operand[0] not in ")]"
            if operand and (is_word or kind == "root" or (token[0] == "(" and after_number)):
                raise _missing_product(operand, token)
            ends_operand = is_word or kind == "power" or token[0] in (")", "]") or token["radicand"]
            operand = token if ends_operand else None
        piece = _rewrite(token, text)
        pieces.append(piece)
        columns.extend([token.start()] * len(piece))
    return Respelled("".join(pieces), (*columns, len(text)))


def _missing_product(left: re.Match[str], right: re.Match[str]) -> SpellingError:
    product = f"{left[0]} * {right[0]}".replace("(", "(...)").replace(") *", "(...) *", left[0] == ")")
    return SpellingError(
        right.start(),
        f"`{right[0]}` follows `{left[0]}` with no operator",
        f"Write a product with its sign, {product}, and a function with its brackets, as in log(n).",
    )


def _rewrite(token: re.Match[str], text: str) -> str:
    written = token[0]
    match token.lastgroup:
        case "space":
            return " "
        case "number":
            if re.match(r"0[0-9]", written):
                raise SpellingError(
                    token.start(),
                    f"the number `{written}` starts with a 0",
                    "Write numbers without separators, and with a decimal point: 1000, 0.05.",
                )
            return written.replace("−", "-")
        case "name" | "text":
            name = plain_name(written)
            if not name.isascii():
                raise SpellingError(
                    token.start(), f"`{written}` is not a plain name", "Use ASCII or Greek letters."
                )
            return LAMBDA if name == "lambda" else name
        case "power":
            return f" .{SUPERSCRIPT}({unicodedata.normalize('NFKC', written).replace('−', '-')})"
        case "root":
            if token["radicand"]:
                return f"sqrt({respell(token['radicand']).python})"
            if text[token.end() : token.end() + 1] != "(":
                raise SpellingError(token.start(), "the reach of `√` is not clear", "Write sqrt(...).")
            return "sqrt"
    if written in _PLAIN_SYMBOLS:
        return written
    if written in _SYMBOLS:
        return _SYMBOLS[written]
    raise SpellingError(
        token.start(), *_foreign_symbol(written, text[: token.start()], text[token.start() :])
    )


def _enclosing_measure(before: str) -> str | None:
    """Inside H(X | Y), I(X; Y) or KL(p || q), after the first argument."""
    opened = re.search(r"(\w+)\((?:[^()|]|\([^()]*\))*[\w)\]]\s*$", before)
    return MEASURES_ON_PAPER.get(opened[1]) if opened else None


def _foreign_symbol(symbol: str, before: str, rest: str) -> tuple[str, str]:
    if symbol in "\\${}":
        command = re.search(r"\\([A-Za-z]+|\|)", rest)
        plain = f" Write \\{command[1]} as {_LATEX.get(command[1], command[1])}." if command else ""
        return "this looks like LaTeX", (
            f"Write the formula in plain text, as in sqrt(T) * G^(2 / 3) / n <= eta[t].{plain} "
            "LaTeX belongs in the field `stated`."
        )
    if symbol in "|‖∥;" and (form := _enclosing_measure(before)):
        return f"`{symbol}` is not part of the language", f"Write {form}."
    if bars := re.match(r"(?:\|\||‖|∥)(.*?)(?:\|\||‖|∥)", rest):
        return "bars do not make a norm", f"Write norm({bars[1].strip()})."
    if symbol in "|‖∥":
        inside = re.match(r"\|([^|]*)\|", rest)
        return f"`{symbol}` is not part of the language", (
            f"Write abs({inside[1].strip() if inside else 'x'}), norm(x), E(x, given=c) or `a or b`."
        )
    if symbol in "'′’" and (primed := re.search(r"\w+$", before)):
        return f"`{primed[0]}{symbol}` has a prime", (
            f"Write {primed[0]}2: the second run has w2, path2, S2 and F_S2. A derivative is grad(f, w)."
        )
    if symbol in "'′’" and before.endswith(("]", ")")):
        return "a prime is not part of the language", "The second run has w2, path2[t], S2 and F_S2."
    remedies = {
        "=<": "Write <=.",
        "=>": "Write >=. For an implication, put the premise under `assume`.",
        "<>": "Write !=.",
        "∇": "Write grad(f, w).",
        "∑": "Write sum(eta[t] for t in range(T)).",
        "∏": "Write prod(eta[t] for t in range(T)).",
        "⌊": "Write floor(x).",
        "⌈": "Write ceil(x).",
        "∧": "Write `a and b`.",
        "∨": "Write `a or b`.",
        "¬": "Write `not c`.",
        "∀": "Write all(e <= 1 for e in eta), or declare the name under [vars].",
        "⟨": "Write dot(x, y).",
        "@": "Write dot(x, y).",
        "&": "Write `a and b`.",
        "!": "Write `not c`, or prod(range(1, k + 1)) for a factorial.",
        "#": "Put a comment outside the quotes.",
        ".": "Names have no parts: write sqrt(x), not np.sqrt(x).",
    }
    return f"`{symbol}` is not part of the language", remedies.get(symbol, "Remove it.")
