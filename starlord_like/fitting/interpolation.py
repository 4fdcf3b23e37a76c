"""Choosing between multilinear and smooth lookups, by what the difference does to the result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.checks.interpolation import Source, has_suspects, possible_shifts
from starlord_like.errors import listing
from starlord_like.fitting.grid_errors import Moved, moved_by_errors
from starlord_like.fitting.sampling import sample_target
from starlord_like.fitting.settings import Settings
from starlord_like.model.binding import TargetCache
from starlord_like.model.bound import BoundTarget
from starlord_like.model.smooth_resolver import RESAMPLING, ErringResolver, SmoothResolver
from starlord_like.posterior.records import Flag
from starlord_like.posterior.rounding import rounded
from starlord_like.samplers.base import Progress, Sample

MOST_SHIFT = 0.5  # sigma, up to which the multilinear result stands
WORTH_TRYING = 0.35  # sigma, by the quick estimate
_LEVELS = np.linspace(0.16, 0.84, 9)
_MOST_NAMED = 4
_JUDGED_DRAWS = 500


class Smooth(NamedTuple):
    """A fit with smooth lookups. Each draw of the `sample` is its own point."""

    sample: Sample
    moved: Moved

    def quantities(self, points: Array) -> dict[str, Array]:
        target = self.moved.target
        quantities = target.quantities(points, target.outputs_at(points))
        return {name: row for name, row in quantities.items() if name in target.origins or name in target.outputs}


class _Change(NamedTuple):
    shift: float
    blur: float
    sigmas: float  # both together, against the multilinear fit's error


def smooth_fit(target: BoundTarget, settings: Settings, progress: Progress) -> Smooth:
    compiled = target.graph.once(TargetCache, TargetCache)
    sample, points = sample_target(compiled.bind(target.model, SmoothResolver), settings, progress)
    with np.errstate(all="ignore"):
        draws, rng = points.take(sample.draws.reshape(-1), axis=1), np.random.default_rng([settings.seed, 1])
        moved = moved_by_errors(compiled.bind(target.model, ErringResolver), draws, rng)
    return Smooth(replace(sample, draws=np.arange(sample.draws.size).reshape(sample.draws.shape)), moved)


def suspected_shifts(
    target: BoundTarget, points: Array, sample: Sample, draws: Mapping[str, Array]
) -> dict[Source, dict[str, float]]:
    """Empty unless the errors might matter."""
    if not has_suspects(target):
        return {}
    with np.errstate(all="ignore"):
        shifts = possible_shifts(target, points.take(_some(sample.draws), axis=1), _spreads(draws))
    total = np.sqrt(np.square([list(row.values()) for row in shifts.values()]).sum(axis=0))
    return shifts if np.max(total, initial=0) > WORTH_TRYING else {}


def coarse_flag(
    draws: Mapping[str, Array], smooth: Smooth, suspects: Mapping[Source, Mapping[str, float]]
) -> Flag | None:
    """None if the multilinear `draws` are as good as those of the smooth fit."""
    before, after = map(smooth.quantities, (smooth.moved.exact, smooth.moved.points))
    changes = {}
    for name, spread in _spreads(draws).items():
        shift = np.mean(np.nanquantile(before[name], _LEVELS) - np.nanquantile(draws[name], _LEVELS))
        blur = np.nanquantile(np.abs(after[name] - before[name]), 0.68)
        changes[name] = _Change(float(shift), float(blur), float(np.hypot(shift, blur) / spread))
    moved = sorted((name for name in changes if changes[name].sigmas > MOST_SHIFT), key=lambda x: -changes[x].sigmas)
    if not moved:
        return None
    weights = {source: max(row.get(name, 0) for name in moved) for source, row in suspects.items()}
    sources = [x for x in sorted(weights, key=lambda x: -weights[x]) if weights[x] >= max(weights.values()) / 2]
    needs = (
        f"{x.grid} needs more points" if x.along == RESAMPLING else f"{x.grid} should be finer along {x.along}"
        for x in sources
    )
    return Flag(
        "coarse_grid",
        f"Straight lines between the grid's nodes are not good enough for these data. Curves move "
        f"{listing((_in_words(name, changes[name]) for name in moved), _MOST_NAMED)}. The result includes this "
        f"correction and its uncertainty. For a tighter one, {listing(needs)}.",
        tuple(f"{x.grid}.{x.along}" for x in sources),
    )


def _some(draws: Array) -> Array:
    return draws.reshape(-1)[:: max(draws.size // _JUDGED_DRAWS, 1)]


def _spreads(draws: Mapping[str, Array]) -> dict[str, float]:
    """Of the quantities that vary."""
    ordered = np.sort(np.array([_some(row) for row in draws.values()]), axis=1)
    low, high = ordered[:, (np.array([0.16, 0.84]) * ordered.shape[1]).astype(int)].T
    return {name: (b - a) / 2 for name, a, b in zip(draws, low, high, strict=True) if b - a > 1e-9 * abs(b)}


def _in_words(name: str, change: _Change) -> str:
    numbers = rounded(change.shift, max(change.blur, 0.1 * abs(change.shift)))
    error = rounded(change.blur, max(change.blur, 0.1 * abs(change.shift)))
    sign = "+" if change.shift > 0 else ""
    return f"{name} by {sign}{numbers.value}{numbers.suffix} ± {error.value}{error.suffix} ({change.sigmas:.1f} sigma)"
