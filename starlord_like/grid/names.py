"""What a grid's columns may be called, so that a model can refer to them."""

import re
import unicodedata
from collections.abc import Iterable

from starlord_like.errors import InputError

_NAME = re.compile(r"[A-Za-z0-9]\w*", re.ASCII)


def check_name(name: object) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(
            f"{name!r} cannot be a name: use letters, digits and underscores, as in {as_name(str(name))!r}."
        )


def as_name(title: str) -> str:
    """The nearest legal name: `[Fe/H]` gives `Fe_H` and `log g` gives `log_g`."""
    spelled = "".join(
        unicodedata.name(letter).split()[-1].lower() if "\u0391" <= letter <= "\u03c9" and letter.isalpha() else letter
        for letter in unicodedata.normalize("NFKD", title)
        if not unicodedata.combining(letter)
    )
    return re.sub(r"[^A-Za-z0-9]+", "_", spelled).strip("_") or "column"


def as_distinct_names(titles: Iterable[str]) -> list[str]:
    """Legal names for all titles. A repeat is numbered: `J`, `J_2`."""
    plain = [as_name(title) for title in titles]
    taken = set(plain)
    repeats: dict[str, int] = {}
    names = []
    for name in plain:
        chosen = name
        if name in repeats:
            while chosen in taken:
                repeats[name] += 1
                chosen = f"{name}_{repeats[name]}"
            taken.add(chosen)
        repeats.setdefault(name, 1)
        names.append(chosen)
    return names
