"""Work on a population's rows, in parts: on threads, or on a Dask cluster. The parts do not depend on the workers."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np

from starlord_like.arrays import Array
from starlord_like.fitting.population.objects import Objects
from starlord_like.model.binding import TargetCache
from starlord_like.model.declarations import Declarations
from starlord_like.model.table_resolver import TableResolver

ROWS_PER_PART = 125


class Spreader:
    def __init__(self, objects: Objects, resolver: type[TableResolver], threads: Executor, client: Any) -> None:
        self._objects, self._resolver, self._threads, self._client = objects, resolver, threads, client
        self._model = client and client.scatter(objects.target.model, broadcast=True, hash=False)
        self.parts: Sequence[Array] = np.array_split(
            np.arange(len(objects.rows)), -(-len(objects.rows) // ROWS_PER_PART)
        )

    def map[Result](
        self, work: Callable[..., Result], arguments: Callable[[int, Array], Sequence[object]]
    ) -> list[Result]:
        """`work` takes the objects, a part's rows, and the `arguments` for that part's number and rows."""
        jobs = [(work, rows, *arguments(number, rows)) for number, rows in enumerate(self.parts)]
        futures: list[Future[Any]]
        if self._client is None:
            futures = [self._threads.submit(_run, self._objects, *job) for job in jobs]
        else:
            futures = [self._client.submit(_run_afar, self._model, self._resolver, *job, pure=False) for job in jobs]
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


def _run(objects: Objects, work: Any, *arguments: object) -> Any:
    with np.errstate(all="ignore"):
        return work(objects, *arguments)


def _run_afar[Result](
    model: Declarations, resolver: type[TableResolver], work: Callable[..., Result], *arguments: object
) -> Result:
    return _run(Objects(TargetCache().bind(model, resolver)), work, *arguments)
