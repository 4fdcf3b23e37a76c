"""Whether a part of a star's posterior is missed, where it has many branches.

Usage: python benchmarks/hard_stars.py loops|default
"""

import sys
from itertools import product

import numpy as np
from calibration import KINDS, PARALLAXES, setting, simulated
from peak_problems import LEVELS, Problem, cdf_of
from scipy import stats

import starlord_like as sl

BANDS = ("Gaia_G_EDR3", "Gaia_BP_EDR3", "Gaia_RP_EDR3", "TWOMASS_J", "TWOMASS_Ks")
AV, ERROR, FEH = 0.1, 0.03, stats.norm(0, 0.15)
SEEDS = range(5)


def prior_table(rng, count):
    """Stars of the raw model that are spread evenly over its axes, with their prior weights and absolute magnitudes."""
    mist = sl.Grid.load("bundled:mist")
    point = FEH.rvs(count, random_state=rng), rng.uniform(6, np.log10(13.8e9), count), rng.uniform(1, 808, count)
    point = np.compress(np.isfinite(mist(*point, outputs="mass0")), point, axis=1)
    star = mist(*point, outputs=["mass0", "log_teff", "log_g", "log_lum", "phase"])
    mass, slope = star["mass0"], (mist(*point[:2], point[2] + 1e-4, outputs="mass0") - star["mass0"]) / 1e-4
    imf = np.exp(-0.5 * np.square(np.log10(np.minimum(mass, 1) / 0.079) / 0.69)) * np.maximum(mass, 1) ** -1.3 / mass
    names = [f"bc_{band}" for band in BANDS]
    corrections = sl.Grid.load("bundled:mist_bc")(star["log_teff"], star["log_g"], point[0], AV, outputs=names)
    magnitudes = 4.74 - 2.5 * star["log_lum"] - np.array(list(corrections.values()))
    weights = imf * np.abs(slope) * 10 ** point[1]
    valid = np.isfinite(weights + magnitudes.sum(axis=0))
    is_loop = (np.abs(star["phase"] - 3) < 0.5) & (mass > 3) & (star["log_teff"] > 3.68)
    return mass[valid], weights[valid], magnitudes[:, valid], is_loop[valid]


def loops(count=24):
    """Blue-loop stars without a parallax, against a sum over the whole grid that owes nothing to the sampler."""
    rng = np.random.default_rng(0)
    mass, weights, magnitudes, is_loop = prior_table(rng, 12_000_000)
    colours, errors, shares = magnitudes - magnitudes.mean(axis=0), [], []
    for i in rng.choice(np.flatnonzero(is_loop), count, p=weights[is_loop] / weights[is_loop].sum()):
        seen = magnitudes[:, i] + rng.uniform(9, 13) + ERROR * rng.standard_normal(len(BANDS))
        misfit = np.square(colours - (seen - seen.mean())[:, None]).sum(axis=0) / ERROR**2
        near = np.flatnonzero(misfit < misfit.min() + 40)
        # The distance modulus is fixed to 0.013 mag, over which its prior is straight.
        distance = 10 ** (1 + (seen.mean() - magnitudes[:, near].mean(axis=0)) / 5)
        exact = weights[near] * np.exp(-misfit[near] / 2) * distance**3 * np.exp(-distance / 1350)
        problem = Problem(None, {"mass0": cdf_of(mass[near], exact), "distance": cdf_of(distance, exact)}, 0)
        given = {band: (value, ERROR) for band, value in zip(BANDS, seen, strict=True)} | {"Av": AV}
        options = {"raw_models": True, "error_floor": 0, "priors": {"feh": ["normal", 0, FEH.std()]}}
        for seed in SEEDS:
            fit = sl.fit_star(given, seed=seed, **options)
            errors.append(problem.error(fit))
            shares.append((exact @ (mass[near] > 3) / exact.sum(), np.mean(fit["mass0"] > 3)))
    exact, found = np.transpose(shares)
    print(f"{len(errors)} fits: worst percentile off by {max(errors):.3f}, {np.sum(np.array(errors) > 0.05)} over 0.05")
    print(
        f"share over 3 Msun: {exact.min():.0%} to {exact.max():.0%}, off by {np.abs(found - exact).max():.3f} at most"
    )
    print(f"on average off by {np.mean(found - exact):+.4f}")


def default(each=10):
    """Simulated stars under the default model, against fits with ten times the ESS, and so a wider search."""
    errors = []
    for kind, parallax in product(KINDS, PARALLAXES):
        observations, options = setting(kind, parallax)
        for star in list(simulated(observations, 200 + each, **options))[200:]:  # the first served in development
            measured = {name: value for name, value in star.items() if isinstance(value, tuple)}
            long = sl.fit_star(measured, ess=20_000, keep_all=True, seed=99)
            cdfs = {name: cdf_of(long[name], np.ones(len(long[name]))) for name in ("mass", "age", "radius", "Av")}
            errors += [Problem(None, cdfs, 0).error(sl.fit_star(measured, keep_all=True, seed=seed)) for seed in SEEDS]
    errors = np.array(errors)
    print(f"{len(errors)} fits, at the levels {LEVELS}: median error {np.median(errors):.3f}, worst {errors.max():.3f}")
    print(f"{np.sum(errors > 0.05)} over 0.05, {np.sum(errors > 0.1)} over 0.1")


if __name__ == "__main__":
    {"loops": loops, "default": default}[sys.argv[1]]()
