"""Lab results: late, repeated, mistyped, corrected and withdrawn."""

import time
from datetime import timedelta

import numpy as np
import pytest
from live_plant import HISTORY, NEW, bands, ending_now, events
from made_up import changed, fit, numbers, plant
from numpy.testing import assert_allclose

import sublance
from sublance.live import views


def test_a_repeated_reading_gets_its_first_answer_and_changes_nothing(inside, sensor_file):
    service, sent = inside(sensor_file), events(NEW[:6])
    answers = service.play(sent[:6])
    assert service.read(id="r0", values={"a": 1.0}) == answers[0]
    assert service.lab(**sent[1][1])["outcome"] == "repeat"
    answers += service.play(sent[6:] + sent, together=True)
    assert answers[6:] == answers[:6]
    assert_allclose(bands(answers[:6]), numbers(sublance.load(sensor_file).predict(NEW[:6])))


@pytest.mark.parametrize("wrong, outcome", [(4.5, "suspect"), (0.5, "learned")])
@pytest.mark.parametrize("right", [0.45, None])
def test_after_a_correction_it_is_as_if_it_had_been_right(
    wrong, outcome, right, inside, sensor_file
):
    frame = changed(NEW[:620], "y", np.flatnonzero(np.arange(620) % 20), np.nan)
    service, sent = inside(sensor_file), events(changed(frame, "y", 300, wrong))
    at = sent.index(("labs", {"id": "r300", "value": wrong, "values": {}}))
    service.play(sent[:at], together=True)
    assert service.lab(**sent[at][1])["outcome"] == outcome
    service.play(sent[at + 1 : -10], together=True)
    issued = bands(views.history(service.served, 1000, None))

    assert service.lab(id="r300", value=right)["outcome"] == "correction"
    assert service.lab(id="r300", value=right)["outcome"] == "repeat"
    answers = service.play(sent[-10:-5])
    service.restart()
    answers += service.play(sent[-5:])
    truth = changed(frame, "y", 300, right or np.nan)
    expected = numbers(sublance.load(sensor_file).predict(truth))
    assert_allclose(bands(answers), expected[-10:], rtol=1e-8)
    history = views.history(service.served, 1000, None)
    assert (bands(history[:-10]) == issued).all()
    assert history[300]["lab"] == right


def test_a_result_is_learned_for_two_weeks_and_after_that_is_counted(inside):
    frame = plant(200 + 3000, minutes=20)
    service, new = inside(fit(frame[:200], "ridge")), frame[200:].drop("y")
    for start in range(0, 3000, 500):
        service.play(events(new[start : start + 500], first_id=start), together=True)
    two_weeks = 14 * 24 * 3
    assert service.lab(id=f"r{2999 - two_weeks}", value=0.45)["outcome"] == "learned"
    for _ in range(2):
        refused = service.lab(id="r5", value=0.45)
        assert (refused["outcome"], "older than" in refused["reason"]) == ("unmatched", True)
    assert service.state["results_not_learned"] == 1


def test_a_sample_time_names_the_reading_of_that_time(inside, sensor_file):
    service = inside(sensor_file)
    service.play(events(NEW[:10].drop("y")))
    taken = NEW["time"][3] + timedelta(minutes=2)
    assert service.lab(sample_time=taken, value=0.45) == {
        "outcome": "learned",
        "reason": "",
        "id": "r3",
        "sample_time": NEW["time"][3].isoformat(),
        "previous": None,
    }
    for _ in range(2):
        assert service.lab(sample_time=NEW["time"][10], value=0.4)["outcome"] == "unmatched"
        assert service.lab(id="nobody", value=0.4)["outcome"] == "unmatched"
    assert service.state["unmatched_results"] == 2


def test_the_result_that_the_training_file_lacked_is_learned(inside):
    sensor = fit(changed(HISTORY, "y", -1, np.nan), "ridge")
    service, sample = inside(sensor), HISTORY.row(-2, named=True)
    assert service.lab(sample_time=sample["time"], value=sample["y"])["outcome"] == "repeat"
    assert service.lab(sample_time=sample["time"], value=0.4)["outcome"] == "unmatched"
    assert (
        service.lab(sample_time=HISTORY["time"][-1], value=HISTORY["y"][-1])["outcome"] == "learned"
    )
    answers = service.play(events(HISTORY[-2:].drop("y").vstack(NEW[:3].drop("y"))))
    expected = sensor.predict(HISTORY[-2:].vstack(changed(NEW[:3], "y", slice(3), np.nan)))
    assert [answer["status"] for answer in answers] == expected["status"].to_list()
    assert_allclose(bands(answers), numbers(expected), rtol=1e-8)


