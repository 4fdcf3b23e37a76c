"""Looking for narrow peaks in a likelihood of which nothing is known.

A narrow peak has a small basin, where the density is still far below that of the peaks already found. What gives it
away is how sharply the density bends there. So probes follow closed curves, through the prior and around each known
peak, and scouts climb from the sharpest bends.
"""

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.base import Density
from starlord_like.samplers.builtin.proposal import Proposal

FAR_STEPS, NEAR_STEPS = 64, 32  # points on a curve through the prior, and on one around a peak
NEAR_WIDENING = 1.2
_BLOCK = 1 << 16


def sharpest_bends(
    density: Density, around: Proposal, steps: int, points: int, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Of about so many points on ellipses in the components: `count` of them, one to a row, and the curvature there."""
    angles = np.linspace(0, 2 * np.pi, steps, endpoint=False)
    circle, found = np.array([np.cos(angles), np.sin(angles)]), []
    for start in range(0, points, _BLOCK):
        which = rng.choice(len(around), min(_BLOCK, points - start) // steps + 1, p=around.weights)
        # Every point of such an ellipse is a draw from the component's normal.
        z = (
            around.means[which, :, None]
            + around.factors[which] @ rng.standard_normal((len(which), density.size, 2)) @ circle
        )
        log_density = density.log_density(z.transpose(1, 0, 2).reshape(density.size, -1)).reshape(-1, steps)
        bends = 2 * log_density - np.roll(log_density, 1, axis=1) - np.roll(log_density, -1, axis=1)
        bends[~np.isfinite(bends)] = 0
        curves, at = np.arange(len(which)), bends.argmax(axis=1)
        lengths = np.square(z[curves, :, at] - z[curves, :, at - 1]).sum(axis=1)
        found.append((z[curves, :, at], bends[curves, at], bends[curves, at] / lengths))
    places, bends, curvatures = map(np.concatenate, zip(*found, strict=True))
    # In the prior, steps differ much in length. Around peaks they go with each peak's width, as they should.
    sharpest = np.argsort(-(curvatures if len(around) == 1 else bends))[: min(count, np.count_nonzero(bends))]
    return places[sharpest], curvatures[sharpest]
