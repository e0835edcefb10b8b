"""The concentration between analyses, against the simulator's truth and against hand values."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from sublance.io.reading import read_tables
from sublance.plants import alumina
from sublance.plants.alumina.config import SCHEMA, draft
from sublance.plants.alumina.scores import against_analyses, rich_scores, warning_scores
from sublance.plants.alumina.simulator import simulate_daily, simulate_line
from sublance.plants.draft import as_toml

CONSTANTS = (
    "bath_kg_per_ka",
    "dissolving_minutes",
    "curve_lowest",
    "curve_rise",
    "anode_effect",
    "analysis_error",
)
START = datetime(2026, 1, 1)


def beside_truth(found, line):
    """Each estimate with the truth, and the last and the mean of the analyses reported by then."""
    lab = line.analyses.filter(pl.col("Al2O3 (%)") < 12).select(
        time="Reported", pot=pl.col("Pot").cast(pl.String), held="Al2O3 (%)"
    )
    held = pl.col("held")
    lab = lab.sort("time").with_columns(mean=(held.cum_sum() / held.cum_count()).over("pot"))
    rows = found.estimates.cast({"time": pl.Datetime("ms")}).join(line.truth, on=["time", "pot"])
    rows = rows.sort("time").join_asof(lab, on="time", by="pot", check_sortedness=False)
    return rows.drop_nulls("held")


def rmse(rows, name):
    return float(np.sqrt(((rows[name] - rows["alumina"]) ** 2).mean()))


@pytest.mark.parametrize(
    ("seed", "signs", "days", "step"),
    [(0, 0, 8, 5)]
    + [
        pytest.param(seed, (1, -1, 0)[seed % 3], 14, 2, marks=pytest.mark.slow)
        for seed in range(301, 307)
    ],
)
def test_with_its_constants_off_it_beats_plain_practice(seed, signs, days, step, tmp_path):
    """With -s, the manual's figures show."""
    line, random = simulate_line(30, days, seed, step_minutes=step), np.random.default_rng(seed)
    off = 1 + random.uniform(0.1, 0.2, 7) * (signs or random.choice([-1, 1], 7))
    log = line.log.with_columns(pl.col("Feed (kg)") * off[-1])
    document = draft(read_tables([log[:5000], line.analyses]))
    for name, factor in zip(CONSTANTS, off, strict=False):
        document["settings"][name] *= float(factor)
    (tmp_path / "off.toml").write_text(as_toml(document, SCHEMA), "utf-8")
    found = alumina.track([log, line.analyses], tmp_path / "off.toml")

    rows, summary = beside_truth(found, line), found.summary
    ours, plain = summary["warnings"], summary["slope_alarm"]
    would_be = rows["alumina"] + random.normal(0, 0.1, len(rows))  # a sample at every row
    covered = would_be.is_between(rows["low"], rows["high"]).mean()
    true = rows["alumina"].is_between(rows["low"], rows["high"]).mean()
    inside = rows.select(pl.col("estimate", "alumina").is_between(1.5, 3.5).mean()).row(0)
    errors = {name: rmse(rows, name) for name in ("estimate", "held", "mean")}
    print(seed, errors, covered, true, ours, plain)
    assert errors["estimate"] <= 0.45 * errors["held"]
    assert errors["estimate"] <= 0.55 * errors["mean"]
    assert 0.87 < covered < 0.96  # it starts wide, and 300 analyses set it to about 0.02
    assert true > 0.9
    assert inside[0] == pytest.approx(inside[1], abs=0.04)
    assert summary["between_analyses"]["verdict"] == "better"
    # Here both warn of nearly all but the repeats that come too soon to count.
    assert ours["warned"] >= 0.97 * plain["warned"]
    assert ours["false_alarms"] <= plain["false_alarms"]


def test_no_estimate_depends_on_what_came_later(small_line, small_tracked):
    _, log, analyses, _ = small_line
    whole = small_tracked.estimates
    for cut in (START + timedelta(hours=35), START + timedelta(hours=59)):
        known = analyses.filter(pl.col("Reported") <= cut)
        assert len(known) < len(analyses.filter(pl.col("Sampled") <= cut))  # some are in the lab
        then = alumina.track([log.filter(pl.col("Time") <= cut), known]).estimates
        assert_frame_equal(then, whole.filter(pl.col("time") <= cut), abs_tol=1e-9, rel_tol=0)


def test_an_analysis_corrects_from_its_arrival_unless_it_is_wild(small_line):
    """Three copies of one pot. They pool nothing before the next even hour."""
    reported = START + timedelta(hours=30, minutes=10)
    log = small_line.log.filter(pl.col("Time") < START + timedelta(hours=32), Pot=101)
    lab = {"Sampled": START + timedelta(hours=25), "Reported": reported}
    tables = [
        pl.concat([log.with_columns(Pot=pot) for pot in (1, 2, 3)]),
        pl.DataFrame(lab | {"Pot": [2, 3], "Al2O3": [2.2, 9.5]}),
    ]
    rows = alumina.track(tables).estimates.pivot("pot", index="time", values="estimate")
    late, moved = (rows["time"] >= reported).to_numpy(), (rows["2"] - rows["1"]).to_numpy()
    assert_allclose(moved[~late], 0, atol=1e-9)
    assert moved[late].max() < -0.2
    assert_allclose(rows["3"], rows["1"], atol=1e-9)


def test_a_pot_without_feed_loses_what_faraday_says():
    times = [START + timedelta(minutes=minute) for minute in range(40)]
    log = {"Time": times, "Current": 400.0, "Voltage": [4.0] + [None] * 39, "Feed": 0.0}
    rows = alumina.track(pl.DataFrame(log)).tracked.rows
    assert_allclose(rows["used"][1:], 0.049, atol=0.001)  # 8 t of bath, at 93 %
    # What floats on the bath at first makes up for some of it, and sludge for an eighth.
    assert -0.049 < rows["estimate"].diff()[20] < -0.03


