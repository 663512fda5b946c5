"""Reading an `[[example]]` table."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel.terms import Point, Terms
from boundcheck.language import limits, names
from boundcheck.language import values as tables
from boundcheck.language.case import OTHER_COUNTS, Case, Counts, case_fault
from boundcheck.language.fields import FIELDS, MOVE_UP, Spec, located
from boundcheck.language.ranges import Range
from boundcheck.language.spelling import plain_name


def read_case(table: object, spec: Spec, index: int, reads_b0: bool) -> Case:
    """The case of an example table, if it has the claim's keys and sizes. `certify` checks the rest."""
    with located(spec.source, "example", index):
        if not isinstance(table, Mapping):
            raise InputError(
                f"example {index + 1} is {tables.shown(table)}. Write it as a table, [[example]]."
            )
        plain = {plain_name(str(key)): value for key, value in table.items()}
        if len(plain) < len(table):
            raise InputError(f"example {index + 1} spells one key in two ways. Remove one.")
        return _Reader(plain, spec, index).case(reads_b0)


@dataclass
class _Reader:
    table: Mapping[str, Any]
    spec: Spec
    index: int

    def case(self, reads_b0: bool) -> Case:
        spec = self.spec
        algorithm = spec.algorithms[0].name if spec.algorithms else None
        if len(spec.algorithms) > 1:
            self._require(["algorithm"])
            listed = [each.name for each in spec.algorithms]
            algorithm = self._read("algorithm", lambda value, where: tables.read_word(value, where, listed))
        keys = [*names.example_keys(spec, spec.algorithm(algorithm)), *spec.variables]
        self._refuse_unknown([*keys, *spec.constants])
        self._require([key for key in keys if key != "b0" or reads_b0 or algorithm == "adagrad_norm"])
        found = {
            key: self._read(key, reader)
            for key, reader in _READERS.items()
            if key in keys and key not in spec.variables and key in self.table
        }
        case = Case(
            algorithm,
            found.get("f") or found.get("Z", ()),
            found.get("counts", ()),
            found.get("counts2", ()),
            found.get("probs", ()),
            found.get("n", 0),
            found.get("T") or len(found.get("eta", ())),
            found.get("eta", ()),
            found.get("W"),
            found.get("b0"),
            found.get("outputs", {}),
            {name: self._read(name, _positive) for name in spec.constants if name in self.table},
            {name: self._variable(name, bounds) for name, bounds in spec.variables.items()},
        )
        for key, what, size, most in (
            ("Z" if spec.has_dataset else "f", "the dimension", case.dimension, limits.EXAMPLE_DIMENSION),
            ("eta", "the number of steps", case.steps, limits.STEPS),
        ):
            if size > most:
                raise self._error(key, f"{what} is over the limit of {most:,}. Make it smaller.")
        if fault := case_fault(case, spec):
            raise self._error(*fault)
        return case

    def _error(self, key: str, message: str) -> InputError:
        return self.spec.source.error(("example", self.index, key), f"example {self.index + 1}: {message}")

    def _refuse_unknown(self, known: list[str]) -> None:
        for key in self.table:
            if key not in known:
                remedy = MOVE_UP if key in FIELDS else suggestion(key, known) if known else "Remove it."
                raise self._error(key, f"unknown key `{key}`. {remedy}")

    def _require(self, keys: list[str]) -> None:
        if missing := [f"`{key}`" for key in keys if key not in self.table]:
            raise self._error("", f"the claim needs {', '.join(missing)}. Add what is missing.")

    def _read(self, key: str, reader: Any) -> Any:
        try:
            return reader(self.table[key], key)
        except InputError as error:
            raise self._error(key, str(error)) from None

    def _variable(self, name: str, bounds: Range | None) -> Any:
        return self._read(name, tables.read_point if bounds is None or bounds.length else tables.read_number)


def _positive(value: object, where: str) -> Fraction:
    number = tables.read_number(value, where)
    if number <= 0:
        raise InputError(f"`{where}` is {number}. Make it positive.")
    return number


def _counts(value: object, where: str) -> Counts:
    entries = tables.read_list(value, where, "[2, 0]")
    return tuple(tables.read_whole(entry, f"a count in {where}", 0, limits.DATASET_SIZE) for entry in entries)


def _losses(value: object, where: str) -> tuple[Terms, ...]:
    entries = tables.read_list(value, where, '[{ kind = "huber" }]')
    return tuple(tables.read_loss(entry, f"{where}[{index}]") for index, entry in enumerate(entries))


def _outputs(value: object, where: str) -> dict[Counts | None, tuple[Point, ...]]:
    if not isinstance(value, Mapping) or not value:
        raise InputError(f'{where} is {tables.shown(value)}. Write a table such as {{ "*" = [[0]] }}.')
    return {
        None if key == OTHER_COUNTS else _counts(str(key).split(","), f"the key {key!r} of {where}"): tuple(
            tables.read_point(point, f"a point of {where}")
            for point in tables.read_list(points, where, "[[0]]")
        )
        for key, points in value.items()
    }


_READERS = {
    "f": lambda value, where: (tables.read_loss(value, where),),
    "Z": _losses,
    "counts": _counts,
    "counts2": _counts,
    "probs": tables.read_point,
    "n": lambda value, where: tables.read_whole(value, where, 1, limits.DATASET_SIZE),
    "T": lambda value, where: tables.read_whole(value, where, 1, limits.STEPS),
    "eta": tables.read_point,
    "W": tables.read_region,
    "b0": _positive,
    "outputs": _outputs,
}
