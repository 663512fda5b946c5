"""Sums, products and maxima of a length that is not known.

A sum or a product is a symbol, keyed by its general term, and then its terms from the anchor on. A maximum is
a symbol that is at least each term that the reading knows by name, and equals one term.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar, cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Depends, Form, Monomial, Ratio, Symbol, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.names import text, wrapped
from boundcheck.kernel.proof import scalars
from boundcheck.kernel.proof.chance import ChanceSource, sources
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.views import Reading, Span, UnchosenError

_Sum = TypeVar("_Sum", Form, Vec)
Instance = Form | Blend
"""A time, or a loss of Z."""


@dataclass(frozen=True)
class Universal:
    """Something true of every time or loss that it `covers`. `state` says it of one."""

    covers: Callable[[Instance], bool]
    state: Callable[[Instance], object]
    is_cheap: bool = False
    """If so it is also said of the variables of sums."""


class SymbolicSums:
    def __init__(self, context: Context, anchor: Form | None) -> None:
        """Updates and terms from the time `anchor` on are written out."""
        self._context, self.anchor, self._is_instantiating = context, anchor, False

    def since_anchor(self, time: Form) -> int | None:
        offset = None if self.anchor is None else (time - self.anchor).constant
        return None if offset is None or offset < 0 else int(offset)

    @contextmanager
    def binder(self, height: int) -> Iterator[ChanceSource]:
        """A binder goes by how many stand beneath it, so a sum has one symbol wherever it is read."""
        with self._context.aside():
            source = ChanceSource("index", Form.of(height))
            if source in self._context.known:
                raise NoReadingError("a sequence of sums that is read inside another sum")
            self._context.known[source] = True
            yield source

    @contextmanager
    def general_index(self, height: int, start: Form, stop: Form) -> Iterator[tuple[Form, ChanceSource]]:
        """Any index in the range, which may be empty. So all that is found here stays aside."""
        with self.binder(height) as source:
            index = self.whole(source, "ijklm"[(height - 1) % 5], start, stop - 1, frozenset({source}))
            for universal in self._context.noted("universals", Universal):
                if universal.is_cheap:
                    self._instantiate(universal, index)
            yield index, source

    def whole(
        self, key: Hashable, name: str, low: Form, high: Form | None, depends: Depends = frozenset()
    ) -> Form:
        context = self._context
        number = context.parameter(key, name, depends)
        context.known.update({("whole", parameter): True for parameter in number.parameters})
        context.assume(f"{text(number)} >= {text(low)}", number - low)
        if high is not None:
            context.assume(f"{text(number)} <= {text(high)}", high - number)
        if context.is_plain(Fact(low)):
            context.assume(f"{text(number)} is not negative", number)
        return number

    def for_all(self, universal: Universal) -> None:
        self._context.note("universals", universal)
        for instance in self._context.noted("instances", object):
            self._instantiate(universal, cast(Instance, instance))

    def consider(self, instance: Instance) -> None:
        if not self._is_instantiating and instance not in self._context.noted("instances", object):
            self._context.note("instances", instance)
            for universal in self._context.noted("universals", Universal):
                self._instantiate(universal, instance)

    def _instantiate(self, universal: Universal, instance: Instance) -> None:
        before, self._is_instantiating = self._is_instantiating, True
        # To leave a fact out is always safe.
        with suppress(NoReadingError, UnchosenError):
            if universal.covers(instance):
                universal.state(instance)
        self._is_instantiating = before

    def covering(self, span: Span) -> Callable[[Instance], bool]:
        is_plain = self._context.is_plain
        return lambda at: (
            isinstance(at, Form) and all(map(is_plain, (Fact(at - span.start), Fact(span.stop - 1 - at))))
        )

    def _peeled(self, span: Span) -> tuple[Span | None, list[Reading]]:
        if (entries := span.listed()) is not None:
            return None, entries
        if self.anchor is None or not self.since_anchor(span.stop):
            return span, []
        if not self._context.is_plain(Fact(self.anchor - span.start)):
            return span, []
        return Span(span.start, self.anchor, span.entry), Span(
            self.anchor, span.stop, span.entry
        ).listed() or []

    def total(self, span: Span, height: int, zero: _Sum) -> _Sum:
        head, last = self._peeled(span)
        return zero.plus(*([self._total(head, height, zero)] if head else []), *cast(list[_Sum], last))

    def _total(self, span: Span, height: int, zero: _Sum) -> _Sum:
        context, length = self._context, span.stop - span.start
        with self.general_index(height, span.start, span.stop) as (index, source):
            term = cast(_Sum, span.entry(index))
            is_signed = isinstance(term, Form) and context.shows(Fact(term))
            is_positive = isinstance(term, Form) and context.is_plain(Fact(term, ">"))
        total, ends = zero, (span.start, span.stop)
        for key, coefficient in term.terms.items():
            for fixed, moving in self._split(coefficient, source):
                outside, inside = _apart(key, moving, source)
                # What stands before the sum was shown to exist only if there is a term.
                context.require_a_value(Form.of(fixed))
                if isinstance(outside, Form):
                    context.require_a_value(outside)
                depends = (
                    _after(inside.depends, source, index, span.stop) | length.depends | span.start.depends
                )
                name = f"sum({text(inside)} for {text(index)} in {_range(span)})"
                if isinstance(inside, Vec):
                    part: Form | Vec = context.atom(("sum", inside, source, ends), name, depends)
                elif inside.constant is not None:
                    part = inside * length
                else:
                    make = context.scalar if inside.coefficient is None else context.parameter
                    part = make(("sum", inside, source, ends), name, depends)
                if isinstance(outside, Vec):
                    part = outside.times(cast(Coefficient, cast(Form, part).coefficient))
                elif isinstance(part, Form):
                    part *= outside
                total = total.plus(cast(_Sum, part.times(fixed)))
        if is_signed and isinstance(total, Form):
            is_strict = is_positive and context.is_plain(Fact(length, ">"))
            context.assume(f"the sign of {text(total)}"[:160], total, ">" if is_strict else ">=")
        return total

    def _split(self, number: Coefficient, index: ChanceSource) -> Iterator[tuple[Coefficient, Coefficient]]:
        """The number as a sum of products, whose first factors do not read the index."""
        if not isinstance(number, Ratio):
            yield number, fmpq(1)
            return
        below: Coefficient = fmpq(1)
        for factor, power in number.factors()[1]:
            if power < 0 and index in Form.of(factor).depends:
                below *= cast(Ratio, (Form.of(factor) ** -power).coefficient)
        for size, term in scalars.terms_of(self._context, number * below):
            moving: Coefficient = fmpq(1)
            for _, powers in term.monomials() if isinstance(term, Ratio) else ():
                for parameter in (each for each in powers if index in each.depends):
                    moving *= cast(
                        Ratio, (Form.of(self._context.variable(parameter)) ** powers[parameter]).coefficient
                    )
            yield size * term / moving, moving / below

    def product(self, span: Span, height: int) -> Form:
        context, (head, last) = self._context, self._peeled(span)
        factors = cast(list[Form], last)
        if head:
            with self.general_index(height, head.start, head.stop) as (index, source):
                term = cast(Form, head.entry(index))
                bounds = scalars.product_bounds(context, term)
            length = head.stop - head.start
            name = f"prod({text(term)} for {text(index)} in {_range(head)})"
            depends = _after(term.depends, source, index, head.stop) | length.depends | head.start.depends
            make = context.scalar if term.coefficient is None else context.parameter
            value = make(("prod", term, source, head.start, head.stop), name, depends)
            scalars.state_bounds(context, value, bounds)
            factors.append(value)
        return scalars.product(factors)

    def largest(self, span: Span, height: int, is_cheap: bool, may_state: bool) -> Form:
        context = self._context
        context.require(Fact(span.stop - span.start, ">"), "a maximum")
        if (entries := span.listed()) is not None:
            return context.largest(cast(list[Form], entries))
        with self.general_index(height, span.start, span.stop) as (index, source):
            term = cast(Form, span.entry(index))
            is_signed = context.shows(Fact(term))
        key = ("max", term, source, span.start, span.stop)
        name = f"max({text(term)} for {text(index)} in {_range(span)})"
        depends = _after(term.depends, source, index, span.stop) | span.start.depends | span.stop.depends

        def where_attained() -> Form:
            return self.whole(key, f"argmax_{text(index)}", span.start, span.stop - 1)

        universal = Universal(self.covering(span), lambda at: span.entry(cast(Form, at)), is_cheap)
        if term.coefficient is not None and not depends and may_state:
            most = context.once(key, lambda: self._at_the_top(universal, where_attained()))
        else:
            most = context.scalar(key, name, depends)
            if may_state:
                context.once(key, lambda: self.bound(most, universal, None if depends else where_attained))
        if is_signed:
            context.assume(f"the sign of {text(most)}", most)
        return most

    def _at_the_top(self, terms: Universal, top: Form) -> Form:
        self.consider(top)
        return self.bound(cast(Form, terms.state(top)), terms, None)

    def bound(self, most: Form, terms: Universal, where_attained: Callable[[], Instance] | None) -> Form:
        """States that `most` is the largest of the terms."""

        def at_least(instance: Instance) -> None:
            name = instance.name if isinstance(instance, Blend) else text(instance)
            self._context.assume(
                f"{wrapped(text(most))} is no less at {name}", most - cast(Form, terms.state(instance))
            )

        self.for_all(Universal(terms.covers, at_least, terms.is_cheap))
        if where_attained:
            self.consider(top := where_attained())
            self._context.assume(f"{text(most)} is attained", cast(Form, terms.state(top)) - most)
        return most


def _range(span: Span) -> str:
    return f"range({text(span.start)}, {text(span.stop)})" if span.start else f"range({text(span.stop)})"


def _apart(key: Symbol | Monomial, moving: Coefficient, index: ChanceSource) -> tuple[Form | Vec, Form | Vec]:
    """What a term has that does not read the index, and the rest."""
    if isinstance(key, Symbol):
        atom = Vec([(key, fmpq(1))])
        return (scalars.ONE, atom.times(moving)) if index in key.depends else (atom, Form.of(moving))
    inside = tuple(factor for factor in key if any(index in symbol.depends for symbol in factor))
    return Form([(tuple(factor for factor in key if factor not in inside), fmpq(1))]), Form(
        [(inside, moving)]
    )


def _after(depends: Depends, index: ChanceSource, variable: Form, stop: Form) -> Depends:
    """What all the terms together depend on."""

    def over_the_range(source: ChanceSource) -> ChanceSource:
        if source.at is None or index not in source.at.depends:
            return source
        offset = (source.at - variable).constant
        return (
            ChanceSource("run")
            if offset is None
            else ChanceSource("before", stop + offset - int(source.kind == "before"))
        )

    return frozenset(over_the_range(source) for source in sources(depends) if source != index)
