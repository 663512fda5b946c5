"""Claims named under `using`, as lemmas.

Each instance is argued again where it is used. So a certificate stands alone, and the ranges that the other
claim lists for its variables do not bind this one.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, permutations, product

from boundcheck.kernel import sorts
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import NoReadingError
from boundcheck.kernel.proof.certificate import Plan
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.reader import Reader
from boundcheck.kernel.proof.views import Reading, View
from boundcheck.language.hints import HintedProblem, hinted_problem
from boundcheck.language.printing import Printer, UnprintableError
from boundcheck.language.proofs import UsedClaim
from boundcheck.prover.offers import Offers

_MOST_INSTANCES = 24


def as_invariants(used: UsedClaim, algorithm: str | None) -> tuple[str, ...]:
    """A claim about the same run is an invariant of it, after those of its own proof."""
    proof = next((each for each in used.proofs if each.algorithm == algorithm and algorithm), None)
    with suppress(UnprintableError):
        if proof:
            hinted, text = hinted_problem(used.spec, algorithm, proof.plan.invariants), Printer({})
            own = (*hinted.invariants, hinted.problem.claim)
            return tuple(dict.fromkeys(f"{text(each.lhs)} {each.relation} {text(each.rhs)}" for each in own))
    return ()


def as_lemma(used: UsedClaim) -> HintedProblem | None:
    """If it is about one function, or about numbers."""
    proof = used.proofs[0]
    return None if proof.algorithm else hinted_problem(used.spec, None, (), proof.plan.points)


class _Instance(Unknowns):
    def __init__(self, lemma: HintedProblem, values: Mapping[str, Reading], context: Context) -> None:
        self._values = values
        super().__init__(lemma.problem, Plan(), {}, context)

    def number(self, name: str) -> Form:
        value = self._values.get(name)
        return value if isinstance(value, Form) else Form.of(1)

    def read(self, name: str, view: View) -> Reading:
        return self._values.get(name, Form.of(1))


def offer_instances(offers: Offers, lemma: HintedProblem) -> None:
    context, claim = offers.context, lemma.problem.claim
    functions = context.noted("functions", Tabled)
    for turn, values in enumerate(islice(_assignments(context, lemma), _MOST_INSTANCES)):
        before = {function: len(function.table) for function in functions}
        # A view of its own keeps this reading apart from those of the other instances.
        reader, view = (
            Reader(lemma.problem, Plan(), _Instance(lemma, values, context), {}),
            View(Form.of(-1 - turn)),
        )
        with suppress(NoReadingError):
            room = reader.number(claim.rhs, view) - reader.number(claim.lhs, view)
            points = [point for each in lemma.points if isinstance(point := reader.read(each, view), Vec)]
            for function in functions:
                for point in (*(row.x for row in function.table[before[function] :]), *points):
                    offers.cite("point", function, point)
            offers.conjecture("a claim that this one uses", room)


def _assignments(context: Context, lemma: HintedProblem) -> Iterator[dict[str, Reading]]:
    unknowns = lemma.problem.unknowns
    points = [name for name, sort in unknowns.items() if isinstance(sort, sorts.Point)]
    declared = [(name, sort) for name, sort in unknowns.items() if isinstance(sort, sorts.Function)]
    choices: list[dict[str, Reading]] = [] if declared else [{}]
    for (name, sort), function in product(declared[:1], context.noted("functions", Tabled)):
        if sort.classes.keys() <= function.constants.keys():
            constants = {own: function.constants[word] for word, own in sort.classes.items() if own}
            for chosen in permutations(dict.fromkeys(row.x for row in function.table), len(points)):
                choices.append({name: function.whole, **constants, **dict(zip(points, chosen, strict=True))})
    for values in choices:
        free = [
            name for name, sort in unknowns.items() if isinstance(sort, sorts.Scalar) and name not in values
        ]
        for numbers in product(*(_numbers(context, name) for name in free)):
            yield values | dict(zip(free, numbers, strict=True))


def _numbers(context: Context, name: str) -> list[Form]:
    """The parameter of the same name, or else the step of an update that is written out."""
    same = [each for each in context.parameters if each.name == name]
    steps = [each for each in context.parameters if each.name in ("eta[t]", "eta[0]", "eta[T - 1]")]
    return [Form.of(context.variable(each)) for each in same or steps]
