"""Starlord's published grids, which are the files of one Zenodo record."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from starlord_like.errors import InputError
from starlord_like.grid.finding import user_folder

RECORD = 21911646
_TIMEOUT = 30  # seconds


@dataclass(frozen=True)
class PublishedGrid:
    name: str
    size: int
    checksum: str  # as "md5:..."
    url: str

    @property
    def path(self) -> Path:
        return user_folder() / f"{self.name}.npz"


def published_grids() -> dict[str, PublishedGrid]:
    url = f"{os.environ.get('STARLORD_LIKE_ZENODO', 'https://zenodo.org')}/api/records/{RECORD}"
    try:
        response = requests.get(url, timeout=_TIMEOUT)
        response.raise_for_status()
        return {
            name: PublishedGrid(name, int(file["size"]), file["checksum"], file["links"]["self"])
            for file in response.json()["files"]
            if re.fullmatch(r"\w+\.npz", file["key"])  # so that no name can lead out of the folder
            for name in [file["key"].removesuffix(".npz")]
        }
    except (requests.RequestException, KeyError, TypeError, ValueError) as error:
        raise InputError(f"cannot list {url} ({type(error).__name__}). Check the connection, and try again.") from error


def download(grid: PublishedGrid) -> Path:
    """The file appears only once it is whole and matches its checksum."""
    if grid.path.exists() and f"md5:{pooch.file_hash(grid.path, 'md5')}" != grid.checksum:
        raise InputError(f"{grid.path} exists and differs from the published file. Move it away to fetch {grid.name}.")
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT)
        return Path(pooch.retrieve(grid.url, grid.checksum, grid.path.name, grid.path.parent, downloader=downloader))
    except ValueError as error:
        raise InputError(
            f"the download of {grid.name} does not match its checksum, and was discarded. Try again."
        ) from error
    except OSError as error:
        raise InputError(f"cannot download {grid.name} to {grid.path.parent} ({error}). Try again.") from error
