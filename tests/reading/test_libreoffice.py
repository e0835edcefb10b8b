"""Each table that we export, as a real spreadsheet program opens it."""

import asyncio
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from languages import english_in
from made_up import changed, plant, run

import sublance
from sublance.live import state_folder
from sublance.live.messages import NewReading
from sublance.live.service import Service

SOFFICE = shutil.which("soffice")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (SOFFICE and shutil.which("pdftotext")), reason="no LibreOffice, or no pdftotext"
    ),
]

TIME, HEAT, BLAST, COAL = "取样时间", "=Плавка", "风量 (m³/min)", "Расход ПУТ, т/ч"
HOSTILE = ["=1+1", "+7-2", "-3+4", "@SUM(1)", "＝2", "Плавка 7", "炉次 8", "a;=1+1"]
HEATS = [f"H{row}" for row in range(192)] + HOSTILE + [f"{text}0" for text in HOSTILE]
CASTS = (
    changed(plant(208, minutes=30), "a", [195, 203], np.nan)
    .with_columns(heat=pl.Series(HEATS))
    .rename({"time": TIME, "heat": HEAT, "a": BLAST, "b": COAL})
)
OLD, NEW = CASTS[:200], CASTS[200:]
TESTED = OLD.select(TIME, HEAT, lab="y")[-50:]
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Opened(NamedTuple):
    columns: dict[str, list]
    printed: str
    """The text of its pages, in which a cell that is too narrow is cut off or shows ###."""


def value_of(cell):
    assert cell.get(f"{TABLE}formula") is None
    match cell.get(f"{OFFICE}value-type"):
        case "float":
            return float(cell.get(f"{OFFICE}value"))
        case "date":
            return datetime.fromisoformat(cell.get(f"{OFFICE}date-value"))
        case "string":
            return "".join(cell.find("{*}p").itertext())
    return None


def cells_of(row):
    counts = [min(int(cell.get(f"{TABLE}number-columns-repeated", 1)), 30) for cell in row]
    return [value_of(cell) for cell, count in zip(row, counts, strict=True) for _ in range(count)]


def opened(path: Path):
    out = path.with_name(f"{path.name}-opened")
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    # What the import dialog offers by itself: commas, double quotes and UTF-8.
    reading = ["--infilter=CSV:44,34,76"] if path.suffix == ".csv" else []
    for kind in ("fods", "pdf"):
        command = [SOFFICE, profile, "--headless", *reading, "--convert-to", kind, "--outdir", out]
        subprocess.run([*command, path], check=True, capture_output=True)
    sheet = ElementTree.parse(out / f"{path.stem}.fods")
    names, *rows = filter(any, map(cells_of, sheet.iter(f"{TABLE}table-row")))
    columns = {name: [row[at] for row in rows] for at, name in enumerate(names) if name}
    command = ["pdftotext", "-layout", out / f"{path.stem}.pdf", "-"]
    return Opened(columns, subprocess.check_output(command, encoding="utf-8"))


def assert_opens_as(path, expected):
    """In CSV, text that would run as a formula has an apostrophe. In a workbook it needs none."""

    def written(cell):
        return cell.replace("'", "") if path.suffix == ".csv" and isinstance(cell, str) else cell

    if path.suffix == ".csv":  # LibreOffice reads a time with a T in it, but Excel does not.
        assert not re.search(r"\dT\d", path.read_text("utf-8"))
    columns, printed = opened(path)
    columns = {written(name): [*map(written, cells)] for name, cells in columns.items()}
    for name, cells in expected.to_dict().items():
        wanted = cells.to_list()
        assert columns[name] == (pytest.approx(wanted) if cells.dtype.is_float() else wanted)
    assert "###" not in printed
    for text in [*columns, *filter(None, columns.get("reason", [])), *columns.get("status", [])]:
        assert "".join(text.split()) in "".join(printed.split())
    return columns


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    OLD.write_csv(folder / "old.csv")
    NEW.write_csv(folder / "new.csv")
    options = ["--target", "y", "--key", HEAT, "--model", "ridge", "--test", "50", "--lang", "zh"]
    for backtest in ("backtest.csv", "backtest.xlsx"):
        run(folder, "fit", "old.csv", *options, "--backtest", backtest)
    return folder


@pytest.mark.parametrize(("name", "language"), [("out.csv", "zh"), ("out.xlsx", "ru")])
def test_estimates(folder, name, language):
    run(folder, "predict", "y.sensor", "new.csv", "--out", name, "--lang", language)
    expected = sublance.load(folder / "y.sensor").predict(NEW)
    columns = assert_opens_as(folder / name, expected.drop("reason"))
    assert BLAST in columns["reason"][3] and columns["reason"][3] != expected["reason"][3]
    assert not english_in("\n".join(filter(None, columns["reason"])))


@pytest.mark.parametrize("name", ["backtest.csv", "backtest.xlsx"])
def test_a_backtest(folder, name):
    assert_opens_as(folder / name, TESTED)


@pytest.fixture(scope="module")
def state(folder):
    with state_folder.writing(folder / "state", create=True) as journal:
        service = Service(journal, [folder / "y.sensor"])
        readings = [
            NewReading(id=row.pop(HEAT), time=row.pop(TIME).isoformat(), values=row)
            for row in NEW.drop("y").to_dicts()
        ]
        asyncio.run(service.read("y", readings, "test"))
    return folder / "state"


@pytest.mark.parametrize("name", ["journal.csv", "journal.xlsx"])
def test_a_journal(folder, state, name):
    run(folder, "journal", "export", "y", "--state", state, "--out", name)
    assert_opens_as(folder / name, NEW.drop("y"))


def test_a_reports_button(folder, open_report):
    """It is last, since the browser's driver then keeps this thread's event loop."""
    page = open_report(folder / "y.html")
    with page.expect_download() as download:
        page.locator("button[data-file]").click()
    download.value.save_as(folder / "button.csv")
    assert_opens_as(folder / "button.csv", TESTED)
