"""The listed stars in their diagram: in order, in bins of magnitude, and with the density of those that do not belong.

No list is complete, and no cluster keeps its mass function. So each star's likelihood is that of its place *within* its
bin, and the numbers in the bins say nothing. Only the brightest bin is wide, since the counts there tell the age.
"""

import copy
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array, Values
from starlord_like.stars.clusters.kernel import MOST_STAR_REACH, REACH, SPREAD_REACH, place_blobs, sum_densities
from starlord_like.stars.clusters.members import Members
from starlord_like.stars.clusters.parallaxes import fitted_parallaxes

MOST_FITTED = 2000  # stars
_NARROWEST, _WIDEST, _MARGIN = 0.1, 0.6, 0.05  # mag
_FULL_BIN = 80  # members
_TOP_SHARE, _TOP_COUNTS, _LEAST_TOP_WIDTH = 0.1, (15, 150), 3.0  # of the members, in number, and in mag
_BUCKETS_PER_MAG = 50
_NEAR_WIDTH, _BROAD_WIDTH = 0.08, 0.25  # of the field's colours
_FIELD_DEPTH, _FIELD_RISE = 0.5, 0.5  # in mag, and in the log of its numbers for each mag
_WIDTH_LEVELS = 0.02, 0.3, 1.0  # the shares of the stars that are brighter than where the width is free


class Placed(NamedTuple):
    """Blobs with the stars that each reaches."""

    blobs: Array
    reaches: Array
    scales: Array  # each star's chance of being a member beforehand, over the blobs' weight in its bin
    outside: Array  # its density as none, times the chance of that


