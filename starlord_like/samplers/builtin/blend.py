"""Proposals of any kind, mixed."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Protocol

import numpy as np

from starlord_like.arrays import Array
from starlord_like.samplers.builtin.proposal import Proposal
from starlord_like.samplers.weights import log_add


class Source(Protocol):
    """What points are drawn from."""

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Points with one row per coordinate, in no random order."""

    def log_pdf(self, points: Array) -> Array:
        """The normalised density."""


class Blend:
    def __init__(self, parts: Sequence[tuple[float, Source]]) -> None:
        total = sum(share for share, _ in parts)
        self.parts = [(share / total, part) for share, part in parts]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(count, [share for share, _ in self.parts])
        return np.hstack([part.draw(own, rng) for own, (_, part) in zip(counts, self.parts, strict=True)])

    def log_pdf(self, points: Array) -> Array:
        return reduce(log_add, [math.log(share) + part.log_pdf(points) for share, part in self.parts])


def blended(parts: Sequence[tuple[float, Source]]) -> Source:
    """With all mixtures joined to one, and each other source once."""
    mixtures, others = [], dict[Source, float]()
    for share, source in parts:
        for inner, part in source.parts if isinstance(source, Blend) else [(1.0, source)]:
            if isinstance(part, Proposal):
                mixtures.append((share * inner, part))
            else:
                others[part] = others.get(part, 0) + share * inner
    joined: list[tuple[float, Source]] = [(share, part) for part, share in others.items()]
    joined += [(sum(share for share, _ in mixtures), Proposal.joined(mixtures))] if mixtures else []
    return joined[0][1] if len(joined) == 1 else Blend(joined)
