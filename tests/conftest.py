import json
import os
import shlex
import shutil
from typing import NamedTuple

import pytest
from hypothesis import settings
from support import EXAMPLES, HD_209458, SHARED

import starlord_like as sl
from starlord_like.cli.main import main

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, and never sees the user's own grids."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STARLORD_LIKE_DATA", str(tmp_path_factory.mktemp("data")))
    monkeypatch.setenv("STARLORD_DATA_DIR", str(tmp_path_factory.mktemp("starlord")))


@pytest.fixture
def shared():
    if not SHARED.exists():
        pytest.skip("the validation data are absent")
    return SHARED


@pytest.fixture
def examples(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def hd209458():
    return sl.fit_star(HD_209458, name="HD 209458", seed=1)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(command, status=0):
        outcome = Outcome(main(shlex.split(command)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run
