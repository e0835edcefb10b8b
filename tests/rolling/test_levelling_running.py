"""A fitted mill from day to day: cuts, late outcomes, edited limits, and folders of format 1."""

import os
import shutil
import subprocess
import sys
from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from made_up import call
from polars.testing import assert_frame_equal
from simulated_mill import COILS, HISTORY, LINES, OUTCOMES, files_of, fitted_mill, limit, lines_of
from stored.recorded import unpack

import sublance
from sublance.base.progress import silent
from sublance.plants import levelling
from sublance.plants.levelling.demo import live_demo

UNROLLED = COILS.drop(pl.selectors.contains("levelling"), *OUTCOMES)
POSITION = "Position (m)"


@pytest.fixture(scope="module")
def fitted():
    return fitted_mill()


@pytest.fixture
def folder(fitted, tmp_path):
    fitted.save(tmp_path / "mill")
    return tmp_path / "mill"


@pytest.fixture
def old_folder(tmp_path):
    unpack("plant-levelling", tmp_path)
    return tmp_path / "fitted"


def in_pieces(folder, pieces):
    """The presets of each piece, with the mill saved and loaded between them."""
    found = []
    for tables in pieces:
        mill = levelling.load(folder)
        found.append(mill.preset(tables, update=True))
        mill.save(folder)
    return pl.concat(found)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_any_cuts_give_the_presets_of_the_whole_even_through_a_centre_line(fitted, folder, seed):
    cuts = [0, *np.sort(np.random.default_rng(seed).choice(np.arange(1, 80), 5, False)), 80]
    # Each file of centre lines runs on into the next bar's line.
    points = [0, *(lines_of(COILS[:cut]).height + 11 for cut in cuts[1:])]
    pieces = [
        [COILS[start:stop], LINES[first:last]]
        for (start, stop), (first, last) in zip(pairwise(cuts), pairwise(points), strict=True)
    ]
    assert_frame_equal(in_pieces(folder, pieces), fitted.preset([COILS, LINES]))


def test_shuffled_bars_and_points_keep_their_own_presets(fitted):
    shuffled = [table.sample(fraction=1, shuffle=True, seed=0) for table in (LINES, COILS)]
    assert_frame_equal(fitted.preset(shuffled), fitted.preset([COILS, LINES]))


def test_no_preset_uses_a_later_bar_or_its_own_outcome(fitted):
    later = pl.int_range(80) >= 40
    other = COILS.with_columns(
        pl.col("^.*levelling preset.*$") + 0.3 * later, pl.col(OUTCOMES) * (1 - 0.9 * later)
    )
    ours, theirs = (fitted.preset([coils, LINES]) for coils in (COILS, other))
    assert_frame_equal(ours[: 2 * 41], theirs[: 2 * 41])
    assert not ours[2 * 41 :].equals(theirs[2 * 41 :])


@pytest.mark.parametrize("with_lines", [True, False])
def test_bars_that_come_back_with_their_outcomes_are_learned(fitted, folder, with_lines):
    early, rolled, later = [UNROLLED[:60], LINES], [COILS[:60], LINES], [UNROLLED[60:], LINES]
    in_pieces(folder, [early])
    untaught = levelling.load(folder).preset(later)
    again = in_pieces(folder, [rolled if with_lines else rolled[:1]])
    assert set(again["status"]) == {"already-seen"}
    assert again.schema == untaught.schema

    taught = levelling.load(folder).preset(later)
    at_once = fitted.preset([pl.concat([COILS[:60], UNROLLED[60:]], how="diagonal"), LINES])
    # Late outcomes are set against the presets that were issued, so the digits differ a little.
    misses = [(rows["preset"] - at_once[2 * 60 :]["preset"]).abs() for rows in (taught, untaught)]
    assert misses[0].max() < 0.015
    assert misses[0].mean() < misses[1].mean() / 3


