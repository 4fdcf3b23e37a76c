"""Whether draws pile up where a grid ends or has a hole."""

from collections import Counter

import numpy as np

from starlord_like.arrays import Array
from starlord_like.model.bound import BoundTarget
from starlord_like.posterior.records import Flag

# Each draw is nudged by this share of the difference between two others, which follows the posterior's shape.
NUDGE = 0.15
# About this share of the nudged draws leave the grid when it cuts a normal posterior one sigma from its peak.
MOST_FALLEN = 0.02


def edge_flag(target: BoundTarget, points: Array) -> Flag | None:
    if not target.constraining_lookups:
        return None
    count, places = points.shape[1], np.arange(points.shape[1])
    step = NUDGE * (points.take(places - 1, axis=1) - points.take(places - count // 2, axis=1))
    nudged, most = np.hstack([points + step, points - step]), MOST_FALLEN * 2 * count
    groups = [[*point, *outputs] for (_, point), outputs in target.constraining_lookups.items()]
    rows = target.fused(*(node for group in groups for node in group))(nudged)
    if np.count_nonzero(~np.isfinite(rows).all(axis=0)) <= most:
        return None

    # A point that the priors rule out has met a bound that the user chose.
    priors = target.fused(*(prior.log_pdf for prior in target.priors if prior.on_parameter))(nudged)
    alive, lookups = (priors > -np.inf).all(axis=0), np.split(rows, np.cumsum([len(group) for group in groups])[:-1])
    fallen: Counter[str] = Counter()
    for (grid, point), values in zip(target.constraining_lookups, lookups, strict=True):
        name = target.grid_name(grid)
        valid = np.isfinite(values[len(point) :]).all(axis=0)
        lost = np.flatnonzero(alive & ~valid)
        alive &= valid
        if not len(lost):
            continue
        for (axis, nodes), x in zip(grid.inputs.items(), values, strict=False):
            for side, end, is_past in (("lower", nodes[0], np.less), ("upper", nodes[-1], np.greater)):
                if end not in grid.natural_bounds.get(axis, ()):
                    fallen[f"the {side} end of {name}.{axis} ({end:.4g})"] += int(np.sum(is_past(x[lost], end)))
            lost = lost[(x[lost] >= nodes[0]) & (x[lost] <= nodes[-1])]
        if len(lost):
            where = ", ".join(
                f"{axis} = {np.median(x[lost]):.4g}" for axis, x in zip(grid.inputs, values, strict=False)
            )
            fallen[f"a hole in {name} near {where}"] += len(lost)
    if fallen.total() <= most:
        return None
    return Flag(
        "grid_edge",
        f"Draws pile up against {fallen.most_common(1)[0][0]}. The answer may lie beyond it, so the interval on "
        "that side is set by the grid and not by the data. Use a grid that reaches further, or quote a limit.",
    )
