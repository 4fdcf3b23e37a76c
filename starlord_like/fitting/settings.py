"""The sampler and its settings, from the caller first and the model file second."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from numbers import Integral
from typing import Any

from starlord_like.arrays import Json
from starlord_like.errors import InputError, listing, require_known, unknown
from starlord_like.model.file_tables import SamplingTable
from starlord_like.samplers import nested
from starlord_like.samplers.base import DEFAULT_ESS, Sample

MOST_ESS = 2_000_000
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Sampler:
    module: str
    options: Mapping[str, str]  # our name for each key of a model file
    without_effect: str  # Starlord's keys that have no counterpart here
    takes_noise: bool = False  # whether a density that is right on average will do

    def load(self) -> Callable[..., Sample]:
        return import_module(f"starlord_like.samplers.{self.module}").sample


SAMPLERS = {
    "builtin": Sampler(
        "builtin.sampler",
        {},
        "init.nwalkers run.n_samples run.burn_in run.thin run.alpha run.metropolis_frac run.metropolis_presamples "
        "run.adaptive_pgr_thresh run.max_adapt_iter run.progress",
        takes_noise=True,
    ),
    "emcee": Sampler(
        "ensemble",
        {"init.nwalkers": "walkers", "run.nsteps": "steps", "init.burn_in": "burn_in", "init.thin": "thin"},
        "init.a init.vectorize run.progress run.threads run.tune run.skip_initial_state_check",
    ),
    "dynesty": Sampler(
        "nested",
        {f"init.{key}": key for key in nested.INIT_SETTINGS} | {f"run.{key}": key for key in nested.RUN_SETTINGS},
        "run.print_progress",
    ),
}


@dataclass(frozen=True)
class Settings:
    sampler: str
    seed: int
    ess: int
    options: Mapping[str, Json] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # Where a population's rows are worked on. The draws do not depend on it.
    workers: int | None = None
    scheduler: Any = None
    is_brief: bool = False  # for a posterior that no user will hold: it gets no densities, and no record of its model
    is_judged: bool = True  # else only bad nodes are looked for, since just the draws and evidence are wanted


def choose_settings(
    from_file: SamplingTable,
    /,
    sampler: str | None = None,
    seed: int | None = None,
    ess: int | None = None,
    **options: Any,
) -> Settings:
    name = str(sampler or from_file.sampler or "builtin").lower()
    require_known("sampler", [name], SAMPLERS)
    chosen, notes = _file_options(from_file, name)
    for key, value in options.items():
        if value is None:
            continue
        if key not in SAMPLERS[name].options.values():
            owners = [other for other, known in SAMPLERS.items() if key in known.options.values()]
            if owners:
                raise InputError(f"{key} is a setting of the {owners[0]} sampler. Choose that, or leave {key} out.")
            raise unknown("setting", key, ["sampler", "seed", "ess", *SAMPLERS[name].options.values()])
        chosen[key] = value
    if name == "emcee":
        chosen = {key: whole_number(key, value, int(key != "burn_in")) for key, value in chosen.items()}
    seed = next(value for value in (seed, from_file.seed, secrets.randbelow(2**31)) if value is not None)
    ess = next(value for value in (ess, from_file.ess, DEFAULT_ESS) if value is not None)
    return Settings(name, whole_number("seed", seed, 0), whole_number("ess", ess, 1, MOST_ESS), chosen, tuple(notes))


def with_workers(settings: Settings, workers: int | None, scheduler: Any) -> Settings:
    count = None if workers is None else whole_number("workers", workers, 1, MOST_WORKERS)
    return replace(settings, workers=count, scheduler=scheduler)


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def _file_options(from_file: SamplingTable, chosen: str) -> tuple[dict[str, Json], list[str]]:
    require_known("key in [sampling]", from_file.settings, ["const", *SAMPLERS])
    options, idle = {}, []
    for name, sampler in SAMPLERS.items():
        for stage, table in from_file.settings.get(name, {}).items():
            for key, value in ((f"{stage}.{key}", value) for key, value in table.items()):
                known = [*sampler.options, *sampler.without_effect.split()]
                require_known(f"{name} setting in [sampling]", [key], known)
                if name == chosen and key in sampler.options:
                    options[sampler.options[key]] = value
                else:
                    idle.append(f"{name}.{key}")
    return options, [f"No effect on this sampler: {listing(idle)}. To get more draws, raise ess."] if idle else []
