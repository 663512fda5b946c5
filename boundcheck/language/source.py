"""Where a value stands in a claim file, for error messages. tomllib keeps no positions."""

import re
from dataclasses import dataclass
from functools import cached_property

from boundcheck.errors import InputError

_HEADER = re.compile(r"\s*+\[\[?\s*+([\w.\"' \t-]++)\]\]?\s*+(#.*)?$")
_KEY = re.compile(r"\s*(?:\"([^\"]*)\"|'([^']*)'|([\w-]+))\s*[=.]")
_LONG_QUOTES = re.compile(r'"""|\'\'\'')
_DEEPEST_KEY = 3

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Source:
    """A claim's file. A claim made in Python has a name and no text."""

    name: str
    text: str = ""

    @cached_property
    def _paths(self) -> list[KeyPath]:
        """For each line, the key that it belongs to."""
        paths: list[KeyPath] = []
        table: KeyPath = ()
        current: KeyPath = ()
        examples, in_long_string = 0, False
        for line in self.text.split("\n"):
            if not in_long_string and (header := _HEADER.match(line)) and not header[1][0].isdigit():
                table = tuple(part.strip("\"' \t") for part in header[1].split("."))
                if table[0] == "example":
                    examples += len(table) == 1
                    table = ("example", examples - 1, *table[1:])
                current = table
            elif not in_long_string and (key := _KEY.match(line)):
                current = (*table, key[1] or key[2] or key[3] or "")
            in_long_string ^= len(_LONG_QUOTES.findall(line)) % 2 == 1
            paths.append(current)
        return paths

    @cached_property
    def _lines(self) -> dict[KeyPath, list[tuple[int, str]]]:
        """For each key and each table, its numbered lines, without the comments."""
        found: dict[KeyPath, list[tuple[int, str]]] = {}
        for number, (line, path) in enumerate(zip(self.text.split("\n"), self._paths, strict=True), 1):
            if line.lstrip()[:1] not in ("", "#"):
                for length in range(1, min(len(path), _DEEPEST_KEY) + 1):
                    found.setdefault(path[:length], []).append((number, line))
        return found

    def line_of(self, path: KeyPath, containing: str = "") -> int | None:
        for length in range(len(path), 0, -1):
            if lines := self._lines.get(path[:length]):
                return next((number for number, line in lines if containing in line), lines[0][0])
        return None

    def place(self, path: KeyPath, containing: str = "") -> str:
        line = self.line_of(path, containing) or (1 if self.text else None)
        return self.name if line is None else f"{self.name}:{line}"

    def error(self, path: KeyPath, message: str) -> InputError:
        quoted = re.search(r"`([^`]+)`", message)
        return InputError(f"{self.place(path, quoted[1] if quoted else '')}: {message}")

    def without(self, *key: str) -> str:
        lines = zip(self.text.split("\n"), self._paths, strict=True)
        return "\n".join(line for line, path in lines if path[: len(key)] != key).rstrip() + "\n"
