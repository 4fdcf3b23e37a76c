"""How complete and how fine a grid is."""

from dataclasses import dataclass

import numpy as np

from starlord_like.arrays import Array
from starlord_like.grid.grid import Grid

_SPIKE = 12.0  # times the typical miss of the nodes around it


@dataclass(frozen=True)
class OutputQuality:
    name: str
    coverage: float  # the share of nodes that have a value
    usable: float  # the share of cells that have one at every corner
    span: tuple[float, float]
    lone_holes: list[dict[str, float]]
    spikes: list[dict[str, float]]
    errors: dict[str, tuple[float, float]]  # by input: the median and 99th percentile of the interpolation error


def check_output(grid: Grid, name: str) -> OutputQuality:
    """The interpolation error comes from leaving each node out and predicting it from its two neighbours.

    That doubles the spacing. The error of a smooth function goes as its square, so a quarter is reported.
    """
    values = grid[name].astype(float)
    known = np.isfinite(values)
    usable, enclosed = known, ~known
    standing_out, judged = np.zeros(values.shape, np.int8), np.zeros(values.shape, np.int8)
    errors = {}
    for axis, (input_name, nodes) in enumerate(grid.inputs.items()):
        if len(nodes) > 1:
            usable = np.delete(usable, 0, axis) & np.delete(usable, -1, axis)
        if len(nodes) < 3:
            continue
        line = np.moveaxis(values, axis, -1)
        fraction = (nodes[1:-1] - nodes[:-2]) / (nodes[2:] - nodes[:-2])
        misses = np.abs(line[..., 1:-1] - line[..., :-2] * (1 - fraction) - line[..., 2:] * fraction)
        finite = misses[np.isfinite(misses)]
        beside = np.pad(np.isfinite(line), [(0, 0)] * (line.ndim - 1) + [(1, 1)], constant_values=True)
        enclosed &= np.moveaxis(beside[..., :-2] & beside[..., 2:], -1, axis)
        if len(finite):
            median, worst = np.percentile(finite, [50, 99]) / 4
            errors[input_name] = (float(median), float(worst))
            np.moveaxis(judged, axis, -1)[..., 1:-1] += np.isfinite(misses)
            np.moveaxis(standing_out, axis, -1)[..., 1:-1] += _stands_out(line, misses, 4 * median)
    span = (float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None)))
    spikes = (standing_out == judged) & (judged >= min(2, max(len(errors), 1)))
    return OutputQuality(
        name,
        float(known.mean()),
        float(usable.mean()),
        span,
        _places(grid, enclosed & bool(errors)),
        _places(grid, spikes),
        errors,
    )


def _stands_out(line: Array, misses: Array, typical: float) -> Array:
    """Nodes that miss by more than both neighbours do, and by far more than the nodes beyond those."""
    around = np.nan_to_num(np.pad(misses, [(0, 0)] * (misses.ndim - 1) + [(2, 2)]))
    neighbours, beyond = (
        np.maximum(around[..., 1:-3], around[..., 3:-1]),
        np.maximum(around[..., :-4], around[..., 4:]),
    )
    rounding = 1e-6 * np.abs(line[..., 1:-1])
    return (misses > 1.2 * neighbours) & (misses > _SPIKE * np.maximum(beyond, typical) + rounding)


def _places(grid: Grid, where: Array) -> list[dict[str, float]]:
    return [
        {name: float(nodes[i]) for (name, nodes), i in zip(grid.inputs.items(), index, strict=True)}
        for index in np.argwhere(where)[:10_000]
    ]
