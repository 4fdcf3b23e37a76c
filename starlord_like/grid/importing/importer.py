"""`Grid.from_table` and `grid import`: choose the reader, the inputs and the outputs, and build the grid."""

import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing, located, unknown
from starlord_like.files import existing_file
from starlord_like.grid.contents import MOST_INPUTS, GridContents
from starlord_like.grid.importing.axes import Axis, axis_of, count_nodes
from starlord_like.grid.importing.columns import Choice, Columns, joined, read_choice, table_columns
from starlord_like.grid.importing.cubes import dataset_columns, file_columns
from starlord_like.grid.importing.file_names import UNNAMED, values_in_names
from starlord_like.grid.importing.guessing import guess_inputs
from starlord_like.grid.importing.headings import heading_of, telling_apart
from starlord_like.grid.importing.images import image_columns
from starlord_like.grid.importing.pivot import pivot
from starlord_like.grid.importing.sections import TABLE_NUMBER, read_sections
from starlord_like.grid.importing.tracks import ragged_input
from starlord_like.grid.importing.wide import with_titles_as_input
from starlord_like.grid.names import as_name
from starlord_like.tables.reading import is_binary, is_workbook, open_table
from starlord_like.tables.sentinels import outlying_sentinels

ROW = "row"

# Gives the columns of a text file whose format it knows, and None for any other.
FormatReader = Callable[[Path], Columns | None]


def import_grid(
    read_known: FormatReader,
    source: Any,
    inputs: Choice = None,
    outputs: Choice = None,
    *,
    log: Choice = None,
    where: Mapping[str, object] | None = None,
    missing: Sequence[float] | None = None,
    file_values: Mapping[str, Sequence[float]] | None = None,
    name: str | None = None,
    derived: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    natural_bounds: Mapping[str, Sequence[float]] | None = None,
    citations: str | None = None,
) -> GridContents:
    """What `Grid.from_table` makes of its arguments. See docs/grids.md."""
    if len(read_choice(inputs)) > MOST_INPUTS:
        raise InputError(f"a grid has at most {MOST_INPUTS} inputs, not {len(read_choice(inputs))}.")
    sources = list(source) if isinstance(source, list | tuple) else [source]
    paths = [existing_file(item) for item in sources if isinstance(item, str | os.PathLike)]
    if not sources:
        raise InputError("give at least one file.")
    columns = _joined_sources(read_known, paths or sources, inputs, outputs, where, file_values)
    axes, used = _axes(columns, inputs)
    if missing is None and columns.has_sentinels:
        _check_nodes(axes, columns)
    if along := None if columns.inputs else ragged_input(axes):
        axes[along] = axis_of(columns.values[used[along]], exact=True)  # so that every track keeps its ends
    values, titles = _outputs(columns, outputs, used, missing)
    bounds = {new: columns.natural_bounds[old] for new, old in used.items() if old in columns.natural_bounds}
    bounds |= natural_bounds or {}
    for _, column in read_choice(log):
        axes = _in_logarithm(axes, column, columns.notes)
        along = f"log_{column}" if along == column else along
        if column in bounds:
            bounds[f"log_{column}"] = [np.log10(end) if end > 0 else -np.inf for end in np.ravel(bounds.pop(column))]
    # A known format also has units for what its logarithms imply.
    own_units = {key: unit for key, unit in columns.units.items() if key not in columns.titles}
    own_units |= {new: columns.units[old] for new, old in (used | titles).items() if old in columns.units}
    columns.values = {}
    arrays = pivot(axes, values, columns, along)
    if columns.mend and tuple(axes) == columns.inputs:
        arrays.outputs = columns.mend(arrays.outputs)
    return GridContents(
        arrays.inputs,
        {key: partial(np.asarray, cube) for key, cube in arrays.outputs.items()},
        name=name or (as_name(paths[0].stem) if len(paths) == 1 else "grid"),
        derived=derived or {},
        # An input with one node is no parameter, and nothing lies between two tables.
        mappings={
            key: repr(float(nodes[0]))
            for key, nodes in arrays.inputs.items()
            if len(nodes) == 1 or (key == TABLE_NUMBER and columns.has_sections)
        },
        units=own_units | dict(units or {}),
        natural_bounds=bounds,
        citations=columns.citations if citations is None else citations,
        notes="\n".join([*columns.notes, *arrays.notes]),
    )


