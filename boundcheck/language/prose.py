"""What a claim is made for, in sentences."""

from boundcheck.kernel import sorts
from boundcheck.kernel.classes import RISK_CLASSES
from boundcheck.kernel.expressions import Drawn
from boundcheck.kernel.maps import OPERATOR_CLASSES
from boundcheck.kernel.sorts import Range, Sort, entry_of
from boundcheck.language.claim import Claim
from boundcheck.language.declared import TYPES, lengths_of
from boundcheck.language.random_variables import KnownLaw, RandomVariable
from boundcheck.language.ranges import FormulaRange
from boundcheck.language.values import write_number
from boundcheck.language.words import ClassWord

_SETTINGS = {
    "function": "For one loss f.",
    "dataset": "For a dataset S of n examples.",
    "neighbors": "For datasets S and S2 of n examples that differ in one position.",
    "population": "For a dataset S of n examples drawn independently from a population.",
}
_DOMAINS = {"free": "all of R^d", "ball": "a ball W", "convex": "a closed convex set W"}
_RISKS = {"dataset": "F_S is", "neighbors": "F_S and F_S2 are", "population": "F is"}
_SAMPLINGS = {
    "iid": "with replacement",
    "shuffle": "from a fresh shuffle each epoch",
    "cyclic": "in the order of S",
}


def scope_of(claim: Claim) -> tuple[str, ...]:
    spec = claim.spec
    sentences = []
    if spec.setting != "numbers":
        meanings = _meanings(spec.classes.of_losses)
        sentences += [
            _SETTINGS[spec.setting],
            f"Every loss is {_joined(meanings)}." if meanings else "The losses are unrestricted.",
        ]
    if spec.classes.of_risk:
        sentences.append(f"{_RISKS[spec.setting]} {_joined(_meanings(spec.classes.of_risk))}.")
    if spec.setting != "numbers" or spec.domain:
        sentences.append(f"The domain is {_DOMAINS[spec.region]}.")
    if spec.algorithms:
        sentence = f"The algorithm is {' or '.join(algorithm.title for algorithm in spec.algorithms)}"
        if any(Drawn in problem.forms for problem in claim.problems.values()):
            examples = "one example" if spec.batch == 1 else f"{spec.batch} examples"
            sentence += f", drawing {examples} a step {_SAMPLINGS[spec.sampling]}"
        sentences.append(f"{sentence}.")
    ranges = [_within(name, bounds) for name, bounds in spec.bounds.items()]
    ranges += [_spanned(name, span) for name, span in spec.spans.items() if name not in spec.variables]
    ranges += [_variable(name, sort, spec.spans.get(name)) for name, sort in spec.variables.items()]
    if ranges:
        sentences.append(f"It is claimed for {_joined(ranges)}.")
    for name, words in spec.classes.of_variables.items():
        is_operator = isinstance(entry_of(spec.variables[name]), sorts.Operator)
        subject = f"Each entry of {name}" if lengths_of(spec.variables[name]) else f"Here {name}"
        sentences += [f"{subject} is {_joined(_meanings(words, is_operator))}."] if words else []
    sentences += [f"Here {name} is in {region}." for name, region in spec.classes.memberships]
    return (*sentences, *(_random(name, each) for name, each in spec.random.items()))


def _random(name: str, variable: RandomVariable) -> str:
    count = " by ".join(map(str, variable.lengths))
    if isinstance(variable, KnownLaw):
        return f"{name} is {f'{count} independent copies of' if count else 'drawn from'} {variable.law.text}."
    span, mean = variable.span, f" with the mean {variable.mean.text}" if variable.mean else ""
    law = f"any law on {'the whole numbers ' * span.integer}{span.low.text} to {span.high.text}{mean}"
    if variable.is_identical:
        return f"{name} is {f'{count} independent copies of' if count else 'drawn from'} {law}."
    if variable.is_adapted:
        return f"{name} has {count} entries, each with {law} given those before it."
    return f"{name} has {count} independent entries, each with {law}."


def _meanings(words: tuple[ClassWord, ...], is_operator: bool = False) -> list[str]:
    classes = OPERATOR_CLASSES if is_operator else RISK_CLASSES
    return [
        word.meaning(classes[word.name].meaning if word.name in classes else "at most D across")
        for word in words
    ]


def _variable(name: str, sort: Sort, span: FormulaRange | None) -> str:
    entry, lengths = entry_of(sort), " by ".join(map(str, lengths_of(sort)))
    if isinstance(entry, sorts.Scalar):
        what = f"entries {name}" if lengths else name
        ranged = _spanned(what, span) if span else _within(what, entry.range) if entry.range else what
        return f"{lengths} {ranged}".lstrip()
    word = next(word for word, declared in TYPES.items() if declared.sort is type(entry))
    if isinstance(entry, sorts.Distribution):
        return f"any {word}{'s' * (entry is not sort)} {name} with {lengths} entries"
    return f"any {lengths} {word}s {name}" if lengths else f"any {word} {name}"


def _spanned(what: str, span: FormulaRange) -> str:
    return f"{'whole ' * span.integer}{what} from {span.low.text} to {span.high.text}"


def _within(what: str, bounds: Range) -> str:
    if bounds.low == bounds.high:
        return f"{what} = {write_number(bounds.low)}"
    return f"{'whole ' * bounds.integer}{what} from {write_number(bounds.low)} to {write_number(bounds.high)}"


def _joined(parts: list[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]
