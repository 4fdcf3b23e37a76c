"""What has been read of a grid's outputs: one interleaved table, its readers, and each output's digest."""

import hashlib
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from starlord_like.arrays import Array
from starlord_like.grid.keeping import Keeper, not_kept
from starlord_like.grid.lookup import AxisIndex, Lookup, interleave
from starlord_like.grid.ranges import Ranges

# Outputs asked for earlier stay in the table while it is within these bounds, so that fits that use different outputs
# of one grid do not each rebuild it.
_KEPT_OUTPUTS = 24
_KEPT_VALUES = 25_000_000
_MOST_MADE = 24

Columns = tuple[tuple[str, ...], tuple[int, ...]]  # outputs, and for each the axis of its slope or -1


class Layout:
    def __init__(self, axes: Sequence[Array], outputs: Sequence[str], read: Callable[[str], Array]) -> None:
        self.keep: Keeper = not_kept
        self.precision: type | None = None  # of the table, if not the outputs' own
        self._axes, self._outputs, self._read = axes, outputs, read
        self._table: tuple[dict[str, int], Array] = ({}, np.empty(0))  # each output's column, and the values
        self._lookups: dict[Columns, Lookup] = {}
        self._ranges: dict[Columns, Ranges] = {}
        self._digests: dict[str, bytes] = {}
        self._made: dict[Hashable, Any] = {}

    def lookup(self, choice: Columns) -> Lookup:
        if (found := self._lookups.get(choice)) is None:
            columns, table = self._holding(choice[0])
            found = self._lookups[choice] = Lookup(self._index, table, [columns[x] for x in choice[0]], choice[1])
        return found

    def ranges(self, choice: Columns) -> Ranges:
        if (found := self._ranges.get(choice)) is None:
            columns, table = self._holding(choice[0])
            keep = self.keep if len(columns) == len(self._outputs) else not_kept  # only then is the order fixed
            found = self._ranges[choice] = Ranges(self._index, table, [columns[x] for x in choice[0]], choice[1], keep)
        return found

    def kept[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What takes long to make of the grid, such as a resampled one, serves later fits too."""
        made = self._made[key] = self._made.pop(key, None) or make()
        if len(self._made) > _MOST_MADE:
            self._made.pop(next(iter(self._made)), None)
        return made

    def digest(self, name: str) -> bytes:
        if name not in self._digests:
            self._digested(name, not_kept)
        return self._digests[name]

    @cached_property
    def _index(self) -> AxisIndex:
        return AxisIndex.of(self._axes)

    def _holding(self, wanted: Sequence[str]) -> tuple[dict[str, int], Array]:
        held, table = self._table
        if held.keys() >= set(wanted):
            return held, table
        shape, names = tuple(map(len, self._axes)), list(dict.fromkeys([*held, *wanted]))
        if len(names) > _KEPT_OUTPUTS or len(names) * math.prod(shape) > _KEPT_VALUES:
            names = list(dict.fromkeys(wanted))
        earlier = table[: len(held) * math.prod(shape)].reshape(*shape, len(held))

        def laid_out(keep: Keeper) -> Array:
            outputs = [earlier[..., held[x]] if x in held else self._digested(x, keep) for x in names]
            return interleave(outputs, self.precision)

        if set(names) == set(self._outputs):
            names = list(self._outputs)
            table = self.keep("table", lambda: laid_out(not_kept))
            digests = self.keep("digests", lambda: np.frombuffer(b"".join(map(self.digest, names)), np.uint32))
            self._digests.update(zip(names, map(bytes, digests.reshape(len(names), -1)), strict=True))
        else:
            table = laid_out(self.keep)
        self._lookups, self._ranges = {}, {}  # they would keep the old table alive
        self._table = new = {name: i for i, name in enumerate(names)}, table
        return new

    def _digested(self, name: str, keep: Keeper) -> Array:
        """The values. Their digest is taken now, so that a checksum never has to read them again."""
        if name not in self._outputs:
            self._read(name)  # which says what the name should be
        values = keep(f"output_{name}", lambda: np.ascontiguousarray(self._read(name)))
        self._digests[name] = hashlib.sha256(values.data).digest()
        return values
