import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from support import HD_209458, codes, observed, true_star

import starlord_like as sl
from starlord_like.stars.observations import read_key, read_observations

QUANTITIES = ("mass0", "age", "feh", "radius", "teff", "log_g", "distance", "Av")


def observations_of(row):
    row = row.dropna()
    return {key: (row[key], row[f"{key}_err"]) for key in row.index if f"{key}_err" in row} | dict(
        row.filter(["Av_max"])
    )


@pytest.mark.parametrize("number", range(13))
def test_reference_posteriors(number, shared):
    star, exact = (
        pd.read_csv(shared / f"data/stars/reference_{name}.csv").iloc[number] for name in ("stars", "posteriors")
    )
    for sampler in ("builtin", "emcee")[: 2 if number in (0, 1, 7) else 1]:
        posterior = sl.fit_star(observations_of(star), sampler=sampler, raw_models=True, seed=1, ess=8000)
        shares = [
            np.mean(posterior[name] < exact[f"{name}_p{p}"]) - p / 100 for name in QUANTITIES for p in (16, 50, 84)
        ]
        assert np.abs(shares).max() < 0.04
        assert sampler == "emcee" or posterior.log_evidence == pytest.approx(exact["log_evidence"], abs=0.06)
        assert codes(posterior) <= {"multimodal"}
        assert posterior.details["state"]["core_helium_burning"] == pytest.approx(
            exact["p_core_helium_burning_or_later"], abs=0.03
        )


def test_awkward_stars(shared):
    rows = pd.read_csv(shared / "data/stars/awkward.csv")
    wasp, dwarf, *bare = (sl.fit_star(observations_of(row), raw_models=True, seed=1) for _, row in rows.iterrows())
    assert [term["label"] for term in wasp.details["set_aside"]] == ["Bessell_B", "Bessell_V"]
    expected = [
        (wasp, "radius", 0.992, 0.014),
        (wasp, "teff", 5640, 150),
        (dwarf, "mass", 0.373, 0.013),
        (dwarf, "distance", 66.4, 2.8),
    ]
    for posterior, name, median, error in expected:
        assert np.percentile(posterior[name], [16, 50, 84]) == pytest.approx(
            median + error * np.array([-1, 0, 1]), abs=0.15 * error
        )
    assert not any(codes(posterior) & {"poor_fit", "unconverged"} for posterior in bare)


@pytest.mark.parametrize(("raw_models", "lightest"), [(True, 0.08), (False, 0.075)])
def test_with_no_data_the_fit_is_the_prior(raw_models, lightest):
    posterior = sl.fit_star({}, priors={"feh": 0, "age": 0.1}, raw_models=raw_models, seed=1, ess=15_000)

    def imf(log_m):
        return np.exp(-0.5 * ((min(log_m, 0) - np.log10(0.079)) / 0.69) ** 2) * 10 ** (-1.3 * max(log_m, 0))

    def mass_between(low, high):
        return integrate.quad(imf, np.log10(low), np.log10(high))[0]

    low, high = posterior["mass0"].min(), posterior["mass0"].max()
    for mass in (0.15, 0.34, 0.5, 1, 2):
        assert np.mean(posterior["mass0"] < mass) == pytest.approx(
            mass_between(low, mass) / mass_between(low, high), abs=0.015
        )
    assert posterior.log_evidence == pytest.approx(
        np.log(mass_between(low, high) / mass_between(lightest, 300)), abs=0.03
    )
    assert stats.kstest(posterior["distance"], stats.gamma(3, scale=1350).cdf).statistic < 0.02


def test_the_likelihood_against_scipy():
    star, magnitudes = true_star()
    teff, radius = 10 ** star["log_teff"], 10 ** (star["log_lum"] / 2) * (5776 / 10 ** star["log_teff"]) ** 2
    given = {
        "2MASS_J": (9, 0.1),
        "W1_mJy": (-5, 100),
        "W2_min": (8, 0.3),
        "Teff": (5700, 50, 100),
        "plx": (10, 0.1),
        "parallax_zero_point": -0.03,
        "ebv": 0.05 / 3.1,
        "angular_diameter": (0.09, 0.01),
        "numax": (3000, 40),
    }
    expected = [
        stats.norm(9, np.hypot(0.1, 0.02)).logpdf(magnitudes["TWOMASS_J"]),
        stats.norm(-0.005, 0.1).logpdf(309.54 * 10 ** (-0.4 * magnitudes["WISE_W1"])),
        stats.norm(8, np.hypot(0.3, 0.02)).logcdf(magnitudes["WISE_W2"]),
        stats.norm(5700, 100).logpdf(teff) + np.log(200 / 150),
        stats.norm(10.03, 0.1).logpdf(10),
        stats.norm(0.09, 0.01).logpdf(np.degrees(2 * radius * 6.957e8 / (100 * 3.0857e16)) * 3.6e6),
        stats.norm(3000, 50).logpdf(3090 * 10 ** (star["log_g"] - 4.438) / np.sqrt(teff / 5772)),
    ]
    target = sl.star_model(given, raw_models=True).compile()
    assert target.parameters == ("distance", "eep", "feh", "log_age")
    assert target.log_like([100, 350, 0, 9.6]) == pytest.approx(sum(expected), abs=1e-3)


def test_the_sun():
    posterior = sl.fit_star({"teff": (5772, 30), "feh": (0, 0.03), "numax": (3090, 30), "dnu": (135.1, 0.1)}, seed=1)
    assert [np.median(posterior[name]) for name in ("mass", "radius")] == pytest.approx([1, 1], abs=0.03)
    assert posterior.details["state"]["main_sequence"] > 0.99


