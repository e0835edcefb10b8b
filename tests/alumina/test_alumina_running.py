"""The saved filter goes on from files and live, as if it had been given the whole log at once."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from made_up import call, run
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import sublance
from sublance.base import store
from sublance.engine.rows import Block
from sublance.io.reading import ReadOptions
from sublance.io.source import read_for
from sublance.plants import alumina
from sublance.plants.alumina.demo import live_demo

START = datetime(2026, 1, 1)


def hour(number):
    return START + timedelta(hours=number)


def between(line, first, last):
    """The rows that were logged in these hours, and the analyses that were reported in them."""
    tables = [
        line.log.filter(pl.col("Time").is_between(hour(first), hour(last), "right")),
        line.analyses.filter(pl.col("Reported").is_between(hour(first), hour(last), "right")),
    ]
    return [table for table in tables if len(table)]


def analysis(sampled, reported, value=3.0, pot=101):
    return {"Sampled": hour(sampled), "Pot": pot, "Reported": hour(reported), "Al2O3 (%)": value}


def assert_same(found, expected):
    assert_frame_equal(found.select(expected.columns), expected, abs_tol=1e-9, rel_tol=0)


@pytest.fixture(scope="module")
def whole(small_tracked):
    return small_tracked.estimates


@pytest.fixture(scope="module")
def first_days(small_line):
    return alumina.track(between(small_line, 0, 60))


@pytest.fixture
def folder(first_days, tmp_path):
    first_days.save(tmp_path / "line")
    return tmp_path / "line"


def test_any_cuts_with_a_save_between_give_the_answers_of_the_whole_log(small_line, whole, folder):
    parts = []
    for first, last in ((60, 60.09), (60.09, 71), (71, 81.5), (81.5, 96)):
        line = alumina.load(folder)
        parts.append(line.estimate(between(small_line, first, last), update=True))
        line.save(folder)
    assert_same(pl.concat(parts), whole.filter(pl.col("time") > hour(60)))


def test_a_counter_and_a_beams_position_go_on_across_a_cut(small_line, tmp_path):
    totals = pl.col("Feed (kg)").clip(0), pl.col("Beam move (mm)").alias("Beam position")
    log = between(small_line, 0, 12)[0].with_columns(t.cum_sum().over("Pot") for t in totals)
    log.drop("Beam move (mm)").write_csv(tmp_path / "log.csv")
    call(tmp_path, "alumina", "init", "log.csv")
    config = tmp_path / "alumina.toml"
    config.write_text(
        config.read_text("utf-8").replace("counter = false", "counter = true"), "utf-8"
    )
    expected = alumina.track(log, config)
    assert expected.found.rows["work"][200:].any()
    alumina.track(log[:200], config).save(tmp_path)
    assert_same(alumina.load(tmp_path).estimate(log[200:]), expected.estimates[200:])


def test_the_command_goes_on_through_overlaps_and_late_analyses(small_line, whole, folder):
    home = folder.parent
    log, analyses = between(small_line, 50, 96)
    log.write_csv(home / "log.csv")
    analyses.with_columns(pl.col("Pot").cast(pl.String).str.zfill(4)).write_csv(home / "lab.csv")
    command = "alumina", "estimate", "line", "log.csv", "lab.csv", "--out", "rows.csv"
    assert "earlier rows that were learned now" in run(home, *command, "--update").stderr
    rows = pl.read_csv(home / "rows.csv", schema_overrides=whole.schema)
    new = pl.col("time") > hour(60)
    assert set(rows.filter(~new)["status"]) == {"already-seen"}
    assert_same(rows.filter(new), whole.filter(new))

    call(home, *command)
    again = pl.read_csv(home / "rows.csv")
    assert (again.columns, set(again["status"])) == (rows.columns, {"already-seen"})


def test_a_daily_report_is_never_taken_for_the_log(small_line, whole, folder):
    line, tables = alumina.load(folder), between(small_line, 60, 62)
    rows = line.estimate([small_line.daily, *tables])
    assert_same(rows, whole.filter(pl.col("time").is_between(hour(60), hour(62), "right")))
    assert line.notes[0].startswith("frame 1 is not used")
    with pytest.raises(sublance.SublanceError, match="Time"):
        line.estimate(small_line.daily)


def test_a_corrected_analysis_leaves_no_trace(small_line, folder):
    later, right, mended = between(small_line, 60, 62), alumina.load(folder), alumina.load(folder)
    assert right.estimate(pl.DataFrame([analysis(50, 55)]), update=True).is_empty()
    mended.estimate(pl.DataFrame([analysis(50, 55, 2.9)]), update=True)
    assert not mended.estimate(later).equals(right.estimate(later))
    mended.estimate(pl.DataFrame([analysis(50, 55)]), update=True)
    assert mended.notes == ["Results that were corrected: 1."]
    assert_same(mended.estimate(later), right.estimate(later))


@pytest.mark.parametrize(
    ("analyses", "words"),
    [
        ([analysis(50, 55, 9.5)], "1. It is far from its estimate"),
        ([analysis(50, 55, 26.0)], "1. No bath holds that much"),
        ([analysis(50, 55, pot=999)], "1. The log has no row"),
        ([analysis(60.1, 61)], "1. The log has no row"),
        ([analysis(58 + n / 10, 70) for n in range(12)], "already had 8 samples in the lab"),
    ],
)
def test_an_analysis_that_is_not_learned_is_counted_and_explained(folder, analyses, words):
    line = alumina.load(folder)
    line.estimate(pl.DataFrame(analyses))
    assert any("not learned" in note and words in note for note in line.notes), line.notes


@pytest.mark.parametrize("reported", [{}, {"Reported": hour(48)}])
def test_an_analysis_with_no_true_report_time_waits_for_the_delay(small_line, folder, reported):
    line, log = alumina.load(folder), between(small_line, 60, 80)[0].filter(Pot=101)
    lab = pl.DataFrame({"Sampled": hour(50), "Pot": 101, "Al2O3 (%)": 2.8} | reported)
    plain, told = line.estimate(log), line.estimate([log, lab])
    moved = (told["estimate"] - plain["estimate"]).abs() > 1e-9
    assert told.filter(moved)["time"][0] == hour(50 + 24)


def test_pots_that_come_out_of_turn_keep_their_own_margins(small_line, folder):
    application, log = alumina.load(folder).application, between(small_line, 60, 63)[0]
    expected = alumina.load(folder).estimate(log)["margin"].to_numpy()
    before_pooling = (log["Time"] < hour(62) - timedelta(seconds=2000)).to_numpy()
    layout, random = application.layout, np.random.default_rng(0)
    rows = read_for(layout, [log], ReadOptions()).block(layout).rows
    trailing = log["Pot"].replace_strict({101: 0, 102: 50, 103: 2000}).to_numpy()
    order, margins = np.argsort(rows.time + trailing), np.full(len(rows), np.nan)
    for sent in np.split(order, np.sort(random.integers(len(rows), size=80))):
        if len(sent):
            margins[sent] = application.run(Block(rows[sent], live=True)).answers.outputs["margin"]
    assert_allclose(margins[before_pooling], expected[before_pooling], rtol=0, atol=1e-9)
    # The pots pool what they know by the line's clock, which a trailing pot has not yet reached.
    assert_allclose(margins, expected, rtol=0, atol=0.06)


def test_the_hour_that_the_clock_shows_twice_changes_no_estimate(small_line):
    log = between(small_line, 0, 12)[0].filter(Pot=101)
    night = log.with_columns(pl.col("Time") + (datetime(2026, 10, 24, 20) - START))
    put_back = pl.col("Time") >= datetime(2026, 10, 25, 3)
    wall = night.with_columns(pl.col("Time") - pl.duration(hours=put_back.cast(pl.Int64)))
    found, expected = (alumina.track(each).estimates["estimate"] for each in (wall, log))
    assert_allclose(found, expected, atol=0.05)


def test_the_filters_state_does_not_grow_with_the_log(small_line, folder):
    line = alumina.load(folder)
    before = len(store.dumps(line.application.pipeline))
    line.estimate(between(small_line, 60, 96), update=True)
    assert len(store.dumps(line.application.pipeline)) < 1.1 * before


def test_an_edited_warning_margin_counts_at_once(small_line, folder):
    config = folder / "pot-line.toml"
    config.write_text(
        config.read_text("utf-8").replace("# warning_margin =", "warning_margin = 1.1"), "utf-8"
    )
    rows = alumina.load(folder).estimate(between(small_line, 60, 66))
    calm = rows.filter(pl.col("status") != "anode-effect")
    assert 0 < calm["warning"].sum() < len(calm)
    assert calm["warning"].to_list() == (calm["margin"] < 1.1).to_list()


def test_the_live_demo_goes_on_from_its_folder_and_passes_now(tmp_path):
    now = datetime(2027, 1, 5, 12)
    folder, tables = live_demo(tmp_path, 0, now, lambda *_: None)
    rows = alumina.load(folder).estimate(tables)
    assert 24 < (rows["time"] <= now).sum() < 100 < len(rows)
    assert (rows["status"] == "ok").mean() > 0.85
