"""A claim: made from keywords or read from a file, and checked as it is made."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from boundcheck.errors import InputError
from boundcheck.files import read_text, write_text
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case
from boundcheck.language import limits
from boundcheck.language.compiler import compile_claim, unused_names
from boundcheck.language.examples import read_case, write_case
from boundcheck.language.fields import Expected, let_heading, read_spec
from boundcheck.language.lowering import Formulation, formulate
from boundcheck.language.proof_file import read_proof_table
from boundcheck.language.source import Source
from boundcheck.language.toml_text import read_toml
from boundcheck.language.writing import claim_text, table_text
from boundcheck.threads import one_at_a_time

SUFFIX = ".claim.toml"
Functions = Mapping[str, Callable[..., float]]


class Claim:
    """One inequality and the class of instances that it is claimed for.

    The keywords are the fields of a claim file. `functions` maps names to Python functions that formulas
    may call, floats in and a float out. Bad input raises `InputError`.

    `id`, `title`, `expect` and `save` are public. The other attributes are the package's own, and may change.
    """

    def __init__(
        self, claim: str | None = None, *, functions: Functions | None = None, **fields: Any
    ) -> None:
        functions = {} if functions is None else functions
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise InputError('`functions` must map names to functions, as in {"accountant": my_accountant}.')
        given = {key: value for key, value in {"claim": claim, **fields}.items() if value is not None}
        self._build(given, Source(str(given.get("id") or "Claim")), functions)

    @one_at_a_time()
    def _build(self, fields: Mapping[str, Any], source: Source, functions: Functions) -> None:
        self.fields = fields
        self.spec = read_spec(fields, source, functions)
        checked = compile_claim(self.spec)
        self._formulations = {name: formulate(self.spec, each) for name, each in checked.items()}
        self.problems = {name: each.problem for name, each in self._formulations.items()}
        self.proof = read_proof_table(fields.get("proof", {}), self.spec)
        tables = fields.get("example", [])
        self.examples = tuple(
            self.read_case(table, index)
            for index, table in enumerate(tables if isinstance(tables, list | tuple) else [tables])
        )

    def __reduce__(self) -> tuple[Callable[..., "Claim"], tuple[Any, ...]]:
        return from_fields, (self.fields, self.spec.source, self.spec.functions)

    def __repr__(self) -> str:
        return f"<Claim {self.id}: {self.spec.claim.text}>"

    @property
    def id(self) -> str:
        return str(self.fields.get("id") or "claim")

    @property
    def title(self) -> str:
        return str(self.fields.get("title", ""))

    @property
    def expect(self) -> Expected:
        return self.spec.expect

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the claim, with its examples, as a file that `load` reads. It replaces any file there."""
        if not isinstance(path, str | os.PathLike) or not os.fspath(path).lower().endswith(".toml"):
            raise InputError(f"a claim cannot be saved as {path!r}. Give a path that ends in {SUFFIX}.")
        if self.spec.functions:
            raise InputError(f"{self.id} calls Python functions, which no file can hold. Keep it in Python.")
        text = self.spec.source.text
        write_text(
            Path(path), text if text and says_the_same(text, self.fields) else self.file_text(self.examples)
        )
        return Path(path)

    def read_case(self, table: object, index: int = 0) -> Case:
        return read_case(table, self.spec, self.problems, index)

    def write_case(self, case: Case) -> dict[str, Any]:
        return write_case(case, self.spec, self._algorithm(case), self.problem_of(case))

    def _algorithm(self, case: Case) -> str | None:
        return str(case["algorithm"]) if len(self.problems) > 1 else next(iter(self.problems))

    def problem_of(self, case: Case) -> Problem:
        return self.problems[self._algorithm(case)]

    def formulation_of(self, case: Case) -> Formulation:
        return self._formulations[self._algorithm(case)]

    def changed(self, **fields: Any) -> "Claim":
        """This claim with other fields, and without its examples, [proof] or names that it no longer uses."""
        merged = {k: v for k, v in self.fields.items() if k not in ("example", "proof")} | fields
        source = Source(self.spec.source.name)
        unused = unused_names(read_spec(merged, source, self.spec.functions))
        for table in {"vars", "random", "let"} & set(merged):
            merged[table] = {
                key: value for key, value in merged[table].items() if let_heading(key)[0] not in unused
            }
        return from_fields(merged, source, self.spec.functions)

    def file_text(self, cases: Sequence[Case]) -> str:
        """The claim's own file, comments included, with these cases as its only examples."""
        head = self.spec.source.without("example")
        if not says_the_same(head, {key: value for key, value in self.fields.items() if key != "example"}):
            head = claim_text(self.fields)
        return head + "".join(table_text("[[example]]", self.write_case(case)) for case in cases)


def says_the_same(text: str, fields: Mapping[str, Any]) -> bool:
    try:
        reread = read_toml(text, "")
    except InputError:
        return False
    return {"id": fields.get("id"), **reread} == {"id": None, **fields}


def from_fields(fields: Mapping[str, Any], source: Source, functions: Functions) -> Claim:
    claim = object.__new__(Claim)
    claim._build(fields, source, functions)
    return claim


def read_claim(path: Path) -> Claim:
    return parse_claim(read_text(path, limits.FILE_BYTES), str(path))


def parse_claim(text: str, name: str) -> Claim:
    fields = read_toml(text, name)
    stem = re.sub(r"(\.claim)?\.toml$", "", Path(name).name, flags=re.IGNORECASE)
    return from_fields({"id": stem, **fields}, Source(name, text), {})
