"""FITS images whose axes are in their headers."""

from pathlib import Path
from typing import Any

import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing
from starlord_like.grid.contents import check_shape
from starlord_like.grid.importing.columns import Columns
from starlord_like.grid.importing.cubes import long_columns
from starlord_like.tables.reading import damage, is_fits


@damage()
def image_columns(path: Path) -> Columns | None:
    """Every image on the axes of the first, as rows. None for a file that is not FITS, or that has a table."""
    if not is_fits(path):
        return None
    from astropy.io import fits

    with fits.open(path) as parts:
        images = [part for part in parts if part.is_image and part.shape]
        if not images or not all(part.is_image for part in parts):
            return None
        check_shape(images[0].shape)
        axes = _axes(images[0].header)
        alike = [part for part in images if _are_same(axes, _axes(part.header))]
        names = ["value" if part.name in ("PRIMARY", "") else part.name for part in alike]
        if len(set(names)) < len(names):
            names = [f"{name}_{number}" for number, name in enumerate(names, 1)]
        # FITS numbers its axes from the fastest, which is NumPy's last.
        columns = long_columns(
            str(path), axes, {name: np.array(x.data).T for name, x in zip(names, alike, strict=True)}
        )
        units = [
            *(images[0].header.get(f"CUNIT{n}") for n in range(1, len(axes) + 1)),
            *(x.header.get("BUNIT") for x in alike),
        ]
        columns.units = {name: str(unit) for name, unit in zip(columns.values, units, strict=True) if unit}
        if left := [part.name or "one without a name" for part in images if part not in alike]:
            columns.notes.append(f"Left out, as on other axes: {listing(left)}.")
    return columns


def _axes(header: Any) -> dict[str, Array]:
    """By astropy's reading of the world coordinates, which must vary along one axis each."""
    from astropy.wcs import WCS

    size, axes = header["NAXIS"], {}
    if missing := [n for n in range(1, size + 1) if f"CRVAL{n}" not in header]:
        raise InputError(
            f"its header has no CRVAL{missing[0]}, so that axis has no values. Add it, with CDELT and CRPIX."
        )
    header = header.copy()
    for n in range(1, size + 1):
        header.remove(f"CUNIT{n}", ignore_missing=True)  # or a spectral axis would be converted to metres
    world = WCS(header, fix=False)
    if np.any(world.axis_correlation_matrix & ~np.eye(size, dtype=bool)):
        raise InputError("its axes are turned, or lie on the sky, so it is no grid of models. Check the file.")
    for n in range(1, size + 1):
        name = str(header.get(f"CTYPE{n}") or f"axis{n}")
        nodes = world.sub([n]).wcs_pix2world(np.arange(header[f"NAXIS{n}"]), 0)[0]
        axes[f"{name}_{n}" if name in axes else name] = nodes
    return axes


def _are_same(first: dict[str, Array], second: dict[str, Array]) -> bool:
    return list(first) == list(second) and all(np.array_equal(first[name], second[name]) for name in first)
