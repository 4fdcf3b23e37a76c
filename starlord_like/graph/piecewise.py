"""Rising functions made of straight pieces of equal length. Each is one array, so that it can be a graph's data."""

import numpy as np

from starlord_like.arrays import Array, Values

# The array starts with the first position, the pieces per unit and the last piece's number. Then come each piece's
# slope, intercept and log slope.
HEADER, PER_PIECE = 3, 3


def through(positions: Array, knots: Array) -> Array:
    """The function through `knots` at evenly spaced positions. Its outermost pieces go on for ever."""
    per_unit = (len(positions) - 1) / (positions[-1] - positions[0])
    table = np.empty((len(knots), PER_PIECE))
    table[0] = positions[0], per_unit, len(knots) - 2
    table[1:, 0] = slopes = (knots[1:] - knots[:-1]) * per_unit
    table[1:, 1] = knots[:-1] - slopes * positions[:-1]
    table[1:, 2] = np.log(slopes)
    return table.reshape(-1)


def piece_value(table: Array, x: Values) -> Values:
    start = _start(table, x)
    return table[start] * x + table[start + 1]


def piece_log_slope(table: Array, x: Values) -> Values:
    return table[_start(table, x) + 2]


def _start(table: Array, x: Values) -> Values:
    return HEADER + PER_PIECE * np.fmin(np.fmax((x - table[0]) * table[1], 0), table[2]).astype(np.intp)
