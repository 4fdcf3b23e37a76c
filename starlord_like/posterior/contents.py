"""What a posterior holds. Summaries, files and plots read this, and `Posterior` adds the shortcuts to them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from starlord_like.arrays import Array, Json
from starlord_like.errors import InputError, located, require_known, unknown
from starlord_like.model.model import Model, parse_model
from starlord_like.posterior.provenance import check_same_grids, data_tables, grids_used, present_place
from starlord_like.posterior.read_only import Frozen
from starlord_like.posterior.records import Alternative, Flag, GridUsed, Identity, Peak, RowTable, TermFit

DENSITIES = ("log_like", "log_prior")
SMOOTH = "smooth"  # among the diagnostics, if the lookups were not multilinear
PERCENTILES = {"p2.5": 2.5, "p16": 16, "p50": 50, "p84": 84, "p97.5": 97.5}


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorContents(Frozen):
    """Equally weighted draws, with all that is needed to judge and repeat the fit."""

    draws: Mapping[str, Array]  # by quantity, shaped (chain, draw)
    unlisted: Mapping[str, Array]  # likewise: log_like, log_prior and the nuisances, which no table shows
    parameters: Sequence[str]
    name: str = ""
    units: Mapping[str, str] = field(default_factory=dict)
    systematics: Mapping[str, float] = field(default_factory=dict)  # the model's own error, by quantity
    # The run.
    sampler: str = ""
    seed: int | None = None
    least_ess: int | None = None
    options: Mapping[str, Json] = field(default_factory=dict)
    ess: float | None = None  # the smallest over the parameters
    log_evidence: float | None = None
    log_evidence_err: float | None = None
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    # What was found. None stands for what was not looked for.
    flags: Sequence[Flag] = ()
    findings: Sequence[str] = ()  # further results, in words
    notes: Sequence[str] = ()  # about the input
    terms: Sequence[TermFit] = ()
    p_value: float | None = None
    peaks: Sequence[Peak] | None = None
    set_aside: Sequence[TermFit] | None = None
    state: Mapping[str, float] | None = None  # the probability of each state that the fitter tells apart
    alternatives: Mapping[str, Alternative] = field(default_factory=dict)
    figures: Mapping[str, float | None] = field(default_factory=dict)  # the fitter's own further numbers
    tables: Sequence[RowTable] = ()
    # How it was made.
    identity: Identity = field(default_factory=Identity)
    measurements: Mapping[str, str] = field(default_factory=dict)  # as they were understood, in words
    priors: Mapping[str, str] = field(default_factory=dict)
    model_text: str = ""
    grids: Sequence[GridUsed] = ()
    citations: Sequence[str] = ()  # BibTeX, besides that of the grids, priors and sampler
    versions: Mapping[str, str] = field(default_factory=dict)
    _model: Model | None = None
    _folder: Path = Path()  # of the file that it was loaded from

    @property
    def quantities(self) -> list[str]:
        """The names of all that has draws."""
        return list(self.draws)

    @property
    def details(self) -> dict[str, Json]:
        """The further results that apply to this fit, as `--json` prints them."""
        found: dict[str, Json] = {
            "p_value": self.p_value,
            "peaks": None if self.peaks is None else [asdict(peak) for peak in self.peaks],
            "state": self.state,
            "model_sets": {name: asdict(fit) for name, fit in self.alternatives.items()} or None,
            "set_aside": None if self.set_aside is None else [asdict(term) for term in self.set_aside],
        }
        return {key: value for key, value in found.items() if value is not None} | dict(self.figures)

    @property
    def settings(self) -> dict[str, Json]:
        """The least `ess` and the sampler's `options`, with what defines the fitter under the name of its kind."""
        made = self.identity
        found: dict[str, Json] = {"ess": self.least_ess, "options": self.options} if made.kind else {}
        if made.definition:
            found[made.kind] = {"observations": made.measurements, **made.definition}
        return found | ({"citations": self.citations} if self.citations else {})

    @property
    def model(self) -> Model:
        """A copy of the model that was fitted. For a loaded posterior it is rebuilt from the file's record."""
        if self._model is not None:
            return self._model.copy()
        if not self.model_text or not self.identity.is_whole:
            raise InputError(
                "this posterior's model cannot be rebuilt: it averages several models, holds Python objects or was "
                "made elsewhere."
            )
        with located("the posterior's model"):
            model = parse_model(self.model_text, Path.cwd(), self.grid_places(), data_tables(self.tables))
            check_same_grids(self.grids, grids_used(model.compile()))
        return model

    def grid_places(self) -> dict[str, str]:
        """By each grid's recorded path, where it is now. One that has moved is found by its checksum."""
        return {grid.path: present_place(grid, self._folder) for grid in self.grids if grid.path}

    def table(self, name: str | None = None) -> RowTable:
        """The first of the tables of results, or the one of this name."""
        found = {table.name: table for table in self.tables if table.role != "data"}
        if not found:
            raise InputError("this fit has no table of data, so it has no rows.")
        require_known("table", [name] if name else [], found)
        return found[name] if name else next(iter(found.values()))

    def summary(self, names: Sequence[str] | None = None) -> dict[str, dict[str, float]]:
        """By quantity, or for these `names`: mean, std, percentiles, and for a star's properties err_total."""
        return {name: _statistics(self[name], self.systematics.get(name)) for name in names or self.draws}

    def __getitem__(self, name: str) -> Array:
        known = self.draws if name in self.draws else self.unlisted
        if name not in known:
            raise UnknownQuantityError(str(unknown("quantity", str(name), [*self.draws, *self.unlisted])))
        return known[name].reshape(-1)

    def __contains__(self, name: object) -> bool:
        return name in self.draws

    def __iter__(self) -> Iterator[str]:
        return iter(self.draws)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_model": None}  # a posterior sent between processes leaves its grids behind

    def __setstate__(self, state: dict[str, object]) -> None:
        self._set(**state)


