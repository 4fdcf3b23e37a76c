"""The grids that make the stellar model true to real stars. grids/README.md says how they were made."""

from functools import cache
from typing import NamedTuple

from starlord_like.grid.finding import BUNDLED_PREFIX, find_grid
from starlord_like.grid.grid import Grid

FILES = {
    "isochrones": "mist_calibrated",
    "corrections": "mist_bc_calibrated",
    "companions": "stellar_companions",
    "errors": "stellar_errors",
}


class CalibratedGrids(NamedTuple):
    isochrones: Grid
    corrections: Grid
    companions: Grid  # unevolved stars by mass
    errors: Grid  # the sizes of the models' errors, and those of each band that has few calibrators


@cache
def calibrated_grids() -> CalibratedGrids:
    return CalibratedGrids(**{role: find_grid(BUNDLED_PREFIX + name) for role, name in FILES.items()})
