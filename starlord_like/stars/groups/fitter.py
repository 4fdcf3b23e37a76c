"""The group's `Fitter`, and `fit_group`."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from starlord_like.arrays import Json
from starlord_like.catalog.plan import ColumnChoices, Plan, Row
from starlord_like.catalog.results import Result, with_carried_rows
from starlord_like.errors import InputError, counted, listing
from starlord_like.fitting.fitter import Fitter, Targets
from starlord_like.fitting.settings import Settings, choose_settings, with_workers
from starlord_like.graph.program import Program
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.model import Model
from starlord_like.posterior.citations import references
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import grid_record
from starlord_like.posterior.records import Datum, Flag, Identity, Measurements
from starlord_like.samplers.base import DEFAULT_ESS, Progress, no_progress
from starlord_like.scheduler import connected
from starlord_like.stars.bands import surveys_of
from starlord_like.stars.columns.planning import plan_stars
from starlord_like.stars.formats.star_tables import open_star_table
from starlord_like.stars.groups.likelihood import Box, GroupLikelihood, StarDraws, fitted_stars
from starlord_like.stars.groups.results import group_verdict, star_table
from starlord_like.stars.model import observe_shared, sampled
from starlord_like.stars.model_errors import AGE_ERROR, FEH_ERROR, UNIT_SCALE
from starlord_like.stars.observations import as_given, in_words, read_observations
from starlord_like.stars.priors import OLDEST, YOUNGEST, choose_priors
from starlord_like.stars.quantities import QUANTITIES
from starlord_like.stars.setup import Setup, is_fixed, read_setup, restored_options

MOST_STARS = 2000
_WIDEST = {"log_age": (math.log10(YOUNGEST), math.log10(OLDEST)), "feh": (-2.5, 0.5)}
_ERRORS = {"log_age": AGE_ERROR, "feh": FEH_ERROR}
_MOST_ROUNDS, _LEAST_NARROWING, _MARGIN, _LEAST_SHARE = 5, 0.6, 0.25, 0.1


def fit_group(
    table: Any,
    observations: Mapping[str, object] | None = None,
    *,
    name: str = "",
    seed: int | None = None,
    ess: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Posterior:
    """Fit the age and [Fe/H] that the stars of a table share. `rows()` then has each star in the light of the rest.

    Args:
        table: As for `fit_catalog`. Each star keeps its own distance and extinction.
        observations: Of the whole group: `age` or `feh`, or limits on them.
        own_feh: Let each star have its own [Fe/H] too.

    The other arguments are those of `fit_catalog`.
    """
    settings = with_workers(choose_settings(Fitter.sampling, None, seed, ess), workers, scheduler)
    fitter, plan = plan_group(table, **options)
    plan.issue_warnings()
    return with_carried_rows(fitter.fit(fitter.read(observations or {}), settings, name, progress), plan)


def plan_group(
    table: Any,
    *,
    own_feh: bool = False,
    columns: Mapping[str, str] | None = None,
    default_errors: Mapping[str, float] | None = None,
    ignore: Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    **stellar: Any,
) -> tuple[GroupFitter, Plan]:
    """The fitter of these stars, and how their table was read."""
    setup, opened = read_setup(**stellar), open_star_table(table)
    plan = plan_stars(
        opened, ColumnChoices.of(columns, default_errors, ignore, units), setup.more_bands, not setup.calibrated
    )
    if not 2 <= plan.count <= MOST_STARS:
        raise InputError(f"{opened.source} has {counted(plan.count, 'star')}, and a group has 2 to {MOST_STARS:,}.")
    rows = list(map(plan.row, range(plan.count)))
    if faults := [row for row in rows if row.fault]:
        raise InputError(f"{opened.source}, star {faults[0].name}: {faults[0].fault} Mend that row, or remove it.")
    return GroupFitter(rows, setup, own_feh, Path(table) if isinstance(table, str | os.PathLike) else None), plan


class GroupFitter(Fitter):
    """It holds the stars. Its measurements are those of the whole group."""

    kind = "group"

    def __init__(self, rows: list[Row], setup: Setup, own_feh: bool, source: Path | None = None) -> None:
        if setup.stars > 1 or len(setup.model_sets) > 1:
            raise InputError(
                "a group's rows are single stars on one set of models. Leave out --stars, and give one --grid."
            )
        if any(is_fixed(setup.priors.get(name, [])) for name in ("age", "log_age")):
            raise InputError("with the age fixed there is nothing to share. Use `catalog`.")
        self._rows, self._setup, self._own_feh, self._source = rows, setup, own_feh, source
        is_feh_shared = not own_feh and not is_fixed(setup.priors.get("feh", []))
        self._box: Box = {name: ends for name, ends in _WIDEST.items() if name != "feh" or is_feh_shared}
        self._stars: Sequence[Result] = []
        self._log_alone, self.compiled = np.empty(0), TargetCache()

    def read(self, observations: Mapping[str, object]) -> Measurements:
        """Measurements as users give them, checked and under our own names."""
        found = read_observations(observations)
        if wrong := [x.key.label for x in found if x.key.quantity not in ("age", *self._box)]:
            raise InputError(f"the stars do not share {listing(wrong)}. Give it as a column of the table.")
        return as_given(found)

    def fit(
        self, measurements: Measurements, settings: Settings, name: str = "", progress: Progress = no_progress
    ) -> Posterior:
        """The stars are fitted in a box, which closes in on the group's posterior until their draws resolve it."""
        rows, setup, self._box = self._rows, self._setup, {key: _WIDEST[key] for key in self._box}
        with connected(settings.scheduler) as client:
            for number in range(_MOST_ROUNDS):
                progress(number, 0)
                for_stars = replace(settings, seed=settings.seed + number, ess=max(settings.ess, 2 * DEFAULT_ESS))
                self._stars = fitted_stars(rows, setup, self._box, for_stars, client)
                if not number:
                    rows, setup = self._without_bad_bands(), replace(setup, keep_all=True)
                    self._log_alone = np.array([star.numbers["log_evidence"] for star in self._stars])
                posterior = super().fit(measurements, replace(settings, workers=None, scheduler=None), name)
                if (box := self._narrowed(posterior)) is None:
                    break
                self._box = box
        return posterior

    def quantities(self, measurements: Measurements) -> list[str]:
        """Those that its posterior will have."""
        return ["age", *self._box]

    def models(self, measurements: Measurements) -> dict[str, Model]:
        observations, setup, model = read_observations(measurements), self._setup, Model()
        priors = choose_priors(observations, setup, setup.model_sets[0])
        age = "age" if "age" in priors else "log_age"
        for name in (age, *list(self._box)[1:]):
            model.var(name, sampled(model, name, priors[name]))
        model.var(*(("log_age", "9 + log10(v.age)") if age == "age" else ("age", "10 ** (v.log_age - 9)")))
        for name in self._box:
            model.var(
                f"seen_{name}", f"v.{name} + {_ERRORS[name]} * p.track_{name}" if setup.calibrated else f"v.{name}"
            )
            if setup.calibrated:
                model.prior(f"track_{name}", *UNIT_SCALE).nuisance(f"track_{name}")
        model.output("age", *self._box).units |= {name: QUANTITIES[name].unit for name in ("age", *self._box)}
        bare = model.compile()
        to_seen = Program([bare.variables[f"seen_{name}"] for name in self._box], bare.parameters, bare.known)
        likelihood = GroupLikelihood(self._stars, self._box, self._log_alone, to_seen, bare.parameters)
        model.likelihood(likelihood, *(f"p.{name}" for name in bare.parameters))
        observe_shared(model, observations)
        return {setup.model_sets[0].name: model}

    def definition(self, targets: Targets) -> Mapping[str, Json]:
        rows: Json = [
            [
                row.name,
                {name: list(x) for name, x in row.values.items()},
                [[x.code, x.message, list(x.about)] for x in row.flags],
            ]
            for row in self._rows
        ]
        return self._setup.as_options() | {"own_feh": self._own_feh, "rows": rows}

    def identity(self, measurements: Measurements, targets: Targets) -> Identity:
        data = [Datum(f"star {row.name}", row.name, str(sorted(row.values.items()))) for row in self._rows]
        data += [x for x in self.data(next(iter(targets.values()))) if x.value is not None]
        is_whole = all(grid.path for grid in self._setup.grids)
        return Identity(self.kind, self.definition(targets), is_whole, "", dict(measurements), data)

    @classmethod
    def restore(cls, posterior: Posterior) -> Self:
        options = restored_options(posterior)
        rows = [
            Row(number, name, values, [Flag(code, message, tuple(about)) for code, message, about in flags])
            for number, (name, values, flags) in enumerate(options.pop("rows"))
        ]
        own_feh = options.pop("own_feh")
        return cls(rows, read_setup(**options), own_feh)

    def files(self) -> list[Path | None]:
        return [self._source, *(grid.path for grid in self._setup.grids)]

    def describe(self, posterior: Posterior, target: BoundTarget) -> Posterior:
        (likelihood,) = (term.guide for term in target.terms if isinstance(term.guide, GroupLikelihood))
        with np.errstate(all="ignore"):
            table = star_table(posterior, likelihood, self._rows)
        flags, findings = group_verdict(table)
        return replace(
            posterior,
            flags=[*posterior.flags, *flags],
            findings=[*findings, *posterior.findings],
            terms=[term for term in posterior.terms if term.label != likelihood.__name__],
            tables=[table],
            grids=[grid_record(grid.name, grid, grid.outputs) for grid in self._setup.grids],
            model_text="",
        )

    def conclude(self, posterior: Posterior, settings: Settings) -> Posterior:
        words = in_words(read_observations(posterior.identity.measurements))
        cited = [*surveys_of({name for row in self._rows for name in row.values}), *references("Chabrier2003")]
        return replace(posterior, measurements=words, citations=sorted(cited))

    def _without_bad_bands(self) -> list[Row]:
        """They are chosen once, so that a star does not shed data to fit in with the rest."""
        rows = []
        for row, star in zip(self._rows, self._stars, strict=True):
            if not isinstance(star, StarDraws):
                raise InputError(f"star {row.name} cannot be fitted: {star.flags} Mend that row, or remove it.")
            values = {name: x for name, x in row.values.items() if name not in star.set_aside}
            gone = [Flag("set_aside", "", tuple(star.set_aside))] if star.set_aside else []
            rows.append(row._replace(values=values, flags=[*row.flags, *gone]))
        return rows

    def _narrowed(self, posterior: Posterior) -> Box | None:
        """None if the present box is close enough."""
        box, shares = {}, []
        for name, (low, high) in self._box.items():
            seen = posterior[name] + (_ERRORS[name] * posterior[f"track_{name}"] if self._setup.calibrated else 0)
            margin = max(_MARGIN * np.ptp(seen), (_LEAST_SHARE * (high - low) - np.ptp(seen)) / 2)
            box[name] = (
                max(float(seen.min() - margin), _WIDEST[name][0]),
                min(float(seen.max() + margin), _WIDEST[name][1]),
            )
            shares.append((box[name][1] - box[name][0]) / (high - low))
        return box if min(shares) < _LEAST_NARROWING else None
