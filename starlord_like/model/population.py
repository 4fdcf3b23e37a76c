"""A model with `per_row`, as the model of one row: its columns are then ordinary constants."""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError
from starlord_like.model.data import DataTable, find_name
from starlord_like.model.declarations import Declarations
from starlord_like.model.inspecting import constant_names
from starlord_like.model.table_resolver import TableResolver

OUTLIERS, SELECTION = "share_of_outliers", "chance_of_selection"  # the variables that hold those keys of [data]


def population_table(model: Declarations) -> DataTable | None:
    return next((table for table in model.tables if table.per_row), None)


def masked_rows(model: Declarations, table: DataTable) -> Array:
    alone = Declarations()
    alone.tables, alone.constants = [table], model.constants
    return TableResolver(alone).rows.masked(table)


def row_model[Declared: Declarations](model: Declared, table: DataTable) -> tuple[Declared, dict[str, str]]:
    """For a row of medians, and the column behind each of its constants."""
    row = model.copy()
    row.tables.remove(table)
    for name, expression in {OUTLIERS: table.outliers, SELECTION: table.selection}.items():
        if expression is not None:
            row.var(name, expression)
    if both := model.constants.keys() & table.constants.keys():
        raise InputError(f"c.{min(both)} is both a column and a constant with a value. Rename one.")
    names = [*table.constants, *(name for name in constant_names(row) if name not in model.constants)]
    columns = {name: table.constants[found] for name in names if (found := find_name(name, table.constants))}
    for name, column in columns.items():
        known = table.columns[column][np.isfinite(table.columns[column])]
        row.constants[name] = float(np.median(known)) if len(known) else 1.0
    return row, columns
