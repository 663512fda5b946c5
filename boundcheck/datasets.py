"""Reading a table of examples from a CSV file, as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boundcheck.errors import InputError, suggestion
from boundcheck.files import read_text

MOST_ROWS, MOST_BYTES = 1_000_000, 1_000_000_000
# The comma comes last because it also occurs inside the numbers of the other kinds of file.
_SEPARATORS = "\t;|,"
_MISSING_TEXT = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_MISSING = _MISSING_TEXT | {"?", "-", "--", "–", "—", ".", "none"}
_MISSING_LABEL = _MISSING_TEXT | {"?", "-", "--"}
_TRUTH_VALUES = {"false": 0.0, "true": 1.0}
_FEW_LABELS = 20
_ROWS_ABOVE_THE_DATA = 1_000
_NUMBER_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{grouping}\s']\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, grouping in (".,", ",.")
}
_FILLED_LINE = re.compile(r"\w.*\n()")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]*)?")
_POINT_IS_DECIMAL = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})")
_PLAIN_DIGITS = {
    mark: str.maketrans(mark, ".", grouping + "' \u00a0\u2009\u202f") for mark, grouping in (".,", ",.")
}


@dataclass(frozen=True, eq=False)
class Dataset:
    features: NDArray[np.float64]
    """One row an example, one column a feature."""
    targets: NDArray[np.float64]
    feature_names: tuple[str, ...]
    target_name: str
    labels: tuple[str, ...] = ()
    """The text labels, if the target had any: `targets` holds positions in this tuple."""


@dataclass(frozen=True, eq=False)
class MixedDataset:
    """As `Dataset`, but a feature may be text, and NaN stands for a missing value."""

    columns: tuple[NDArray[Any], ...]
    targets: NDArray[np.float64]
    feature_names: tuple[str, ...]
    target_name: str
    labels: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def text_columns(self) -> list[str]:
        named = zip(self.feature_names, self.columns, strict=True)
        return [name for name, column in named if column.dtype == object]

    @property
    def incomplete_columns(self) -> list[str]:
        named = zip(self.feature_names, self.columns, strict=True)
        return [name for name, column in named if (column != column).any()]

    @property
    def is_numeric(self) -> bool:
        return not self.text_columns and not self.incomplete_columns


class _Row(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class _Column:
    path: Path
    name: str
    row_numbers: list[int]
    cells: list[str]

    def remark(self, index: int, text: str) -> str:
        return f"{self.path}: row {self.row_numbers[index]}, column `{self.name}`: {text}"

    def error(self, index: int, problem: str) -> InputError:
        return InputError(self.remark(index, problem))

    def only(self, indices: list[int]) -> "_Column":
        numbers, cells = [self.row_numbers[at] for at in indices], [self.cells[at] for at in indices]
        return _Column(self.path, self.name, numbers, cells)


def read_dataset(path: Path, target: str, most_rows: int = MOST_ROWS) -> Dataset:
    """The column named `target`, in any letter case, and every other column as a feature of numbers."""
    feature_columns, target_column, mark = _split(path, target, most_rows)
    features = np.column_stack([_feature(column, mark) for column in feature_columns])
    targets, labels = _targets(target_column, mark)
    names = tuple(column.name for column in feature_columns)
    return Dataset(features, targets, names, target_column.name, labels)


def read_mixed_dataset(path: Path, target: str) -> MixedDataset:
    """The same, with text and missing values allowed among the features."""
    feature_columns, target_column, mark = _split(path, target, MOST_ROWS)
    targets, labels = _targets(target_column, mark)
    columns, doubts = zip(*(_mixed_feature(column, mark) for column in feature_columns), strict=True)
    names = tuple(column.name for column in feature_columns)
    warnings = tuple(filter(None, (_lookalike(target_column, labels), *doubts)))
    return MixedDataset(columns, targets, names, target_column.name, labels, warnings)


def _lookalike(column: _Column, labels: tuple[str, ...]) -> str:
    """A warning if two labels differ only by a final stop, or in the width of their letters."""
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".,;"), label)
        if twin != label:
            problem = f"{_quoted(label)} and {_quoted(twin)} count as two classes. Is one a slip?"
            return column.remark(column.cells.index(label), problem)
    return ""


def _split(path: Path, target: str, most_rows: int) -> tuple[list[_Column], _Column, str | None]:
    """The features, the target and the decimal mark."""
    target = unicodedata.normalize("NFC", target.strip())
    separator, header, rows = _table(path, target, most_rows)
    if not rows:
        raise InputError(f"{path}: there are no rows below the header. Add one row for each example.")
    columns = _columns(path, header, rows)
    target_column = _target_column(path, columns, target)
    feature_columns = [column for column in columns if column is not target_column]
    if not feature_columns:
        raise InputError(f"{path}: `{target_column.name}` is the only column. Add a column for each feature.")
    return feature_columns, target_column, _decimal_mark(columns, separator)


def _targets(column: _Column, mark: str | None) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    labels = _labels(column)
    codes = {label.casefold(): float(code) for code, label in enumerate(labels)}
    targets = [codes[cell.casefold()] for cell in column.cells] if labels else _numbers(column, mark)
    return np.array(targets), labels


def _table(path: Path, target: str, most_rows: int) -> tuple[str, _Row, list[_Row]]:
    """The separator, the header and the rows below it. The header is the widest row that names the target."""
    text = unicodedata.normalize("NFC", read_text(path, MOST_BYTES))
    # Lines are quicker to count than rows. The margin is for quoted cells that run over several.
    if text.count("\n") > 1.5 * MOST_ROWS and len(_FILLED_LINE.findall(text)) > 1.5 * MOST_ROWS:
        raise _too_many_rows(path, most_rows)
    readings, failures = {}, []
    for separator in (mark for mark in _SEPARATORS if mark in text or mark == ","):
        try:
            readings[separator] = _rows(path, text, separator, most_rows + _ROWS_ABOVE_THE_DATA)
        except InputError as error:
            # With the wrong separator, a long row is one cell that is too long for the csv module.
            failures.append(error)
    headers = [
        (separator, index)
        for separator, rows in readings.items()
        for index, row in enumerate(rows)
        if target.casefold() in map(str.casefold, row.cells)
    ]
    if headers and target:
        separator, index = max(headers, key=lambda found: len(readings[found[0]][found[1]].cells))
        rows = readings[separator]
        if len(rows) - index - 1 > most_rows or len(rows) == most_rows + _ROWS_ABOVE_THE_DATA:
            raise _too_many_rows(path, most_rows)
        return separator, rows[index], rows[index + 1 :]
    if failures and not any(len(row.cells) > 1 for rows in readings.values() for row in rows[:100]):
        raise failures[0]
    if not all(readings.values()):
        raise InputError(f"{path}: the file is empty. It needs a header and one row for each example.")
    names = _likely_names(list(readings.values()))
    raise InputError(f"{path}: no column is named `{target}`. {suggestion(target, names)}")


def _too_many_rows(path: Path, most_rows: int) -> InputError:
    return InputError(f"{path}: the file is over the limit of {most_rows:,} rows. Give a sample of the rows.")


def _rows(path: Path, text: str, separator: str, most: int) -> list[_Row]:
    """The first rows that hold anything, without their empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, number = [], 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(_Row(number, cells))
            if len(rows) == most:
                break
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}: row {number}: {error}. Check that its quotes are closed.") from None
    return rows


