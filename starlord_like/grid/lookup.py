"""Axes and outputs laid out in memory as the kernel wants them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.grid.kernel import CHUNK, LANES, interpolate

_BUCKETS_PER_NODE = 32
_MOST_BUCKETS = 1 << 16


@dataclass(frozen=True)
class AxisIndex:
    """The nodes of every axis, with evenly spaced buckets that narrow a search to a cell or two."""

    nodes: Array
    sizes: Array
    buckets: Array
    bucket_scales: Array

    @classmethod
    def of(cls, axes: Sequence[Array]) -> Self:
        sizes = np.array([len(axis) for axis in axes])
        count = min(_BUCKETS_PER_NODE * sizes.max(), _MOST_BUCKETS)
        # The padding gives the last node a cell of its own, in which it has the fraction zero.
        nodes = np.full((len(axes), sizes.max() + 1), np.inf)
        buckets = np.empty((len(axes), count + 2), np.int32)
        scales = np.zeros(len(axes))
        for i, axis in enumerate(axes):
            nodes[i, : len(axis)] = axis
            if len(axis) > 1:
                scales[i] = min(float(count) / float(axis[-1] - axis[0]), np.finfo(float).max)
            # The kernel's own formula, so that rounding cannot put a point in the wrong cell.
            bucket_of_node = ((axis - axis[0]) * scales[i]).astype(np.int64)
            buckets[i] = np.maximum(np.searchsorted(bucket_of_node, np.arange(count + 2)) - 1, 0)
        return cls(nodes, sizes, buckets, scales)


def interleave(outputs: Sequence[Array]) -> Array:
    """One flat table in which the outputs at a node lie side by side."""
    size = len(outputs) * outputs[0].size
    table = np.zeros(size + LANES - 1, np.result_type(*outputs))
    np.stack(outputs, axis=-1, out=table[:size].reshape(*outputs[0].shape, -1))
    return table


class Lookup:
    """Interpolates chosen columns of an interleaved table, or their slopes where the slope axis is not -1."""

    def __init__(self, axes: AxisIndex, table: Array, columns: Sequence[int], slope_axes: Sequence[int]) -> None:
        strides = tuple(((len(table) - LANES + 1) // np.cumprod(axes.sizes)).tolist())
        rows = np.lexsort([columns, slope_axes])
        self._rows = len(rows)
        self._layout = (axes.nodes, axes.sizes, axes.buckets, axes.bucket_scales, strides, table)
        self._choice = (np.array(columns, np.uint64)[rows], rows, np.array(slope_axes)[rows])

    def __call__(self, *inputs: Values) -> Array:
        """One row per column, at points given as one number or 1-D array per input."""
        points = np.empty((len(inputs), np.broadcast(*inputs).size))
        for row, values in zip(points, inputs, strict=True):
            row[:] = values
        weights, sums = np.empty((len(inputs), 2, CHUNK)), np.empty((CHUNK, LANES))
        places = np.empty(weights.shape, np.uint64)
        result = np.empty((self._rows, points.shape[1]))
        interpolate(points, *self._layout, *self._choice, weights, places, sums, result)
        return result
