"""Untrusted text and formulas as LaTeX that compiles and can do nothing but display."""

import re
import unicodedata
from collections.abc import Callable

from boundcheck.report import mathml, wording

_SPECIAL = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}",
    "–": r"\textendash{}", "—": r"\textemdash{}",
    "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\ldots{}", "ß": r"\ss{}",
    "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "§": r"\S{}",
}  # fmt: skip
_SYMBOLS = {
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "×": r"\times", "·": r"\cdot", "−": "-", "∞": r"\infty",
    "∈": r"\in", "√": r"\surd", "∇": r"\nabla", "→": r"\to", "±": r"\pm", "≈": r"\approx", "÷": r"\div",
    "‖": r"\|", "²": "{}^2", "³": "{}^3", "½": r"\frac12",
}  # fmt: skip
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
_OTHER_COMMANDS = """varepsilon vartheta varphi varrho ell infty partial nabla prime top star ast circ
    dagger emptyset le leq ge geq ne neq ll gg approx sim simeq asymp propto equiv lesssim gtrsim leqslant
    geqslant in notin subset subseteq cup cap setminus to mapsto leftarrow rightarrow Rightarrow implies
    iff mid forall exists neg land lor wedge vee pm times cdot cdots ldots dots bmod perp preceq succeq
    otimes odot sum prod int max min sup inf lim log ln exp sin cos arg det Pr frac tfrac dfrac binom sqrt
    left right big Big bigl bigr Bigl Bigr langle rangle lfloor rfloor lceil rceil lvert rvert lVert rVert
    hat bar tilde widehat widetilde overline mathbb mathbf mathcal mathrm mathit mathsf boldsymbol
    operatorname text quad qquad begin end"""
_COMMANDS = frozenset({*_GREEK.split(), *_OTHER_COMMANDS.split(), *",;:! |{}_"})
_OF_ONE_ARGUMENT = """sqrt hat bar tilde widehat widetilde overline operatorname mathbb mathbf mathcal mathrm
    mathit mathsf boldsymbol"""
_ARGUMENTS = {
    **dict.fromkeys(("^", "_", *(f"\\{name}" for name in _OF_ONE_ARGUMENT.split())), 1),
    **dict.fromkeys((r"\frac", r"\tfrac", r"\dfrac", r"\binom"), 2),
}
_LETTERS = frozenset(f"\\{name}" for name in f"{_GREEK} varepsilon ell infty prime top star ast".split())
_TOKEN = re.compile(r"\\(?:begin|end)\{(?:cases|aligned)\}|\\[A-Za-z]+|\\.?|\^\^|.", re.DOTALL)
_OPENERS = {
    "}": "{",
    r"\right": r"\left",
    r"\end{cases}": r"\begin{cases}",
    r"\end{aligned}": r"\begin{aligned}",
}
_DELIMITER = r"\s*([()\[\]|./]|\\[|{}]|\\[lr](angle|floor|ceil|vert|Vert))"
_MALFORMED = re.compile(
    rf"\\(left|right|[bB]ig[lr]?)(?![A-Za-z])(?!{_DELIMITER})"
    r"|\\(begin|end)(?!\{(cases|aligned)\})"
    r"|\\text(?!\{[^\\{}^_]*\})"
    r"|\^(\{[^{}]*\}|\w)'"
)
# The estimated widths err on the wide side, and a line of an article has 34 ems.
_LINE_EMS, _MOST_EMS = 30, 42
_UNBROKEN = 24


def text(plain: str) -> str:
    return _words(plain, _character)


def code(plain: str) -> str:
    return rf"\texttt{{{_words(plain, _typed)}}}"


def _words(plain: str, escape: Callable[[str], str]) -> str:
    """A line may break inside a long word, such as an exact fraction."""
    words = (
        r"\allowbreak{}".join(
            "".join(map(escape, word[start : start + _UNBROKEN])) for start in range(0, len(word), _UNBROKEN)
        )
        for word in unicodedata.normalize("NFC", wording.one_line(plain)).split(" ")
    )
    # TeX would join hyphens into a dash.
    return re.sub("-(?=-)", "-{}", " ".join(words))


def _typed(character: str) -> str:
    # The typewriter font has these itself, so they copy out of the PDF as they were written.
    return rf"\symbol{{{ord(character)}}}" if character in '_^~{}\\<>|"' else _character(character)


def _character(character: str) -> str:
    if character.isascii() or character in _SPECIAL:
        return _SPECIAL.get(character, character)
    if symbol := _SYMBOLS.get(character) or _greek(character):
        return f"${symbol}$"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    # XeLaTeX and LuaLaTeX take the character itself. pdfLaTeX would stop at it.
    return rf"\ifdefined\Umathcode {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def _greek(character: str) -> str:
    found = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    name = found[2].lower().replace("lamda", "lambda") if found else ""
    name = name.capitalize() if found and found[1] == "CAPITAL" else name
    return f"\\{name}" if name in _GREEK.split() else ""


def formula(latex: str, plain: str) -> str:
    """Typeset if it is well formed, fits a line and uses only known commands; otherwise the plain text."""
    latex = " ".join(mathml.undelimited(latex).split())
    if not (mathml.typeset(latex) and _is_plain_mathematics(latex)):
        return code(plain or latex)
    if mathml.widest(latex) > _MOST_EMS:
        return code(plain or latex)
    if mathml.width(latex) > _LINE_EMS:
        # TeX never breaks a line between \left and \right, or at a comma.
        latex = re.sub(r"(?<!\\), (?![^{}]*\})", r",\\allowbreak ", latex)
        latex = re.sub(r"\\(?:(l)eft|(r)ight)(?![A-Za-z])", r"\\big\1\2", latex)
    return rf"$\displaystyle {latex}$"


def _is_plain_mathematics(latex: str) -> bool:
    opened: list[str] = []
    for token in _TOKEN.findall(latex):
        if token in _OPENERS.values():
            opened.append(token)
        elif token in _OPENERS:
            if not opened or opened.pop() != _OPENERS[token]:
                return False
        elif token in ("&", "\\\\"):
            if not (opened and opened[-1].startswith(r"\begin")):
                return False
        elif token.startswith("\\"):
            if token[1:] not in _COMMANDS:
                return False
        elif token in ("^^", "%", "#", "$") or not (token.isascii() and token.isprintable()):
            return False
    return not opened and not _MALFORMED.search(latex) and _has_every_argument(latex)


def _has_every_argument(latex: str) -> bool:
    """Each is a group or one letter. The braces are known to be balanced."""
    owed = [0]
    for token in _TOKEN.findall(re.sub(r"(?<=\\sqrt)\[\w+\]|(?<=\\operatorname)\*", " ", latex)):
        if token == " ":
            continue
        if owed[-1] and not (token.isalnum() or token in "{*+-" or token in _LETTERS):
            return False
        owed[-1] = max(owed[-1] - 1, 0) + _ARGUMENTS.get(token, 0)
        if token == "{":
            owed.append(0)
        elif token == "}":
            owed.pop()
    return not owed[-1]