def test_a_rich_pot_raises_the_alarm_and_comes_first(small_line):
    richer = pl.col("Al2O3 (%)") + 1.8 * (pl.col("Pot") == 102)
    found = alumina.track([small_line.log, small_line.analyses.with_columns(richer)])
    last_day = found.estimates.filter(pl.col("time") > START + timedelta(days=3))
    alarmed = dict(last_day.group_by("pot").agg(pl.col("rich").mean()).iter_rows())
    assert alarmed["102"] > 0.7  # but for some hours of a blocked feeder
    assert alarmed["101"] == alarmed["103"] == 0
    assert found.pots["pot", "trouble"].row(0) == ("102", "rich")
    assert "Pots that are rich where their log ends: 102." in str(found)


def test_the_hours_after_an_anode_effect_are_not_called_ok(small_tracked):
    rows = small_tracked.tracked.rows
    effect = pl.when("effect").then("seconds").forward_fill().over("pot")
    after = rows.filter(pl.col("seconds") - effect < 3 * 3600)
    assert after["status"].mode()[0] == "out-of-range"
    assert "ok" not in after["status"]
    assert (after["high"] - after["low"]).min() > (rows["high"] - rows["low"]).median()


def test_gaps_bad_rows_and_unlogged_moves_are_survived(small_line, small_tracked):
    _, log, analyses, _ = small_line
    random, hour = np.random.default_rng(0), (pl.col("Time") - START).dt.total_hours()
    spikes = pl.Series(random.choice([0, 0.7, -4, np.nan], len(log), p=[0.97, 0.01, 0.01, 0.01]))
    damaged = log.with_columns(pl.col("Voltage (V)") + spikes + 0.1 * (hour // 7 % 2))
    damaged = damaged.filter(~hour.is_between(40, 50))
    damaged = pl.concat([damaged, damaged[:50]]).sample(fraction=1, shuffle=True, seed=0)
    found = alumina.track([damaged, analyses])
    rows = beside_truth(found, small_line)
    assert rows.select(pl.col("estimate", "low", "high").is_finite().all()).row(0) == (True,) * 3
    clean = beside_truth(small_tracked, small_line)
    assert rmse(rows, "estimate") < 1.3 * rmse(clean, "estimate")
    after_gap = rows.filter(status="gap", time=START + timedelta(hours=51))
    assert len(after_gap) == 3
    assert (after_gap["high"] - after_gap["low"]).min() > 1.5 * (
        rows["high"] - rows["low"]
    ).median()


def test_warnings_are_counted_as_by_hand():
    minute = np.arange(1440)
    # Warned 20 minutes ahead; a repeat with no new warning; warned too late; a false alarm.
    effects, warned = [120, 160, 600], [*range(100, 130), 598, 599, *range(900, 910)]
    rows = pl.DataFrame(
        {"pot": "1", "time": minute, "seconds": 60.0 * minute, "hours": 1 / 60}
        | {"effect": np.isin(minute, effects), "warning": np.isin(minute, warned)}
    )
    assert warning_scores(rows) == pytest.approx(
        {
            "anode_effects": 3,
            "warned": 1,
            "share_warned": 1 / 3,
            "median_lead_minutes": 20,
            "warnings": 3,
            "false_alarms": 1,
            "false_alarms_a_pot_day": 1,
        }
    )


def test_plain_practice_is_scored_as_by_hand():
    analyses = pl.DataFrame(
        {"pot": "1", "seconds": [0.0, 1, 2], "alumina": [2.0, 4, 3], "rich": [False, True, True]}
        | {"estimate": [2.0, 3.8, 3.2], "low": 3.5, "high": 4.5, "last_analysis": [None, 2.0, 4.0]}
    )
    found = against_analyses(analyses)
    errors = [found[name] for name in ("mae", "mae_last_analysis", "mae_pot_mean", "coverage")]
    assert errors == pytest.approx([0.2, 1.5, 1.0, 0.5])
    assert (found["rival"], found["verdict"]) == ("pot_mean", "too-little-data")
    counts = {name: tuple(each.values()) for name, each in rich_scores(analyses, 3.5).items()}
    assert counts == {
        "samples": (1, 2),
        "alarm": (1, 1),
        "estimate": (1, 0),
        "last_analysis": (0, 1),
    }


def test_the_slope_alarm_sees_a_climb_and_skips_a_beam_move():
    minute = np.arange(120)
    volts = 4 + 0.004 * (minute - 20).clip(0, 20) + 0.1 * (minute >= 80) + 0.001 * (minute % 2)
    log = {"Time": np.datetime64(START, "ms") + minute * 60_000, "Current": 400.0}
    log |= {"Voltage": volts, "Feed": 3.6 + minute % 2 * 0.6, "Beam move": 3.0 * (minute == 80)}
    alarm = alumina.track(pl.DataFrame(log)).tracked.rows["slope_alarm"]
    assert alarm.arg_true().to_list() == list(range(29, 42))  # 36 mV or more in ten minutes


def test_the_simulated_line_keeps_its_mass_balance():
    daily = simulate_daily(pots=20, days=60, seed=3)
    feed, metal, current = (
        daily.select("Feed (kg)", "Metal tapped (kg)", "Current (kA)").mean().row(0)
    )
    assert feed / metal == pytest.approx(1.889, rel=0.05)
    assert metal / (0.3356 * 24 * current) == pytest.approx(0.93, abs=0.015)
    assert daily.equals(simulate_daily(pots=20, days=60, seed=3))
