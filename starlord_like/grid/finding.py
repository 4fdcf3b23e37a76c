"""Finding a grid by name or path."""

import os
import sys
import zipfile
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import h5py
import numpy as np
import platformdirs

from starlord_like.errors import InputError, located, unknown
from starlord_like.files import PathLike, existing_file
from starlord_like.grid.grid import Grid
from starlord_like.grid.keeping import kept_in
from starlord_like.grid.netcdf import file_stamp, read_grid
from starlord_like.grid.starlord_npz import read_starlord_grid
from starlord_like.version import __version__

BUNDLED = Path(__file__).resolve().parent / "bundled"
BUNDLED_PREFIX = "bundled:"  # names a grid of this package even where a user's own has the same name
SUFFIXES = (".h5", ".hdf5", ".nc", ".npz")


class UnknownGridError(InputError):
    """No folder has a grid of that name."""


def user_folder() -> Path:
    """Where the user's own and downloaded grids are found from anywhere."""
    return Path(os.environ.get("STARLORD_LIKE_DATA") or platformdirs.user_data_path("starlord-like")) / "grids"


def starlord_folder() -> Path:
    default = {"linux": "~/.config/starlord", "darwin": "~/Library/Application Support/starlord"}
    folder = os.environ.get("STARLORD_DATA_DIR") or default.get(sys.platform, "~/.starlord")
    return Path(folder).expanduser() / "grids"


def grid_files(beside: Sequence[Path]) -> Iterator[Path]:
    """Every file that a bare name could find, in the order of the search."""
    return (path for folder in _folders(beside) for end in SUFFIXES for path in sorted(folder.glob(f"[!.]*{end}")))


def available_grids(beside: Sequence[Path] = ()) -> dict[str, Path]:
    """The file that each name finds."""
    found: dict[str, Path] = {}
    for path in grid_files(beside):
        found.setdefault(path.stem, path)
    return found


def find_grid(source: PathLike, beside: Sequence[Path] = (Path(),)) -> Grid:
    """Open a grid file, or the grid of that name in the folders `beside` or in the standard ones."""
    name = os.fspath(source)
    if name.startswith(BUNDLED_PREFIX):
        return open_grid(BUNDLED / f"{name.removeprefix(BUNDLED_PREFIX)}.h5")
    if not isinstance(source, str) or "." in name or os.sep in name:
        return open_grid(source)
    for folder in _folders(beside):
        for suffix in SUFFIXES:
            if (path := folder / f"{name}{suffix}").is_file():
                return open_grid(path)
    raise UnknownGridError(
        f"{unknown('grid', name, available_grids(beside))} A grid is found beside the model file, by its path, "
        f"or in {user_folder()}."
    )


def is_bundled(grid: Grid) -> bool:
    return grid.path is not None and grid.path.parent == BUNDLED


def location(grid: Grid, folder: Path | None = None) -> str | None:
    """What finds this grid again, relative to `folder` if it lies inside. None for a grid that has no file."""
    if grid.path is None:
        return None
    if is_bundled(grid):
        return BUNDLED_PREFIX + grid.path.stem
    return (grid.path.relative_to(folder) if folder and grid.path.is_relative_to(folder) else grid.path).as_posix()


def open_grid(path: PathLike) -> Grid:
    file = existing_file(path).resolve()
    with located(path):
        return _open_once(file, file_stamp(file))


def _folders(beside: Sequence[Path]) -> list[Path]:
    # Starlord's own `mist` has other columns than ours, and models written for it must get that one.
    return [*beside, user_folder(), starlord_folder(), BUNDLED]


@lru_cache(maxsize=16)
def _open_once(path: Path, stamp: tuple[int, int, int]) -> Grid:
    """Repeated fits share one grid, and with it the outputs already read."""
    if h5py.is_hdf5(path):
        contents = read_grid(path)
    elif zipfile.is_zipfile(path):
        contents = read_starlord_grid(path)
    else:
        raise InputError(
            "this is not a grid file, or it is damaged. A table becomes one with `starlord-like grid import`."
        )
    grid = Grid(**vars(contents))
    grid.path = path
    if is_bundled(grid):
        grid.layout.precision = np.float32  # as all but one have. A second precision would be compiled for as well.
        grid.layout.keep = partial(kept_in, user_folder().parent / "cache" / path.stem, f"{__version__}-{stamp[0]:x}")
    return grid
