"""The grids and library versions that a fit depends on."""

import platform
import sys
from collections import defaultdict
from collections.abc import Sequence

from starlord_like.errors import InputError, listing
from starlord_like.grid.finding import location
from starlord_like.grid.grid import Grid
from starlord_like.model.target import Target
from starlord_like.posterior.records import GridUsed
from starlord_like.version import __version__


def grids_used(target: Target) -> list[GridUsed]:
    outputs: dict[Grid, set[str]] = defaultdict(set)
    for node in target.graph.interpolations:
        outputs[node.grid].add(node.output)
    return [
        GridUsed(name, location(grid), grid.checksum(outputs[grid]), grid.citations)
        for name, grid in target.grids.items()
    ]


def versions(sampler: str) -> dict[str, str]:
    """Of everything that the draws depend on."""
    libraries = [name for name in ("numpy", "scipy", "numba", sampler) if name in sys.modules]
    own = {"starlord-like": __version__, "python": platform.python_version()}
    return own | {name: sys.modules[name].__version__ for name in libraries}


def check_same_grids(fitted: Sequence[GridUsed], present: Sequence[GridUsed]) -> None:
    checksums = {grid.name: grid.checksum for grid in present}
    if changed := [f"{grid.name} ({grid.path})" for grid in fitted if checksums.get(grid.name) != grid.checksum]:
        raise InputError(
            f"the grid {listing(changed)} differs from the one that was fitted. Restore it, or fit afresh."
        )