class UnknownQuantityError(InputError, KeyError):
    """Also a `KeyError`, as a failed `posterior[name]` is expected to be."""

    __str__ = InputError.__str__


def _statistics(draws: Array, systematic: float | None) -> dict[str, float]:
    ordered = _ordered(draws)
    values = {name: _percentile(ordered, level) for name, level in PERCENTILES.items()}
    values |= _total_error(values, systematic)
    deviations = ordered - values["p50"]  # so that a fixed value has no spread at all
    shift = float(deviations.sum()) / len(ordered)
    spread = math.sqrt(max(float(deviations @ deviations) / len(ordered) - shift * shift, 0.0))
    return {"mean": values["p50"] + shift, "std": spread, **values}


def intervals(posterior: PosteriorContents) -> dict[str, dict[str, float]]:
    """Of its summary, at least p16, p50, p84 and err_total. A catalogue needs no more, which spares a sort."""
    table = np.array([posterior[name] for name in posterior])
    if not np.isfinite(table).all():
        return posterior.summary()
    found, start = {}, 0
    for name in ("p16", "p50", "p84"):  # NumPy vectorises the search for one place, but not for several
        position = PERCENTILES[name] / 100 * (table.shape[1] - 1)
        table[:, start:].partition(math.floor(position) - start)
        start = math.floor(position)
        below, above = table[:, start], table[:, math.ceil(position) :].min(axis=1)
        found[name] = (below + (above - below) * (position % 1)).tolist()
    each = {name: {key: column[i] for key, column in found.items()} for i, name in enumerate(posterior)}
    return {name: own | _total_error(own, posterior.systematics.get(name)) for name, own in each.items()}


def _ordered(draws: Array) -> Array:
    """Those that are numbers: an output may be undefined in part of the posterior."""
    ordered = np.sort(draws)
    if len(ordered) and math.isfinite(ordered[0]) and math.isfinite(ordered[-1]):
        return ordered
    return ordered[np.isfinite(ordered)] if np.isfinite(ordered).any() else np.array([np.nan])


def _total_error(percentiles: Mapping[str, float], systematic: float | None) -> dict[str, float]:
    if systematic is None:
        return {}
    return {"err_total": math.hypot((percentiles["p84"] - percentiles["p16"]) / 2, systematic)}


def _percentile(ordered: Array, level: float) -> float:
    position = level / 100 * (len(ordered) - 1)
    below, above = ordered.item(math.floor(position)), ordered.item(math.ceil(position))
    return below + (above - below) * (position % 1)
