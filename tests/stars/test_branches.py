"""Thin branches of a star's posterior. Each is weighed by a fit of its own, in which it cannot be lost."""

import numpy as np
import pytest
from scipy import special

import starlord_like as sl

BANDS = dict.fromkeys(["Gaia_BP_EDR3", "Gaia_G_EDR3", "Gaia_RP_EDR3"], 0.003)
BANDS |= dict.fromkeys(["TWOMASS_J", "TWOMASS_H", "TWOMASS_Ks", "WISE_W1", "WISE_W2"], 0.022)
SEEDS = range(20)


def star(parallax, *magnitudes):
    given = {band: (value, error) for (band, error), value in zip(BANDS.items(), magnitudes, strict=True)}
    return given | {"parallax": parallax}


def log_evidence(observations, **options):
    return sl.fit_star(observations, seed=1, ess=5000, **options).log_evidence


@pytest.mark.parametrize(
    ("observations", "name", "cut"),
    [
        pytest.param(
            star((1.583, 0.0063), 10.935, 10.669, 10.217, 9.66, 9.386, 9.355, 9.368, 9.34),
            "teff",
            6450,
            id="a subgiant may be a reddened dwarf",
        ),
        pytest.param(
            star((4.39, 0.0125), 11.66, 11.079, 10.332, 9.425, 8.91, 8.692, 8.714, 8.796),
            "teff",
            4750,
            id="an old subgiant may be a young star",
        ),
    ],
)
def test_both_sides_keep_their_weight(observations, name, cut):
    above, below = (log_evidence(observations | {f"{name}_{end}": cut}) for end in ("min", "max"))
    share = special.expit(above - below)
    assert 0.08 < share < 0.92
    found = [np.mean(sl.fit_star(observations, seed=seed)[name] > cut) for seed in SEEDS]
    assert found == pytest.approx([share] * len(SEEDS), abs=0.05)


def test_a_late_dwarf_may_have_a_companion_that_barely_shines():
    observations = star((84.757, 1.5), 14.83, 12.801, 11.444, 9.388, 8.832, 8.407, 8.248, 8.044)
    paired, alone = (log_evidence(observations, priors={"q": q}) for q in (["uniform", 0.4, 1], 0.0))
    # A fifth of stars are paired, at any mass ratio. Under 0.4 the companion is too light to show.
    share = special.expit(paired - alone + np.log(0.12 / 0.88))
    assert share > 0.08
    found = [np.mean(sl.fit_star(observations, seed=seed)["q"] > 0.4) for seed in SEEDS]
    assert found == pytest.approx([share] * len(SEEDS), abs=0.04)


def test_the_chance_of_youth_stays_a_chance_for_an_impossible_star():
    for seed in range(8):
        assert 0 <= sl.fit_star({"teff": (2000, 10), "log_g": (8, 0.01)}, ess=50, seed=seed).figures["p_young"] <= 1