class Diagram:
    """`rows` are the places in the table of the stars that are fitted, from bright to faint."""

    def __init__(self, members: Members, error_floor: float) -> None:
        rows = np.flatnonzero(members.is_fitted)
        membership, magnitude = np.nan_to_num(members.membership[rows], nan=1.0), members.magnitude[rows]
        variances = np.square([members.magnitude_err[rows], members.colour_err[rows]]) + error_floor**2 * np.array(
            [[1], [2]]
        )
        self.parallaxes = fitted_parallaxes(members.parallax[rows], members.parallax_err[rows], membership)
        if self.parallaxes:
            membership, magnitude = self.parallaxes.membership, magnitude - self.parallaxes.offsets
            variances[0] += self.parallaxes.variances
        order = np.argsort(magnitude, kind="stable")
        self.rows, self.membership = rows[order], membership[order]
        self.stars = np.ascontiguousarray(np.array([magnitude, members.colour[rows], *variances])[:, order])
        magnitude = self.stars[0]
        levels = np.cumsum(self.membership + 1e-9)
        self.width_knots = np.interp(np.multiply(_WIDTH_LEVELS, levels[-1]), levels, magnitude) + np.array(
            [-0.1, 0, 0.1]
        )
        self.span = magnitude[[0, -1]] + np.array([-_MARGIN, _MARGIN])
        self._edges = _bin_edges(magnitude, levels, self.span)
        self._bins = np.searchsorted(self._edges, magnitude)
        self.field = self._field_density()
        self._index()

    def thinned(self) -> Diagram:
        """With the fullest bins cut down evenly. More stars would only resolve the faults of the models."""
        if len(self.rows) <= MOST_FITTED:
            return self
        bins = np.split(np.arange(len(self.rows)), np.flatnonzero(np.diff(self._bins)) + 1)
        counts = np.array([len(own) for own in bins])
        most = int(np.searchsorted(np.minimum(counts, np.arange(MOST_FITTED)[:, None]).sum(axis=1), MOST_FITTED))
        kept = np.concatenate(
            [own[np.linspace(0, len(own) - 1, min(len(own), most)).round().astype(int)] for own in bins]
        )
        fewer = copy.copy(self)
        for name in ("rows", "membership", "stars", "field", "_bins"):
            setattr(fewer, name, getattr(self, name).take(kept, axis=-1))
        fewer._index()
        return fewer

    def _index(self) -> None:
        """Which stars and bins lie near each magnitude."""
        magnitude = self.stars[0]
        self._origin = self.span[0] - MOST_STAR_REACH
        buckets = np.arange(self._origin, self.span[1] + MOST_STAR_REACH + 0.1, 1 / _BUCKETS_PER_MAG)
        reach = np.minimum(REACH * np.sqrt(self.stars[2]), MOST_STAR_REACH)
        first = np.searchsorted(np.maximum.accumulate(magnitude + reach), buckets)
        past = np.searchsorted(np.minimum.accumulate((magnitude - reach)[::-1])[::-1], buckets + 1 / _BUCKETS_PER_MAG)
        self._windows = np.array([first, np.searchsorted(self._edges, buckets - SPREAD_REACH), past])
        middles, variances = (np.bincount(self._bins, x) / np.fmax(np.bincount(self._bins), 1) for x in self.stars[::2])
        self._variances = np.interp(buckets, middles[filled := np.unique(self._bins)], variances[filled])

    def placed(self, blobs: Array, field_share: Values) -> Placed:
        reaches, totals = np.zeros((2, *blobs.shape[1:]), np.int32), np.zeros((blobs.shape[1], len(self._edges)))
        place_blobs(
            blobs, self._windows, self._variances, self._origin, float(_BUCKETS_PER_MAG), self._edges, reaches, totals
        )
        scales = ((1 - field_share) / (totals + 1e-30)).take(self._bins, axis=1)
        scales *= self.membership
        return Placed(blobs, reaches, scales, self.field - (1 - field_share) * (self.membership * self.field))

    def densities(self, placed: Placed, shifts: Array, blurs: Array | None = None) -> Array:
        """Those of `sum_densities` within each star's bin, if the sequence is so much redder and wider there."""
        sums, blurs = np.empty((3, *shifts.shape)), np.zeros_like(shifts) if blurs is None else blurs
        sum_densities(placed.blobs, placed.reaches, self.stars, shifts, blurs, placed.scales, sums)
        return sums

    def _field_density(self) -> Array:
        """Field stars and bad measurements lie near the sequence, broadly around it, or anywhere."""
        from scipy import stats

        (magnitude, colour), numbers = self.stars[:2], np.unique(self._bins)
        middles = np.array([np.median(self.stars[:2, self._bins == number], axis=1) for number in numbers]).T
        ridge, brighter, fainter = (np.interp(magnitude + x, *middles) for x in (0, -_FIELD_DEPTH, _FIELD_DEPTH))
        near = stats.t.pdf(colour, 4, ridge, np.hypot((fainter - brighter) / 2, _NEAR_WIDTH))
        widths = np.zeros(len(self._edges))
        widths[numbers] = [1.5 * np.median(np.abs(colour - ridge)[self._bins == number]) for number in numbers]
        around = stats.t.pdf(colour, 4, ridge, np.maximum(widths[self._bins], _BROAD_WIDTH))
        low, high = self._edges[self._bins - 1], self._edges[self._bins]
        along = _FIELD_RISE * np.exp(_FIELD_RISE * (magnitude - high)) / -np.expm1(_FIELD_RISE * (low - high))
        return along * (near + around + 1 / (np.ptp(colour) + 4 * _BROAD_WIDTH)) / 3


def _bin_edges(magnitudes: Array, levels: Array, span: Array) -> Array:
    """`levels` counts the members down to each magnitude. A full bin is narrow, or its slope would count."""
    top = np.interp(min(np.clip(_TOP_SHARE * levels[-1], *_TOP_COUNTS), levels[-1] / 2), levels, magnitudes)
    edges = [span[0], max(top, span[0] + _LEAST_TOP_WIDTH)]
    while edges[-1] < span[1] - _NARROWEST:
        is_full_at = np.interp(np.interp(edges[-1], magnitudes, levels) + _FULL_BIN, levels, magnitudes, right=np.inf)
        edges.append(np.clip(is_full_at, edges[-1] + _NARROWEST, edges[-1] + _WIDEST))
    return np.array([*edges[:-1], span[1]])
