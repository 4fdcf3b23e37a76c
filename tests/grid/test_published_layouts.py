"""Tables as their authors publish them. Each layout of one small grid must give that grid."""

import re
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

import starlord_like as sl

AGES, MASSES = [0.5, 1.0, 4.0], [0.1, 0.2, 0.4, 0.8]
TEFF = 3000 + 2500 * np.array(MASSES) - 100 * np.log(AGES)[:, None]


def rows(i, before=""):
    return [f"{before} {mass} {teff!r} {teff / 7!r}" for mass, teff in zip(MASSES, TEFF[i].tolist(), strict=True)]


def blocks(heading):
    return [line for i, age in enumerate(AGES) for line in [*heading(age), *rows(i)]]


LAYOUTS = {
    "value above": blocks(lambda age: ["", f"  age = {age}", " mass Teff other"]),
    "comments": ["# n=3", *blocks(lambda age: [f"#age= {age} ROWS=4", "!-----", "#mass Teff other"])],
    "titles once": ["mass Teff other", *blocks(lambda age: [f"age = {age:.1E}".replace("E", "D")])],
    "row counts": ["age mass Teff other", *(line for i, age in enumerate(AGES) for line in ["  4", *rows(i, age)])],
    "headings that only repeat a column": [
        line for i, age in enumerate(AGES) for line in [f"# run = {i}", "# age mass Teff other", *rows(i, age)]
    ],
    "records": ["====", "age mass Teff", "other", "===="]
    + ["\n".join(row.rsplit(" ", 1)) + "\n" for i, age in enumerate(AGES) for row in rows(i, age)],
}


def imported(lines, ending="\n", **options):
    Path("table.txt").write_bytes(ending.join(lines).encode())
    return sl.Grid.from_table("table.txt", **options)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "  \n\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_grid(layout, ending):
    grid = imported(LAYOUTS[layout], ending)
    assert {name: nodes.tolist() for name, nodes in grid.inputs.items()} == {"age": AGES, "mass": MASSES}
    np.testing.assert_array_equal([grid["Teff"], grid["other"]], [TEFF, TEFF / 7])


@pytest.mark.parametrize(
    ("layout", "line", "new", "message"),
    [
        ("value above", 11, "0.2 3000", "line 12 has 2 numbers, where 3 belong"),
        ("value above", 11, "0.2 ***** 5", r"the row '0.2 \*+ 5' has a cell that is no number"),
        ("value above", -1, "0.8 ***** 5", "has a cell that is no number"),
        ("value above", 9, "mass other Teff", "from line 11 on have other columns"),
        ("value above", 8, "", "from line 11 on lack the heading"),
        ("row counts", 6, "5", "line 7 declares 5 rows, but 4 follow"),
        ("records", -1, "4.0 0.8 3000", "incomplete"),
    ],
)
def test_a_fault_is_named(layout, line, new, message):
    lines = list(LAYOUTS[layout])
    lines[line] = new
    with pytest.raises(sl.InputError, match=message):
        imported(lines)


def test_several_tables_are_all_kept_and_never_blended():
    lines = ["hydrogen", "mass Teff other", *rows(0), "helium", "mass Teff other", *rows(2)]
    grid = imported(lines)
    np.testing.assert_array_equal(grid["Teff"], TEFF[[0, 2]])
    assert "2 is under 'helium'" in grid.notes
    assert sl.Model(grid).prior("mass", "uniform", 0.1, 0.8).observe("Teff", 4000, 9).compile().parameters == ("mass",)
    np.testing.assert_array_equal(imported(lines, where={"table": 2})["Teff"].ravel(), TEFF[2])


@pytest.mark.parametrize(("form", "name"), [("{}%h2o", "h2o"), ("age={}", "age")])
def test_an_input_in_the_titles(form, name):
    lines = [
        ",".join(["mass", *map(form.format, AGES)]),
        *(",".join(map(str, row)) for row in zip(MASSES, *TEFF.tolist(), strict=True)),
    ]
    grid = imported(lines)
    assert grid.inputs[name].tolist() == AGES
    np.testing.assert_array_equal(grid["value"], TEFF.T)
    assert len(imported(lines, inputs="mass").outputs) == 3


@pytest.mark.parametrize("titles", ["W1 W2 W3", "3.6um 4.5um 5.8um", "4861 5007 6563"])
def test_names_with_numbers_stay_names(titles):
    grid = imported([f"mass {titles}", *(f"{mass} 1 {mass} 3" for mass in MASSES)])
    assert (list(grid.inputs), len(grid.outputs)) == (["mass"], 3)


