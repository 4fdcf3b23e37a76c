"""A star's measurements, read from the names and numbers that a user gives."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from starlord_like.errors import InputError, listing, located
from starlord_like.posterior.rounding import with_errors
from starlord_like.stars.bands import BANDS
from starlord_like.stars.names import canonical, is_band, meanings
from starlord_like.stars.quantities import QUANTITIES
from starlord_like.typed import plain_signs, read_measurement

Form = Literal["value", "min", "max", "flux", "contrast"]

EXACT = ("parallax_zero_point", "alpha", "period", "ra", "dec")  # may be given without an error
RV = 3.1  # of the bundled corrections
_JANSKYS = {"jy": 1.0, "mjy": 1e-3, "ujy": 1e-6}
MOST_MAGNITUDE = 50
_ABSURD_LOG_ERROR = 2  # in mag or dex: `J=9,3` is 9.3
LEAST_PARALLAX_ERROR = 0.006  # mas; Gaia's best are about 0.007
_PRECISE_PARALLAX = 20  # sigma
_FINEST_PARALLAX = 0.001  # mas; a galaxy's, from its distance, may be this good
# Past these a number is surely in another unit.
PLAUSIBLE = {
    "teff": (100, 1e7, "kelvin"),
    "age": (0, 50, "Gyr"),
    "log_age": (3, 11, "log10 of years"),
    "log_g": (-5, 12, "log10 of cm/s²"),
    "feh": (-9, 3, "dex"),
    "alpha": (-1, 1.5, "dex"),
    "Av": (-1, 50, "mag"),
    "parallax_zero_point": (-2, 2, "mas"),
    "ra": (0, 360, "degrees"),
    "dec": (-90, 90, "degrees"),
    "a_over_r": (1, 1e5, "stellar radii"),
}


class Key(NamedTuple):
    """What a name such as `teff`, `teff_2`, `WISE_W4_min`, `WISE_W4_mJy` or `delta_TWOMASS_Ks` stands for."""

    quantity: str
    form: Form = "value"
    star: int = 0  # 0: the whole system, or its primary
    scale: float = 1.0  # to Jy

    @property
    def label(self) -> str:
        star = f"_{self.star}" if self.star else ""
        ending = {"min": "_min", "max": "_max", "flux": "_Jy"}.get(self.form, "")
        return f"{'delta_' if self.form == 'contrast' else ''}{self.quantity}{star}{ending}"

    @property
    def needs_error(self) -> bool:
        return self.form not in ("min", "max") and self.quantity not in ("Av", "ebv", *EXACT)


@dataclass(frozen=True)
class Observation:
    key: Key
    value: float
    errors: tuple[float, ...]  # none, one, or (minus, plus)

    @property
    def is_magnitude(self) -> bool:
        """Whether it measures the whole system's light in one band, as a magnitude or a flux."""
        return is_band(self.key.quantity) and self.key.form in ("value", "flux") and not self.key.star


@lru_cache(maxsize=4096)
def read_key(name: str, more_bands: tuple[str, ...] = ()) -> Key:
    def known(spelling: str) -> bool:
        return bool(meanings(spelling, more_bands))

    if re.search(r"(?i)jy_(min|max)$|_(min|max)_[mu]?jy$", name):
        raise InputError(
            f"{name}: give a non-detection as its flux and error (BAND_Jy=0,ERROR), or as a magnitude (BAND_min)."
        )
    stem, form, star, scale = name.strip(), "value", 0, 1.0
    if not known(stem) and (match := re.fullmatch(r"(.+)_(min|max|[mu]?jy)", stem, re.IGNORECASE)):
        stem, ending = match[1], match[2].lower()
        form, scale = ("flux", _JANSKYS[ending]) if ending in _JANSKYS else (ending, 1.0)
    if not known(stem) and (match := re.fullmatch(r"(.+?)(?:_|--)([1-9])", stem)):
        stem, star = match[1], int(match[2])
    if not known(stem) and form == "value" and stem.lower().startswith("delta_"):
        stem, form, star = stem[len("delta_") :], "contrast", star or 2
    quantity = canonical(stem, more_bands)
    if form in ("flux", "contrast") and not is_band(quantity):
        raise InputError(f"{name}: only a band can be given as a {form}.")
    if form == "flux" and (quantity not in BANDS or BANDS[quantity].zero_point is None):
        raise InputError(f"{name}: the zero point of {quantity} in Jy is not known. Give a magnitude.")
    if star and not is_band(quantity) and (quantity not in QUANTITIES or QUANTITIES[quantity].is_shared):
        raise InputError(f"{name}: all stars of a system share {quantity}. Leave the number off.")
    return Key(quantity, form, star or (2 if quantity == "q" else 0), scale)  # type: ignore[arg-type]


