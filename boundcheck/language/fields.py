"""The fields of a claim, read and checked one by one."""

import keyword
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, Literal, cast, get_args

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel.expressions import Sampling
from boundcheck.kernel.sorts import Function, Range, Scalar, Sort
from boundcheck.language import limits
from boundcheck.language.algorithms import BUILT_IN, NEVER_ASSIGNED, TABLE, Algorithm, built_in
from boundcheck.language.claim_classes import ClaimClasses, ClassReader
from boundcheck.language.declared import Declarations, length_formulas, lengths_of, type_of
from boundcheck.language.random_variables import RandomVariable, UnknownLaw, read_random, written_law
from boundcheck.language.ranges import SIZE_LIMITS, FormulaRange
from boundcheck.language.source import KeyPath, Source
from boundcheck.language.spelling import plain_name
from boundcheck.language.syntax import ParsedFormula
from boundcheck.language.values import read_number, read_table, read_whole, read_word, shown

FORMAT = 1
FIELDS = (
    "id", "title", "source", "note", "tags", "stated", "format", "setting", "losses", "risk", "domain",
    "algorithm", "step_size", "sampling", "batch", "start", "output", "assume", "claim", "expect",
    "vars", "random", "let", "proof", "example",
)  # fmt: skip
SETTINGS = ("numbers", "function", "dataset", "neighbors", "population")
Expected = Literal["holds", "refuted", "proved"]
_OF_POINTS = frozenset({"w", "path", "zero", "bernoulli", "normal"})
SAMPLINGS = get_args(Sampling)
MOVE_UP = "TOML puts a line into the table above it, so move it above the first [table]."


@dataclass(frozen=True)
class Spec:
    """A claim's fields, with its formulas parsed but not yet checked."""

    source: Source
    claim: ParsedFormula
    setting: str
    classes: ClaimClasses
    region: str
    algorithms: tuple[Algorithm, ...]
    step_size: ParsedFormula | None
    sampling: Sampling
    batch: int
    start: ParsedFormula | None
    output: ParsedFormula | None
    assume: tuple[ParsedFormula, ...]
    expect: Expected
    variables: Mapping[str, Sort]
    bounds: Mapping[str, Range]
    """The sizes and class constants that are listed."""
    lets: Mapping[str, ParsedFormula]
    functions: Mapping[str, Callable[..., float]]
    has_points: bool
    added_sizes: tuple[str, ...]
    """Those of n, T and d that the claim has only because a length reads them."""
    spans: Mapping[str, FormulaRange]
    """The ranges with a formula for an end."""
    lengths: Mapping[str, ParsedFormula]
    """The formulas for lengths, by the unknowns that stand for them."""
    random: Mapping[str, RandomVariable]

    @property
    def constants(self) -> tuple[str, ...]:
        return tuple(self.classes.constants.named)

    @property
    def constant_sorts(self) -> dict[str, Scalar]:
        """With those that stand for the number or formula in a word."""
        return self.classes.constants.sorts(self.bounds)

    @property
    def loss(self) -> Function:
        return self.classes.loss

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.loss.classes)

    @property
    def has_ball(self) -> bool:
        return self.region == "ball"

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for algorithm in self.algorithms for name in algorithm.parameters))

    @property
    def lengths_named(self) -> set[str]:
        lengths = (
            *map(lengths_of, self.variables.values()),
            *(each.lengths for each in self.random.values()),
        )
        return {each for several in lengths for each in several if isinstance(each, str)}

    @property
    def unknown_laws(self) -> dict[str, UnknownLaw]:
        return {name: each for name, each in self.random.items() if isinstance(each, UnknownLaw)}

    @property
    def domain(self) -> str | None:
        return self.loss.domain

    @property
    def has_losses(self) -> bool:
        return self.setting != "numbers"

    @property
    def has_dataset(self) -> bool:
        return self.setting not in ("numbers", "function")

    def algorithm(self, name: str | None) -> Algorithm | None:
        return next((algorithm for algorithm in self.algorithms if algorithm.name == name), None)


