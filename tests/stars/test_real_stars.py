"""The default stellar model: its corrections, its own errors, and the alternatives that it weighs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import BANDS, HD_209458, codes, observed

import starlord_like as sl
from starlord_like.stars.calibrated import calibrated_grids

SUN = {"teff": (5772, 10), "lum": (1, 0.005), "feh": (0, 0.02)}
SINGLE = {"q": 0}


def fitted(star, **options):
    return sl.fit_star(star, **{"seed": 1, "ess": 400} | options)


def medians(posterior, *names):
    return [np.median(posterior[name]) for name in names]


def width(draws):
    return np.diff(np.percentile(draws, [16, 84]))[0] / 2 / np.median(draws)


def light_of(mass, feh=0.0, log_age=9.6, distance=30):
    """A dwarf's magnitudes by the corrected grids, through SciPy alone."""
    grids = calibrated_grids()
    names, eep = ["mass0", "log_teff", "log_g", "log_lum"], grids.isochrones["eep"]
    line = grids.isochrones.interpolator(names)((feh, log_age, eep))
    masses, *columns = line[np.isfinite(line).all(axis=1)].T
    log_teff, log_g, log_lum = (np.interp(mass, masses, column, left=np.nan) for column in columns)
    corrections = grids.corrections.interpolator([f"bc_{band}" for band in BANDS])([log_teff, log_g, feh, 0])[0]
    return dict(zip(BANDS, 4.74 - 2.5 * log_lum + 5 * np.log10(distance / 10) - corrections, strict=True))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("gj205.ini", {"mass": (0.555, 0.045), "radius": (0.56, 0.06), "age": (7, 4)}),
        ("gj876.ini", {"mass": (0.33, 0.02), "age": (7, 4)}),
        ("gj1214.ini", {"mass": (0.18, 0.012), "age": (7, 4)}),
        ("kepler444.ini", {"radius": (0.75, 0.04), "age": (11, 3)}),
        ("m67_dwarf.ini", {"distance": (850, 80)}),
        ("lmc_giant.ini", {"distance": (50_000, 5000), "radius": (10.5, 1)}),
    ],
)
def test_stars_that_the_raw_models_get_wrong(arguments, expected, shared, cli):
    found = cli(f"star {shared}/cases/{arguments} --seed 1 --json").json
    assert {name: found["quantities"][name]["p50"] for name in expected} == {
        name: pytest.approx(value, abs=error) for name, (value, error) in expected.items()
    }
    assert not {flag["code"] for flag in found["flags"]} & {"poor_fit", "grid_edge"}


def test_the_sun_is_the_sun():
    assert medians(fitted(SUN), "mass", "radius") == pytest.approx([1, 1], abs=0.015)
    assert medians(fitted(SUN | {"numax": (3090, 30), "dnu": (135.1, 0.1)}), "age") == pytest.approx([4.57], abs=0.5)


def test_the_draws_carry_the_whole_error(hd209458):
    summary = hd209458.summary()["radius"]
    assert summary["err_total"] == pytest.approx((summary["p84"] - summary["p16"]) / 2)
    assert width(hd209458["radius"]) > 1.5 * width(fitted(HD_209458, raw_models=True)["radius"])
    assert width(hd209458["teff"]) > 0.01


@pytest.mark.parametrize(("name", "value", "share"), [("density", 1.0, 0.01), ("mass", 1.12, 0.002)])
def test_a_precise_measurement_is_quoted_no_worse_than_it_was_given(name, value, share):
    assert width(fitted(HD_209458 | {name: (value, share * value)}, ess=2000)[name]) < 1.07 * share


def test_a_written_model_gives_the_answer_of_star():
    star = HD_209458 | {"WISE_W2": (5.2, 0.03)}
    sl.star_model(star).to_toml("star.toml")
    again, posterior = sl.fit(sl.Model.from_toml("star.toml"), seed=1), sl.fit_star(star, seed=1)
    assert [term.label for term in again.set_aside] == ["WISE_W2"]
    assert stats.ks_2samp(again["radius"], posterior["radius"]).statistic < 0.04
    assert again.log_evidence == pytest.approx(posterior.log_evidence, abs=0.06)


