"""Grids that come as arrays: plain HDF5 and npz files, and xarray datasets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing, located
from starlord_like.grid.contents import GridContents, check_shape
from starlord_like.grid.conventions import decoded
from starlord_like.grid.importing.columns import Choice, Columns, read_choice, table_columns
from starlord_like.grid.names import as_distinct_names
from starlord_like.grid.netcdf import read_grid
from starlord_like.grid.starlord_npz import read_starlord_grid
from starlord_like.hdf5 import open_hdf5, text_attribute
from starlord_like.npz import open_npz
from starlord_like.tables.reading import open_table


def file_columns(path: Path, inputs: Choice) -> Columns:
    """The nodes of an HDF5 or npz file, as rows."""
    named = [column for _, column in read_choice(inputs)]
    with located(path):
        found = _hdf5_columns(path, named) if h5py.is_hdf5(path) else _npz_columns(path, named)
        if isinstance(found, Columns):
            return found
        check_shape([len(nodes) for nodes in found.inputs.values()])
    if found.derived or found.mappings:
        raise InputError(f"{path} is a grid file already. Use it as it is.")
    columns = long_columns(str(path), found.inputs, {name: read() for name, read in found.outputs.items()})
    columns.units, columns.citations, columns.natural_bounds = dict(found.units), found.citations, found.natural_bounds
    columns.has_sentinels = not found.citations  # a published set, as imported earlier, keeps its true floors
    columns.notes += found.notes.splitlines()
    return columns


def dataset_columns(dataset: Any) -> Columns:
    """The nodes of an xarray dataset or array, as rows."""
    dataset = dataset if hasattr(dataset, "data_vars") else dataset.to_dataset(name=dataset.name or "value")
    variables = {str(name): item for name, item in dataset.data_vars.items() if item.dtype.kind in "fiub"}
    if not variables:
        raise InputError("the dataset has no numeric variables.")
    largest = max(variables.values(), key=lambda item: item.ndim)
    check_shape(largest.shape)
    if missing := [
        name for name in largest.dims if name not in dataset.coords or dataset[name].dtype.kind not in "fiu"
    ]:
        raise InputError(f"the dimensions {listing(missing)} have no numeric coordinates. Assign some.")
    kept = {name: item for name, item in variables.items() if set(item.dims) <= set(largest.dims)}
    cubes = {
        name: item.copy(data=_valid(item)).broadcast_like(largest).transpose(*largest.dims).values
        for name, item in kept.items()
    }
    columns = long_columns("the dataset", {str(name): dataset[name].values for name in largest.dims}, cubes)
    columns.units = {
        name: unit for name, title in columns.titles.items() if (unit := dataset[title].attrs.get("units"))
    }
    columns.notes += [f"{name} is left out: it is not on the grid." for name in dataset.data_vars if name not in kept]
    return columns


def _valid(variable: Any) -> Array:
    """xarray unpacks a file's numbers, but applies neither netCDF's default fill value nor a valid range."""
    values, encoding = variable.values, variable.encoding
    if "scale_factor" not in encoding and "add_offset" not in encoding:
        return decoded(values, variable.attrs, is_netcdf=values.dtype == encoding.get("dtype"))
    packed = np.nan_to_num((values - encoding.get("add_offset", 0)) / encoding.get("scale_factor", 1))
    kind = np.dtype(encoding.get("dtype", float))
    stored = (packed if kind.kind == "f" else np.rint(packed).astype(np.int64)).astype(kind)
    return np.where(np.isnan(decoded(stored, encoding | variable.attrs)), np.nan, values)


def _npz_columns(path: Path, inputs: list[str]) -> Columns | GridContents:
    with open_npz(path) as archive:
        if "_grid_spec" in archive:
            return read_starlord_grid(path)
        arrays = {name: np.asarray(archive[name]) for name in archive}
    return _array_columns(str(path), arrays, inputs)


def _hdf5_columns(path: Path, inputs: list[str]) -> Columns | GridContents:
    with open_hdf5(path) as file:
        if any(isinstance(item, h5py.Dataset) and item.is_scale for item in file.values()):
            return read_grid(path)
        found: dict[str, h5py.Dataset] = {}
        file.visititems(lambda name, item: found.update({name: item}) if isinstance(item, h5py.Dataset) else None)
        short = {name.rpartition("/")[2]: item for name, item in found.items()}
        arrays, units = {}, {}
        for name, item in (short if len(short) == len(found) else found).items():
            check_shape(item.shape or ())
            stored = np.asarray(item[()])
            arrays[name] = decoded(stored, item.attrs, is_netcdf=False) if stored.dtype.kind in "fiu" else stored
            units[name] = text_attribute(item, "units") or text_attribute(item, "unit")
    columns = _array_columns(str(path), arrays, inputs)
    columns.units |= {name: units[title] for name, title in columns.titles.items() if units.get(title)}
    return columns


def _array_columns(source: str, arrays: Mapping[str, Array], inputs: list[str]) -> Columns:
    numeric = {name: array for name, array in arrays.items() if array.dtype.kind in "fiub" and array.ndim}
    records = [array for array in arrays.values() if array.dtype.names]
    if len(records) == 1 and not numeric:
        return table_columns(open_table(records[0].reshape(-1)))
    if not numeric:
        raise InputError("it holds no arrays of numbers.")
    shape = max((array.shape for array in numeric.values()), key=lambda shape: (len(shape), shape))
    check_shape(shape)
    cubes = {name: array for name, array in numeric.items() if array.shape == shape}
    lines = {name: array for name, array in numeric.items() if array.ndim == 1 and name not in cubes}
    if not lines and len(cubes) > 1:  # the columns of a table, or the inputs spread over the whole grid
        columns = table_columns(open_table({name: array.reshape(-1) for name, array in cubes.items()}))
    else:
        columns = long_columns(source, _axes_in_order(lines, shape, inputs), cubes)
    titles = set(columns.titles.values())
    if left := [name for name in arrays if name not in titles]:
        columns.notes.append(f"Left out, as not on the grid: {listing(left)}.")
    return columns


def _axes_in_order(lines: Mapping[str, Array], shape: tuple[int, ...], inputs: list[str]) -> dict[str, Array]:
    """By their lengths. Among axes of one length, only the order of --inputs can tell."""
    unused = [name for name in inputs if name in lines] or list(lines)
    axes = {}
    for length in shape:
        fitting = [name for name in unused if len(lines[name]) == length]
        if not fitting or (len(fitting) > 1 and not inputs):
            offered = listing(f"{name} ({len(line)})" for name, line in lines.items()) or "none"
            raise InputError(
                f"cannot tell which arrays are the axes of shape {shape}; the 1-D arrays are {offered}. Name them "
                "with --inputs, in the order of the dimensions."
            )
        unused.remove(fitting[0])
        axes[fitting[0]] = lines[fitting[0]]
    return axes


def long_columns(source: str, axes: Mapping[str, Array], cubes: Mapping[str, Array]) -> Columns:
    """One row for each node."""
    spread = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", copy=False), strict=True)) | dict(cubes)
    names = as_distinct_names(spread)
    values = [
        array.reshape(-1).astype(np.float32 if array.dtype.str[1:] == "f4" else float, copy=False)
        for array in spread.values()
    ]
    rows = len(values[0])
    return Columns(
        dict(zip(names, values, strict=True)),
        dict(zip(names, spread, strict=True)),
        np.arange(rows, dtype=np.int32),
        [(f"{source}, element", rows)],
        inputs=tuple(names[: len(axes)]),
    )
