"""The stellar `Fitter`: a model for each model set, and what is said of a star besides its draws."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from starlord_like.arrays import Json
from starlord_like.errors import InputError, StarlordLikeError, listing
from starlord_like.files import PathLike
from starlord_like.fitting.fitter import Fitter, Targets
from starlord_like.fitting.outliers import Tails
from starlord_like.fitting.settings import Settings, choose_settings
from starlord_like.grid.grid import Grid
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.model import Model
from starlord_like.posterior.citations import references
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import Datum, Measurements, TermFit
from starlord_like.samplers.base import Progress, no_progress
from starlord_like.stars.alternatives import (
    ONLY_YOUNG,
    YOUNG_AGE,
    Alternatives,
    looks_ancient,
    young_or_binary,
    youth_by_evidence,
)
from starlord_like.stars.bad_bands import explain_bad_bands, suspect_bands
from starlord_like.stars.bands import surveys_of
from starlord_like.stars.dust import MAPS, with_dust
from starlord_like.stars.model import build_model
from starlord_like.stars.names import is_band
from starlord_like.stars.observations import Key, Observation, as_given, in_words, read_key, read_observations
from starlord_like.stars.plausibility import with_stellar_flags, without_idle_peaks
from starlord_like.stars.priors import is_known_to_be_young
from starlord_like.stars.quantities import quantity_of
from starlord_like.stars.setup import ERROR_FLOOR, Setup, read_setup, restored_options
from starlord_like.stars.states import state_probabilities, states_in_words

_USUAL_ERRORS = {f"Gaia_{band}_EDR3": 0.003 for band in ("G", "BP", "RP")} | {"parallax": 0.02}
_USUAL_ERRORS |= {f"TWOMASS_{band}": 0.022 for band in ("J", "H", "Ks")}
_PLACEHOLDERS = {"teff": 5772.0, "log_age": 9.0}
_QUICK_ESS = 200
_UNDECIDED, _STRONG = 1, 5  # log Bayes factors


def fit_star(
    observations: Mapping[str, object],
    *,
    name: str = "",
    grid: Grid | PathLike | Sequence[Grid | PathLike] = "mist",
    stars: int = 1,
    priors: Mapping[str, object] | None = None,
    error_floor: float = ERROR_FLOOR,
    fit_scatter: bool = False,
    keep_all: bool = False,
    raw_models: bool = False,
    interpolation: str | None = None,
    dust_map: str | None = None,
    sampler: str | None = None,
    seed: int | None = None,
    ess: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Posterior:
    """Fit a star with the default stellar model of docs/stars.md.

    Args:
        observations: By band or quantity, `(value, error)` or `(value, minus, plus)`. A limit (`Av_max`,
            `WISE_W4_min`) or a fixed `Av` is one number.
        name: For tables, plots and the report.
        grid: Model sets to average over, and bolometric corrections to use, by name, path or as grids.
        stars: 2 or 3 for a system whose stars share age, composition, distance and extinction.
        priors: Replacements, such as `{"age": ["uniform", 1, 5], "feh": 0.0}`. A number fixes the value.
        error_floor: Added in quadrature to every magnitude's error.
        fit_scatter: Also fit a further error common to all magnitudes.
        keep_all: Keep bands that disagree with the rest.
        raw_models: Take the stellar models as they are: no corrections, no errors of their own, and no companion.
        dust_map: "bayestar" or "edenhofer", as installed through `dustmaps`. It needs `ra` and `dec`.

    The other arguments are those of `fit`.
    """
    fitter = StarFitter(read_setup(grid, stars, priors, error_floor, fit_scatter, keep_all, raw_models, interpolation))
    settings = choose_settings(fitter.sampling, sampler, seed, ess, **options)
    return fitter.fit_with_dust(fitter.read(observations), dust_map, settings, name, progress)


def star_model(observations: Mapping[str, object], **options: Any) -> Model:
    """The ordinary `Model` that `fit_star` samples, to inspect or change. Options are as for `fit_star`."""
    fitter = StarFitter(read_setup(**options))
    return fitter.only_model(fitter.read(observations))


class StarFitter(Fitter):
    """A star's measurements are values with their errors, by the names of docs/stars.md."""

    kind = "star"
    compiled = TargetCache()  # one for all, so that a loop of `fit_star` compiles once too
    headline = ("mass", "mass_1", "age", "radius", "radius_1", "teff", "teff_1")

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def read(self, observations: Mapping[str, object]) -> Measurements:
        """Measurements as users give them, checked and under our own names."""
        if not isinstance(observations, Mapping):
            raise InputError('give the observations as a dict, such as {"TWOMASS_J": (6.591, 0.02)}.')
        return as_given(read_observations(observations, self.setup.more_bands))

    def fit_with_dust(
        self, measurements: Measurements, dust_map: str | None, settings: Settings, name: str, progress: Progress
    ) -> Posterior:
        """The map's extinction becomes a measurement, so that the fit can be repeated without the map."""
        if dust_map is None:
            return self.fit(measurements, settings, name, progress)
        if "ra" not in measurements or "Av" in self.setup.priors or any(key.startswith("Av") for key in measurements):
            raise InputError("a dust map needs ra and dec, in degrees, and sets the extinction. Give no other.")
        measurements, flags = with_dust(measurements, dust_map)
        posterior = self.fit(measurements, settings, name, progress)
        cited = [] if flags else references(*MAPS[dust_map].cited)
        return replace(posterior, flags=[*posterior.flags, *flags], citations=[*posterior.citations, *cited])

    def placeholders(self, errors: Mapping[str, float]) -> Measurements:
        """Measurements for `calibrate`, with these errors on arbitrary values. A limit's number is its value."""
        given = {}
        for name, number in (errors or _USUAL_ERRORS).items():
            key = read_key(name, self.setup.more_bands)
            given[name] = [_PLACEHOLDERS.get(key.quantity, 1.0), number] if key.needs_error else [number]
        return given

    def only_model(self, measurements: Measurements) -> Model:
        """The model, where there is one model set."""
        model, *others = self.models(measurements).values()
        if others:
            raise InputError("a model holds one model set. Choose one grid.")
        return model

    def models(self, measurements: Measurements) -> dict[str, Model]:
        observations = read_observations(measurements, self.setup.more_bands)
        return {grid.name: build_model(observations, self.setup, grid) for grid in self.setup.model_sets}

    def definition(self, targets: Targets) -> Mapping[str, Json]:
        return self.setup.as_options()

    @classmethod
    def restore(cls, posterior: Posterior) -> Self:
        return cls(read_setup(**restored_options(posterior)))

    def files(self) -> list[Path | None]:
        return [grid.path for grid in self.setup.grids]

    def data(self, target: BoundTarget) -> list[Datum]:
        return [replace(datum, subject=datum.label) for datum in super().data(target)]

    def suspects(self, target: BoundTarget) -> dict[str, Tails]:
        return {} if self.setup.keep_all else suspect_bands(target, self.setup.more_bands)

    def explain_outliers(self, terms: Sequence[TermFit]) -> str:
        return explain_bad_bands(terms)

    def is_shared(self, quantity: str) -> bool:
        return not quantity.startswith("eep")  # each set numbers its evolutionary points in its own way

    def describe(self, posterior: Posterior, target: BoundTarget) -> Posterior:
        model_set = next(grid for grid in self.setup.model_sets if grid.name in target.grids)
        return replace(without_idle_peaks(posterior), state=state_probabilities(posterior, model_set))

    def conclude(self, posterior: Posterior, settings: Settings) -> Posterior:
        gone = {term.label for term in posterior.set_aside or ()}
        given = posterior.identity.measurements
        observations = read_observations(given, self.setup.more_bands)
        keys = {name: read_key(name, self.setup.more_bands) for name in given}
        keys = {name: key for name, key in keys.items() if key.label not in gone}
        measured, kept = {key.label for key in keys.values()}, {name: given[name] for name in keys}
        findings, flags, figures = list(posterior.findings), list(posterior.flags), dict[str, float | None]()
        if self.setup.calibrated:
            alternatives = self._alternatives(posterior, observations, kept, settings)
            figures |= alternatives.chances
            findings.insert(0, alternatives.finding)
            flags = with_stellar_flags(posterior, {*measured, *self.setup.priors})
            flags += [alternatives.flag] if alternatives.flag else []
        else:
            findings.append("These are the raw models, whose own errors are in none of the intervals.")
        if posterior.state:
            findings.insert(0, states_in_words(posterior.state))
        if self.setup.stars > 1:
            alone = None if any(key.star > 1 for key in keys.values()) else kept
            figures["log_bayes_factor_vs_single"], finding = self._against_single(posterior, alone, settings)
            findings.append(finding)
        systematics = dict.fromkeys(filter(quantity_of, posterior), 0.0)  # so that each has its err_total
        posterior = replace(posterior, systematics=systematics, flags=flags, findings=findings, figures=figures)
        if settings.is_brief:
            return posterior
        return replace(self._with_sources(posterior, keys.values()), measurements=in_words(observations))

    def _with_sources(self, posterior: Posterior, keys: Collection[Key]) -> Posterior:
        measured, notes = {key.label for key in keys}, list(posterior.notes)
        bands = [key.label for key in keys if is_band(key.quantity)]
        if self.setup.more_bands and (bundled := [band for band in bands if band not in self.setup.more_bands]):
            notes.append(f"The bundled corrections serve {listing(bundled)}, which yours lack.")
        cited = {
            "Salaris1993": "alpha" in measured,
            "Astraatmadja2016": "1 / 1350" in posterior.priors.get("distance", "")
            and "distance" not in self.setup.priors,
            "Juric2008": "ra" in measured and posterior.priors.get("distance", "").count("gamma") > 1,
            "Huber2011": bool({"numax", "dnu"} & measured),
            "White2011": "dnu" in measured,
        }
        citations = [*references(*(key for key, is_used in cited.items() if is_used)), *surveys_of(bands)]
        return replace(posterior, notes=notes, citations=citations)

    def _alternatives(
        self, posterior: Posterior, observations: Sequence[Observation], kept: Measurements, settings: Settings
    ) -> Alternatives:
        priors, tested = self.setup.priors, None
        is_age_known = bool({"age", "log_age"} & {*priors, *(x.key.label for x in observations)})
        is_age_known |= is_known_to_be_young(observations)
        if not is_age_known and looks_ancient(posterior):
            quick = Settings("builtin", settings.seed, _QUICK_ESS)
            if_young = self._fit_variant(kept, quick, priors=priors | ONLY_YOUNG)
            whole = self._fit_variant(kept, quick) if posterior.log_evidence is None else posterior
            tested = youth_by_evidence(if_young, whole) if if_young and whole else None
        has_young = any(
            grid.inputs.get("log_age", [0])[0] < 9 + math.log10(YOUNG_AGE) for grid in self.setup.model_sets
        )
        return young_or_binary(
            posterior, tested, has_young_models=has_young, is_age_known=is_age_known, is_pairing_known="q" in priors
        )

    def _fit_variant(self, measurements: Measurements, settings: Settings, **changes: Any) -> Posterior | None:
        """The same data under another setup, or None if nothing there can match them."""
        fitter = StarFitter(replace(self.setup, keep_all=True, **changes))
        try:
            return fitter.fit_targets(fitter.targets(measurements), replace(settings, is_brief=True, is_judged=False))
        except StarlordLikeError:  # a model set may have no young stars
            return None

    def _against_single(
        self, posterior: Posterior, measurements: Measurements | None, settings: Settings
    ) -> tuple[float | None, str]:
        """The log Bayes factor, and that in words. `measurements` is None if a single star cannot have them."""
        if measurements is None or posterior.log_evidence is None:
            reason = "emcee gives no evidence" if posterior.log_evidence is None else "a companion is measured"
            return None, f"No comparison with a single star, because {reason}."
        priors = {key: prior for key, prior in self.setup.priors.items() if not key.startswith("mass0_")}
        single = self._fit_variant(measurements, settings, stars=1, priors=priors | {"q": [0.0]})
        if single is None:
            return None, "No single star can match these data."
        factor = posterior.log_evidence - (single.log_evidence or 0.0)
        favoured = f"favour {self.setup.stars} stars" if factor > 0 else "favour a single star"
        strength = f"strongly {favoured}" if abs(factor) > _STRONG else favoured
        verdict = "are undecided" if abs(factor) < _UNDECIDED else strength
        return factor, f"Log Bayes factor against a single star: {factor:+.1f}. The data {verdict}."
