"""The posterior file: netCDF-4 in ArviZ's layout. See docs/formats.md."""

import json
from dataclasses import asdict, fields
from pathlib import Path

import h5py
import numpy as np

from starlord_like.files import PathLike, atomic_write, check_outputs
from starlord_like.hdf5 import add_dimension, add_variable, check_format, open_hdf5, text_attribute
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import Flag, GridUsed, TermFit

FORMAT = "starlord-like posterior"
FORMAT_VERSION = 1
_GROUPS = {"draws": "posterior", "densities": "sample_stats"}
_RECORDS = {"flags": Flag, "terms": TermFit, "grids": GridUsed}
_FACTS = [field.name for field in fields(Posterior) if field.name not in (*_GROUPS, "model_text", "_model")]


def write_posterior(posterior: Posterior, path: PathLike) -> None:
    check_outputs([path], [grid.path for grid in posterior.grids])
    facts = {key: getattr(posterior, key) for key in _FACTS} | {"quantities": posterior.quantities}
    with atomic_write(path) as temporary, h5py.File(temporary, "w", track_order=True) as file:
        file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            model=posterior.model_text,
            fit=json.dumps(facts, default=asdict),
        )
        shape = posterior.draws[posterior.quantities[0]].shape
        for key, title in _GROUPS.items():
            group = file.create_group(title, track_order=True)
            group.attrs["inference_library"] = "starlord-like"
            axes = [add_dimension(group, name, np.arange(n)) for name, n in zip(("chain", "draw"), shape, strict=True)]
            for name, values in getattr(posterior, key).items():
                variable = add_variable(group, name, values, axes)
                if name in posterior.units:
                    variable.attrs["units"] = posterior.units[name]


def read_posterior(path: Path) -> Posterior:
    with open_hdf5(path) as file:
        check_format(file, FORMAT, FORMAT_VERSION)
        facts = json.loads(text_attribute(file, "fit"))
        draws = {name: file[_GROUPS["draws"]][name][()] for name in facts.pop("quantities")}
        densities = {name: item[()] for name, item in file[_GROUPS["densities"]].items() if not item.is_scale}
        facts |= {key: [record(**entry) for entry in facts[key]] for key, record in _RECORDS.items()}
        return Posterior(draws, densities, model_text=text_attribute(file, "model"), **facts)
