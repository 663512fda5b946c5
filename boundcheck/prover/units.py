"""Dimensional analysis: the parameters that a change of units sets to 1, such as a smoothness constant."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from flint import fmpq, fmpq_mat

from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio, Symbol, Vec
from boundcheck.kernel.gram.model import Fact, Model

_Value = TypeVar("_Value", bound=Form | Vec)


class Units:
    def __init__(self, model: Model, forms: Sequence[Form]) -> None:
        """The forms have polynomial coefficients. Each is homogeneous in the units that are found."""
        self._model = model
        parameters = sorted(frozenset().union(*(form.parameters for form in forms)))
        positive = [each for each in parameters if model.is_plain(Fact(Form.of(model.variable(each)), ">"))]
        others = sorted(frozenset().union(*(form.symbols for form in forms)))
        roots = [Form([(((each,), (each,)), fmpq(1))]) - each.square for each in others if each.square]
        terms = [list(_powers(form)) for form in (*forms, *roots)]
        atoms = [
            each for form in forms for monomial in form.terms for f in monomial if len(f) == 2 for each in f
        ]
        inner = (each for own in terms for term in own for each in term)
        # Echelon form leaves the last symbols free, so those that should be units come last.
        symbols = list(dict.fromkeys([*positive, *atoms, *others, *parameters, *inner]))[::-1]
        gaps = {tuple(term.get(s, 0) - own[0].get(s, 0) for s in symbols) for own in terms for term in own}
        echelon, rank = fmpq_mat([*map(list, gaps), [0] * len(symbols)]).rref()
        rows = echelon.tolist()[:rank]
        leads = {symbols[next(i for i, each in enumerate(row) if each)]: row for row in rows}
        self.fixed: dict[Symbol, dict[Symbol, int]] = {}
        """For each parameter that is a unit, its power in the unit of each symbol."""
        for unit in (each for each in positive if each not in leads):
            powers = {lead: -row[symbols.index(unit)] for lead, row in leads.items()}
            if all(each.q == 1 for each in powers.values()):
                self.fixed[unit] = {unit: 1} | {lead: int(each) for lead, each in powers.items()}
        self._kept = [place for place, each in enumerate(model.parameters) if each not in self.fixed]

    def inverse(self, value: Form | Vec) -> Coefficient:
        """Of its unit."""
        term, scale = next(_powers(value), {}), Form.of(1).coefficient
        assert scale is not None
        for unit, powers in self.fixed.items():
            count = sum(powers.get(symbol, 0) * power for symbol, power in term.items())
            for _ in range(abs(count)):
                scale = (
                    scale / self._model.variable(unit) if count > 0 else scale * self._model.variable(unit)
                )
        return scale

    def level(self, value: _Value) -> _Value:
        """As a pure number."""
        return value.times(self.inverse(value))  # type: ignore[return-value]

    def spelled(self, number: Coefficient) -> list[tuple[tuple[int, ...], fmpq]]:
        """Its terms once the units are 1. Only units may be in its denominator."""
        if isinstance(number, fmpq):
            return [((0,) * len(self._kept), number)]
        return [(tuple(int(powers[i]) for i in self._kept), size) for powers, size in number.top.terms()]

    def degree(self, form: Form) -> int:
        return max(
            (sum(powers) for size in form.terms.values() for powers, _ in self.spelled(size)), default=0
        )


def _powers(value: Form | Vec) -> Iterator[dict[Symbol, int]]:
    """Of each term."""
    for key, size in value.terms.items():
        symbols = [key] if isinstance(key, Symbol) else [symbol for factor in key for symbol in factor]
        for _, powers in size.monomials() if isinstance(size, Ratio) else [(size, {})]:
            yield powers | {symbol: symbols.count(symbol) for symbol in symbols}
