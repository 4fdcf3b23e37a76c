"""Every `sh`, `python` and `toml` block of the manual runs, and its three worked fits match quadrature."""

import re
import runpy
from pathlib import Path

import nbformat
import numpy as np
import pytest
from matplotlib import pyplot as plt
from scipy import stats
from support import ROOT, assert_matches_quadrature, midpoints

import starlord_like as sl

pytestmark = pytest.mark.usefixtures("examples")

DOWNLOADS = ("Table_DA.txt", "atmo2020-ceq.csv", "NB_NLR_grid.fits.gz", "dback24", "exofast_hat3")
BLOCKS = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (blocks := re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


def run_block(kind, code, cli):
    if kind == "python":
        exec(code, {})
        plt.close("all")
    elif kind == "toml":
        Path("block.toml").write_text(code)
        cli("fit block.toml")
    else:
        for command in code.replace("\\\n", "").splitlines():
            expanded = re.sub(r"\S*\*\S*\.gz", lambda word: " ".join(map(str, sorted(Path().glob(word[0])))), command)
            cli(expanded.removeprefix("starlord-like "))


@pytest.mark.parametrize("page", BLOCKS)
def test_examples_run(page, cli):
    for kind, code in BLOCKS[page]:
        if not any(name in code for name in DOWNLOADS):
            run_block(kind, code, cli)


def test_the_notebook_runs():
    notebook = nbformat.read("tour.ipynb", as_version=4)
    nbformat.validate(notebook)
    names = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    plt.close("all")
    assert np.median(names["radii"]) == pytest.approx(1.38, abs=0.06)
    assert np.median(names["cluster"]["log_age"]) == pytest.approx(8.9, abs=0.1)


def test_the_examples_are_copied_and_replace_nothing(cli):
    Path("copy").mkdir()
    Path("copy/basic.toml").write_text("mine")
    assert "Left as they were: basic.toml" in cli("examples copy").err
    assert (Path("copy/basic.toml").read_text(), Path("copy/basic.h5").read_bytes()) == (
        "mine",
        Path("basic.h5").read_bytes(),
    )


def test_the_planet(shared, cli):
    Path("exofast_hat3.sed").symlink_to(shared / "data/tables/exofast_hat3.sed")
    run_block(*BLOCKS["paper.md"][0], cli)
    radius = re.search(r"R_.mathrm\{p\}\$\} & \$([\d.]+)", Path("hat3.tex").read_text())[1]
    assert float(radius) == pytest.approx(0.90, abs=0.01)


def test_the_python_example_is_the_toml_example():
    committed = sl.Grid.load("basic")["C"]
    posterior = runpy.run_path("basic.py")["posterior"]
    np.testing.assert_allclose(sl.Grid.load("basic")["C"], committed, atol=1e-14)
    np.testing.assert_array_equal(posterior["x"], sl.fit(sl.Model.from_toml("basic.toml"), seed=1)["x"])


@pytest.fixture
def worked(shared, cli):
    def run(download, model):
        Path(download).symlink_to(next((shared / "data/grids").rglob(download)))
        run_block(*next(block for block in BLOCKS["grids.md"] if download in block[1]), cli)
        return sl.fit(sl.Model.from_toml(model), seed=1)

    return run


def test_the_white_dwarf(worked):
    posterior = worked("Table_DA.txt", "white_dwarf.toml")
    axes = {"teff": midpoints(2500, 5000, 125), "log_g": midpoints(7, 9, 100), "distance": midpoints(20, 120, 300)}
    teff, log_g, distance = np.ix_(*axes.values())
    absolute = sl.Grid.load("da").interpolator([f"PS_{band}" for band in "griz"])((teff, log_g))
    observed = stats.norm([21.1437, 19.9678, 19.4993, 19.2981], [0.04, 0.03, 0.02, 0.03])
    likelihood = observed.pdf(absolute + 5 * np.log10(distance / 10)[..., None]).prod(axis=-1)
    prior = stats.norm(8, 0.25).pdf(log_g) * 3 * distance**2 / (200**3 - 10**3) / 5500
    assert_matches_quadrature(posterior, axes, prior * likelihood)


def test_the_brown_dwarf(worked):
    posterior = worked("atmo2020-ceq.csv", "brown_dwarf.toml")
    axes = {"log_mass": midpoints(-2.7, -1.2, 600), "log_age": midpoints(-1.5, -0.3, 300)}
    log_mass, log_age = np.ix_(*axes.values())
    likelihood = stats.norm(-4.4, 0.05).pdf(sl.Grid.load("atmo").interpolator("luminosity")((log_mass, log_age)))
    assert_matches_quadrature(posterior, axes, stats.norm(-0.9, 0.1).pdf(log_age) / 1.5 * likelihood)


def test_the_spectrum(shared, cli):
    for path in (shared / "data/spectra").rglob("*SPEX-PRISM*"):
        Path(path.name).symlink_to(path)
    run_block(*BLOCKS["data.md"][0], cli)
    posterior = sl.fit(sl.Model.from_toml("j0559.toml"), seed=1)
    assert (np.median(posterior["t"]), posterior.flags) == (pytest.approx(1114, abs=5), [])
    plain = re.sub('"correlated_normal"(.*), "v.noise".*]', r'"normal"\1]', Path("j0559.toml").read_text())
    Path("plain.toml").write_text(re.sub(r"(prior.size|prior.length|var.noise|length =).*", "", plain))
    assert "correlated_residuals" in cli("fit plain.toml --ess 300 --seed 1").out


def test_the_emission_lines(worked):
    posterior = worked("NB_NLR_grid.fits.gz", "emission_lines.toml")
    axes = {"log_U": midpoints(-4.2, -0.2, 130), "log_OH": midpoints(7.1, 9.3, 130), "Hbeta": midpoints(0.1, 3, 90)}
    log_u, log_oh, h_beta = np.ix_(*axes.values())
    ratios = sl.Grid.load("nlr").interpolator()((log_u, 7.0, log_oh, -1.35))
    lines = (
        stats.norm([4.216, 12.88, 5.027, 1.105], [0.68, 2.2, 0.73, 0.16]).pdf(h_beta[..., None] * ratios).prod(axis=-1)
    )
    assert_matches_quadrature(posterior, axes, lines * stats.norm(1.292, 0.23).pdf(h_beta) / (4 * 2.2 * 2.9))
