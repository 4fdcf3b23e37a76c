from contextlib import contextmanager

import pytest

from starlord_like.stages import in_step, next_stage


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
