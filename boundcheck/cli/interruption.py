"""What Ctrl-C, SIGTERM and a closed terminal do to a run."""

import math
import signal
import sys
import time
from typing import Self

from boundcheck.checks.running.workers import STOP_SIGNALS
from boundcheck.threads import IS_ABANDONED

_SECONDS_TO_STOP = 2


class Interruption:
    """A signal stops the search. A second one must not cost the outputs, and `timeout` sends two.

    Python drops an exception that is raised in a finaliser or a garbage collector's callback, so a signal
    also abandons the check, which notices that soon after.
    """

    def __init__(self) -> None:
        self.is_allowed = True
        self._last = -math.inf

    def __enter__(self) -> Self:
        self._abandoned = IS_ABANDONED.set(lambda: self._last > -math.inf)
        self._previous_hook, sys.unraisablehook = sys.unraisablehook, self._report_dropped
        self._previous_handlers = {
            number: signal.signal(number, self._handle)
            for number in STOP_SIGNALS
            # Under nohup, a run outlives its terminal.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)
        sys.unraisablehook = self._previous_hook
        IS_ABANDONED.reset(self._abandoned)

    def _handle(self, *_: object) -> None:
        if self.is_allowed and time.monotonic() > self._last + _SECONDS_TO_STOP:
            self._last = time.monotonic()
            raise KeyboardInterrupt

    def _report_dropped(self, dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            self._previous_hook(dropped)
