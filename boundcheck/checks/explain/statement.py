"""A claim in words and typeset formulas."""

import ast
from collections.abc import Iterable

from boundcheck import results
from boundcheck.kernel import sorts
from boundcheck.kernel.sorts import entry_of
from boundcheck.language.algorithms import TABLE
from boundcheck.language.claim import Claim
from boundcheck.language.fields import Spec
from boundcheck.language.latex import formula_latex, name_latex
from boundcheck.language.prose import scope_of
from boundcheck.language.random_variables import KnownLaw
from boundcheck.language.syntax import ParsedFormula


def statement_of(claim: Claim) -> results.Statement:
    spec, fields = claim.spec, claim.fields
    named = {**spec.lets, "eta[t]": spec.step_size, "path[0]": spec.start, "w": spec.output}
    stems = {"eta[t]": r"\eta_t", "path[0]": "w_0"}
    definitions = [
        results.Formula(
            f"{name}{_called(formula.parameters)} = {formula.text}",
            f"{stems.get(name) or name_latex(name)}{_called(map(name_latex, formula.parameters))}"
            f" = {formula_latex(formula)}",
        )
        for name, formula in named.items()
        if formula
    ]
    if table := spec.algorithm(TABLE):
        for label, lines in (("init", table.init), ("step", table.step)):
            definitions += [
                results.Formula(f"{label}: {line.text}", rf"\text{{{label}: }} {formula_latex(line)}")
                for line in lines
            ]
    tags = fields.get("tags", ())
    return results.Statement(
        _typeset(spec.claim),
        claim.title,
        fields.get("source", ""),
        fields.get("note", ""),
        (tags,) if isinstance(tags, str) else tuple(tags),
        fields.get("stated", ""),
        scope_of(claim),
        tuple(map(_typeset, spec.assume)),
        tuple(definitions),
        _words(spec, [spec.claim, *spec.assume, *filter(None, named.values())]),
    )


def _words(spec: Spec, formulas: list[ParsedFormula]) -> tuple[str, ...]:
    """The names that the language defines, and the fields that have a notation. A user's own names win."""
    if table := spec.algorithm(TABLE):
        formulas = [*formulas, *table.init, *table.step]
    formulas = [*formulas, *(each.law for each in spec.random.values() if isinstance(each, KnownLaw))]
    own = {
        *spec.lets,
        *spec.variables,
        *spec.random,
        *spec.constants,
        *spec.functions,
        *(formula.target for formula in formulas),
    } - {"w"}
    own |= {
        name.id
        for formula in formulas
        for loop in ast.walk(formula.tree)
        if isinstance(loop, ast.comprehension)
        for name in ast.walk(loop.target)
        if isinstance(name, ast.Name)
    }
    words = {name for formula in formulas for name in formula.names} - own
    words |= {f"algorithm={each.name}" for each in spec.algorithms}
    words |= {f"word={word.name}" for word in (*spec.classes.of_losses, *spec.classes.of_risk)}
    for name, its_words in spec.classes.of_variables.items():
        field = "operator" if isinstance(entry_of(spec.variables[name]), sorts.Operator) else "word"
        words |= {f"{field}={word.name}" for word in its_words}
    has_iterates = not table or len(spec.algorithms) > 1 or any(line.target == "w" for line in table.step)
    if has_iterates and any(each.is_iterative for each in spec.algorithms):
        words |= {"path", "eta"} if spec.has_dataset or not table else {"path"}
    words |= {"Z"} if spec.has_dataset else set()
    return tuple(sorted(words))


def _called(parameters: Iterable[str]) -> str:
    return f"({listed})" if (listed := ", ".join(parameters)) else ""


def _typeset(formula: ParsedFormula) -> results.Formula:
    return results.Formula(formula.text, formula_latex(formula))
