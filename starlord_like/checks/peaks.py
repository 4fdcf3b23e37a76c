"""Whether a posterior has several peaks, and where."""

from dataclasses import dataclass

import numpy as np

from starlord_like.arrays import Array
from starlord_like.posterior.records import Flag, Peak

LEAST_WEIGHT = 0.05
DEEPEST_VALLEY = 0.35  # two peaks are separate if the density between them falls to this share of the lower
_BINS = 48
_EDGES = np.linspace(0, 1, _BINS + 1)
_CLEAR_DIP = 3  # in standard errors of the rim
_SAME_STORY = 0.99  # the correlation past which two quantities say the same


@dataclass(frozen=True)
class Split:
    parameter: str  # along which they are most clearly apart
    membership: Array  # the peak of each draw


def find_peaks(draws: dict[str, Array], ess: float) -> Split | None:
    ordered = np.sort(list(draws.values()))
    count = ordered.shape[1]
    low, high = ordered[:, count // 100, None], ordered[:, -1 - count // 100, None]
    edges = low + (high - low) * _EDGES
    edges[:, -1:] = np.nextafter(high, np.inf)  # so that a spike of equal draws at the top counts
    below = np.array([row.searchsorted(places) for row, places in zip(ordered, edges, strict=True)]) / count
    shares = np.zeros((len(edges), _BINS + 2))
    shares[:, 1:-1] = below[:, 1:] - below[:, :-1]
    heights = (shares[:, :-2] + 2 * shares[:, 1:-1] + shares[:, 2:]) * (min(ess, count) / 4)
    if _depths(heights, below).min() >= DEEPEST_VALLEY:
        return None
    valleys = {name: _valleys(*own) for name, *own in zip(draws, heights, below, edges, strict=True)}
    name = max(valleys, key=lambda key: sum(1 - depth for depth, _ in valleys[key]))
    return Split(name, np.searchsorted(sorted(place for _, place in valleys[name]), draws[name]))


def describe_peaks(peaks: Split, quantities: dict[str, Array]) -> tuple[Flag, list[Peak]]:
    """The flag, and each peak's weight and the medians of its quantities, heaviest first."""
    table = np.array(list(quantities.values()))
    members = sorted((peaks.membership == peak for peak in np.unique(peaks.membership)), key=np.sum, reverse=True)
    medians = np.array([_medians(table.compress(member, axis=1)) for member in members])
    described = [
        Peak(float(member.mean()), dict(zip(quantities, row.tolist(), strict=True)))
        for member, row in zip(members, medians, strict=True)
    ]
    # Name the peaks by quantities that tell them apart, but not by two that say the same.
    differing = np.flatnonzero(np.ptp(medians, axis=0) > table.std(axis=1))
    distinct = [i for i in differing[1:] if abs(np.corrcoef(table[differing[0]], table[i])[0, 1]) < _SAME_STORY][:1]
    shown = list(dict.fromkeys([*(list(quantities)[i] for i in (*differing[:1], *distinct)), peaks.parameter]))
    places = (
        f"{peak.weight:.0%} at {', '.join(f'{name} = {peak.location[name]:.4g}' for name in shown)}"
        for peak in described
    )
    message = (
        f"The posterior has {len(members)} peaks: {'; '.join(places)}. A median between peaks misleads: look at "
        "the corner plot and quote each peak, or add a measurement that tells them apart."
    )
    return Flag("multimodal", message), described


def _medians(table: Array) -> Array:
    return np.partition(table, middle := table.shape[1] // 2)[:, middle]


def _valleys(heights: Array, below: Array, edges: Array) -> list[tuple[float, float]]:
    """The depth and place of each clear dip in a histogram. `below` is the share of the draws below each edge."""
    depths = _depths(heights, below)
    if depths.min(initial=1) >= DEEPEST_VALLEY:
        return []
    at = int(depths.argmin())
    before = _valleys(heights[:at], below[: at + 1], edges[: at + 1])
    after = _valleys(heights[at + 1 :], below[at + 1 :], edges[at + 1 :])
    return [*before, (float(depths[at]), float(edges[at : at + 2].mean())), *after]


def _depths(heights: Array, below: Array) -> Array:
    """Each bin's height against the lower of its rims. It is 1 unless the dip is clear, with weight on both sides."""
    rim = np.minimum(np.maximum.accumulate(heights, -1), np.maximum.accumulate(heights[..., ::-1], -1)[..., ::-1])
    middle = (below[..., :-1] + below[..., 1:]) / 2
    heavy = np.minimum(middle - below[..., :1], below[..., -1:] - middle) > LEAST_WEIGHT
    return np.where(heavy & (rim - heights > _CLEAR_DIP * np.sqrt(rim)), heights / rim, 1)