@contextmanager
def located(source: Source, *path: str | int) -> Iterator[None]:
    """Put the file and line in front of an error about the value at this path."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{source.name}:"):
            raise
        raise source.error(path, str(error)) from None


def read_spec(
    fields: Mapping[str, Any], source: Source, functions: Mapping[str, Callable[..., float]]
) -> Spec:
    return _Reader(fields, source).spec(functions)


@dataclass
class _Reader:
    fields: Mapping[str, Any]
    source: Source

    def spec(self, functions: Mapping[str, Callable[..., float]]) -> Spec:
        self._check_keys()
        setting = self._word("setting", SETTINGS)
        region = self._word("domain", ("free", "ball", "convex"))
        domain, variables = None if region == "free" else "W", list(self._named("vars"))
        reader = ClassReader(self.fields, variables, domain, self._formula, partial(located, self.source))
        classes = reader.read(setting, [name for _, name, _ in self._named("let")])
        algorithms = self._algorithms(setting)
        sampling = cast(Sampling, self._word("sampling", SAMPLINGS))
        self._check_combination(setting, tuple(classes.loss.classes), algorithms)
        with located(self.source, "batch"):
            batch = read_whole(self.fields.get("batch", 1), "batch", 1, limits.BATCH)
        step_size, start, output = (
            self._formula((key,), self.fields[key]) if key in self.fields else None
            for key in ("step_size", "start", "output")
        )
        claim, lets = self._formula(("claim",), self.fields["claim"]), self._lets()
        assume = tuple(self._formula(("assume",), text) for text in _as_list(self.fields.get("assume", [])))
        has_points = setting != "numbers" or bool(domain or start or output) or self._declares_points()
        for table in () if has_points else algorithms:
            formulas = (claim, *assume, *lets.values(), *table.init, *table.step)
            has_points = any((each.names | {each.target}) & _OF_POINTS for each in formulas)
        sizes = ["d"] * has_points + ["n"] * (setting in SETTINGS[2:])
        sizes += ["T"] * any(algorithm.is_iterative for algorithm in algorithms)
        added = tuple(sorted(self._read_by_lengths(lets) & SIZE_LIMITS.keys() - {*sizes, *lets}))
        declared = self._variables([*sizes, *added], classes)
        return Spec(
            self.source,
            claim,
            setting,
            classes,
            region,
            algorithms,
            step_size,
            sampling,
            batch,
            start,
            output,
            assume,
            cast(Expected, self._word("expect", get_args(Expected))),
            declared.variables,
            declared.bounds,
            lets,
            functions,
            has_points,
            added,
            declared.spans,
            declared.lengths,
            self._random(declared),
        )

    def _check_keys(self) -> None:
        with located(self.source, "format"):
            if read_whole(self.fields.get("format", FORMAT), "format", 1, 10**6) > FORMAT:
                raise InputError(
                    f"this release reads `format` {FORMAT}, not a later one. Upgrade boundcheck."
                )
        for key in self.fields:
            if key not in FIELDS:
                raise self.source.error((key,), f"unknown field `{key}`. {suggestion(str(key), FIELDS)}")
        for table in ("vars", "random", "let", "algorithm"):
            for key in self.fields[table] if isinstance(self.fields.get(table), Mapping) else ():
                # A claim of an earlier release may have a name of its own called `proof`, `risk` or `random`.
                if key in FIELDS and key not in ("proof", "risk", "random"):
                    raise self.source.error(
                        (table, key),
                        f"the field `{key}` is under [{table}]. {MOVE_UP} If the name is yours, change it.",
                    )
        self._check_lengths()
        if "claim" not in self.fields:
            raise self.source.error(
                (), 'there is no `claim`. Add one above the first [table], such as claim = "x^2 <= x".'
            )
        for key in ("id", "title", "source", "note", "stated", "tags"):
            value = self.fields.get(key, "")
            if not all(isinstance(text, str) for text in (_as_list(value) if key == "tags" else [value])):
                raise self.source.error((key,), f"`{key}` is {shown(value)}. Write text in quotes.")

    def _check_lengths(self) -> None:
        lists: dict[KeyPath, object] = {
            (key,): self.fields.get(key) for key in ("assume", "vars", "random", "let")
        }
        if isinstance(table := self.fields.get("algorithm"), Mapping):
            lists |= {("algorithm", key): lines for key, lines in table.items()}
        for path, entries in lists.items():
            if isinstance(entries, list | tuple | Mapping) and len(entries) > limits.ENTRIES:
                raise self.source.error(
                    path, f"`{path[-1]}` is over the limit of {limits.ENTRIES:,} entries. Shorten it."
                )

    def _word(self, key: str, known: tuple[str, ...]) -> str:
        with located(self.source, key):
            return read_word(self.fields.get(key, known[0]), key, known)

    def _words(self, key: str, known: tuple[str, ...]) -> list[str]:
        with located(self.source, key):
            return [read_word(word, key, known) for word in _as_list(self.fields.get(key, []))]

    def _formula(self, path: KeyPath, text: object, is_assignment: bool = False) -> ParsedFormula:
        label = " ".join(map(str, path))
        if isinstance(text, int | float | Decimal | Fraction) and not isinstance(text, bool):
            with located(self.source, *path):
                text = str(read_number(text, label))
        if not isinstance(text, str):
            raise self.source.error(path, f"{label} is {shown(text)}. Write a formula in quotes.")
        return ParsedFormula(text, f"{self.source.place(path, text)}: {label}", is_assignment)

    def _algorithms(self, setting: str) -> tuple[Algorithm, ...]:
        table = self.fields.get("algorithm")
        if not isinstance(table, Mapping):
            listed = dict.fromkeys(self._words("algorithm", tuple(BUILT_IN)))
            return tuple(built_in(name, has_dataset=setting != "function") for name in listed)
        with located(self.source, "algorithm"):
            read_table(table, "[algorithm]", ("init", "step"), ["step"])
        init, step = (
            tuple(self._formula(("algorithm", key), line, True) for line in _as_list(table.get(key, [])))
            for key in ("init", "step")
        )
        algorithm = Algorithm(TABLE, init=init, step=step)
        if not step or ("start" in self.fields and not algorithm.assigns_w):
            raise self.source.error(("algorithm", "step"), ". ".join(NEVER_ASSIGNED))
        return (algorithm,)

    def _check_combination(
        self,
        setting: str,
        words: tuple[str, ...],
        algorithms: tuple[Algorithm, ...],
    ) -> None:
        error = self.source.error
        is_built_in = any(algorithm.name != TABLE for algorithm in algorithms)
        for key, used in (("losses", words), ("algorithm", is_built_in)):
            if used and setting == "numbers":
                raise error(
                    (key,), f'`{key}` has no meaning in the setting numbers. Add setting = "function".'
                )
        for key in ("step_size", "sampling", "batch", "start", "output"):
            if key in self.fields and not any(algorithm.is_iterative for algorithm in algorithms):
                raise error(
                    (key,), f'`{key}` needs an iterative algorithm. Add algorithm = "sgd", or remove it.'
                )
            if key in self.fields and key in ("sampling", "batch") and setting == "numbers":
                raise error((key,), f"`{key}` has no meaning in the setting numbers. Remove it.")

    def _named(self, table: str) -> Iterator[tuple[str, str, object]]:
        entries = self.fields.get(table, {})
        if not isinstance(entries, Mapping):
            raise self.source.error(
                (table,), f"`{table}` is {shown(entries)}. Write it as a table, [{table}]."
            )
        seen: set[str] = set()
        for key, value in entries.items():
            name, *parameters = let_heading(str(key)) if table == "let" else [plain_name(str(key))]
            if not all(map(_can_be_a_name, (name, *parameters))):
                raise self.source.error(
                    (table, key), f"`{key}` cannot be a name. Use letters, digits and _, and no keyword."
                )
            if len(set(parameters)) < len(parameters):
                raise self.source.error((table, key), f"`{key}` names an argument twice. Rename one.")
            if name in seen:
                raise self.source.error((table, key), f"`{key}` spells `{name}` a second time. Remove one.")
            seen.add(name)
            yield key, name, value

    def _lets(self) -> dict[str, ParsedFormula]:
        lets = {}
        for key, name, text in self._named("let"):
            lets[name] = self._formula(("let", key), text)
            lets[name].parameters = tuple(let_heading(str(key))[1:])
        return lets

    def _random(self, declared: Declarations) -> dict[str, RandomVariable]:
        found = {}
        for key, name, value in self._named("random"):
            with located(self.source, "random", key):
                found[name] = read_random(name, value, partial(self._formula, ("random", key)), declared)
        return found

    def _declares_points(self) -> bool:
        for key, name, value in self._named("random"):
            with located(self.source, "random", key):
                law = written_law(name, value, partial(self._formula, ("random", key)))
            if law and law.names & {"bernoulli", "normal"}:
                return True
        for key, name, value in self._named("vars"):
            with located(self.source, "vars", key):
                if (declared := type_of(name, value)) and declared.has_points:
                    return True
        return False

    def _read_by_lengths(self, lets: Mapping[str, ParsedFormula]) -> set[str]:
        formulas: list[ParsedFormula] = []
        for table in ("vars", "random"):
            for key, name, value in self._named(table):
                with located(self.source, table, key):
                    formulas += length_formulas(name, value, partial(self._formula, (table, key)))
        found: set[str] = set()
        for formula in formulas:
            formulas += [lets[name] for name in formula.names - found if name in lets]
            found |= formula.names
        return found

    def _variables(self, sizes: list[str], classes: ClaimClasses) -> Declarations:
        written = {name: value for _, name, value in self._named("vars")}
        declared = Declarations(
            sizes, [*classes.constants.named], classes.loss.domain, written, classes.objects
        )
        for key, name, value in self._named("vars"):
            with located(self.source, "vars", key):
                declared.add(name, value, partial(self._formula, ("vars", key)))
        return declared


def let_heading(key: str) -> list[str]:
    """The name of a let, and then those of its arguments."""
    called = re.fullmatch(r"([^()]*)\(([^()]*)\)\s*", key)
    return (
        [plain_name(part.strip()) for part in (called[1], *called[2].split(","))]
        if called
        else [plain_name(key)]
    )


def _can_be_a_name(name: str) -> bool:
    return name.isascii() and name.isidentifier() and (name == "lambda" or not keyword.iskeyword(name))


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
