"""Sets and operators, to and from the tables of a claim file."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from boundcheck.errors import InputError
from boundcheck.kernel.sorts import OperatorRecord
from boundcheck.kernel.terms import ExactPoint, Hull, MatrixOperator, Region, TableOperator
from boundcheck.language import values

MAX_ROWS, MAX_COUPLED = 100, 40
"""The rows of an operator's matrix, and the coordinates that have an entry off its diagonal."""


def _points(value: object, where: str, most: int = values.MAX_PIECES) -> tuple[ExactPoint, ...]:
    entries = values.read_list(value, where, "[[0], [1]]")
    if len(entries) > most:
        raise InputError(f"{where} is over the limit of {most} entries. Use fewer.")
    points = tuple(values.read_point(each, f"{where}[{index}]") for index, each in enumerate(entries))
    values.require_dimension(points, len(points[0]), where)
    return points


def read_set(value: object, where: str) -> Hull | Region:
    """Only the domain may be a ball."""
    if where == "W" and isinstance(value, Mapping) and {"center", "radius"} & value.keys():
        return values.read_region(value, where)
    return Hull(_points(values.read_table(value, where, ["hull"], ["hull"])["hull"], f"{where}.hull"))


def write_set(region: Hull | Region) -> dict[str, Any]:
    if isinstance(region, Region):
        return {"center": values.write_point(region.center), "radius": values.write_number(region.radius)}
    return {"hull": [*map(values.write_point, region.points)]}


def read_operator(value: object, where: str) -> OperatorRecord:
    keys = ("matrix", "offset", "gradient", "factor")
    if isinstance(value, Mapping) and {"points", "values"} & value.keys():
        table = values.read_table(value, where, ("points", "values"), ("points", "values"))
        return TableOperator(*(_points(table[key], f"{where}.{key}") for key in ("points", "values")))
    table = values.read_table(value, where, (*keys, "points", "values"))
    gradient = values.read_loss(table["gradient"], f"{where}.gradient") if "gradient" in table else ()
    if "matrix" in table or not gradient:
        matrix = _points(
            values.read_table(value, where, keys, ["matrix"])["matrix"], f"{where}.matrix", MAX_ROWS
        )
    elif (size := gradient[0].dimension) > MAX_ROWS:
        raise InputError(f"{where} is over the limit of {MAX_ROWS} dimensions for an operator. Use fewer.")
    else:
        matrix = ((Fraction(0),) * size,) * size
    coupled = {
        k for i, row in enumerate(matrix) for j, each in enumerate(row) if each and i != j for k in (i, j)
    }
    if len(coupled) > MAX_COUPLED:
        raise InputError(
            f"{where}.matrix is over the limit of {MAX_COUPLED} coordinates that mix. Use fewer."
        )
    offset = values.read_point(table.get("offset", [0] * len(matrix)), f"{where}.offset")
    return MatrixOperator(
        matrix, offset, gradient, values.read_number(table.get("factor", 1), f"{where}.factor")
    )


def write_operator(record: OperatorRecord) -> dict[str, Any]:
    if isinstance(record, TableOperator):
        return {key: [*map(values.write_point, getattr(record, key))] for key in ("points", "values")}
    table: dict[str, Any] = {"matrix": [*map(values.write_point, record.matrix)]}
    if any(record.offset):
        table["offset"] = values.write_point(record.offset)
    if record.gradient and record.factor:
        table["gradient"] = values.write_loss(record.gradient)
        table |= {} if record.factor == 1 else {"factor": values.write_number(record.factor)}
    return table
