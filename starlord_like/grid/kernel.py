"""The compiled multilinear lookup, specialised on the number of inputs and the table's precision.

It is all in one file because numba's disk cache does not notice a changed callee in another.
"""

from functools import reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from starlord_like.arrays import Array
from starlord_like.compiling import compiled, on_stack

# Outputs are interpolated this many at a time, so a table needs LANES - 1 spare values after its last.
LANES = 8
_FEW_LANES = 4  # where these are enough, they save a sixth of the time with 256-bit vectors,
_MOST_INPUTS_OF_FEW = 5  # but with more inputs than these, a second loop takes too long to compile
# Points are located this many at a time, so that the scratch arrays stay in the first-level cache.
CHUNK = 128

# Unsigned indices spare numba a check for negative ones on every access.
index = np.uint64


@intrinsic(prefer_literal=True)
def _blend_corners(
    _: Any, table: Any, first: Any, weights: Any, places: Any, sums: Any, p: Any, axes: Any, lanes: Any
) -> Any:
    """Set `sums[p]` to the weighted sum, over the corners of point p's cell, of `lanes` outputs from `first` on.

    numba vectorises only long loops, so this one step is spelled out in LLVM's vector operations.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first, p, width = arguments[1], arguments[5], lanes.literal_value
        stored = ir.VectorType(context.get_data_type(table.dtype), width)
        doubles = ir.VectorType(ir.DoubleType(), width)

        def address(position: int, *indices: Any) -> Any:
            kind = signature.args[position]
            array = context.make_array(kind)(context, builder, arguments[position])
            indices = tuple(p.type(i) if isinstance(i, int) else i for i in indices)
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        def in_every_lane(number: Any) -> Any:
            vector = builder.insert_element(doubles(None), number, p.type(0))
            return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), width)(None))

        sides = [[in_every_lane(builder.load(address(2, a, side, p))) for side in (0, 1)] for a in range(len(axes))]
        offsets, strides = ([builder.load(address(3, a, part, p)) for a in range(len(axes))] for part in (0, 1))

        def blend(axis: int, at: Any) -> Any:
            if axis == len(axes):
                values = builder.load(builder.bitcast(address(0, at), stored.as_pointer()), align=1)
                return values if stored == doubles else builder.fpext(values, doubles)
            lower = builder.fmul(sides[axis][0], blend(axis + 1, at))
            upper = blend(axis + 1, builder.add(at, strides[axis]))
            return builder.fadd(lower, builder.fmul(sides[axis][1], upper, flags=["contract"]), flags=["contract"])

        builder.store(
            blend(0, reduce(builder.add, offsets, first)),
            builder.bitcast(address(4, p, 0), doubles.as_pointer()),
            align=1,
        )

    return numba.void(table, first, weights, places, sums, p, axes, lanes), generate


@compiled()
def interpolate(
    nodes: Array,
    sizes: Array,
    buckets: Array,
    scales: Array,
    strides: tuple[int, ...],
    table: Array,
    columns: Array,
    slope_axes: Array,
    last_columns: Array,
    sources: Array,
    targets: Array,
    board: Array,
    total: int,
) -> None:
    """Fill `board[targets[k], p]` with column `columns[k]` of `table` at `board[sources, p]`, or NaN off the grid.

    Where `slope_axes[k]` >= 0 the result is the derivative along that axis. The choices are sorted by slope axis and
    then by column. `last_columns[k]` is the last of those with the same slope axis. See `AxisIndex` for the axes.
    """
    one = index(1)
    weights, places = on_stack(0.0, (len(strides), 2, CHUNK)), on_stack(one, (len(strides), 2, CHUNK))
    sums = on_stack(0.0, (CHUNK, LANES))
    for start in range(0, total, CHUNK):
        count = index(total - start if start + CHUNK > total else CHUNK)
        first, before = index(0), -2
        for k in range(len(columns)):
            along = slope_axes[k]
            for axis in range(len(strides)):
                # From one slope to the next, only their own axes change.
                if k > 0 and (axis == along) == (axis == before):
                    continue
                last, scale, slack = index(sizes[axis] - 1), scales[axis, 0], scales[axis, 1]
                low, high, stride = nodes[axis, 0], nodes[axis, last], index(strides[axis] if last else 0)
                x, lower, upper = board[sources[axis], start:], weights[axis, 0], weights[axis, 1]
                cells, steps, ends, first_cells = places[axis, 0], places[axis, 1], nodes[axis], buckets[axis]
                # On a node both corners are that node, so that a hole next to it does no harm.
                if slack >= 0:
                    top = last - (1.0 if axis == along else 0.0)
                    for p in range(count):
                        is_inside = (low <= x[p]) & (x[p] <= high)
                        place = (x[p] - low) * scale if is_inside else 0.0
                        whole = np.int32(place + slack if place + slack < top else top)
                        share = scale if axis == along else place - whole if place - whole > slack else 0.0
                        rest = -share if axis == along else 1.0 - share
                        lower[p], upper[p] = rest if is_inside else np.nan, share
                        cells[p], steps[p] = index(np.uint32(whole)) * stride, stride if share != 0.0 else index(0)
                else:
                    # Only the second loop reads tables. Kept apart from it, the others run in vector registers.
                    for p in range(count):
                        lower[p] = x[p] if (low <= x[p]) & (x[p] <= high) else low
                        cells[p] = np.int32((lower[p] - low) * scale)
                    final = last - one if axis == along else last
                    for p in range(count):
                        value, cell = lower[p], index(first_cells[cells[p]])
                        if ends[cell + one] <= value:
                            end = index(first_cells[cells[p] + one])
                            while cell < end:
                                middle = (cell + end + one) >> one
                                passed = ends[middle] <= value
                                cell, end = (middle if passed else cell), (end if passed else middle - one)
                        cell = cell if cell < final else final
                        cells[p], lower[p], upper[p] = cell * stride, ends[cell], ends[cell + one]
                    for p in range(count):
                        share = (1.0 if axis == along else x[p] - lower[p]) / (upper[p] - lower[p])
                        rest = -share if axis == along else 1.0 - share
                        lower[p], upper[p] = rest if (low <= x[p]) & (x[p] <= high) else np.nan, share
                        steps[p] = stride if share != 0.0 else index(0)

            if along != before or columns[k] >= first + index(LANES):
                first, before = columns[k], along
                if len(strides) <= _MOST_INPUTS_OF_FEW and last_columns[k] < first + index(_FEW_LANES):
                    for p in range(count):
                        _blend_corners(table, first, weights, places, sums, p, strides, _FEW_LANES)  # type: ignore[call-arg]
                else:
                    for p in range(count):
                        _blend_corners(table, first, weights, places, sums, p, strides, LANES)  # type: ignore[call-arg]
            row, lane = index(targets[k]), columns[k] - first
            for p in range(count):
                board[row, index(start + p)] = sums[p, lane]