@pytest.mark.parametrize(("mass", "feh"), [(0.2, 0.4), (0.4, 0.45), (0.085, 0.0)])
def test_metal_rich_and_very_light_dwarfs_are_on_the_grid(mass, feh):
    posterior = fitted(observed(light_of(mass, feh), 30) | {"feh": (feh, 0.03)}, priors=SINGLE)
    assert medians(posterior, "mass") == pytest.approx([mass], rel=0.04)
    assert "poor_fit" not in codes(posterior)


def test_a_star_that_is_too_bright_is_a_pair():
    alone = light_of(0.6)
    twins = observed({band: value - 2.5 * np.log10(2) for band, value in alone.items()}, 30) | {"feh": (0, 0.05)}
    posterior = fitted(twins)
    assert posterior.details["p_binary"] > 0.9
    assert medians(posterior, "mass") == pytest.approx([0.6], abs=0.03)
    assert "young_or_binary" in codes(posterior)
    assert fitted(twins, priors=SINGLE).details["p_young"] > 0.5
    assert not fitted(observed(alone, 30) | {"feh": (0, 0.05)}).flags


def test_an_infant_is_still_found():
    posterior = fitted(observed(light_of(0.4, log_age=6.5, distance=140), 140))
    assert posterior.details["p_young"] > 0.9
    assert medians(posterior, "log_age") == pytest.approx([6.5], abs=0.3)


def test_youth_is_named_where_it_explains_a_great_age():
    star = observed(light_of(1.2, log_age=7.2, distance=120), 120)
    posterior = fitted(star)
    assert np.median(posterior["age"]) > 8
    assert "still contracting (0." in {x.code: x.message for x in posterior.flags}["young_or_binary"]
    many = sl.fit_star(star, seed=1, ess=20_000)
    assert posterior.details["p_young"] == pytest.approx(many.details["p_young"], rel=0.2)
    assert posterior.details["p_young"] == pytest.approx(np.mean(many["age"] < 0.05), rel=0.5)  # of about 50 draws
    assert medians(fitted(star | {"age_max": 0.5}), "mass") == pytest.approx([1.2], abs=0.08)


def test_a_young_star_of_the_halo_is_flagged():
    assert "poor_fit" in codes(fitted({"mass": (2.7, 0.05), "radius": (1.15, 0.02)}))


def test_alpha_acts_as_more_metals():
    star = {"teff": (5300, 50), "lum": (0.45, 0.01)}
    enhanced = fitted(star | {"alpha": 0.3}, priors={"feh": -0.6}, ess=4000)
    like = fitted(star, priors={"feh": -0.3864}, ess=4000)
    assert medians(enhanced, "mass", "radius") == pytest.approx(medians(like, "mass", "radius"), rel=0.005)
    assert medians(fitted(star, priors={"feh": -0.6}), "mass")[0] < 0.98 * medians(like, "mass")[0]


def test_a_measured_feh_is_that_of_the_surface():
    surface, initial = medians(fitted(SUN), "feh_surface", "feh")
    assert surface == pytest.approx(0, abs=0.01)
    assert initial > 0.03


@pytest.mark.parametrize("distance", [{"distance": (60_000, 3000)}, {"parallax": (1 / 60, 0.002)}])
def test_a_measured_distance_is_not_overruled_by_the_disc(distance):
    posterior = fitted({"Bessell_V": (19.5, 0.03), "Bessell_I": (18.5, 0.03), "Av": (0.2, 0.05)} | distance)
    assert medians(posterior, "distance") == pytest.approx([60_000], rel=0.12)
    assert "poor_fit" not in codes(posterior)


def test_a_pair_may_be_given_in_either_order():
    light, heavy = {"mass": (0.9, 0.005), "radius": (0.86, 0.01)}, {"mass": (1.15, 0.005), "radius": (1.35, 0.01)}
    one, other = (
        fitted(first | {f"{name}_2": x for name, x in second.items()}, stars=2)
        for first, second in ((light, heavy), (heavy, light))
    )
    assert medians(one, "mass_1", "mass_2", "age") == pytest.approx(medians(other, "mass_2", "mass_1", "age"), rel=0.06)
    assert medians(one, "mass_1") == pytest.approx([0.9], abs=0.005)


