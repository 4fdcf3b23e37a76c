"""A grid's output as spectra: at each point of its other inputs, many values along one of them."""

from functools import partial

import numpy as np

from starlord_like.arrays import Array
from starlord_like.grid import spectra_kernel as kernel
from starlord_like.grid.grid import Grid


def cells_of(nodes: Array, places: Array) -> tuple[Array, Array, Array]:
    """The nodes below and above each place, and the share of the upper. Off the axis the share is NaN."""
    lower = np.maximum(np.searchsorted(nodes, places, side="right") - 1, 0)
    upper = np.minimum(lower + (places > nodes[lower]), len(nodes) - 1)
    shares = (places - nodes[lower]) / np.where(upper > lower, nodes[upper] - nodes[lower], 1)
    return lower, upper, np.where((places >= nodes[0]) & (places <= nodes[-1]), shares, np.nan)


def resampled(grid: Grid, axis: str, places: Array) -> tuple[Grid, bool]:
    """The grid with nodes at these places, unless that would make it larger, and whether it has them."""
    nodes, number = (
        np.unique(places[(places >= grid[axis][0]) & (places <= grid[axis][-1])]),
        list(grid.inputs).index(axis),
    )
    if not 0 < len(nodes) <= len(grid[axis]):
        return grid, False

    def read(name: str) -> Array:
        return np.moveaxis(_between(np.moveaxis(grid[name], number, -1), *cells), -1, number)

    cells = cells_of(grid[axis], nodes)
    outputs = {name: partial(read, name) for name in grid.outputs}
    made = partial(Grid, {**grid.inputs, axis: nodes}, outputs, name=grid.name)
    return grid.layout.kept((resampled, axis, nodes.tobytes()), made), True


def _between(values: Array, lower: Array, upper: Array, shares: Array) -> Array:
    return (values[..., lower] * (1 - shares) + values[..., upper] * shares).astype(values.dtype)


class Spectra:
    """Along `axis`, they are read at the `fixed` places, or else at places that are given with each point."""

    def __init__(self, grid: Grid, output: str, axis: int, fixed: Array | None) -> None:
        others = list(grid.inputs.values())
        self._along = others.pop(axis)
        self._sizes = np.array([len(nodes) for nodes in others], np.int64)
        self._nodes = np.full((len(others), self._sizes.max(initial=0) + 1), np.inf)
        for row, nodes in zip(self._nodes, others, strict=True):
            row[: len(nodes)] = nodes
        table = np.moveaxis(grid[output], axis, -1)
        self._cells: tuple[Array, Array, Array] | None = None
        if fixed is not None:
            lower, upper, shares = cells_of(self._along, fixed)
            used = np.union1d(lower, upper)
            if len(fixed) <= len(used) + 1:
                table = _between(table, lower, upper, shares)
            else:  # there are more places than nodes, so it is quicker to mix the corners first
                table = table[..., used]
                self._cells = *(np.searchsorted(used, x).astype(np.uint64) for x in (lower, upper)), shares  # type: ignore[assignment]
        self._table = np.array(table, order="C").reshape(-1, table.shape[-1])

    @staticmethod
    def of(grid: Grid, output: str, axis: int, fixed: Array | None) -> Spectra:
        key = Spectra, output, axis, None if fixed is None else fixed.tobytes()
        return grid.layout.kept(key, lambda: Spectra(grid, output, axis, fixed))

    def fill(self, points: Array, places: Array | None, out: Array) -> None:
        """`points`, `places` and `out` have one row for each point."""
        is_direct = places is None and self._cells is None
        mixed = out if is_direct else np.empty((len(out), self._table.shape[1]))
        room = 2 ** len(self._sizes) + kernel.AT_ONCE
        kernel.mix(self._nodes, self._sizes, self._table, points, np.empty(room, np.int64), np.empty(room), mixed)
        if places is not None:
            kernel.read_at_places(mixed, self._along, places, out)
        elif self._cells:
            kernel.read_at_cells(mixed, *self._cells, out)
