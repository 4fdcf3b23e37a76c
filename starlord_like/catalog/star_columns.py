"""From a table of stars, as its archive delivered it, to each row's observations."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from starlord_like.catalog.archives import Archive
from starlord_like.catalog.measurements import Measurement, unit_scale
from starlord_like.catalog.plan import Plan, Row, bad_cell, find_column, name_column, read_columns
from starlord_like.errors import InputError, listing, located
from starlord_like.stars.names import folded, meanings
from starlord_like.stars.observations import LEAST_PARALLAX_ERROR, Key, read_key
from starlord_like.tables.table import Table


def plan_stars(
    table: Table,
    columns: Mapping[str, str],
    default_errors: Mapping[str, float],
    ignore: Sequence[str],
    units: Mapping[str, str],
    more_bands: tuple[str, ...] = (),
) -> Plan:
    if table.source.lower().endswith(".ini"):
        raise InputError(f"{table.source} describes one star. Fit it with: starlord-like star {table.source}")
    ignored = {find_column(table, title) for title in ignore}
    name = name_column(table, columns, ignored)
    archive = Archive(table, _designation(table))
    found = _chosen(table, columns, more_bands)
    reasons = _recognise(table, archive, found, ignored | {name}, more_bands)
    _find_errors(table, found, ignored)

    declared = {_measurement(table, found, key, "--unit", more_bands).key.label: unit for key, unit in units.items()}
    if archive.is_isoclassify:
        declared.setdefault("parallax", "arcsec")
    for label, item in found.items():
        unit = declared.get(label) or table.units.get(item.column, "")
        item.scale = unit_scale(unit, item.key, table.titles[item.column])
        table.units |= dict.fromkeys(item.columns, unit) if label in declared else {}
    for key, error in default_errors.items():
        item = _measurement(table, found, key, "--default-error", more_bands)
        if not (0 < error < np.inf or (error == 0 and not item.key.needs_error)):
            raise InputError(f"--default-error {key}={error:g}: an error must be above 0.")
        item.default_error = float(error)

    used = [index for item in found.values() for index in item.columns]
    contents, names = read_columns(table, used, name)
    for item in found.values():
        item.load(contents, table)
    reasons |= {item.column: "empty" for item in found.values() if np.isnan(item.values).all()}
    items = [item for item in found.values() if item.column not in reasons]
    if "distance" not in columns and {"parallax", "distance"} <= {item.key.label for item in items}:
        reasons[found["distance"].column] = "the parallax is used"
        items.remove(found["distance"])
    _check(table, items)
    used = [index for item in items for index in item.columns]

    def row(number: int) -> Row:
        values, lacking = _observations(items, number)
        fault = bad_cell(table, contents, used, number) or ("" if values else "it has no measurement with an error.")
        return Row(number, names[number], values, [f"missing_error({' '.join(lacking)})"] * bool(lacking), fault)

    return Plan(
        len(names),
        row,
        {"name": next((table.titles[i] for i in contents.texts), "the row number")}
        | {item.key.label: _described(table, item) for item in items},
        [
            f"{title} ({reasons[i]})" if i in reasons else title
            for i, title in enumerate(table.titles)
            if i not in used and i not in contents.texts
        ],
        table.notes,
    )


def _designation(table: Table) -> str:
    """Names such as "Gaia DR3 123" tell which release's passbands apply."""
    columns = [
        i for i, title in enumerate(table.titles) if folded(title) in ("designation", "gaia", "name", "refepoch")
    ]
    block = next(iter(table.blocks(columns)), None) if columns else None
    text = " ".join(str(cell) for cells in (block.columns if block else []) for cell in cells[:5].to_pylist())
    epochs = {
        "2015.5": "Gaia DR2",
        "2015,5": "Gaia DR2",
        "2016.0": "Gaia DR3",
        "2016,0": "Gaia DR3",
        "2016": "Gaia DR3",
    }
    has_epoch = "refepoch" in map(folded, table.titles)
    return " ".join(epochs.get(word, word) if has_epoch else word for word in text.split())


def _chosen(table: Table, columns: Mapping[str, str], more_bands: tuple[str, ...]) -> dict[str, Measurement]:
    """What `--column OURS=THEIRS` asks for. `OURS_err=THEIRS` names an error column."""
    found: dict[str, Measurement] = {}
    for ours, theirs in sorted(columns.items(), key=lambda pair: pair[0].endswith("_err")):
        if ours != "name":
            with located(f"--column {ours}={theirs}"):
                key = read_key(ours.removesuffix("_err"), more_bands)
                if ours.endswith("_err"):
                    found.setdefault(key.label, Measurement(key, -1)).error_columns = (find_column(table, theirs),)
                elif found.setdefault(key.label, item := Measurement(key, find_column(table, theirs))) is not item:
                    raise InputError(f"{key.label} is given twice.")
    return found


