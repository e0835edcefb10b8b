"""Durations, units, drift and what a workbook's formats say."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import xlwt

from sublance.io.reading import ReadOptions, read_tables
from sublance.training.clocks import arrange
from sublance.training.options import FitOptions

EIGHT = datetime(2026, 3, 14, 8)
MINUTES = [16, 15, 18, 14, 17, 19, 15, 16]


@pytest.mark.parametrize("name", ["Blow time", "吹炼时间", "Время продувки", "Duration"])
@pytest.mark.parametrize("spelling", ["00:{}:30", "0:{}:30", "{}分30秒", "{} мин 30 с"])
def test_a_duration_is_a_number_and_leaves_the_date_alone(read, name, spelling):
    table = read(f"Date,{name}\n" + "".join(f"2026-03-14,{spelling.format(m)}\n" for m in MINUTES))
    assert table.frame.rows() == [(datetime(2026, 3, 14), 60 * m + 30) for m in MINUTES]


def test_one_new_row_has_a_duration_where_the_sensor_had_one(read):
    table = read("Date,Blow time\n2026-03-14,00:16:35\n", expected=["Blow time"])
    assert table.frame["Blow time"].to_list() == [995]


def test_times_of_day_in_the_small_hours_still_join_their_date(read):
    table = read("Date,Tap time\n" + "".join(f"2026-03-14,00:{m}0\n" for m in range(6)))
    assert table.frame.row(-1) == (datetime(2026, 3, 14, 0, 50),)


def test_an_event_s_end_takes_the_date_of_its_start(read):
    table = read("日期,开始时间,结束时间\n2026-03-14,23:50,00:10\n")
    assert table.frame.rows() == [(datetime(2026, 3, 14, 23, 50), datetime(2026, 3, 15, 0, 10))]


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["960.1 °C", "958℃", "Bad"], [960.1, 958, None], "°C"),
        (["1 234,5 кг", "12,5 кг", "3 т"], [1234.5, 12.5, None], "кг"),
        (["12吨", "13.5吨", "14"], [12, 13.5, 14], "吨"),
        (["3500 Nm3/min", "3600 Nm³/min"], [3500, 3600], "Nm3/min"),
        (["(12)", "(1 234.5)", "3"], [-12, -1234.5, 3], None),
        (["304L", "316L", "304L"], ["304L", "316L", "304L"], None),
        (["1045.0", "Q235", "45#"], ["1045", "Q235", "45#"], None),
    ],
)
def test_units_and_brackets_in_cells(read, cells, values, unit):
    table = read("n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)))
    assert (table.frame["x"].to_list(), table.units.get("x")) == (values, unit)


def test_a_grade_written_as_a_float_is_that_grade(read):
    table = read("n,Grade\n1,1045.0\n2,8.8\n", text=["Grade"])
    assert table.frame["Grade"].to_list() == ["1045", "8.8"]


def test_drift_is_rounded_but_a_fast_log_is_not(read):
    drifted = read({"Lab": [["Time", "Si"], [EIGHT - timedelta(milliseconds=4), 0.4]]})
    assert drifted.frame["Time"].to_list() == [EIGHT]
    fast = [EIGHT + timedelta(milliseconds=10 * step) for step in range(5)]
    assert read({"Log": [["Time"], *zip(fast)]}).frame["Time"].to_list() == fast


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_reads_as_it_is_shown(tmp_path, date_1904):
    path = tmp_path / "heats.xlsx"
    with xlsxwriter.Workbook(path, {"date_1904": date_1904}) as book:
        formats = ["yyyy-mm-dd", "hh:mm", "[h]:mm", "0%", "0.000%", '0"%"']
        row = [date(2026, 3, 14), time(8), 1.25, 0.07, 0.00035, 7]
        for name in ("Heats", "Old"):
            sheet = book.add_worksheet(name)
            sheet.write_row("C2", ["Date", "Time", "Soak", "Mn", "S", "Loss", "Grade"])
            for at, (cell, code) in enumerate(zip(row, formats, strict=True), 2):
                sheet.write_column(2, at, [cell] * 3, book.add_format({"num_format": code}))
            sheet.merge_range("I3:I4", "Q235")
        sheet.hide()
    (table,) = read_tables([path])
    shown = (EIGHT, 30 * 3600, 7, 0.035, 7)
    assert table.frame.rows() == [(*shown, "Q235"), (*shown, "Q235"), (*shown, None)]
    assert table.units == {"Soak": "s", "Mn": "%", "S": "%"}
    assert "hidden sheet 'Old'" in " ".join(table.notes)
    assert read_tables([path], ReadOptions(sheet="Old"))[0].frame.height == 3


def test_an_old_workbook_reads_as_it_is_shown(tmp_path):
    book = xlwt.Workbook()
    for name in ("Heats", "Old"):
        sheet = book.add_sheet(name)
        sheet.write(1, 1, "Grade")
        sheet.write(1, 2, "Mn")
        sheet.write_merge(2, 3, 1, 1, "Q235")
        sheet.write(2, 2, 0.07, xlwt.easyxf(num_format_str="0%"))
        sheet.write(3, 2, 0.0125, xlwt.easyxf(num_format_str="0.000%"))
    sheet.visibility = 1
    book.save(tmp_path / "heats.xls")
    assert read_tables([tmp_path / "heats.xls"])[0].frame.rows() == [("Q235", 7), ("Q235", 1.25)]


def test_a_time_of_day_that_the_caller_names_is_no_duration(read):
    rows = "".join(f"2026-03-{day},{hour}:30\n" for day in (14, 15) for hour in range(24))
    assert read(f"Date,Tap time\n{rows}", expected=["Tap time"]).times == ["Date Tap time"]


@pytest.mark.parametrize("first", ["2026-03-01T00", "2026-03-01T06"])
@pytest.mark.parametrize("name", ["Campaign start", "Начало"])
def test_a_campaign_s_start_is_not_the_clock(name, first):
    hours, first = np.arange(300), np.datetime64(first, "ms")
    hour = np.timedelta64(1, "h")
    frame = {name: first + hours // 72 * 72 * hour, "Cast": first + hours * hour, "Si": hours % 7}
    _, spec = arrange(read_tables([pl.DataFrame(frame)])[0], FitOptions(target="Si"))
    assert (spec.time, spec.reported) == ("Cast", None)


def test_samples_that_are_taken_together_keep_their_clock():
    pots = np.arange(200)
    taken = np.datetime64(EIGHT, "ms") + pots // 20 * np.timedelta64(1, "D")
    frame = {"Taken": taken, "Done": taken + (60 + pots % 20) * np.timedelta64(1, "m"), "Si": pots}
    _, spec = arrange(read_tables([pl.DataFrame(frame)])[0], FitOptions(target="Si"))
    assert (spec.time, spec.reported) == ("Taken", "Done")
