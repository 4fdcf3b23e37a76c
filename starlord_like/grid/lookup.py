"""Axes and outputs laid out in memory as the kernel wants them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.grid.kernel import LANES, interpolate

_BUCKETS_PER_NODE = 32
_MOST_BUCKETS = 1 << 16
_MOST_SLACK = 1e-12  # of a cell


@dataclass(frozen=True)
class AxisIndex:
    """The nodes of every axis, with evenly spaced buckets that narrow a search to a cell or two.

    An axis of even steps needs no search. Its scale counts cells, and its slack is how far rounding can move a node.
    """

    nodes: Array
    sizes: Array
    buckets: Array
    scales: Array  # for each axis: its buckets per unit and -1, or its cells per unit and its slack

    @classmethod
    def of(cls, axes: Sequence[Array]) -> Self:
        sizes = np.array([len(axis) for axis in axes])
        # Twice as many as even steps of the smallest size would need, where nodes crowd in one part of an axis.
        finest = [2 * np.ptp(axis) / np.diff(axis).min(initial=np.inf) for axis in axes]
        counts = np.minimum(np.fmax(_BUCKETS_PER_NODE * sizes, finest), _MOST_BUCKETS).astype(int)
        count = counts.max()
        # The padding gives the last node a cell of its own, in which it has the fraction zero.
        nodes = np.full((len(axes), sizes.max() + 1), np.inf)
        buckets = np.empty((len(axes), count + 2), np.int32)
        scales = np.tile([0.0, -1.0], (len(axes), 1))
        for i, axis in enumerate(axes):
            nodes[i, : len(axis)] = axis
            if len(axis) > 1:
                scales[i, 0] = min(float(counts[i]) / float(axis[-1] - axis[0]), np.finfo(float).max)
            # The kernel's own formula, so that rounding cannot put a point in the wrong cell.
            bucket_of_node = ((axis - axis[0]) * scales[i, 0]).astype(np.int64)
            buckets[i] = np.maximum(np.searchsorted(bucket_of_node, np.arange(count + 2)) - 1, 0)
            scales[i] = _even_steps(axis) or scales[i]
        return cls(nodes, sizes, buckets, scales)


def _even_steps(axis: Array) -> tuple[float, float] | None:
    if len(axis) < 2 or not (scale := (len(axis) - 1) / float(axis[-1] - axis[0])) < np.inf:
        return None
    slack = 2 * float(np.abs((axis - axis[0]) * scale - np.arange(len(axis))).max())
    return (scale, slack) if slack < _MOST_SLACK else None


def interleave(outputs: Sequence[Array], precision: type | None = None) -> Array:
    """One flat table in which the outputs at a node lie side by side."""
    size = len(outputs) * outputs[0].size
    table = np.zeros(size + LANES - 1, precision or np.result_type(*outputs))
    np.stack(outputs, axis=-1, out=table[:size].reshape(*outputs[0].shape, -1))
    return table


class Lookup:
    """Interpolates chosen columns of an interleaved table, or their slopes where the slope axis is not -1."""

    def __init__(self, axes: AxisIndex, table: Array, columns: Sequence[int], slope_axes: Sequence[int]) -> None:
        strides = tuple(((len(table) - LANES + 1) // np.cumprod(axes.sizes)).tolist())
        self._order = np.lexsort([columns, slope_axes])
        self._layout = (axes.nodes, axes.sizes, axes.buckets, axes.scales, strides, table)
        chosen, along = np.array(columns, np.uint64)[self._order], np.array(slope_axes)[self._order]
        self._choice = chosen, along, chosen[np.searchsorted(along, along, side="right") - 1]

    def __call__(self, *inputs: Values) -> Array:
        """One row per column, at points given as one number or array per input."""
        shape = np.broadcast(*inputs).shape or (1,)
        points = np.empty((len(inputs) + len(self._order), *shape))
        for row, values in zip(points, inputs, strict=False):
            row[:] = values
        board = points.reshape(len(points), -1)
        self.between(np.arange(len(inputs)), np.arange(len(inputs), len(board)))(board, board.shape[1])
        return points[len(inputs) :]

    def between(self, sources: Array, targets: Array) -> Callable[[Array, int], None]:
        """A function that reads so many points from the `sources` rows of a board, and fills its `targets` rows."""
        return partial(interpolate, *self._layout, *self._choice, sources, targets[self._order])
