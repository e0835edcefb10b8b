"""The same events give the estimates of `predict`, for every kind of sensor."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from live_plant import bands, events
from made_up import changed, fit, numbers, plant
from numpy.testing import assert_allclose

from sublance.live import checkpoints

TIMED = plant(260, minutes=10)
random = np.random.default_rng(1)


def pots(**options):
    parts = [plant(130, seed, **options).with_columns(pot=pl.lit(f"P{seed}")) for seed in (1, 2)]
    return pl.concat(parts).with_row_index().sort(pl.col("index") % 130, "pot").drop("index")


def messy():
    frame = TIMED.with_columns(
        grade=pl.Series(["A", "B", None, "C"])[[*random.integers(0, 3, 240), *[3] * 20]],
        mode=pl.Series(["auto"] * 210 + ["off", None, None, "auto"] + ["auto"] * 46),
        fixed=pl.Series([14.62] * 250 + [20.0] * 10),
        s=pl.col("y") * 2 + random.normal(0, 0.05, 260),
    )
    frame = changed(frame, "a", [5, 50, 220, 221], -999.0)
    return changed(changed(frame, "b", [230, 231, 232], [0.0, np.nan, 900.0]), "y", 225, 4.5)


MESSY = {"when": "B > 100 and mode = Auto", "missing": ["-999"], "lab": ["s"], "ignore": ["mode"]}
KINDS = {
    "timed": (TIMED, {}, 1),
    "no time": (plant(260), {"delay": 3}, 3),
    "offsets": (TIMED.with_columns(pl.col("time").dt.replace_time_zone("Asia/Shanghai")), {}, 1),
    "sparse lab": (plant(260, every=3, minutes=10), {"delay": "35min"}, 4),
    "keys with a gap": (
        plant(260).with_columns(heat=pl.Series([f"H{n + 500 * (n > 230)}" for n in range(260)])),
        {"key": "heat"},
        1,
    ),
    "groups": (pots(), {"group": "pot"}, 1),
    "groups by time": (pots(minutes=10), {"group": "pot", "delay": "15min"}, 3),
    "text, sums, codes and stops": (messy(), MESSY | {"sums": {"ab": {"a": 2, "c": 1}}}, 1),
    "ahead": (TIMED, {"ahead": 1}, 1),
    "far ahead and late": (TIMED, {"ahead": 4, "delay": 8}, 8),
    "ahead by time": (TIMED, {"ahead": "30min", "delay": "20min"}, 2),
}


@pytest.mark.parametrize("kind", KINDS)
def test_singly_or_together_and_across_restarts(kind, inside, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY_READINGS", 40)
    frame, options, delay = KINDS[kind]
    sensor = fit(frame[:200], "ridge", **options)
    expected = sensor.predict(frame[200:])[:60]
    sent = events(frame[200:], delay, options.get("lab", ()), key=options.get("key"))
    if kind == "groups by time":  # both pots' results are in before the next pair of readings
        sent.sort(key=lambda e: int(e[1]["id"][1:]) // 2 + 1.5 * (e[0] == "labs"))
    for together in (False, True):
        service, answers = inside(sensor), []
        for start in range(0, len(sent), 31):
            answers += service.play(sent[start : start + 31], together)
            service.restart()
        own = [answer.get("this_row", answer) for answer in answers]
        assert_allclose(bands(own), numbers(expected), rtol=1e-8)
        assert [(a["status"], a["reason"]) for a in own] == expected["status", "reason"].rows()


@pytest.mark.parametrize("ahead", [1, 3])
def test_the_reply_ahead_is_of_the_row_to_come_and_a_result_renews_it(ahead, inside):
    sensor = fit(TIMED[:200], "ridge", ahead=ahead)
    service, sent = inside(sensor), events(TIMED[200:210])
    answer = service.play(sent[:-1])[-1]
    assert answer["ahead"] == f"{ahead} row{'s' * (ahead > 1)}"
    before = sensor.predict(changed(TIMED[200:210], "y", -1, np.nan))
    assert_allclose(bands([answer]), numbers(before[-1]), rtol=1e-8)
    renewed = service.lab(**sent[-1][1])["to_come"]
    assert_allclose(bands([renewed]), numbers(sensor.predict(TIMED[200:210])[-1]), rtol=1e-8)
    assert renewed["estimate"] != answer["estimate"]


@pytest.mark.parametrize("together", [False, True])
def test_fast_tags_are_averaged_and_rows_keep_the_labs_pace(together, inside):
    fast = plant(1300, minutes=1)
    process = changed(fast.drop("y"), "a", [1209, 1218, 1219], np.nan)
    lab = fast.select("time", y=pl.col("y").rolling_mean(10))[9::10]
    sensor = fit([process[:1200], lab[:120]], "ridge")
    sent = events(process[1200:].join(lab, on="time", how="left", maintain_order="left"))
    service = inside(sensor)
    answers = service.play(sent[:47], together)
    service.restart()
    answers += service.play(sent[47:], together)
    expected = sensor.predict([process[1200:], lab[120:]])
    assert_allclose(bands(answers[9::10]), numbers(expected), rtol=1e-8)
    assert sum(answer["status"] == "collected" for answer in answers) == 90
    late = (fast["time"][-1] - timedelta(minutes=2)).isoformat()
    assert service.lab(sample_time=late, value=0.45)["id"] == answers[-1]["id"]


def test_tables_joined_by_key_come_as_one_reading(inside):
    heats = plant(120).with_columns(heat=pl.format("H{}", pl.int_range(120)))
    sensor = fit([heats[:100].select("heat", "y"), heats[:100].drop("y")], "ridge", key="heat")
    expected = sensor.predict([heats[100:].select("heat", "y"), heats[100:].drop("y")])
    answers = inside(sensor).play(events(heats[98:], key="heat"))
    assert [answer["status"] for answer in answers[:2]] == ["already-seen"] * 2
    assert_allclose(bands(answers[2:]), numbers(expected), rtol=1e-8)


def test_a_pot_that_reports_a_little_behind_another_is_still_estimated(inside):
    frame = pots(minutes=10)
    service = inside(fit(frame[:200], "ridge", group="pot"))
    statuses = [
        service.read(
            id=id, time=frame["time"][200] + timedelta(seconds=late), values={"pot": pot, "a": 50}
        )["status"]
        for id, (pot, late) in enumerate([("P2", 9), ("P1", 2), ("P1", 1)])
    ]
    assert statuses == ["missing-input", "missing-input", "already-seen"]
