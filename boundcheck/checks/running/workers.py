"""Running many jobs at once, on this machine or on a Dask cluster. A job that dies costs only itself."""

import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from boundcheck.errors import InputError
from boundcheck.threads import IS_ABANDONED, Abandoned, one_at_a_time, stop_if_abandoned

Returned = TypeVar("Returned")
STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP"))
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 0.2
# A process grows by a few megabytes with each claim, which only its end gives back.
_JOBS_OF_A_WORKER = 50


@dataclass(frozen=True)
class Lost:
    """A job that gave no outcome."""

    reason: str


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def crash_reason(error: Exception) -> str:
    return f"the check crashed, which is a fault of boundcheck: {type(error).__name__}: {error}"


def _attempt(job: Callable[[], Returned]) -> Returned | Lost:
    try:
        return job()
    except Exception as error:
        return Lost(crash_reason(error))


def _attempt_on_cluster(job: Callable[[], Returned]) -> Returned | Lost:
    """Dask cannot stop a running job whose client has gone. It only marks the job as cancelled."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    before = IS_ABANDONED.set(lambda: task.state == "cancelled")
    try:
        with one_at_a_time():
            return _attempt(job)
    except Abandoned:
        return Lost("the cluster cancelled it. Run it again")
    finally:
        IS_ABANDONED.reset(before)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _hold_signals(hold: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, STOP_SIGNALS)


def _serve(connection: Connection) -> None:
    # The parent decides what Ctrl-C and a closed terminal mean.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
    IS_ABANDONED.set(lambda: False)
    _hold_signals(False)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        while True:
            connection.send(_attempt(connection.recv()))
    except (EOFError, OSError):
        return


def run_locally(
    jobs: Sequence[Callable[[], Returned]], processes: int, while_idle: Callable[[], None] = lambda: None
) -> Generator[tuple[int, Returned | Lost], None, None]:
    """Each job's index and outcome, as it finishes.

    concurrent.futures would fail every pending job when one worker dies, and cannot stop a running one.
    """
    if len(jobs) == 1:
        yield 0, _attempt(jobs[0])
        return
    pending = deque(enumerate(jobs))
    workers: dict[Any, multiprocessing.Process] = {}
    busy: dict[Any, int] = {}
    done = Counter[Any]()
    try:
        while pending or busy:
            while pending and len(busy) < processes:
                connection = next(
                    (each for each in workers if each not in busy and workers[each].is_alive()), None
                )
                if connection is None:
                    connection, workers[connection] = _start_worker()
                busy[connection], job = pending.popleft()
                with suppress(OSError):
                    connection.send(job)
            while not (ready := wait(list(busy), _IDLE_SECONDS)):
                stop_if_abandoned()
                while_idle()
            for connection in ready:
                yield busy.pop(connection), _received(connection, workers)
                done[connection] += 1
                if done[connection] >= _JOBS_OF_A_WORKER and connection in workers:
                    _stop(workers.pop(connection))
    finally:
        for worker in workers.values():
            _stop(worker)


def _stop(worker: multiprocessing.Process) -> None:
    worker.kill()
    worker.join()


def _start_worker() -> tuple[Any, multiprocessing.Process]:
    connection, child_end = multiprocessing.Pipe()
    worker = multiprocessing.Process(target=_serve, args=(child_end,), daemon=True)
    # Until it has set its own handlers, a worker would run the parent's.
    _hold_signals(True)
    try:
        worker.start()
    finally:
        _hold_signals(False)
    child_end.close()
    return connection, worker


def _received(connection: Any, workers: dict[Any, multiprocessing.Process]) -> Any:
    try:
        return connection.recv()
    except (EOFError, OSError):
        worker = workers.pop(connection)
        worker.join()
        return Lost(f"its worker process died with exit code {worker.exitcode}. Run it again")


def run_on_cluster(
    jobs: Sequence[Callable[[], Returned]], address: str
) -> Generator[tuple[int, Returned | Lost], None, None]:
    """Dask gives the jobs of a worker that dies to the others."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In a clone of boundcheck, run: pip install ".[dask]".'
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}. Check the address.") from None
    with client:
        futures = {
            client.submit(_attempt_on_cluster, job, pure=False): index for index, job in enumerate(jobs)
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except (Exception, CancelledError) as error:
                yield futures[future], Lost(f"the cluster lost it: {type(error).__name__}: {error}")