def test_files_that_their_headers_tell_apart_and_that_match_row_by_row():
    for i, age in enumerate(AGES):
        own = [f"{mass + 0.01 * i} {teff!r}" for mass, teff in zip(MASSES, TEFF[i].tolist(), strict=True)]
        Path(f"{i}z.iso").write_text("\n".join([f"# Np = 4  Z = 0.01  Age (Gyr) = {age}", "# mass Teff", *own]))
    grid = sl.Grid.from_table(sorted(Path().glob("*.iso")))
    assert {name: nodes.tolist() for name, nodes in grid.inputs.items()} == {"Age_Gyr": AGES, "row": [1, 2, 3, 4]}
    np.testing.assert_array_equal(grid["Teff"], TEFF)


def test_a_fits_image():
    header = fits.Header({"CTYPE1": "WAVE", "CRVAL1": 2.0, "CRPIX1": 2, "CDELT1": -0.5, "CUNIT1": "um", "BUNIT": "K"})
    header.update({"CTYPE2": "log(n)", "CRVAL2": 1.0, "CRPIX2": 1, "CDELT2": 0.25})
    fits.HDUList([fits.PrimaryHDU(TEFF, header), fits.ImageHDU(2 * TEFF, header, "TWICE")]).writeto("cube.fits")
    grid = sl.Grid.from_table("cube.fits")
    assert {name: x.tolist() for name, x in grid.inputs.items()} == {"WAVE": [1, 1.5, 2, 2.5], "log_n": [1, 1.25, 1.5]}
    np.testing.assert_array_equal([grid["value"], grid["TWICE"]], [TEFF.T[::-1], 2 * TEFF.T[::-1]])
    assert (grid.units["WAVE"], grid.units["value"]) == ("um", "K")
    fits.PrimaryHDU(TEFF).writeto("bare.fits")
    with pytest.raises(sl.InputError, match="no CRVAL1"):
        sl.Grid.from_table("bare.fits")


def rows_under(path, heading, width):
    """Each row of that many numbers, after the value in the heading above it."""
    found = []
    for line in path.read_text().splitlines():
        if match := re.search(heading, line):
            value = float(match[1])
        elif len(line.split()) == width and re.fullmatch(r"[-+.\dE\s]+", line):
            found.append([value, *map(float, line.split())])
    return np.array(found).T


@pytest.mark.parametrize(
    ("file", "heading", "width"),
    [
        ("lyon/BHAC15_iso.2mass.txt", r"\(Gyr\) = +(\S+)", 9),
        ("lyon/model.AMES-Cond-2000.M-0.0.NaCo.Vega.txt", r"\(Gyr\) = +(\S+)", 45),
        ("dartmouth/dartmouth_0.1_2massKp.iso", r"#AGE= *(\S+)", 15),
    ],
)
def test_lookups_return_the_rows_of_published_isochrones(file, heading, width, shared):
    path = shared / "data/grids" / file
    table = rows_under(path, heading, width)
    np.testing.assert_allclose(list(sl.Grid.from_table(path)(*table[:2]).values()), table[2:], atol=1e-9)


def test_lookups_return_the_rows_of_other_published_tables(shared):
    folder = shared / "data/grids"
    path = folder / "browndwarf/nc+0.0_co1.0_mass"
    table = np.loadtxt([line for line in path.read_text().splitlines()[1:] if len(line.split()) > 1]).T
    np.testing.assert_allclose(list(sl.Grid.from_table(path)(*table[:2]).values()), table[2:])

    path = folder / "whitedwarf/seq_060_thick.txt"
    table = np.array(" ".join(path.read_text().splitlines()[5:]).split(), float).reshape(-1, 16).T
    np.testing.assert_allclose(
        list(sl.Grid.from_table(path)(table[4]).values()), np.delete(table, 4, axis=0), rtol=1e-5
    )

    path = folder / "whitedwarf/Table_Mass_0.6"
    table = np.loadtxt(path, skiprows=65).T
    np.testing.assert_allclose(list(sl.Grid.from_table(path)(2, table[0]).values()), table[1:])

    path = folder / "planets/t_rock_h2o_Zeng2016.csv"
    np.testing.assert_allclose(sl.Grid.from_table(path)["value"], np.loadtxt(path, skiprows=1)[:, 1:])

    path = folder / "nebular/ciicoweb.fits"
    np.testing.assert_allclose(sl.Grid.from_table(path)(1.5, -0.25, outputs="value"), fits.getdata(path)[1, 2])
