"""Inputs that only the names of the files carry, such as the -0.4 in `models_MH_-0.4.dat`."""

import re
from collections.abc import Sequence
from pathlib import Path

from starlord_like.errors import InputError

# A word, then a number whose sign may be written m or p.
_NUMBER = re.compile(r"([A-Za-z]*?)([_= ]*)((?<![A-Za-z])[mp](?=\d)|[-+]?)(\d+(?:[.p]\d+)?(?:[eE][-+]?\d+)?)")


def values_in_names(paths: Sequence[Path]) -> dict[str, list[float]]:
    """Each number that differs between the names, called by the word before it."""
    found = [_NUMBER.findall(re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name)) for path in paths]
    if len({len(numbers) for numbers in found}) > 1:
        return {}
    columns: dict[str, list[float]] = {}
    for numbers in zip(*found, strict=True):
        values = [
            float(digits.replace("p", ".")) * (-1 if sign in ("-", "m") else 1) + 0.0 for *_, sign, digits in numbers
        ]
        if len(set(values)) > 1:
            word = numbers[0][0] or "file"
            if all(before and not gap and sign == "-" for before, gap, sign, _ in numbers):
                raise InputError(
                    f"in {paths[0].name}, the dash may be a minus sign or not. Give the values in the order of the "
                    f"files, as in --file-values {word}={','.join(f'{-value:g}' for value in values)}."
                )
            columns[word if word not in columns else f"{word}_{len(columns) + 1}"] = values
    return columns
