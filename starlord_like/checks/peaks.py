"""Whether a posterior has several peaks, and where."""

from dataclasses import dataclass

import numpy as np

from starlord_like.arrays import Array
from starlord_like.posterior.records import Flag, Peak

LEAST_WEIGHT = 0.05
DEEPEST_VALLEY = 0.35  # two peaks are separate if the density between them falls to this share of the lower
_BINS = 48
_CLEAR_DIP = 3  # in standard errors of the rim
_SAME_STORY = 0.99  # the correlation past which two quantities say the same


@dataclass(frozen=True)
class Split:
    parameter: str  # along which they are most clearly apart
    membership: Array  # the peak of each draw


def find_peaks(draws: dict[str, Array], ess: float) -> Split | None:
    valleys = {name: _valleys(values, ess) for name, values in draws.items()}
    name = max(valleys, key=lambda key: sum(1 - depth for depth, _ in valleys[key]))
    if not valleys[name]:
        return None
    return Split(name, np.searchsorted(sorted(place for _, place in valleys[name]), draws[name]))


def describe_peaks(peaks: Split, quantities: dict[str, Array]) -> tuple[Flag, list[Peak]]:
    """The flag, and each peak's weight and the medians of its quantities, heaviest first."""
    table = np.array(list(quantities.values()))
    members = sorted((peaks.membership == peak for peak in np.unique(peaks.membership)), key=np.sum, reverse=True)
    medians = np.array([np.sort(table[:, member], axis=1)[:, member.sum() // 2] for member in members])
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


def _valleys(values: Array, ess: float) -> list[tuple[float, float]]:
    """The depth and place of each clear dip in a histogram that has enough weight on both sides."""
    ordered = np.sort(values)
    edges = np.linspace(ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100], _BINS + 1)
    below = np.searchsorted(ordered, edges) / len(ordered)
    heights = np.convolve(np.diff(below), [0.25, 0.5, 0.25], "same") * min(ess, len(ordered))

    def split(start: int, end: int) -> list[tuple[float, float]]:
        part, middle = heights[start:end], (below[start:end] + below[start + 1 : end + 1]) / 2
        rim = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
        heavy = np.minimum(middle - below[start], below[end] - middle) > LEAST_WEIGHT
        depths = np.where(heavy & (rim - part > _CLEAR_DIP * np.sqrt(rim)), part / rim, 1)
        at = start + int(depths.argmin())
        if depths.min() >= DEEPEST_VALLEY:
            return []
        return [*split(start, at), (float(depths.min()), float(edges[at : at + 2].mean())), *split(at + 1, end)]

    return split(0, _BINS)
