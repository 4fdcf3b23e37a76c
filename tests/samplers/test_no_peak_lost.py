"""Random problems with many peaks and exact answers. benchmarks/peaks.py runs many more of each kind."""

from functools import partial

import numpy as np
import peak_problems
import pytest
from scipy import stats
from support import assert_matches_quadrature, codes, midpoints

import starlord_like as sl
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.samplers.builtin import search

PROVED, WHOLE, BLIND = "rule out any other peak", "The whole grid was searched, in", "could have missed a peak"
KINDS = {
    "3 inputs": PROVED,
    "2 inputs": PROVED,
    "holes": PROVED,
    "4 inputs, 3 outputs": PROVED,
    "sinusoid": PROVED,
    "sinusoid on a grid": PROVED,
    "free offsets": WHOLE,
    "chained grids": WHOLE,
    "one Python term": BLIND,
    "scattered peaks": BLIND,
    "peak on a flank": BLIND,
}

fit = partial(sl.fit, interpolation="linear")  # as the exact answers are


@pytest.mark.parametrize(("kind", "statement"), KINDS.items())
def test_the_answer_is_right_and_says_how_far_the_search_went(kind, statement):
    problem = peak_problems.KINDS[kind](1)
    posterior = fit(problem.model, seed=1)
    assert problem.error(posterior) < 0.04
    error = np.hypot(posterior.log_evidence_err, problem.evidence_error)
    assert posterior.log_evidence == pytest.approx(problem.log_evidence, abs=4 * error)
    assert "unconverged" not in codes(posterior)
    assert statement in posterior.to_dict()["search"]
    assert statement in " ".join(str(posterior).split())


def needle(**options):
    """A broad peak, and one in a single cell of 59,319, which no slope leads to and which holds about as much."""
    nodes = np.linspace(0, 1, 40)
    axes = np.meshgrid(nodes, nodes, nodes, indexing="ij")
    outputs = {name: 39 * (axis - 0.3) for name, axis in zip("XYZ", axes, strict=True)}
    for values in outputs.values():
        values[30:32, 30:32, 30:32] -= values[30:32, 30:32, 30:32].mean()
    model = sl.Model(sl.Grid(dict.fromkeys("xyz", nodes), outputs))
    for name in "XYZ":
        model.prior(name.lower(), "uniform", 0, 1).observe(name, 0, 0.05)
    return np.mean(fit(model, seed=1, **options)["x"] > 0.5)


@pytest.mark.parametrize("sampler", ["builtin", "emcee"])
def test_a_peak_in_one_cell(sampler):
    assert needle(sampler=sampler) == pytest.approx(0.5, abs=0.03)


def test_which_scouts_alone_miss(monkeypatch):
    monkeypatch.setattr(LatentSpace, "blocks", lambda _: None)
    assert needle() < 0.1


def test_a_narrow_second_peak_of_one_parameter():
    nodes = np.linspace(0, 1, 20_001)
    values = 100 * (nodes - 0.3)
    values[16_010:16_017] = 0
    model = sl.Model(sl.Grid({"x": nodes}, {"A": values})).prior("x", "uniform", 0, 1).observe("A", 0, 0.02)
    second, first = 6 / 20_000 * stats.norm(0, 0.02).pdf(0), 1 / 100
    assert np.mean(fit(model, seed=1)["x"] > 0.5) == pytest.approx(second / (first + second), abs=0.02)


def test_a_free_parameter_with_two_solutions_keeps_both():
    grid = sl.Grid({"x": [0, 1], "y": [0, 1]}, {"X": [[0, 0], [1, 1]], "Y": [[0, 1], [0, 1]]})
    model = sl.Model(grid).prior("x", "uniform", 0, 1).prior("y", "uniform", 0, 1).prior("a", 0, 1).prior("b", 0, 1)
    model.prior("c", 0, 1).observe("X", 0.5, 0.05).observe("Y + p.b + p.c", 0.5, 0.05).observe(
        "X + p.a ** 2", 1.5, 0.02
    )
    assert np.mean(fit(model, seed=1)["a"] > 0) == pytest.approx(0.5, abs=0.04)


