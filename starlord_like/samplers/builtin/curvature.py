"""The local quadratic shape of a likelihood, by finite differences at many points at once."""

from functools import cache

import numpy as np

from starlord_like.arrays import Array
from starlord_like.compiling import compiled, on_stack
from starlord_like.samplers.base import Guided

_STEP_IN_WIDTHS = 0.3  # long enough to smooth over the kinks at a grid's nodes
_RIPPLED_STEP_IN_WIDTHS = 2.0  # so that a width which is only that of a ripple grows at the next step
_SMALLEST_STEP = 1e-13  # relative; any less is lost to rounding
_LARGEST_STEP = {False: 0.003, True: 0.05}  # by `is_partly_blind`: second differences need longer steps
_CHUNK = 64  # points

index = np.uint64


def quadratic_at(density: Guided, points: Array, stiffness: Array) -> Array:
    """At points with one row each, a matrix Q such that -2 log likelihood ≈ (δ, 1) Q (δ, 1).

    `stiffness` is a guess at the curvature's diagonal, which sets the steps. Residuals give their part by Gauss-Newton,
    from slopes alone. A blind part takes second differences.
    """
    (count, size), is_blind = points.shape, density.is_partly_blind
    stencil = _stencil(size, is_blind)
    steps, around = np.empty((count, size)), np.empty((size, stencil.shape[1], count))
    points, stiffness = np.ascontiguousarray(points), np.ascontiguousarray(stiffness)
    _lay_stencils(points, stiffness, stencil, density.ripples, _LARGEST_STEP[is_blind], steps, around)
    blind, residuals = density.guides(around.reshape(size, -1))
    quadratics = np.empty((count, size + 1, size + 1))
    _gauss_newton(residuals, steps, np.zeros((size + 1, len(residuals), _CHUNK)), quadratics)
    if density.has_tables:
        products = density.table_products(around[:, [*range(1, size + 1), 0]].transpose(0, 2, 1))
        units = np.hstack([steps, np.ones((count, 1))])
        quadratics += products / (units[:, None] * units[:, :, None])
    if density.guides_show_support:
        quadratics[:, size, size] += blind[:count]
    elif is_blind:
        _add_newton(np.where(np.isfinite(blind), -blind, np.inf).reshape(-1, count).T, steps, quadratics)
    return quadratics


@cache
def _stencil(size: int, is_blind: bool) -> Array:
    unit, (i, j) = np.eye(size), np.triu_indices(size, 1)
    return np.vstack([np.zeros(size), unit, *([-unit, unit[i] + unit[j]] if is_blind else [])]).T.copy()


@compiled()
def _lay_stencils(
    points: Array, stiffness: Array, stencil: Array, ripples: Array, most: float, steps: Array, around: Array
) -> None:
    for i in range(points.shape[1]):
        for p in range(len(points)):
            width, least = 1 / np.sqrt(stiffness[p, i] + 1), _SMALLEST_STEP * (abs(points[p, i]) + 1e-3)
            step, longest = _STEP_IN_WIDTHS * width, most
            if ripples[i] > 0 and width < 1:  # a first step, with no guess to go by, stays short
                step, longest = _RIPPLED_STEP_IN_WIDTHS * width, ripples[i]
            step = step if step < longest else longest
            steps[p, i] = step = step if step > least else least
            for k in range(stencil.shape[1]):
                around[i, k, p] = points[p, i] + stencil[i, k] * step


@compiled()
def _gauss_newton(residuals: Array, steps: Array, slopes: Array, quadratics: Array) -> None:
    """`slopes` is scratch space. Its last row takes the residuals themselves."""
    count, size = steps.shape
    sums = on_stack(0.0, (_CHUNK,))
    for start in range(0, count, _CHUNK):
        own = index(_CHUNK if start + _CHUNK < count else count - start)
        lanes = (own + index(7)) // index(8) * index(8)  # which fill whole vectors
        for i in range(size + 1):
            for p in range(own):
                sums[p] = 1 / steps[index(start) + p, i] if i < size else 0.0
            for r in range(len(residuals)):
                for p in range(own):
                    value, moved = (
                        residuals[r, index(start) + p],
                        residuals[r, index((i + 1) % (size + 1) * count + start) + p],
                    )
                    entry = (moved - value) * sums[p] if i < size else value
                    slopes[i, r, p] = entry if abs(entry) < np.inf else 0.0  # a step into a hole gives no slope
            for j in range(i + 1):
                for p in range(lanes):
                    sums[p] = 0.0
                for r in range(len(residuals)):
                    for p in range(lanes):
                        sums[p] += slopes[i, r, p] * slopes[j, r, p]
                for p in range(own):
                    quadratics[index(start) + p, i, j] = quadratics[index(start) + p, j, i] = sums[p]


def _add_newton(half_misfit: Array, steps: Array, quadratics: Array) -> None:
    count, size = steps.shape
    i, j = np.triu_indices(size, 1)
    ahead, behind, diagonal = np.split(half_misfit[:, 1:] - half_misfit[:, :1], [size, 2 * size], axis=1)
    # Beside a hole, the side that is on the grid stands for both.
    ahead, behind = np.where(ahead < np.inf, ahead, -behind), np.where(behind < np.inf, behind, -ahead)
    bend = np.empty((count, size, size))
    bend[:, i, j] = bend[:, j, i] = diagonal - ahead[:, i] - ahead[:, j]
    bend[:, range(size), range(size)] = ahead + behind
    # Away from a peak the surface may bend either way; taking both as uphill makes every step lead downhill.
    sizes, directions = np.linalg.eigh(np.nan_to_num(bend, posinf=0, neginf=0))
    bend = (directions * np.abs(sizes)[:, None]) @ directions.transpose(0, 2, 1)
    gradient = np.nan_to_num(ahead - behind, posinf=0, neginf=0) / (2 * steps)
    quadratics[:, :size, :size] += bend / (steps[:, None] * steps[:, :, None])
    quadratics[:, size, :size] += gradient
    quadratics[:, :size, size] += gradient
    quadratics[:, size, size] += 2 * half_misfit[:, 0]
