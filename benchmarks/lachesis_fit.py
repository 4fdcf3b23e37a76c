"""One offline MIST fit with astroLACHESIS, run by speed.py in that package's own environment."""

import json
import sys
import time

import numpy as np
from lachesis.fitter import Fitter
from lachesis.star import Star

NAMES = {
    "TWOMASS_J": "2MASS_J",
    "TWOMASS_H": "2MASS_H",
    "TWOMASS_Ks": "2MASS_Ks",
    "Gaia_G_DR2Rev": "GaiaDR2v2_G",
    "Tycho_B": "TYCHO_B_MvB",
    "Tycho_V": "TYCHO_V_MvB",
    "WISE_W1": "WISE_RSR_W1",
    "WISE_W2": "WISE_RSR_W2",
}

observations = json.loads(sys.argv[1])
parallax, error = observations["parallax"]
magnitudes = {theirs: tuple(observations[ours]) for ours, theirs in NAMES.items()}
fitter = Fitter()
fitter.star = Star(
    "star",
    0,
    0,
    magnitudes=magnitudes,
    plx=parallax,
    plx_e=error,
    Av=observations["Av_max"],
    offline=True,
    verbose=False,
)
fitter.grids, fitter.bma, fitter.verbose = ["mist"], False, False
fitter.setup = ["dynesty", 500, 0.5, "multi", "rwalk", 1, False]  # as its README has it, on one core
fitter.initialize()
fitter.fit()  # compiles
start = time.perf_counter()
log_weights = fitter.fit()["dynesty_results"].logwt
seconds = time.perf_counter() - start
weights = np.exp(log_weights - log_weights.max())
print(json.dumps([seconds, weights.sum() ** 2 / (weights @ weights)]))
