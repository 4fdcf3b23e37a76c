"""Scattered points, or tracks at scattered points, resampled onto a grid that also tabulates its own errors."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing
from starlord_like.grid.contents import MISSES
from starlord_like.grid.importing.axes import Axis, count_nodes
from starlord_like.grid.importing.radial import best_method, interpolated, left_out_misses
from starlord_like.grid.importing.tracks import accuracy
from starlord_like.threads import one_blas_thread

LEAST_POINTS_PER_INPUT, MOST_POINTS, MOST_SCATTERED = 10, 200_000, 6
_NODES_PER_POINT, _LEAST_NODES, _MOST_VALUES = 100, 5000, 12_000_000
_LEAST_TRACK, _MOST_ALONG = 2.5, 600  # rows of a track, on average; and the common nodes along it
_MOST_MISS = 0.3  # the median, of an output's spread, past which the inputs do not determine it
_LOG_RANGE = 100  # an output that spans this factor is interpolated in its logarithm
# A node's error is the miss of one of the points around it, enlarged for what lookups between such nodes cancel.
_ERROR_NEIGHBOURS, _ERROR_FACTOR = 6, 1.5
_MOST_NAMED = 6


def resampled_points(
    axes: Mapping[str, Axis], outputs: Mapping[str, Array]
) -> tuple[dict[str, Array], dict[str, Array], list[str]]:
    """The inputs, outputs and notes. Tracks stay as they are along their length, and are interpolated between."""
    rows = {name: axis.nodes[axis.codes] for name, axis in axes.items()}
    along = _track_input(axes)
    across = [name for name in axes if name != along and len(axes[name].nodes) > 1]
    _, first, point_of = np.unique(
        np.array([axes[x].codes for x in across]), axis=1, return_index=True, return_inverse=True
    )
    _check_counts(len(first), across)
    is_log = {name: _is_even_in_log(rows[name][first]) for name in across}
    ends = {name: _scaled(axes[name].nodes[[0, -1]], is_log[name]) for name in across}
    points = np.transpose([(_scaled(rows[x][first], is_log[x]) - ends[x][0]) / np.ptp(ends[x]) for x in across])
    steps = _common_steps(axes[along].nodes) if along else np.zeros(1)
    logged = [np.fmax.reduce(x) > _LOG_RANGE * np.fmin.reduce(x) > 0 for x in outputs.values()]
    table = np.transpose([_scaled(x.astype(float), own) for x, own in zip(outputs.values(), logged, strict=True)])
    values = (_on_steps(table, point_of, rows[along], steps) if along else table[first]).reshape(len(first), -1)

    with one_blas_thread():
        some = values.reshape(len(first), len(steps), -1)[:, :: max(len(steps) // 6, 1)].reshape(len(first), -1)
        method = best_method(points, some)
        misses = left_out_misses(points, values, method)
        budget = min(max(_NODES_PER_POINT * len(first), _LEAST_NODES), _MOST_VALUES / values.shape[1])
        counts = np.maximum(method.stretch * (budget / method.stretch.prod()) ** (1 / len(across)), 4).astype(int)
        places = np.stack(np.meshgrid(*(np.linspace(0, 1, n) for n in counts), indexing="ij"), -1).reshape(
            -1, len(across)
        )
        cubes = interpolated(points, values, places, method)
        near = KDTree(points * method.stretch).query(places * method.stretch, _ERROR_NEIGHBOURS)[1]
        errors = misses[near[np.arange(len(near)), np.random.default_rng(0).integers(near.shape[1], size=len(near))]]

    inputs = {name: axis.nodes for name, axis in axes.items()} | ({along: steps} if along else {})
    for name, count in zip(across, counts, strict=True):
        low, high = axes[name].nodes[[0, -1]]
        inputs[name] = np.geomspace(low, high, count) if is_log[name] else np.linspace(low, high, count)
    order = [*across, *([along] if along else []), *(name for name in axes if name not in (*across, along))]

    def cube(flat: Array) -> Array:
        return flat.reshape([len(inputs[name]) for name in order]).transpose([order.index(name) for name in axes])

    result, shares, count = {}, {}, len(outputs)
    for i, name in enumerate(outputs):
        own, error = cube(cubes[:, i::count]), cube(np.nan_to_num(_ERROR_FACTOR * errors[:, i::count]))
        result[name] = np.exp(own) if logged[i] else own
        result[name + MISSES] = error * result[name] if logged[i] else error
        shares[name] = np.abs(misses[:, i::count] * (np.exp(values[:, i::count]) if logged[i] else 1))
    spreads = np.array(
        [np.nanmedian(np.abs(misses[:, i::count])) / (np.nanstd(table[:, i]) or 1) for i in range(count)]
    )
    if not (spreads < _MOST_MISS).any():
        raise InputError(
            f"the rows are scattered points in {listing(across)}, and those do not determine the outputs: a row "
            "left out cannot be predicted from the rest. Choose other --inputs, or compute more points."
        )
    what = f"{len(first):,} tracks" if along else f"{len(first):,} rows"
    notes = [
        f"The {what} lie at scattered points in {listing(across)}, and were resampled onto "
        f"{' × '.join(map(str, counts))} nodes. Left out in turn, they are predicted with these errors (median, 95th "
        f"percentile): {listing((_percentiles(name, x) for name, x in shares.items()), _MOST_NAMED)}. The outputs "
        f"NAME{MISSES} hold such errors, and a fit includes them where they matter.",
        _returned(inputs, result, rows, outputs),
    ]
    return inputs, {name: result[name] for name in [*outputs, *(x + MISSES for x in outputs)]}, notes


def independent_columns(columns: Mapping[str, Array]) -> list[str]:
    """The first columns, if none follows from those before it and the next does, as in a Sobol sample."""
    names, count = list(columns), len(next(iter(columns.values())))
    ranks = np.transpose([np.argsort(np.argsort(x, kind="stable")) / count for x in columns.values()])
    for size in range(1, min(len(names) - 1, MOST_SCATTERED) + 1):
        if len(np.unique(columns[names[size - 1]])) < count / 2 or count < LEAST_POINTS_PER_INPUT * (size + 1):
            break
        neighbours = KDTree(ranks[:, :size]).query(ranks[:2000, :size], [2])[1][:, 0]
        if np.abs(ranks[neighbours, size] - ranks[:2000, size]).mean() < 1 / 12:  # between random rows it is 1/3
            return names[:size] if size > 1 else []
    return []


def _track_input(axes: Mapping[str, Axis]) -> str:
    """The input that tells apart the many rows at each point of the others, if there is one."""
    counts = {name: count_nodes([axis for other, axis in axes.items() if other != name]) for name in axes}
    name = min(counts, key=counts.__getitem__)
    return name if len(axes) > 2 and _LEAST_TRACK * counts[name] <= len(axes[name].codes) else ""


def _check_counts(count: int, across: list[str]) -> None:
    if len(across) > MOST_SCATTERED or not LEAST_POINTS_PER_INPUT * len(across) <= count <= MOST_POINTS:
        raise InputError(
            f"the rows lie at {count:,} scattered points in {listing(across)}. Such points are interpolated in up to "
            f"{MOST_SCATTERED} inputs, from {LEAST_POINTS_PER_INPUT} for each input to {MOST_POINTS:,} in all. Choose "
            "other --inputs, or another number of points."
        )


def _scaled(values: Array, is_log: bool) -> Array:
    return np.log(values) if is_log else values


def _is_even_in_log(values: Array) -> bool:
    def unevenness(x: Array) -> float:
        return float(np.abs((np.sort(x) - x.min()) / np.ptp(x) - np.linspace(0, 1, len(x))).max())

    return bool(values.min() > 0) and 2 * unevenness(np.log(values)) < unevenness(values)


def _common_steps(nodes: Array) -> Array:
    return nodes[np.unique(np.linspace(0, len(nodes) - 1, _MOST_ALONG).round().astype(int))]


def _on_steps(table: Array, track: Array, along: Array, steps: Array) -> Array:
    """Shaped (track, step, output), with holes outside each track's own range."""
    order = np.lexsort((along, track))
    tracks = np.split(order, np.flatnonzero(np.diff(track[order])) + 1)
    lines = [[np.interp(steps, along[own], x, np.nan, np.nan) for x in table[own].T] for own in tracks]
    return np.transpose(lines, (0, 2, 1))


def _percentiles(name: str, misses: Array) -> str:
    known = misses[np.isfinite(misses)]
    return "{} {:.2g}, {:.2g}".format(name, *np.percentile(known, [50, 95])) if len(known) else f"{name} unknown"


def _returned(
    inputs: Mapping[str, Array], cubes: Mapping[str, Array], rows: Mapping[str, Array], outputs: Mapping[str, Array]
) -> str:
    worst, lost, places = 0.0, 0, np.transpose(list(rows.values()))
    for name, values in outputs.items():
        misses = np.abs(RegularGridInterpolator(tuple(inputs.values()), cubes[name])(places) - values)
        lost = max(lost, int(np.sum(np.isnan(misses) & np.isfinite(values))))
        if (span := np.fmax.reduce(values) - np.fmin.reduce(values)) > 0:
            worst = max(worst, np.fmax.reduce(misses, initial=0) / span)
    return f"Lookups return the file's rows {accuracy(worst)}" + (f", but for {lost:,} beside holes." if lost else ".")
