"""The grids and library versions that a fit depends on."""

import hashlib
import platform
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from starlord_like.errors import InputError, listing
from starlord_like.grid.finding import find_grid, grid_files, location
from starlord_like.grid.grid import Grid
from starlord_like.model.bound import BoundTarget
from starlord_like.model.data import DataTable
from starlord_like.posterior.records import GridUsed, RowTable
from starlord_like.version import __version__

_FINGERPRINT_POINTS = 50
_PLACES, _LABELS = "place in the file", "label of the row"  # which no column can be called


def grids_used(*targets: BoundTarget) -> list[GridUsed]:
    outputs = read_outputs(*targets)
    grids = dict.fromkeys((name, grid) for target in targets for name, grid in target.grids.items())
    return [grid_record(name, grid, outputs[grid]) for name, grid in grids]


def read_outputs(*targets: BoundTarget) -> dict[Grid, set[str]]:
    """Those that the targets use. They are read now, for the checksums and for every later fit."""
    outputs: dict[Grid, set[str]] = defaultdict(set)
    for node in (node for target in targets for node in target.graph.interpolations):
        outputs[node.grid].add(node.output)
    for grid, names in outputs.items():
        grid.lookup(sorted(names))
    return outputs


def grid_record(name: str, grid: Grid, outputs: Collection[str]) -> GridUsed:
    return GridUsed(name, location(grid), grid.checksum(outputs), grid.citations, sorted(outputs))


def stored_tables(target: BoundTarget) -> list[RowTable]:
    """The columns that the model uses, so that a posterior can be repeated without its tables' files."""
    stored = []
    for table, used in target.tables.items():
        ordering = [term.rows.along for term in target.terms if term.rows and term.rows.table is table]
        columns = {name: x.copy() for name, x in table.columns.items() if name in (*used, *ordering, table.along)}
        columns |= {_PLACES: table.places.copy()} | ({_LABELS: np.array(table.labels, object)} if table.labels else {})
        stored.append(RowTable("data", table.name, columns, {**table.units, _PLACES: table.source}))
    return stored


def data_tables(tables: Sequence[RowTable]) -> list[DataTable]:
    """The inverse of `stored_tables`."""
    found = []
    for table in (table for table in tables if table.role == "data"):
        columns, units = dict(table.columns), dict(table.units)
        places, labels, source = columns.pop(_PLACES), list(columns.pop(_LABELS, ())), units.pop(_PLACES)
        found.append(DataTable(table.name, None, columns, places, source, labels, units))
    return found


def present_place(used: GridUsed, folder: Path) -> str:
    """Where the grid is now, for a posterior that lies in `folder`. If it is nowhere, where it was."""
    was = Path(used.path or "")
    tails = [Path(*was.parts[start:]) for start in range(len(was.parts) - 1, 0, -1)]
    # A project moves as a whole, so the grid is likely to lie as it did below some folder around the posterior.
    alike = (around / tail for around in (folder, *folder.parents, Path.cwd()) for tail in tails)
    for place in chain([used.path or ""], map(str, alike), map(str, grid_files([folder, Path.cwd()]))):
        with suppress(InputError):
            grid = find_grid(place)
            if used.outputs is None or grid.checksum(used.outputs) == used.checksum:
                return place
    return used.path or ""


def fingerprint(target: BoundTarget) -> str:
    """A digest of the model's values at fixed points, which changes if one of its Python functions or priors does."""
    points = target.prior_transform(np.random.default_rng(0).random((len(target.parameters), _FINGERPRINT_POINTS)))
    parts = [node.log_pdf for node in target.priors] + [term.log_like for term in target.terms]
    values = target.program(*parts, *target.outputs.values())(points)
    # Rounded, so that a run can be resumed on another processor.
    return hashlib.sha256(" ".join(f"{value:.8g}" for value in values.flat).encode()).hexdigest()


def versions(sampler: str) -> dict[str, str]:
    """Of everything that the draws depend on."""
    libraries = [name for name in ("numpy", "scipy", "numba", sampler) if name in sys.modules]
    own = {"starlord-like": __version__, "python": platform.python_version()}
    return own | {name: sys.modules[name].__version__ for name in libraries}


def check_same_grids(fitted: Sequence[GridUsed], present: Sequence[GridUsed]) -> None:
    same = {(grid.name, grid.checksum) for grid in present}
    if changed := [f"{grid.name} ({grid.path})" for grid in fitted if (grid.name, grid.checksum) not in same]:
        raise InputError(
            f"the grid {listing(changed)} differs from the one that was fitted. Restore it, or fit afresh."
        )
