"""Reading and writing an `[[example]]` table."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, assert_never, cast

from flint import fmpq

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals, sorts
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, OutputTable, Root, Sort, Value
from boundcheck.kernel.terms import MatrixOperator, Region, Terms
from boundcheck.language import limits, names, object_values, values
from boundcheck.language.fields import FIELDS, MOVE_UP, Spec, located
from boundcheck.language.hulls import value_of
from boundcheck.language.random_variables import read_laws, write_laws
from boundcheck.language.spelling import plain_name
from boundcheck.language.unknowns import LOSSES

_OTHER_COUNTS, _ROOT = "*", "~"
Problems = Mapping[str | None, Problem]


def read_case(table: object, spec: Spec, problems: Problems, index: int) -> Case:
    """The case of an example table, if each value is of its sort. The judge checks the rest."""

    def error(key: str, message: str) -> InputError:
        return spec.source.error(("example", index, key), f"example {index + 1}: {message}")

    def read(key: str, sort: Sort) -> Value:
        try:
            return _read(sort, plain[key], key, [str(name) for name in problems])
        except InputError as cause:
            raise error(key, str(cause)) from None

    def require(keys: list[str]) -> None:
        if missing := [f"`{key}`" for key in keys if key not in plain]:
            raise error("", f"the claim needs {', '.join(missing)}. Add what is missing.")

    with located(spec.source, "example", index):
        if not isinstance(table, Mapping):
            raise InputError(
                f"example {index + 1} is {values.shown(table)}. Write it as a table, [[example]]."
            )
        plain = {plain_name(str(key)): value for key, value in table.items()}
        if len(plain) < len(table):
            raise InputError(f"example {index + 1} spells one key in two ways. Remove one.")
    algorithm = next(iter(problems))
    if len(problems) > 1:
        require(["algorithm"])
        algorithm = cast(str, read("algorithm", sorts.Label("")))
    unknowns = problems[algorithm].unknowns
    keys = _keys(spec, algorithm, unknowns)
    if "T" in unknowns and "eta" not in unknowns and not spec.step_size and spec.algorithm(algorithm):
        # Steps that nothing reads may still say how many there are.
        keys.append("eta")
    for key in plain:
        if key not in keys:
            remedy = MOVE_UP if key in FIELDS else suggestion(key, keys) if keys else "Remove it."
            raise error(key, f"unknown key `{key}`. {remedy}")
    sizes = [key for key in keys if isinstance(unknowns.get(key), sorts.Size)]
    require(
        [key for key in keys if key in unknowns and key not in (*spec.classes.constants.optional, *sizes)]
    )
    # A parameter of another of the claim's algorithms may be given too.
    unread: dict[str, Sort] = {"eta": sorts.Several(sorts.Scalar(positive=True), "T"), **unknowns}
    case = {key: read(key, unread.get(key, sorts.Scalar(positive=True))) for key in keys if key in plain}
    for name, value in list(case.items()):
        case = dict(_sizes(unread.get(name), value)) | case
    plain |= case
    require(sizes)
    if "counts" in unknowns and spec.has_dataset:
        case["n"] = sum(cast(tuple[int, ...], case["counts"]))
    if "eta" in case and "eta" not in unknowns and (fault := sorts.sort_fault(unread, case)):
        raise error(*fault)
    case = {name: value for name, value in case.items() if name != "eta" or name in unknowns}
    case |= _lengths(problems[algorithm], spec, case)
    if fault := _limit_fault(case, unknowns) or sorts.sort_fault(unknowns, case):
        name, message = fault
        raise error(name if name in case else "", message)
    return case


def _keys(spec: Spec, algorithm: str | None, unknowns: Mapping[str, Sort]) -> list[str]:
    keys = names.example_keys(spec, spec.algorithm(algorithm))
    keys = ["T" if key == "eta" and key not in unknowns else key for key in keys]
    keys += ["d"] * (spec.has_points and spec.setting == "numbers")
    return [*keys, *spec.added_sizes, *spec.constants, *spec.variables, *spec.unknown_laws]


def _sizes(sort: Sort | None, value: Any) -> Iterator[tuple[str, int]]:
    """Those that a value gives by its shape."""
    match sort:
        case sorts.Several() | sorts.Distribution():
            if isinstance(sort.length, str):
                yield sort.length, len(value)
            if isinstance(sort, sorts.Several):
                yield from _sizes(sort.entry, value[0])
        case sorts.Point():
            yield sort.dimension, len(value)
        case sorts.Function():
            yield sort.dimension, value[0].dimension
        case sorts.ClosedSet() if isinstance(value, Region):
            yield sort.dimension, len(value.center)
        case sorts.ClosedSet() | sorts.Operator():
            yield sort.dimension, len(value.offset if isinstance(value, MatrixOperator) else value.points[0])
        case sorts.Laws(length=str(length), adapted=False):
            yield length, len(value)
        case sorts.Outputs():
            yield sort.coins, len(next(iter(value.values())))


def _lengths(problem: Problem, spec: Spec, case: Case) -> dict[str, Value]:
    """Those that formulas give. One that is no length is left to its assumption."""
    numbers = {name: reals.rational(each) for name, each in case.items() if isinstance(each, int | Fraction)}
    found: dict[str, Value] = {}
    for assumption in problem.assumptions:
        match assumption.condition:
            case e.Apply(op=e.Op.EQUAL, operands=(e.Unknown(name=name), formula)) if name in spec.lengths:
                length = value_of(numbers, formula)
                found[name] = max(1, int(length)) if isinstance(length, fmpq) else 1
    return found


def _limit_fault(case: Case, unknowns: Mapping[str, Sort]) -> sorts.Fault | None:
    for name, sort in unknowns.items():
        size = case.get(name)
        if isinstance(sort, sorts.Size) and isinstance(size, int):
            if sort.of == "examples" and not 0 < size <= limits.DATASET_SIZE:
                return (
                    "counts",
                    f"`counts` must add up to between 1 and the limit of {limits.DATASET_SIZE:,}.",
                )
            if sort.of == "dimension" and size > limits.EXAMPLE_DIMENSION:
                key = "Z" if LOSSES in unknowns else "f" if "f" in unknowns else "d"
                return (
                    key,
                    f"the dimension is over the limit of {limits.EXAMPLE_DIMENSION:,}. Make it smaller.",
                )
            if sort.of == "steps" and size > limits.STEPS:
                return "eta", f"the number of steps is over the limit of {limits.STEPS:,}. Make it smaller."
    return None


def _read(sort: Sort, value: object, where: str, algorithms: list[str]) -> Value:
    match sort:
        case sorts.Size():
            return values.read_whole(
                value, where, 1, limits.STEPS if sort.of == "steps" else limits.DATASET_SIZE
            )
        case sorts.Scalar():
            return _number(value, where)
        case sorts.Point() | sorts.Several():
            entry = sort.entry if isinstance(sort, sorts.Several) else sorts.Scalar()
            example = '[{ kind = "huber" }]' if isinstance(entry, sorts.Function) else "[1]"
            entries = enumerate(values.read_list(value, where, example))
            return tuple(_read(entry, each, f"{where}[{index}]", algorithms) for index, each in entries)
        case sorts.Probabilities() | sorts.Distribution():
            return values.read_point(value, where)
        case sorts.Laws():
            return read_laws(value, where, sort)
        case sorts.Multiset():
            return _counts(value, where)
        case sorts.Function():
            return values.read_loss(value, where)
        case sorts.Ball():
            return values.read_region(value, where)
        case sorts.ClosedSet():
            return object_values.read_set(value, where)
        case sorts.Operator():
            return object_values.read_operator(value, where)
        case sorts.Outputs():
            return _outputs(value, where)
        case sorts.Label():
            return values.read_word(value, where, algorithms)
        case _:
            assert_never(sort)


def _number(value: object, where: str) -> Fraction | Root:
    if isinstance(value, str) and value.strip().startswith(_ROOT):
        return Root(values.read_number(value.strip().removeprefix(_ROOT), where))
    return values.read_number(value, where)


def _counts(value: object, where: str) -> tuple[int, ...]:
    entries = values.read_list(value, where, "[2, 0]")
    return tuple(values.read_whole(entry, f"a count in {where}", 0, limits.DATASET_SIZE) for entry in entries)


def _outputs(value: object, where: str) -> OutputTable:
    if not isinstance(value, Mapping) or not value:
        raise InputError(f'{where} is {values.shown(value)}. Write a table such as {{ "*" = [[0]] }}.')
    return {
        None if key == _OTHER_COUNTS else _counts(str(key).split(","), f"the key {key!r} of {where}"): tuple(
            values.read_point(point, f"a point of {where}")
            for point in values.read_list(points, where, "[[0]]")
        )
        for key, points in value.items()
    }


def write_case(case: Case, spec: Spec, algorithm: str | None, problem: Problem) -> dict[str, Any]:
    keys = (key for key in _keys(spec, algorithm, problem.unknowns) if key in case)
    return {key: _write(problem.unknowns.get(key, sorts.Scalar()), case[key]) for key in keys}


def _write(sort: Sort, value: Any) -> object:
    match sort:
        case sorts.Size() | sorts.Label():
            return value
        case sorts.Scalar():
            return f"{_ROOT}{float(value.near)!r}" if isinstance(value, Root) else values.write_number(value)
        case sorts.Several():
            return [_write(sort.entry, entry) for entry in value]
        case sorts.Point() | sorts.Probabilities() | sorts.Distribution():
            return [_write(sorts.Scalar(), entry) for entry in value]
        case sorts.Laws():
            return write_laws(value, sort)
        case sorts.Multiset():
            return list(value)
        case sorts.Function():
            return values.write_loss(cast(Terms, value))
        case sorts.ClosedSet() | sorts.Ball():
            return object_values.write_set(value)
        case sorts.Operator():
            return object_values.write_operator(value)
        case sorts.Outputs():
            return {
                _OTHER_COUNTS if counts is None else ",".join(map(str, counts)): list(
                    map(values.write_point, points)
                )
                for counts, points in value.items()
            }
        case _:
            assert_never(sort)