def test_a_reading_never_holds_a_lab_column_and_a_state_word_is_missing(inside, sensor_file):
    values = {" A ": {"Name": "Bad Input", "Value": 307}, "B": "905.5", "c": 0.1, "y": 9.9}
    answer = inside(sensor_file).read(id=1, time=NEW["time"][0], values=values)
    frame = changed(changed(changed(NEW[:1], "a", 0, np.nan), "b", 0, 905.5), "c", 0, 0.1)
    assert (answer["status"], answer["reason"]) == ("missing-input", "missing: a")
    assert_allclose(bands([answer]), numbers(sublance.load(sensor_file).predict(frame)))


def test_an_old_estimate_is_not_shown_as_current(inside, sensor_file, monkeypatch):
    service = inside(sensor_file)
    assert service.state["status"] == "waiting"
    service.play(events(NEW[:2]))  # just received, but long ago by its own time
    assert (service.state["status"], service.state["estimate"]) == ("stale", None)
    answer = service.play(events(ending_now(NEW[2:5]), first_id=2))[-1]
    assert service.state["estimate"] == answer["estimate"]
    later = time.time() + 31 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert (service.state["status"], service.state["estimate"]) == ("stale", None)
    assert service.state["latest"] == answer


def test_the_drift_alarm_is_quiet_until_the_plant_changes(inside):
    frame = plant(820)
    frame = changed(frame, "y", slice(800, None), frame["y"][800:] + 0.08)
    service, alarms = inside(fit(frame[:600], "ridge", adapt=False)), []
    sent = events(frame[600:])
    for start in range(0, len(sent), 10):
        service.play(sent[start : start + 10])
        alarms.append(bool(service.state["recent"]["drift"]))
    assert not any(alarms[:40])
    assert any(alarms[40:42])
    recent, rows = service.state["recent"], views.history(service.served, 30, None)
    errors = [row["estimate"] - row["lab"] for row in rows]
    assert recent["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))


@pytest.mark.parametrize(("held", "alarm"), [([30], False), (range(10, 40, 5), True)])
def test_held_results_count_in_the_error_and_many_raise_the_alarm(inside, sensor_file, held, alarm):
    service, frame = inside(sensor_file), changed(NEW[:40], "y", list(held), 4.5)
    errors = (bands(service.play(events(frame)))[:, 0] - frame["y"].to_numpy())[-30:]
    recent = service.state["recent"]
    assert recent["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert (recent["held"], "held as suspect" in (recent["drift"] or "")) == (len(held), alarm)


@pytest.mark.parametrize(("sent", "value"), [("0.45", 0.45), ("<0.9", 0.45)])
def test_a_result_may_be_sent_as_text_or_as_a_limit(inside, sensor_file, sent, value):
    service = inside(sensor_file)
    service.play(events(NEW[:1].drop("y")))
    assert service.lab(id="r0", value=sent)["outcome"] == "learned"
    assert views.history(service.served, 1, None)[0]["lab"] == value


def test_a_sensor_is_served_with_the_tags_that_it_was_last_told_of(inside, sensor_file):
    sensor, new = sublance.load(sensor_file), NEW[:20].rename({"a": "z"}).drop("c")
    sensor.predict(new[:5], rename={"a": "z"}, without="c", update=True)
    service = inside(sensor)
    answers = service.play(events(new[5:]))
    assert_allclose(bands(answers), numbers(sensor.predict(new[5:])))
    assert (service.state["tags"], answers[-1]["status"]) == (["z", "b"], "ok")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set")
def test_utc_times_go_on_the_plants_wall_clock_through_a_doubled_hour(
    inside, sensor_file, monkeypatch
):
    service = inside(sensor_file)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        stamps = ["2026-10-25T00:50Z", "2026-10-25T01:00Z", "2026-10-25T02:10", "2026-10-25T01:30"]
        answers = [service.read(id=stamp, time=stamp, values={"a": 50}) for stamp in stamps]
    time.tzset()
    assert [answer["time"][11:16] for answer in answers] == ["02:50", "02:59", "02:59", "01:30"]
    assert [answer["estimate"] is None for answer in answers] == [False, False, False, True]
