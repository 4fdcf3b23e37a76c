"""Opening users' files with clear errors, and writing files without ever losing one."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from starlord_like.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def existing_file(path: PathLike) -> Path:
    """The path of a file that can be read."""
    file = Path(path).expanduser()
    if os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"{file} is a folder. Give the name of a file.")
    try:
        file.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}. Check the path.") from error
    return file


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with or without a byte-order mark and with any line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from error


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or that would replace other files in use."""
    sources = [Path(path).expanduser() for path in inputs if path is not None]
    taken: set[Path] = set()
    for path in (Path(output).expanduser() for output in outputs if output is not None):
        with _write_errors(path):
            if path.exists() and not path.is_file():
                raise InputError(f"cannot write {path}: it is a folder or a device. Give a file name.")
            if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
                raise InputError(f"{path} is an input and would be overwritten. Choose another output name.")
            if path.resolve() in taken:
                raise InputError(f"{path} is named for two outputs. Give each its own file.")
            taken.add(path.resolve())
            probe = _sibling(path.resolve())
            probe.touch()
            probe.unlink()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    check_outputs([path])
    final = Path(path).expanduser().resolve()
    temporary = _sibling(final)
    try:
        with _write_errors(final):
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())  # so that a power cut leaves the old file or the whole new one
            temporary.replace(final)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _sibling(path: Path) -> Path:
    # The suffix stays, because writers choose their format by it.
    return path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")


@contextmanager
def _write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"cannot write {path}: {reason}. Check that the folder exists, is writable and has space."
        ) from error