def test_spellings_and_order_do_not_matter():
    names = {"2mass_j": "TWOMASS_J", "PS1_g": "PS_g", "[Fe/H]": "feh", "LOGG": "log_g", "gaia_dr3_bp": "Gaia_BP_EDR3"}
    assert {name: read_key(name).label for name in names} == names
    assert read_observations(HD_209458) == read_observations(dict(reversed(HD_209458.items())))
    for name in ("G", "g", "K", "V", "Gaia_G"):
        with pytest.raises(sl.InputError, match="ambiguous"):
            read_key(name)


@pytest.mark.parametrize("shifts", [{"WISE_W2": -0.5}, {"Gaia_BP_EDR3": 3, "TWOMASS_H": -1}])
def test_bad_bands_are_set_aside(shifts):
    magnitudes = true_star()[1]
    star = observed({band: value + shifts.get(band, 0) for band, value in magnitudes.items()})
    posterior = sl.fit_star(star, seed=1)
    assert {term["label"] for term in posterior.details["set_aside"]} == set(shifts)
    clean = sl.fit_star({name: pair for name, pair in star.items() if name not in shifts}, seed=1)
    np.testing.assert_array_equal(posterior["radius"], clean["radius"])
    assert "poor_fit" in codes(sl.fit_star(star, keep_all=True, seed=1))


def test_without_a_majority_nothing_is_dropped():
    magnitudes = true_star()[1]
    scrambled = observed({band: value + (-1) ** i * 0.4 * i for i, (band, value) in enumerate(magnitudes.items())})
    for star in scrambled, observed(magnitudes) | {"log_g": (2, 0.01)}:
        posterior = sl.fit_star(star, seed=1, ess=200)
        assert "poor_fit" in codes(posterior)
        assert not posterior.details["set_aside"]


def test_a_saturated_band_stays_if_it_agrees_and_is_explained_if_not():
    star = observed(true_star(distance=10)[1], 10)
    assert not sl.fit_star(star, seed=1).flags
    assert "saturates above 7" in sl.fit_star(star | {"WISE_W2": (2.7, 0.02)}, seed=1).flags[0].message


@pytest.mark.parametrize("prior", [(1.5, 0.01), (1.6, 0.04), (0.6, 0.03)])
def test_a_mass_prior_far_from_the_data(prior):
    assert "poor_fit" in codes(sl.fit_star({"mass": (1.1, 0.04)}, priors={"mass0": prior}, seed=1))


def test_a_fitted_scatter():
    magnitudes = true_star()[1]
    star = observed({band: value + 0.1 * (-1) ** i for i, (band, value) in enumerate(magnitudes.items())})
    assert np.median(sl.fit_star(star, fit_scatter=True, seed=1)["scatter"]) == pytest.approx(0.1, abs=0.03)


def test_a_binary():
    (first, bright), (second, faint) = true_star(eep=340), true_star(eep=320)
    star = observed(
        {band: -2.5 * np.log10(10 ** (-0.4 * bright[band]) + 10 ** (-0.4 * faint[band])) for band in bright}
    )
    star |= {"feh": (0, 0.03), "Av": 0.05}
    assert sl.fit_star(star, stars=2, priors={"age": 10**0.6}, seed=1).details["log_bayes_factor_vs_single"] > 5
    posterior = sl.fit_star(
        star | {"delta_TWOMASS_Ks": (faint["TWOMASS_Ks"] - bright["TWOMASS_Ks"], 0.02)}, stars=2, seed=1
    )
    assert [np.median(posterior[f"mass0_{n}"]) for n in (1, 2)] == pytest.approx(
        [first["mass0"], second["mass0"]], abs=0.03
    )


def test_the_stars_of_a_triple_are_in_order():
    posterior = sl.fit_star(HD_209458, stars=3, seed=1, ess=200)
    assert (posterior["mass0_1"] >= posterior["mass0_2"]).all()
    assert (posterior["mass0_2"] >= posterior["mass0_3"]).all()


def test_model_sets_are_averaged_by_evidence(hd209458):
    posterior = sl.fit_star(HD_209458, grid="mist,parsec,basti,dartmouth,yapsi", seed=1)
    sets = posterior.details["model_sets"]
    assert sets["mist"]["log_evidence"] == hd209458.log_evidence
    evidences = np.exp([fit["log_evidence"] for fit in sets.values()])
    assert [fit["weight"] for fit in sets.values()] == pytest.approx(evidences / evidences.sum())
    means = [fit["quantities"]["mass"]["mean"] for fit in sets.values()]
    assert np.ptp(means) < 0.05
    assert posterior["mass"].mean() == pytest.approx(np.average(means, weights=evidences), abs=0.002)
    converted = [used for used in posterior.grids if used.name in sets and used.name != "mist"]
    assert len(converted) == 4
    for used in converted:
        assert not (np.diff(sl.Grid.load(used.path)["mass0"], axis=2) < 0).any()


@pytest.mark.parametrize(
    ("state", "log_age", "eep"),
    [
        ("pre_main_sequence", 7, 140),
        ("main_sequence", 9.6, 350),
        ("subgiant", 9.8, 470),
        ("giant", 9.6, 545),
        ("core_helium_burning", 9.5, 680),
    ],
)
def test_evolutionary_states(state, log_age, eep):
    star = true_star(log_age=log_age, eep=eep)[0]
    given = {name: (star[name], error) for name, error in {"log_teff": 0.002, "log_lum": 0.02, "mass": 0.03}.items()}
    assert sl.fit_star(given | {"feh": (0, 0.03)}, seed=1).details["state"][state] > 0.8