def test_a_centre_line_that_comes_after_its_bar_still_teaches(fitted, folder):
    first = in_pieces(folder, [[COILS[:30], lines_of(COILS[:5])]])
    assert set(first[2 * 5 :]["status"]) == {"withheld"}
    rest = levelling.load(folder).preset([COILS[30:], LINES])
    assert_frame_equal(rest, fitted.preset([COILS, LINES])[2 * 30 :])


def test_the_command_counts_the_coils_that_did_not_run_well(fitted, folder, tmp_path):
    config = (folder / "finishing-mill.toml").read_text() + "# Our own remark.\n"
    (folder / "finishing-mill.toml").write_text(config)
    files = files_of(tmp_path, [COILS, LINES])
    done = call(tmp_path, "levelling", "preset", folder, *files, "--update")
    wedged = (COILS[OUTCOMES[0]].abs() > fitted.limits.wedge_um).sum()
    assert f"not learned: {wedged}. The coil did not run well: its wedge is over" in done.stderr
    assert (folder / "finishing-mill.toml").read_text() == config
    assert set(levelling.load(folder).preset(files)["status"]) == {"already-seen"}


def test_a_centre_line_is_not_kept_once_it_is_reduced(fitted, tmp_path):
    fine = pl.concat([LINES.with_columns(pl.col(POSITION) + step / 20) for step in range(20)])
    sizes = []
    for name, lines in (("coarse", LINES), ("fine", fine)):
        fitted.save(tmp_path / name)
        in_pieces(tmp_path / name, [[UNROLLED, lines]])
        sizes.append((tmp_path / name / "finishing-mill.sensor").stat().st_size)
    assert sizes[1] < 1.01 * sizes[0]


@pytest.mark.slow
def test_a_mill_with_no_clock_keeps_the_order_of_its_file(fitted, tmp_path):
    """Its coils' numbers are in no order, and it logs camber ready-made, in cm."""
    every = pl.concat([HISTORY[0], COILS])
    camber = fitted.prepare([every, pl.concat([HISTORY[1], LINES])])["head camber (mm)"]
    numbers = np.random.default_rng(0).permutation(every.height)
    coils = every.drop("Time").with_columns(
        Coil=pl.Series([f"C{number}" for number in numbers]), **{"Camber (cm)": camber / 10}
    )
    mill = levelling.fit([coils[:-80]])
    mill.save(tmp_path)
    whole = mill.preset([coils[-80:]])
    assert whole.filter(stand="F1")["Coil"].equals(coils[-80:]["Coil"])
    assert (whole["status"] == "ok").mean() > 0.8
    assert mill.prepare([coils])["head camber (mm)"].to_list() == pytest.approx(camber.to_list())
    found = in_pieces(tmp_path, [[coils[-80:-30]], [coils[-40:]]])
    assert_frame_equal(found.filter(pl.col("status") != "already-seen"), whole)


def assert_within(rows, most):
    numbers = rows.select(pl.col("^(.*_)?(estimate|preset|low|high)$")).to_numpy()
    assert np.nanmax(np.abs(numbers)) == most
    assert "limited" in rows["status"]


def test_limits_that_are_edited_after_the_fit_hold_on_every_route(folder, tmp_path):
    limit(folder, 0.1)
    paths = [folder, folder / "finishing-mill.sensor"]
    if os.name != "nt":  # Windows lets only an administrator make a link.
        paths.append(tmp_path / "link.sensor")
        paths[-1].symlink_to(folder / "finishing-mill.sensor")
    assert_within(levelling.load(folder).preset([COILS, LINES]), 0.1)
    for path in paths:
        assert_within(sublance.load(path).predict([COILS, LINES]), 0.1)
    files = files_of(tmp_path, [COILS, LINES])
    call(tmp_path, "predict", folder / "finishing-mill.sensor", *files, "--out", "rows.csv")
    assert_within(pl.read_csv(tmp_path / "rows.csv"), 0.1)


