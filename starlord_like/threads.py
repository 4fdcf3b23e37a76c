"""Keeping BLAS to one thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, and fits may overlap. So the first to start sets it, and the last lifts it.
_LOCK, _LIMIT, _HOLDERS = threading.Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small, so threads would only slow them, and make results depend on the core count.

    NumPy's warnings of NaN and infinity are off meanwhile.
    """
    holder = object()
    try:
        with _LOCK:
            if not _HOLDERS:
                _LIMIT.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            _HOLDERS.add(holder)
        with np.errstate(all="ignore"):
            yield
    finally:
        with _LOCK:
            _HOLDERS.discard(holder)
            if not _HOLDERS:
                _LIMIT.close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