def _joined_sources(
    read_known: FormatReader,
    sources: Sequence[Any],
    inputs: Choice,
    outputs: Choice,
    where: Mapping[str, object] | None,
    file_values: Mapping[str, Sequence[float]] | None,
) -> Columns:
    # With one source and both choices made, the other columns need not be read.
    wanted = [column for choice in (inputs, outputs) for _, column in read_choice(choice)]
    wanted = wanted if inputs and outputs and len(sources) == 1 and not file_values else []
    parts = [_read(read_known, source, inputs, wanted, where) for source in sources]
    if file_values is None and len(parts) > 1 and isinstance(sources[0], Path) and _overlap(parts, inputs):
        file_values = _telling_files_apart(parts, sources)
    for key, values in (file_values or {}).items():
        if len(values) != len(parts):
            raise InputError(f"{key} needs one value for each of the {len(parts)} files, not {len(values)}.")
        for part, value in zip(parts, values, strict=True):
            part.add(key, float(value))
            part.values = {key: part.values[key]} | part.values
            part.inputs = (key, *part.inputs) if part.inputs else ()
        parts[0].notes.append(f"{key} has one value per file: {listing(f'{value:g}' for value in values)}.")
    if file_values and not inputs and _are_aligned_by_row(parts):
        for part in parts:
            part.add(ROW, np.arange(1.0, len(part.positions) + 1))
            part.inputs = (*file_values, ROW)
        parts[0].notes.append(f"The files declare the same number of rows, so the input {ROW} is each row's number.")
    return joined(parts)


def _telling_files_apart(parts: Sequence[Columns], paths: Sequence[Path]) -> dict[str, list[float]]:
    """The numbers in their names, or those in their headings where the names do not say what they are."""
    in_headings = telling_apart([part.heading for part in parts], [len(part.positions) for part in parts])
    in_headings = {
        as_name(title): values for title, values in in_headings.items() if as_name(title) not in parts[0].values
    }
    if len(set(zip(*in_headings.values(), strict=True))) < len(parts):
        return values_in_names(paths)
    with suppress(InputError):
        in_names = values_in_names(paths)
        if in_names and UNNAMED not in in_names and not parts[0].has_sections:
            return in_names
    return in_headings


def _are_aligned_by_row(parts: Sequence[Columns]) -> bool:
    """Isochrones without a column for it are made with equal rows at equal stages, if each declares the same count."""
    first, count = parts[0], len(parts[0].positions)
    if (
        first.inputs
        or ROW in first.values
        or any(len(x.positions) != count or count not in x.heading.values() for x in parts)
    ):
        return False
    # A column that the files share is a better input.
    return not any(np.ptp(x) and np.array_equal(x, parts[1].values.get(name, ())) for name, x in first.values.items())


def _are_all_among(inputs: Choice, columns: Columns) -> bool:
    """Whether inputs are chosen, and the table has them as it stands."""
    try:
        return bool(columns.chosen(inputs))
    except InputError:
        return False


def _overlap(parts: Sequence[Columns], inputs: Choice) -> bool:
    """Whether the files need something to tell them apart: no column does, or an input is not among them."""
    try:
        parts[0].chosen(inputs)
    except InputError:
        return True
    first, second = (part.values for part in parts[:2])
    constant = (name for name in first.keys() & second.keys() if np.ptp(first[name]) == 0 == np.ptp(second[name]))
    return not inputs and not any(first[name][0] != second[name][0] for name in constant)


def _read(
    read_known: FormatReader, source: Any, inputs: Choice, wanted: Sequence[str], where: Mapping[str, object] | None
) -> Columns:
    columns = None
    if hasattr(source, "coords"):
        columns = dataset_columns(source)
    elif isinstance(source, Path):
        if h5py.is_hdf5(source) or (zipfile.is_zipfile(source) and not is_workbook(source)):
            columns = file_columns(source, inputs)
        elif is_binary(source):
            with located(source):
                columns = image_columns(source)
        elif (columns := read_known(source)) is None:
            with located(source):
                found = read_sections(source)
            if found:
                return replace(table_columns(found.table, wanted, where), heading=found.heading, has_sections=True)
    if columns is None:
        table = open_table(source)
        columns = replace(table_columns(table, wanted, where), heading=heading_of(table.preamble.splitlines()))
        return columns if wanted or _are_all_among(inputs, columns) else with_titles_as_input(columns)
    if where:
        raise InputError("--where picks rows of a plain table, and this source is not one.")
    return columns


