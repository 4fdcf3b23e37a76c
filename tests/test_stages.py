from contextlib import contextmanager

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from starlord_like.stages import in_step, next_stage
from starlord_like.threads import one_blas_thread


def test_calls_take_each_stage_together_and_keep_their_order():
    log = []

    def staged(count):
        for stage in range(count):
            log.append((stage, count))
            next_stage()
        return 10 * count

    assert in_step(staged, [3, 0, 2]) == [30, 0, 20]
    assert log == [(0, 3), (0, 2), (1, 3), (1, 2), (2, 3)]
    assert staged(2) == 20


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_error_ends_the_other_calls_at_once(error):
    inside = set()

    @contextmanager
    def entered(number):
        inside.add(number)
        try:
            yield
        finally:
            inside.remove(number)

    def staged(number):
        with entered(number):
            if number == 2:
                raise error
            next_stage()

    with pytest.raises(error) as raised:
        in_step(staged, range(4))
    assert raised.traceback  # which keeps the paused calls from being collected
    assert not inside


def test_calls_start_from_the_callers_context_and_keep_their_own():
    def staged(way):
        first = np.geterr()["divide"]
        with np.errstate(divide=way):
            next_stage()
            return first, np.geterr()["divide"]

    with np.errstate(divide="raise"):
        assert in_step(staged, ["warn", "ignore"]) == [("raise", "warn"), ("raise", "ignore")]


def test_overlapping_fits_hold_one_blas_thread_until_the_last_ends():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def staged(stages):
        with one_blas_thread():
            for _ in range(stages):
                next_stage()
            return counts()

    with threadpool_limits(2, "blas"):
        before = counts()
        assert all(1 in during for during in in_step(staged, [1, 2]))
        assert counts() == before
