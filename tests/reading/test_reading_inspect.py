import csv
import io
import json
import re

import polars as pl
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from languages import english_in
from typer.testing import CliRunner

from sublance.base.errors import SublanceError
from sublance.base.languages import in_language
from sublance.cli.databases import add_to_commands
from sublance.cli.inspect import inspect
from sublance.io.writing import write_csv

HOURS = [*range(9), 20]
HEATS = "温度;Время;Si\n" + "".join(
    f"{1650 + hour if hour else 0};14.03.2026 {hour}:30;{'0,45' if hour < 20 else 'Bad'}\n"
    for hour in HOURS
)


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    add_to_commands(app)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_summary_names_words_codes_and_gaps(save):
    text = run(save(HEATS))
    assert "header row 1, encoding 'utf-8', separator ';', decimal ','" in text
    assert "Si: 'Bad' is missing (1x, first in row 11)" in text
    assert "温度: 0 stands for missing (1x)" in text
    assert "usual step 1:00:00, gaps: 1, the longest 12:00:00 after 2026-03-14T08:30:00" in text


@pytest.mark.parametrize("language", ["zh", "ru"])
def test_the_summary_follows_the_language_and_the_json_does_not(save, language):
    untidy = f"Report\n\n{HEATS}1660;17.03.2026 2:30;<0,05\nTotal;;\n"
    files = [save(untidy) for _ in range(4)]
    english = run(*files, "--json")
    with in_language(language):
        text = run(*files)
        assert run(*files, "--json") == english
    assert len(text.splitlines()) > 15 and not english_in(text)


def test_json_follows_the_missing_option(save):
    for option, lowest, missing in (([], 1651, 1), (["--missing", "温度=none"], 0, 0)):
        (table,) = json.loads(run(save(HEATS), "--json", *option))["tables"]
        assert (table["columns"][0]["min"], table["columns"][0]["missing"]) == (lowest, missing)
    with pytest.raises(SublanceError, match="no column 'Tmp'"):
        run(save(HEATS), "--missing", "Tmp=0")


def test_csv_puts_iso_times_first(save):
    lines = run(save(HEATS), "--csv").splitlines()
    assert (lines[0], lines[-1]) == ("Время,温度,Si", "2026-03-14T20:30:00,1670,")


def test_csv_asks_which_of_several_tables(save):
    with pytest.raises(SublanceError, match="--sheet"):
        run(save({"A": [["a"], [1]], "B": [["b"], [2]]}), "--csv")


@given(st.text('=+-@＝ \t\r\n;,"a1', min_size=1), st.floats(allow_nan=False))
def test_written_text_never_starts_a_formula_and_numbers_are_exact(text, number):
    file = io.BytesIO()
    write_csv(pl.DataFrame({text: [text], "x": [number]}), file)
    (name, _), (cell, written) = csv.reader(io.StringIO(file.getvalue().decode(), newline=""))
    assert float(written) == number
    assert name.replace("'", "") == cell.replace("'", "") == text
    for piece in re.split("[;\t\r\n]", name) + re.split("[;\t\r\n]", cell):
        assert not piece.lstrip().startswith(tuple("=+-@＝"))


def test_csv_says_what_it_blanks(save, capsys):
    app = typer.Typer()
    app.command()(inspect)
    add_to_commands(app)
    app([str(save(HEATS)), "--csv"], standalone_mode=False)
    assert "Text in Si counts as missing: 'Bad' (1, from row 11)" in capsys.readouterr().err
