"""Standard output and error that may fail, so that a run still ends and writes its files."""

import errno
import io
import os
import sys
from typing import Any, TextIO

_NOBODY_READS = (errno.EPIPE, errno.EIO)


class _Forgiving(io.RawIOBase):
    """After its first failure it discards what it is given."""

    def __init__(self, stream: TextIO, failures: list[OSError]) -> None:
        self._stream, self._failures = stream, failures

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        try:
            self._stream.buffer.write(data)
            self._stream.buffer.flush()
        except OSError as error:
            if error.errno not in _NOBODY_READS:
                self._failures.append(error)
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
        return len(data)


def forgive_failures() -> list[OSError]:
    """Returns a list to which each failure of standard output is added, unless its reader just left."""
    failures: list[OSError] = []
    sys.stdout, sys.stderr = _forgiving(sys.stdout, failures), _forgiving(sys.stderr, [])
    return failures


def _forgiving(stream: TextIO, failures: list[OSError]) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    raw = io.BufferedWriter(_Forgiving(stream, failures))
    return io.TextIOWrapper(raw, stream.encoding, line_buffering=True)
