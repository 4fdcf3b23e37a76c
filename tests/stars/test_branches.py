"""Thin branches of a star's posterior. Each is weighed by a fit of its own, in which it cannot be lost."""

import numpy as np
import pytest
from scipy import special

import starlord_like as sl
from starlord_like.coordinates.latent import LatentSpace
from starlord_like.samplers.blocks.atlas import atlas_of

BANDS = dict.fromkeys(["Gaia_BP_EDR3", "Gaia_G_EDR3", "Gaia_RP_EDR3"], 0.003)
BANDS |= dict.fromkeys(["TWOMASS_J", "TWOMASS_H", "TWOMASS_Ks", "WISE_W1", "WISE_W2"], 0.022)
SEEDS = range(20)


def star(parallax, *magnitudes):
    given = {band: (value, error) for (band, error), value in zip(BANDS.items(), magnitudes, strict=True)}
    return given | {"parallax": parallax}


def log_evidence(observations, **options):
    return sl.fit_star(observations, seed=1, ess=3000, **options).log_evidence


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
    observations = star((17.494, 0.025), 18.33, 16.367, 15.046, 12.967, 12.327, 12.01, 11.797, 11.539)
    paired, alone = (log_evidence(observations, priors={"q": q}) for q in (["uniform", 0.4, 1], 0.0))
    # A fifth of stars are paired, at any mass ratio. Under 0.4 the companion is too light to show.
    share = special.expit(paired - alone + np.log(0.12 / 0.88))
    assert share > 0.08
    found = [np.mean(sl.fit_star(observations, seed=seed)["q"] > 0.4) for seed in SEEDS]
    assert np.mean(found) == pytest.approx(share, abs=0.015)  # since one fit in ten still finds only half of it


def test_the_chance_of_youth_stays_a_chance_for_an_impossible_star():
    for seed in range(8):
        assert 0 <= sl.fit_star({"teff": (2000, 10), "log_g": (8, 0.01)}, ess=50, seed=seed).figures["p_young"] <= 1


def test_a_bright_star_without_a_parallax_may_be_on_a_blue_loop():
    bands = ["Gaia_G_EDR3", "Gaia_BP_EDR3", "Gaia_RP_EDR3", "TWOMASS_J", "TWOMASS_Ks"]
    seen = {band: (value, 0.03) for band, value in zip(bands, [5.427, 5.697, 4.933, 4.437, 4.128], strict=True)}
    seen, options = seen | {"Av": 0.1}, {"raw_models": True, "error_floor": 0, "priors": {"feh": ["normal", 0, 0.15]}}
    above, below = (log_evidence(seen | {f"mass_{end}": 3}, **options) for end in ("min", "max"))
    share = special.expit(above - below)
    assert share > 0.3
    found = [np.mean(sl.fit_star(seen, seed=seed, **options)["mass"] > 3) for seed in SEEDS[:8]]
    assert found == pytest.approx([share] * len(found), abs=0.05)


def test_every_stage_of_evolution_gets_its_share_of_the_starts():
    """Left to chance, their number would vary as a Poisson count does, and a thin branch would often get none."""
    seen = {"Gaia_BP_EDR3": (5.444, 0.03), "Gaia_RP_EDR3": (4.951, 0.03), "TWOMASS_Ks": (4.506, 0.03)}
    target = sl.star_model(seen, raw_models=True).compile()
    space, rng = LatentSpace(target), np.random.default_rng(0)
    blocks = space.blocks()
    starts = (atlas_of(blocks).scatter(blocks, 100, rng) for _ in range(200))
    burning = [np.sum(space.to_parameters(z)[target.parameters.index("eep")] > 631) for z in starts]
    assert np.var(burning) < 0.15 * np.mean(burning)
