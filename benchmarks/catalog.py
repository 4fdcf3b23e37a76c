"""Catalogue throughput against a bare loop, and memory against the number of rows.

Usage: python benchmarks/catalog.py rates|memory|sweetcat [FOLDER_OF_ANOTHER_VERSION]
"""

import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, Popen, TimeoutExpired

import numpy as np
import pandas as pd
from common import COMMAND, HD_209458, ROOT, data_table, run_measured, timed

import starlord_like as sl

ROWS = 600
# Seconds; shorter ones would shrink the chunks of rows. The other version gets more, so that all end together.
TURN = 3


def rates():
    rng = np.random.default_rng(0)
    measured = {name: pair for name, pair in HD_209458.items() if name != "Av_max"}
    columns = {name: value + 0.5 * error * rng.standard_normal(ROWS) for name, (value, error) in measured.items()}
    table = pd.DataFrame(columns | {f"{name}_err": error for name, (_, error) in measured.items()})
    stars = [{name: (row[name], row[f"{name}_err"]) for name in measured} for _, row in table[:100].iterrows()]
    sl.fit_star(stars[0])
    loop = len(stars) / timed(lambda: [sl.fit_star(star).ess for star in stars])[0]

    def rate(rows, workers):
        return len(rows) / timed(sl.fit_catalog, rows, workers=workers, seed=1)[0]

    one, two = rate(table[:300], 1), rate(table, 2)
    ragged = table[:300].copy()
    for name in list(measured)[:-1]:
        ragged.loc[rng.random(len(ragged)) < 0.25, name] = np.nan
    print(f"one worker: {one:.1f} stars a second, {one / loop:.2f}x a bare loop; two workers: {two / one:.2f}x one")
    print(f"rows with differing bands cost {one / rate(ragged, 1):.2f}x uniform ones")


def sweetcat(other=None):
    """Whole `catalog` commands on one worker. The other version, a checkout, is the baseline.

    After a fresh install run it twice, since a few of the rows compile kernels for their number of parameters.
    """
    table = data_table("sweetcat_hosts")
    table = table.drop(columns=table.filter(like="ref_").columns)
    kinds = {"other": (other, [])} if other else {}
    kinds |= {"default": (ROOT, []), "raw": (ROOT, ["--raw-models"])}
    with tempfile.TemporaryDirectory() as name:
        # The first run compiles. The second leaves out the quarter that served in tuning.
        for rows in (table[:5], table.drop(table.index[1::4])):
            rows.to_csv(Path(name, "rows.csv"), index=False)
            starts = {}
            for title, (folder, options) in kinds.items():
                Path(name, f"{title}.csv").unlink(missing_ok=True)
                command = [*COMMAND, "catalog", "rows.csv", "-o", f"{title}.csv", "--workers", "1", "--seed", "1"]
                place = {"cwd": name, "env": os.environ | {"PYTHONPATH": str(folder)}}
                starts[title] = partial(Popen, [*command, *options], stdout=DEVNULL, stderr=DEVNULL, **place)
            seconds = in_turns(starts, {"other": 4 * TURN, "default": TURN, "raw": TURN})
        for title in kinds:
            lost = pd.read_csv(Path(name, f"{title}.csv"))["flags"].str.contains("unconverged").sum()
            ratio = f", {seconds['other'] / seconds[title]:.2f}x the other" if other else ""
            print(f"{title}: {seconds[title] / len(rows) * 1e3:.1f} ms a row{ratio}; {lost} of {len(rows)} unconverged")


def in_turns(starts, turns):
    """The seconds that each process runs for. They take turns, since a shared machine's speed changes by the minute."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # and its cores differ
    processes, seconds = {}, dict.fromkeys(starts, 0.0)
    while waiting := [title for title in starts if title not in processes or processes[title].returncode is None]:
        for title in waiting:
            began = time.perf_counter()
            process = processes[title] = processes.get(title) or starts[title]()
            process.send_signal(signal.SIGCONT)
            with suppress(TimeoutExpired):
                process.wait(turns[title])
            process.send_signal(signal.SIGSTOP)
            seconds[title] += time.perf_counter() - began
    assert not any(process.returncode for process in processes.values())
    return seconds


def memory():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.toml").write_text('[model]\nvar.x = ["p.x", "c.x", 0.1]\nprior.x = [0, 1]')
        for rows in (1_000, 100_000):
            pd.DataFrame({"x": np.random.default_rng(0).standard_normal(rows)}).to_csv(
                folder / "rows.csv", index_label="name"
            )
            command = [*COMMAND, "catalog", "rows.csv", "--model", "model.toml", "-o", "results.csv", "--ess", "200"]
            seconds, peak = run_measured(command, cwd=folder)
            print(f"{rows:,} rows: {seconds:.0f} s, {peak:.0f} MB in the largest process")


if __name__ == "__main__":
    {"rates": rates, "memory": memory, "sweetcat": sweetcat}[sys.argv[1]](*sys.argv[2:])
