"""Opening a table: a file is recognised by its content, whatever its name."""

import csv
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from starlord_like.decoding import byte_blocks, start_of
from starlord_like.errors import InputError, listing, located
from starlord_like.files import existing_file, read_text
from starlord_like.tables.layout import find_layout
from starlord_like.tables.table import Table, in_memory
from starlord_like.tables.text import text_table

_SIGNATURE_REACH = 50_000  # characters
_BINARY_STARTS = (b"SIMPLE  =", b"PAR1", b"CDF\x01", b"CDF\x02", b"PK\x03\x04", b"\x89HDF", b"\xd0\xcf\x11\xe0")
_ASTROPY_TEXT_FORMATS = {
    "votable": r"\A\s*<(?s:.*)(?<=<)VOTABLE",
    "ascii.ecsv": r"\A\s*# %ECSV",
    "ascii.cds": r"(?m)^Byte-by-byte Description",
    "ascii.ipac": r"(?m)\A(\\.*\n|\s*\n)*\|.*\|\s*\n\|[\s-]*(char|double|int|long|float|real|date|[cdilfr])\b",
}


@contextmanager
def damage() -> Iterator[None]:
    """Other projects' parsers raise errors of every class on a broken file, and warn of much that is harmless."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        reason = str(error).strip().split("\n")[0][:200]
        raise InputError(f"it cannot be read as a table ({reason}). Download or save it again.") from error


def open_table(source: Any) -> Table:
    """A file, a pandas DataFrame, an astropy table, a structured array or a dict of columns."""
    if isinstance(source, str | os.PathLike):
        path = existing_file(source)
        with located(path):
            return _open_file(path)
    if hasattr(source, "iloc") and hasattr(source, "select_dtypes"):
        frame = source.reset_index() if any(source.index.names) or source.index.dtype.kind == "O" else source
        return in_memory("the table", frame.columns, lambda i: _arrow(frame.iloc[:, i]), len(frame))
    names = (
        source
        if isinstance(source, Mapping)
        else getattr(source, "colnames", None) or getattr(getattr(source, "dtype", None), "names", None)
    )
    columns = [source[name] for name in names or ()]
    if len(lengths := {np.shape(column)[:1] for column in columns}) != 1 or () in lengths:
        raise InputError("a table is a file, a DataFrame, an astropy table or a dict of columns of one length.")
    table = in_memory("the table", names or (), lambda i: _arrow(columns[i]), len(columns[0]))
    table.units |= {i: str(column.unit) for i, column in enumerate(columns) if getattr(column, "unit", None)}
    if hasattr(source, "colnames"):
        table.descriptions = {i: column.info.description for i, column in enumerate(columns) if column.info.description}
        table.preamble = "\n".join(f"{key}: {value}" for key, value in source.meta.items())
    return table


@damage()
def is_workbook(path: Path) -> bool:
    """Whether it is an xlsx file."""
    return zipfile.is_zipfile(path) and zipfile.Path(path, "xl/workbook.xml").exists()


def is_fits(path: Path) -> bool:
    return next(byte_blocks(path), b"").startswith(b"SIMPLE  =")


def is_binary(path: Path) -> bool:
    """Whether it starts like FITS, Parquet, netCDF, zip, HDF5 or xls."""
    return next(byte_blocks(path), b"").startswith(_BINARY_STARTS)


def _open_file(path: Path) -> Table:
    start = next(byte_blocks(path), b"")[:_SIGNATURE_REACH]
    if is_fits(path):
        return _read_with_astropy(path, "fits", "")
    if start.startswith(b"PAR1"):
        return _read_parquet(path)
    if is_workbook(path):
        return _read_workbook(path)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        raise InputError('this is netCDF-3. Save it as netCDF-4, with xarray\'s engine="netcdf4".')
    if start.startswith(_BINARY_STARTS):
        raise InputError("this kind of file is not read as a table. Save it as CSV, xlsx, FITS or Parquet.")
    head = start_of(path)
    for form, signature in _ASTROPY_TEXT_FORMATS.items():
        if re.search(signature, head[:_SIGNATURE_REACH]):
            return _read_with_astropy(path, form, head[:_SIGNATURE_REACH])
    return text_table(path, find_layout(head))


@damage()
def _read_with_astropy(path: Path, form: str, head: str) -> Table:
    from astropy.io import fits, votable
    from astropy.table import Table as AstropyTable

    if form == "votable":
        found, head = [part.to_table(use_names_over_ids=True) for part in votable.parse(str(path)).iter_tables()], ""
    elif form == "fits":
        places = [place for place, _, _, kind, *_ in fits.info(path, output=False) if kind.endswith("TableHDU")]
        if not places:
            raise InputError("this FITS file has images and no table. Check that it is the right file.")
        found = [AstropyTable.read(path, format=form, hdu=places[0]), *places[1:]]
    else:
        found = [AstropyTable.read(read_text(path).splitlines() if head else path, format=form)]
    table = open_table(found[0])
    table.source, table.preamble = str(path), table.preamble + head
    table.notes += [f"The file has {len(found)} tables, and the first is read."] if found[1:] else []
    return table


@damage()
def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    if b"table_meta_yaml" in ((schema := parquet.read_schema(path)).metadata or {}):  # where astropy keeps the units
        return _read_with_astropy(path, "parquet", "")
    fields = [field for field in schema if not field.name.startswith("__index_level_")]
    column = damage()(lambda i: _arrow(parquet.read_table(path, columns=[fields[i].name])[0]))
    table = in_memory(str(path), [field.name for field in fields], column, parquet.read_metadata(path).num_rows)
    table.units |= {i: unit.decode() for i, field in enumerate(fields) if (unit := (field.metadata or {}).get(b"unit"))}
    return table


@damage()
def _read_workbook(path: Path) -> Table:
    """The first visible sheet with a header over columns of numbers. The text reader finds that header."""
    import openpyxl

    sheets = {}
    saved, typed = (
        openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=only) for only in (True, False)
    )
    for sheet in (sheet for sheet in saved.worksheets if sheet.sheet_state == "visible"):
        text, formulas = io.StringIO(), typed[sheet.title]
        sheet.reset_dimensions(), formulas.reset_dimensions()  # some programs declare the wrong extent
        csv.writer(text, "excel-tab", lineterminator="\n").writerows(
            map(partial(map, _sheet_cell), sheet.rows, formulas.values, strict=False)
        )
        with suppress(InputError):
            sheets[sheet.title] = find_layout(text.getvalue(), "\t"), text.getvalue()
    if not sheets:
        raise InputError("no sheet has rows of numbers. Check that this is the right file.")
    title = max(sheets, key=lambda name: (any(sheets[name][0].titles), len(sheets[name][0].numeric) > 1))
    table, others = text_table(path, *sheets[title]), [name for name in saved.sheetnames if name != title]
    table.notes += [f"Sheet {title} is read, and not {listing(others)}."] if others else []
    return table


def _sheet_cell(cell: Any, typed: object) -> str:
    if cell.value is None:  # a formula whose saved result is empty text has the type "str"
        return "" if typed is None or cell.data_type == "str" else f"={str(typed).lstrip('=')}"
    is_percentage = cell.data_type == "n" and cell.number_format.endswith("0%")
    return f"{100 * cell.value:.12g}%" if is_percentage else " ".join(str(cell.value).split())


def _arrow(column: Any) -> pa.Array:
    mask = np.ma.getmaskarray(column) if hasattr(column, "mask") and not hasattr(column, "iloc") else None
    if not hasattr(column, "iloc") and not isinstance(column, pa.ChunkedArray):
        if (values := np.asarray(column)).ndim != 1:
            return pa.array(["an array"] * len(column))
        values = np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
        column = values.astype(values.dtype.newbyteorder("="), copy=False)
    try:
        cells = column if isinstance(column, pa.ChunkedArray) else pa.array(column, mask=mask, from_pandas=True)
    except pa.ArrowException, OverflowError:  # a column that mixes numbers and text
        return pa.array([None if cell is None else str(cell) for cell in column], pa.string(), mask=mask)
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.binary(), pa.large_binary()) else cells
