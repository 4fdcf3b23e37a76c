"""The mixture's compiled inner loops. The length of a tuple argument is known to the compiler, which unrolls."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.compiling import compiled, on_stack

index = np.uint64
_CHUNK, _VECTOR = 256, 32  # points that stay in the first-level cache while every component visits them
_NEGLIGIBLE_SHARE = 0.02  # skipping points in which a component has less saves most of the work


@compiled()
def factorise(axes: tuple[int, ...], matrices: Array, factors: Array, inverses: Array) -> None:
    """Fill the lower triangles with each matrix's Cholesky factor and its inverse. LAPACK is slow on small ones."""
    size = len(axes)
    for k in range(len(matrices)):
        for i in range(size):
            for j in range(i + 1):
                total = matrices[k, i, j]
                for m in range(j):
                    total -= factors[k, i, m] * factors[k, j, m]
                # The floor outweighs rounding, which could make a matrix indefinite.
                floor = 1e-13 * size * matrices[k, i, i]
                factors[k, i, j] = np.sqrt(total if total > floor else floor) if i == j else total * inverses[k, j, j]
            inverses[k, i, i] = 1 / factors[k, i, i]
            for j in range(i):
                total = 0.0
                for m in range(index(j), index(i)):
                    total -= factors[k, i, m] * inverses[k, m, j]
                inverses[k, i, j] = total * inverses[k, i, i]


@compiled(fastmath=True)
def fill_densities(
    axes: tuple[int, ...],
    squarings: tuple[int, ...],
    points: Array,
    centre: Array,
    shifts: Array,
    whiteners: Array,
    roots: Array,
    numbers: Array,
    out: Array,
) -> None:
    """(root / (dof + |whitener (point - centre) - shift|²)) ** 2 ** squarings, by component, or summed in one row.

    `numbers` are 0, dof, the least ratio that counts and the least result, in the components' precision. Below that
    ratio the power would be a subnormal number, on which processors are slow.
    """
    zero, dof, least = numbers[0], numbers[1], numbers[2]
    chunk = on_stack(zero, (len(axes), _CHUNK))
    distances, sums = on_stack(zero, (_CHUNK,)), on_stack(zero, (_CHUNK,))
    for start in range(0, points.shape[1], _CHUNK):
        count = index(_CHUNK if start + _CHUNK < points.shape[1] else points.shape[1] - start)
        lanes = (count + index(_VECTOR - 1)) // index(_VECTOR) * index(_VECTOR)  # which are faster than a remainder
        for i in range(len(axes)):
            for p in range(_CHUNK):
                chunk[i, p] = sums[p] = zero
            for p in range(count):
                chunk[i, p] = points[i, index(start) + p] - centre[i]
        for k in range(len(roots)):
            for p in range(lanes):
                distance = dof
                for i in range(len(axes)):
                    whitened = -shifts[k, i]
                    for j in range(len(axes)):
                        if j <= i:
                            whitened += whiteners[k, i, j] * chunk[j, p]
                    distance += whitened * whitened
                distances[p] = distance
            # A processor overlaps two short chains of steps better than one long one.
            for p in range(lanes):
                density = roots[k] / distances[p]
                density = density if density > least else zero
                for _ in range(len(squarings)):
                    density *= density
                sums[p] += density
            if k >= len(roots) - len(out):
                for p in range(count):
                    out[index(k % len(out)), index(start) + p], sums[p] = sums[p] + numbers[3], zero


@compiled(fastmath=True)
def add_moments(
    axes: tuple[int, ...],
    points: Array,
    weights: Array,
    shares: Array,
    means: Array,
    sums: Array,
    firsts: Array,
    seconds: Array,
) -> None:
    """Each component's Σw and Σw², and first and second (lower triangle) moments about its present mean."""
    for k in range(len(means)):
        total = squares = 0.0
        for p in range(len(weights)):
            if shares[k, p] > _NEGLIGIBLE_SHARE:
                weight = shares[k, p] * weights[p]
                total += weight
                squares += weight * weight
                for i in range(len(axes)):
                    lever = weight * (points[i, p] - means[k, i])
                    firsts[k, i] += lever
                    for j in range(len(axes)):
                        if j <= i:
                            seconds[k, i, j] += lever * (points[j, p] - means[k, j])
        sums[0, k], sums[1, k] = total, squares
