"""The notation that a result uses, from the one table in notation.toml."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib import resources

from boundcheck.report import wording
from boundcheck.results import Proof, Result


@cache
def rows() -> dict[frozenset[str], tuple[str, str]]:
    """Each symbol with its meaning, by the words that call for it."""
    table = tomllib.loads(resources.files(__package__).joinpath("notation.toml").read_text(encoding="utf-8"))
    return {frozenset(words.split()): (symbol, meaning) for words, (symbol, meaning) in table.items()}


def notation(result: Result) -> list[tuple[str, str]]:
    """Each symbol that the statement, a case shown or the proof uses, with its meaning."""
    cases = [witness for _, witness in wording.featured_cases(result)]
    cases += filter(None, [each.counterexample for each in result.probe.assumptions] if result.probe else ())
    cases += filter(None, [result.proof.counterexample] if result.proof else ())
    used = {*result.statement.words, *(word for witness in cases for word in _of_losses(witness.case))}
    used |= _of_the_proof(result.proof) if result.proof and "Z" in used else set()
    return [row for words, row in rows().items() if used & words]


def _of_the_proof(proof: Proof) -> set[str]:
    """A proof about a pair of datasets names losses that the claim need not."""
    lines = [each.text for each in (*proof.invariants, *proof.definitions)]
    for step in proof.steps:
        lines += [step.shows.text, *(fact for term in step.terms for fact in term.facts)]
    return set(re.findall(r"\b(?:removed\b|added\b|other\[)", " ".join(lines)))


def _of_losses(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if "kind" in value:
            yield from (f"kind={value['kind']}", *(f"key={key}" for key in value))
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from _of_losses(part)


def pieces(text: str) -> list[tuple[str, bool]]:
    """A symbol or a meaning in stretches, each with whether it is LaTeX."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(text.split("$")) if piece]
