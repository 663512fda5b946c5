"""A claim in words and typeset formulas."""

from boundcheck import results
from boundcheck.language.claim import Claim
from boundcheck.language.fields import ARBITRARY, TABLE, Range, Spec
from boundcheck.language.latex import formula_latex, name_latex
from boundcheck.language.syntax import Formula
from boundcheck.language.values import write_number
from boundcheck.learning.classes import WORDS

_SETTINGS = {
    "function": "For one loss f.",
    "dataset": "For a dataset S of n examples.",
    "neighbors": "For datasets S and S2 of n examples that differ in one position.",
    "population": "For a dataset S of n examples drawn independently from a population.",
}
_ALGORITHMS = {
    "sgd": "SGD",
    "gd": "gradient descent",
    "adagrad_norm": "AdaGrad-Norm",
    ARBITRARY: "any map from the data and a coin to a point",
    TABLE: "the update given in the definitions",
}
_SAMPLINGS = {
    "iid": "with replacement",
    "shuffle": "from a fresh shuffle each epoch",
    "cyclic": "in the order of S",
}


def statement_of(claim: Claim) -> results.Statement:
    spec, fields = claim.spec, claim.fields
    named = {**spec.lets, "eta[t]": spec.step_size, "path[0]": spec.start, "w": spec.output}
    stems = {"eta[t]": r"\eta_t", "path[0]": "w_0"}
    definitions = [
        results.Formula(
            f"{name} = {formula.text}", f"{stems.get(name) or name_latex(name)} = {formula_latex(formula)}"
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
        _scope(claim),
        tuple(map(_typeset, spec.assume)),
        tuple(definitions),
    )


def _typeset(formula: Formula) -> results.Formula:
    return results.Formula(formula.text, formula_latex(formula))


def _scope(claim: Claim) -> tuple[str, ...]:
    spec = claim.spec
    sentences = []
    if spec.setting != "numbers":
        meanings = [WORDS[word].meaning for word in spec.words]
        sentences += [
            _SETTINGS[spec.setting],
            f"Every loss is {_joined(meanings)}." if meanings else "The losses are unrestricted.",
            "The domain is a ball W." if spec.has_ball else "The domain is all of R^d.",
        ]
    if spec.algorithms:
        sentence = (
            f"The algorithm is {' or '.join(_ALGORITHMS[algorithm.name] for algorithm in spec.algorithms)}"
        )
        if spec.has_dataset and any(program.draws_examples for program in claim.programs.values()):
            examples = "one example" if spec.batch == 1 else f"{spec.batch} examples"
            sentence += f", drawing {examples} a step {_SAMPLINGS[spec.sampling]}"
        sentences.append(f"{sentence}.")
    if ranges := _ranges(spec):
        sentences.append(f"It is claimed for {_joined(ranges)}.")
    return tuple(sentences)


def _ranges(spec: Spec) -> list[str]:
    def words(name: str, bounds: Range | None) -> str:
        if bounds is None:
            return f"any point {name}"
        what = f"{bounds.length} entries {name}" if bounds.length else name
        span = (
            f"= {write_number(bounds.low)}"
            if bounds.low == bounds.high
            else f"from {write_number(bounds.low)} to {write_number(bounds.high)}"
        )
        return f"{'whole ' * (bounds.integer and bounds.low != bounds.high)}{what} {span}"

    return [words(name, bounds) for name, bounds in {**spec.bounds, **spec.variables}.items()]


def _joined(parts: list[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]
