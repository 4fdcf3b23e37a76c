"""The values that stand above rows instead of in them, such as the age in `t (Gyr) = 0.5`."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?"
_ASSIGNED = re.compile(
    rf"(?<![^\s#!,;])([\[A-Za-z][^\s=,;#]{{0,30}}(?: ?\([^()]{{1,20}}\))?) *= *({NUMBER})(?![^\s,;])"
)
# Where several values change together, as Y, Z and [Fe/H] do, these are the ones that models are known by.
_USUAL = re.compile(r"(?i)\[?(Fe|M)/H]?|feh|age\b.*|mass\b.*")

Heading = Mapping[str, float]  # by title


def number_of(text: str) -> float:
    return float(text.lower().replace("d", "e"))


def words_of(line: str) -> list[str]:
    """Without a comment mark, and with `log g` or `age (Gyr)` as one."""
    return re.findall(r"(?:(?:log|lg|ln) )?\S+(?: \(\w+\)(?!\S))?", line.strip().lstrip("#!%"))


def is_numbers(words: Sequence[str]) -> bool:
    return bool(words) and all(re.fullmatch(NUMBER, word) for word in words)


def heading_of(lines: Sequence[str]) -> dict[str, float]:
    """From `name = value`, and from a line of names over a line of as many values."""
    found = {title: number_of(value) for line in lines for title, value in _ASSIGNED.findall(line)}
    for titles, values in pairwise(map(words_of, lines)):
        if len(titles) == len(values) > 1 and is_numbers(values) and not any(is_numbers([word]) for word in titles):
            found |= dict(zip(titles, map(number_of, values), strict=True))
    return found


def telling_apart(headings: Sequence[Heading], row_counts: Sequence[int]) -> dict[str, list[float]]:
    """The fewest of the values that tell the blocks or files apart, as far as they do. A count of rows is none."""
    shared = [title for title in headings[0] if all(title in heading for heading in headings)]
    chosen: dict[str, list[float]] = {}
    for title in sorted(shared, key=lambda title: not _USUAL.fullmatch(title)):
        values = [heading[title] for heading in headings]
        kinds = len(set(zip(*chosen.values(), strict=True))) or 1
        if values != list(row_counts) and len(set(zip(values, *chosen.values(), strict=True))) > kinds:
            chosen[title] = values
    return chosen