def test_an_opaque_peak_on_a_flank_takes_the_probes(monkeypatch):
    problem = peak_problems.opaque(np.array([0.6, 0.4]), np.array([[0, 0, 0, 0], [1, 1, 1, 0]]), np.array([1, 0.025]))
    assert problem.error(fit(problem.model, seed=1)) < 0.04
    monkeypatch.setattr(search, "NEAR_PROBES", 1)
    monkeypatch.setattr(search, "FAR_PROBES", 1)
    assert problem.error(fit(problem.model, seed=1)) > 0.1


def test_a_higher_ess_widens_the_search():
    model = peak_problems.peak_on_a_flank(2).model
    basins = [fit(model, seed=1, ess=ess).diagnostics["least_basin"] for ess in (500, 2000)]
    assert basins[0] >= 2.5 * basins[1]


def test_searches_that_keep_finding_peaks_say_so():
    def log_like(*x):
        cells = np.round(x)
        return -0.5 * np.square((x - cells) / 0.02).sum(axis=0)

    model = sl.Model()
    for name in "abcd":
        model.prior(name, "uniform", -10, 10)
    (flag, *_) = fit(model.likelihood(log_like, *"abcd"), seed=1, ess=300).flags
    assert (flag.code, "still found new peaks" in flag.message) == ("unconverged", True)


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (["student_t", 2, 0, 0.3], stats.t(2, 0, 0.3).pdf),
        (["ln_normal", 0, 2], stats.lognorm(2).pdf),
        (
            ["binorm", 0.95, -1.8, 1.8, 0.15, 0.15],
            lambda d: stats.norm([[[-1.8]], [[1.8]]], 0.15).pdf(d).T.dot([0.95, 0.05]).T,
        ),
        (["normal", 0, 2], stats.norm(0, 2).pdf),
    ],
)
@pytest.mark.parametrize("dof", [None, 1])
def test_a_free_offset_whatever_its_prior_and_the_errors(prior, law, dof):
    grid = sl.Grid({"x": [0, 0.3, 0.5, 0.7, 1]}, {"A": [0, 0.1, 2, 3.2, 3.3], "B": [-0.1, 0.2, 3, 3.3, 3.2]})
    model = sl.Model(grid).prior("x", "uniform", 0, 1).prior("d", *prior).observe("A + p.d", 1.65, 0.02)
    model.observe("B + p.d", *(["student_t", dof] if dof else []), 1.65, 0.02)
    x, d = midpoints(0, 1, 1000), midpoints(-2, 2, 1000)
    a, b = (np.interp(x, grid["x"], grid[name])[:, None] + d for name in "AB")
    second = stats.t(dof, 1.65, 0.02) if dof else stats.norm(1.65, 0.02)
    density = law(d[None]) * stats.norm(1.65, 0.02).pdf(a) * second.pdf(b)
    assert_matches_quadrature(fit(model, seed=1), {"x": x, "d": d}, density)


def test_a_spike_in_a_prior():
    model = sl.Model(sl.Grid({"x": [-9, 9]}, {"A": [-9, 9]})).observe("A", 0.3, 0.01)
    posterior = fit(model.prior("x", "mixture", 0.995, [0, 1], 0.005, [0.305, 1e-6]), seed=1)
    exact = 0.995 * stats.norm(0, 1).pdf(0.3) + 0.005 * stats.norm(0.3, 0.01).pdf(0.305)
    assert posterior.log_evidence == pytest.approx(np.log(exact), abs=0.03)


