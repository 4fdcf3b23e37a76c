"""Fitting the models that users write."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from starlord_like.arrays import Json
from starlord_like.errors import InputError
from starlord_like.fitting.fitter import Fitter, Targets
from starlord_like.fitting.outliers import Tails
from starlord_like.fitting.settings import choose_settings, with_workers
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.declarations import read_interpolation
from starlord_like.model.model import Model, parse_model
from starlord_like.model.toml_writer import model_text
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.provenance import data_tables
from starlord_like.posterior.records import Measurements
from starlord_like.samplers.base import Progress, no_progress

type Models = Model | Sequence[Model] | Mapping[str, Model]


def fit(
    model: Models,
    *,
    name: str = "",
    sampler: str | None = None,
    seed: int | None = None,
    ess: int | None = None,
    interpolation: str | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Posterior:
    """Sample a model's posterior, and check the result.

    Args:
        model: One model; or a list or dict of models of the same data, which are averaged by their evidence.
        name: For tables, plots and the report.
        sampler: "builtin" (the default), "emcee" or "dynesty".
        seed: The same seed gives the same draws. Without one, a seed is drawn and recorded.
        ess: The least number of effective draws; 2,000 by default.
        interpolation: "auto" (the default) is "linear" unless that would move the result, and else "smooth".
        workers: For a population, the number of threads; by default one per core.
        scheduler: For a population, a Dask client or scheduler address.
        progress: Called now and then with the work done and the work planned (0 if unknown).
        options: For emcee, `walkers`, `steps`, `burn_in` and `thin`. For dynesty, its own settings.

    What is not given comes from the model file's [sampling] table.
    """
    fitter = ModelFitter(model, interpolation)
    settings = choose_settings(fitter.sampling, sampler, seed, ess, **options)
    return fitter.fit({}, with_workers(settings, workers, scheduler), name, progress)


class ModelFitter(Fitter):
    """An object's measurements are values for the models' constants."""

    kind = "model"

    def __init__(self, models: Models, interpolation: str | None = None) -> None:
        named = _named(models)
        if not named or (wrong := [type(model).__name__ for model in named.values() if not isinstance(model, Model)]):
            given = wrong[0] if named else "an empty list"
            raise InputError(f"a fit takes a Model, not {given}. For a file, use Model.from_toml(path).")
        self._models = {name: model.copy() for name, model in named.items()}
        for model in self._models.values():
            model.interpolation = read_interpolation(interpolation or model.interpolation)
        self.compiled = TargetCache()
        tables = [model.sampling for model in named.values() if model.sampling != self.sampling]
        if any(table != tables[0] for table in tables):
            raise InputError("the models' [sampling] tables differ. Keep the settings in one of them.")
        self.sampling = tables[0] if tables else self.sampling

    def models(self, measurements: Measurements) -> dict[str, Model]:
        models = {name: model.copy() for name, model in self._models.items()}
        for model in models.values():
            model.constants |= {key: float(value) for key, (value,) in measurements.items()}
        return models

    def targets(self, measurements: Measurements) -> Targets:
        targets = super().targets(measurements)
        for name, target in targets.items():
            self._models[name].grids |= target.grids  # found by name once, so that workers need not look
        return targets

    def definition(self, targets: Targets) -> dict[str, Json]:
        return {"models": {name: model_text(target.model) for name, target in targets.items()}}

    @classmethod
    def restore(cls, posterior: Posterior) -> Self:
        texts = posterior.identity.definition.get("models")
        if posterior.identity.is_whole and isinstance(texts, Mapping):
            places, stored, models = posterior.grid_places(), data_tables(posterior.tables), {}
            for name, text in texts.items():
                models[name] = parse_model(str(text), Path.cwd(), places, stored)
                stored = stored[len(models[name].tables) :]
            return cls(models)
        if posterior.set_aside:
            raise InputError("this fit's model has Python objects and lost its outliers. Fit the model itself again.")
        return cls(posterior.model)

    def files(self) -> list[Path | None]:
        return [path for x in self._models.values() for path in (x.path, *x.files)]

    def suspects(self, target: BoundTarget) -> dict[str, Tails] | None:
        allowed = target.model.outliers
        if allowed and target.population:
            raise InputError("in a population, give `outliers` under [data], as the share of rows that do not belong.")
        return (
            {term.label: Tails() for term in target.terms if term.key in allowed and not term.rows} if allowed else None
        )


def _named(models: Models) -> Mapping[str, Model]:
    """Models in a list go by their files' names, or else by number."""
    if isinstance(models, Mapping):
        return models
    listed = models if isinstance(models, list | tuple) else [models]
    stems = [path.stem for model in listed if (path := getattr(model, "path", None))]
    names = stems if len(set(stems)) == len(listed) else [f"model_{n}" for n in range(1, len(listed) + 1)]
    return dict(zip(names, listed, strict=True))
