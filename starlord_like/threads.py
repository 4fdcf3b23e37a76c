"""Keeping BLAS to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small, so threads would only slow them, and make results depend on the core count.

    NumPy's warnings of NaN and infinity are off meanwhile.
    """
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
