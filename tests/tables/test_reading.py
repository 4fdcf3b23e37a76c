from pathlib import Path

import numpy as np
import pytest

from starlord_like import InputError
from starlord_like.tables import text
from starlord_like.tables.reading import open_table

CLEAN = "id,teff,J\n4583627001381815936,5772,6.591\n007,,0.5\nc,3100.5,-0.001\n"
SEMICOLONS = CLEAN.replace(",", ";")
SPACES = CLEAN.replace(",,", ",nan,").replace(",", "   ")
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": "".join(
        f'"{line}"\n'.replace(";", '","') for line in SEMICOLONS.replace(".", ",").split()
    ),
    "title": "My stars, 2024\n\n" + CLEAN,
    "padded title and empty rows": "Run 7;;\n;;\n" + SEMICOLONS.replace("\n", "\n;;\n"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "units and dashes": SEMICOLONS.replace("J\n", "J\n ;K;mag\n---;---;---\n"),
    "blanks": SPACES,
    "blanks under a title of three words": "My bright stars\n" + SPACES,
    "header in a comment": "# " + SPACES.replace("J\n", "J\n# made by me\n"),
    "numbered comments": "# 1 id\n# 2 teff [K]\n# 3 J\n" + SPACES.partition("\n")[2],
    "Fortran and a true minus": SPACES.replace("3100.5", "3.1005D+03").replace("-0.001", "−1.0-003"),
    "repeated header": CLEAN.replace("c,", "id,teff,J\nc,"),
    "spreadsheet gap": CLEAN.replace(",,", ",#N/A,"),
}


def read(content):
    Path("table.txt").write_bytes(content.encode())
    table = open_table("table.txt")
    return table, table.read([1, 2], [0])


@pytest.mark.parametrize("block", [10, 1 << 20])
@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(variant, block, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", block)
    table, contents = read(VARIANTS[variant])
    assert table.titles[:3] == ["id", "teff", "J"]
    assert contents.texts[0] == ["4583627001381815936", "007", "c"]
    np.testing.assert_array_equal(contents.numbers[1].values, [5772, np.nan, 3100.5])
    np.testing.assert_array_equal(contents.numbers[2].values, [6.591, 0.5, -0.001])
    assert not contents.numbers[1].bad


@pytest.mark.parametrize("extra", ["", "\n", ",,\n", "# a note\n"])
def test_the_fast_reader_of_plain_numbers_agrees_with_the_general_one(extra):
    table, general = read(f"A title\r\nx,y,z\r\n1,,3e-2\r\n{extra}2,5,nan\r\n")
    fast = table.read([1, 2])
    assert (table.plain_numbers([1, 2]) is None) == bool(extra)
    np.testing.assert_array_equal(fast.positions, general.positions)
    np.testing.assert_equal(*([column.values for column in found.numbers.values()] for found in (fast, general)))


@pytest.mark.parametrize("content", ["id\tteff\tJ\na\t5,772\t6.59\n", "id;teff;J\na;5.772;6,59\n"])
def test_thousands_separators_are_not_guessed_at(content):
    assert list(read(content)[1].numbers[1].bad) == [0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# " + SPACES + "# id J teff\nd 6 5000\n", "another order"),
        (CLEAN + '"d,1,2\n', "quotation mark"),
        ("", "no rows"),
    ],
)
def test_broken_files(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("content", [CLEAN + "d,5772,6,591\n", SPACES + "d 6.5\n"])
def test_a_row_of_the_wrong_length_is_marked(content):
    assert read(content)[1].faults[3].startswith("line 5 has")


def test_other_encodings_get_a_message():
    Path("table.txt").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        open_table("table.txt")
