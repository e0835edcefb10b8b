"""Output files, as Excel and programs open them."""

import zipfile
from datetime import datetime

import polars as pl
import pytest

from sublance.base.errors import SublanceError
from sublance.cli.output import write_rows
from sublance.io.reading import read_tables

EIGHT = datetime(2026, 3, 14, 8)


def test_a_csv_file_has_a_mark_where_excel_needs_one(tmp_path):
    for name, mark in (("时间", "\ufeff"), ("Time", "")):
        write_rows(pl.DataFrame({name: [EIGHT]}), tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text("utf-8") == f"{mark}{name}\n2026-03-14 08:00:00\n"


def test_a_csv_file_reads_back_without_the_apostrophes_that_disarmed_it(tmp_path):
    frame = pl.DataFrame({"Grade": ["+A", "=B", "'C"], "-74 µm": [-1.5, 2.5, 3.5]})
    write_rows(frame, tmp_path / "out.csv")
    assert "'-74 µm\n'+A" in (tmp_path / "out.csv").read_text("utf-8")
    assert read_tables([tmp_path / "out.csv"])[0].frame.equals(frame)


def test_a_workbook_keeps_text_as_text(tmp_path):
    texts = ["=1+1", "{=A1}", "0012", "mailto:lab", "<r>&</r>", "钢", None]
    frame = pl.DataFrame({"=炉号": texts, "Time": [EIGHT] * 7, "x": [-1.5] * 6 + [float("nan")]})
    write_rows(frame, tmp_path / "out.XLSX")
    assert pl.read_excel(tmp_path / "out.XLSX").rows() == frame.fill_nan(None).rows()
    with zipfile.ZipFile(tmp_path / "out.XLSX") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"</f>" not in sheet and b"hyperlink" not in sheet


def test_too_many_rows_for_a_sheet_leave_the_old_file(tmp_path):
    (tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(SublanceError, match=r"write a \.csv"):
        write_rows(pl.DataFrame({"x": pl.zeros(1_048_576, eager=True)}), tmp_path / "out.xlsx")
    assert (tmp_path / "out.xlsx").read_text() == "old"
