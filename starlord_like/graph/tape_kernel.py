"""The compiled loop that runs a tape of arithmetic on points, a chunk at a time, in vector registers.

It is all in one file because numba's disk cache does not notice a changed callee in another.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable
from numpy.polynomial import Chebyshev, Polynomial

from starlord_like.arrays import Array
from starlord_like.compiling import compiled, on_stack

CHUNK = 256  # points, so that the registers stay in the first-level cache
VECTOR = 16  # the loops run over a multiple of this, and so need no remainder

# An instruction is (code, result, a, b, ...). These are rows of the board, except where `number` stands.
(
    FILL,  # result, number
    AFFINE,  # result, a, number to multiply by, number to add
    LINEAR,  # result, a, b, a number to multiply each by, number to add
    PRODUCT,  # result, a, b, number to multiply by, number to add
    DIVIDE,
    TIMES,
    SQRT,
    ABS,
    MAXIMUM,
    FMAX,
    MINIMUM,
    FMIN,
    LESS,
    LESS_EQUAL,
    EQUAL,
    WHERE,
    EXP,
    EXPM1,
    LOG,
    LOG1P,
    LOGADDEXP,
    PIECE_VALUE,  # result, number that holds the table's place among the numbers, b
    PIECE_LOG_SLOPE,
) = range(23)

index = np.uint64  # which spares numba a check for negative indices

_LN2_HIGH = float(np.float32(math.log(2)))  # short enough for whole multiples of it to be exact
_LN2_LOW = -1.904654299957768e-09  # ln 2 less that
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the lowest bits
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _economised(taylor: list[float], low: float, high: float, count: int) -> tuple[float, ...]:
    """So many coefficients, the highest first, that do as well between these ends as the whole series."""
    series = Polynomial(taylor).convert([low, high], Chebyshev).truncate(count)
    return tuple(series.convert(kind=Polynomial).coef[::-1].tolist())


_EXP_SERIES = _economised([1 / math.factorial(n) for n in range(2, 15)], -0.35, 0.35, 10)  # (exp(x) - 1 - x) / x²
_LOG_SERIES = _economised([2 / n for n in range(1, 23, 2)], 0, 0.03, 8)  # log((1 + r) / (1 - r)) / r, in r²
_LONG_LOG_SERIES = _economised([2 / n for n in range(1, 35, 2)], 0, 1 / 9, 10)


@intrinsic
def _to_bits(_: Any, number: Any) -> Any:
    return numba.int64(number), lambda c, builder, s, given: builder.bitcast(given[0], c.get_value_type(s.return_type))


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    return numba.float64(bits), lambda c, builder, s, given: builder.bitcast(given[0], c.get_value_type(s.return_type))


_bits: Any = _to_bits
_number: Any = _from_bits


@register_jitable(fastmath={"contract"}, forceinline=True)
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """From an even number of them, the highest first. Odd and even powers are summed apart, and so at the same time."""
    odd, even = coefficients[0], coefficients[1]
    for i in range(2, len(coefficients), 2):
        odd, even = odd * (x * x) + coefficients[i], even * (x * x) + coefficients[i + 1]
    return odd * x + even


# The C library's exp and log take one number at a time, and NumPy's too on most processors. These vectorise.
@register_jitable(fastmath={"contract"}, error_model="numpy", forceinline=True)
def _exp_less(x: float, one: float) -> float:
    """exp(x) - one."""
    x = 710.0 if x > 710.0 else -746.0 if x < -746.0 else x
    twos = x * (1 / math.log(2)) + _ROUNDER
    rest = x - (twos - _ROUNDER) * _LN2_HIGH - (twos - _ROUNDER) * _LN2_LOW
    series = _polynomial(_EXP_SERIES, rest)
    # The power of two comes in two factors, so that it can overflow and underflow as exp does.
    biased = index(_bits(twos) - _bits(_ROUNDER) + 2046)
    half = biased >> index(1)
    first, second = _number(half << index(52)), _number((biased - half) << index(52))
    small = first * (rest + rest * rest * series)
    return small * second + (first * second - one) if abs(x) < 700.0 else (first + small) * second - one


@register_jitable(fastmath={"contract"}, error_model="numpy", forceinline=True)
def _log(x: float) -> float:
    is_tiny = x < 1e-300
    bits = _bits(x * 2.0**100 if is_tiny else x)
    biased = index(bits - _ROOT_HALF_BITS + (1023 << 52)) >> index(52)
    mantissa = _number(bits - ((np.int64(biased) - 1023) << 52))
    twos = _number(np.int64(biased) + _bits(_ROUNDER)) - _ROUNDER - (1123.0 if is_tiny else 1023.0)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    log = twos * math.log(2) + ratio * _polynomial(_LOG_SERIES, ratio * ratio)
    log = log if x < np.inf else x
    return log if x > 0.0 else -np.inf if x == 0.0 else np.nan


@compiled()
def run_tape(tape: Array, numbers: Array, first_register: int, board: Array, count: int) -> None:
    """Run the tape on the first `count` columns of the board, whose width leaves room to round that up.

    Its last rows are registers: every chunk uses their first columns.
    """
    starts = on_stack(np.uint32(0), (CHUNK,))
    for start in range(0, count, CHUNK):
        size = index(CHUNK if count - start > CHUNK else (count - start + VECTOR - 1) // VECTOR * VECTOR)
        for i in range(len(tape)):
            code, row, left, right, third = tape[i, 0], tape[i, 1], tape[i, 2], tape[i, 3], tape[i, 4]
            # Where an operand is a number, its row means nothing and is never read.
            out, a = (
                board[row, start if row < first_register else 0 :],
                board[left, start if left < first_register else 0 :],
            )
            b = board[right, start if right < first_register else 0 :]
            if code == AFFINE:
                scale, shift = numbers[right], numbers[third]
                for p in range(size):
                    out[p] = a[p] * scale + shift
            elif code == LINEAR:
                scale, other_scale, shift = numbers[third], numbers[tape[i, 5]], numbers[tape[i, 6]]
                for p in range(size):
                    out[p] = a[p] * scale + b[p] * other_scale + shift
            elif code == PRODUCT:
                scale, shift = numbers[third], numbers[tape[i, 5]]
                for p in range(size):
                    out[p] = a[p] * b[p] * scale + shift
            elif code == FILL:
                number = numbers[left]
                for p in range(size):
                    out[p] = number
            elif code == DIVIDE:
                for p in range(size):
                    out[p] = a[p] / b[p]
            elif code == TIMES:
                for p in range(size):
                    x, y = a[p], b[p]
                    out[p] = 0.0 if (x == 0.0) | (y == 0.0) else x * y
            elif code == SQRT:
                for p in range(size):
                    out[p] = np.sqrt(a[p])
            elif code == ABS:
                for p in range(size):
                    out[p] = abs(a[p])
            elif code <= FMIN:
                sign, keeps_nan = 1.0 if code <= FMAX else -1.0, (code == MAXIMUM) | (code == MINIMUM)
                for p in range(size):
                    x, y = a[p], b[p]
                    tested = x if keeps_nan else y
                    out[p] = x if (sign * x > sign * y) | (tested != tested) else y
            elif code <= EQUAL:
                if_less, if_equal = 0.0 if code == EQUAL else 1.0, 0.0 if code == LESS else 1.0
                for p in range(size):
                    x, y = a[p], b[p]
                    out[p] = if_less if x < y else if_equal if x == y else 0.0
            elif code == WHERE:
                c = board[third, start if third < first_register else 0 :]
                for p in range(size):
                    x, y = b[p], c[p]
                    out[p] = x if a[p] != 0.0 else y
            elif code <= EXPM1:
                one = 1.0 if code == EXPM1 else 0.0
                for p in range(size):
                    out[p] = _exp_less(a[p], one)
            elif code == LOG:
                for p in range(size):
                    out[p] = _log(a[p])
            elif code == LOG1P:
                for p in range(size):
                    x = a[p]
                    # Where the sum has lost digits of x, what was lost is the next term.
                    out[p] = _log(1.0 + x) + (x - ((1.0 + x) - 1.0) if abs(x) < 0.25 else 0.0)
            elif code == LOGADDEXP:
                for p in range(size):
                    gap = -abs(a[p] - b[p])
                    out[p] = _exp_less(0.0 if not gap < 0.0 else gap if gap > -50.0 else -50.0, 0.0)
                for p in range(size):
                    x, y, ratio = a[p], b[p], out[p] / (2.0 + out[p])
                    out[p] = (x if (x > y) | (x != x) else y) + ratio * _polynomial(_LONG_LOG_SERIES, ratio * ratio)
            else:
                table = index(numbers[left])
                origin, per_unit, last = numbers[table], numbers[table + index(1)], numbers[table + index(2)]
                # Kept apart from the loop that reads the table, this one runs in vector registers.
                for p in range(size):
                    piece = (b[p] - origin) * per_unit
                    piece = last if piece > last else piece
                    starts[p] = np.int32(3) * np.int32(piece if piece > 0.0 else 0.0)
                for p in range(size):
                    at = table + index(3) + index(starts[p])
                    value = numbers[at] * b[p] + numbers[at + index(1)]
                    out[p] = value if code == PIECE_VALUE else numbers[at + index(2)]
