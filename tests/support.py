"""Inputs and independent truths that several test files use."""

import os
from pathlib import Path

import numpy as np

import starlord_like as sl

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
SHARED = Path(os.environ.get("STARLORD_LIKE_VALIDATION", ROOT.parent / "shared"))

HD_209458 = {
    name.strip(): tuple(map(float, numbers.split(",")))
    for name, _, numbers in (line.partition("=") for line in (EXAMPLES / "hd209458.ini").read_text().splitlines()[1:])
}
BANDS = ("Gaia_G_EDR3", "Gaia_BP_EDR3", "Gaia_RP_EDR3", "TWOMASS_J", "TWOMASS_H", "TWOMASS_Ks", "WISE_W1", "WISE_W2")


def true_star(feh=0.0, log_age=9.6, eep=350, distance=100, av=0.05, bands=BANDS):
    """A MIST star's properties and exact magnitudes, through SciPy alone."""
    names = ["mass0", "mass", "log_teff", "log_g", "log_lum"]
    star = dict(zip(names, sl.Grid.load("mist").interpolator(names)([feh, log_age, eep])[0], strict=True))
    corrections = sl.Grid.load("mist_bc").interpolator([f"bc_{band}" for band in bands])
    bolometric = 4.74 - 2.5 * star["log_lum"] + 5 * np.log10(distance / 10)
    magnitudes = bolometric - corrections([star["log_teff"], star["log_g"], feh, av])[0]
    return star, dict(zip(bands, magnitudes, strict=True))


def observed(magnitudes, distance=100):
    return {band: (value, 0.02) for band, value in magnitudes.items()} | {"parallax": (1000 / distance, 0.02)}


def codes(posterior):
    return {flag.code for flag in posterior.flags}


def assert_matches_quadrature(posterior, axes, density, evidence_tolerance=0.05):
    """`density` is prior × likelihood at the midpoints `axes` of equal cells."""
    density = np.nan_to_num(density)
    cell = np.prod([nodes[1] - nodes[0] for nodes in axes.values()])
    assert abs(posterior.log_evidence - np.log(density.sum() * cell)) < evidence_tolerance
    for i, (name, nodes) in enumerate(axes.items()):
        below = np.cumsum(density.sum(axis=tuple(j for j in range(len(axes)) if j != i))) / density.sum()
        edges = nodes + (nodes[1] - nodes[0]) / 2
        assert np.abs(np.searchsorted(np.sort(posterior[name]), edges) / len(posterior[name]) - below).max() < 0.025, (
            name
        )


def midpoints(low, high, count):
    return low + (np.arange(count) + 0.5) * (high - low) / count
