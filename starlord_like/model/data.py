"""A table of data, whose columns a model uses as constants with one value for each row."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing, unknown
from starlord_like.grid.names import as_distinct_names

MOST_ROWS = 2_000_000
IN_MEMORY = "<a table in memory>"  # stands for its path in a model's text
_MASK_COLUMN = "given_mask"


@dataclass(frozen=True, eq=False)
class DataTable:
    name: str  # if it has one, its columns go by NAME_column
    path: Path | None
    columns: Mapping[str, Array]  # of numbers, in which NaN is a missing cell
    places: Array  # of each row in its file
    source: str = "the table, row"
    labels: Sequence[str] = ()  # of the rows, from the first column of text
    units: Mapping[str, str] = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)  # why a column cannot be used
    notes: Sequence[str] = ()
    masks: tuple[str, ...] = ()  # a row for which one of these holds is left out
    along: str = ""
    per_row: tuple[str, ...] = ()
    outliers: float | str | None = None  # of a population: the share of rows that do not belong to it,
    selection: float | str | None = None  # and the chance that an object is in the table

    @property
    def title(self) -> str:
        return f"the table {self.name or (self.path.name if self.path else '') or f'of {listing(self.columns, 3)}'}"

    @property
    def constants(self) -> dict[str, str]:
        """The column behind each constant."""
        return {f"{self.name}_{column}" if self.name else column: column for column in self.columns}

    @property
    def has_own_mask(self) -> bool:
        """Whether one was given row by row."""
        return _MASK_COLUMN in self.columns

    def column(self, title: str) -> str:
        """The column that a user means."""
        if found := find_name(title.removeprefix("c."), {**self.constants, **{name: name for name in self.columns}}):
            return self.constants.get(found, found)
        raise unknown(f"column of {self.title}", title, self.columns)

    def repeats(self, other: DataTable) -> bool:
        """As when a notebook's cell runs twice."""
        own, theirs = (
            (x.name, list(x.columns), x.masks, x.along, x.per_row, x.outliers, x.selection) for x in (self, other)
        )
        return own == theirs and all(np.array_equal(x, other.columns[key], True) for key, x in self.columns.items())

    def where(self, row: int) -> str:
        return f"{self.source} {self.places[row]}"


def find_name(name: str, names: Mapping[str, object]) -> str | None:
    """The name itself, or else the only one that differs from it in letter case alone."""
    alike = [name] if name in names else [other for other in names if other.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def read_data(source: Any, name: str, mask: Any) -> DataTable:
    """`mask` is an expression, several of them, or one truth value for each row."""
    # These bring in Arrow, which is slow to import.
    from starlord_like.tables.numbers import as_double, why_not_a_number
    from starlord_like.tables.reading import open_table
    from starlord_like.tables.sentinels import outlying_sentinels

    table = open_table(source)
    names = as_distinct_names(title or f"column{n}" for n, title in enumerate(table.titles, 1))
    contents = table.read(range(len(names)))
    if contents.faults:
        raise InputError(f"{table.source}: {next(iter(contents.faults.values()))}")
    if not 0 < len(contents.positions) <= MOST_ROWS:
        raise InputError(f"{table.source} has {len(contents.positions):,} rows, and a model takes 1 to {MOST_ROWS:,}.")
    columns, faults, notes = {}, {}, [*table.notes, *contents.notes]
    for key, numbers in zip(names, contents.numbers.values(), strict=True):
        columns[key] = as_double(numbers.values)
        reasons = {row: why_not_a_number(cell) for row, cell in list(numbers.bad.items())[:1]}
        if numbers.limits is not None:
            reasons[int(np.flatnonzero(numbers.limits)[0])] = (
                "it is a limit. Give limits a table and a term of their own."
            )
        for row, reason in reasons.items():
            faults[key] = f"{table.where(contents.positions[row])}, column {key}: {reason}"
        if (holes := outlying_sentinels(columns[key])) is not None and holes.any():
            notes.append(f"In {key}, {columns[key][holes][0]:g} is taken to mean no value.")
            columns[key] = np.where(holes, np.nan, columns[key])
        if numbers.errors is not None and f"{key}_err" not in names:
            columns[f"{key}_err"] = numbers.errors.mean(axis=0)
    texts = [index for index, numbers in contents.numbers.items() if numbers.is_text][:1]
    texts = [index for index, key in enumerate(names) if key.lower() in ("name", "id")][:1] or texts
    masks = [mask] if isinstance(mask, str) else [] if mask is None else list(mask)
    if not all(isinstance(item, str) for item in masks):
        if np.shape(mask) != contents.positions.shape or np.asarray(mask).dtype != bool:
            raise InputError('a mask is an expression such as "c.wave > 2.4", or True for each row to leave out.')
        columns[_MASK_COLUMN], masks = np.array(mask, float), [f"c.{name}{'_' if name else ''}{_MASK_COLUMN}"]
    return DataTable(
        name,
        Path(source).expanduser().resolve() if isinstance(source, str | os.PathLike) else None,
        columns,
        contents.positions,
        f"{table.source}, {table.position_word}",
        table.read((), texts).texts[texts[0]] if texts else (),
        {names[index]: unit for index, unit in table.units.items()},
        faults,
        notes,
        tuple(masks),
    )