def read_observations(
    given: Mapping[str, object] | Iterable[tuple[str, object]], more_bands: tuple[str, ...] = ()
) -> list[Observation]:
    """Checked observations in a standard order, with reddening and the parallax zero point applied."""
    found: dict[str, Observation] = {}
    for name, numbers in given.items() if isinstance(given, Mapping) else given:
        key = read_key(str(name), more_bands)
        with located(name):
            observation = read_observation(key, numbers)
            if found.setdefault(observation.key.label, observation) is not observation:
                raise InputError(f"{observation.key.label} is given twice. Keep one.")
    for label, lower in found.items():
        upper = found.get(label.removesuffix("_min") + "_max") if lower.key.form == "min" else None
        if upper and upper.value <= lower.value:
            raise InputError(f"{label} = {lower.value:g} must be below {upper.key.label} = {upper.value:g}.")
    for first, second in (("ra", "dec"), ("period", "a_over_r")):
        if len(present := {first, second} & {item.key.quantity for item in found.values()}) == 1:
            raise InputError(f"{first} and {second} go together, and only {present.pop()} is given.")
    if zero_point := found.pop("parallax_zero_point", None):
        if "parallax" not in found:
            raise InputError("parallax_zero_point is given without a parallax.")
        raw = found["parallax"]
        errors = tuple(math.hypot(error, *zero_point.errors[:1]) for error in raw.errors)
        found["parallax"] = Observation(raw.key, raw.value - zero_point.value, errors)
    # The same measurements give the same draws in whatever order they are listed.
    return sorted(found.values(), key=_standard_order)


def is_precise(parallax: float, *errors: float) -> bool:
    """Whether the prior on the distance no longer matters."""
    return parallax > _PRECISE_PARALLAX * max(errors)


def as_given(observations: Iterable[Observation]) -> dict[str, list[float]]:
    """The form that `read_observations` takes."""
    return {item.key.label: [item.value, *item.errors] for item in observations}


def in_words(observations: Iterable[Observation]) -> dict[str, str]:
    """Each value with its errors and unit, by label."""
    words = {}
    for item in observations:
        key = item.key
        unit = "Jy" if key.form == "flux" else "mag" if is_band(key.quantity) else QUANTITIES[key.quantity].unit
        words[key.label] = f"{with_errors(item.value, *item.errors)} {unit}".strip()
    return words


def read_observation(key: Key, given: Any) -> Observation:
    value, *errors = _numbers(key, given)
    if len(errors) == 2 and errors[0] * errors[1] < 0:
        errors = [-min(errors), max(errors)]
    if len(errors) > (2 if key.form not in ("min", "max") and key.quantity != "parallax_zero_point" else 1):
        raise InputError("expected VALUE,ERROR or VALUE,MINUS,PLUS, with points for decimals. A limit takes one error.")
    if not errors and key.needs_error:
        fixing = " To fix it, give it as a prior." if key.quantity in ("feh", "age", "distance") else ""
        raise InputError(f"a measurement needs an error, as in {key.label}={value:g},ERROR.{fixing}")
    if any(error <= 0 for error in errors):
        raise InputError(f"an error must be above 0, not {listing(f'{error:g}' for error in errors)}.")
    if key.quantity == "parallax_zero_point" and key.form != "value":
        raise InputError("a zero point cannot be a limit.")
    if key.quantity in ("ra", "dec", "period") and (key.form != "value" or (errors and key.quantity != "period")):
        raise InputError(f"give {key.quantity} as one number, in {QUANTITIES[key.quantity].unit}.")
    if key.quantity == "ebv":
        key = key._replace(quantity="Av", scale=RV)
    observation = Observation(key._replace(scale=1.0), value * key.scale, tuple(error * key.scale for error in errors))
    _check_plausible(observation)
    return observation


def _numbers(key: Key, given: Any) -> list[float]:
    if isinstance(given, str):
        is_logarithm = is_band(key.quantity) or key.quantity.startswith("log_")
        typed = read_measurement(given, math.inf if key.form == "flux" else _ABSURD_LOG_ERROR if is_logarithm else None)
        if typed.limit:
            raise InputError(f"give a limit as {key.quantity}_{'max' if typed.limit > 0 else 'min'}={typed.value:g}.")
    items = (
        [typed.value, *typed.errors] if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
    )
    try:
        numbers = [float(plain_signs(item) if isinstance(item, str) else item) for item in items]
    except TypeError, ValueError, OverflowError:
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise InputError(f"expected plain, finite numbers as VALUE,ERROR, not {given!r}. Leave out what is missing.")
    return numbers


def _check_plausible(observation: Observation) -> None:
    key, value = observation.key, observation.value
    if is_band(key.quantity) and key.form != "flux" and abs(value) > MOST_MAGNITUDE:
        raise InputError(f"{value:g} is not a magnitude. Leave out a missing one; for a flux, write {key.quantity}_Jy.")
    if key.quantity in QUANTITIES and QUANTITIES[key.quantity].is_positive and value <= 0 and key.form != "min":
        raise InputError(f"{key.quantity} must be above 0, not {value:g}.")
    low, high, unit = PLAUSIBLE.get(key.quantity, (-math.inf, math.inf, ""))
    if not low <= value <= high:
        raise InputError(f"{value:g} is not a possible {key.quantity}. Give it in {unit}.")
    if key.quantity == "parallax" and abs(value) < 1 and max(observation.errors, default=1) < _FINEST_PARALLAX:
        raise InputError("no parallax is measured this precisely in mas, so it seems to be in arcsec. Give it in mas.")
    if key.quantity == "Av" and value < 0 and (key.form != "value" or not observation.errors):
        raise InputError(f"extinction cannot be negative, as {value:g} is.")


def _standard_order(observation: Observation) -> tuple[float, str]:
    band = BANDS.get(observation.key.quantity)
    return band.wavelength if band else math.inf, observation.key.label
