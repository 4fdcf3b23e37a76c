"""The parts of a model that only Python can declare."""

from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType

import numpy as np
from numpy.typing import ArrayLike

from starlord_like.arrays import Array, Values
from starlord_like.distributions.base import LOG_ROOT_TWO_PI
from starlord_like.errors import InputError, listing
from starlord_like.graph.functions import LinearMap
from starlord_like.model.lists import Argument


@dataclass(frozen=True, eq=False)
class PythonFunction:
    """A user's function of expressions. It gets one read-only 1-D array for each."""

    function: Callable[..., ArrayLike]
    arguments: tuple[str, ...]

    def __post_init__(self) -> None:
        if not callable(self.function) or not self.arguments:
            raise InputError('give a function, then the expressions that it takes, as in (f, "p.x", "p.y").')

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "function")

    def mapped(self, _change: Callable[[Argument], Argument]) -> PythonFunction:
        return self

    def repeats(self, other: object) -> bool:
        """Whether it is the same function, or the same code defined again with nothing of its own."""
        if not isinstance(other, PythonFunction) or self.arguments != other.arguments:
            return False
        return self.function == other.function or _definition(self.function) == _definition(other.function)

    def __str__(self) -> str:
        return f"a Python function of {listing(self.arguments)}"

    def __call__(self, *values: Values) -> Values:
        shape = np.broadcast_shapes(*map(np.shape, values))
        # Copies, since a function may keep its arguments, and ours are used again.
        arrays = [np.broadcast_to(np.array(value), shape or (1,)) for value in values]
        result = np.asarray(self.function(*arrays), float)
        if result.shape != arrays[0].shape:
            raise InputError(
                f"{self.name} was given {len(arrays[0])} points and returned shape {result.shape}. It must "
                "return one value per point."
            )
        return result.reshape(shape)


def _definition(function: Callable[..., ArrayLike]) -> object:
    if (
        not isinstance(function, FunctionType)
        or function.__closure__
        or function.__defaults__
        or function.__kwdefaults__
    ):
        return object()
    return function.__code__, id(function.__globals__)


class Covariance:
    """Of several measured values."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        scale = np.sqrt(np.abs(np.diag(matrix)))
        symmetric = (np.abs(matrix - matrix.T) <= 1e-8 * np.outer(scale, scale)).all()
        try:
            self.factor = np.linalg.cholesky(matrix if symmetric else np.zeros((1, 1)))
        except np.linalg.LinAlgError as error:
            raise InputError("the covariance must be finite, symmetric and positive definite.") from error
        self.whitening = LinearMap(np.linalg.inv(self.factor))  # from misses to independent standard normal residuals
        self.log_peak = -np.log(np.diag(self.factor)).sum() - len(matrix) * LOG_ROOT_TWO_PI


@dataclass(frozen=True)
class JointNormal:
    """A multivariate Gaussian measurement of several expressions."""

    arguments: tuple[str, ...]
    mean: tuple[Argument, ...]
    covariance: Covariance

    @staticmethod
    def of(arguments: tuple[str, ...], mean: ArrayLike, covariance: ArrayLike) -> JointNormal:
        values, matrix, count = np.array(mean, float), np.array(covariance, float), len(arguments)
        if values.shape != (count,) or matrix.shape != (count, count):
            raise InputError(
                f"{count} values need a mean of shape ({count},) and a covariance of shape ({count}, {count}), "
                f"not {values.shape} and {matrix.shape}."
            )
        if not np.isfinite(values).all():
            raise InputError("the mean must be finite.")
        return JointNormal(arguments, tuple(values.tolist()), Covariance(matrix))

    def mapped(self, change: Callable[[Argument], Argument]) -> JointNormal:
        return JointNormal(self.arguments, tuple(map(change, self.mean)), self.covariance)

    def repeats(self, other: object) -> bool:
        if not isinstance(other, JointNormal) or (self.arguments, self.mean) != (other.arguments, other.mean):
            return False
        return np.array_equal(self.covariance.matrix, other.covariance.matrix)

    def __str__(self) -> str:
        return f"a joint normal of {listing(self.arguments)} at {listing(self.mean, len(self.mean))}"


PythonTerm = PythonFunction | JointNormal
