"""Workbooks, frames, historians' layouts, stacking and limits."""

import subprocess
import sys
import zipfile
from datetime import date, datetime, time

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.io.reading import ReadOptions, limits, read_tables

EIGHT, NINE = datetime(2026, 3, 14, 8), datetime(2026, 3, 14, 9)


def test_a_workbook_keeps_late_tiny_and_typed_values(read):
    late = [1.23456789012e-8, "0.45", "0,46", 1.234, "Bad Input", "<0.005"]
    rows = [[i] for i in range(1500)] + [[1500, cell] for cell in late]
    table = read({"Lab": [[], ["Casts"], ["n", "Si"], *rows]})
    assert table.frame["Si"][1500:].to_list() == [late[0], 0.45, 0.46, 1.234, None, 0.0025]
    assert table.rejected == {"Si": {"Bad Input": (1, 1508), "<0.005": (1, 1509)}}


def test_excel_s_dates_and_times_merge(read):
    table = read({"Lab": [["日期", "时间", "Si"], [date(2026, 3, 14), time(8), 0.4]]})
    assert table.frame.rows() == [(EIGHT, 0.4)]


def test_sheets_stack_part_or_are_chosen(save):
    sheets = {"About": [["Notes"], ["By the lab"]], "Empty": [], "Ore": [["Fe"], [62]]}
    path = save(sheets | {"Jan": [["Si", "S"], [1, 2]], "Feb": [["s", "si "], [4, 3]]})
    assert [table.frame.rows() for table in read_tables([path])] == [[(62,)], [(1, 2), (3, 4)]]
    (chosen,) = read_tables([path], ReadOptions(sheet="feb"))
    assert read_tables([path], earlier=chosen.decided)[0].frame.rows() == [(4, 3)]
    with pytest.raises(SublanceError, match="--sheet may be: About"):
        read_tables([path], ReadOptions(sheet="Mar"))


def test_files_stack_although_their_columns_differ_in_kind(save):
    first = save("Heat,Si,Note\n0998,Сбой АЦП,\n0999,Сбой АЦП,\n")
    (table,) = read_tables([first, save("Heat;Si;Note\n1000;0,4;ok\n1001;1,234;\n")])
    assert table.frame["Heat"].to_list() == ["0998", "0999", "1000", "1001"]
    assert table.frame["Si"].to_list() == [None, None, 0.4, 1.234]


def test_what_was_decided_can_be_saved(read, tmp_path):
    store.save(read("t;g;x\n14/03/2026;A;0,5\n").decided, tmp_path / "kept")
    kept = store.load(tmp_path / "kept", ReadOptions)
    marks = {"encoding": "utf-8", "separator": ";", "decimal": ",", "date_order": "dmy"}
    assert vars(kept) == marks | {"header_row": 1, "sheet": None, "text": ("g",)}


def test_a_pandas_frame_keeps_its_index_zone_and_gaps():
    frame = pd.DataFrame(
        {0: [1.5, float("nan")], "n": pd.array([None, 2], "Int64"), "g": [" a", None]},
        index=pd.DatetimeIndex([EIGHT, NINE], tz="Asia/Shanghai"),
    )
    (table,) = read_tables([frame])
    assert table.frame.columns == ["time", "0", "n", "g"]
    assert table.frame.rows() == [(EIGHT, 1.5, None, "a"), (NINE, None, 2, None)]
    assert (table.offsets["time"].tolist(), table.rejected) == ([28800] * 2, {})


def test_a_polars_frame_and_its_parquet_file_read_alike(tmp_path):
    frame = pl.DataFrame(
        {"d": [date(2026, 3, 14)] * 2, "t": [time(8), time(9)], "heat": [7, 8], "x": [1.0, 1e999]},
    ).with_columns(on=True, grade=pl.lit("A", pl.Categorical), nested=pl.lit([1]))
    frame.write_parquet(tmp_path / "[1].parquet")
    for source in (frame, tmp_path / "[1].parquet"):
        (table,) = read_tables([source], ReadOptions(text=["heat"]))
        assert table.frame.rows() == [(EIGHT, "7", 1, 1, "A"), (NINE, "8", None, 1, "A")]
    assert frame["x"][1] == 1e999


def test_a_long_file_keeps_text_tags_units_and_repeats(read):
    table = read(
        "位号,时间,数值,单位,Quality\n"
        f"T,{NINE},951,℃,192\nGrade,{EIGHT},Q235,,192\nT,{EIGHT},0,℃,24\nT,{NINE},952,℃,192\n"
    )
    assert table.frame.rows() == [(EIGHT, None, "Q235"), (NINE, 951, None), (NINE, 952, None)]
    assert (table.units, table.rejected) == ({"T": "℃"}, {"T": {"Quality 24": (1, 4)}})


def test_a_long_file_with_offsets_runs_in_true_order(read):
    table = read("tag,time,value\na,2026-10-25T02:00+01:00,2\na,2026-10-25T02:30+02:00,1\n")
    assert (table.frame["a"].to_list(), table.offsets["time"].tolist()) == ([1, 2], [7200, 3600])


def test_paired_tags_line_up_by_time_and_not_by_row(read):
    table = read(f"A Time,A ValueY,B Time,B ValueY\n{EIGHT},1,{NINE},3\n{NINE},2,,\n")
    assert table.frame.columns == ["Time", "A", "B"]
    assert table.frame.rows() == [(EIGHT, 1, None), (NINE, 2, 3)]


@pytest.mark.parametrize(
    "text",
    [
        f"Time,Grade,Si\n{EIGHT},A,1\n{EIGHT},B,2\n",
        f"Time,Grade,Value\n{EIGHT},A,1\n{NINE},B,2\n",
        f"Sampled,Si,Reported,S\n{EIGHT},1,{NINE},2\n",
        f"Time,Pot,Tag,Value\n{EIGHT},1,T,950\n{EIGHT},2,T,955\n",
    ],
)
def test_wide_tables_that_resemble_a_layout_stay_as_they_are(read, text):
    assert read(text).frame.columns == text.split("\n")[0].split(",")


@pytest.mark.parametrize("what", ["bytes", "rows", "columns", "cells"])
def test_a_text_file_past_a_limit_is_refused(read, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 2)
    with pytest.raises(SublanceError, match=f"limit of 2 {what}"):
        read("a,b,c\n1,2,3\n4,5,6\n")


def test_a_workbook_is_sized_before_it_is_opened(save, tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Si")
        sheet.write("XFD1048576", 1)
    with pytest.raises(SublanceError, match=r"stray cell.*XFD1048576"):
        read_tables([tmp_path / "stray.xlsx"])
    path = save({"Lab": [["Si"], [1]]})
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(200_000))
    monkeypatch.setitem(limits.LIMITS, "bytes when unpacked", 100_000)
    with pytest.raises(SublanceError, match="when unpacked"):
        read_tables([path])


def test_a_clean_csv_needs_only_polars_and_numpy(save):
    script = (
        "import sys; from sublance.io.reading import read_tables; read_tables(sys.argv[1:]);"
        "assert not {'chardet', 'fastexcel', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, save(f"t,x\n{EIGHT},1.5\n")], check=True)
