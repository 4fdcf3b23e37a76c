"""The tables behind smooth interpolation. They lie on axes that count cells, and are read multilinearly."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.grid.bends import bends, bulge_errors, bulges, roughness, with_borrowed
from starlord_like.grid.grid import Grid

_POWERS = (1.0, 0.5, 0.0)
_ADVANTAGE = 0.85  # another scale is taken if it leaves less than this share of the roughness
_MOST_LINES = 400  # along an axis, that judge it
_MOST_BLIND_CHANGE = 0.2  # in the log of an output, along an axis of two nodes, where nothing could mend its bending


class Scales(NamedTuple):
    """Power laws and exponentials are straight on logarithmic scales."""

    is_log: bool
    powers: Mapping[str, float]  # of the inputs, with 0 for a logarithm


def to_power(x: Values, power: float) -> Values:
    """One of `_POWERS`."""
    return np.log(x) if power == 0 else np.sqrt(x) if power == 0.5 else x


class Curves:
    """Along the `curved` inputs. The others stay as they are."""

    def __init__(self, grid: Grid, curved: Collection[str], *, allows_log: bool) -> None:
        self._inputs, self._read, self._curved, self._allows_log = (
            grid.inputs,
            cache(grid.__getitem__),
            curved,
            allows_log,
        )
        self.scales = cache(self._scales)
        counted = {name: np.arange(float(len(x))) if name in curved else x for name, x in grid.inputs.items()}

        def table(make: Callable[[str], Array]) -> Grid:
            return Grid(counted, {name: cache(partial(make, name)) for name in grid.outputs}, name=grid.name)

        self.values = table(self._scaled)
        self.bulges = {axis: table(partial(self._by_cell, axis, is_error=False)) for axis in curved}
        self.errors = {axis: table(partial(self._by_cell, axis, is_error=True)) for axis in curved}
        self.widths = {axis: _even_widths(grid.inputs[axis]) for axis in curved}
        self.places = cache(self._places)

    @staticmethod
    def of(grid: Grid, curved: tuple[str, ...], *, allows_log: bool) -> Curves:
        return grid.layout.kept((Curves, curved, allows_log), lambda: Curves(grid, curved, allows_log=allows_log))

    def _places(self, axis: str, power: float, is_moving: bool) -> Grid:
        """From an input, on its scale, to the count of cells."""
        nodes = np.array(to_power(self._inputs[axis], power))
        if is_moving and power == 0:  # so that the ends stay on the grid, however a tape rounds a logarithm
            nodes[[0, -1]] += np.array([-4, 4]) * np.spacing(np.abs(nodes[[0, -1]]) + 1)
        return Grid({axis: nodes}, {"place": np.arange(float(len(nodes)))}, name=axis)

    def _scaled(self, output: str) -> Array:
        return np.log(self._read(output), dtype=float) if self.scales(output).is_log else self._read(output)

    def _by_cell(self, axis: str, output: str, *, is_error: bool) -> Array:
        """Each cell's value lies at its first node, and the last node repeats the last cell's."""
        nodes, number = self._inputs[axis], list(self._inputs).index(axis)
        values = np.moveaxis(self._scaled(output), number, -1)
        across = [i for i, name in enumerate(x for x in self._inputs if x != axis) if name in self._curved]
        with np.errstate(all="ignore"):
            both = bends(to_power(nodes, self.scales(output).powers[axis]), values.astype(float))
            both = with_borrowed(values, *both)
            cells = bulge_errors(*both, across) if is_error else bulges(*both)
        return np.moveaxis(np.concatenate([cells, cells[..., -1:]], axis=-1, dtype=np.float32), -1, number)

    def _scales(self, output: str) -> Scales:
        values, rng = self._read(output), np.random.default_rng(0)
        lines = {}
        for number, (name, nodes) in enumerate(self._inputs.items()):
            along = np.moveaxis(values, number, -1)[None]
            chosen = tuple(rng.integers(length, size=_MOST_LINES) for length in along.shape[:-1])
            if name in self._curved or len(nodes) == 2:
                lines[name] = along[chosen].astype(float)
        with np.errstate(all="ignore"):
            blind = [np.abs(np.diff(np.log(x))) for name, x in lines.items() if name not in self._curved]
            may_be_log = self._allows_log and np.fmin.reduce(values, axis=None) > 0
            may_be_log = may_be_log and not any(np.mean(change > _MOST_BLIND_CHANGE) > 0.5 for change in blind)
            options = [self._best_inputs(lines, is_log=is_log) for is_log in (False, True)[: 1 + bool(may_be_log)]]
        return min(options, key=lambda option: option[0])[1]

    def _best_inputs(self, lines: dict[str, Array], *, is_log: bool) -> tuple[float, Scales]:
        total, powers = 0.0, {}
        for name in self._curved:
            nodes, values = self._inputs[name], np.log(lines[name]) if is_log else lines[name]
            scaled = {power: x for power in _POWERS if np.isfinite(x := to_power(nodes, power)).all()}
            rough = {power: roughness(x, values) / (1 if power == 1 else _ADVANTAGE) for power, x in scaled.items()}
            powers[name] = min(rough, key=rough.__getitem__)
            total += rough[powers[name]]
        return total / _ADVANTAGE if is_log else total, Scales(is_log, powers)


def _even_widths(nodes: Array) -> Array:
    """Of the cells, on the scale on which they are most alike."""
    options = [np.diff(nodes), *([np.diff(np.log(nodes))] if nodes[0] > 0 else [])]
    return min(options, key=lambda widths: np.log(widths).std())
