"""Ranges, entries, slices and loops. Every index must be shown to be in range."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.runs import ReadInView
from boundcheck.kernel.proof.signs import is_whole
from boundcheck.kernel.proof.views import Bindings, Losses, Reading, Span, View


def of_entries(entries: Sequence[Callable[[], Reading]]) -> Span:
    def at(position: Form) -> Reading:
        if position.constant is None:
            raise NoReadingError("an entry of a list at a position that is not known")
        return entries[int(position.constant)]()

    return Span(Form(), Form.of(len(entries)), at)


def _require_whole(context: Context, *numbers: Form) -> None:
    if not all(is_whole(context, number) for number in numbers):
        raise NoReadingError("an index or an end of a range that is not plainly a whole number")


def _span(context: Context, start: Form, stop: Form, at: Callable[[Form], Reading]) -> Span:
    length = stop - start
    if context.decide(Fact(length)) is False:
        return Span(start, start, at)
    context.require(Fact(length), "a range")
    return Span(start, stop, at)


def whole_range(context: Context, start: Form, stop: Form, step: Form) -> Span:
    _require_whole(context, start, stop, step)
    if step == Form.of(1):
        return _span(context, start, stop, lambda position: position)
    if not step.constant or (count := ((stop - start) / step.constant).constant) is None:
        raise NoReadingError("a range with a step other than 1")
    return _span(context, Form(), Form.of(int(count.ceil())), lambda position: start + step * position)


def entry(context: Context, span: Span, position: Form) -> Reading:
    _require_whole(context, position)
    context.require(Fact(position), "an index")
    context.require(Fact(span.stop - span.start - 1 - position), "an index")
    return span.entry(span.start + position)


def section(context: Context, span: Span, first: Form, last: Form) -> Span:
    _require_whole(context, first, last)
    context.require(Fact(first), "a slice")
    context.require(Fact(last), "a slice")
    if context.decide(Fact(span.start + last - span.stop)):
        return _span(context, span.start + first, span.stop, span.entry)
    context.require(Fact(span.stop - span.start - last), "a slice")
    return _span(context, span.start + first, span.start + last, span.entry)


def looped(
    loop: e.Loop, read: ReadInView, read_body: ReadInView, view: View, bindings: Bindings
) -> Span | Losses:
    over = cast(Span | Losses, read(loop.over, view, bindings))

    def turn(item: Reading, part: e.Expr, by: ReadInView) -> Reading:
        return by(part, view, bindings.adding(loop.level, loop.name, item))

    if loop.test is None and not loop.flatten:
        if isinstance(over, Losses):
            return Losses(over.second, lambda loss, inner=over: turn(inner.entry(loss), loop.body, read_body))  # type: ignore[misc]
        return Span(over.start, over.stop, lambda at, inner=over: turn(inner.entry(at), loop.body, read_body))  # type: ignore[misc]
    entries: list[Callable[[], Reading]] = []
    for item in _listed(over):
        passes = cast(Form, turn(item, loop.test, read)).constant if loop.test else 1
        if passes is None:
            raise NoReadingError("a filter that stays open")
        if passes and not loop.flatten:
            entries.append(partial(turn, item, loop.body, read_body))
        elif passes and isinstance(loop.body, e.Loop):
            inner = looped(loop.body, read, read_body, view, bindings.adding(loop.level, loop.name, item))
            entries += [partial(lambda value: value, each) for each in _listed(inner)]
        elif passes:
            raise NoReadingError("a loop over sequences")
    return of_entries(entries)


def _listed(sequence: Span | Losses) -> list[Reading]:
    entries = sequence.listed() if isinstance(sequence, Span) else None
    if entries is None:
        raise NoReadingError("a filter or a second `for` on a sequence of unknown length")
    return entries
