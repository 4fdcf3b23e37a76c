"""Opening NumPy archives without unpickling anything."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np

from starlord_like.arrays import Array
from starlord_like.errors import InputError


@contextmanager
def open_npz(path: Path) -> Iterator[Mapping[str, Array]]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            yield archive
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
        TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"the archive is damaged or holds more than plain arrays ({error}). Copy or create it again."
        ) from error
