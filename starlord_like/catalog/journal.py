"""Finished rows on disk, so that a run that was stopped in any way carries on where it was."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from starlord_like.arrays import Array, Json
from starlord_like.catalog.results import Result, column_units
from starlord_like.errors import InputError, listing

_TEXT_COLUMNS = ("name", "status", "flags")
_BATCH = 2000


@contextmanager
def open_journal(output: Path | None) -> Iterator[Journal]:
    """An SQLite database beside the output, whose transactions survive a kill. With no output it is in memory.

    It is removed once it holds no rows.
    """
    path, journal = output and output.with_name(f"{output.name}.journal"), None
    is_new = path is not None and not path.exists()
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=1)) as database:
            yield (journal := Journal(database, path))
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_BUSY":
            raise InputError(f"another run is writing {path}. Wait for it, or choose another output.") from error
        advice = (
            "Move it away to start afresh."
            if name in ("SQLITE_NOTADB", "SQLITE_CORRUPT")
            else "Free some space, and run the same command to carry on."
        )
        raise InputError(f"cannot use {path}: {error}. {advice}") from error
    finally:
        if path and (journal.is_empty if journal else is_new and path.is_file() and not path.stat().st_size):
            path.unlink(missing_ok=True)


class Journal:
    def __init__(self, database: sqlite3.Connection, path: Path | None) -> None:
        self._database, self._path = database, path
        if not {name for (name,) in database.execute("SELECT tbl_name FROM sqlite_master")} <= {"run", "results"}:
            raise InputError(f"{path} is not a journal of ours, and is in the way. Move it, or choose another output.")
        database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS run (key TEXT PRIMARY KEY, value TEXT);
            CREATE TABLE IF NOT EXISTS results (number INTEGER PRIMARY KEY, result TEXT);
            COMMIT;
            """
        )
        self.is_empty = not database.execute("SELECT 1 FROM results LIMIT 1").fetchone()

    def has_fitted(self) -> bool:
        texts = self._database.execute("SELECT result FROM results")
        return any(Result(**json.loads(text)).status != "failed" for (text,) in texts)

    def finish(self) -> None:
        """The rows are safe elsewhere, or worth nothing."""
        self.is_empty = True

    def recorded(self) -> dict[str, Json]:
        """What the finished rows were fitted with; nothing if there are none."""
        rows = self._database.execute("SELECT * FROM run")
        return {} if self.is_empty else {key: json.loads(value) for key, value in rows}

    def claim(self, run: Mapping[str, Json]) -> None:
        """Record what this run is, unless the journal holds rows of another."""
        recorded = self.recorded()
        if changed := [key for key in recorded if recorded[key] != json.loads(json.dumps(run.get(key)))]:
            raise InputError(
                f"{self._path} holds an unfinished run with different {listing(changed)}. Run that command again to "
                "finish it, choose another output, or delete the journal to start afresh."
            )
        with self._database:
            self._database.executemany("REPLACE INTO run VALUES (?, ?)", [(k, json.dumps(v)) for k, v in run.items()])

    def unfinished(self, count: int) -> Array:
        finished = np.fromiter((number for (number,) in self._database.execute("SELECT number FROM results")), int)
        return np.delete(np.arange(count), finished)

    def add(self, numbers: Sequence[int], results: Sequence[Result]) -> None:
        texts = (json.dumps(vars(result)) for result in results)
        with self._database:
            self._database.executemany("REPLACE INTO results VALUES (?, ?)", zip(numbers, texts, strict=True))
        self.is_empty = False

    def results(self) -> tuple[pa.Table, dict[str, str]]:
        """All rows in their order, and the units of the columns."""
        cursor = self._database.execute("SELECT result FROM results ORDER BY number")
        parts, worst = [], []
        units: dict[str, str] = {}
        while batch := [Result(**json.loads(text)) for (text,) in islice(cursor, _BATCH)]:
            names = dict.fromkeys(["ess", "log_evidence", *(name for result in batch for name in result.numbers)])
            texts = {key: pa.array([getattr(result, key) for result in batch]) for key in _TEXT_COLUMNS}
            numbers = {key: pa.array([result.numbers.get(key) for result in batch], pa.float64()) for key in names}
            parts.append(pa.table(texts | numbers))
            worst.append(pa.array([result.worst_term for result in batch]))
            units |= {name: unit for result in batch for name, unit in result.units.items()}
        table = pa.concat_tables(parts, promote_options="default")
        return table.append_column("worst_term", pa.chunked_array(worst)), column_units(units)
