"""A coordinate for a star's place on the bundled isochrones, which follows its luminosity.

A dwarf of known luminosity moves to later evolutionary points as it ages. So its posterior is a thin arc in that point
and the age, which takes many components to cover. Along the ruler it is nearly straight.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.graph.nodes import Graph, Node, Parameter
from starlord_like.grid.finding import is_bundled
from starlord_like.grid.grid import Grid
from starlord_like.model.bound import BoundTarget

ALONG, GIVEN = "eep", "given"
_ZERO_AGE, _TURN_OFF, _EXHAUSTION, _TIP, _CLUMP = 202, 350, 454, 605, 631  # MIST's evolutionary points
_PER_DEX, _OF_THE_SUN = 0.3, -0.8  # so that a standard normal covers all stars
# From one point to the next. Evolved stars may hardly brighten, and then the points are the better guide.
_LEAST_STEP, _LEAST_LATE_STEP = 0.0006, 0.003
_SCORES = np.arange(-2.25, 2.65, 0.0125)  # which take in those of every node
_FAR = 10.0
_AGES_PER_STEP = 3  # of the isochrones. With fewer, the prior is spiky along the ruler near the turn-off.
RIPPLE = 0.2  # in the prior's widths. Along the ruler's lines, a star's values ripple from one isochrone to the next.


class Ruler(NamedTuple):
    """Two grids whose inputs are the isochrones', but for the last. Their outputs are called `ALONG` too."""

    to_point: Grid  # from a score. Any rising map would do, since its own slope enters the density.
    to_score: Grid  # nearly the inverse


def ruled_sites(target: BoundTarget) -> dict[str, tuple[Ruler, list[Node]]]:
    """The parameters that a ruler can measure, each with the ruler's other inputs."""
    with_priors = {prior.label for prior in target.priors if prior.on_parameter}
    sites = {
        leaf.name: (ruler_of(grid), _kept_on(grid, point[:-1], target.graph))
        for grid, point in target.constraining_lookups
        if isinstance(leaf := point[-1].operation, Parameter) and leaf.name not in with_priors and _has_ruler(grid)
    }
    needed = [*target.origins.values(), *(node for _, others in sites.values() for node in others)]
    return {name: site for name, site in sites.items() if not any(name in node.parameters for node in needed)}


def rippling(target: BoundTarget, ruled: frozenset[str]) -> set[str]:
    """The parameters that set the age of these stars."""
    return {name for star, (_, (*_, age)) in ruled_sites(target).items() if star in ruled for name in age.parameters}


def _kept_on(grid: Grid, inputs: Sequence[Node], graph: Graph) -> list[Node]:
    """A model may make no use of the lookup where it is off the grid, and the ruler must hold there too."""
    along = zip(inputs, grid.inputs.values(), strict=False)
    return [graph.call(np.fmin, graph.call(np.fmax, x, nodes[0]), nodes[-1]) for x, nodes in along]


def _has_ruler(grid: Grid) -> bool:
    return list(grid.inputs)[-1] == ALONG and is_bundled(grid)


def ruler_of(grid: Grid) -> Ruler:
    def made() -> Ruler:
        *others, (age, ages), _ = grid.inputs.items()
        finer = dict(others) | {age: _subdivided(ages), GIVEN: _SCORES}
        own = dict(others) | {age: ages, GIVEN: grid[ALONG]}
        return Ruler(_table(grid, finer, _points_by_score), _table(grid, own, _scores))

    return grid.layout.kept(Ruler, made)


def _table(grid: Grid, inputs: dict[str, Array], make: Callable[[Grid], Array]) -> Grid:
    table = Grid(inputs, {ALONG: lambda: make(grid).astype(np.float32)}, name="ruler")
    table.layout.keep = lambda label, array: grid.layout.keep(f"ruler{make.__name__}_{label}", array)
    return table


def _subdivided(values: Array) -> Array:
    """With more between each two along the first axis, on straight lines."""
    shares = np.arange(_AGES_PER_STEP).reshape(-1, *[1] * (values.ndim - 1)) / _AGES_PER_STEP
    return np.concatenate([*(a + shares * (b - a) for a, b in pairwise(values)), values[-1:]])


def _scores(grid: Grid) -> Array:
    """At each node, holes included. They rise along every isochrone."""
    points, ideal = grid[ALONG], _OF_THE_SUN + _PER_DEX * grid["log_lum"].astype(float)
    zero_age, tip, clump = np.searchsorted(points, [_ZERO_AGE, _TIP, _CLUMP])
    least = np.interp(points, [_TURN_OFF, _EXHAUSTION], [_LEAST_STEP, _LEAST_LATE_STEP])
    scores = np.cumsum(np.fmax(np.diff(ideal, prepend=np.nan), least), axis=-1)
    misses = (ideal - scores)[..., zero_age:]
    scores += np.nan_to_num(np.take_along_axis(misses, np.isfinite(misses).argmax(axis=-1)[..., None], -1))
    # Few stars lie between the tip and the clump, so that stretch takes up the differences between the isochrones.
    scores[..., clump:] = scores[..., tip].max() + _LEAST_LATE_STEP * (points[clump:] - _TIP)
    scores[..., tip : clump + 1] = np.linspace(scores[..., tip], scores[..., clump], clump - tip + 1, axis=-1)
    return scores


def _points_by_score(grid: Grid) -> Array:
    """They run on past both ends of the axis, where the density is zero."""
    points = grid[ALONG]
    extended = np.hstack([points[0] - _FAR / _LEAST_STEP, points, points[-1] + _FAR / _LEAST_LATE_STEP])
    scores = _subdivided(_scores(grid).swapaxes(0, -2)).swapaxes(0, -2)
    rows = np.concatenate([scores[..., :1] - _FAR, scores, scores[..., -1:] + _FAR], axis=-1).reshape(-1, len(extended))
    return np.reshape([np.interp(_SCORES, row, extended) for row in rows], (*scores.shape[:-1], -1))
