"""The concentration between analyses, against the simulator's truth and against hand values."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from sublance.io.reading import read_tables
from sublance.plants import alumina
from sublance.plants.alumina.config import SCHEMA, draft
from sublance.plants.alumina.scores import warning_scores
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
    """Each estimate with the truth, and with the last believable analysis reported by then."""
    lab = line.analyses.filter(pl.col("Al2O3 (%)") < 12).select(
        time="Reported", pot=pl.col("Pot").cast(pl.String), held="Al2O3 (%)"
    )
    rows = found.estimates.cast({"time": pl.Datetime("ms")}).join(line.truth, on=["time", "pot"])
    held = rows.sort("time").join_asof(
        lab.sort("time"), on="time", by="pot", check_sortedness=False
    )
    return held.drop_nulls("held")


def rmse(rows, name):
    return float(np.sqrt(((rows[name] - rows["alumina"]) ** 2).mean()))


@pytest.mark.parametrize(
    ("seed", "signs"),
    [(0, 1), (1, -1)]
    + [pytest.param(s, sign, marks=pytest.mark.slow) for s in range(2, 8) for sign in (1, -1, 0)],
)
def test_with_its_constants_off_it_halves_the_error_and_its_band_holds(seed, signs, tmp_path):
    line, random = simulate_line(pots=30, days=14, seed=seed), np.random.default_rng(seed)
    off = 1 + random.uniform(0.1, 0.2, 7) * (signs or random.choice([-1, 1], 7))
    log = line.log.with_columns(pl.col("Feed (kg)") * off[-1])
    document = draft(read_tables([log[:5000], line.analyses]))
    for name, factor in zip(CONSTANTS, off, strict=False):
        document["settings"][name] *= float(factor)
    (tmp_path / "off.toml").write_text(as_toml(document, SCHEMA), "utf-8")
    found = alumina.track([log, line.analyses], tmp_path / "off.toml")

    rows, warnings = beside_truth(found, line), found.summary["warnings"]
    would_be = rows["alumina"] + random.normal(0, 0.1, len(rows))  # a sample at every row
    covered = would_be.is_between(rows["low"], rows["high"]).mean()
    true = rows["alumina"].is_between(rows["low"], rows["high"]).mean()
    inside = rows.select(pl.col("estimate", "alumina").is_between(1.5, 3.5).mean()).row(0)
    assert rmse(rows, "estimate") <= 0.5 * rmse(rows, "held")
    assert 0.87 < covered < 0.95  # it starts wide, and 300 analyses set it to about 0.02
    assert true > 0.9
    assert inside[0] == pytest.approx(inside[1], abs=0.03)
    assert warnings["share_warned"] > 0.6
    assert warnings["false_alarms_a_pot_day"] < 1


def test_no_estimate_depends_on_what_came_later(small_line):
    _, log, analyses, _ = small_line
    whole = alumina.track([log, analyses]).estimates
    for cut in (START + timedelta(hours=37), START + timedelta(hours=82)):
        known = analyses.filter(pl.col("Reported") <= cut)
        assert len(known) < len(analyses.filter(pl.col("Sampled") <= cut))  # some are in the lab
        then = alumina.track([log.filter(pl.col("Time") <= cut), known]).estimates
        assert_frame_equal(then, whole.filter(pl.col("time") <= cut), abs_tol=1e-9, rel_tol=0)


@pytest.mark.parametrize(("analysis", "believed"), [(3.3, True), (9.5, False)])
def test_an_analysis_corrects_from_its_arrival_unless_it_is_wild(small_line, analysis, believed):
    log, reported = small_line.log.filter(Pot=101), START + timedelta(hours=50)
    lab = {"Sampled": START + timedelta(hours=30), "Reported": reported, "Pot": 101}
    plain, told = (
        alumina.track([log, pl.DataFrame(lab | {"Al2O3": value})]).estimates
        for value in (2.3, analysis)
    )
    moved = (told["estimate"] - plain["estimate"]).to_numpy()
    late = (told["time"] >= reported).to_numpy()
    assert not moved[~late].any()
    assert (0.5 < moved[late][:30].mean() < 1) == believed


def test_a_pot_without_feed_loses_what_faraday_says():
    log = pl.DataFrame(
        {
            "Time": [START + timedelta(minutes=int(m)) for m in range(40)],
            "Current": 400.0,
            "Voltage": [4.0] + [None] * 39,
            "Feed": 0.0,
        }
    )
    estimates = alumina.track(log).estimates["estimate"].to_numpy()[:12]
    assert np.diff(estimates)[0] == pytest.approx(-0.049, abs=0.001)  # 8 t of bath, at 93 %
    assert (np.diff(estimates) < -0.04).all()


def test_gaps_bad_rows_and_unlogged_moves_are_survived(small_line):
    _, log, analyses, _ = small_line
    random, hour = np.random.default_rng(0), (pl.col("Time") - START).dt.total_hours()
    spikes = pl.Series(random.choice([0, 0.7, -4, np.nan], len(log), p=[0.97, 0.01, 0.01, 0.01]))
    damaged = log.with_columns(pl.col("Voltage (V)") + spikes + 0.1 * (hour // 7 % 2))
    damaged = damaged.filter(~hour.is_between(40, 50))
    damaged = pl.concat([damaged, damaged[:50]]).sample(fraction=1, shuffle=True, seed=0)
    found = alumina.track([damaged, analyses])
    rows = beside_truth(found, small_line)
    assert rows.select(pl.col("estimate", "low", "high").is_finite().all()).row(0) == (True,) * 3
    clean = beside_truth(alumina.track([log, analyses]), small_line)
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


def test_the_simulated_line_keeps_its_mass_balance():
    daily = simulate_daily(pots=20, days=60, seed=3)
    feed, metal, current = (
        daily.select("Feed (kg)", "Metal tapped (kg)", "Current (kA)").mean().row(0)
    )
    assert feed / metal == pytest.approx(1.889, rel=0.05)
    assert metal / (0.3356 * 24 * current) == pytest.approx(0.93, abs=0.015)
    assert daily.equals(simulate_daily(pots=20, days=60, seed=3))
