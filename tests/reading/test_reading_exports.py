"""Quality marks, long layouts and overlaps, as historians and laboratories export them."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from sublance.io.reading import lining_up, read_tables

HOURS = [datetime(2026, 3, 14, 8) + timedelta(hours=hour) for hour in range(12)]


def lines(head, *columns):
    return "\n".join([head, *(",".join(map(str, row)) for row in zip(*columns, strict=False))])


@pytest.mark.parametrize(
    ("head", "marks"),
    [
        ("Tag,Time,Value,Quality", [192, 0, 128]),
        ("Tag,Time,Value,Quality", [216, 64, 192]),
        ("Tag,Time,Value,Quality", [262336, 262144, 262336]),
        ("Tag,Time,Value,Quality", ["0xC0", "0x18", "0xC0"]),
        ("NodeId,Time,Value,StatusCode", [0, 0x80000000, 0x00A60000]),
        ("Tag,Time,Value,Status", [0, -2147483648, 0]),
        ("Tag,Time,Value,Status Code", [0, 0x40000000, 0]),
        ("tagpath,t_stamp,floatvalue,dataintegrity", [192, 500, 192]),
        ("ValueID,Timestamp,RealValue,Quality", [128, 76, 128]),
        ("Tagname,Time,Value,Status", ["", "U", ""]),
        ("Tagname,Time,Value,Status", ["", "X", ""]),
        ("位号,时间,数值,质量戳", ["好", "坏", "好"]),
        ("Тег,Время,Значение,Код качества", [192, 8, 192]),
    ],
)
def test_a_long_export_s_bad_value_is_missing(read, head, marks):
    table = read(lines(head, "AAA", HOURS, [0.5, 1.5, 2.5], marks))
    assert table.frame["A"].to_list() == [0.5, None, 2.5]


@pytest.mark.parametrize(
    ("head", "marks"),
    [
        ("Time,Temp,Temp Quality,Si", ["Good", "Bad", "Good"]),
        ("Time,Temp.Value,Temp.Quality,Si", [192, 0, 192]),
        ("Time,Temp (°C),Temp_Status,Si", ["Good", "Uncertain", ""]),
        ("时间,顶温,顶温质量,Si", ["好", "坏", "好"]),
        ("Время,Ток,Качество (Ток),Si", ["Хорошее", "Плохое", "Хорошее"]),
    ],
)
def test_a_quality_column_blanks_its_tag_and_goes(read, head, marks):
    table = read(lines(head, HOURS, [150.5, 0, 152], marks, [0.4] * 3))
    assert table.frame.drop(table.times).rows() == [(150.5, 0.4), (None, 0.4), (152, 0.4)]


def test_a_quality_column_that_a_sensor_has_as_an_input_stays(read):
    table = read(f"Time,Temp,Temp Quality\n{HOURS[0]},150,Bad", expected=["Temp Quality"])
    assert table.frame.columns == ["Time", "Temp", "Temp Quality"]


def test_a_single_row_is_judged_by_its_quality(read):
    table = read(f"Time,Temp,Temp Quality\n{HOURS[0]},150,0", expected=["Temp"])
    assert table.frame.rows() == [(HOURS[0], None)]


@pytest.mark.parametrize(
    ("head", "marks"),
    [
        ("Time,Fan,Fan status,Si", ["Running", "Stopped", "Running"]),
        ("时间,废钢,废钢质量,Si", [192, 185, 201]),
        ("Time,Temp,Quality,Si", ["Good", "Bad", "Good"]),
    ],
)
def test_a_column_that_is_only_named_like_a_quality_is_data(read, head, marks):
    table = read(lines(head, HOURS, [1, 2, 3], marks, [0.4] * 3))
    assert table.frame.drop(table.times).rows() == list(
        zip([1, 2, 3], marks, [0.4] * 3, strict=True)
    )


@pytest.mark.parametrize(
    "head",
    ["Sample ID,Component,Result,Units", "炉号,元素,含量,单位", "Проба,Элемент,Значение,Ед. изм."],
)
def test_a_laboratory_s_long_export_gets_a_row_a_sample(read, head):
    table = read(f"{head}\nH1,Si,0.4,%\nH1,S,0.03,%\nH2,S,0.02,%\nH2,Si,0.5,%\nH3,Si,0.6,%")
    assert table.frame.rows() == [("H1", 0.4, 0.03), ("H2", 0.5, 0.02), ("H3", 0.6, None)]
    assert table.units == {"Si": "%", "S": "%"}


def test_a_component_s_case_matters_only_where_a_sample_has_both(read):
    table = read("Heat,Element,Result\n1,Si,1\n1,Co,2\n1,CO,3\n2,SI,4\n3,Si,5")
    assert table.frame.columns == ["Heat", "Si", "Co", "CO"]
    assert table.frame["Si"].to_list() == [1, 4, 5]


def test_influx_s_annotations_are_skipped_wherever_they_come(read):
    head = (
        "#group,false,false,true,true,false,false,true,true\n#default,mean,,,,,,,\n"
        ",result,table,_start,_stop,_time,_value,_field,_measurement\n"
    )
    query = f"{HOURS[0]},{HOURS[5]}"
    table = read(
        "\n".join(f"{head},,0,{query},{HOURS[1]},{x},{tag},bf\n" for tag, x in ("A1", "B2"))
    )
    assert table.frame.to_dicts() == [{"_time": HOURS[1], "A": 1, "B": 2}]


def test_many_tags_on_their_own_clocks_share_steps_and_never_move_back(monkeypatch):
    monkeypatch.setattr(lining_up, "_SMALL_TABLE", 1000)
    tags, steps = np.divmod(np.arange(2000), 20)
    times = np.datetime64(HOURS[0], "ms") + 60_000 * steps + 500 * tags + 1
    (table,) = read_tables([pl.DataFrame({"tag": tags, "time": times, "value": steps})])
    assert table.frame.shape == (20, 101)
    assert table.frame.row(0) == (HOURS[0] + timedelta(minutes=1), *[0] * 100)
    assert "every 60 s" in " ".join(table.notes)


@pytest.mark.parametrize("labels", [HOURS, range(7001, 7013)])
def test_overlapping_files_count_a_row_once_and_take_its_last_version(save, labels):
    first = save(lines("At,Blast,Si", labels, [1, 2, 3, 4], [5, 5, 5, ""]))
    second = save(lines("At,Blast,Si", labels[1:], [2, 3, 4, 5], [5, 5, 6, 6]))
    (table,) = read_tables([first, second])
    assert table.frame.drop("At").rows() == [(1, 5), (2, 5), (3, 5), (4, 6), (5, 6)]
    assert table.place(3) == f"{second.name}, row 4"
    assert "2 repeated rows count once" in " ".join(table.notes)


def test_two_pots_files_with_the_same_times_keep_every_row(save):
    files = [save(lines("Time,Pot,Temp", HOURS, [pot] * 3, [950] * 3)) for pot in (1, 2)]
    assert read_tables(files)[0].frame.height == 6


def test_amounts_and_their_times_stay_two_tables(save):
    amounts = save("key,Lime,Wire\n1,,4\n2,50,\n")
    times = save(f"key,Lime,Wire\n1,,{HOURS[0]}\n2,{HOURS[1]},\n")
    assert [table.frame.rows() for table in read_tables([amounts, times])] == [
        [(1, None, 4), (2, 50, None)],
        [(1, None, HOURS[0]), (2, HOURS[1], None)],
    ]


def test_the_real_ladle_s_tables_keep_their_kinds(shared):
    names = ("arc", "bulk", "bulk_time", "wire", "wire_time")
    arc, *others = read_tables([shared / f"data/ladle/data_{name}.csv" for name in names])
    assert arc.times == ["Arc heating start", "Arc heating end"]
    kinds = [set(table.frame.drop("key").dtypes) for table in others]
    assert kinds == [{pl.Float64()}, {pl.Datetime("us")}] * 2
    assert not any(table.rejected for table in others)
