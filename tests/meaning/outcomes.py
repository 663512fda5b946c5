"""Every way that chance can go, one draw at a time."""

import math
from dataclasses import dataclass, field
from fractions import Fraction


@dataclass(frozen=True)
class Pair:
    """Two ordered datasets, as indices into Z, and the position where they may differ."""

    first: tuple[int, ...]
    second: tuple[int, ...]
    position: int


@dataclass
class Outcome:
    """The draws made so far. Asking for a new one takes its first value and leaves the others in `forks`."""

    made: dict = field(default_factory=dict)
    forks: list = field(default_factory=list)
    runs: dict = field(default_factory=dict)
    """The algorithm's one run on each dataset."""

    def draw(self, key, options):
        """`options` are (probability, value). The same key is the same draw."""
        if key not in self.made:
            first, *others = [option for option in options if option[0]]
            self.forks.extend({**self.made, key: other} for other in others)
            self.made[key] = first
        return self.made[key][1]

    def uniform(self, key, values):
        return self.draw(key, ((Fraction(1, len(values)), value) for value in values))


def every_outcome(experiment):
    """(probability, result) of `experiment(outcome)`, which is run again from the start for each outcome."""
    pending, found = [{}], []
    while pending:
        outcome = Outcome(pending.pop(), pending)
        result = experiment(outcome)
        found.append((math.prod(chance for chance, _ in outcome.made.values()), result))
    assert sum(chance for chance, _ in found) == 1
    return found
