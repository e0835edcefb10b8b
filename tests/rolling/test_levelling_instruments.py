"""Dead instruments, bad bars and roll changes: they show, and do not steer."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from simulated_mill import COILS, HISTORY, LINES, OUTCOMES, changed, fitted_mill, lines_of

import sublance
from sublance.engine.levelling.roll_changes import ROLL_CHANGE, RollChanges
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows
from sublance.plants import levelling

OFFSET, POSITION = "Centre-line offset (mm)", "Position (m)"
WEDGE, OFF_CENTRE = OUTCOMES
SPELL = range(10, 50)
SICK = lines_of(COILS[10:50])
NOISE = pl.Series(np.random.default_rng(0).normal(0, 1.5, SICK.height)).round(1)
HEAD = pl.col(POSITION) < 12


def first_stand(coils=COILS, sick=SICK):
    """F1's rows, with `sick` for the centre lines of the spell."""
    lines = pl.concat([LINES.join(SICK, on="Coil", how="anti"), sick])
    return fitted_mill().preset([coils, lines]).filter(stand="F1")


def with_offsets(offsets):
    return SICK.with_columns(**{OFFSET: offsets})


def repeats_of(bar):
    line = lines_of(COILS[bar])
    return pl.concat(line.with_columns(Coil=pl.lit(coil)) for coil in COILS["Coil"][10:50])


CAMERAS = {
    # The fault, the first bar that it must show on, and the words that tell of it.
    "zero": (with_offsets(0.0), 10, "reads zero"),
    "only noise": (with_offsets(NOISE), 20, "camera"),
    "a fixed object": (with_offsets(NOISE + 12), 30, "alike"),
    "repeats a bar": (repeats_of(9), 10, "repeats an earlier bar"),
    "misses the head": (SICK.filter(~HEAD), 10, "missed the head"),
    "starts late from zero": (SICK.filter(~HEAD).with_columns(pl.col(POSITION) - 12), 30, "alike"),
    "zeros for the head": (with_offsets(pl.when(HEAD).then(0.0).otherwise(OFFSET)), 10, "camera"),
    "stops half way": (SICK.filter(pl.col(POSITION) < 25), 10, "part of the bar"),
}


@pytest.mark.parametrize("fault", CAMERAS)
def test_a_dead_camera_gets_no_presets_until_it_is_mended(fault):
    sick, first, words = CAMERAS[fault]
    rows = first_stand(sick=sick)
    assert rows["preset"][first:50].is_null().all()
    assert rows["reason"][first:50].str.contains(words).mean() > 0.9
    assert rows["preset"][:10].is_not_null().all()
    assert rows["preset"][62:].is_not_null().mean() > 0.9


def test_what_a_dead_camera_read_steers_no_later_bar():
    zero, repeating = (first_stand(sick=CAMERAS[name][0]) for name in ("zero", "repeats a bar"))
    assert_frame_equal(zero[50:], repeating[50:])


@pytest.mark.parametrize(
    ("name", "value"),
    [(OFF_CENTRE, 0.0), (WEDGE, 7.5), (WEDGE, None), ("R2 force difference (kN)", 120.0)],
)
def test_a_dead_gauge_or_a_frozen_input_is_named(name, value):
    rows = first_stand(changed(COILS, SPELL, {name: value}))
    assert rows["preset"][22:50].is_null().all()
    assert rows["reason"][22:50].str.contains(name, literal=True).all()
    assert rows["preset"][52:].is_not_null().mean() > 0.9


def test_a_fit_counts_dead_readings_and_is_not_misled_by_a_loggers_codes():
    coils = changed(HISTORY[0], range(100, 130), {OFF_CENTRE: 0.0})
    coils = changed(coils, range(7, 400, 50), {OFF_CENTRE: -500.0, WEDGE: 9999.0})
    dead = pl.col("Coil").is_in(coils["Coil"][200:225].to_list())
    lines = HISTORY[1].with_columns(pl.when(dead).then(0.0).otherwise(OFFSET).alias(OFFSET))
    found, clean = levelling.fit([coils, lines]).summary, fitted_mill().summary
    counts = found["dead_instruments"]
    assert counts["the camera reads zero, or one value, along the whole bar"] == 25
    assert 25 <= counts[f"{OFF_CENTRE} is stuck, zero or blank"] <= 30
    slopes = [each["steering"]["off_centre_mm_per_mm"] for each in (found, clean)]
    assert slopes[0] == pytest.approx(slopes[1], rel=0.15)
    assert found["verdict"] == "better"


