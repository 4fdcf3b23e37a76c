"""Tables whose column titles are the nodes of one more input, as in `0%h2o 5%h2o 10%h2o`."""

import re
from dataclasses import replace

import numpy as np

from starlord_like.grid.importing.columns import Columns
from starlord_like.grid.importing.headings import NUMBER, number_of
from starlord_like.grid.names import as_name

OUTPUT = "value"
_LEAST_TITLES = 3
# A number after letters, as in W1 or OIII5007, is part of a name. One that leads, or follows `=`, is a value.
_TITLE = re.compile(rf"(?:(?P<before>[^=]*[A-Za-z][^=]*?) *= *)?(?P<number>{NUMBER}) *(?P<percent>%?) *(?P<after>.*)")


def with_titles_as_input(columns: Columns) -> Columns:
    """With one row for each cell, if all but the first columns have titles that differ only in such a number."""
    matches = {name: _TITLE.fullmatch(title) for name, title in columns.titles.items()}
    spread = {name: match for name, match in matches.items() if match}
    leading = [name for name in columns.values if name not in spread]
    forms = {match.group("before", "percent", "after") for match in spread.values()}
    nodes = [number_of(match["number"]) for match in spread.values()]
    is_wide = leading and list(columns.titles)[: len(leading)] == leading and len(forms) == 1
    if not is_wide or len(set(nodes)) < max(len(nodes), _LEAST_TITLES) or columns.faults:
        return columns
    ((before, percent, after),) = forms
    if not (before or percent):  # bare numbers may be the names of lines or bands, such as 5007 or 3.6um
        return columns
    name = as_name(before or after or "percent")
    if {name, OUTPUT} & set(leading):
        return columns
    values = {key: np.repeat(columns.values[key], len(nodes)) for key in leading}
    values[name] = np.tile(nodes, len(columns.positions))
    values[OUTPUT] = np.column_stack([columns.values[key] for key in spread]).reshape(-1)
    note = f"The titles of {len(nodes)} columns are the nodes of the input {name}, and their cells the output {OUTPUT}."
    return replace(
        columns,
        values=values,
        titles={key: columns.titles.get(key, key) for key in values},
        positions=np.repeat(columns.positions, len(nodes)),
        sources=[(source, count * len(nodes)) for source, count in columns.sources],
        units={key: unit for key, unit in columns.units.items() if key in leading} | ({name: "%"} if percent else {}),
        notes=[*columns.notes, note],
    )
