"""Inputs that only the names of the files carry, such as the -0.4 in `models_MH_-0.4.dat`."""

import re
from collections.abc import Sequence
from pathlib import Path

from starlord_like.errors import InputError, listing

UNNAMED = "file"  # a number that no word stands before
# A word, a gap, a sign and a number. After a word and a gap, as in feh_m0.50, the sign may be m or p.
_NUMBER = re.compile(r"([A-Za-z]*?)([_= ]*)((?<=[A-Za-z]_)[mp](?=\d)|[-+]?)(\d+(?:[.p]\d+)?(?:[eE][-+]?\d+)?)")


def values_in_names(paths: Sequence[Path]) -> dict[str, list[float]]:
    """Each number that differs between the names, called by the word before it."""
    found = [_NUMBER.findall(re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name)) for path in paths]
    if len({len(numbers) for numbers in found}) > 1:
        return {}
    columns: dict[str, list[float]] = {}
    for numbers in (parts for parts in zip(*found, strict=True) if len(set(parts)) > 1):
        words, gaps, signs, digits = zip(*numbers, strict=True)
        word = words[0] or UNNAMED
        is_dash_unclear = all(words) and not any(gaps) and set(signs) == {"-"}
        is_m_unclear = set(signs) == {"m"}
        has_hidden_point = any(re.fullmatch(r"0\d+", text) for text in digits)
        if is_dash_unclear or is_m_unclear or has_hidden_point or len(set(words)) > 1:
            raise InputError(
                f"the sign or decimal point of the numbers in {listing(path.name for path in paths)} is unclear. "
                f"Give the values in that order, with --file-values {word}=VALUE,VALUE,..."
            )
        values = [
            float(("-" if sign in ("-", "m") else "") + text.replace("p", ".")) + 0.0
            for sign, text in zip(signs, digits, strict=True)
        ]
        columns[word if word not in columns else f"{word}_{len(columns) + 1}"] = values
    return columns
