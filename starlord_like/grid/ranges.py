"""Bounds on a grid's values in any box of its inputs.

A multilinear cell lies between its corners. So a small box is bounded exactly by the values at its own corners and at
the nodes inside it, and a large one by a pyramid of the least and greatest values in ever larger blocks of cells.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.grid.keeping import Keeper
from starlord_like.grid.kernel import LANES
from starlord_like.grid.lookup import AxisIndex
from starlord_like.grid.ranges_kernel import MOST_BLOCKS, find_ranges

_MOST_NODES = 256  # in a box that is bounded exactly
_FIRST_HALVINGS, _FURTHER_HALVINGS = 5, 2  # of the number of blocks, from one level to the next


class _Pyramid(NamedTuple):
    """Of LANES neighbouring columns, or their slopes. See `find_ranges`."""

    strides: Array
    shifts: Array
    table: Array
    blocks: Array
    along: int


class Ranges:
    """Bounds chosen columns of an interleaved table, or their slopes where the slope axis is not -1."""

    def __init__(
        self, axes: AxisIndex, table: Array, columns: Sequence[int], slope_axes: Sequence[int], keep: Keeper
    ) -> None:
        self._axes, self._keep = axes, keep
        groups = defaultdict(list)
        for k, (column, along) in enumerate(zip(columns, slope_axes, strict=True)):
            groups[column - column % LANES, along].append(k)
        lanes = np.array(columns) % LANES
        self._groups = [(self._pyramid(table, *key), lanes[chosen], chosen) for key, chosen in groups.items()]

    def __call__(self, low: Array, high: Array) -> Array:
        """The least and greatest of each column, in boxes whose ends have one row per input."""
        count = sum(len(chosen) for *_, chosen in self._groups)
        board = np.vstack([low, high, np.empty((2 * count, low.shape[1]))])
        rows = np.arange(len(board))
        self.between(rows[: -2 * count], rows[-2 * count :].reshape(2, count))(board, low.shape[1])
        return board[-2 * count :].reshape(2, count, -1)

    def between(self, sources: Array, targets: Array) -> Callable[[Array, int], None]:
        """A function that reads so many boxes from the `sources` rows of a board, and fills its `targets` rows."""
        steps = [
            self._step(pyramid, lanes, sources, targets.take(chosen, axis=1), _MOST_NODES)
            for pyramid, lanes, chosen in self._groups
        ]

        def run(board: Array, count: int) -> None:
            for step in steps:
                step(board, count)

        return run

    def _step(
        self, pyramid: _Pyramid, lanes: Array, sources: Array, targets: Array, room: int
    ) -> Callable[[Array, int], None]:
        axes, room = self._axes, max(room, MOST_BLOCKS)
        spans, places = np.empty((2, len(axes.sizes)), np.int64), np.empty(room, np.int64)
        scratch = spans, places, np.empty(room * LANES), np.empty(2 * LANES)
        return partial(find_ranges, axes.nodes, axes.sizes, *pyramid, lanes, sources, targets, *scratch)

    def _pyramid(self, table: Array, first: int, along: int) -> _Pyramid:
        sizes = self._axes.sizes
        cells = np.maximum(sizes - 1, 1)
        strides = [np.append((len(table) - LANES + 1) // np.cumprod(sizes), first)]
        shifts = [np.zeros_like(sizes)]
        bare = _Pyramid(np.array(strides), np.array(shifts), table, np.empty(0), along)
        start = 0
        while len(shifts) == 1 or np.prod(((cells - 1) >> shifts[-1]) + 1) > MOST_BLOCKS:
            shifts.append(_coarser(cells, shifts[-1], _FURTHER_HALVINGS if start else _FIRST_HALVINGS))
            counts = np.cumprod(((cells - 1) >> shifts[-1]) + 1)
            strides.append(np.append(2 * LANES * counts[-1] // counts, start))
            start += 2 * LANES * counts[-1]

        def blocks() -> Array:
            levels = [self._first_level(bare, cells, 1 << shifts[1])]
            for finer, coarser in pairwise(shifts[1:]):
                levels.append(_merged(levels[-1], 1 << (coarser - finer)))
            return np.concatenate(levels, axis=None)

        return _Pyramid(
            np.array(strides), np.array(shifts), table, self._keep(f"ranges_{first}_{along}", blocks), along
        )

    def _first_level(self, bare: _Pyramid, cells: Array, widths: Array) -> Array:
        """Shaped (*blocks, 2, LANES)."""
        shape, size = -(-cells // widths), len(cells)
        starts = np.indices(shape.tolist()).reshape(size, -1) * widths[:, None]
        ends = np.minimum(starts + widths[:, None], self._axes.sizes[:, None] - 1)
        board = np.empty((2 * (size + LANES), starts.shape[1]))
        board[:size], board[size : 2 * size] = (np.take_along_axis(self._axes.nodes, x, 1) for x in (starts, ends))
        rows, room = np.arange(len(board)), int(np.prod(widths + 2))
        self._step(bare, rows[:LANES], rows[: 2 * size], rows[2 * size :].reshape(2, -1), room)(board, board.shape[1])
        return board[2 * size :].T.reshape(*shape, 2, LANES)


def _coarser(cells: Array, shifts: Array, halvings: int) -> Array:
    """Each time, the axis with the most blocks is halved."""
    shifts = shifts.copy()
    for _ in range(halvings):
        shifts[np.argmax((cells - 1) >> shifts)] += 1
    return shifts


def _merged(level: Array, factors: Array) -> Array:
    least, greatest = level[..., 0, :], level[..., 1, :]
    for axis in np.flatnonzero(factors > 1):
        starts = np.arange(0, level.shape[axis], factors[axis])
        least, greatest = np.fmin.reduceat(least, starts, axis), np.fmax.reduceat(greatest, starts, axis)
    return np.stack([least, greatest], axis=-2)
