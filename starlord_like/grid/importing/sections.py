"""Text files that are no single table: blocks under headings or row counts, several tables, records of several lines.

Only blank-separated numbers are read so. Any other file, and one that has no such structure, is left to `tables`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlord_like.arrays import Array
from starlord_like.decoding import start_of
from starlord_like.errors import InputError, counted, listing
from starlord_like.files import read_text
from starlord_like.grid.importing.headings import NUMBER, Heading, heading_of, telling_apart, words_of
from starlord_like.tables.table import Block, Table

TABLE_NUMBER = "table"  # the column that tells apart several tables whose headings have no number for that
MOST_BYTES = 200_000_000
_MOST_RECORD_LINES = 8
_CELL = re.compile(rf"{NUMBER}|(?i:nan)")
_SHAPE_LINES = 20_000  # at the start of a file, in which its structure must show


class Sectioned(NamedTuple):
    table: Table  # with a column for each value that tells the sections apart
    heading: Heading  # of the whole file


@dataclass
class _Section:
    above: list[str]  # the lines since the last rows
    count: tuple[int, int] | None = None  # the line that declares how many rows follow, and that number
    lines: list[int] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)


def read_sections(path: Path) -> Sectioned | None:
    """All rows as one table. None for a file without such a structure."""
    if path.stat().st_size > MOST_BYTES or not _has_structure(_sections(start_of(path).split("\n")[:_SHAPE_LINES])):
        return None
    everything = _sections(read_text(path).split("\n"))
    sections = [section for section in everything if section.lines]
    first, widths = sections[0], _record_widths(sections[0])
    titles = _titles(first.above, widths)
    if titles is None:
        raise InputError(f"no titles for the {sum(widths)} columns stand above line {first.lines[0]}. Add them.")
    for section in everything:
        _check(section, widths, titles)
    counts = [len(section.lines) // len(widths) for section in sections]
    headings = [heading_of(section.above) for section in sections]
    labels = telling_apart(headings, counts)
    if (
        not labels
        and (bare := [part for part, own in zip(sections, headings, strict=True) if not own])
        and any(headings[1:])
    ):
        raise InputError(f"the rows from line {bare[0].lines[0]} on lack the heading that the others have. Add it.")
    values = _numbers([cell for section in sections for row in section.cells for cell in row]).reshape(-1, len(titles))

    notes = [f"Each record of {len(widths)} lines is one row."] if len(widths) > 1 else []
    if labels:
        notes.append(f"{listing(labels)} stands above each of the {len(sections)} blocks, and is read as a column.")
    elif _are_tables(sections, widths):
        labels = {TABLE_NUMBER: list(range(1, len(sections) + 1))}
        named = (f"{number} is under {_caption(part)!r}" for number, part in enumerate(sections, 1))
        notes.append(f"The file has {len(sections)} tables, which the input `table` numbers: {listing(named)}.")
    columns = [*(np.repeat(np.array(own, float), counts) for own in labels.values()), *values.T]
    lines = np.array([line for section in sections for line in section.lines[:: len(widths)]])

    def blocks(wanted: Sequence[int], _texts: Collection[int]) -> Iterator[Block]:
        yield Block(lines, [pa.array(columns[index]) for index in wanted])

    table = Table(str(path), [*labels, *titles], blocks, position_word="line", notes=notes)
    return Sectioned(table, {title: value for title, value in headings[0].items() if title not in labels})


def _sections(lines: Sequence[str]) -> list[_Section]:
    """Each run of rows, with what stands above it. Blank lines end nothing, and the last may have no rows."""
    sections = [_Section([])]
    for number, line in enumerate(lines, 1):
        if not (cells := line.split()):
            continue
        is_row, is_count = all(map(_CELL.fullmatch, cells)), len(cells) == 1 and cells[0].isdigit()
        if (is_count or not is_row) and sections[-1].lines:
            sections.append(_Section([]))
        if is_count:
            sections[-1].count = number, int(cells[0])
        elif is_row:
            sections[-1].lines.append(number)
            sections[-1].cells.append(cells)
        else:
            sections[-1].above.append(line)
    return sections


def _has_structure(sections: Sequence[_Section]) -> bool:
    if not (sections := [section for section in sections if section.lines]):
        return False
    first, widths = sections[0], _record_widths(sections[0])
    if len(widths) > 1:
        return _titles(first.above, widths) is not None
    if len(sections) > 1 and widths != [1] and first.count and first.count[1] == len(first.lines):
        return True
    if len(sections) == 1 or _titles(first.above, widths) is None or _has_own_labels(sections):
        return False
    headed = [(heading, len(part.lines)) for part in sections if (heading := heading_of(part.above))]
    return bool(headed and telling_apart(*zip(*headed, strict=True))) or _are_tables(sections, widths)


def _has_own_labels(sections: Sequence[_Section]) -> bool:
    """Whether the rows themselves say which section they are in, so that the headings add nothing."""
    constant = [[set(column) for column in zip(*section.cells, strict=False)] for section in sections]
    labels = [
        [min(values) for values in column] for column in zip(*constant, strict=False) if max(map(len, column)) == 1
    ]
    return len(set(zip(*labels, strict=True))) == len(sections) and max(len(part.lines) for part in sections) > 1


def _are_tables(sections: Sequence[_Section], widths: Sequence[int]) -> bool:
    """Whether each has its titles again under a caption of its own, and covers the same ground as the one before."""
    firsts = [{row[0] for row in section.cells} for section in sections]
    if any(2 * len(a & b) <= min(len(a), len(b)) for a, b in pairwise(firsts)):
        return False
    captions = {_caption(section) for section in sections if _titles(section.above, widths)}
    return len(captions - {""}) == len(sections) > 1


def _caption(section: _Section) -> str:
    """The line above the titles."""
    texts = [line for line in section.above if re.search("[A-Za-z]", line)]
    return " ".join(re.split(r"\s{4}", texts[-2].strip())[0].split())[:60] if len(texts) > 1 else ""


def _record_widths(section: _Section) -> list[int]:
    """The number of cells on each line of a record. Lines of one width cannot be told from rows."""
    widths = [len(row) for row in section.cells[: 4 * _MOST_RECORD_LINES]]
    for period in range(1, min(_MOST_RECORD_LINES, len(widths) // 2) + 1):
        if widths[period:] == widths[:-period]:
            return widths[:period]
    return widths[:1]


def _titles(above: Sequence[str], widths: Sequence[int]) -> list[str] | None:
    """From the last lines of words, if they are as wide as the lines of a record."""
    lines = [words_of(line) for line in above if re.search("[A-Za-z]", line) and "=" not in line][-len(widths) :]
    return [word for line in lines for word in line] if list(map(len, lines)) == list(widths) else None


def _check(section: _Section, widths: Sequence[int], titles: Sequence[str]) -> None:
    for index, (line, row) in enumerate(zip(section.lines, section.cells, strict=True)):
        if len(row) != (width := widths[index % len(widths)]):
            raise InputError(
                f"line {line} has {counted(len(row), 'number')}, where {width} belong. Look for a missing one, or for "
                "numbers that run together."
            )
    rows, rest = divmod(len(section.lines), len(widths))
    if rest:
        raise InputError(f"the record that ends on line {section.lines[-1]} is incomplete. Download the file again.")
    if section.count and section.count[1] != rows:
        raise InputError(f"line {section.count[0]} declares {section.count[1]} rows, but {rows} follow. Correct it.")
    if rows and (own := _titles(section.above, widths)) and own != titles:
        raise InputError(f"the rows from line {section.lines[0]} on have other columns. Split the file there.")
    # A row with a mark such as ***** in it would otherwise pass for a heading, and be lost.
    for cells in map(str.split, section.above):
        if len(cells) in widths and 2 * sum(bool(_CELL.fullmatch(cell)) for cell in cells) > len(cells):
            raise InputError(f"the row {' '.join(cells)!r:.80} has a cell that is no number. Correct or remove it.")


def _numbers(cells: Sequence[str]) -> Array:
    return np.array(" ".join(cells).lower().replace("d", "e").split(), float)