def _recognise(
    table: Table,
    archive: Archive,
    found: dict[str, Measurement],
    skipped: set[Any],
    more_bands: tuple[str, ...],
) -> dict[int, str]:
    """Add the columns that are recognised to `found`, and return why some were not taken."""
    chosen = {label for label, item in found.items() if item.column >= 0}
    skipped = skipped | {index for item in found.values() for index in item.columns}
    reasons, questions = {}, []
    for index, title in enumerate(table.titles):
        keys = [] if index in skipped else _keys(table, index, archive, more_bands)
        if len(keys) > 1:
            names = [key.label for key in keys]
            questions.append((title, names))
        elif keys and keys[0].label not in chosen:
            key = keys[0]
            if key.form == "value" and archive.is_result(title, key.quantity):
                reasons[index] = "a fitted result"
            elif (item := found.setdefault(key.label, Measurement(key, index))).column not in (-1, index):
                both = f"{table.titles[item.column]} and {title}"
                raise InputError(
                    f"{table.source}: {both} both give {key.label}. Choose, as in --column {key.label}={shlex.quote(title)}."
                )
            else:
                item.column = index
    if questions:
        options = " ".join(f"--column {names[0]}={shlex.quote(title)}" for title, names in questions)
        choices = "; ".join(f"{title} could be {listing(names)}" for title, names in questions)
        raise InputError(f"{table.source}: {choices}. Say which, as in {options}, or use --ignore.")
    for label in (label for label, item in found.items() if item.column < 0):
        raise InputError(f"{label}_err has a column, but {label} has none. Add --column {label}=COLUMN.")
    return reasons


def _keys(table: Table, index: int, archive: Archive, more_bands: tuple[str, ...]) -> list[Key]:
    title = table.titles[index]
    names = archive.choices(title, table.descriptions.get(index, "")) or meanings(title, more_bands)
    probe = Measurement(Key(""), index)
    if re.fullmatch(r"\w+ ?- ?\w+", title) and len(title) < 7:
        return []  # a colour
    if (len(folded(title)) == 1 and title not in ("J", "H", "V", "G", "K", "B")) or title.lower() == "g_rp":
        # The galactic latitude b or the colour g_rp could be a band, but only if it has an error.
        probe.find_errors(table, set())
        names = names if probe.error_columns else []
    if names or len(folded(title)) <= 1:
        return [Key(name) for name in names]
    try:
        return [read_key(title, more_bands)]
    except InputError:
        return []


def _find_errors(table: Table, found: Mapping[str, Measurement], ignored: set[int]) -> None:
    values = {item.column for item in found.values()}
    for item in found.values():
        if not item.error_columns:
            item.find_errors(table, values | ignored)


def _measurement(
    table: Table, found: Mapping[str, Measurement], name: str, option: str, more_bands: tuple[str, ...]
) -> Measurement:
    """By our name or by the column's title."""
    with located(f"{option} {name}"):
        for item in found.values():
            if table.titles[item.column].lower() == name.lower():
                return item
        label = read_key(name, more_bands).label
        if label not in found:
            raise InputError(f"no column gives {label}. The table gives {listing(found) or 'nothing that is known'}.")
        return found[label]


def _check(table: Table, items: Sequence[Measurement]) -> None:
    if not any(item.key.quantity not in ("Av", "ebv") for item in items):
        raise InputError(
            f"{table.source}: no column is recognised as a measurement among {listing(table.titles, 20)}. Name them, as "
            "in --column TWOMASS_J=COLUMN."
        )
    bare = [
        item for item in items if item.key.form not in ("min", "max") and item.key.quantity != "parallax_zero_point"
    ]
    bare = [item for item in bare if np.isnan(item.errors[:, ~np.isnan(item.values)]).all()]
    if bare:
        options = " ".join(f"--default-error {item.key.label}=ERROR" for item in bare)
        raise InputError(
            f"{table.source} has values but no errors in {listing(table.titles[item.column] for item in bare)}. Give "
            f"them with {options}, or leave a column out with --ignore COLUMN."
        )
    for item in items:
        if item.key.label == "parallax" and item.column not in table.units:
            known = ~np.isnan(item.values)
            errors = item.errors[0][known & ~np.isnan(item.errors[0])]
            too_small = np.median(errors) < LEAST_PARALLAX_ERROR or (
                item.values[known].min() > 0 and np.median(item.values[known]) < 0.1
            )
            if too_small and item.values[known].max() < 0.8:
                raise InputError(
                    f"{table.source}: the parallaxes are so small that they seem to be in arcsec. Say which, with "
                    "--unit parallax=arcsec or --unit parallax=mas."
                )


def _observations(items: Sequence[Measurement], row: int) -> tuple[dict[str, Any], list[str]]:
    values, lacking = {}, []
    for item in items:
        value, errors = item.values[row] * item.key.scale, item.errors[:, row] * item.key.scale
        is_exact = (
            item.key.form in ("min", "max") or item.key.quantity == "parallax_zero_point" or item.default_error == 0
        )
        if np.isnan(value):
            continue
        if np.isnan(errors).any() and not is_exact:
            lacking.append(item.key.label)
        else:
            values[item.key.label] = [
                float(value),
                *dict.fromkeys(error for error in errors.tolist() if error and error == error),
            ]
    if "parallax" not in values:
        values.pop("parallax_zero_point", None)
    return values, lacking


def _described(table: Table, item: Measurement) -> str:
    errors = [table.titles[index] for index in item.error_columns]
    parts = [table.titles[item.column]]
    parts += [f"errors {'from ' * (item.kind not in ('error', 'asymmetric'))}{' and '.join(errors)}"] * bool(errors)
    parts += [f"default error {item.default_error}"] * (item.default_error is not None)
    parts += [f"converted from {table.units.get(item.column)}"] * (item.scale != 1)
    return ", ".join(parts)
