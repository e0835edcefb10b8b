import csv
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from sublance.io.reading import find_missing_codes, read_tables

SHAPES = {
    "blast-furnace-1000.xls": [(1000, 5)],
    "concrete.xls": [(1030, 9)],
    "converter-alloys.xlsx": [(16, 11)],
    "converter-heats.xlsx": [(1716, 45)],
    "debutanizer-held.csv": [(2394, 9)],
    "gas-furnace.csv": [(296, 2)],
    "hald.csv": [(13, 5)],
    "kamyr.csv": [(301, 23)],
    "longley.csv": [(16, 7)],
    "ore-plant.xlsx": [(14229, 3), (240, 5), (12, 5)],
}


@pytest.mark.parametrize("name", SHAPES)
def test_real_files_read_whole(shared, name):
    assert [table.frame.shape for table in read_tables([shared / "data" / name])] == SHAPES[name]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("debutanizer.txt", {"skiprows": 2}),
        ("sulphur-unit.txt", {"skiprows": 1}),
        ("rolling-force.csv", {"delimiter": ","}),
    ],
)
def test_headerless_files_match_numpy(shared, name, layout):
    (table,) = read_tables([shared / "data" / name])
    assert table.frame.columns[:2] == ["column_1", "column_2"]
    assert np.array_equal(table.frame.to_numpy(), np.loadtxt(shared / "data" / name, **layout))


def test_five_years_stack_as_pandas_stacks_them(shared):
    paths = sorted(shared.glob("data/turbine-*.csv"))
    (table,) = read_tables(paths)
    oracle = pd.concat(pd.read_csv(path) for path in paths)
    assert np.array_equal(table.frame.to_numpy(), oracle.to_numpy())
    assert table.place(7411) == "turbine-2012.csv, row 2"


@pytest.mark.parametrize(
    "name",
    ["clean.csv", "iba.txt", "long.csv", "pi-datalink.csv", "wincc-log.csv", "wincc-trend.csv"],
)
def test_every_export_reads_as_the_clean_one(shared, name):
    with (shared / "exports/clean.csv").open() as file:
        (_, *tags), *rows = csv.reader(file)
    (table,) = read_tables([shared / "exports" / name])
    assert table.frame.width == 4
    assert table.frame.select(table.times[0], *tags).rows() == [
        (datetime.fromisoformat(time), *(float(cell) if cell else None for cell in cells))
        for time, *cells in rows
    ]


def test_a_year_with_late_midnights_has_even_steps(shared):
    (table,) = read_tables([shared / "data/steel-energy.csv"])
    start = datetime(2018, 1, 1, 0, 15)
    assert table.frame["date"].to_list() == [
        start + timedelta(minutes=15 * i) for i in range(35040)
    ]


def test_codes_are_found_in_temperatures_and_not_in_additions(shared):
    paths = [*shared.glob("tasks/*.csv"), *shared.glob("data/*.xls*"), *shared.glob("data/s*.csv")]
    found = {
        cells.name: codes
        for path in paths
        for table in read_tables([path])
        for cells in table.frame
        if cells.dtype.is_float() and (codes := find_missing_codes(cells.to_numpy()))
    }
    assert found == {"转炉终点温度": [0], "连铸正样Ceq_val": [0]}
