"""Distribution lists as a model writes them: `[mean, sigma]`, `[name, argument, ...]` or a mixture."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from starlord_like.arrays import Json
from starlord_like.distributions.base import Distribution
from starlord_like.distributions.external import Histogram, SciPyDistribution
from starlord_like.distributions.families import Family, find_family
from starlord_like.errors import InputError, counted
from starlord_like.graph.nodes import Data
from starlord_like.typed import Typed, plain_signs, read_notation

# A number, the text of an expression, or in a compiled model the place of a number.
Argument = float | str | Data
PYTHON_MARK = "<Python: "  # stands, in a model's text, for what only Python can hold
_MOST_NESTING = 4


@dataclass(frozen=True)
class Named:
    family: Family
    arguments: tuple[Argument, ...]
    scatter: Argument | None = None  # added in quadrature to each argument after the first

    @property
    def written(self) -> tuple[Argument, ...]:
        """The arguments as a model file has them, with the scatter in them."""
        if self.scatter is None:
            return self.arguments
        return self.arguments[0], *(f"math.hypot({error}, {self.scatter})" for error in self.arguments[1:])

    def mapped(self, change: Callable[[Argument], Argument]) -> Named:
        scatter = None if self.scatter is None else change(self.scatter)
        return Named(self.family, tuple(map(change, self.arguments)), scatter)

    def check(self) -> None:
        """Refuse numbers that the distribution cannot take."""
        self.family.check(*(argument if isinstance(argument, float) else None for argument in self.written))

    def as_list(self) -> list[Json]:
        return [self.family.name, *map(as_json, self.written)]

    def __str__(self) -> str:
        return f"{self.family.name}({', '.join(map(_shown, self.written))})" if self.arguments else self.family.name


@dataclass(frozen=True)
class Mixed:
    weights: tuple[Argument, ...]
    parts: tuple[DistributionList, ...]

    def mapped(self, change: Callable[[Argument], Argument]) -> Mixed:
        return Mixed(tuple(map(change, self.weights)), tuple(part.mapped(change) for part in self.parts))

    def check(self) -> None:
        for part in self.parts:
            part.check()

    def as_list(self) -> list[Json]:
        pairs = zip(self.weights, self.parts, strict=True)
        return ["mixture", *(item for weight, part in pairs for item in (as_json(weight), part.as_list()))]

    def __str__(self) -> str:
        return " + ".join(f"{_shown(weight)} {part}" for weight, part in zip(self.weights, self.parts, strict=True))


@dataclass(frozen=True)
class FromPython:
    distribution: Distribution = field(compare=False)
    description: str
    quantiles: bytes  # by which two are told apart

    @staticmethod
    def of(distribution: Distribution, description: str) -> FromPython:
        return FromPython(distribution, description, distribution.quantile(np.linspace(-5, 5, 201)).tobytes())

    def mapped(self, _change: Callable[[Argument], Argument]) -> FromPython:
        return self

    def check(self) -> None:
        """It was checked when it was made."""

    def as_list(self) -> list[Json]:
        return [f"{PYTHON_MARK}{self}>"]

    def __str__(self) -> str:
        return self.description


DistributionList = Named | Mixed | FromPython


def arguments_in(listed: DistributionList) -> list[Argument]:
    if isinstance(listed, Mixed):
        return [*listed.weights, *(argument for part in listed.parts for argument in arguments_in(part))]
    if isinstance(listed, Named):
        return [*listed.arguments] if listed.scatter is None else [*listed.arguments, listed.scatter]
    return []


def holds_python(listed: DistributionList) -> bool:
    return any(map(holds_python, listed.parts)) if isinstance(listed, Mixed) else isinstance(listed, FromPython)


def as_json(argument: Argument) -> float | str:
    assert not isinstance(argument, Data), "only a model with its numbers is written"
    return argument


def read_list(items: Sequence[Any], depth: int = 0) -> DistributionList:
    if not isinstance(items, list | tuple) or not items:
        raise InputError(f'expected a list such as [mean, sigma] or ["uniform", low, high], not {items!r}.')
    first, *rest = items
    if not rest and hasattr(first, "cdf"):
        return FromPython.of(SciPyDistribution(first), "a SciPy distribution")
    if not rest and isinstance(first, np.ndarray):
        return FromPython.of(Histogram.of_draws(first), f"a histogram of {len(first)} draws")
    if not rest and isinstance(first, str) and (typed := read_notation(first)) and typed.errors:
        return read_list(listed_measurement(typed))
    if not _is_name(first):
        if len(items) != 2:
            raise InputError(f"{list(items)} names no distribution, so it must be [mean, sigma].")
        first, rest = "normal", list(items)
    if first.lower() == "mixture":
        return _read_mixture(rest, depth)
    family = find_family(first)
    if not family.is_density and len(rest) == 1:
        rest.append(0.0)
    if len(rest) != len(family.arguments):
        takes = ", ".join(family.arguments) or "no arguments"
        raise InputError(f"{family.name} takes {takes}, but has {counted(len(rest), 'argument')}.")
    return Named(family, tuple(map(read_argument, rest)))


def listed_measurement(typed: Typed) -> list[float | str]:
    """What was typed as `1.5±0.2` or `1.5+0.2-0.1`, as the list of a distribution; a bare value stays bare."""
    if typed.limit:
        raise InputError('a limit is no distribution. Give both ends, as in "uniform", low, high.')
    name = ["split_normal"] if len(typed.errors) == 2 else []
    return [*name, typed.value, *typed.errors]


def read_argument(item: object) -> float | str:
    """A number, quoted or not, or else the text of an expression."""
    if isinstance(item, str):
        return _number_or_text(item)
    if isinstance(item, bool) or not isinstance(item, Real):
        raise InputError(f"expected a number or an expression in quotes, not {item!r:.80}.")
    try:
        return float(item)
    except OverflowError as error:
        raise InputError("a number is too large.") from error


@lru_cache(maxsize=4096)
def _number_or_text(text: str) -> float | str:
    try:
        return float(plain_signs(text))
    except ValueError:
        return str(text)


def _read_mixture(items: list[Any], depth: int) -> Mixed:
    if len(items) < 4 or len(items) % 2 or depth >= _MOST_NESTING:
        raise InputError(
            'a mixture is ["mixture", weight, [distribution], weight, [distribution], ...], '
            f"nested at most {_MOST_NESTING} deep."
        )
    weights = tuple(map(read_argument, items[::2]))
    if any(isinstance(weight, float) and not 0 < weight < np.inf for weight in weights):
        raise InputError(f"the weights of a mixture must be above 0, not {list(weights)}.")
    parts = tuple(read_list(part, depth + 1) for part in items[1::2])
    if any(isinstance(part, Named) and not part.family.is_density for part in parts):
        raise InputError("a limit is not a density, so it cannot be part of a mixture.")
    return Mixed(weights, parts)


def _is_name(item: object) -> bool:
    return isinstance(item, str) and isinstance(read_argument(item), str) and bool(re.fullmatch(r"[\w ]+", item))


def _shown(argument: Argument) -> str:
    return f"{argument:.8g}" if isinstance(argument, float) else str(argument)
