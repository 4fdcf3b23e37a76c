import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from distributed import Client, LocalCluster

import starlord_like as sl
from starlord_like.catalog.results import Result

ROWS = 120
OPTIONS = {"model": "model.toml", "seed": 1, "ess": 100}


@pytest.fixture
def serial():
    Path("model.toml").write_text(
        '[model]\nvar.y = ["p.x", "c.y", "c.y_err"]\nprior.x = [0, 1]\n[sampling]\nconst.y_err = 1\n[units]\nx = "pc"'
    )
    pd.DataFrame({"name": [f"{n:03}" for n in range(ROWS)], "y": np.linspace(-2, 2, ROWS)}).to_csv(
        "rows.csv", index=False
    )
    return sl.fit_catalog("rows.csv", workers=1, **OPTIONS)


def stop_after(count, action):
    pending = [action]

    def progress(done, _total):
        if done >= count and pending:
            pending.pop()()

    return progress


def interrupt():
    raise KeyboardInterrupt


def test_rows_are_right_and_do_not_depend_on_the_workers(serial):
    np.testing.assert_allclose(
        serial["x_p50"], np.linspace(-1, 1, ROWS), atol=0.12
    )  # four errors of a median of 1,000 draws
    pd.testing.assert_frame_equal(sl.fit_catalog("rows.csv", workers=2, **OPTIONS), serial, check_exact=True)


def test_resuming_keeps_the_seed_and_refuses_changes(serial):
    with pytest.raises(KeyboardInterrupt):
        sl.fit_catalog("rows.csv", "out.csv", workers=1, progress=stop_after(3, interrupt), **OPTIONS)
    with pytest.raises(sl.InputError, match="different seed"):
        sl.fit_catalog("rows.csv", "out.csv", **OPTIONS | {"seed": 2})
    with pytest.raises(sl.InputError, match="different input"):
        sl.fit_catalog(pd.read_csv("rows.csv")[1:], "out.csv", **OPTIONS)
    counts = []
    resumed = sl.fit_catalog(
        "rows.csv", "out.csv", workers=1, progress=lambda done, _: counts.append(done), **OPTIONS | {"seed": None}
    )
    assert counts[0] > 3
    pd.testing.assert_frame_equal(resumed, serial, check_exact=True)
    assert not Path("out.csv.journal").exists()


def test_resuming_refuses_a_changed_python_function(serial):
    def run(function, **options):
        model = sl.Model.from_toml("model.toml").likelihood(lambda x: function(x), "p.x")
        sl.fit_catalog("rows.csv", "out.csv", workers=1, **OPTIONS | {"model": model}, **options)

    with pytest.raises(KeyboardInterrupt):
        run(np.sin, progress=stop_after(3, interrupt))
    with pytest.raises(sl.InputError, match="different grids or functions"):
        run(np.cos)


def test_a_default_error_never_fills_a_value():
    model = sl.Model().prior("x", 0, 1).observe("x", "c.A", "c.A_sig")
    results = sl.fit_catalog({"A": [1, np.nan], "A_sig": [np.nan, 1]}, model=model, default_errors={"A": 1}, seed=1)
    assert results["status"].tolist() == ["ok", "failed"]


def test_a_full_disk_stops_the_run_without_failing_rows(serial, monkeypatch):
    def connect(*arguments, **options):
        database = real(*arguments, **options)
        database.execute("PRAGMA max_page_count = 7")
        return database

    real = sqlite3.connect
    with monkeypatch.context() as patch, pytest.raises(sl.InputError, match="Free some space"):
        patch.setattr(sqlite3, "connect", connect)
        sl.fit_catalog("rows.csv", "out.csv", workers=1, **OPTIONS)
    pd.testing.assert_frame_equal(sl.fit_catalog("rows.csv", "out.csv", workers=1, **OPTIONS), serial, check_exact=True)


def test_a_row_that_kills_its_worker_fails_alone(serial):
    def deadly(x, y):
        if y[0] == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return 0 * x

    model = sl.Model.from_toml("model.toml").likelihood(deadly, "p.x", "c.y")
    results = sl.fit_catalog(pd.read_csv("rows.csv")[-40:], workers=2, **OPTIONS | {"model": model})
    assert results["status"].tolist() == ["ok"] * 39 + ["failed"]


def test_dask_survives_a_killed_worker_and_a_killed_main_process(serial):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        command = "-m starlord_like catalog rows.csv -o out.parquet --model model.toml --seed 1 --ess 100"
        command += f" --posteriors draws --scheduler {cluster.scheduler_address}"
        with subprocess.Popen([sys.executable, *command.split()]) as main:
            while len(list(Path().glob("draws/0*"))) < 15 and main.poll() is None:
                time.sleep(0.01)
            main.kill()
        assert Path("out.parquet.journal").exists()
        victim = next(iter(client.run(os.getpid).values()))
        killing = stop_after(40, lambda: os.kill(victim, signal.SIGKILL))
        results = sl.fit_catalog(
            "rows.csv", "out.parquet", scheduler=client, posteriors="draws", progress=killing, **OPTIONS
        )
    pd.testing.assert_frame_equal(results, serial, check_exact=True)
    assert len(list(Path().glob("draws/0*"))) == ROWS


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "parquet"])
def test_results_files(suffix, examples):
    table = pd.read_csv("stars.csv").assign(name=["=1+1", "../4583627001381815936", "bad"])
    table.loc[2, "parallax_err"] = -1
    results = sl.fit_catalog(table, f"out.{suffix}", seed=1, posteriors="draws")
    assert results["status"].tolist() == ["ok", "flagged", "failed"]
    assert list(results)[:8] == [
        "name",
        "status",
        "flags",
        "ess",
        "log_evidence",
        "mass0_p16",
        "mass0_p50",
        "mass0_p84",
    ]
    assert sorted(path.name for path in Path("draws").iterdir()) == ["000001_1+1.nc", "000002_4583627001381815936.nc"]
    written = pd.read_parquet("out.parquet") if suffix == "parquet" else Table.read(f"out.{suffix}")
    assert written["radius_p50"][0] == results["radius_p50"][0]
    assert written["name"][0] == ("'=1+1" if "csv" in suffix else "=1+1")
    assert suffix in ("csv", "parquet") or written["radius_p50"].unit == "solRad"


def test_a_logarithm_has_a_logarithmic_unit(examples):
    results = sl.fit_catalog("stars.csv", "out.ecsv", seed=1, workers=1)
    ages = Table.read("out.ecsv")["log_age_p50"].quantity.physical.to_value("Gyr")
    assert ages == pytest.approx(results["age_p50"].to_numpy(), rel=1e-3)


@pytest.mark.parametrize("count", [1, 2, 7, 101, 4000])
def test_a_row_has_the_percentiles_of_numpy(count):
    draws = np.random.default_rng(count).integers(count, size=(2, 1, count)) / 7
    found = Result.of(sl.Posterior(dict(zip("ab", draws, strict=True)), {}, ["a"])).numbers
    expected = np.percentile(draws, [16, 50, 84], axis=(1, 2)).ravel()
    assert [found[f"{name}_p{level}"] for level in (16, 50, 84) for name in "ab"] == pytest.approx(expected, rel=1e-14)