def _likely_names(readings: list[list[_Row]]) -> list[str]:
    for rows in filter(None, readings):
        [(width, _)] = Counter(len(row.cells) for row in rows).most_common(1)
        if width > 1:
            return [name for name in next(row.cells for row in rows if len(row.cells) >= width) if name]
    return readings[-1][0].cells


def _columns(path: Path, header: _Row, rows: list[_Row]) -> list[_Column]:
    row_numbers = [row.number for row in rows]
    columns = []
    for position in range(max(len(row.cells) for row in (header, *rows))):
        cells = [row.cells[position] if position < len(row.cells) else "" for row in rows]
        name = header.cells[position] if position < len(header.cells) else ""
        if name:
            columns.append(_Column(path, name, row_numbers, cells))
        elif any(cells) and not (position == 0 and _are_row_names(cells)):
            number, cell = next(found for found in zip(row_numbers, cells, strict=True) if found[1])
            raise InputError(
                f"{path}: row {number}, column {position + 1}: {_quoted(cell)} has no name above it in row "
                f"{header.number}. Name the column, or put quotes around any cell that holds the separator."
            )
    return columns


def _are_row_names(cells: list[str]) -> bool:
    """pandas and R write the names of the rows first, under an empty heading."""
    return len(set(cells)) == len(cells) and all(cell.isdigit() or not _readings(cell) for cell in cells)


def _target_column(path: Path, columns: list[_Column], target: str) -> _Column:
    exact = [column for column in columns if column.name == target]
    matches = exact or [column for column in columns if column.name.casefold() == target.casefold()]
    if len(matches) > 1:
        raise InputError(f"{path}: {len(matches)} columns are named `{target}`. Rename all but one.")
    return matches[0]


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    cell = cell.replace("−", "-")
    return {
        mark: float("".join(cell.translate(_PLAIN_DIGITS[mark]).split()))
        for mark, pattern in _NUMBER_WITH_MARK.items()
        if pattern.fullmatch(cell)
    }


