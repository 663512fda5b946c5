"""Short names for the long parts of a shown proof."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

_LONG_CALL = re.compile(r"\b(sum|prod|max|min|project|prox)\(")
_CHECKSUM = re.compile(r"[A-Za-z][^\s(),|*^-]*_[0-9a-f]{4}\b")
_DECISIONS = re.compile(r", case ([yn]+)\b")
_POINTS = ("x_", "project", "prox", "grad", "subgrad", "normal", "directio")
_CONDITIONS = ("at_hand_", "bound_", "option_", "condition_")
_SHORTEST_CALL, _MOST_CALLS = 24, 8


def cases_in_words(text: str) -> str:
    """The kernel names a case by a letter for each comparison that it met."""

    def in_words(found: re.Match[str]) -> str:
        truths = ", ".join("true" if letter == "y" else "false" for letter in found[1])
        return f" (where its {'comparisons are in turn' if len(found[1]) > 1 else 'comparison is'} {truths})"

    return _DECISIONS.sub(in_words, text)


def abbreviated(
    texts: Sequence[str], shortened: Mapping[str, str], taken: str
) -> tuple[list[str], list[str]]:
    """The texts, and the definitions of the names in them. `shortened` spells out the kernel's checksums."""
    lines = list(texts)
    used = set(re.findall(r"\w+", " ".join((taken, *lines, *shortened.values()))))
    names: dict[str, str] = {}

    def define(part: str, meaning: str) -> None:
        stem = "p" if part.startswith(_POINTS) else "s"
        used.add(name := next(f"{stem}{k}" for k in count(1) if f"{stem}{k}" not in used))
        lines[:] = [*(line.replace(part, name) for line in lines), f"{name} = {meaning}"]
        names[part] = name

    for _ in shortened:
        found = (part for line in lines for part in _CHECKSUM.findall(line) if part in shortened)
        if (part := next(found, None)) is None:
            break
        meaning = _CHECKSUM.sub(lambda each: names.get(each[0], each[0]), shortened[part])
        if part.startswith(_CONDITIONS):
            lines[:] = [line.replace(part, meaning) for line in lines]
        else:
            define(part, meaning)
    for _ in range(_MOST_CALLS):
        calls = Counter(call for line in lines for call in _long_calls(line))
        repeated = [call for call, times in calls.items() if times > 1]
        if not repeated:
            break
        define(shortest := min(repeated, key=len), shortest)
    return lines[: len(texts)], lines[len(texts) :]


def _long_calls(line: str) -> Iterator[str]:
    for start in _LONG_CALL.finditer(line):
        depth = 1
        for end in range(start.end(), len(line)):
            depth += (line[end] == "(") - (line[end] == ")")
            if not depth:
                if end - start.start() >= _SHORTEST_CALL:
                    yield line[start.start() : end + 1]
                break
