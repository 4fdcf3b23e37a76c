"""One measured quantity of a star table: its values, errors and limits, in our units and with sentinels removed."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.catalog.units import convert_errors, convert_values, is_converted, is_percent
from starlord_like.errors import InputError
from starlord_like.stars.bands import AB, BANDS
from starlord_like.stars.columns.archives import Archive, Column
from starlord_like.stars.columns.gaia import ERROR_FLOORS
from starlord_like.stars.columns.headings import Errors
from starlord_like.stars.columns.quality import Mark, limit_marks
from starlord_like.stars.names import is_band
from starlord_like.stars.observations import MOST_MAGNITUDE, PLAUSIBLE, Key
from starlord_like.stars.quantities import QUANTITIES
from starlord_like.tables.numbers import as_double
from starlord_like.tables.sentinels import sentinel_like
from starlord_like.tables.table import Contents, Table

_MAG_PER_FRACTION = 2.5 / math.log(10)
_OUR_UNITS = {
    "log_g": "log(cm/s2)",
    "log_age": "log(yr)",
    "log_teff": "log(K)",
    "log_lum": "log(Lsun)",
    "parallax_zero_point": "mas",
}
_MAGNITUDE_SYSTEM = re.compile(r"(?i)(?:mag)?[ (]*(ab|vega)[ )]*(?:mag)?")
_HIGHEST = {name: bounds[1] for name, bounds in PLAUSIBLE.items()} | {"parallax": 800}
_HIGHEST_OF_ANY = 1e29
_LOWEST_MINUS_ERROR = -90  # below this, a sentinel-like number is no lower error with a minus sign


def our_unit(key: Key) -> str:
    """The unit that the stellar model takes a measurement in, as `catalog.units` writes it."""
    if key.form == "flux":
        return "Jy"
    return _OUR_UNITS.get(key.quantity, QUANTITIES[key.quantity].unit if key.quantity in QUANTITIES else "mag")


def as_declared(key: Key, unit: str) -> Key:
    """A band whose column is in janskys is a flux."""
    is_flux = unit.endswith("Jy") and key.form == "value" and key.quantity in BANDS and BANDS[key.quantity].zero_point
    return key._replace(form="flux") if is_flux else key


class Cells(NamedTuple):
    """A measurement in every row. NaN is missing."""

    values: Array
    errors: Array  # one row, or the rows minus and plus
    marks: Array  # each a `Mark`


@dataclass(frozen=True)
class Measurement:
    """Where a quantity stands in a table, and how it is written there."""

    key: Key
    column: int
    errors: Errors
    limit_column: int | None
    unit: str
    error_unit: str  # if none, that of the values
    default_error: float | None = None  # in our unit
    archive: Archive | None = None
    listed: Column | None = None  # by the archive

    @property
    def columns(self) -> list[int]:
        """Those that hold numbers."""
        return [self.column, *self.errors.columns]

    def from_archive(self, archive: Archive, listed: Column | None) -> Measurement:
        """With an archive's conventions."""
        if listed is None:
            return replace(self, archive=archive)
        unit = self.unit or listed.unit
        return replace(self, archive=archive, listed=listed, unit=unit, default_error=listed.default_error)

    def in_unit(self, unit: str) -> Measurement:
        """With the user's unit in place of the declared one. Errors in per cent stay so."""
        error_unit = self.error_unit if is_percent(self.error_unit) else ""
        return replace(self, key=as_declared(self.key, unit), unit=unit, error_unit=error_unit)

    def load(self, table: Table, contents: Contents, quality: Array | None) -> Cells:
        """The cells. `quality` has the marks that a survey's flags give this band."""
        numbers = contents.numbers[self.column]
        raw = as_double(numbers.values)
        with self._advising(table, self.column):
            unit = self._without_system(self.unit) or self._unit_of_name
            values = convert_values(raw, unit, our_unit(self.key))
        values = np.where(self._is_sentinel(raw, values), np.nan, values + self._offset)
        errors = np.full((1, len(raw)), np.nan)
        if self.errors.columns:
            with self._advising(table, self.errors.columns[0]):
                parts = np.array([as_double(contents.numbers[index].values) for index in self.errors.columns])
                errors = self._errors(parts, values, unit)
        conflicts = np.zeros(len(raw), bool)
        if numbers.errors is not None:
            typed = convert_errors(numbers.errors, unit, our_unit(self.key), values)
            conflicts = ((errors > 0) & (typed > 0) & ~np.isclose(errors, typed, atol=0)).any(axis=0)
            errors = np.where(np.isnan(typed), errors, typed)
        errors[:, ((errors == 0) | ~np.isfinite(errors)).any(axis=0)] = np.nan
        marks = self._marks(contents, np.isnan(errors[0]), quality)
        marks[conflicts] = Mark.TWO_ERRORS
        if self.default_error is not None:
            errors[:, np.isnan(errors[0]) & (marks == Mark.NONE)] = self.default_error
        if self.listed and self.listed.assumed_error:
            lacking = np.isnan(errors[0]) & (marks == Mark.NONE)
            errors[:, lacking], marks[lacking] = self.listed.assumed_error, Mark.ASSUMED_ERROR
        return Cells(values, errors, marks)

    def described(self, table: Table) -> str:
        """Where it comes from and what is done to it, for the plan."""
        parts = [table.titles[self.column]]
        if errors := " and ".join(table.titles[index] for index in self.errors.columns):
            parts.append(f"errors {errors}" if self.errors.kind in ("error", "asymmetric") else f"errors from {errors}")
        if is_percent(self.error_unit):
            parts[-1] += " in per cent"
        if self.limit_column is not None:
            parts.append(f"limits {table.titles[self.limit_column]}")
        if is_converted(self._without_system(self.unit), our_unit(self.key)):
            parts.append(f"converted from {self.unit}")
        if self._offset:
            parts.append(f"{self._offset:+} mag to {'AB' if self._zero_point == AB else 'Vega'}")
        if self.default_error is not None:
            parts.append(f"default error {self.default_error} {our_unit(self.key)}".strip())
        return ", ".join(parts)

    @property
    def is_magnitude(self) -> bool:
        return is_band(self.key.quantity) and self.key.form != "flux"

    @property
    def _zero_point(self) -> float | None:
        return BANDS[self.key.quantity].zero_point if self.key.quantity in BANDS else None

    @property
    def _offset(self) -> float:
        return self.listed.offset if self.listed and self.is_magnitude and self.key.form != "contrast" else 0.0

    @property
    def _unit_of_name(self) -> str:
        """That of `BAND_mJy`."""
        return f"{self.key.scale} Jy" if self.key.scale != 1 else ""

    def _without_system(self, unit: str) -> str:
        """`mag` for `mag(AB)`, if the band is in that system."""
        if not (match := _MAGNITUDE_SYSTEM.fullmatch(unit)) or not self.is_magnitude:
            return unit
        system = "AB" if self._zero_point == AB or self._offset else "Vega"
        if self.key.quantity in BANDS and match[1].lower() != system.lower():
            raise InputError(f"{self.key.quantity} is in the {system} system.")
        return "mag"

    @contextmanager
    def _advising(self, table: Table, column: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            title, unit = table.headings[column], self.unit if column == self.column else self.error_unit
            option = shlex.quote(f"{title}={our_unit(self.key) or '-'}")
            raise InputError(
                f"{table.source}: column {title} is in {unit!r}, and {error} If that unit is wrong, give the right "
                f"one, as in --unit {option}; or use --ignore {shlex.quote(table.headings[self.column])}."
            ) from error

    def _errors(self, parts: Array, values: Array, unit: str) -> Array:
        kind, floor = self.errors.kind, ERROR_FLOORS.get(self.key.quantity, 0.0)
        if kind in ("signal_to_noise", "flux"):
            with np.errstate(all="ignore"):
                errors = _MAG_PER_FRACTION * (1 / parts if kind == "signal_to_noise" else parts[1:] / parts[:1])
            return np.where(errors > 0, np.hypot(errors, floor), np.nan)
        # An error of 99 K may be real, and a lower error is often written with a minus sign.
        is_sentinel = sentinel_like(parts.ravel()).reshape(parts.shape)
        if not self.is_magnitude:
            is_sentinel &= parts < (0 if kind == "error" else _LOWEST_MINUS_ERROR)
        parts = np.where(is_sentinel, np.nan, parts)
        unit = self._without_system(self.error_unit) or unit
        if kind == "bounds":
            low, high = convert_values(parts, unit, our_unit(self.key)) + self._offset
            errors = np.array([values - low, high - values])
            return np.where(errors < 0, np.nan, errors)
        errors = convert_errors(np.abs(parts) if kind == "asymmetric" else parts, unit, our_unit(self.key), values)
        # Some copies of Gaia's errors hold the floor already, so it is not added again.
        return np.where(errors > 0, np.maximum(errors, floor), errors) if floor else errors

    def _marks(self, contents: Contents, has_no_error: Array, quality: Array | None) -> Array:
        sources: list[Array | None] = [contents.numbers[self.column].limits]
        if self.limit_column is not None:
            is_signed = self.archive is not None and self.archive.has_signed_limits
            sources.append(limit_marks(contents.texts[self.limit_column], is_signed))
        if self.listed and self.listed.no_error_is_limit and self.errors.columns:
            sources.append(np.where(has_no_error, Mark.UNDETECTED, Mark.NONE))
        if self.is_magnitude and self.key.form == "value" and not self.key.star:
            sources.append(quality)
        return _last_marks([each for each in sources if each is not None], len(has_no_error))

    def _is_sentinel(self, raw: Array, converted: Array) -> Array:
        """A number such as 99 or -999 means "none" where it cannot be a true value of this quantity."""
        quantity = self.key.quantity
        high = MOST_MAGNITUDE if self.is_magnitude else _HIGHEST.get(quantity, _HIGHEST_OF_ANY)
        is_zero = (converted == 0) & (quantity in QUANTITIES and QUANTITIES[quantity].is_positive)
        return is_zero | (sentinel_like(raw) & ((raw < 0) | (converted > high)))


def _last_marks(sources: Sequence[Array], rows: int) -> Array:
    marks = np.zeros(rows, np.int8)
    for source in sources:
        np.copyto(marks, source, where=source != Mark.NONE, casting="unsafe")
    return marks
