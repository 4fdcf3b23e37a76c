"""The compiled search for the least and greatest values that a grid takes in a box.

It is all in one file because numba's disk cache does not notice a changed callee in another.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from starlord_like.arrays import Array
from starlord_like.compiling import compiled
from starlord_like.grid.kernel import LANES

MOST_BLOCKS = 128  # that one box reads, before it goes up a level
_MOST_CUT = 4  # nodes along an axis. Cutting a longer box exactly at its ends would gain little.
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)

index = np.uint64  # which spares numba a check for negative indices


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


@intrinsic
def _mix(_: Any, out: Any, at: Any, values: Any, i: Any, j: Any, a: Any, b: Any) -> Any:
    """`out[at] = a * values[i] + b * values[j]`, for LANES values from each place on."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        def term(place: Any, factor: Any) -> Any:
            vector = builder.load(_lanes_at(context, builder, values, given[2], place), align=1)
            factors = builder.insert_element(_DOUBLES(None), factor, place.type(0))
            factors = builder.shuffle_vector(factors, factors, ir.VectorType(ir.IntType(32), LANES)(None))
            return builder.fmul(factors, vector if vector.type == _DOUBLES else builder.fpext(vector, _DOUBLES))

        total = builder.fadd(term(given[3], given[5]), term(given[4], given[6]))
        builder.store(total, _lanes_at(context, builder, out, given[0], given[1]), align=1)

    return numba.void(out, at, values, i, j, a, b), generate


@intrinsic
def _widen(_: Any, ends: Any, values: Any, low: Any, high: Any) -> Any:
    """Lower the first LANES of `ends` to `values[low]`, and raise the next to `values[high]`. Holes change nothing."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        for start, place, test in ((0, given[2], "<"), (LANES, given[3], ">")):
            end = _lanes_at(context, builder, ends, given[0], place.type(start))
            old, new = (builder.load(x, align=1) for x in (end, _lanes_at(context, builder, values, given[1], place)))
            builder.store(builder.select(builder.fcmp_ordered(test, new, old), new, old), end, align=1)

    return numba.void(ends, values, low, high), generate


@register_jitable(error_model="numpy", forceinline=True)
def _node_below(nodes: Array, axis: int, size: int, x: float) -> int:
    node = 0
    while size > 1:
        half = size >> 1
        node += half if nodes[axis, index(node + half)] <= x else 0
        size -= half
    return node


@compiled()
def find_ranges(
    nodes: Array,
    sizes: Array,
    strides: Array,
    shifts: Array,
    table: Array,
    blocks: Array,
    along: int,
    lanes: Array,
    sources: Array,
    targets: Array,
    spans: Array,
    places: Array,
    corners: Array,
    ends: Array,
    board: Array,
    total: int,
) -> None:
    """Fill rows `targets[:, k]` of the board with the least and greatest of lane `lanes[k]`, or NaN where it has none.

    The rows `sources` hold each box's lower ends, then its upper ends. If `along` >= 0 the values are the slopes along
    that axis. Level 0 is the table. A block of a higher level spans 2 ** `shifts[level]` cells, and holds its least and
    greatest values. Each row of `strides` ends with where its level starts. The other arrays are scratch space.
    """
    size = len(sizes)
    for p in range(total):
        count = 1
        for axis in range(size):
            low, high = board[sources[axis], p], board[sources[size + axis], p]
            if not ((low <= nodes[axis, sizes[axis] - 1]) & (high >= nodes[axis, 0])):
                count = 0
            first, last = _node_below(nodes, axis, sizes[axis], low), _node_below(nodes, axis, sizes[axis], high)
            last += 1 if (nodes[axis, last] < high or axis == along) and last + 1 < sizes[axis] else 0
            first -= 1 if axis == along and first == last else 0
            spans[0, axis], spans[1, axis] = first, last
            count *= last - first + 1 if last >= first else 0

        level = 0
        while count > (MOST_BLOCKS if level else len(places)):
            level, count = level + 1, 1
            for axis in range(size):
                first, last = spans[0, axis], spans[1, axis]
                first -= 1 if level == 1 and first == last and first > 0 else 0
                last -= 1 if level == 1 and last > first else 0  # from nodes to cells
                shift = shifts[level, axis] - shifts[level - 1, axis]
                spans[0, axis], spans[1, axis] = first >> shift, last >> shift
                count *= (last >> shift) - (first >> shift) + 1

        # The place of each node or block, with the first axis running fastest.
        places[0], inner = strides[level, size], 1
        for axis in range(size if count else 0):
            stride, length = strides[level, axis], spans[1, axis] - spans[0, axis] + 1
            for i in range(length - 1, -1, -1):
                for k in range(index(inner)):
                    places[index(i * inner) + k] = places[k] + (spans[0, axis] + i) * stride
            inner *= length

        for lane in range(LANES):
            ends[lane], ends[LANES + lane] = np.inf, -np.inf
        if level:
            for k in range(count):
                _widen(ends, blocks, places[k], places[k] + LANES)  # type: ignore[call-arg]
        elif count:
            for k in range(count):
                _mix(corners, k * LANES, table, places[k], places[k], 1.0, 0.0)  # type: ignore[call-arg]
            step = LANES
            for axis in range(size):
                first, last = spans[0, axis], spans[1, axis]
                low, high = board[sources[axis], p], board[sources[size + axis], p]
                length = last - first + 1
                # Each node becomes the slope after it. Or the outer two move in to the box's faces.
                for i in range(length if axis == along else 2 if 1 < length <= _MOST_CUT else 0):
                    if axis == along:
                        own, other = i, i + 1 if i + 1 < length else i - 1
                        share = 1.0 / (nodes[axis, first + other] - nodes[axis, first + i]) if other > i else 1.0
                        kept = -share if other > i else 0.0
                        source = own if other > i else other
                    else:
                        own, other = (length - 1, length - 2) if i else (0, 1)
                        here, there = nodes[axis, first + own], nodes[axis, first + other]
                        there = low if i and other == 0 and low > there else there
                        share = ((high if i else low) - here) / (there - here)
                        kept, source = 1.0 - share, own
                        if not share > 0.0:
                            continue
                    for outer in range(0, count * LANES, length * step):
                        for k in range(outer, outer + step, LANES):
                            _mix(corners, k + own * step, corners, k + source * step, k + other * step, kept, share)  # type: ignore[call-arg]
                step *= length
            for k in range(0, count * LANES, LANES):
                _widen(ends, corners, k, k)  # type: ignore[call-arg]

        for k in range(len(lanes)):
            low, high = ends[lanes[k]], ends[LANES + lanes[k]]
            board[targets[0, k], p], board[targets[1, k], p] = (low, high) if low <= high else (np.nan, np.nan)
