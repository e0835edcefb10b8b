"""The `[[sql]]` link, on SQLite and on a PostgreSQL server."""

import re
import time
from datetime import datetime, timedelta
from importlib import import_module

import numpy as np
import polars as pl
import pytest
import tomlkit
from databases import PASSWORD
from generated import NEW as NEW_SAMPLES
from generated import TRAINING, generate
from live_peers import assert_can_be_reworded
from live_plant import HISTORY, NEW, until
from made_up import changed, fit, run
from polled import Polled, assert_as_predicted
from test_events import fitted, heats, ladle

import sublance
from sublance.base.languages import in_language
from sublance.base.progress import silent

ONLY_SQLITE = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
ONLY_POSTGRESQL = pytest.mark.parametrize("database", ["postgresql"], indirect=True)
CASTS = {"sensor": "si", "table": "casts"}
TAGS, LAB = {"sensor": "si", "table": "tags"}, {"sensor": "si", "table": "lab"}


@pytest.fixture(scope="module")
def sensor():
    return fit(HISTORY, "ridge")


@pytest.fixture
def link(database, inside, sensor):
    def start(*reads, sensor=sensor, **settings):
        return Polled(inside(sensor), sql=[{"url": database.url, "read": list(reads), **settings}])

    return start


QUICK = (0, 1, 2, 3, 4, 27)
"""In the last, a slower table has a row at the very time when an estimate is due."""


def at_row(row):
    return f"a = {NEW['a'][row]!r}"


@ONLY_SQLITE
@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in range(200)]
)
def test_a_backlog_of_any_tables_is_answered_as_predict_does(seed, database, link):
    case = generate(seed)
    sensor = fit(case.history, "ridge", test=0, **case.options)
    for number, table in enumerate(case.new):
        database.add(f"t{number}", table.with_row_index("id"))
    reads = [{"sensor": "si", "table": f"t{number}"} for number in range(len(case.new))]
    polled = link(*reads, sensor=sensor, wait="0.001s").poll(2)
    polled.restart()
    assert not polled.poll().faults
    given = case.new[0]["y"].drop_nulls().to_list()
    if case.traits & {"fast", "two", "slow"}:
        # The service keeps the pace itself, as it cannot know when the next sample is taken.
        share = 0.5 if "slow" in case.traits else 1
        assert abs(len(polled.rows) - share * NEW_SAMPLES) <= 2
        assert set(polled.results) <= set(given)
        # A result needs a reading of its own time, and slow tags give only every other one.
        read = case.new[0].join(case.new[1], on="time", how="semi")["y"].drop_nulls()
        assert len(polled.results) == len(set(polled.results)) >= 0.9 * read.n_unique()
    else:
        assert_as_predicted(polled.rows, sensor.predict(case.between(TRAINING, 999))[:NEW_SAMPLES])
        assert sorted(polled.results) == sorted(given)


@ONLY_SQLITE
@pytest.mark.parametrize("sample", ["every", "last"])
def test_a_heats_events_are_taken_as_they_end(database, link, sample):
    dips, arcs, amounts, added, _ = ladle()
    lime = amounts.join(added.rename({"Lime": "Added"}), on="heat")
    names, tables = ("dips", "arcs", "lime"), [dips, arcs, lime]
    sensor, new = fitted(tables, sample=sample), heats(tables, 111, 118)
    for name, table in zip(names, heats(tables, 111, 113), strict=True):
        database.add(name, table)
    # A heating that has only begun is in the table too.
    database.add("arcs", heats([arcs], 114, 114)[0][:1].with_columns(end=pl.lit(None, pl.Datetime)))
    reads = [{"sensor": "si", "table": name} for name in names]
    polled = link(*reads, sensor=sensor, wait="0.001s").poll(2)
    database.run('delete from arcs where "end" is null')
    for name, table in zip(names, heats(tables, 114, 118), strict=True):
        database.add(name, table)
    polled.poll(2).restart()
    assert not polled.poll().faults
    rows, expected = polled.rows, sensor.predict(new)
    if sample == "last":
        rows = list({row["id"].split()[0]: row for row in rows}.values())
    assert_as_predicted(rows, expected)