@pytest.mark.parametrize(
    ("grid", "star"),
    [("parsec", {"mass": (0.3, 0.01), "age_min": 3}), ("dartmouth", {"teff": (5780, 50), "lum": (1.5, 0.05)})],
)
def test_other_sets_know_the_main_sequence(grid, star):
    assert fitted(star, grid=grid).state["main_sequence"] > 0.9


def test_a_set_of_no_weight_spoils_no_verdict():
    posterior = fitted(observed(light_of(0.35), 30) | {"feh": (0, 0.05)}, grid="mist,yapsi")
    assert not codes(posterior) & {"poor_fit", "grid_edge", "unconverged"}


def test_simulated_stars_are_calibrated():
    star = dict.fromkeys(BANDS[:6], (10, 0.01)) | {"parallax": (5, 0.03), "log_g_min": 3.9, "mass_min": 0.5}
    calibration = sl.calibrate(sl.star_model(star, priors={"distance": ["gamma", 3, 0.015]}), 150, seed=2, ess=100)
    assert not calibration.failures()


def test_a_catalogue_has_the_chances():
    Path("one.csv").write_text(
        pd.DataFrame({"J": [6.6], "J_err": 0.02, "parallax": 20, "parallax_err": 0.1}).to_csv(index=False)
    )
    assert 0.01 < sl.fit_catalog("one.csv", seed=1)["p_binary"][0] < 0.15


@pytest.mark.parametrize(
    ("more", "options"), [({"age_max": 13}, {}), ({"age_min": 0.005}, {}), ({}, {"sampler": "emcee"})]
)
def test_only_what_rules_youth_out_silences_it(more, options):
    star = observed(light_of(1.2, log_age=7.2, distance=120), 120)
    assert "young_or_binary" in codes(fitted(star | more, **options))
    assert "young_or_binary" not in codes(fitted(star | {"age_min": 0.5}))


def test_a_measured_feh_stands_in_a_young_star():
    posterior = fitted({"teff": (20_000, 500), "log_g": (3.5, 0.1), "feh": (-0.5, 0.05), "age_max": 0.1})
    assert medians(posterior, "feh_surface") == pytest.approx([-0.5], abs=0.06)


def test_stars_beyond_the_models_are_flagged():
    assert codes(fitted({"teff": (4000, 100), "lum": (2.5, 0.25), "age_max": 0.01})) & {"grid_edge", "poor_fit"}
    dwarf = {"Gaia_G_EDR3": (11.7, 0.01), "Gaia_BP_EDR3": (11.5, 0.01), "Gaia_RP_EDR3": (12.1, 0.01), "plx": (19, 0.05)}
    assert "white dwarf" in {flag.code: flag.message for flag in fitted(dwarf, ess=100).flags}["poor_fit"]


@pytest.mark.parametrize("band", ["TWOMASS_J", "Own_J"])
def test_own_corrections_need_not_reach_the_companion(band):
    bundled = calibrated_grids().corrections
    hot = bundled["log_teff"] > np.log10(4000)
    inputs = bundled.inputs | {"log_teff": bundled["log_teff"][hot]}
    own = sl.Grid(inputs, {f"bc_{band}": bundled["bc_TWOMASS_J"][hot]}, name="own")
    star = {band if name == "TWOMASS_J" else name: value for name, value in HD_209458.items()}
    assert np.mean(fitted(star, grid=own)["q"] == 0) == pytest.approx(np.mean(fitted(HD_209458)["q"] == 0), abs=0.05)


def test_a_prior_on_q_is_used_or_refused(cli, hd209458):
    posterior = fitted(HD_209458, priors={"q": ["uniform", 0.8, 1]})
    assert "q" in posterior.quantities
    assert posterior["q"].min() > 0.8
    assert "young_or_binary" not in codes(posterior)
    assert "from 0" in cli("star J=6,0.1 --prior q=uniform,0.5,2", 2).err
    assert "magnitudes" in cli("star teff=5000,50 --prior q=0.9", 2).err
    hd209458.save("star.nc")
    assert "% of draws" in cli("show star.nc --derive m=q*mass --quantities mass,q --corner-plot a.png").out
