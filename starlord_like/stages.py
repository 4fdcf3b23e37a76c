"""Taking several fits through their stages together.

One stage drives another's code and tables out of the processor's cache. So a catalogue's rows take less time if
each stage serves several before the next begins. Their results stay the same.
"""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial

from greenlet import getcurrent, greenlet


class _Task(greenlet):
    """A call that can be paused."""


def in_step[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The function of each item. The calls take turns in this thread, from one `next_stage` to another."""
    tasks = [_Task(partial(function, item)) for item in items]
    for task in tasks:  # or it would lack the caller's context variables, such as NumPy's error state
        task.gr_context = copy_context()
    results: dict[_Task, Result] = {}
    try:
        while unfinished := [task for task in tasks if not task.dead]:
            results |= {task: task.switch() for task in unfinished}
    finally:
        for task in tasks:  # after an error, the others must leave their `with` blocks now
            task.throw()
    return [results[task] for task in tasks]


def next_stage() -> None:
    """Let the other calls of `in_step` catch up. Outside it, this does nothing.

    They share this thread's scratch space, so no stage ends within the evaluation of a density.
    """
    if isinstance(task := getcurrent(), _Task) and task.parent is not None:
        task.parent.switch()