def _decimal_mark(columns: list[_Column], separator: str) -> str | None:
    """The mark that settles a cell like 1.234, if the file shows which one it uses."""
    marked = {cell for column in columns for cell in column.cells if "." in cell or "," in cell}
    # Of the cells like 1.25, one says as much as all.
    with_point = set(filter(_POINT_IS_DECIMAL.fullmatch, marked))
    shown = {
        mark for readings in map(_readings, marked - with_point) if len(readings) == 1 for mark in readings
    }
    shown |= {"."} if with_point else set()
    if not shown and separator != ";" and not any("," in cell and _readings(cell) for cell in marked):
        return "."
    return shown.pop() if len(shown) == 1 else None


def _feature(column: _Column, mark: str | None) -> list[float]:
    if all(cell.casefold() in _TRUTH_VALUES for cell in column.cells):
        return [_TRUTH_VALUES[cell.casefold()] for cell in column.cells]
    return _numbers(column, mark)


def _mixed_feature(column: _Column, mark: str | None) -> tuple[NDArray[Any], str]:
    """Numbers if every value is one, and otherwise text; with a warning if the text may be a slip."""
    present = [at for at, cell in enumerate(column.cells) if cell.casefold() not in _MISSING]
    values = column.only(present)
    words = [at for at in present if not _readings(column.cells[at])]
    if not words or all(cell.casefold() in _TRUTH_VALUES for cell in values.cells):
        numbers = np.full(len(column.cells), np.nan)
        numbers[present] = _feature(values, mark)
        return numbers, ""
    texts = np.array([np.nan if cell.casefold() in _MISSING_TEXT else cell for cell in column.cells], object)
    if 2 * len(words) <= len(present):
        cell = _quoted(column.cells[words[0]])
        return texts, column.remark(words[0], f"{cell} is not a number, so the whole column is read as text.")
    for at in words:
        if "\n" in column.cells[at]:
            return texts, column.remark(
                at, "the cell runs over several lines. Check that its quotes are closed."
            )
    return texts, ""


def _numbers(column: _Column, mark: str | None) -> list[float]:
    numbers = []
    for index, cell in enumerate(column.cells):
        if mark == "." and _PLAIN_NUMBER.fullmatch(cell):
            numbers.append(float(cell))
            continue
        readings = _readings(cell)
        if not cell:
            raise column.error(index, "the cell is empty. Fill it in, or delete the row or the column.")
        if not readings:
            raise column.error(
                index, f"{_quoted(cell)} is not a number. Write a number, or delete the row or the column."
            )
        if mark not in readings and len(set(readings.values())) > 1:
            raise column.error(
                index,
                f"{_quoted(cell)} could be {readings['.']:g} or {readings[',']:g}. "
                "Leave out a thousands separator, or add a 0 after the decimals.",
            )
        numbers.append(readings[mark] if mark in readings else readings.popitem()[1])
        if not math.isfinite(numbers[-1]):
            raise column.error(index, f"{_quoted(cell)} is too large for a float. Rescale the column.")
    return numbers


def _labels(column: _Column) -> tuple[str, ...]:
    """The text labels in alphabetical order, or nothing if the column is meant to hold numbers."""
    numeric = [bool(_readings(cell)) or not any(map(str.isalpha, cell)) for cell in column.cells]
    if 2 * sum(numeric) >= len(numeric):
        return ()
    for index, cell in enumerate(column.cells):
        if cell.casefold() in _MISSING_LABEL:
            shown = f"{_quoted(cell)} marks a missing label" if cell else "the cell is empty"
            raise column.error(index, f"{shown}. Fill it in, or delete the row.")
        if "\n" in cell:
            raise column.error(index, "the label runs over several lines. Close its quotes.")
        if numeric[index]:
            raise column.error(index, f"{_quoted(cell)} stands among text labels. Use only words or numbers.")
    spellings = {cell.casefold(): cell for cell in reversed(column.cells)}
    if len(spellings) > max(_FEW_LABELS, len(column.cells) // 2):
        raise column.error(
            0,
            f"{_quoted(column.cells[0])} is not a number, and {len(spellings)} different texts are too many "
            "for labels. Remove any units, or choose another target.",
        )
    return tuple(spellings[key] for key in sorted(spellings))


def _quoted(cell: str) -> str:
    line = cell.partition("\n")[0][:40]
    return f"`{line}`" if line == cell else f"`{line}...`"
