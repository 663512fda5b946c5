"""A claim given by options, with no file."""

import re
import tomllib
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boundcheck.errors import InputError

if TYPE_CHECKING:
    from boundcheck.language.claim import Claim

_FIELDS_AS_OPTIONS = (
    "With --claim, each field is an option: --var x=0..1 for [vars], --let NAME=FORMULA for [let], "
    "--setting function, --losses convex,smooth, and so on."
)


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


ClaimOption = Annotated[str | None, _option("--claim", "FORMULA", "Check this formula, with no file.")]
VarOption = Annotated[
    list[str] | None,
    _option(
        "--var",
        "NAME=RANGE",
        "A variable: x=0..1, k=1..9,integer, h=0.01..10,log, x=point or g=function,convex.",
    ),
]
RandomOption = Annotated[
    list[str] | None,
    _option("--random", "NAME=LAW", "A random variable: k=binomial(n,q), or X=0..1,length=n for any law."),
]
LetOption = Annotated[list[str] | None, _option("--let", "NAME=FORMULA", "A named formula.")]
AssumeOption = Annotated[list[str] | None, _option("--assume", "CONDITION", "An assumption.")]
LossesOption = Annotated[list[str] | None, _option("--losses", "WORDS", "The class, as in convex,smooth.")]
RiskOption = Annotated[list[str] | None, _option("--risk", "WORDS", "What is true of the risk.")]
SettingOption = Annotated[
    str | None, _option("--setting", "WORD", "numbers, function, dataset, neighbors or population.")
]
AlgorithmOption = Annotated[
    list[str] | None, _option("--algorithm", "WORDS", "sgd, gd, adagrad_norm or arbitrary.")
]
DomainOption = Annotated[str | None, _option("--domain", "WORD", "free, ball or convex.")]
StepSizeOption = Annotated[str | None, _option("--step-size", "FORMULA", "eta[t], as a formula in t.")]
SamplingOption = Annotated[str | None, _option("--sampling", "WORD", "iid, shuffle or cyclic.")]
BatchOption = Annotated[int | None, _option("--batch", "N", "Examples in each update.")]
StartOption = Annotated[str | None, _option("--start", "FORMULA", "The first iterate.")]
OutputOption = Annotated[str | None, _option("--output", "FORMULA", "The algorithm's output w.")]
ExpectOption = Annotated[str | None, _option("--expect", "WORD", "holds, refuted or proved.")]


def fields_of(**options: Any) -> dict[str, Any]:
    """The fields of a claim, from the options that were given."""
    fields = {key: value for key, value in options.items() if value not in (None, [])}
    for key in {"losses", "risk", "algorithm"} & set(fields):
        fields[key] = [word for words in fields[key] for word in _words(words)]
    if "let" in fields:
        fields["let"] = _named("--let", fields["let"], "g=grad(f, x)")
    if "random" in fields:
        named = _named("--random", fields["random"], "c=coin(q)")
        fields["random"] = {name: _law(name, _one_by_one(text)) for name, text in named.items()}
    if "vars" in fields:
        fields["vars"] = {
            name: _range(name, _one_by_one(text))
            for name, text in _named("--var", fields["vars"], "x=0..1").items()
        }
    return fields


def _words(text: str) -> list[str]:
    """Split at commas and spaces, but not inside the brackets of smooth(2 * L)."""
    words, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        is_a_gap = depth <= 0 and (letter == "," or letter.isspace())
        words[-1:] = [words[-1], ""] if is_a_gap else [words[-1] + letter]
    return [word for word in words if word]


def claim_of(fields: dict[str, Any]) -> "Claim":
    from boundcheck.language.claim import Claim

    try:
        return Claim(id="claim", **fields)
    except InputError as error:
        # The remedies are written for a file.
        message = re.sub("^claim: claim:", "claim:", str(error))
        speaks_of_fields = re.search(r'\[vars\]|\[let\]|`losses`|\w = "', message)
        raise InputError(f"{message}\n{_FIELDS_AS_OPTIONS}" if speaks_of_fields else message) from None


def _named(flag: str, assignments: list[str], example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for assignment in assignments:
        match = re.fullmatch(r"\s*(\w+(?:\([\w\s,]*\))?)\s*(?:=|:| in )(.+)", assignment, re.DOTALL)
        if not match:
            raise InputError(
                f'{flag} "{assignment}" has no name and value. Write it like {flag} "{example}".'
            )
        if match[1] in found:
            raise InputError(f"{flag} gives `{match[1]}` twice. Remove one.")
        found[match[1]] = match[2].strip()
    return found


def _one_by_one(text: str) -> str:
    """length=[T, k] is length=T,length=k. A TOML table is left as it is."""

    def repeated(found: re.Match[str]) -> str:
        return ",".join(f"{found[1]}={each}" for each in _words(found[2].replace(" ", "")))

    return text if text.startswith("{") else re.sub(r"\b(length|in)=\[([^\]]+)\]", repeated, text)


def _law(name: str, text: str) -> Any:
    if text.startswith("{") or ".." in text:
        return _range(name, text, "--random")
    law, *flags = _words(text) or [""]
    return {"law": law, **_flags(flags)}


def _flags(flags: list[str]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, _, value in (flag.partition("=") for flag in flags):
        key = "integer" if key.lower() == "int" else key.lower()
        if key == "length" and value:
            table.setdefault(key, []).append(value)
        else:
            table[key] = {"true": True, "false": False}.get(value.lower() or "true", value)
    return table


def _range(name: str, text: str, flag: str = "--var") -> Any:
    problem = InputError(
        f'{flag} "{name}={text}" is not a range. Write {name}=0..1, with any of ,integer ,log ,length=5 '
        f"after it, or {name}=point."
    )
    if text.startswith("{"):
        try:
            return tomllib.loads(f"range = {text}", parse_float=Decimal)["range"]
        except (ValueError, RecursionError, ArithmeticError):
            raise problem from None
    kind, *words = _words(text) or [""]
    is_declared = kind.lower() in ("function", "operator", "set", "distribution", "point")
    if (is_declared and text.lower() != "point") or any(word.startswith("in=") for word in words):
        declared: dict[str, Any] = {"type": kind}
        for word in words:
            if keyed := re.fullmatch(r"(in|length)=(.+)", word):
                declared.setdefault(keyed[1], []).append(keyed[2])
            else:
                declared.setdefault("is", []).append(word)
        return declared
    if "..." in text:
        # 0...5 could end at 5 or at .5.
        raise problem
    match _words(re.sub(r"\.\.|[:\[\]]", ",", text)):
        case [word] if word.lower() == "point":
            return "point"
        case [low, high, *flags]:
            return {"min": low, "max": high, **_flags(flags)}
    raise problem
