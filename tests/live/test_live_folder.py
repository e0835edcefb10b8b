"""The `[[folder]]` link."""

import shutil
import time

import polars as pl
import pytest
from live_plant import HISTORY, NEW, events, until
from made_up import fit
from polled import Polled, assert_as_predicted

from sublance import SublanceError
from sublance.io.writing import save_table
from sublance.live.links.file import read_links


@pytest.fixture(scope="module")
def sensor():
    return fit(HISTORY, "ridge")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lab").mkdir()
    return tmp_path / "lab"


@pytest.fixture
def link(folder, inside, sensor):
    def start(sensor=sensor, **settings):
        entry = {"path": str(folder), "sensor": "si", "wait": "1h"} | settings
        return Polled(inside(sensor), folder=[entry])

    return start


def test_files_of_any_kind_that_overlap_and_grow_are_answered_as_one(folder, link, sensor):
    NEW[:10].write_csv(folder / "monday.CSV")
    polled = link().poll(2)
    save_table(NEW[5:20].reverse(), folder / "周二.xlsx")
    (folder / "~$周二.xlsx").write_bytes(b"\x05owner")
    polled.poll(2).restart()
    russian = {"separator": ";", "decimal_comma": True, "datetime_format": "%d.%m.%Y %H:%M"}
    for end in (25, 30):
        NEW[:end].write_csv(folder / "all.txt", **russian)
        polled.poll(2)
    assert_as_predicted(polled.rows, sensor.predict(NEW[:30]))
    assert polled.results == pytest.approx(NEW["y"][:30].to_list())
    assert not polled.faults


def test_a_labs_files_give_results_for_readings_that_come_another_way(folder, link):
    polled = link()
    polled.service.play([event for event in events(NEW[:10]) if event[0] == "readings"])
    NEW.select(Sampled="time", y="y")[[2, 12]].write_csv(folder / "lims.csv")
    assert polled.poll(3).results == [NEW["y"][2]]
    polled.restart()
    polled.service.play([e for e in events(NEW[10:15], first_id=10) if e[0] == "readings"])
    assert polled.poll(2).results == [NEW["y"][2], NEW["y"][12]]

    polled.service.lab(id="r12", value=0.5)
    NEW.select(Sampled="time", y=pl.col("y").replace(NEW["y"][2], 0.4))[[2, 12]].write_csv(
        folder / "lims-later.csv"
    )
    assert polled.poll(2).results[2:] == [0.5, 0.4]


def test_a_result_may_name_its_cast_though_the_sensor_goes_by_time(folder, link):
    casts = pl.concat([HISTORY, NEW[:5]]).with_row_index("Cast", 7000)
    polled = link(fit(casts[:200], "ridge"), id="cast")
    casts[200:].drop("y").write_csv(folder / "tags.csv")
    casts[202].select("Cast", y=0.45).write_csv(folder / "lims.csv")
    assert [(row["id"], row["lab"]) for row in polled.poll(2).history][1:3] == [
        ("7201", None),
        ("7202", 0.45),
    ]


def test_a_file_that_is_half_written_is_waited_for(folder, link):
    whole, polled = NEW[:4].write_csv().encode(), link()
    (folder / "casts.csv").write_bytes(whole[:-15])
    save_table(NEW[4:8], folder.parent / "casts.xlsx")
    (folder / "casts.xlsx").write_bytes((folder.parent / "casts.xlsx").read_bytes()[:-300])
    assert (polled.poll(4).history, polled.faults) == ([], "")
    (folder / "casts.csv").write_bytes(whole)
    shutil.copy(folder.parent / "casts.xlsx", folder)
    assert polled.poll(2).results == pytest.approx(NEW["y"][:8].to_list())


def test_a_file_with_no_last_line_end_is_taken_in_the_end(folder, link):
    (folder / "casts.csv").write_text(NEW[:4].write_csv().rstrip())
    polled = link(wait="0.05s")
    until(lambda: len(polled.poll().results) == 4)


def test_a_file_that_cannot_be_read_is_named_until_it_is_mended_or_gone(folder, link):
    (folder / "broken.xlsx").write_bytes(b"PK\x03\x04 and no more")
    NEW[:3].drop("b").write_csv(folder / "short.csv")
    pl.DataFrame({"x": [1, 2]}).write_csv(folder / "other.csv")
    NEW[3:6].write_csv(folder / "sound.csv")
    polled = link(wait="0.01s").poll()
    time.sleep(0.02)
    assert all(name in polled.poll().faults for name in ("broken.xlsx", "short.csv", "other.csv"))
    assert len(polled.rows) == 3
    for name in ("broken.xlsx", "other.csv"):
        (folder / name).unlink()
    assert polled.poll().faults == "Folder: cannot take short.csv. short.csv has no column b."
    NEW[:3].write_csv(folder / "short.csv")
    assert (len(polled.poll(2).results), polled.faults) == (6, "")


def test_a_folder_that_is_lost_shows_and_is_not_read_again_when_it_is_back(folder, link):
    NEW[:3].write_csv(folder / "casts.csv")
    polled = link().poll(2)
    away = folder.rename(folder.with_name("away"))
    assert polled.poll().service.state["status"] == "no-link"
    away.rename(folder)
    assert not polled.poll().faults
    assert not polled.link._open


def test_tables_that_are_joined_by_key_may_come_in_either_order(folder, link):
    casts = pl.concat([HISTORY, NEW[:10]]).with_row_index("heat").drop("time")

    def tables(rows):
        return rows.select("heat", "y"), rows.select("heat", "a"), rows.select("heat", "b", "c")

    sensor = fit(list(tables(casts[:200])), "ridge", key="heat")
    polled, (first, second) = link(sensor), (tables(casts[200:205]), tables(casts[205:]))
    for number, table in enumerate([*first, second[0], second[2], second[1]]):
        table.write_csv(folder / f"{number}.csv")
        polled.poll(2).restart()
        polled.poll(2)
    assert_as_predicted(polled.rows, sensor.predict(list(tables(casts[200:]))))


@pytest.mark.parametrize("path", [r"D:\lab", r"C:\Users\lab", r"D:\new", r"\\lims\results"])
def test_a_windows_path_in_double_quotes_is_refused_with_the_remedy(path, tmp_path):
    (tmp_path / "links.toml").write_text(f'[[folder]]\nsensor = "si"\npath = "{path}"')
    with pytest.raises(SublanceError, match="a backslash needs single quotes"):
        read_links(tmp_path / "links.toml")
