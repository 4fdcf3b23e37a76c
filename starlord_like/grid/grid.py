"""The `Grid`: outputs tabulated on the product of its input axes."""

import copy
import hashlib
import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from starlord_like.arrays import Array
from starlord_like.errors import InputError, listing, require_known, unknown
from starlord_like.files import PathLike
from starlord_like.grid.contents import MISSES, MOST_INPUTS, GridContents, check_shape
from starlord_like.grid.layout import Columns, Layout
from starlord_like.grid.lookup import Lookup
from starlord_like.grid.names import check_name
from starlord_like.grid.netcdf import write_grid
from starlord_like.grid.ranges import Ranges

if TYPE_CHECKING:
    from scipy.interpolate import RegularGridInterpolator

    from starlord_like.grid.importing.columns import Choice


class Grid:
    """A model tabulated on a rectangular grid, interpolated multilinearly.

    Args:
        inputs: The nodes of each axis, strictly increasing or decreasing, at any spacing.
        outputs: Arrays with one dimension per input, in which NaN marks a hole. A function that returns
            such an array is called only when the output is needed.
        name: What a model calls the grid.
        derived: Expressions for further values. A bare name in them is one of this grid's own.
        mappings: The expression that feeds an input, where that is not the parameter of the same name.
        units: Units by name, for tables and plots.
        natural_bounds: By input, the ends of its axis at which nature ends too, as a fraction does at 0 and 1.
            Draws that pile up there are not flagged.
        citations: Whom to credit, as text or BibTeX.
        notes: Anything else that a user of the grid should know.
    """

    def __init__(
        self,
        inputs: Mapping[str, ArrayLike],
        outputs: Mapping[str, ArrayLike | Callable[[], ArrayLike]],
        *,
        name: str = "grid",
        derived: Mapping[str, str] | None = None,
        mappings: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        natural_bounds: Mapping[str, Sequence[float]] | None = None,
        citations: str = "",
        notes: str = "",
    ) -> None:
        if not 1 <= len(inputs) <= MOST_INPUTS or not outputs:
            raise InputError(
                f"a grid needs 1 to {MOST_INPUTS} inputs and at least one output, not {len(inputs)} and {len(outputs)}."
            )
        axes = {key: _checked_axis(key, nodes) for key, nodes in inputs.items()}
        self._order = tuple(slice(None, None, -1 if axis[0] > axis[-1] else 1) for axis in axes.values())
        self.inputs = {key: axis[order] for (key, axis), order in zip(axes.items(), self._order, strict=True)}
        self.shape = tuple(len(axis) for axis in axes.values())
        check_shape(self.shape)
        self.outputs = tuple(outputs)
        self.name = name
        self.derived = dict(derived or {})
        self.mappings = dict(mappings or {})
        self.units = dict(units or {})
        self.natural_bounds = {key: self._checked_ends(key, ends) for key, ends in (natural_bounds or {}).items()}
        self.citations = citations
        self.notes = notes
        self.path: Path | None = None
        self._check_names()
        self._sources = {
            key: source if callable(source) else partial(np.asarray, self._checked_values(key, source).copy())
            for key, source in outputs.items()
        }
        self.layout = Layout(list(self.inputs.values()), self.outputs, self.__getitem__)

    @staticmethod
    def load(source: PathLike) -> Grid:
        """Open a grid file, or find a grid by name. Outputs are read when they are first needed."""
        from starlord_like.grid.finding import find_grid

        # Fits share the grid that was found, so the caller gets one of their own. What has been read is shared.
        grid = copy.copy(find_grid(source))
        vars(grid).update({key: dict(item) for key, item in vars(grid).items() if isinstance(item, dict)})
        return grid

    @staticmethod
    def from_table(source: Any, inputs: Choice = None, outputs: Choice = None, **options: Any) -> Grid:
        """Build a grid from one or more files, a DataFrame, an astropy table or an xarray dataset.

        `inputs` and `outputs` list columns, or map new names to columns. Without them, the columns that form
        a grid are worked out. `notes` of the result says what was done. For the options, see docs/grids.md.
        """
        from starlord_like.grid.importing.importer import import_grid
        from starlord_like.stars.formats.published import read_known_format

        return Grid(**vars(import_grid(read_known_format, source, inputs, outputs, **options)))

    def save(
        self, path: PathLike, *, compress: bool = False, chunks: tuple[int, ...] | None = None, overwrite: bool = False
    ) -> None:
        """Write the grid as netCDF-4. Replacing a file that is not a grid as it was saved takes `overwrite`.

        `chunks` is the shape of the blocks that are stored, and compressed, together.
        """
        outputs = {name: partial(self.__getitem__, name) for name in self.outputs}
        facts = self.name, self.derived, self.mappings, self.units, self.natural_bounds, self.citations, self.notes
        write_grid(
            GridContents(self.inputs, outputs, *facts), path, compress=compress, chunks=chunks, overwrite=overwrite
        )

    @property
    def names(self) -> tuple[str, ...]:
        """Inputs, outputs and derived values."""
        return (*self.inputs, *self.outputs, *self.derived)

    def __contains__(self, name: object) -> bool:
        return name in self._sources or name in self.inputs or name in self.derived

    def __getitem__(self, name: str) -> Array:
        """The nodes of an input, or the tabulated values of an output, read-only."""
        if name in self.inputs:
            return self.inputs[name]
        if name in self.derived:
            raise InputError(f"{name} is a derived value, which only a model evaluates: use g.{self.name}.{name}.")
        if name not in self._sources:
            raise unknown(f"output of {self.name}", name, self.outputs)
        values = self._checked_values(name, self._sources[name]())[self._order]
        values.flags.writeable = False
        return values

    def __call__(self, *points: ArrayLike, outputs: str | Sequence[str] | None = None, **named: ArrayLike) -> Any:
        """Interpolate at points given by position or by name. They broadcast like NumPy arrays.

        Returns a dict of arrays, or one array if `outputs` is one name. Off the grid the value is NaN.
        """
        if len(points) + len(named) != len(self.inputs) or set(named) != set(list(self.inputs)[len(points) :]):
            raise InputError(f"{self.name} takes one value for each of {listing(self.inputs, MOST_INPUTS)}.")
        given = [*points, *(named[key] for key in list(self.inputs)[len(points) :])]
        try:
            arrays = np.broadcast_arrays(*(_unmasked(values) for values in given))
        except (TypeError, ValueError) as error:
            raise InputError(f"the inputs must be numbers whose shapes broadcast together: {error}") from error
        names = self._chosen(outputs)
        rows = self.lookup(names)(*(array.reshape(-1) for array in arrays))
        values = dict(zip(names, rows.reshape(len(names), *arrays[0].shape), strict=True))
        return values[outputs] if isinstance(outputs, str) else values

    def interpolator(self, outputs: str | Sequence[str] | None = None) -> RegularGridInterpolator:
        """SciPy's interpolator of one output, or of several stacked along a last dimension."""
        from scipy.interpolate import RegularGridInterpolator

        values = np.stack([self[name] for name in self._chosen(outputs)], axis=-1, dtype=float)
        values = values[..., 0] if isinstance(outputs, str) else values
        return RegularGridInterpolator(tuple(self.inputs.values()), values, bounds_error=False)

    def lookup(self, outputs: Sequence[str], slopes_along: Sequence[str | None] = ()) -> Lookup:
        """The fast path: a function of 1-D inputs that returns each output, or its slope along an input, as a row."""
        return self.layout.lookup(self._choice(outputs, slopes_along))

    def ranges(self, outputs: Sequence[str], slopes_along: Sequence[str | None] = ()) -> Ranges:
        """Bounds on the same values within boxes of the inputs."""
        return self.layout.ranges(self._choice(outputs, slopes_along))

    def misses_of(self, output: str) -> str | None:
        """The output that tabulates this one's errors, in a grid that was made from scattered points."""
        return name if (name := f"{output}{MISSES}") in self._sources else None

    def checksum(self, outputs: Iterable[str] | None = None) -> str:
        """SHA-256 of the axes, expressions and these outputs, whatever file they came from."""
        digest = hashlib.sha256(repr((sorted(self.derived.items()), sorted(self.mappings.items()))).encode())
        for name, nodes in self.inputs.items():
            digest.update(name.encode() + hashlib.sha256(nodes.tobytes()).digest())
        for name in sorted(self.outputs if outputs is None else outputs):
            digest.update(name.encode() + self.layout.digest(name))
        return digest.hexdigest()

    def __repr__(self) -> str:
        axes = ", ".join(f"{name}[{len(nodes)}]" for name, nodes in self.inputs.items())
        return f"<Grid {self.name}: {axes} -> {listing(self.outputs)}>"

    def _repr_html_(self) -> str:
        rows = [(name, f"{len(x)} nodes from {x[0]:g} to {x[-1]:g}") for name, x in self.inputs.items()]
        rows += [("outputs", listing(self.outputs, 60)), *self.derived.items()]
        cells = "".join(f"<tr><th>{html.escape(a)}</th><td>{html.escape(b)}</td></tr>" for a, b in rows)
        return f"<table><caption>Grid {html.escape(self.name)}</caption>{cells}</table>"

    def _chosen(self, outputs: str | Sequence[str] | None) -> Sequence[str]:
        return self.outputs if outputs is None else [outputs] if isinstance(outputs, str) else outputs

    def _choice(self, outputs: Sequence[str], slopes_along: Sequence[str | None]) -> Columns:
        for name in slopes_along:
            if name is not None and len(self.inputs[name]) == 1:
                raise InputError(f"{self.name} has no slope along {name}, which has a single node.")
        if inputs := [name for name in outputs if name in self.inputs]:
            raise InputError(f"{inputs[0]} is an input of {self.name}. Its outputs are {listing(self.outputs)}.")
        axes = [-1 if name is None else list(self.inputs).index(name) for name in slopes_along or [None] * len(outputs)]
        return tuple(outputs), tuple(axes)

    def _checked_values(self, name: str, source: ArrayLike) -> Array:
        values = np.ma.asanyarray(source) if isinstance(source, list | tuple) else np.asanyarray(source)
        if values.dtype.kind not in "fiub":
            raise InputError(f"output {name} must hold real numbers, not {values.dtype}.")
        if values.shape != self.shape:
            raise InputError(
                f"output {name} has shape {values.shape}, but the inputs ({listing(self.inputs)}) need "
                f"{self.shape}. With numpy.meshgrid, pass indexing='ij'."
            )
        single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
        values = np.asarray(np.ma.filled(values.astype(np.float32 if single else float, copy=False), np.nan))
        infinite = np.isinf(values)
        return np.where(infinite, np.nan, values) if infinite.any() else values

    def _checked_ends(self, name: str, ends: Sequence[float]) -> tuple[float, ...]:
        require_known("input in natural_bounds", [name], self.inputs)
        low, high = self.inputs[name][[0, -1]]
        if not set(np.ravel(ends)) <= {low, high}:
            raise InputError(f"a natural bound of {name} must be an end of its axis, {low} or {high}, not {ends}.")
        return tuple(map(float, np.ravel(ends)))

    def _check_names(self) -> None:
        seen = set()
        for name in self.names:
            check_name(name)
            if name in seen:
                raise InputError(f"{name} is used twice among the inputs, outputs and derived values.")
            seen.add(name)
        check_name(self.name)
        require_known("input in mappings", self.mappings, self.inputs)
        for name, text in (*self.derived.items(), *self.mappings.items(), *self.units.items()):
            if not isinstance(text, str):
                raise InputError(f"the expression or unit of {name} must be text, not {text!r}.")


def _unmasked(values: ArrayLike) -> Array:
    """Numbers, with NaN for those that are masked."""
    return np.where(np.ma.getmask(values), np.nan, np.asarray(values, float))


def _checked_axis(name: str, nodes: ArrayLike) -> Array:
    try:
        axis = _unmasked(nodes)
    except (TypeError, ValueError) as error:
        raise InputError(f"input {name} must hold numbers: {error}") from error
    if axis.ndim != 1 or not len(axis) or not np.isfinite(axis).all():
        raise InputError(f"input {name} must be a 1-D array of finite numbers, with at least one node.")
    if float(axis.max()) - float(axis.min()) == np.inf:
        raise InputError(f"input {name} spans more than a number can hold. Give it in a larger unit.")
    steps = np.diff(axis)
    if not ((steps > 0).all() or (steps < 0).all()):
        raise InputError(f"the nodes of input {name} must be in order and distinct. Sort them, with the outputs.")
    axis.flags.writeable = False
    return axis
