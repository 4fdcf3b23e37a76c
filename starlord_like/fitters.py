"""The kinds of fit, and the public functions that have to choose among them."""

import inspect
import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlord_like.errors import InputError, listing
from starlord_like.files import PathLike
from starlord_like.fitting.model_fitter import ModelFitter
from starlord_like.fitting.repeat import repeat
from starlord_like.model.model import Model
from starlord_like.posterior.posterior import Posterior
from starlord_like.samplers.base import Progress, no_progress
from starlord_like.stars.fitter import StarFitter
from starlord_like.stars.setup import read_setup

if TYPE_CHECKING:
    import pandas as pd

    from starlord_like.catalog.run import Catalog

# By kind. Each is imported when it is needed, since a single star should not wait for the rest.
FITTERS = {
    "model": "fitting.model_fitter:ModelFitter",
    "star": "stars.fitter:StarFitter",
    "cluster": "stars.clusters.fitter:ClusterFitter",
    "group": "stars.groups.fitter:GroupFitter",
}


def refit(saved: Posterior | PathLike, progress: Progress = no_progress) -> Posterior:
    """Run a fit again with its own model, data, settings and seed. The notes say whether the draws are the same.

    A grid that has changed is an error. Other library versions may round differently, which the notes name.
    """
    old = saved if isinstance(saved, Posterior) else Posterior.load(saved)
    if old.identity.kind not in FITTERS:
        raise InputError("this posterior was made elsewhere and does not record its model. Fit the model file.")
    module, name = FITTERS[old.identity.kind].split(":")
    return repeat(old, getattr(import_module(f"starlord_like.{module}"), name).restore(old), progress)


def fit_catalog(table: Any, output: PathLike | None = None, **options: Any) -> pd.DataFrame:
    """Fit every row of a file, DataFrame or astropy table, and return one row of results for each.

    With `output`, finished rows are kept on disk, and the same call carries on after an interruption.

    Args:
        model: A `Model` or model file, whose constants the rows give. By default the rows are stars.
        columns: Our name for a column that is not recognised, as `{"teff": "teff_gspphot"}`.
        default_errors: The error of values that have none, by name.
        ignore: Columns to leave alone.
        units: The unit of a column whose file declares none, as `{"parallax": "arcsec"}`.
        lookup: Go online, and add Gaia DR3, 2MASS and AllWISE for the column of names.
        fetched: The file that keeps those rows, and serves the next time. By default it lies beside the output.
        dust_map: As for `fit_star`, in the rows that have a position and no extinction of their own.
        workers: The number of processes; by default one per core.
        scheduler: A Dask client or scheduler address, to run there instead.
        posteriors: A folder in which to keep each row's draws.
        overwrite: Also replace a file that is not an earlier table of results, and another run's posteriors.
        progress: Called with the number of rows finished and the total.

    The other options are those of `fit_star`. The results' `attrs` hold the `units` and the `plan`. An
    `InputWarning` names the columns that were left alone and the lines that were skipped.
    """
    catalog = plan_catalog(table, output, **options)
    catalog.plan.issue_warnings()
    results, units = catalog.run()
    frame = results.to_pandas()
    frame.attrs = {"units": units, "plan": str(catalog.plan), "seed": catalog.job.settings.seed}
    return frame


def plan_catalog(
    table: Any,
    output: PathLike | None = None,
    *,
    model: Model | PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    default_errors: Mapping[str, float] | None = None,
    ignore: Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    lookup: bool = False,
    fetched: PathLike | None = None,
    dust_map: str | None = None,
    **options: Any,
) -> Catalog:
    """The run that `fit_catalog` would make."""
    # These bring in Arrow, which is slow to import and which `refit` does not need.
    from starlord_like.catalog.model_columns import plan_constants
    from starlord_like.catalog.plan import ColumnChoices
    from starlord_like.catalog.run import Catalog
    from starlord_like.stars.columns.archives import NAME_COLUMNS
    from starlord_like.stars.columns.planning import plan_stars
    from starlord_like.stars.dust_rows import dusted
    from starlord_like.stars.formats.star_tables import open_star_table
    from starlord_like.tables.reading import open_table

    choices = ColumnChoices.of(columns, default_errors, ignore, units)
    stellar = {key: options.pop(key) for key in inspect.signature(read_setup).parameters if key in options}
    if fetched and not lookup:
        raise InputError("fetched keeps what lookup finds. To fit such a file, give it as the table.")
    source = Path(table) if isinstance(table, str | os.PathLike) else None
    if model is None:
        setup = read_setup(**stellar)
        if lookup:
            from starlord_like.stars.lookup.joining import looked_up_plan
            from starlord_like.stars.lookup.name_lists import open_name_table

            beside = Path(output).with_name(f"{Path(output).stem}_fetched.csv") if output else None
            how = {"needs_position": bool(dust_map), "overwrite": options.get("overwrite", False)}
            plan = looked_up_plan(open_name_table(table), choices, setup, Path(fetched) if fetched else beside, **how)
        else:
            opened = open_star_table(table)
            plan = plan_stars(opened, choices, setup.more_bands, not setup.calibrated, needs_position=bool(dust_map))
        if dust_map:
            plan = dusted(plan, dust_map, setup)
        return Catalog(StarFitter(setup), plan, source, output, **options)
    interpolation = stellar.pop("interpolation", None)
    if given := [*stellar, *(name for name, x in {"lookup": lookup, "dust_map": dust_map}.items() if x)]:
        raise InputError(f"{listing(given)} applies to the stellar model, not to a model file.")
    model = model if isinstance(model, Model) else Model.from_toml(model)
    plan = plan_constants(open_table(table), model, choices, NAME_COLUMNS)
    return Catalog(ModelFitter(model, interpolation), plan, source, output, **options)