def _axes(columns: Columns, inputs: Choice) -> tuple[dict[str, Axis], dict[str, str]]:
    """The axes, and the column that each comes from."""
    axes: dict[str, Axis] = {}
    if not inputs and not columns.inputs:
        axes = _guessed(columns)
        inputs = list(axes)
    varying = [name for name in columns.inputs_if_varying if name in columns.values and np.ptp(columns.values[name])]
    used = columns.chosen(inputs or [*columns.inputs, *varying])
    if len(used) > MOST_INPUTS:
        raise InputError(f"a grid has at most {MOST_INPUTS} inputs, unlike {listing(used)}. Fix some with --where.")
    for column in used.values():
        if len(empty := np.flatnonzero(~np.isfinite(columns.values[column]))):
            raise InputError(f"{columns.where(empty[0])}: the input {columns.titles[column]} has no value. Fill it in.")
    if not axes or any(len(axis.codes) < len(columns.positions) for axis in axes.values()):
        axes = {name: axis_of(columns.values[column]) for name, column in used.items()}
    if count_nodes(list(axes.values())) < len(columns.positions):
        # Close values that tell rows apart, as the ages of a fast phase do, are no rounding noise.
        exact = {name: axis_of(columns.values[column], exact=True) for name, column in used.items()}
        axes = exact if count_nodes(list(exact.values())) == len(columns.positions) else axes
    return axes, used


def _guessed(columns: Columns) -> dict[str, Axis]:
    if faults := [fault for name, fault in columns.faults.items() if name not in columns.texts]:
        raise InputError(faults[0])
    numeric = {name: values for name, values in columns.values.items() if name not in columns.texts}
    if len(numeric) < 2:
        raise InputError(f"a grid needs at least two columns of numbers; the columns are {listing(columns.titles)}.")
    try:
        axes = guess_inputs(numeric)
    except InputError:
        # An empty cell hides an input. Without its row the input is found, and the cell can be named.
        filled = np.all([np.isfinite(values) for values in list(numeric.values())[:2]], axis=0)
        if filled.all() or filled.sum() < 2:
            raise
        axes = guess_inputs({name: values[filled] for name, values in numeric.items()})
    columns.notes.append(f"The inputs were found to be {listing(axes)}. To choose others, use --inputs.")
    return axes


def _check_nodes(axes: Mapping[str, Axis], columns: Columns) -> None:
    """An axis must not reach out to the -99 of a model that failed. A whole slice at 99 may be meant."""
    for name, (nodes, codes) in axes.items():
        if (is_odd := outlying_sentinels(nodes)) is None or is_odd.all():
            continue
        rows = np.bincount(codes)
        if len(odd := np.flatnonzero(is_odd & ((nodes < 0) | (rows < rows[~is_odd].min())))):
            raise InputError(
                f"{columns.where(int(np.argmax(codes == odd[0])))}: the input {name} is {nodes[odd[0]]:g}, which "
                "seems to mean no value. Remove such rows or, if it is a true node, give --missing."
            )


def _outputs(
    columns: Columns, outputs: Choice, used: Mapping[str, str], missing: Sequence[float] | None
) -> tuple[dict[str, Array], dict[str, str]]:
    """The values of each output, and the column that it comes from."""
    taken = {*used.values(), *used, *columns.texts, *columns.inputs_if_varying}
    chosen = columns.chosen(outputs or {name: name for name in columns.values if name not in taken})
    if not outputs:
        unusable = columns.texts | {name for name in chosen if np.isnan(columns.values[name]).all()}
        chosen = {name: name for name in chosen if name not in unusable}
        if left := [columns.titles[name] for name in columns.values if name in unusable]:
            columns.notes.append(f"Left out, as text or empty: {listing(left)}.")
    if not chosen:
        raise InputError(f"no column is left as an output beside the inputs {listing(used)}.")
    values, blanked = {}, []
    for name, column in chosen.items():
        own = values[name] = columns.values[column]
        if missing is not None:
            holes: Array | None = np.isin(own, np.array([*missing, -np.inf, np.inf], own.dtype))
        else:
            holes = outlying_sentinels(own) if columns.has_sentinels else None
        if holes is not None and holes.any():
            blanked.append(f"{' and '.join(f'{mark:g}' for mark in np.unique(own[holes]))} in {name}")
            values[name] = np.where(holes, np.nan, own)
    if blanked:
        columns.notes.append(f"Taken to mean no value: {listing(blanked)}. To choose, use --missing.")
    return values, chosen


def _in_logarithm(axes: dict[str, Axis], name: str, notes: list[str]) -> dict[str, Axis]:
    if name not in axes:
        raise unknown("input", name, axes)
    if axes[name].nodes[0] <= 0:
        raise InputError(f"{name} reaches {axes[name].nodes[0]:g}, so it has no logarithm.")
    notes.append(f"The input is log_{name}, the base-10 logarithm of {name}. A model can use either name.")
    logarithmic = Axis(np.log10(axes[name].nodes), axes[name].codes)
    return dict((f"log_{name}", logarithmic) if key == name else (key, axis) for key, axis in axes.items())
