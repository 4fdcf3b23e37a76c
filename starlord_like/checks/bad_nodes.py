"""Whether a posterior rests on a lone node that is out of line with its grid."""

from collections.abc import Sequence
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from starlord_like.arrays import Array
from starlord_like.checks.peaks import LEAST_WEIGHT
from starlord_like.graph.nodes import Interpolation, Node
from starlord_like.graph.program import Program
from starlord_like.grid.finding import is_bundled
from starlord_like.grid.grid import Grid
from starlord_like.grid.quality import REACH, spike_heights, standing_out
from starlord_like.model.bound import BoundTarget
from starlord_like.posterior.records import Flag

_LEAST_CHANGE = 0.5  # in a draw's log likelihood, as from a miss of one sigma

Spikes = dict[tuple[int, ...], float]
_FOUND: WeakKeyDictionary[Grid, dict[str, Spikes]] = WeakKeyDictionary()


def bad_node_flag(target: BoundTarget, points: Array) -> Flag | None:
    """The flag, if mending one such node would change the likelihood of a good share of the draws."""
    for (grid, point), nodes in target.constraining_lookups.items():
        if is_bundled(grid):
            continue  # not the user's to mend, and the search would slow the fit of every star
        outputs = {node.operation.output: node for node in nodes if isinstance(node.operation, Interpolation)}
        place = target.program(*point)(points)
        for name, indices in _suspects(grid, list(outputs), _nodes_under(grid, place)).items():
            spikes = _spikes(grid, name)
            for index in filter(spikes.__contains__, map(tuple, indices)):
                if _matters(target, points, outputs[name], spikes[index] * _weights(grid, index, place)):
                    return _flag(target.grid_name(grid), grid, name, index, spikes[index])
    return None


def _nodes_under(grid: Grid, place: Array) -> Array:
    """The indices of each node that a good share of the draws are interpolated from, one node to a row."""
    axes = grid.inputs.values()
    cells = [np.searchsorted(nodes[1:-1], x, side="right") for nodes, x in zip(axes, place, strict=True)]
    corners = np.array(list(product(*(range(min(length, 2)) for length in grid.shape))))
    flat = np.ravel_multi_index(cells, grid.shape)[:, None] + np.ravel_multi_index(tuple(corners.T), grid.shape)
    nodes, counts = np.unique(flat, return_counts=True)
    return np.transpose(np.unravel_index(nodes[counts >= LEAST_WEIGHT * place.shape[1]], grid.shape))


def _suspects(grid: Grid, outputs: Sequence[str], indices: Array) -> dict[str, Array]:
    """By output, the nodes that stand out from those in line with them. Few do, so most fits read no more."""
    axes, lookup = list(grid.inputs.values()), grid.lookup(outputs)
    is_suspect, has_stood_out = (np.full((len(outputs), len(indices)), start) for start in (True, False))
    for axis in np.argsort(grid.shape)[::-1]:
        if not len(left := np.flatnonzero(is_suspect.any(axis=0))):
            return {}
        near = indices[left, axis, None] + np.arange(-REACH, REACH + 1)
        line = np.pad(axes[axis], REACH, constant_values=np.nan)[near + REACH]
        place = [np.repeat(nodes[index], line.shape[1]) for nodes, index in zip(axes, indices[left].T, strict=True)]
        place[axis] = line.ravel()
        is_odd, is_judged = standing_out(lookup(*place).reshape(len(outputs), *line.shape), line)
        is_suspect[:, left] &= (is_odd | ~is_judged)[..., REACH]
        has_stood_out[:, left] |= is_odd[..., REACH]
    return {name: indices[row] for name, row in zip(outputs, is_suspect & has_stood_out, strict=True) if row.any()}


def _spikes(grid: Grid, output: str) -> Spikes:
    """The heights of those that `grid check` lists. This reads the whole output, so a catalogue does it once."""
    found = _FOUND.setdefault(grid, {})
    if output not in found:
        heights = spike_heights(grid[output].astype(float), list(grid.inputs.values()))
        found[output] = {tuple(index): heights[tuple(index)] for index in np.argwhere(heights)}
    return found[output]


def _weights(grid: Grid, index: Sequence[int], place: Array) -> Array:
    """One node's share in the value at each draw."""
    along = zip(grid.inputs.values(), index, place, strict=True)
    return np.prod([np.interp(x, nodes, np.arange(len(nodes)) == i) for nodes, i, x in along], axis=0)


def _matters(target: BoundTarget, points: Array, output: Node, excess: Array) -> bool:
    density = target.graph.total([target.log_prior_node, target.log_like_node])
    values, before = target.program(output, density)(points)
    mended = target.known.with_more({})
    mended[output] = values - excess
    (after,) = Program([density], target.parameters, mended)(points)
    return bool(np.mean(~(np.abs(after - before) < _LEAST_CHANGE)) >= LEAST_WEIGHT)


def _flag(grid_name: str, grid: Grid, output: str, index: tuple[int, ...], height: float) -> Flag:
    where = ", ".join(f"{name} = {nodes[i]:.6g}" for (name, nodes), i in zip(grid.inputs.items(), index, strict=True))
    value = grid[output][index]
    return Flag(
        "coarse_grid",
        f"The fit rests on one node of {grid_name}, at {where}: {output} is {value:.6g} there, but its neighbours "
        f"imply {value - height:.6g}. Do not quote this fit. Correct that value or make it a hole; if it is real, the "
        "grid needs more nodes around it. `grid check` lists all such nodes.",
    )