@ONLY_SQLITE
@pytest.mark.slow
@pytest.mark.parametrize("plant", ["silicon", "alloy", "levelling", "thickness", "alumina"])
def test_each_plant_runs_on_its_own_tables(plant, database, link, tmp_path):
    demo = import_module(f"sublance.plants.{plant}.demo").live_demo
    folder, tables = demo(tmp_path, 0, datetime(2026, 5, 4, 12), silent)
    reads = []
    for number, table in enumerate(tables):
        database.add(f"t{number}", table.with_row_index("n"))
        rows = {"table": f"t{number}", "watermark": "n", "look_back": 100_000}
        reads.append({"sensor": folder.name, **rows})
    polled = link(*reads, sensor=folder, wait="0.001s").poll(2)
    assert not polled.faults
    expected = (
        sublance.load(folder).predict(tables).filter(~pl.col("reason").str.contains("to come"))
    )
    rows = polled.rows
    assert len(rows) == min(len(expected), 10_000)
    assert_as_predicted(rows, expected[-len(rows) :])


def test_rows_in_any_batches_are_taken_once_through_restarts(database, link, sensor):
    database.add("casts", HISTORY)
    polled = link(CASTS).poll()
    for start in range(0, 60, 7):
        database.add("casts", NEW[start : start + 7].reverse())
        polled.poll(2)
        if start % 3 == 0:
            polled.restart()
    assert_as_predicted(polled.rows, sensor.predict(NEW[:63]))
    assert polled.results == NEW["y"][:63].to_list()


@ONLY_POSTGRESQL
def test_a_row_that_is_committed_after_later_ones_is_put_in_its_place(database, link):
    casts = NEW.with_row_index("number")
    database.add("casts", casts[:5])
    polled = link(CASTS | {"watermark": "number", "look_back": 10})
    with database.engine.begin() as slow:
        database.add("casts", casts[5:6], slow)
        database.add("casts", casts[6:9])
        assert len(polled.poll().history) == 8
    database.add("casts", casts[9:12])
    assert len(polled.poll(2).history) == len(polled.results) == 12
    assert polled.history[8]["status"] == "already-seen"
    assert polled.history[8]["lab"] == NEW["y"][5]
    rows = polled.service.served.application.history.rows
    assert rows.cells["a"][-12:].tolist() == NEW["a"][:12].to_list()


def test_results_that_come_early_late_edited_or_withdrawn_each_count_once(database, link):
    database.add("tags", NEW[:10].drop("y"))
    database.add("lab", NEW.select("time", "y")[[3, 12]])
    polled = link(TAGS, LAB).poll(2)
    assert (polled.results, polled.service.state["unmatched_results"]) == ([NEW["y"][3]], 1)

    database.add("tags", NEW[10:20].drop("y"))
    database.add("lab", NEW.select("time", "y")[[1]])
    database.run("update lab set y = 0.5 where y = :old", old=NEW["y"][3])
    polled.poll(2).restart()
    assert sorted(polled.poll().results[1:]) == sorted([NEW["y"][12], NEW["y"][1], 0.5])
    assert polled.service.state["results_not_learned"] == 0

    # What is mended on the page stays so, until the plant's own row changes again.
    polled.service.lab(id=polled.history[3]["id"], value=0.51)
    polled.restart()
    assert polled.poll().history[3]["lab"] == 0.51
    database.run("update lab set y = null where y = 0.5")
    assert polled.poll(2).results[4:] == [0.51, None]


@ONLY_SQLITE
def test_only_the_look_back_is_read_and_a_mistyped_year_does_not_blind_it(database, link):
    database.add("casts", NEW[:300])
    polled = link(CASTS | {"look_back": "2h"}).poll()
    database.run(f"update casts set y = 0.5 where {at_row(5)} or {at_row(295)}")
    database.add("casts", NEW[300:301].with_columns(time=datetime(2062, 1, 1)))
    assert polled.poll(2).results[300:] == [0.5]
    assert "in the future" in polled.faults
    database.add("casts", NEW[301:303])
    assert len(polled.poll().rows) == 302


