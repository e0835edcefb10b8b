"""Steering by the outcomes, against what the simulator really does, and a trial in shadow."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import run
from plant_reports import words_of_report
from polars.testing import assert_frame_equal
from simulated_mill import (
    COILS,
    HISTORY,
    LINES,
    OUTCOMES,
    PRESETS,
    SIMULATED,
    files_of,
    fitted_mill,
    lines_of,
)

import sublance
from sublance.plants import levelling
from sublance.plants.levelling.demo import play_back
from sublance.plants.levelling.regression import regress
from sublance.plants.levelling.report import simulated_results

WEDGE, OFF_CENTRE = OUTCOMES


def true_ratio(presets):
    crews, ours = play_back(SIMULATED, presets)["off_centre_mm"]
    return ours / crews


def test_the_regression_is_generalised_least_squares_with_the_drift_that_it_found():
    random, count = np.random.default_rng(0), 150
    columns, changes = random.normal(size=(count, 2)), np.arange(count) % 30 == 0
    level = np.repeat(random.normal(0, 3, 5), 30)
    target = columns @ [2.0, -1.0] + level + random.normal(size=count)
    found = regress(target, columns, changes)
    assert found.drift.kept_at_change < 1

    kept = found.drift.kept * np.where(changes, max(found.drift.kept_at_change, 1e-30), 1)
    distance = np.abs(np.subtract.outer(*[np.cumsum(np.log(kept))] * 2))
    weighed = np.linalg.solve(found.drift.share * np.exp(-distance) + np.eye(count), columns).T
    expected = np.linalg.solve(weighed @ columns, weighed @ target)
    assert found.on([0, 1]).weights == pytest.approx(expected)


def test_the_effect_of_a_preset_is_what_a_nudge_does_in_the_simulator():
    found, before = fitted_mill().summary["steering"], SIMULATED.thread()
    for place, stand in enumerate(["F1", "F2"]):
        nudged = SIMULATED.thread({stand: SIMULATED.presets[place] + 0.01})
        off_centre = 100 * np.mean(nudged.head_mm[-1] - before.head_mm[-1])
        wedge = 1e5 * np.mean(nudged.wedge_mm[-1] - before.wedge_mm[-1])
        assert found["off_centre_mm_per_mm"][stand] == pytest.approx(off_centre, rel=0.15)
        assert found["wedge_um_per_mm"][stand] == pytest.approx(wedge, rel=0.25)


def test_presets_follow_a_stand_whose_zero_leaves_the_range_of_the_fit():
    drift = -1.2 * (pl.int_range(80) / 50).clip(0, 1)
    drifting = COILS.with_columns(pl.col(PRESETS[0]) + drift)
    mill = fitted_mill()
    lowest = HISTORY[0][PRESETS[0]].min()
    found = mill.preset([drifting, LINES]).filter(stand="F1")[50:]
    assert found["preset"].min() < lowest - 0.3
    assert (found["status"] == "ok").mean() > 0.8


def test_presets_that_do_nothing_are_withheld_unless_the_papers_method_is_asked_for(tmp_path):
    shuffled = pl.col(OUTCOMES).shuffle(seed=0)
    coils = HISTORY[0].with_columns(shuffled).select("Coil", *PRESETS, *OUTCOMES)
    mill = levelling.fit([coils, HISTORY[1].drop("Position (m)")])
    assert mill.summary["verdict"] == "no-better"
    assert "So the presets are withheld" in str(mill)
    new = [COILS.with_columns(shuffled), LINES]
    rows = mill.preset(new)
    assert set(rows["status"]) == {"withheld"}
    assert rows["reason"].str.contains("not shown to help").mean() > 0.9
    assert mill.shadow(new).summary["verdict"] != "better"

    lacking = {"roughing", "position", "deviation", "time", "roll_change"}
    assert set(mill.summary["lacking"]) == lacking
    assert all(f"No column has the role {role!r}," in str(mill) for role in lacking)

    mill.save(tmp_path)
    config = tmp_path / "finishing-mill.toml"
    config.write_text(config.read_text("utf-8").replace('"steer"', '"imitate"'), "utf-8")
    assert (levelling.load(tmp_path).preset(new)["status"] == "ok").mean() > 0.9


def test_a_short_history_gives_presets_once_further_coils_have_shown_their_worth():
    coils = HISTORY[0][-135:]
    mill = levelling.fit([coils, lines_of(coils)])
    assert mill.summary["verdict"] == "too-little-data"
    given = mill.preset([COILS, LINES]).filter(stand="F1")["preset"].is_not_null()
    assert not given[:5].any()
    assert given[30:].mean() > 0.6


def test_presets_stop_once_the_bars_that_ran_on_them_do_worse_than_the_crews_did():
    mill, given = levelling.Mill(fitted_mill().application), []
    for coils in COILS.iter_slices(10):
        rows = mill.preset([coils.drop(*PRESETS, *OUTCOMES), LINES], update=True)
        given.append(rows["preset"].is_not_null().mean())
        ours = rows["preset"].to_numpy().reshape(-1, 2).T
        used = [pl.Series(n, own).fill_nan(None) for n, own in zip(PRESETS, ours, strict=True)]
        mill.preset([coils.with_columns(*used, pl.col(OFF_CENTRE) * 1.4)], update=True)
    assert given[0] > 0.8
    assert given[-1] == 0
    assert "not shown to help: the crews' own" in rows["reason"][-1]


def test_a_trial_in_shadow_says_what_the_simulator_then_does(tmp_path):
    fitted_mill().save(tmp_path / "mill")
    before = (tmp_path / "mill/finishing-mill.sensor").read_bytes()
    files = files_of(tmp_path, [COILS, LINES])
    done = run(tmp_path, "levelling", "shadow", "mill", *files, "--rows", "rows.csv", "--json")
    found, presets = json.loads(done.stdout), fitted_mill().preset([COILS, LINES])
    assert found["verdict"] == "better"
    assert found["off_centre_mm"]["low"] < true_ratio(presets) < found["off_centre_mm"]["high"]
    assert (tmp_path / "mill/finishing-mill.sensor").read_bytes() == before

    rows = pl.read_csv(tmp_path / "rows.csv")
    assert rows["F2_preset"].to_list() == presets.filter(stand="F2")["preset"].to_list()
    squares = rows.drop_nulls("expected_off_centre_mm").select(pl.col("^.*off_centre_mm$") ** 2)
    crews, ours = squares.mean().row(0)
    assert found["off_centre_mm"]["ratio"] == pytest.approx((ours / crews) ** 0.5, abs=0.002)
    assert "Better than the crews" in (tmp_path / "shadow.html").read_text("utf-8")


def test_a_trial_sees_that_the_mills_sign_has_been_reversed(tmp_path):
    trial = fitted_mill().shadow([COILS.with_columns(-pl.col(PRESETS)), LINES])
    assert trial.summary["disagrees_with_fit"]
    assert trial.summary["verdict"] == "worse"
    assert "Do not use them." in words_of_report(trial, tmp_path)


def test_a_trial_needs_rolled_bars_that_the_fit_has_not_seen():
    with pytest.raises(sublance.SublanceError, match="give later ones"):
        fitted_mill().shadow(HISTORY)
    with pytest.raises(sublance.SublanceError, match="needs rolled bars"):
        fitted_mill().shadow([COILS.drop(OUTCOMES), LINES])


def exit_curves(coils):
    """Straight lines, which pass through the logged figures in the middle of the head."""
    points = coils.select("Coil", *OUTCOMES).join(pl.DataFrame({"point": range(21)}), how="cross")
    rise, position = 3 * (pl.col("point") - 2), 30.0 * pl.col("point")
    return points.select("Coil", position.alias("Exit position (m)"), pl.col(OUTCOMES) + rise)


def test_curves_behind_the_last_stand_give_what_their_heads_means_do():
    mill = levelling.fit([HISTORY[0].drop(OUTCOMES), HISTORY[1], exit_curves(HISTORY[0])])
    assert mill.limits == fitted_mill().limits
    coils, curves = COILS.drop(OUTCOMES), exit_curves(COILS).sample(fraction=1, shuffle=True)
    expected = fitted_mill().preset([COILS, LINES])
    assert_frame_equal(mill.preset([curves, coils, LINES]), expected)
    assert_frame_equal(mill.preset([coils, LINES, *(curves.drop(n) for n in OUTCOMES)]), expected)

    headless = mill.preset([coils, LINES, curves.filter(pl.col("Exit position (m)") > 100)])
    assert headless["reason"][2 * 12 :].str.contains("a gauge is stuck, zero or blank").all()


def test_the_report_and_the_manual_give_the_same_simulated_results():
    manual = (Path(__file__).parents[2] / "docs/levelling.md").read_text("utf-8")
    for row in simulated_results():
        assert f"| {' | '.join(row)} |" in manual


@pytest.mark.slow
@pytest.mark.parametrize(("plant", "most"), [("mill", 1.0), ("papers-mill", 0.77)])
def test_running_on_its_own_presets_beats_the_crews_of_another_simulator(shared, plant, most):
    check = shared / "second-plants/check"
    if not check.exists():
        pytest.skip("the second simulators are not among the shared files")
    command = Path(sys.executable).with_name("sublance")
    words = [sys.executable, check, plant, "--command", command, "--seeds", "1"]
    printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    found = json.loads(printed.partition(" ")[2])
    assert found["loop"]["off_centre"] < most * found["crews"]["off_centre"]
