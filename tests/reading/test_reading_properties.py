"""Any table survives being written down, and any bytes give a table or our own error."""

import csv
import io
import random
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sublance.base.errors import SublanceError
from sublance.io.reading import ReadOptions, read_tables
from sublance.io.reading.summary import summarise
from sublance.io.writing import write_csv

NUMBERS = st.none() | st.floats(-9e29, 9e29) | st.integers(-9999, 9999)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    spelling=st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    title=st.booleans(),
)
def test_a_written_table_reads_back(
    read, rows, separator, decimal, spelling, ending, encoding, title
):
    start = datetime(2026, 3, 14, 22)
    rows = [(start + timedelta(hours=at), *row, 0.25) for at, row in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows([["高炉日报"], []] * title + [["时间", "风量", "喷煤", "硅"]])
    for time, *values in rows:
        cells = ["" if value is None else repr(value).replace(".", decimal) for value in values]
        writer.writerow([f"{time:{spelling}}", *cells])
    table = read(text.getvalue().encode(encoding))
    assert (table.frame.columns, table.frame.rows()) == (["时间", "风量", "喷煤", "硅"], rows)


SEEDS = [
    "Title\n\nTime,Si,Heat\n-,%,-\n2026-03-14 23:00:00,0.45,0012\n2026-03-14 00:00:00,Bad,0013\n",
    "Дата;Время;Si;Вес\n14.03.26;13:05;0,4;1.234,5\n;24:00;1,234;7\nИтого;;1;2\n",
    'tag,time,value,status\n"a",3/4/2026 1:00 PM,1,Good\nb,3/14/2026 1:00 PM,2,Bad\n$RT_OFF$,,,,\n',
    "A Time\tA ValueY\tB Time\tB ValueY\n"
    + "2026-03-14T01:00+08:00\t1\t2026-03-14T02:00Z\t3\n" * 2,
    "  a title\n\n  1.5e-001  2\n  3 4\n",
    "date,x\n46095.5,1\n46096,2\n20260314,3\n",
]
PIECES = [*",;\t \n\r\"'.-:/%09\0\x1f\ufeff", "\n\n", "", "", "年", "９", "1e999", "Total", "nan"]
PIECES += ["99999999999999999999", "31/12/9999", "00:00", "+99:99", "value", "sep=", "^a$", "*"]


def mutated(rng, workbook):
    if rng.random() < 0.1:
        return rng.randbytes(rng.randrange(60))
    if rng.random() < 0.1:
        data = bytearray(workbook)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        return bytes(data)
    text = rng.choice(SEEDS)
    for _ in range(rng.randrange(1, 6)):
        at, other = rng.randrange(len(text) + 1), rng.choice(SEEDS)
        piece = rng.choice([rng.choice(PIECES), other[rng.randrange(len(other)) :][:30]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 3, 20]) :]
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "gb18030"]))


@pytest.mark.parametrize("count", [120, pytest.param(30_000, marks=pytest.mark.slow)])
def test_any_bytes_give_a_sound_table_or_our_error(save, tmp_path, count):
    rng, path = random.Random(0), tmp_path / "fuzz"
    workbook = save({"Lab": [["Time", "Si"], [datetime(2026, 3, 14), 0.4]]}).read_bytes()
    orders = [{"header_row": 0}, {"header_row": 2}, {"separator": " "}, {"decimal": ","}]
    orders += [{"date_order": "ymd"}, {"text": ["time", "Si"]}, *[{}] * 12]
    for _ in range(count):
        path.write_bytes(mutated(rng, workbook))
        try:
            tables = read_tables([path] * rng.choice([1, 1, 2]), ReadOptions.of(rng.choice(orders)))
        except SublanceError:
            continue
        for table in tables:
            assert len(table.rows) == table.frame.height > 0
            for cells in table.frame:
                assert cells.dtype in (pl.Float64, pl.String, pl.Datetime("us"))
                assert cells.dtype != pl.Float64 or np.isfinite(cells.drop_nulls().to_numpy()).all()
            summarise(table, {})
            write_csv(table.frame, io.BytesIO())