@ONLY_SQLITE
def test_a_table_whose_numbers_start_afresh_is_followed(database, link):
    database.add("casts", NEW[:5].with_row_index("number", 90_000))
    polled = link(CASTS | {"watermark": "number"}).poll()
    database.run("delete from casts")
    database.add("casts", NEW[5:9].with_row_index("number"))
    assert len(polled.poll().rows) == 9


@ONLY_SQLITE
def test_a_row_that_is_filled_in_steps_is_waited_for_but_not_for_ever(database, link):
    database.add("casts", NEW[:2].with_columns(pl.when(pl.int_range(2) < 1).then(pl.col("b"))))
    polled = link(CASTS, wait="1h").poll(2)
    assert len(polled.rows) == 1
    database.run("update casts set b = 900 where b is null")
    assert polled.poll().rows[1]["status"] != "missing-input"
    database.add("casts", NEW[2:3].with_columns(b=pl.lit(None, pl.Float64)))
    polled.link.feeders["si"].wait_s = 0.01
    until(lambda: len(polled.poll().rows) == 3)
    assert polled.rows[-1]["status"] == "missing-input"


@ONLY_SQLITE
def test_a_long_table_of_tags_is_read_as_a_historians_export_is(database, link, sensor):
    database.add("tags", NEW[:1].drop("y").unpivot(index="time", variable_name="tag"))
    database.add("lab", NEW[:20].select("time", "y"))
    polled = link(TAGS, LAB).poll()
    database.add("tags", NEW[1:20].drop("y").unpivot(index="time", variable_name="tag"))
    assert_as_predicted(polled.poll().rows, sensor.predict(NEW[:20]))


def test_a_bad_query_is_named_and_holds_up_no_other(database, link):
    database.add("tags", NEW[:5].drop("y"))
    database.add("other", pl.DataFrame({"x": [1.0]}))
    for read, fault in (
        ({"query": "select si from lims"}, "lims"),
        ({"table": "other"}, "neither the tags nor the results"),
        ({"query": "select time, a, c from tags"}, "no column b"),
        ({"table": "tags", "watermark": "stamp"}, "no column 'stamp'"),
    ):
        polled = link(TAGS, {"sensor": "si", **read}).poll()
        assert fault in polled.faults
        assert len(polled.rows) == 5
        if database.is_sqlite:  # PostgreSQL's own words are English.
            assert_can_be_reworded(polled.service.state["links"]["sql-read"])


@ONLY_SQLITE
def test_a_result_is_still_withdrawn_after_a_restart_in_another_language(database, link):
    database.add("casts", NEW[:3])
    with in_language("zh"):
        polled = link({"sensor": "si", "query": "select * from casts"}).poll()
    polled.restart()
    database.run(f"update casts set y = null where {at_row(1)}")
    assert polled.poll().results[3:] == [None]


def test_estimates_are_written_once_and_text_stays_text(database, link):
    heats = pl.format("H'); drop table casts; --{}", pl.int_range(pl.len()))
    casts = pl.concat([HISTORY, NEW[:9]]).with_columns(heat=heats)
    database.add("casts", casts[200:205])
    write = [{"sensor": "si", "table": "Si estimates"}]
    polled = link(CASTS, sensor=fit(casts[:200], "ridge", key="heat"), write=write).poll()
    # As after a crash between the database's commit and the journal's.
    polled.service.service.journal.db.execute("update marks set value = 2 where name like 'wri%'")
    polled.restart()
    database.add("casts", casts[205:])
    written = polled.poll() and database.run('select id, estimate, status from "Si estimates"')
    assert sorted(written) == [(row["id"], row["estimate"], row["status"]) for row in polled.rows]
    assert [row[0] for row in sorted(written)] == casts["heat"][200:].to_list()


