"""The command line. Commands import what they need when they run, so that --help stays quick."""

import gc
import os
import sys

_INTERRUPTED_AT_THE_START = 130


def main() -> None:
    # The arrays are small and the claims run side by side, so BLAS threads would only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from boundcheck.cli.app import BAD_INPUT, run
        from boundcheck.cli.terminal import forgive_failures
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED_AT_THE_START)

    failures = forgive_failures()
    try:
        run()
    except SystemExit:
        if not failures:
            raise
        print(f"standard output cannot be written: {failures[0].strerror}. Redirect it.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        # Or else Python's last collection walks over every module.
        gc.freeze()
