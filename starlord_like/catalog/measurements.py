"""One measured quantity of a star table: its column, its error columns and its unit."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from starlord_like.arrays import Array
from starlord_like.catalog.archives import ERROR_TITLES
from starlord_like.errors import InputError
from starlord_like.stars.names import folded, is_band
from starlord_like.stars.observations import MOST_MAGNITUDE, PLAUSIBLE, Key
from starlord_like.stars.quantities import QUANTITIES
from starlord_like.tables.numbers import sentinel_like
from starlord_like.tables.table import Contents, Table

Kind = Literal["error", "asymmetric", "bounds", "signal_to_noise", "flux"]

_SYMMETRIC = "{}err {}error e{} err{} error{} {}e {}unc {}uncertainty {}sigma {}sig sig{} sigma{} {}std {}errs"
_PAIRS = "err2:err1 errlo:errhi errlow:errhigh errminus:errplus errm:errp em:ep errorlower:errorupper errlower:errupper"
_MAG_PER_FRACTION = 2.5 / math.log(10)
_PLAIN_UNITS = ("", "-", "---", "dex", "solar", "sun", "cgs")


@dataclass
class Measurement:
    key: Key
    column: int
    error_columns: tuple[int, ...] = ()
    kind: Kind = "error"
    limit_column: int | None = None  # not 0 where the value is only a limit
    scale: float = 1.0
    default_error: float | None = None
    # Filled in by `load`. Errors have the rows minus and plus.
    values: Array = field(default_factory=lambda: np.empty(0))
    errors: Array = field(default_factory=lambda: np.empty(0))

    @property
    def columns(self) -> list[int]:
        return [self.column, *self.error_columns, *([] if self.limit_column is None else [self.limit_column])]

    def find_errors(self, table: Table, taken: set[int]) -> None:
        titles = {folded(title): i for i, title in enumerate(table.titles) if i not in taken and i != self.column}
        title = table.titles[self.column]
        stem, flux = folded(title), folded(title).replace("meanmag", "meanflux")
        self.limit_column = titles.get(f"{stem}lim")
        if {f"e_{title}", f"E_{title}"} <= set(table.titles):  # VizieR's lower and upper errors
            self.kind, self.error_columns = (
                "asymmetric",
                (table.titles.index(f"e_{title}"), table.titles.index(f"E_{title}")),
            )
            return
        options: list[tuple[Kind, list[str]]] = [
            ("asymmetric", [stem + end for end in pair.split(":")]) for pair in _PAIRS.split()
        ]
        stems = [stem, stem.removesuffix("mag")]
        options += [("error", [name]) for name in ERROR_TITLES.get(stem, "").split()]
        options += [("error", [form.format(each)]) for each in stems for form in _SYMMETRIC.split()]
        options += [("signal_to_noise", [f"{flux}overerror"]), ("flux", [flux, f"{flux}error"])] * (flux != stem)
        options += [("bounds", [f"{stem}lower", f"{stem}upper"])]
        for kind, names in options:
            if all(name in titles for name in names):
                self.kind, self.error_columns = kind, tuple(titles[name] for name in names)
                return

    def load(self, contents: Contents, table: Table) -> None:
        values, *parts = (_as_double(contents.numbers[index].values) for index in (self.column, *self.error_columns))
        values = np.where(self._is_sentinel(values), np.nan, values)
        if self.limit_column is not None:
            values[np.nan_to_num(contents.numbers[self.limit_column].values) != 0] = np.nan
        errors = self._errors(values, parts) if parts else np.full((1, len(values)), np.nan)
        if self.kind == "error" and parts and (unit := table.units.get(self.error_columns[0])):
            errors = (
                errors * unit_scale(unit, self.key, table.titles[self.error_columns[0]]) / self.scale
                if unit != table.units.get(self.column)
                else errors
            )
        absent = (
            (errors == 0)
            | np.isnan(errors)
            | (sentinel_like(errors.ravel()).reshape(errors.shape) & ((errors < 0) | self._is_magnitude))
        )
        errors = np.where(
            absent.any(axis=0),
            np.nan if self.default_error is None else self.default_error,
            errors * self.scale,
        )
        self.values, self.errors = values * self.scale, errors

    @property
    def _is_magnitude(self) -> bool:
        return is_band(self.key.quantity) and self.key.form != "flux"

    def _errors(self, values: Array, parts: list[Array]) -> Array:
        with np.errstate(all="ignore"):
            if self.kind == "signal_to_noise":
                return np.array([_MAG_PER_FRACTION / parts[0]])
            if self.kind == "flux":
                return np.array([_MAG_PER_FRACTION * parts[1] / parts[0]])
        if self.kind == "bounds":
            return np.abs(np.array(parts) - values)
        errors = np.array(parts)
        return (
            np.where(sentinel_like(errors.ravel()).reshape(errors.shape) & (errors < -90), np.nan, np.abs(errors))
            if self.kind == "asymmetric"
            else errors
        )

    def _is_sentinel(self, values: Array) -> Array:
        """A number such as 99 or -999 means "none" where it cannot be a true value of this quantity."""
        quantity = self.key.quantity
        high = (
            MOST_MAGNITUDE
            if self._is_magnitude
            else PLAUSIBLE.get(quantity, (0, 1e29 if quantity != "parallax" else 800))[1]
        )
        is_zero = (values == 0) & (quantity in QUANTITIES and QUANTITIES[quantity].is_positive)
        return is_zero | (sentinel_like(values) & ((values < 0) | (values > high)))


def unit_scale(unit: str, key: Key, title: str) -> float:
    """The factor from a declared unit to ours."""
    ours = "Jy" if key.form == "flux" else QUANTITIES[key.quantity].unit if key.quantity in QUANTITIES else "mag"
    ours = "mas" if key.quantity == "parallax_zero_point" else ours
    if (
        unit.lower() in (*_PLAIN_UNITS, ours.lower())
        or key.quantity.startswith(("log_", "feh"))
        or (key.form == "flux" and key.scale != 1)
    ):
        return 1.0
    from astropy import units

    try:
        theirs = units.Unit(re.sub(r"^(?i:arcsec(ond)?s?)$", "arcsec", unit), parse_strict="silent")
        return 1.0 if ours == "mag" and isinstance(theirs, units.MagUnit) else float(theirs.to(ours))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"column {title} is in {unit!r}, which cannot be converted to {ours}. If that is wrong, say "
            f"--unit {key.label}={ours}; or leave it out with --ignore {title}."
        ) from error


def _as_double(values: Array) -> Array:
    """Single-precision numbers as the decimals that they stand for, so that every format gives the same fit."""
    return values.astype(str).astype(float) if values.dtype == np.float32 else values
