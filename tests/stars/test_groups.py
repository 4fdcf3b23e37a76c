import numpy as np
import pandas as pd
import pytest

import starlord_like as sl
from starlord_like.stars.groups.densities import cell_middles, log_density


def stars(masses, log_age, seed=0):
    """Their temperatures and luminosities under the raw models, at solar composition."""
    line = pd.DataFrame(sl.Grid.load("bundled:mist")(feh=0.0, log_age=log_age, eep=np.arange(1.0, 809))).dropna()
    teff, lum = (10 ** np.interp(masses, line["mass0"], line[name]) for name in ("log_teff", "log_lum"))
    rng = np.random.default_rng(seed)
    table = {
        "teff": rng.normal(teff, 70),
        "teff_err": 70,
        "lum": lum * rng.normal(1, 0.04, len(lum)),
        "lum_err": 0.04 * lum,
    }
    return pd.DataFrame({"name": [f"star {mass}" for mass in masses], **table, "feh": 0.0, "feh_err": 0.08})


def test_a_pair_matches_the_fit_of_both_stars_at_once():
    table = stars([1.25, 0.95], 9.55)
    given = {f"{x}_{n + 1}": tuple(table.loc[n, [x, f"{x}_err"]]) for n in (0, 1) for x in ("teff", "lum")}
    options = {"raw_models": True, "seed": 1}
    both = sl.fit_star(
        given | {"feh": (0, 0.08 / 2**0.5)}, stars=2, priors={"mass0_2": ["chabrier_imf"]}, ess=8000, **options
    )
    group = sl.fit_group(table, ess=4000, **options)
    for name in ("log_age", "feh"):
        assert np.percentile(group[name], [16, 50, 84]) == pytest.approx(
            np.percentile(both[name], [16, 50, 84]), abs=0.2 * both[name].std()
        )
    light = group.rows().loc[1, ["mass_p16", "mass_p50", "mass_p84"]].to_numpy(float)
    assert light == pytest.approx(np.percentile(both["mass_2"], [16, 50, 84]), abs=0.25 * both["mass_2"].std())
    alone = sl.fit_star({x: given[f"{x}_2"] for x in ("teff", "lum")} | {"feh": (0, 0.08)}, **options)
    assert alone["mass"].std() > 1.2 * (light[2] - light[0]) / 2
    assert not group.flags


def test_a_stray_is_named_and_does_not_pull():
    table = pd.concat([stars([2.2, 2.0, 1.9, 1.6, 1.2, 1.0, 0.8], 8.85), stars([1.035], 10.0)], ignore_index=True)
    group = sl.fit_group(table, raw_models=True, seed=1, ess=500)
    assert abs(np.median(group["log_age"]) - 8.85) < 3 * group["log_age"].std() < 0.15
    assert (group.rows()["p_member"] > 0.5).tolist() == [True] * 7 + [False]
    assert "star 1.035" in group.findings[1]


def test_a_pair_that_disagrees_is_flagged():
    table = pd.concat([stars([3.0], 8.45), stars([1.035], 10.0)], ignore_index=True)
    assert "poor_fit" in [flag.code for flag in sl.fit_group(table, raw_models=True, seed=1, ess=500).flags]


def test_the_command_and_its_saved_fit(examples, cli):
    assert (
        "No problem found"
        in cli("group pair.csv --seed 1 --own-feh --members two.csv -o pair.nc --report pair.html").out
    )
    assert pd.read_csv("two.csv")["feh_p50"].notna().all()
    assert "identical" in sl.refit("pair.nc").notes[-1]
    with pytest.raises(sl.InputError, match="do not share distance"):
        sl.fit_group("pair.csv", {"distance": (50, 1)})


def test_a_members_doubts_are_the_groups_and_its_other_columns_are_carried():
    group = sl.fit_group(
        stars([1.25, 0.95], 9.55).assign(ruwe=[1, 5], note=["a", None]), raw_models=True, seed=1, ess=600
    )
    assert [(flag.code, flag.about) for flag in sl.refit(group).flags] == [("suspect_data", ("star 0.95",))]
    assert group.rows()["note"].tolist() == ["a", ""]


def test_a_density_is_smooth_where_its_draws_are_even_and_sharp_where_they_are_not():
    rng, box = np.random.default_rng(0), np.array([[-4.0, 4.0]])
    assert np.ptp(log_density(rng.uniform(-4, 4, (1, 4000)), box, 4000)) < 0.2
    x = cell_middles(box[0])
    found = np.exp(log_density(rng.normal(1, 0.6, (1, 4000)), box, 4000)) / 8
    assert found == pytest.approx(np.exp(-0.5 * ((x - 1) / 0.6) ** 2) / 0.6 / (2 * np.pi) ** 0.5, abs=0.03)
