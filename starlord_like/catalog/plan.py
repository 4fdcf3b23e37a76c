"""Which column became what, and the rows that result. Both kinds of catalogue produce one `Plan`."""

import re
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from starlord_like.errors import InputError, InputWarning, counted, listing, unknown
from starlord_like.posterior.records import Flag, Measurements
from starlord_like.posterior.summary import aligned
from starlord_like.tables.carrying import carried_columns
from starlord_like.tables.numbers import why_not_a_number
from starlord_like.tables.table import Contents, Table
from starlord_like.tables.units import split_unit

MOST_ROWS = 50_000_000
_SAMPLE_ROWS = 200
_MOST_TITLES = 20  # in a warning


@dataclass(frozen=True)
class ColumnChoices:
    """What the user says of a table's columns. See `fit_catalog`."""

    columns: Mapping[str, str]
    default_errors: Mapping[str, float]
    ignore: Sequence[str]
    units: Mapping[str, str]

    @staticmethod
    def of(
        columns: Mapping[str, str] | None,
        default_errors: Mapping[str, float] | None,
        ignore: Sequence[str],
        units: Mapping[str, str] | None,
    ) -> ColumnChoices:
        """From the arguments of a public function."""
        return ColumnChoices(
            columns or {}, default_errors or {}, [ignore] if isinstance(ignore, str) else ignore, units or {}
        )


class Row(NamedTuple):
    """One object of a catalogue."""

    number: int  # from 0, in the table's order
    name: str
    values: Measurements
    flags: Sequence[Flag]  # what reading the row found
    fault: str = ""  # why it cannot be fitted


@dataclass
class Plan:
    """How a table is read. Its text is what `--dry-run` shows."""

    count: int
    row: Callable[[int], Row]
    taken: dict[str, str]  # for each of our names, where it comes from
    left_alone: list[str]
    carried: Callable[[], tuple[pa.Table, list[str]]]  # those columns, and their units
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what a user who never sees the plan must be told

    @staticmethod
    def of(
        table: Table,
        contents: Contents,
        name: int | None,
        row: Callable[[int], Row],
        taken: dict[str, str],
        used: Collection[int],
        reasons: Mapping[int, str],
    ) -> Plan:
        """The plan of a table. `reasons` says why some of the columns that are not `used` were left alone."""
        source = "the row number" if name is None else table.titles[name]
        left = [index for index in range(len(table.titles)) if index not in used and index != name]
        titles = [table.titles[index] + (f" ({reasons[index]})" if index in reasons else "") for index in left]
        notes = [*table.notes, *contents.notes]

        def carried() -> tuple[pa.Table, list[str]]:
            return carried_columns(table, left), [table.units.get(index, "") for index in left]

        return Plan(len(contents.positions), row, {"name": source} | taken, titles, carried, notes, list(notes))

    def warn(self, message: str) -> None:
        """Add a note that is a warning too."""
        self.notes.append(message)
        self.warnings.append(message)

    def issue_warnings(self) -> None:
        """To the caller of the public function that calls this."""
        for message in self.warnings:
            warnings.warn(message, InputWarning, stacklevel=3)

    def warn_of_columns(self, titles: Sequence[str]) -> None:
        """Warn of columns that were left alone and might be measurements. The plan's text lists them anyway."""
        advice = "Name any that should be used with --column, or accept this with --ignore."
        self.warnings.append(f"Columns are left alone: {listing(titles, _MOST_TITLES)}. {advice}")

    def __str__(self) -> str:
        lines = [
            f"{counted(self.count, 'row')}.",
            *aligned([[" ", ours, "<-", theirs] for ours, theirs in self.taken.items()]),
        ]
        left = [f"Left alone: {', '.join(self.left_alone)}."] if self.left_alone else []
        return "\n".join([*lines, *(aligned([[line]])[0] for line in (*left, *self.notes))])


def folded(name: str) -> str:
    """Without case or punctuation: `[Fe/H]` gives `feh`."""
    return re.sub(r"[\W_]", "", name.lower())


def missing_error_flags(lacking: Sequence[str]) -> list[Flag]:
    """The flag, if any, of a row in which these values have no error."""
    message = f"No error is given for {listing(lacking)}, so it was left out. Give one with --default-error."
    return [Flag("missing_error", message, tuple(lacking))] if lacking else []


def find_column(table: Table, title: str) -> int:
    """The column that a user means by a title, with or without its unit, and in another case if that is clear."""
    if table.headings.count(title) == 1:
        return table.headings.index(title)
    bare = split_unit(title)[0]
    for spelled in (str.strip, str.lower, folded):
        found = [i for i, known in enumerate(table.titles) if spelled(known) in (spelled(title), spelled(bare))]
        if len(found) > 1:
            raise InputError(f"{table.source} has {len(found)} columns called {title}. Rename or remove all but one.")
        if found:
            return found[0]
    raise unknown(f"column of {table.source}", title, table.titles)


def first_cells(table: Table, columns: Sequence[int]) -> list[list[str]]:
    """The text of these columns in the first rows, which is quick to get however long the table is."""
    block = next((block for block in table.blocks(columns, columns) if len(block.positions)), None) if columns else None
    if block is None:
        return [[] for _ in columns]
    return [[str(cell).strip() for cell in cells[:_SAMPLE_ROWS].drop_null().to_pylist()] for cells in block.columns]


def name_column(
    table: Table, chosen: Mapping[str, str], ignored: set[int], usual: Sequence[str], preferred: Sequence[int] = ()
) -> int | None:
    """The column of names: as chosen, or `name`, or a `preferred` one, or the first of the `usual` folded titles."""
    if "name" in chosen:
        return find_column(table, chosen["name"])
    titles = {folded(title): i for i, title in reversed(list(enumerate(table.titles)))}
    options = [titles.get("name"), *preferred, *map(titles.get, usual)]
    return next((index for index in options if index is not None and index not in ignored), None)


def read_columns(
    table: Table, numbers: Sequence[int], name: int | None, texts: Sequence[int] = ()
) -> tuple[Contents, int | None, Sequence[str]]:
    """The columns, the column of names, and the names. Without one, a first column of text serves, or else numbers."""
    if name is None:
        contents = table.read([*numbers, 0], [0, *texts])
        name = 0 if contents.numbers[0].is_text and 0 not in (*numbers, *texts) else None
    else:
        contents = table.read(numbers, [name, *texts])
    count = len(contents.positions)
    if not 0 < count <= MOST_ROWS:
        raise InputError(f"{table.source} has {count:,} rows, and a catalogue needs 1 to {MOST_ROWS:,}.")
    cells = [""] * count if name is None else contents.texts[name]
    return contents, name, [text or str(i + 1) for i, text in enumerate(cells)]


def row_fault(table: Table, contents: Contents, columns: Sequence[int], row: int) -> str:
    """Why the row cannot be read, if it cannot."""
    if row in contents.faults:
        return contents.faults[row]
    for index in columns:
        if row in contents.numbers[index].bad:
            return f"{table.titles[index]}: {why_not_a_number(contents.numbers[index].bad[row])}"
    return ""
