"""Opening users' files with clear errors."""

import os
from pathlib import Path

from starlord_like.decoding import text_blocks
from starlord_like.errors import InputError

type PathLike = str | os.PathLike[str]


def existing_file(path: PathLike) -> Path:
    """The path of a file that can be read."""
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{file} is a folder. Give the name of a file.")
    try:
        file.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}. Check the path.") from error
    return file


def read_text(path: Path) -> str:
    """A text file's content, in any usual encoding and with any line ends."""
    return "".join(text_blocks(path))
