"""Where rows are fitted: in this process, in worker processes, or on a Dask cluster."""

import secrets
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import cloudpickle

from starlord_like.catalog.job import Job
from starlord_like.catalog.plan import Row
from starlord_like.catalog.results import Result
from starlord_like.errors import FitError

CHUNK_SECONDS = 0.5
MOST_CHUNK = 200
MOST_CRASHES = 2  # with the row on its own, before it is blamed
_IDLE_SECONDS = 20  # after which a worker exits, so that none outlives a killed run for long

Record = Callable[[Sequence[Row], Sequence[Result]], None]

# In a worker: the jobs that it has been sent, by key.
_jobs: dict[str, Job] = {}


class Crew(NamedTuple):
    submit: Callable[[Sequence[Row]], Future]
    size: Callable[[], int]
    crashes: tuple[type[BaseException], ...]


def run_rows(job: Job, rows: Iterator[Row], record: Record, workers: int, scheduler: Any) -> None:
    """Fit every row, and hand each finished chunk to `record`."""
    # The first fits compile the kernels and read the grids, once for all workers.
    chunk, has_fitted = 1, False
    while (not has_fitted or (workers == 1 and scheduler is None)) and (part := list(islice(rows, chunk))):
        results, seconds = _timed(job, part)
        record(part, results)
        chunk = _chunk_size(len(part), seconds, chunk) if has_fitted else 1
        has_fitted = has_fitted or results[0].status != "failed"
    waiting = deque([row] for row in islice(rows, 1))
    suspects: deque[tuple[Row, int]] = deque()
    while waiting or suspects:
        with _processes(job, workers) if scheduler is None else _dask(job, scheduler) as crew:
            _check_started(crew)
            if _clear(crew, suspects, record):
                lost = _feed(crew, waiting, rows, record)
                suspects.extend((row, 0) for row in lost)
                waiting.extend([row] for row in islice(rows, 1))


def _check_started(crew: Crew) -> None:
    """Otherwise workers that cannot start would be taken for rows that kill them."""
    try:
        crew.submit([]).result()
    except crew.crashes as error:
        raise FitError("the workers could not start. Finished rows are kept; carry on with --workers 1.") from error


def _feed(crew: Crew, waiting: deque[list[Row]], rows: Iterator[Row], record: Record) -> list[Row]:
    """Keep the crew busy until the rows run out or a worker dies. Returns the rows that were lost with it."""
    running: dict[Future, list[Row]] = {}
    chunk, lost = 1, list[Row]()
    while True:
        while (
            not lost
            and len(running) < 2 * crew.size()
            and (part := waiting.popleft() if waiting else list(islice(rows, chunk)))
        ):
            try:
                running[crew.submit(part)] = part
            except crew.crashes:
                lost += part
        if not running:
            return lost
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            part = running.pop(future)
            try:
                results, seconds = future.result()
            except crew.crashes:
                lost += part
            else:
                record(part, results)
                chunk = _chunk_size(len(part), seconds, chunk)


def _clear(crew: Crew, suspects: deque[tuple[Row, int]], record: Record) -> bool:
    """Fit the rows that a dead worker may have held one by one. False if the crew broke again."""
    while suspects:
        row, crashes = suspects.popleft()
        try:
            record([row], crew.submit([row]).result()[0])
        except crew.crashes:
            if crashes + 1 < MOST_CRASHES:
                suspects.appendleft((row, crashes + 1))
            else:
                record([row], [Result(row.name, "failed", "its worker died each time that it was tried.")])
            return False
    return True


def _chunk_size(count: int, seconds: float, last: int) -> int:
    """It grows by steps, since a few quick rows say little of the rest."""
    return max(1, min(int(CHUNK_SECONDS * count / max(seconds, 1e-6)), 2 * last, MOST_CHUNK))


def _timed(job: Job, rows: Sequence[Row]) -> tuple[list[Result], float]:
    start = time.perf_counter()
    return job.fit_rows(rows), time.perf_counter() - start


def _fit_in_worker(key: str, rows: Sequence[Row]) -> tuple[list[Result], float]:
    return _timed(_jobs[key], rows)


def _start_process(packed: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to handle
    _jobs[""] = cloudpickle.loads(packed)


@contextmanager
def _processes(job: Job, workers: int) -> Iterator[Crew]:
    # Unlike the standard pool, loky works from notebooks and from scripts that have no __main__ guard.
    from loky import ProcessPoolExecutor

    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    executor = ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_start_process, initargs=(cloudpickle.dumps(job),), env=threads
    )
    try:
        yield Crew(lambda rows: executor.submit(_fit_in_worker, "", rows), lambda: workers, (BrokenExecutor,))
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _dask(job: Job, client: Any) -> Iterator[Crew]:
    from distributed import KilledWorker, WorkerPlugin

    key, packed = f"starlord-like-{secrets.token_hex(8)}", cloudpickle.dumps(job)

    class Delivery(WorkerPlugin):
        """The scheduler hands this to every worker, including those that join or restart later."""

        def setup(self, worker: Any) -> None:
            _receive(key, packed)

        def teardown(self, worker: Any) -> None:
            _receive(key, None)

    client.register_plugin(Delivery(), name=key)
    executor = client.get_executor(pure=False)
    try:
        yield Crew(
            lambda rows: executor.submit(_fit_in_worker, key, rows),
            lambda: max(sum(client.nthreads().values()), 1),
            (KilledWorker,),
        )
    finally:
        executor.shutdown(wait=False)
        client.unregister_worker_plugin(key)


def _receive(key: str, packed: bytes | None) -> None:
    if packed is None:
        _jobs.pop(key, None)
    else:
        _jobs[key] = cloudpickle.loads(packed)
