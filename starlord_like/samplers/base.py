"""What every sampler is given, and what it returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Protocol

from starlord_like.arrays import Array
from starlord_like.errors import FitError

DEFAULT_ESS = 2000
DEAR = 1_000_000  # operations for a point, from which a sampler spends as few points as it can
REACH_OF_SEARCH = ("blocks", "proved", "least_basin")  # the diagnostics that say what may have been missed


class Blocked(Protocol):
    """What a density tells of whole blocks of its `boxed` coordinates. `coordinates.blocks` has the idea."""

    boxed: list[int]
    free: list[int]
    spanned: list[int]  # the boxed ones among the density's coordinates, which may be fewer than the blocks'
    is_whole: bool  # whether that takes in every factor of the density
    is_bundled: bool  # whether the boxed coordinates feed our own grids, on which the atlas is known to be enough
    is_narrowed: bool  # whether a measurement shapes one of those coordinates, so that the blocks serve no other object
    identity: Hashable  # equal where the bounds are
    operations: int

    def at_point(self, z: Array, /) -> Array:
        """At values of the boxed coordinates: the log of the factors that are bounded, then the rough values."""

    def in_block(self, ends: Array, /) -> Array:
        """The least and the greatest of those, between the blocks' lower and upper ends. NaN if they have none."""

    def to_density(self, points: Array, /) -> Array:
        """Whole points, from the blocks' coordinates to about the density's. They differ only if `is_bundled`."""

    def from_density(self, points: Array, /) -> Array:
        """The other way."""

    def residuals(self, values: Array, /) -> Array:
        """From the free coordinates and the rough values. The last rows are the free ones' scores in their priors."""


class Guided(Protocol):
    """What tells the local shape of a likelihood."""

    is_partly_blind: bool  # whether it has a part without residuals
    has_tables: bool  # long ones
    guides_show_support: bool  # whether their blind part is 0, and NaN wherever a grid or a prior ends
    ripples: Array  # their length along each coordinate, or 0. A slope over a shorter step says little.

    def guides(self, z: Array) -> tuple[Array, Array]:
        """The blind part b, and rows r such that the likelihood is roughly exp(b - Σr²/2), but for long tables."""

    def table_products(self, stencils: Array) -> Array:
        """The part of long tables. See `coordinates.tables`."""


class Density(Guided, Protocol):
    """A posterior in unbounded coordinates, in which a standard normal covers the prior."""

    size: int
    operations: int  # about how many a point takes
    is_opaque: bool  # whether it has Python code, or a term that may have several peaks
    is_noisy: bool  # whether `evaluated` is right only on average, and `log_density` only roughly

    def log_density(self, z: Array) -> Array:
        """Prior × likelihood at points with one row per coordinate. Never NaN."""

    def to_parameters(self, z: Array) -> Array:
        """The same points as values of the model's parameters."""

    def evaluated(self, z: Array) -> tuple[Array, Array]:
        """Both of these, for little more than the cost of the first."""

    def firm(self) -> Density:
        """The same, with guides that ignore the nuisances' heavy tails, in which a scout would come to rest."""

    def blocks(self) -> Blocked | None:
        """None if nothing is known of whole blocks."""


# Told now and then how much is done, and of how much as far as is known.
type Progress = Callable[[int, int], None]


def no_progress(_done: int, _total: int) -> None:
    pass


class NoSupportError(FitError):
    """The density was zero at every point tried."""


class TooNoisyError(FitError):
    """A noisy density varies too much between evaluations to be worth sampling."""


@dataclass(frozen=True)
class Sample:
    """Equally weighted draws: `points[:, draws]`, where `draws` is shaped (chain, draw) and may repeat a point."""

    points: Array
    values: Array  # of the parameters at the points
    draws: Array
    ess: float
    log_evidence: float | None = None
    log_evidence_err: float | None = None
    diagnostics: dict[str, float] = field(default_factory=dict)
    problems: tuple[str, ...] = ()  # reasons to doubt that the run converged


def has_dear_points(density: Density) -> bool:
    return density.operations >= DEAR