def test_the_answer_is_the_first_stands_preset_with_the_gravest_status(folder):
    limit(folder, 0.2)
    rows = sublance.load(folder).predict([COILS, lines_of(COILS[1:])])
    assert rows["estimate"].equals(rows["F1_preset"], check_names=False)
    combinations = set(rows.select("F1_status", "F2_status", "status").rows())
    assert {("ok", "limited", "limited"), ("withheld",) * 3, ("ok",) * 3} <= combinations
    for first, second, both in combinations:
        assert both == max(first, second, key=["ok", "limited", "withheld"].index)
    assert rows.select(pl.col(pl.Float64)).row(0) == (None,) * 9


def test_an_old_strategy_sensor_is_limited_and_withheld_in_its_folder(old_folder, tmp_path):
    limit(old_folder, 0.15)
    bars = pl.read_csv(tmp_path / "prepared/bars.csv")
    bars = bars.with_columns(pl.col("R2 exit width (mm)") + 900 * (pl.int_range(10) == 2))
    for path in old_folder.glob("*.sensor"):
        rows = sublance.load(path).predict(bars)
        assert_within(rows, 0.15)
        assert (rows["status"][2], rows["estimate"][2]) == ("withheld", None)


def test_an_old_strategy_sensor_needs_only_its_own_inputs(old_folder, tmp_path):
    bars = pl.read_csv(tmp_path / "prepared/bars.csv")[:3]
    sensor = sublance.load(old_folder / "F2-from-camber.sensor")
    alone = sensor.predict(bars.select("Time", "Coil", "head camber (mm)"))
    assert_frame_equal(alone, sensor.predict(bars))


def test_an_old_strategy_sensor_gives_no_preset_outside_its_folder(old_folder, tmp_path):
    copy = shutil.copy(old_folder / "F1-from-camber.sensor", tmp_path)
    rows = sublance.load(copy).predict(tmp_path / "prepared/bars.csv")
    assert set(rows.select("estimate", "low", "high", "status").rows()) == {
        (None, None, None, "withheld")
    }
    assert "limits are not known" in rows["reason"][0]


def test_an_old_folder_opens_unchanged_even_if_one_sensor_was_updated_alone(old_folder, tmp_path):
    mill, rolled = levelling.load(old_folder), sorted((tmp_path / "rolled").iterdir())
    for path in old_folder.glob("F2*.sensor"):
        sensor = sublance.load(path)
        sensor.predict(mill.prepare(rolled), update=True)
        sensor.save(path)
    new, before = sorted((tmp_path / "next").iterdir()), sorted(old_folder.iterdir())
    found = levelling.load(old_folder).preset(new)
    assert sorted(old_folder.iterdir()) == before

    untaught = mill.preset(new)
    mill.preset(rolled, update=True)
    assert_frame_equal(found.filter(stand="F2"), mill.preset(new).filter(stand="F2"))
    assert found.filter(stand="F1")["preset"].equals(untaught.filter(stand="F1")["preset"])


def test_opening_a_folder_loads_no_training_or_plotting_code(folder, old_folder):
    code = (
        "import sys, sublance; [sublance.load(path) for path in sys.argv[1:]];"
        "print([m for m in sys.modules if m.startswith(('sublance.training', 'plotly'))])"
    )
    done = subprocess.run([sys.executable, "-c", code, folder, old_folder], capture_output=True)
    assert done.stdout.strip() == b"[]", done.stderr


def test_the_live_demos_bars_follow_its_history_and_pass_the_present(tmp_path):
    now = datetime(2027, 5, 4, 12)
    folder, (coils, lines) = live_demo(tmp_path, 0, now, silent)
    assert 24 <= (coils["Time"] < now).sum() <= 60 < coils.height // 10
    presets = levelling.load(folder).preset([coils[:50], lines])
    assert (presets["status"] == "ok").mean() > 0.8
