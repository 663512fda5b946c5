"""The codec of losses: which terms a case has, and how the search changes and simplifies them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel.kinds import MAX_AFFINE, POWER, SPLINE
from boundcheck.kernel.sorts import Case, Function, Value
from boundcheck.kernel.terms import Term, Terms
from boundcheck.search.codecs import planes, risks
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Freedom,
    Path,
    Picker,
    Reindex,
    Sketch,
    Sources,
    Take,
    entries_at,
    with_number,
    without,
)
from boundcheck.search.codecs.kinds import PIECES, UNSET, blank_term, stepped_term, wavy_term
from boundcheck.search.codecs.loss_class import LossClass
from boundcheck.search.codecs.loss_genes import walked
from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.formulas import is_read_at_many_points
from boundcheck.solvers.losses import record_of

MOST_TERMS = 3

_ROUNDED_KINDS = ("logistic", "sigmoid", "exp", POWER)
_LIPSCHITZ_KINDS = ("linear", "absolute", "huber", "hinge", "cap", "mcp", "logistic", "sigmoid", SPLINE)


class LossesCodec(Codec):
    """One loss, or with a `length` several. Either way the sketch is a tuple of losses."""

    is_late = True

    def __init__(self, name: str, sort: Function, freedom: Freedom, length: Codec | int | None) -> None:
        super().__init__(name)
        self._sort, self._length, self._class = sort, length, LossClass(sort, freedom.problem)
        self._size = length if isinstance(length, SizeCodec) else None
        self._is_read_at_many_points = not length and is_read_at_many_points(freedom.problem, name)
        self._can_cancel = risks.can_cancel(sort)
        self.kinds, self.constants = self._class.kinds, self._class.constants
        self.decides = [
            name,
            *filter(None, [sort.domain]),
            *self._class.risk.weights,
            *sort.parameters.values(),
        ]
        """The unknowns from which the tightest constants follow."""

    def _count(self, draft: Draft) -> int:
        return int(draft[self._length.name]) if isinstance(self._length, Codec) else self._length or 1

    def _losses(self, value: Any) -> tuple[Terms, ...]:
        """From a sketch or a value, in which one loss stands alone."""
        return tuple(value) if self._length else (value,)

    def _value(self, losses: Sequence[Any]) -> Any:
        return tuple(losses) if self._length else losses[0]

    def holding(self, losses: Sequence[Terms]) -> Sketch:
        """A sketch of these losses, or of the last if there is room for only one."""
        return tuple(losses) if self._length else losses[-1]

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        def term() -> Term:
            # The members of these two classes that are not convex are of one kind each.
            if self._class.may_sag and self._class.words & {"pl", "quadratic"} and pick((False, True)):
                return (
                    blank_term(SPLINE, 4)
                    if "quadratic" not in self._class.words
                    else planes.concave_quadratic(blank_term("linear"))
                )
            kind = pick(self.kinds)
            return blank_term(kind, pick(PIECES.get(kind, (1,))))

        common, losses = term(), []
        for _ in range(self._count(draft)):
            first = common if pick((True, True, False)) else term()
            more = pick((0, 0, 0, 0, 0, 1) if draft[self._sort.dimension] == 1 else (0, 1, 0, 1, 0, 2))
            more *= not (first.kind == SPLINE and "pl" in self._class.words)
            others = [first if pick((True, False)) else term() for _ in range(more)]
            losses.append((replace(first, ridge=pick((Fraction(0),) * 5 + (UNSET,))), *others))
        if self._can_cancel and pick((False, True)):
            losses[0] += (blank_term(risks.BUMP),)
        return self._value(losses)

    def shapes(self) -> Iterator[Sketch]:
        if self._can_cancel:
            yield self._value([(blank_term(self.kinds[0]), blank_term(risks.BUMP))])
        if self._is_read_at_many_points and SPLINE in self.kinds:
            yield self._value([(wavy_term() if self._class.may_sag else stepped_term(),)])

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        # A kind that is curved in places and straight in others can stand in for most.
        usual = (blank_term(next(kind for kind in ("huber", "mcp", *self.kinds) if kind in self.kinds)),)
        if self._class.may_sag and "pl" in self._class.words and SPLINE in self.kinds:
            # With the ridge that they need, the others are strongly convex.
            usual = (blank_term(SPLINE, 4),)
        count, given = self._count(draft), self._losses(draft[self.name]) if draft.get(self.name) else ()
        losses, (plain, bumps) = [], zip(*map(risks.apart_from_bumps, (*given, usual)), strict=True)
        for first, *others in (*(each or usual for each in plain), *(usual,) * count)[:count]:
            has_ridge = self._class.needs_ridge or (bool(first.ridge) and self._class.allows_ridge)
            has_ridge |= "pl" in self._class.words and (first.kind != "square" or bool(others))
            if self._class.shares_a_term:
                others = [each if each.kind in _LIPSCHITZ_KINDS else blank_term("linear") for each in others]
                others = others or [blank_term("linear")]
            if has_ridge != bool(first.ridge):
                first = replace(first, ridge=UNSET if has_ridge else Fraction(0))
            losses.append((first, *others))
        # The kernel sees terms cancel only on a line, among piecewise quadratics.
        kinds = {term.kind for loss in losses for term in loss}
        if count > 1 and draft[self._sort.dimension] == 1 and kinds.isdisjoint((*_ROUNDED_KINDS, MAX_AFFINE)):
            losses[0] += tuple(bumps[0])
        return self._value(losses)

    def walk(self, draft: Draft, take: Take) -> Sketch:
        dimension, words = draft[self._sort.dimension], self._class.words
        return self._value([walked(loss, dimension, words, take) for loss in self._losses(draft[self.name])])

    def decode(self, decoding: Decoding) -> None:
        losses = self._class.members(self._losses(decoding.sketches[self.name]), decoding)
        decoding.values[self.name] = losses if self._length else losses[0]

    def record(self, decoding: Decoding) -> Value:
        return cast(
            Value,
            self._value([record_of(cast(Any, loss)) for loss in self._losses(decoding.values[self.name])]),
        )

    def sketch(self, case: Case) -> Sketch:
        return self._value([_gathering(loss, loss) for loss in self._losses(case[self.name])])

    def kinds_in(self, draft: Draft) -> list[list[str]]:
        losses = self._losses(draft[self.name])
        return [[SPLINE if term.kind == risks.BUMP else term.kind for term in loss] for loss in losses]

    def pieces_in(self, draft: Draft) -> int:
        terms = (term for loss in self._losses(draft[self.name]) for term in loss)
        return (1 + len(self.constants)) * sum(len(term.knots) or len(term.a) for term in terms)

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size != self._sort.dimension:
            return entries_at(value, sources) if size == getattr(self._length, "name", None) else value
        return self._value(
            [
                tuple(replace(term, a=tuple(entries_at(a, sources) for a in term.a)) for term in loss)
                for loss in self._losses(value)
            ]
        )

    def _with(self, draft: Draft, path: Path, part: Terms | Term) -> Draft:
        return {**draft, self.name: self._value(with_number(self._losses(draft[self.name]), path, part))}

    def with_terms(self, draft: Draft, most: int) -> Draft:
        return {**draft, self.name: self._value([loss[:most] for loss in self._losses(draft[self.name])])}

    def with_new_term(self, draft: Draft, index: int, rng: np.random.Generator, scale: Any = UNSET) -> Draft:
        """If `index` is past the last loss, the term is a new loss."""
        losses = self._losses(draft[self.name])
        term = replace(self._random_term(rng), scale=scale)
        if self._size and self._size.of == "losses" and index == len(losses):
            return {**draft, self._size.name: index + 1, self.name: (*losses, (term,))}
        return self._with(draft, (index,), (*losses[index][: MOST_TERMS - 1], term))

    def _random_term(self, rng: np.random.Generator) -> Term:
        kind = self.kinds[rng.integers(len(self.kinds))]
        return blank_term(kind, int(rng.choice(PIECES[kind])) if kind in PIECES else 1)

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        for index, loss in enumerate(self._losses(draft[self.name])):
            if loss[0].ridge and not self._class.needs_ridge:
                yield self._with(draft, (index, 0), replace(loss[0], ridge=Fraction(0)))
            for position, term in enumerate(loss):
                if len(loss) > 1:
                    yield self._with(draft, (index,), _gathering(without(loss, position), loss))
                yield from (self._with(draft, (index, position), each) for each in self._plainer(term))

    def _plainer(self, term: Term) -> Iterator[Term]:
        if term.kind in (*PIECES, *_ROUNDED_KINDS):
            for kind in [kind for kind in self.kinds if kind not in (*PIECES, *_ROUNDED_KINDS)][:3]:
                yield replace(
                    planes.unshaped(term),
                    kind=kind,
                    a=term.a[:1],
                    b=term.b[:1],
                    knots=(),
                    slopes=(),
                    exponent=None,
                )
        yield from planes.with_fewer_keys(term)
        for knot in range(len(term.knots) * (len(term.knots) > 2)):
            yield replace(term, knots=without(term.knots, knot), slopes=without(term.slopes, knot))
        for plane in range(len(term.a) * (len(term.a) > 1)):
            yield replace(term, a=without(term.a, plane), b=without(term.b, plane))

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        losses, new = self._losses(draft[self.name]), self._random_term(rng)
        index, everyone = int(rng.integers(len(losses))), list(range(len(losses)))
        loss, position = losses[index], int(rng.integers(len(losses[index])))

        def rekinded(term: Term) -> Term:
            return blank_term(new.kind, len(new.knots) or len(new.a), term)

        options = {
            "kind": self._with(draft, (index, position), rekinded(loss[position])),
            "all kinds": {
                **draft,
                self.name: self._value([(rekinded(each[0]), *each[1:]) for each in losses]),
            },
        }
        if len(loss) < MOST_TERMS:
            options["term"] = self.with_new_term(draft, index, rng, scale=1 / 16)
        # On a line, a spline is every loss that planes can make.
        if draft[self._sort.dimension] > 1:
            options["planes"] = self._with(
                draft, (index, position), planes.in_class(loss[position], self._class.words, rng)
            )
        if self._class.allows_ridge and not self._class.needs_ridge:
            ridge = Fraction(0) if loss[0].ridge else UNSET
            options["ridge"] = self._with(draft, (index, 0), replace(loss[0], ridge=ridge))
        size = self._size if self._size and self._size.of == "losses" else None
        if size and len(losses) < size.high:
            grown = reindex(draft, size.name, [*everyone, index])
            options |= {"copy": grown, "new loss": self._with(grown, (len(losses), 0), rekinded(loss[0]))}
        if size and len(losses) > 1:
            options["reorder"] = reindex(draft, size.name, rng.permutation(everyone).tolist())
            options["one loss"] = reindex(draft, size.name, [index] * size.low)
        if "quadratic" in self._class.words and self._class.may_sag:
            options["planes"] = self._with(draft, (index, position), planes.concave_quadratic(loss[position]))
        return (
            options if self.name in ("f", "Z") else {f"{key} of {self.name}": options[key] for key in options}
        )


def _gathering(terms: Terms, source: Terms) -> Terms:
    """These terms, with all the ridge and offset of the source on the first."""
    first, *others = (replace(term, ridge=Fraction(0), offset=Fraction(0)) for term in terms)
    ridge, offset = (
        sum((term.ridge for term in source), Fraction(0)),
        sum((term.offset for term in source), Fraction(0)),
    )
    return replace(first, ridge=ridge, offset=offset), *others