def test_a_gauge_that_was_dead_throughout_is_refused():
    with pytest.raises(sublance.SublanceError, match="instrument was dead"):
        levelling.fit([HISTORY[0].with_columns(**{WEDGE: 3.0}), HISTORY[1]])


def test_usual_bars_raise_no_alarm_and_nor_does_one_cobble():
    rows = first_stand(changed(COILS, [20], {OFF_CENTRE: 140.0, WEDGE: 300.0}))
    assert set(rows["status"]) <= {"ok", "limited", "withheld"}
    assert not rows["reason"].str.contains("alarm|camera|gauge").any()
    assert (rows["preset"] - first_stand()["preset"]).abs().max() < 0.1


@pytest.mark.parametrize(
    ("values", "first", "status"),
    [
        ({OFF_CENTRE: pl.col(OFF_CENTRE) + 50}, 20, "withheld"),
        ({OFF_CENTRE: pl.col(OFF_CENTRE).abs() / 10 + 8}, 36, "withheld"),
        ({WEDGE: pl.col(WEDGE) + 120}, 20, "withheld"),
        ({WEDGE: pl.col(WEDGE) / 10 + 18}, 48, "alarm"),
    ],
    ids=["far off centre", "just over the limit", "far too much wedge", "some wedge"],
)
def test_forty_bad_bars_raise_the_alarm_and_good_ones_end_it(values, first, status):
    rows = first_stand(changed(COILS, SPELL, values))
    assert rows["reason"][first:51].str.starts_with("alarm").all()
    assert set(rows["status"][first:51]) == {status}
    assert rows["preset"][first:51].is_null().all() == (status == "withheld")
    assert rows["status"][0] == rows["status"][-1] == "ok"


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
def test_faults_and_alarms_are_the_same_through_any_cuts_and_restarts(seed, tmp_path):
    coils = changed(COILS, range(5, 20), {OFF_CENTRE: pl.col(OFF_CENTRE) + 50})
    coils = changed(coils, range(60, 70), {WEDGE: 4.0})
    lines = pl.concat([LINES.join(SICK, on="Coil", how="anti"), CAMERAS["a fixed object"][0]])
    cuts = np.random.default_rng(seed).choice(np.arange(1, 80), 5, replace=False)
    mill, found = fitted_mill(), []
    for bars in np.split(np.arange(80), np.sort(cuts)):
        mill.save(tmp_path)
        mill = levelling.load(tmp_path)
        found.append(mill.preset([coils[bars], lines], update=True))
    assert_frame_equal(pl.concat(found), fitted_mill().preset([coils, lines]))


@pytest.mark.parametrize(
    "logged",
    [
        np.array([0, 0, 0, 1, 0, 0, 0, 1, 0.0]),
        np.array(["", "", "", "yes", "no", "", "", "yes", ""], object),
        np.array([5, 6, 7, 1, 2, 3, 4, 1, 2.0]),
        np.array([41, 41, np.nan, 42, 42, 42, 42, 17, 17]),
        np.array(["A", "A", "A", "B", "", "B", "B", "A", "A"], object),
        None,
    ],
    ids=["flag", "word", "count", "number", "name", "pause"],
)
def test_a_roll_change_is_found_however_it_is_logged(logged):
    rows = Rows.blank(9, [], [])
    rows.time[:] = np.cumsum([140, 150, 130, 900, 140, 200, 140, 1200, 140])
    rows.cells["Rolls"] = np.zeros(9) if logged is None else logged
    changes, found = RollChanges.of(None if logged is None else "Rolls", Stream.of(rows)), []
    for part in (Stream.of(rows[:3]), Stream.of(rows[3:], 3)):
        changes.run(part)
        found += part.cells[ROLL_CHANGE].tolist()
    assert np.flatnonzero(found).tolist() == [3, 7]


def test_new_rolls_are_told_of_and_their_zero_is_found_sooner_than_unannounced():
    assert COILS["Campaign"][49] != COILS["Campaign"][50]
    known = first_stand()
    assert known["reason"].str.contains("roll change").arg_true().to_list() == [50]

    def answer_to_a_new_zero(coils):
        tilted = changed(coils, range(50, 80), {OFF_CENTRE: pl.col(OFF_CENTRE) + 4})
        return (first_stand(coils)["preset"] - first_stand(tilted)["preset"])[51:56].mean()

    unannounced = COILS.with_columns(pl.col("Campaign").first())
    assert answer_to_a_new_zero(COILS) > answer_to_a_new_zero(unannounced) > 0
