"""The true value of each symbol of a reading, on one case. It is found from the symbol's key.

An outcome is a set of coordinates: the data, each draw, each pick and each index.
Each is chosen only when it is read.
"""

from collections import defaultdict
from functools import partial, reduce
from itertools import permutations, product
from math import prod
from operator import add

from flint import fmpq

from boundcheck.kernel import expressions as e
from boundcheck.kernel import prox, reals, sorts
from boundcheck.kernel.evaluator import Attempt, Evaluator
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.judge import evaluator_of
from boundcheck.kernel.mixtures import combined
from boundcheck.kernel.operations import OPERATIONS, entries_of
from boundcheck.kernel.proof.chance import ChanceSource
from boundcheck.kernel.reals import ONE, ZERO
from boundcheck.kernel.values import Indexed, average, listed, on_coordinates
from boundcheck.solvers.oracles import oracles

_MOST_TERMS = 20_000


class UnsettledError(Exception):
    """The case is too large, exact arithmetic cannot decide a value, or a key has no meaning here."""


class _UnchosenError(Exception):
    pass


def _apply(op, *operands):
    return OPERATIONS[op](*operands)


def _total(values, zero=ZERO):
    return reduce(partial(on_coordinates, add), values, zero)


def _times(value, factor):
    return on_coordinates(lambda each: reals.settle(each * factor), value)


def _minus(left, right):
    return _total([left, _times(right, -ONE)])


def _evenly(options):
    options = list(options)
    return [(each, fmpq(1, len(options))) for each in options]


class _OnOneOutcome(Evaluator):
    """The plain evaluator, with the world's data and draws in place of its own."""

    def __init__(self, world, swapped):
        super().__init__(world.unknowns, Attempt(oracles()))
        self._world, self._swapped = world, swapped

    def compute(self, expr, stack):
        world, second = self._world, getattr(expr, "second", False) != self._swapped
        match expr:
            case e.Drawn():
                return Indexed(world.steps, lambda time: world.drawn(time, second))
            case e.Examples():
                return listed([world.losses[kind] for kind in world.dataset(second)])
            case e.Counts():
                return world.counts(second)
        return super().compute(expr, stack)