def test_a_narrow_crossing_of_a_blue_loop_keeps_its_weight():
    mist, measured = sl.Grid.load("bundled:mist"), {"log_teff": (3.642, 0.005), "log_g": (1.55, 0.1)}
    model = sl.Model(mist).prior("mist.mass0", "uniform", 1, 10).prior("feh", "uniform", -0.5, 0.5)
    model.prior("log_age", "uniform", 8, 9).prior("a", 0, 0.012).prior("b", 0, 0.016)
    model.observe("g.mist.log_lum + p.a + p.b", 3.0, 0.015)
    for name, (value, error) in measured.items():
        model.observe(name, value, error)

    axes = (np.linspace(*span)[1::2] for span in ((-0.5, 0.5, 81), (8, 9, 321), (500, 808, 1233)))
    feh, log_age, eep = np.meshgrid(*axes, indexing="ij", sparse=True)
    star = mist(feh, log_age, eep, outputs=[*measured, "log_lum", "mass0"])
    slope = mist(feh, log_age, eep + 1e-3, outputs="mass0") - star["mass0"]
    misses = [(star[name] - value) / error for name, (value, error) in (measured | {"log_lum": (3.0, 0.025)}).items()]
    weights = np.nan_to_num(np.abs(slope) * np.exp(-0.5 * sum(np.square(miss) for miss in misses)))
    exact = (weights * ((log_age < 8.1) & (eep > 635) & (eep < 660))).sum() / weights.sum()
    assert exact > 0.05
    for seed in range(10):
        fit = sl.fit(model, seed=seed)
        found = np.mean((fit["log_age"] < 8.1) & (fit["eep"] > 635) & (fit["eep"] < 660))
        assert found == pytest.approx(exact, abs=0.03)


def test_a_late_dwarf_may_be_a_pair_of_fainter_twins():
    star = {
        "Gaia_G_EDR3": (21.651, 0.003),
        "Gaia_BP_EDR3": (25.033, 0.003),
        "Gaia_RP_EDR3": (20.121, 0.003),
        "TWOMASS_J": (17.194, 0.022),
        "TWOMASS_H": (16.386, 0.022),
        "TWOMASS_Ks": (15.861, 0.022),
        "WISE_W1": (15.666, 0.022),
        "WISE_W2": (15.465, 0.022),
        "parallax": (5.395, 0.025),
    }
    twins, alone = (sl.fit_star(star, priors={"q": q}, seed=1, ess=5000) for q in (["uniform", 0.75, 1], 0.0))
    # A fifth of stars are paired, at any mass ratio. Under 0.75 the companion is too light to show.
    odds = 0.05 / 0.95 * np.exp(twins.log_evidence - alone.log_evidence)
    assert odds > 0.3
    for seed in range(12):
        assert np.mean(sl.fit_star(star, seed=seed)["q"] > 0.75) == pytest.approx(odds / (1 + odds), abs=0.08)


def test_a_star_that_no_model_can_match_is_given_up_early():
    hot = {"Gaia_G_EDR3": (8.615, 0.003), "Gaia_BP_EDR3": (8.61, 0.003), "Gaia_RP_EDR3": (8.591, 0.004)}
    cool = {"teff": (6400, 50), "feh": (0, 0.06), "log_g": (4.24, 0.1), "parallax": (2.27, 0.03)}
    fit = sl.fit_star(hot | cool, seed=1, keep_all=True)
    assert "poor_fit" in codes(fit)
    assert fit.diagnostics["rounds"] < 20  # of about 40


def test_a_star_in_conflict_keeps_its_peak_far_in_an_errors_tail():
    star = {"mass": (1, 0.005), "radius": (1.6, 0.008), "feh": (0, 0.03), "age": (2, 0.1)}
    share = np.mean(sl.fit_star(star, seed=0, ess=20_000)["track_teff"] < -15)
    assert share > 0.05
    for seed in range(12):
        assert np.mean(sl.fit_star(star, seed=seed)["track_teff"] < -15) == pytest.approx(share, abs=0.03)


def test_stars_with_measured_metallicities_share_one_atlas():
    stars = [{"teff": (5800, 80), "log_g": (4.4, 0.1), "TWOMASS_J": (7, 0.02), "feh": (x, 0.05)} for x in (0, 0.2)]
    first, second = (LatentSpace(sl.star_model(star, raw_models=True).compile()).blocks() for star in stars)
    assert first.identity == second.identity
