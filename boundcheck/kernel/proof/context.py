"""A model in which nothing is taken on trust: whatever is not plain to see needs an argument."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from boundcheck.kernel.gram.algebra import Form, Ratio
from boundcheck.kernel.gram.model import Fact, Model, NoReadingError, Relation
from boundcheck.kernel.gram.names import short, text
from boundcheck.kernel.proof import arguments, signs
from boundcheck.kernel.proof.certificate import Argument
from boundcheck.kernel.proof.notation import BadProofError


@dataclass(frozen=True)
class Goal:
    title: str
    fact: Fact
    is_main: bool = False
    """Otherwise it is a side condition, which the reading may be able to do without."""


Advisor: TypeAlias = Callable[["Context", Goal], Iterable[Argument]]
"""Offers arguments to try. It is not trusted to be right, only to leave the context as it found it."""


class Context(Model):
    def __init__(self, advisor: Advisor, decisions: Sequence[bool] | None = None) -> None:
        """With `decisions`, open comparisons are taken by cases: these first, and then as true."""
        super().__init__()
        self._advisor, self._is_arguing = advisor, False
        self.decisions = None if decisions is None else list(decisions)
        self._decided = 0
        self.accepted: list[tuple[Goal, Argument]] = []
        self.objection = ""
        """To the last argument that failed."""

    def assume(self, name: str, form: Form, relation: Relation = ">=") -> str:
        if isinstance(number := form.coefficient, Ratio) and relation != "==":
            signs.learn(self, number, relation == ">")
            if relation == ">" and signs.is_whole(self, form):
                self.assume(f"{name}, by at least 1", form - 1)
        return super().assume(name, form, relation)

    def is_plain(self, fact: Fact) -> bool:
        if (number := fact.form.coefficient) is None:
            return self._is_a_stated_multiple(fact)
        sign = signs.sign_of(self, number)
        return bool(sign and sign.side > 0 and (sign.strict or fact.relation == ">="))

    def _is_a_stated_multiple(self, fact: Fact) -> bool:
        first = next(iter(fact.form.terms))
        self.spend(len(self.facts) // 10)
        for stated in self.facts.values():
            if stated.form.terms.keys() == fact.form.terms.keys() and stated.relation in (fact.relation, ">"):
                factor = fact.form.terms[first] / stated.form.terms[first]
                if stated.form.times(factor) == fact.form and self.is_plain(Fact(Form.of(factor), ">")):
                    return True
        return False

    def shows(self, fact: Fact) -> bool:
        if self.is_plain(fact):
            return True
        if self._is_arguing or fact.truth is not None:
            return False
        return self.settles(Goal(short(str(fact), "condition"), fact))

    def settles(self, goal: Goal) -> bool:
        """If so, the goal is a fact from now on."""
        with self.arguing():
            for argument in self._advisor(self, goal):
                try:
                    arguments.check(self, goal.fact, argument)
                except (BadProofError, NoReadingError) as error:
                    self.objection = str(error)
                    continue
                self.accepted.append((goal, argument))
                if not goal.is_main:
                    self.assume(goal.title, goal.fact.form, goal.fact.relation)
                return True
        return False

    @contextmanager
    def arguing(self) -> Iterator[None]:
        """Inside an argument only what is plain is shown."""
        before, self._is_arguing = self._is_arguing, True
        try:
            yield
        finally:
            self._is_arguing = before

    def decide(self, fact: Fact) -> bool | None:
        """None if it stays open."""
        if self.is_plain(fact) or self.is_plain(fact.negated):
            return self.is_plain(fact)
        if self.decisions is None or fact.form.depends:
            return None
        self._decided += 1
        self.decisions += [True] * (self._decided - len(self.decisions))
        chosen = fact if self.decisions[self._decided - 1] else fact.negated
        arguments.suppose(self, [chosen])
        return chosen is fact

    def largest(self, options: Sequence[Form], name: str = "") -> Form:
        kept: list[Form] = []
        for option in options:
            wins = [self.decide(Fact(option - other)) for other in kept]
            if False not in wins:
                kept = [*(other for other, won in zip(kept, wins, strict=True) if not won), option]
        return super().largest(kept, name)

    def indicator(self, fact: Fact) -> Form:
        """1 where the fact is true, and 0 elsewhere."""
        if (truth := self.decide(fact)) is not None:
            return Form.of(int(truth))
        truth_value = self.scalar(("indicator", fact), f"[{fact}]", fact.form.depends)
        name = text(truth_value)
        self.assume(f"{name} >= 0", truth_value)
        self.assume(f"{name} <= 1", 1 - truth_value)
        self.assume(f"{name} is 0 or 1", truth_value * (1 - truth_value), "==")
        self.assume(f"where {name} is 1", truth_value * fact.form)
        self.assume(f"where {name} is 0", (truth_value - 1) * fact.form)
        return truth_value
