"""Checks in a program with several threads: one runs at a time, and its caller can give it up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_TURN = threading.RLock()

IS_ABANDONED: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)
"""Set by a caller that cannot rely on interrupting its check."""


class Abandoned(BaseException):
    """Nobody waits for the result. As with Ctrl-C, no handler of errors may turn this into a verdict."""


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """The precision of ball arithmetic is one setting for the whole process."""
    with _TURN:
        yield


def stop_if_abandoned() -> None:
    if IS_ABANDONED.get()():
        raise Abandoned
