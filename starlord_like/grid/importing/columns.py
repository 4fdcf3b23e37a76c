"""The numeric columns of one or more long tables, on their way to becoming a grid."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing, unknown
from starlord_like.grid.names import as_distinct_names, check_name
from starlord_like.tables.numbers import is_ambiguous, why_not_a_number
from starlord_like.tables.table import Numbers, Table

# Columns by title, or new names for them. As text: "name,name=title,...".
type Choice = str | Sequence[str] | Mapping[str, str] | None


@dataclass
class Columns:
    """Rows of numbers, with where each came from and what its reader had to say."""

    values: dict[str, Array]  # by legal name
    titles: dict[str, str]  # as the file has them
    positions: Array  # of each row in its file
    sources: list[tuple[str, int]]  # each file's description and number of rows
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)  # why a column cannot be used, by name
    texts: set[str] = field(default_factory=set)
    heading: Mapping[str, float] = field(default_factory=dict)  # values above the rows, which may tell files apart
    has_sections: bool = False
    # What the reader of a known format can tell.
    inputs: tuple[str, ...] = ()
    inputs_if_varying: tuple[str, ...] = ()  # and no outputs either way
    natural_bounds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    mend: Callable[[dict[str, Array]], dict[str, Array]] | None = None  # for the outputs, on the format's own inputs
    citations: str = ""
    has_sentinels: bool = True

    def where(self, row: int) -> str:
        """The file and line of a row."""
        ends = np.cumsum([count for _, count in self.sources])
        return f"{self.sources[int(np.searchsorted(ends, row, side='right'))][0]} {self.positions[row]}"

    def find(self, column: str) -> str:
        """The name of the column with this name, title or number."""
        if column in self.titles:
            return column
        for spelled in (str.strip, _folded):
            found = [name for name, title in self.titles.items() if spelled(column) in (spelled(name), spelled(title))]
            if len(found) > 1:
                raise InputError(f"several columns are called {column}. Choose from {listing(found)}.")
            if found:
                return found[0]
        if (numbered := re.fullmatch(r"(\d{1,5})(:.*)?", column)) and 0 < int(numbered[1]) <= len(self.titles):
            return list(self.titles)[int(numbered[1]) - 1]
        raise unknown("column", column, self.titles)

    def chosen(self, choice: Choice) -> dict[str, str]:
        """The column behind each name of a choice."""
        chosen: dict[str, str] = {}
        for name, column in read_choice(choice):
            found = self.find(column)
            name = name or (
                column if re.fullmatch(r"[A-Za-z0-9]\w*", column, re.ASCII) and not column.isdigit() else found
            )
            check_name(name)
            if name in chosen:
                raise InputError(f"{name} is chosen twice.")
            if found in self.faults:
                raise InputError(self.faults[found])
            chosen[name] = found
        return chosen

    def add(self, name: str, values: Array | float, title: str = "") -> None:
        """Add a column, or one value for every row."""
        self.values[name] = np.broadcast_to(values, len(self.positions))
        self.titles[name] = title or name

    def rename(self, names: Mapping[str, str]) -> None:
        """Give the columns with these titles new names, before they have units or faults."""
        new = {name: names.get(title, name) for name, title in self.titles.items()}
        self.values = {new[name]: values for name, values in self.values.items()}
        self.titles = {new[name]: title for name, title in self.titles.items()}


def read_choice(choice: Choice) -> list[tuple[str, str]]:
    """(new name or "", column) pairs."""
    if isinstance(choice, Mapping):
        return [(name, str(column)) for name, column in choice.items()]
    items = choice.split(",") if isinstance(choice, str) else choice or []
    return [(name.strip(), column.strip()) for name, _, column in (str(item).rpartition("=") for item in items)]


def table_columns(table: Table, wanted: Sequence[str] = (), where: Mapping[str, object] | None = None) -> Columns:
    """The `wanted` columns (by default, all) of the rows in which each column of `where` has that value."""
    names = as_distinct_names(table.headings)
    indices = {name: index for index, name in enumerate(names)}
    columns = Columns({}, dict(zip(names, table.headings, strict=True)), np.empty(0), [], notes=list(table.notes))
    filters = {indices[columns.find(column)]: str(value) for column, value in (where or {}).items()}
    contents = table.read([indices[columns.find(column)] for column in wanted] or range(len(names)), filters)
    if contents.faults:
        raise InputError(f"{table.source}: {next(iter(contents.faults.values()))}")
    columns.notes += contents.notes
    is_kept = np.ones(len(contents.positions), bool)
    for index, value in filters.items():
        is_kept &= _equal(contents.texts[index], value)
    kept = is_kept if filters else slice(None)
    columns.positions = contents.positions[kept]
    if not len(columns.positions):
        raise InputError(f"{table.source}: it has no rows{' that match' if filters else ''}.")
    columns.sources = [(f"{table.source}, {table.position_word}", len(columns.positions))]
    columns.units = {names[index]: unit for index, unit in table.units.items()}
    for index, numbers in contents.numbers.items():
        name = names[index]
        columns.values[name] = numbers.values[kept]
        if fault := _first_fault(numbers, is_kept):
            row, reason = fault
            columns.faults[name] = f"{table.where(contents.positions[row])}, column {columns.titles[name]}: {reason}"
            if numbers.is_text and row in numbers.bad and not is_ambiguous(numbers.bad[row]):
                columns.texts.add(name)
    if uncertain := [table.headings[i] for i, numbers in contents.numbers.items() if numbers.errors is not None]:
        columns.notes.append(f"A grid holds no errors, so those in the cells of {listing(uncertain)} are not used.")
    return columns


def _first_fault(numbers: Numbers, is_kept: Array) -> tuple[int, str] | None:
    """A row whose cell is no value for a grid, and why."""
    if (row := next((row for row in numbers.bad if is_kept[row]), None)) is not None:
        return row, why_not_a_number(numbers.bad[row])
    if numbers.limits is not None and len(rows := np.flatnonzero(numbers.limits * is_kept)):
        return rows[0], "a limit cannot be interpolated. Give a value, or leave the cell empty."
    return None


def joined(parts: Sequence[Columns]) -> Columns:
    """The rows of several files, which must have the same columns in the same units."""
    first = parts[0]
    if len(parts) == 1:
        return first
    units: dict[str, str] = {}
    for part in parts:
        files = " and ".join(columns.sources[0][0].rpartition(",")[0] for columns in (first, part))
        if part.values.keys() != first.values.keys() or part.inputs != first.inputs:
            differing = listing(sorted(part.values.keys() ^ first.values.keys()))
            raise InputError(
                f"{files} do not have the same columns ({differing}). Import them apart, or choose --outputs."
            )
        for name, unit in part.units.items():
            if units.setdefault(name, unit) != unit:
                raise InputError(f"{files} give {name} in {units[name]} and in {unit}. Convert one of them.")
    return replace(
        first,
        values={name: np.concatenate([part.values.pop(name) for part in parts]) for name in list(first.values)},
        positions=np.concatenate([part.positions for part in parts]),
        sources=[source for part in parts for source in part.sources],
        units=units,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        faults={name: fault for part in reversed(parts) for name, fault in part.faults.items()},
        texts=set.intersection(*(part.texts for part in parts)),
    )


def _equal(cells: Sequence[str], value: str) -> Array:
    def plain(text: str) -> float | str:
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return text.lower()

    matching = {cell for cell in set(cells) if plain(cell) == plain(value)}
    return np.array([cell in matching for cell in cells], bool)


def _folded(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())
