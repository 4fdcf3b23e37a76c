"""The rows of a text table, read in blocks so that large files need little memory."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlord_like.decoding import LONGEST_LINE, start_of, text_blocks
from starlord_like.errors import InputError
from starlord_like.tables.layout import COMMENT, EMPTY, NO_ROW, RULE, Layout, Line, as_line, is_titles
from starlord_like.tables.numbers import matches
from starlord_like.tables.table import Block, Table
from starlord_like.tables.tokens import BLANKS, closed_records, plain_numbers, split, tidied, tokenise

_TITLES_WATCHED = 50  # for a header that comes again
_FUSED = re.compile(r"\d-\d*\.\d|\.\d+[-.]\d*\.\d")  # numbers that run together
_NAME_WITH_BLANKS = re.compile(r"(.* )?([A-Z]{2,}|DR\d) [-+\d]+|.* (?![-+.,\deEdD]+$)[^\s±]*[A-Za-z][\w+-]*|.* [b-e]")


def table_below(path: Path, header_line: int, titles: list[str]) -> Table:
    """The blank-separated rows below a header that the caller has found, on this line (from 1)."""
    preamble = "\n".join([*start_of(path).split("\n")[:header_line], ""])
    return text_table(path, Layout(BLANKS, titles, preamble))


def text_table(path: Path, layout: Layout, sheet: str = "") -> Table:
    """The table in a text file, or in the text made of one of its sheets."""
    titles = [title or f"column{n}" for n, title in enumerate(layout.titles, 1)]
    described = dict(re.findall(r"#Column\s+(\S+)\s+\(.*?\)\s+(.*)", layout.preamble))  # by VizieR
    descriptions = {index: described[title] for index, title in enumerate(titles) if title in described}
    blocks, word = partial(_blocks, path, layout, sheet), "row" if sheet else "line"
    return Table(str(path), titles, blocks, dict(layout.units), descriptions, layout.preamble, layout.mark, word)


def _blocks(path: Path, layout: Layout, sheet: str, wanted: Sequence[int], texts: Collection[int]) -> Iterator[Block]:
    yield Block(np.empty(0), [pa.array([], pa.float64())] * len(wanted), {}, dict.fromkeys(layout.skipped, NO_ROW))
    separator, line, above, rest = layout.separator, layout.preamble.count("\n") + 1, len(layout.preamble), ""
    if not texts and not sheet and separator != BLANKS and layout.mark == ".":
        with suppress(pa.ArrowInvalid, OSError):  # several times faster, if every line starts with a plain number
            table = plain_numbers(path, line - 1, separator, len(layout.titles), {0, *wanted})
            if not table["0"].null_count:
                yield Block(np.arange(line, line + len(table), dtype=np.int32), [table[str(j)] for j in wanted])
                return
    for block in [sheet] if sheet else text_blocks(path):
        block, above = rest + tidied(block[above:], separator).replace(layout.ending, "\n"), max(above - len(block), 0)
        records, rest = pc.split_pattern(pa.array([block]), "\n").flatten()[:-1], ""
        if '"' in block and matches(records, f'(^|[{separator}])"([^"]|"")*$').any():
            closed = [record for record, _ in closed_records(block, separator)]
            records, rest = pa.array(closed, pa.string()), block[sum(map(len, closed)) + len(closed) :]
        lines = line + np.append(0, np.cumsum(np.asarray(pc.count_substring(records, "\n")) + 1))
        yield _any_block(records, lines, layout, wanted)
        line = int(lines[-1])
        if len(rest) > LONGEST_LINE:
            break
    if rest:
        raise InputError(f"a quotation mark on line {line} is unmatched. Correct it.")


def _any_block(records: pa.Array, lines: np.ndarray, layout: Layout, wanted: Sequence[int]) -> Block:
    """`lines` has the first line of each record, and then the line after the last."""
    separator, width = layout.separator, len(layout.titles)
    titles = "|".join(re.escape(title) for title in layout.titles[:_TITLES_WATCHED] if title[:1].isalpha())
    is_odd = matches(records, f'^(?:{COMMENT}|{RULE}|[ "]*(?:Total|{titles or "Total"})[ "]*[{separator}])')
    is_odd |= (np.diff(lines) > 1) | ~matches(records, f'(^|[{separator}])[ "]*[-+.]?[0-9]')
    is_filled = ~matches(records, f"^{EMPTY}")
    usual = np.flatnonzero(is_filled & ~is_odd)
    table, misfits = tokenise(_text(records.take(usual)), separator, width, wanted or [0])
    is_odd[usual[[row.number - 1 for row in misfits]]] = True
    odd, rows, faults, remarks = np.flatnonzero(is_filled & is_odd), {}, {}, {}
    for number, record in zip(lines[odd].tolist(), split(_text(records.take(odd)), separator), strict=True):
        cells, remark = _mended(as_line(number, *record, separator), layout)
        for line in range(number, number + record[0].count("\n") + 1) if remark else ():
            remarks[line] = remark
        if cells:
            rows[number] = cells + [""] * (width - len(cells))
        if any(cells[width:]) or (separator == BLANKS and len(cells) not in (0, width)):
            faults[number] = (
                f"line {number} has {len(cells)} cells, but the table has {width} columns. Look for a missing cell, "
                "numbers that run together, or a separator or decimal comma inside a cell."
            )
    starts = {cells[0].split()[0] for cells in rows.values() if re.fullmatch(r"\S+ [-+\d]+", cells[0])}
    if separator == BLANKS and starts:
        # Beside `HD 1 5772 50`, the row `HD 4628 5000` has lost a cell, though it has as many as the header.
        is_short = matches(records, f"^({'|'.join(map(re.escape, starts))}) [-+0-9]") & ~is_odd
        faults |= {n: f"line {n} lacks a cell, or its name the number." for n in lines[:-1][is_short].tolist()}
    positions, order = np.unique(np.append(lines[:-1][is_filled & ~is_odd], np.fromiter(rows, int)), return_index=True)
    columns = ([*table[str(j)].chunks, pa.array([cells[j] for cells in rows.values()], pa.string())] for j in wanted)
    return Block(positions, [pa.concat_arrays(parts).take(order) for parts in columns], faults, remarks)


def _mended(line: Line, layout: Layout) -> tuple[list[str], str]:
    """The cells of an irregular line (none, if it is no row), and what to tell of it."""
    cells, width, extra = line.cells, len(layout.titles), len(line.cells) - len(layout.titles)
    if "\n" in line.text and line.text.count('"') % 2:
        raise InputError(f"a quotation mark on line {line.number} is unmatched. Correct it.")
    is_header = line.words & layout.numeric and 2 * len(set(cells) & set(layout.titles)) > len(set(layout.titles))
    is_header = is_header or (not (extra or line.is_comment or line.numbers) and is_titles(line, layout))
    if is_header and not (line.is_comment and extra) and any(map(str.__ne__, cells, layout.titles, strict=False)):
        raise InputError(f"line {line.number} has other columns, or puts them in another order. Split the file there.")
    if not extra and 0 not in layout.numeric and re.match(r"#\d", line.text) and 0 in line.numbers:
        return [f"#{cells[0]}", *cells[1:]], "A first cell such as #1 is taken as a name"
    if line.is_comment and not extra and line.numbers and not line.words & layout.numeric:
        return [], "Skipped for starting like a comment (to keep such a row, put its first cell in quotes)"
    is_footer = extra and not line.numbers and not _FUSED.search(line.text)
    if is_header or line.is_comment or cells[0] == "Total" or re.match(RULE, line.text) or is_footer:
        return [], NO_ROW
    if layout.separator == BLANKS and extra > 0 and min(line.words, default=width) <= extra:
        name = " ".join(cells[: extra + 1])
        if _NAME_WITH_BLANKS.fullmatch(name):
            return [name, *cells[extra + 1 :]], "The first words are taken as one name"
    if layout.separator != BLANKS and extra < 0:
        return cells, "The last cells are lacking, and are taken as empty"
    return cells, "A quoted cell runs over several lines" if "\n" in line.text else ""


def _text(records: pa.Array) -> str:
    return pc.binary_join(
        pa.ListArray.from_arrays([0, len(records) + 1], pa.concat_arrays([records, pa.array([""])])), "\n"
    )[0].as_py()
