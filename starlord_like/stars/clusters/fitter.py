"""The cluster's `Fitter`, and `fit_cluster`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from starlord_like.arrays import Json, short_digest
from starlord_like.catalog.plan import ColumnChoices, Plan
from starlord_like.catalog.results import with_carried_rows
from starlord_like.errors import InputError, listing, located
from starlord_like.fitting.fitter import Fitter, Targets
from starlord_like.fitting.settings import SAMPLERS, Settings, choose_settings
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.model import Model
from starlord_like.posterior.citations import references
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import grid_record
from starlord_like.posterior.records import Datum, Identity, Measurements
from starlord_like.posterior.rounding import rounded
from starlord_like.samplers.base import Progress, no_progress
from starlord_like.stars.bands import surveys_of
from starlord_like.stars.clusters.diagram import Diagram
from starlord_like.stars.clusters.likelihood import ClusterLikelihood
from starlord_like.stars.clusters.members import MEASURED, Members
from starlord_like.stars.clusters.model import PRIORS, Cluster, cluster_model
from starlord_like.stars.clusters.reading import read_members
from starlord_like.stars.clusters.results import cluster_results
from starlord_like.stars.observations import as_given, in_words, read_key, read_observation, read_observations
from starlord_like.stars.setup import ISOCHRONE_INPUTS, Setup, read_setup, restored_options
from starlord_like.tables.reading import open_table

_ZERO_POINT = "parallax_zero_point"
_FOR_EMCEE = tuple(SAMPLERS["emcee"].options.values())


def fit_cluster(
    table: Any,
    observations: Mapping[str, object] | None = None,
    *,
    name: str = "",
    sampler: str | None = None,
    seed: int | None = None,
    ess: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Posterior:
    """Fit a cluster's age, composition, distance, extinction and binary fraction. `rows()` then has each star.

    Args:
        table: The member list, as a file, DataFrame or astropy table.
        observations: Of the whole cluster, as for `fit_star`: such as `{"feh": (0.0, 0.05)}`.
        differential_reddening: Also fit how much the extinction differs from star to star.

    `columns`, `default_errors`, `ignore` and `units` are those of `fit_catalog`, and the rest those of `fit_star`.
    """
    settings = choose_settings(
        Fitter.sampling, sampler, seed, ess, **{x: options.pop(x) for x in _FOR_EMCEE if x in options}
    )
    fitter, plan = plan_cluster(table, **options)
    plan.issue_warnings()
    posterior = fitter.fit(fitter.read(observations or {}), settings, name, progress)
    return with_carried_rows(replace(posterior, notes=[*plan.notes, *posterior.notes]), plan)


def plan_cluster(
    table: Any,
    *,
    differential_reddening: bool = False,
    columns: Mapping[str, str] | None = None,
    default_errors: Mapping[str, float] | None = None,
    ignore: Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    **stellar: Any,
) -> tuple[ClusterFitter, Plan]:
    """The fitter of this list, and how the list was read."""
    setup = _cluster_setup(**stellar)
    choices = ColumnChoices.of(columns, default_errors, ignore, units)
    members, plan = read_members(open_table(table), choices, setup)
    source = Path(table) if isinstance(table, str | os.PathLike) else None
    return ClusterFitter(members, setup, differential_reddening, source), plan


class ClusterFitter(Fitter):
    """It holds the list. Its measurements are those of the whole cluster."""

    kind = "cluster"
    headline = ("log_age", "feh", "distance", "Av")

    def __init__(
        self, members: Members, setup: Setup, differential_reddening: bool, source: Path | None = None
    ) -> None:
        self.cluster = Cluster(members, Diagram(members, setup.error_floor), setup, bool(differential_reddening))
        self.compiled, self._source = TargetCache(), source

    def read(self, observations: Mapping[str, object]) -> Measurements:
        """Measurements as users give them, checked and under our own names."""
        if not isinstance(observations, Mapping):
            raise InputError('give the observations as a dict, such as {"feh": (0.0, 0.05)}.')
        rest, of_list = dict(observations), []
        if "parallax" not in (labels := {read_key(str(name)).label: name for name in rest}) and _ZERO_POINT in labels:
            with located(_ZERO_POINT):
                of_list.append(read_observation(read_key(_ZERO_POINT), rest.pop(labels[_ZERO_POINT])))
        return as_given([*read_observations(rest), *of_list])

    def quantities(self, measurements: Measurements) -> list[str]:
        """Those that its posterior will have."""
        target, *_ = self.targets(measurements).values()
        return [*target.parameters, *target.outputs]

    def models(self, measurements: Measurements) -> dict[str, Model]:
        observations = read_observations({name: x for name, x in measurements.items() if name != _ZERO_POINT})
        zero_point = measurements.get(_ZERO_POINT, ())
        return {x.name: cluster_model(self.cluster, observations, zero_point, x) for x in self.cluster.setup.model_sets}

    def definition(self, targets: Targets) -> Mapping[str, Json]:
        members = self.cluster.members
        own: dict[str, Json] = {"bands": list(members.bands), "has_zero_point": members.has_zero_point}
        return (
            self.cluster.setup.as_options() | own | {"differential_reddening": self.cluster.has_differential_reddening}
        )

    def identity(self, measurements: Measurements, targets: Targets) -> Identity:
        is_whole = all(grid.path for grid in self.cluster.setup.grids)
        data = self.data(next(iter(targets.values())))
        return Identity(self.kind, self.definition(targets), is_whole, "", dict(measurements), data)

    @classmethod
    def restore(cls, posterior: Posterior) -> Self:
        options, columns = restored_options(posterior), posterior.table("members").columns
        bands, has_zero_point, reddening = (
            options.pop(x) for x in ("bands", "has_zero_point", "differential_reddening")
        )
        measured = {name: columns[name] for name in MEASURED}
        members = Members(tuple(bands), list(columns["name"]), **measured, has_zero_point=has_zero_point)
        return cls(members, _cluster_setup(**options), reddening)

    def files(self) -> list[Path | None]:
        return [self._source, *(grid.path for grid in self.cluster.setup.grids)]

    def data(self, target: BoundTarget) -> list[Datum]:
        members, diagram = self.cluster[:2]
        digest = short_digest([np.array([members.magnitude, members.colour])[:, members.is_fitted]])
        words = f"{len(diagram.rows):,} stars ({digest})"
        return [replace(x, subject=x.label, value=words if x.value is None else x.value) for x in super().data(target)]

    def describe(self, posterior: Posterior, target: BoundTarget) -> Posterior:
        (likelihood,) = (term.guide for term in target.terms if isinstance(term.guide, ClusterLikelihood))
        outputs = likelihood.sequence.outputs
        with np.errstate(all="ignore"):
            found = cluster_results(posterior, self.cluster, likelihood, next(iter(outputs)))
        flags = {flag.code: flag for flag in (*posterior.flags, *found.flags)}
        return replace(
            posterior,
            flags=list(flags.values()),
            findings=[*found.findings, *posterior.findings],
            terms=[term for term in posterior.terms if term.label != likelihood.__name__],
            tables=found.tables,
            grids=[grid_record(grid.name, grid, names) for grid, names in outputs.items()],
            model_text="",
        )

    def conclude(self, posterior: Posterior, settings: Settings) -> Posterior:
        given = {name: x for name, x in posterior.identity.measurements.items() if name != _ZERO_POINT}
        words, findings = in_words(read_observations(given)), list(posterior.findings)
        for term in (term for term in posterior.terms if term.label == "mean_parallax"):
            numbers = rounded(term.measured or 0, term.error or 0)
            words[term.label] = f"{numbers.value} ± {numbers.errors[0]}{numbers.suffix} mas"
        if not self.cluster.setup.calibrated:
            findings.append("These are the raw models, whose own errors are in none of the intervals.")
        priors = {"binary_fraction" if name == "pairs" else name: text for name, text in posterior.priors.items()}
        cited = [*surveys_of(self.cluster.members.bands), *references("Chabrier2003", "Salaris1993")]
        return replace(posterior, measurements=words, priors=priors, findings=findings, citations=cited)


def _cluster_setup(priors: Mapping[str, object] | None = None, error_floor: float = 0.0, **options: Any) -> Setup:
    setup = read_setup(priors=priors, error_floor=error_floor, more_priors=tuple(PRIORS), **options)
    refusals = {
        "--stars: a cluster's binaries are fitted anyway": setup.stars > 1,
        "--keep-all: to count every star as a member, give --prior field_share=0.001": setup.keep_all,
        "--fit-scatter: the sequence's width is fitted anyway": setup.fit_scatter,
        "--interpolation smooth: a cluster's isochrones are multilinear": setup.interpolation == "smooth",
        "a cluster needs isochrones, not tracks": any(set(x.inputs) != ISOCHRONE_INPUTS for x in setup.model_sets),
        f"a cluster has priors on age, {listing(PRIORS)}": not setup.priors.keys() <= {"age", *PRIORS},
    }
    if refused := [text for text, is_met in refusals.items() if is_met]:
        raise InputError(f"{refused[0]}.")
    return setup
