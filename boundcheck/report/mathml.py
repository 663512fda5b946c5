"""Untrusted LaTeX as MathML that can do nothing but display."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

_MAX_CHARACTERS = 5_000
_TOKENS = {"mi", "mn", "mo", "mtext"}
_SCRIPTED = {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
_LAYOUT = {"mrow", "mfrac", "msqrt", "mroot", "mstyle", "mspace", "mpadded", "mphantom"}
_TAGS = _TOKENS | _SCRIPTED | _LAYOUT | {"mtable", "mtr", "mtd"}
_TALL = {"mfrac", "mtable", "munder", "munderover"}
_ATTRIBUTES = {
    *("accent", "accentunder", "columnalign", "displaystyle", "fence", "form", "largeop", "linethickness"),
    *("mathvariant", "maxsize", "minsize", "movablelimits", "stretchy", "width"),
}
# A keyword, or a length too small to cover other content.
_VALUE = re.compile(r"[a-z-]+|-?\d(\.\d+)?(em|ex|pt|px)?")
# A few lines of macros can expand to gigabytes.
_MACRO = re.compile(r"\\(def|(re)?newcommand|newenvironment|DeclareMathOperator)(?![A-Za-z])")
_DELIMITED = re.compile(r"\$\$?([^$]*)\$\$?|\\\[(.*)\\\]|\\\((.*)\\\)", re.DOTALL)

_RELATIONS = set("≤≥=<>⩽⩾≲≳")
_SIGNS = set("+−")
_LARGE = set("∑∏∫")
_QUAD = "\N{EM QUAD}"
# Where a line may break, best first.
_BREAKS = ({_QUAD}, _RELATIONS, _SIGNS, {","})
_OPENING, _CLOSING, _BARS = set("([{⟨⌊⌈"), set(")]}⟩⌋⌉"), set("|‖")


def undelimited(latex: str) -> str:
    """Without any dollar signs or \\[ \\] around it."""
    delimited = _DELIMITED.fullmatch(latex.strip())
    return "".join(filter(None, delimited.groups())) if delimited else latex.strip()


def typeset(latex: str) -> str | None:
    """HTML for a formula, or None if it cannot be typeset."""
    tree = _tree(latex)
    return None if tree is None else tostring(tree, encoding="unicode", short_empty_elements=False)


def width(latex: str) -> float:
    """Of the formula on one line, in ems: an estimate that errs on the wide side."""
    tree = _tree(latex)
    return 0 if tree is None else _width(tree)


def widest(latex: str) -> float:
    """The same, of its widest part that cannot be broken."""
    tree = _tree(latex)
    return 0 if tree is None else max(map(_width, tree.iter("math")))


def _width(element: Element) -> float:
    parts = [_width(child) for child in element]
    if element.tag in ("mfrac", "mtable", "munder", "mover", "munderover"):
        return max(parts, default=0) + 0.3
    if element.tag in _SCRIPTED:
        return sum(parts[:1]) + 0.75 * max(parts[1:], default=0)
    symbol = _symbol(element)
    if symbol in _SIGNS | _RELATIONS | _LARGE | {_QUAD}:
        return 1.5
    return sum(parts) + 0.58 * len(element.text or "") + (element.tag in ("msqrt", "mroot", "mtd"))


@lru_cache(maxsize=512)
def _tree(latex: str) -> Element | None:
    from latex2mathml.converter import convert_to_element

    latex = undelimited(latex)
    if not latex or len(latex) > _MAX_CHARACTERS or _MACRO.search(latex):
        return None
    latex = re.sub(r"\\(begin|end)\{aligned\}", r"\\\1{align*}", latex)
    try:
        return _breakable(list(_sanitised(convert_to_element(latex, display="block")[0])), _BREAKS)
    except Exception:  # The converter's errors share no base class, and bad input also trips built-in ones.
        return None


def _sanitised(source: Element) -> Element:
    """A copy built from allowed parts alone. The converter leaves character references in its text."""
    text = html.unescape(source.text or "") if source.tag in _TOKENS else ""
    if source.tag not in _TAGS or (source.tag != "mtext" and re.match(r"\\.|&", text)):
        raise ValueError("a command that is unknown, or that browsers do not draw")
    allowed = {key: value for key, value in source.items() if key in _ATTRIBUTES and _VALUE.fullmatch(value)}
    copy = Element(source.tag, allowed)
    copy.text = text
    copy.extend([_sanitised(child) for child in source])
    if copy.tag == "mrow":
        copy[:] = [part for child in copy for part in _unfenced(child)]
        _space_like_tex(copy)
        if len(copy) == 1 and copy[0].tag == "mrow":
            return copy[0]
    elif source.get("linebreak") == "newline":
        copy.set("width", "2em")
    elif copy.tag == "mo" and text in _BARS | {"/"}:
        copy.attrib = {"stretchy": "false", **copy.attrib, "lspace": "0", "rspace": "0"}
    elif copy.tag == "mo" and len(text) > 1 and text.isalpha():
        copy.attrib.update(dict.fromkeys(("lspace", "rspace"), "0.28em" if text == "mod" else "0.1em"))
    elif copy.tag in _SCRIPTED:
        _set_scripts_like_tex(copy)
    return copy


def _unfenced(element: Element) -> list[Element]:
    """The parts of a \\left...\\right group whose brackets need not grow, so that a line may break in it."""
    fenced = (
        element.tag == "mrow"
        and len(element) > 1
        and element[0].get("fence") == element[-1].get("fence") == "true"
    )
    if not fenced or any(part.tag in _TALL or _symbol(part) in _LARGE for part in element.iter()):
        return [element]
    for fence in (element[0], element[-1]):
        fence.set("stretchy", "false")
    return list(element)


def _space_like_tex(row: Element) -> None:
    # A browser takes an operator's form from its place in the row, and the rows are flat and get split.
    after_operand = False
    for child in row:
        symbol = _symbol(child)
        if symbol in _SIGNS | _RELATIONS:
            child.set("form", "infix" if after_operand or symbol in _RELATIONS else "prefix")
        after_operand = not symbol or symbol in _CLOSING | _BARS | {"!", "∞"}


def _set_scripts_like_tex(scripted: Element) -> None:
    base, *scripts = scripted
    for operator in (operator for script in scripts for operator in script.iter("mo")):
        operator.attrib.update(lspace="0", rspace="0")
    if scripted.tag == "msub" and _symbol(base) in ("max", "min", "sup", "inf"):
        scripted.tag = "munder"
        base.set("movablelimits", "true")


def _symbol(element: Element) -> str:
    if element.tag == "mspace" and element.get("width") in ("1em", "2em"):
        return _QUAD
    return (element.text or "") if element.tag == "mo" else ""


def _breakable(row: list[Element], breaks: tuple[set[str], ...]) -> Element:
    """Browsers never break a line inside <math>, so the row becomes nested spans of several."""
    if not breaks:
        math = Element("math", displaystyle="true")
        math.extend(row)
        return math
    parts = [_breakable(part, breaks[1:]) for part in _split(row, breaks[0])]
    if len(parts) == 1:
        return parts[0]
    span = Element("span")
    span.extend(parts)
    return span


def _split(row: list[Element], symbols: set[str]) -> Iterator[list[Element]]:
    start = depth = 0
    last = max((index for index, element in enumerate(row) if element.tag != "mspace"), default=0)
    for index, element in enumerate(row):
        symbol = _symbol(element)
        depth += (symbol in _OPENING) - (symbol in _CLOSING)
        # An operator starts the next line. A space or a comma ends this one, even inside brackets.
        trailing = symbol in (_QUAD, ",")
        cut = index + trailing
        allowed = trailing or (depth <= 0 and element.get("form") != "prefix")
        if symbol in symbols and allowed and start < cut <= last:
            yield row[start:cut]
            start = cut
    yield row[start:]