@ONLY_SQLITE
def test_a_written_reason_is_in_the_services_language(database, link, monkeypatch):
    monkeypatch.setattr("sublance.base.languages._usual", "ru")
    database.add("casts", changed(NEW[:3], "b", 1, np.nan))
    link(CASTS, write=[{"sensor": "si", "table": "si"}]).poll()
    status, reason = database.run("select status, reason from si order by time")[1]
    assert status == "missing-input" and re.match("[а-я ]+.*b", reason)


@ONLY_SQLITE
def test_some_other_table_is_never_written_to(database, link):
    database.add("casts", NEW[:3])
    polled = link(CASTS, write=[CASTS]).poll()
    assert "needs the columns sensor, id and status" in polled.faults
    assert database.run("select count(*) from casts") == [(3,)]


@ONLY_POSTGRESQL
def test_nothing_is_lost_or_doubled_when_either_side_is_killed(database, postgres, serve, tmp_path):
    shift = datetime.now().replace(microsecond=0) - timedelta(minutes=5) - NEW["time"][59]
    history, new = (frame.with_columns(pl.col("time") + shift) for frame in (HISTORY, NEW[:60]))
    fit(history, "ridge").save(tmp_path / "si.sensor")
    sql = {"url": database.url, "poll": "0.1s", "read": [CASTS], "write": [CASTS | {"table": "si"}]}
    (tmp_path / "links.toml").write_text(tomlkit.dumps({"sql": [sql]}))
    database.add("casts", new[:20])
    server = serve("si.sensor", "--links", "links.toml")
    until(lambda: server.get()["readings"] == 20)

    postgres.stop()
    try:
        until(lambda: server.get()["status"] == "no-link")
    finally:
        postgres.start()
    for row in range(20, 40):
        database.add("casts", new[row : row + 1])
        time.sleep(0.02)
    until(lambda: server.get()["readings"] > 20)
    server.kill()
    database.add("casts", new[40:])
    log, server = server.log, serve("si.sensor", "--links", "links.toml")
    until(lambda: database.run("select count(*) from si") == [(60,)])
    until(lambda: server.get()["status"] == "ok")

    rows = server.get("/history")
    assert_as_predicted(rows, sublance.load(tmp_path / "si.sensor").predict(new))
    assert [row["lab"] for row in rows] == new["y"].to_list()
    written = database.run("select estimate from si order by time")
    assert np.ravel(written).tolist() == [row["estimate"] for row in rows]
    kept = b"".join(path.read_bytes() for path in (tmp_path / "state").glob("journal*"))
    assert PASSWORD not in log.read_text("utf-8") + server.log.read_text("utf-8") + str(
        server.get()
    )
    assert PASSWORD.encode() not in kept


@ONLY_POSTGRESQL
def test_the_check_says_what_is_wrong_in_a_line_each_and_writes_nothing(database, sensor, tmp_path):
    sensor.save(tmp_path / "si.sensor")
    database.add("casts", NEW[:5])
    (tmp_path / "lab").mkdir()
    NEW[:5].drop("b").write_csv(tmp_path / "lab" / "short.csv")
    reads = [CASTS, {"sensor": "si", "query": "select * from lims"}, CASTS | {"sensor": "mn"}]
    sql = {"url": database.url, "read": reads, "write": CASTS | {"table": "estimates"}}
    links = {"sql": sql, "folder": {"path": "lab", "sensor": "si"}}
    (tmp_path / "links.toml").write_text(tomlkit.dumps(links))
    lines = run(
        tmp_path, "links", "check", "links.toml", "si.sensor", fails=True
    ).stdout.splitlines()
    assert lines[1].endswith("5 rows by the watermark time; for si: readings, lab results")
    faults = [line for line in lines if line.startswith("FAULT")]
    for line, cause in zip(faults, ["no sensor 'mn'", '"lims"', "no column b"], strict=True):
        assert cause in line
    assert database.run("select to_regclass('estimates')") == [(None,)]
