"""Uncertain numbers from outside a fit, as further draws."""

import math
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from starlord_like.arrays import Array
from starlord_like.distributions.basic import SplitNormal
from starlord_like.errors import InputError, located
from starlord_like.grid.names import check_name
from starlord_like.typed import read_measurement


def read_given(name: str, given: Any) -> list[float]:
    """The value, and its error or errors if it has any."""
    with located(f"given {name}"):
        check_name(name)
        if isinstance(given, str):
            typed = read_measurement(given)
            given = [math.nan if typed.limit else typed.value, *typed.errors]
        try:
            value, *errors = map(float, given if isinstance(given, Iterable) else [given])
        except TypeError, ValueError:
            value, errors = math.nan, []
        errors = [-min(errors), max(errors)] if len(errors) == 2 and errors[0] * errors[1] < 0 else errors
        if not math.isfinite(value) or len(errors) > 2 or not all(0 < error < math.inf for error in errors):
            raise InputError("expected VALUE, VALUE,ERROR or VALUE,MINUS,PLUS, with errors above 0.")
    return [value, *errors]


def given_draws(name: str, numbers: list[float], shape: tuple[int, ...], seed: int) -> Array:
    """The same name always gets the same scores, so that all that is derived from it varies together."""
    value, *errors = numbers
    scores = np.random.default_rng([seed, zlib.crc32(name.encode())]).standard_normal(shape)
    return SplitNormal(value, errors[0], errors[-1]).quantile(scores) if errors else np.full(shape, value)
