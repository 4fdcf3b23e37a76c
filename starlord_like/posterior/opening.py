"""Opening a posterior file of either kind: ours, or Starlord's `.npz`."""

import zipfile
from pathlib import Path

import h5py
import numpy as np

from starlord_like.errors import InputError, located
from starlord_like.files import PathLike, existing_file
from starlord_like.grid.names import as_name
from starlord_like.npz import open_npz
from starlord_like.posterior.contents import DENSITIES, PosteriorContents
from starlord_like.posterior.netcdf import read_posterior
from starlord_like.posterior.records import GridUsed
from starlord_like.samplers.weights import copies


def open_posterior(path: PathLike) -> PosteriorContents:
    file = existing_file(path)
    with located(path):
        if h5py.is_hdf5(file):
            return read_posterior(file)
        if zipfile.is_zipfile(file):
            return _read_starlord(file)
        raise InputError("this is not a posterior file, or it is damaged. A fit writes one with -o.")


def _read_starlord(path: Path) -> PosteriorContents:
    with open_npz(path) as archive:
        if not {"params", "outputs", "param_names", "output_names"} <= set(archive):
            raise InputError("this is not a Starlord posterior. To describe a grid, use `starlord-like grid show`.")
        parameters = archive["param_names"].tolist()
        names = [
            name if name.isidentifier() else as_name(name) for name in parameters + archive["output_names"].tolist()
        ]
        table = np.hstack([archive["params"], archive["outputs"]], dtype=float)
        if not len(table) or not parameters:
            raise InputError("it holds no samples.")
        steps = np.diff(table[:, names.index("log_like")])
        if "weights" in archive:
            weights = archive["weights"]
            table = np.repeat(table, copies(weights * len(weights) / weights.sum(), np.random.default_rng(0)), axis=0)
        elif len(steps) > 20 and not (steps < 0).any() and (steps > 0).any():
            raise InputError(
                "its rows are raw nested samples, which Starlord saves without their weights, so they are not "
                "posterior draws. Fit the model again with `starlord-like fit`."
            )
        draws = {name: column[None].copy() for name, column in zip(names, table.T, strict=True)}
        credits = (line.partition(": ") for line in str(archive.get("citations", "")).splitlines())
        return PosteriorContents(
            unlisted={name: draws.pop(name) for name in DENSITIES},
            draws=draws,
            parameters=names[: len(parameters)],
            sampler=f"Starlord {archive.get('starlord_version', '')}".strip(),
            grids=[GridUsed(name, None, "", citation) for name, _, citation in credits],
        )