class World:
    def __init__(self, reading, case):
        self._reading, self._case = reading, case
        evaluator = evaluator_of(reading.problem, case, Attempt(oracles()))[0]
        self.unknowns = {name: evaluator.value(e.Unknown(e.Basic.NUMBER, name)) for name in case}
        self.losses = entries_of(self.unknowns["Z"]) if "Z" in case else []
        self.steps, self._size, self._origin = case.get("T"), case.get("n"), (ZERO,) * case.get("d", 1)
        self._schedule = next((p.schedule for p in reading.problem.parts if isinstance(p, e.Drawn)), None)
        self._keys = {symbol: key for key, symbol in reading.context.symbols.items()}
        self._chosen, self._read, self._known, self._computed = {}, [set()], defaultdict(dict), 0

    def everywhere(self, value):
        """The values of a form on all outcomes, and on the pairs that have no chance."""
        return [found for _, found in self._outcomes(lambda: self.value(value), lambda _: True)]

    def _side(self, coordinate):
        self._read[-1].add(coordinate)
        if coordinate not in self._chosen:
            raise _UnchosenError(coordinate)
        return self._chosen[coordinate]

    def _sides(self, coordinate):
        size, schedule = self._size, self._schedule
        match coordinate:
            case "data":
                return self._pairs()
            case "coin":
                return _evenly(range(self._case["len(coin)"]))
            case ("hit", _):
                return [(True, fmpq(1, size)), *[(False, 1 - fmpq(1, size))] * (size > 1)]
            case ("other", _):
                return _evenly(range(max(size - 1, 1)))
            case ("batch", _):
                return _evenly(product(range(size), repeat=schedule.batch))
            case ("epoch", _):
                return _evenly(permutations(range(size)))
            case ChanceSource(kind="pick"):
                return _evenly(range(size))
        raise AssertionError(f"the index {coordinate} is read outside its sum")

    def _pairs(self):
        """S in its order, the position that differs, and the loss that S2 has there."""
        case, size, kinds = self._case, self._size, range(len(self.losses))
        if "probs" in case:
            probs = list(map(reals.rational, case["probs"]))
            pairs = product(product(kinds, repeat=size), range(size), kinds)
            return [((S, at, new), prod(probs[k] for k in (*S, new)) / size) for S, at, new in pairs]
        first = tuple(kind for kind in kinds for _ in range(case["counts"][kind]))
        if "counts2" not in case:
            return [((first, 0, first[0]), ONE)]
        change = [new - old for old, new in zip(case["counts"], case["counts2"], strict=True)]
        return [((first, first.index(change.index(-1)), change.index(1)), ONE)]

    def _outcomes(self, compute, is_free, fixed=()):
        around, found = self._chosen, []
        kept = {each: side for each, side in around.items() if not is_free(each)}
        pending = [(ONE, kept | dict(fixed))]
        self._read.append(set())
        try:
            while pending:
                weight, self._chosen = pending.pop()
                try:
                    found.append((weight, compute()))
                except _UnchosenError as error:
                    if not is_free(coordinate := error.args[0]):
                        raise
                    sides = self._sides(coordinate)
                    pending += [(weight * p, self._chosen | {coordinate: side}) for side, p in sides]
        finally:
            self._chosen, read = around, self._read.pop()
            self._read[-1] |= {each for each in read if not is_free(each)}
        return found

    def _at(self, index, side, compute):
        return self._outcomes(compute, lambda each: each == index, {index: side})[0][1]

    def _freed_by(self, sources):
        times = [(each, self._whole(each.at) if each.at is not None else None) for each in sources]

        def is_part(coordinate, source, time):
            if coordinate in ("data", "coin") or isinstance(coordinate, ChanceSource):
                return coordinate in (source, source.kind)
            kind, when = coordinate
            if source.kind == "before":
                return when < time or kind == "epoch"
            return source.kind == "run" or (source.kind in ("draw", kind) and when == time)

        return lambda coordinate: any(is_part(coordinate, *each) for each in times)

    def dataset(self, second):
        first, at, new = self._side("data")
        return (*first[:at], new, *first[at + 1 :]) if second else first

    def counts(self, second):
        return listed([fmpq(self.dataset(second).count(kind)) for kind in range(len(self.losses))])

    def _mean_of(self, kinds):
        return average([self.losses[kind] for kind in kinds], [ONE] * len(kinds))

    def _others(self):
        first, at, _ = self._side("data")
        return (*first[:at], *first[at + 1 :]) or first

    def drawn(self, time, second):
        schedule, size, kinds = self._schedule, self._size, self.dataset(second)
        places = range(time * schedule.batch, (time + 1) * schedule.batch)
        if schedule.sampling == "cyclic":
            return self._mean_of([kinds[each % size] for each in places])
        if schedule.sampling == "shuffle":
            return self._mean_of([kinds[self._side(("epoch", each // size))[each % size]] for each in places])
        if schedule.batch > 1:
            return self._mean_of([kinds[each] for each in self._side(("batch", time))])
        if self._side(("hit", time)):
            return self.losses[kinds[self._side("data")[1]]]
        return self.losses[self._others()[self._side(("other", time))]]

    def _function(self, function):
        match self._reading.made[function][1]:
            case ("data", "removed" | "added" as name):
                return self.losses[self.dataset(name == "added")[self._side("data")[1]]]
            case ("data", "rest"):
                return self._mean_of(self._others())
            case ("data", "F_S"):
                return self._mean_of(self.dataset(False))
            case ("data", "F"):
                return average(self.losses, entries_of(self.unknowns["probs"]))
            case ("drawn", time, second):
                return self.drawn(self._whole(time), second)
            case ChanceSource(kind="other", at=time):
                return self.losses[self._others()[self._side(("other", self._whole(time)))]]
            case ChanceSource(kind="pick", at=number) as pick:
                return self.losses[self.dataset(self._whole(number) % 2)[self._side(pick)]]
            case ChanceSource(kind="index") as index:
                return self.losses[self._side(index)]
            case ("max", *rest):
                return self.losses[self._top(*rest)[0]]
            case key:
                return self._unknown(key)

    def _unknown(self, key):
        match key:
            case ("unknown", name):
                return self.unknowns[name]
            case (sequence, Form() as position):
                return _apply(Op.INDEX, self._unknown(sequence), self.value(position))
        raise UnsettledError

    def _project(self, onto, point):
        match self._reading.made[onto]:
            case ("ball", radius):
                return _apply(Op.CLIP, point, self.value(radius))
            case name:
                return _apply(Op.PROJECT, point, self.unknowns[name])

    def _blend(self, blend):
        if not blend.parts or blend.ridge or blend.tilt or blend.offset:
            raise UnsettledError
        return combined(*((self._function(part), self._coefficient(weight)) for part, weight in blend.parts))

    def _stationary(self, key):
        """A prox or a minimiser, and what a subgradient and a normal add up to there."""
        losses = [(member.loss, weight) for member, weight in self._blend(key[1]).parts]
        domain = key[-1] and self.unknowns[self._reading.made[key[-1]]]
        if key[0] == "argmin":
            lowest = prox.minimiser(losses, len(self._origin), domain, oracles().prox)
            return self._settled(lowest), self._origin
        start, step = self.value(key[2]), self.value(key[3])
        point = self._settled(prox.proximal_point(losses, start, step, domain, oracles().prox))
        return point, _times(_minus(start, point), reals.divide(1, step))

    def _gradient_at_the_solution(self, key, blend):
        if any("smooth" not in part.constants for part, _ in blend.parts):
            raise UnsettledError
        return _apply(Op.GRADIENT, self._blend(blend), self._stationary(key)[0])

    def _terms(self, term, index, *ends):
        match ends:
            case (None,):
                sides = range(len(self.losses))
            case (bool(second),):
                sides = self.dataset(second)
            case _:
                sides = range(*map(self._whole, ends))
        return {side: self._at(index, side, lambda: self.value(term)) for side in sides}

    def _top(self, *key):
        terms = self._terms(*key)
        for side, value in terms.items():
            if all(
                other is value or reals.is_true(reals.less_equal(other, value)) for other in terms.values()
            ):
                return side, value
        raise UnsettledError

    def _worst(self, options, is_free):
        def largest():
            possible = (value for value, chance in options if not reals.is_false(self.value(chance)))
            return reduce(reals.maximum, map(self.value, possible))

        return reduce(reals.maximum, (value for _, value in self._outcomes(largest, is_free)))

    def _whole(self, number):
        if not isinstance(value := self.value(number), fmpq):
            raise UnsettledError
        return int(value)

    def _settled(self, value):
        if isinstance(value, reals.Missing):
            raise UnsettledError
        return value

    def value(self, value):
        self._computed += value.size
        if self._computed > _MOST_TERMS:
            raise UnsettledError
        if isinstance(value, Vec):
            terms = (_times(self._symbol(atom), self._coefficient(c)) for atom, c in value.terms.items())
            return _total(terms, self._origin)
        products = (
            prod(map(self._factor, each), start=self._coefficient(c)) for each, c in value.terms.items()
        )
        return reals.settle(_total(products))

    def _factor(self, factor):
        values = list(map(self._symbol, factor))
        return _apply(Op.DOT, *values) if len(values) == 2 else values[0]

    def _coefficient(self, number):
        if isinstance(number, fmpq):
            return number
        terms = number.monomials()
        top = _total(
            prod((reals.power(self._symbol(p), k) for p, k in each.items()), start=c) for c, each in terms
        )
        return reals.divide(top, self._coefficient(number.over(number.bottom)))

    def _symbol(self, symbol):
        """A value is kept under the coordinates that were read for it."""
        for read, values in self._known[symbol].items():
            if (sides := tuple(map(self._chosen.get, read))) in values:
                self._read[-1].update(read)
                return values[sides]
        self._read.append(set())
        try:
            value = self._meaning(symbol)
        finally:
            read = tuple(self._read.pop())
            self._read[-1].update(read)
        # What was read for an empty sum may not exist, and then any value must serve. A root must exist.
        if isinstance(value, reals.Missing) and value.kind == "undefined" and symbol.square is None:
            value = self._origin if self._keys[symbol][0] == "atom" else ONE
        self._known[symbol].setdefault(read, {})[tuple(map(self._chosen.get, read))] = value
        return value

    def _meaning(self, symbol):
        if symbol in self._reading.states:
            run, name, time, swapped = self._reading.states[symbol]
            history = e.Trajectory(e.SequenceOf(e.Basic.POINT), run, name, True)
            return _apply(Op.INDEX, _OnOneOutcome(self, swapped).value(history), self.value(time))
        match self._keys[symbol]:
            case ("norm", point):
                return _apply(Op.NORM, self.value(point))
            case ("sqrt", number):
                return _apply(Op.SQRT, self.value(number))
            case (kind, ("mean", value, sources)):
                outcomes = self._outcomes(lambda: self.value(value), self._freed_by(sources))
                return _total(_times(each, weight) for weight, each in outcomes)
            case (kind, ("sum", term, index, ends)):
                return _total(
                    self._terms(term, index, *ends).values(), self._origin if kind == "atom" else ZERO
                )
            case ("parameter", ("max", *rest)):
                return fmpq(self._top(*rest)[0])
            case ("atom", key):
                return self._point(key)
            case (_, key):
                return self._number(key)

    def _point(self, key):
        match key:
            case (Tabled() as function, point):
                return _apply(Op.GRADIENT, self._function(function), self.value(point))
            case ("project", onto, point):
                return self._project(onto, self.value(point))
            case ("scaled", point, number):
                return _times(self.value(point), self.value(number))
            case ("direction", point):
                length = _apply(Op.NORM, along := self.value(point))
                if reals.is_false(length):
                    return (ONE, *self._origin[1:])
                return _times(along, reals.divide(1, length))
            case ("prox" | "argmin", *_):
                return self._stationary(key)[0]
            case (solved, "normal"):
                return _minus(self._stationary(solved)[1], self._gradient_at_the_solution(solved, solved[1]))
            case (solved, Tabled() as part):
                return self._gradient_at_the_solution(solved, part.whole)
            case (table, bool(second)) if isinstance(
                self._reading.problem.unknowns.get(table), sorts.Outputs
            ):
                counts = self.counts(second) if self.losses else listed([ZERO])
                return _apply(Op.LOOKUP, self.unknowns[table], counts).at(self._side("coin"))
        return self._unknown(key)

    def _number(self, key):
        match key:
            case ChanceSource():
                return fmpq(self._side(key))
            case Form():
                return self.value(key)
            case (Tabled() as function, point):
                return _apply(Op.VALUE, self._function(function), self.value(point))
            case (Op() as op, name):
                return _apply(op, self.unknowns[name])
            case ("exp" | "log" | "floor" | "power" | "quotient" | "Phi" as name, *operands):
                return _apply(
                    Op["DIVIDE" if name == "quotient" else name.upper()], *map(self.value, operands)
                )
            case ("pi", _):
                return reals.pi()
            case ("root", degree, number):
                return _apply(Op.POWER, self.value(number), fmpq(1, degree))
            case (("unknown", name), "root"):
                return _apply(Op.POWER, self.unknowns[name], fmpq(1, self._reading.plan.powers[name]))
            case ("largest", options):
                return reduce(reals.maximum, map(self.value, options))
            case ("indicator", fact):
                return _apply(Op.LESS if fact.relation == ">" else Op.AT_MOST, ZERO, self.value(fact.form))
            case ("prod", *rest):
                return prod(self._terms(*rest).values(), start=ONE)
            case ("max", *rest):
                return reduce(reals.maximum, self._terms(*rest).values())
            case ("worst", options):
                return self._worst(
                    options, lambda each: each != "data" and not isinstance(each, ChanceSource)
                )
            case ("worst_pair", options):
                return self._worst(options, lambda each: each == "data")
        return self._unknown(key)
