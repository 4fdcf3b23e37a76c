"""Finding the bands that cannot be reconciled with the rest of a star's data."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from starlord_like.errors import listing
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import Flag, TermFit
from starlord_like.stars.bands import BANDS, is_saturated
from starlord_like.stars.observations import Observation

# A band is suspect past the first of these misses, in sigma. If the rest still fit poorly, past the next.
THRESHOLDS = (4.0, 3.0)
LEAST_KEPT = 3


class Suspect(NamedTuple):
    observation: Observation
    term: TermFit  # in the robust fit, but with the measurement's own error

    @property
    def miss(self) -> float:
        return self.term.residual or 0.0


def candidate_sets(observations: Sequence[Observation], plain: Posterior, robust: Posterior) -> Iterator[list[Suspect]]:
    """Sets of bands to try setting aside, smallest first. Each leaves a majority of the bands.

    `robust` is a fit with heavy-tailed errors, which follows the majority where `plain` follows the average.
    """
    bands = {item.key.label: item for item in observations if item.is_magnitude}
    suspects = [
        Suspect(bands[own.label], _against(own, fitted))
        for own, fitted in zip(plain.terms, robust.terms, strict=True)
        if own.label in bands
    ]
    tried = 0
    for threshold in THRESHOLDS:
        chosen = [suspect for suspect in suspects if abs(suspect.miss) > threshold]
        if len(bands) - len(chosen) < max(LEAST_KEPT, len(bands) // 2 + 1):
            return
        if len(chosen) > tried:
            tried = len(chosen)
            yield chosen


def set_aside_flag(suspects: Sequence[Suspect]) -> Flag:
    return Flag(
        "set_aside",
        f"These bands disagree with the rest and were left out: {listing(map(_explained, suspects), 48)}. Check "
        "their source, or keep them with --keep-all.",
    )


def _against(own: TermFit, fitted: TermFit) -> TermFit:
    miss = ((own.measured or 0.0) - (fitted.predicted or 0.0)) / math.hypot(own.error or 0.0, fitted.spread or 0.0)
    return TermFit(own.label, own.description, own.measured, own.error, fitted.predicted, fitted.spread, miss)


def _explained(suspect: Suspect) -> str:
    key, value = suspect.observation.key, suspect.observation.value
    is_flux, band = key.form == "flux", BANDS.get(key.quantity)
    is_bright = (suspect.miss > 0) == is_flux
    if band and not is_flux and is_saturated(key.quantity, value):
        cause = f"; the survey saturates above {band.saturation:g} mag"
    elif band and is_bright and not 0.3 < band.wavelength < 3:
        cause = f"; perhaps an {'infrared' if band.wavelength > 1 else 'ultraviolet'} excess"
    else:
        cause = "; perhaps another star's" if abs(suspect.miss) > 15 else ""
    size = f"{abs(value - (suspect.term.predicted or 0.0)):.3g} {'Jy' if is_flux else 'mag'}"
    return f"{key.label} ({size} too {'bright' if is_bright else 'faint'}, {abs(suspect.miss):.1f} sigma{cause})"
