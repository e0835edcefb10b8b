"""What goes wrong between a plant and its service: stamps, late events and long corrections."""

import asyncio
import os
import shlex
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hosted import command
from live_plant import HISTORY, NEW, bands, ending_now, events, until
from made_up import changed, fit, numbers, plant
from numpy.testing import assert_allclose

import sublance
from sublance.live import export, orders
from sublance.live.messages import NewReading, NewResult
from sublance.live.playback import messages_of
from sublance.live.service import Service


@pytest.mark.parametrize("kind", ["of now", "of now, with offsets", "played back", "first"])
@pytest.mark.parametrize("together", [False, True])
def test_a_reading_stamped_ten_hours_ahead_is_set_aside_and_true_ones_go_on(kind, together, inside):
    frame = HISTORY.vstack(NEW[:12])
    frame = frame if kind == "played back" else ending_now(frame)
    if "offsets" in kind:
        frame = frame.with_columns(pl.Series("time", [t.astimezone(UTC) for t in frame["time"]]))
    sensor, sent = fit(frame[:200], "ridge"), events(frame[200:])
    time = (frame["time"][-1] + timedelta(hours=10)).isoformat()
    at, stray = 0 if kind == "first" else 8, {"id": "stray", "time": time, "values": {"a": 77}}
    service = inside(sensor)
    answers = service.play([*sent[:at], ("readings", stray), *sent[at:14]], together)
    service.restart()
    answers += service.play(sent[14:], together)
    own = answers.pop(at // 2)
    assert own["status"] == "set-aside" or kind in ("played back", "first")
    assert_allclose(bands(answers), numbers(sensor.predict(frame[200:])), rtol=1e-8)
    assert export.tables_of(service.served.records, service.served.layout)[""].height == 12
    later = frame["time"][-1] + timedelta(minutes=10)
    assert service.read(id="stray", time=later, values={"a": 50})["status"] == "missing-input"


def test_a_clock_that_was_really_put_forward_is_believed_at_the_third_reading(inside, sensor_file):
    service, now = inside(sensor_file), datetime.now()
    times = [now, *(now + timedelta(hours=8, minutes=10 * n) for n in range(4))]
    answers = [service.read(id=n, time=time, values={"a": 50}) for n, time in enumerate(times)]
    assert [a["estimate"] is None for a in answers] == [False, True, True, False, False]


@pytest.mark.parametrize(
    "options",
    [{}, pytest.param({"ahead": 2, "delay": 2}, marks=pytest.mark.slow)],
    ids=["plain", "ahead"],
)
def test_a_late_or_corrected_result_is_learned_from_a_file_as_it_is_live(options, inside):
    frame = plant(1900, minutes=10, every=1 if options else 5)
    sensor, delay = fit(frame[:200], "ridge", **options), options.get("delay", 1)
    first = changed(frame, "y", [210, 1700, 220], [np.nan, np.nan, frame["y"][220] + 0.03])
    service, sent = inside(sensor), events(first[200:], delay)
    cut = sent.index(next(event for event in sent if event[1]["id"] == "r1600"))
    for start in range(0, cut, 800):
        part = sent[start : min(start + 800, cut)]
        service.play(part, together=True)
    late = [service.lab(id=f"r{row - 200}", value=frame["y"][row]) for row in (210, 1700, 220)]
    assert [outcome["outcome"] for outcome in late] == ["learned", "learned", "correction"]
    service.restart()
    answers = [answer.get("this_row", answer) for answer in service.play(sent[cut:])]
    sensor.predict(first[200:1800], update=True)
    assert_allclose(bands(answers), numbers(sensor.predict(frame[200:]))[1600:1700], rtol=1e-8)


def test_other_sensors_answer_while_twenty_corrections_are_run(inside, sensor_file, tmp_path):
    (other := tmp_path / "other.sensor").write_bytes(sensor_file.read_bytes())
    journal = inside(sensor_file).service.journal
    service, frame, finished = Service(journal, [sensor_file, other]), NEW[:400], []
    readings = [NewReading(**body) for _, body in events(frame.drop("y"))]

    async def correct(shift):
        results = [NewResult(id=f"r{n}", value=frame["y"][n] + shift) for n in range(20)]
        finished.append({outcome["outcome"] for outcome in await service.report("si", results)})

    async def read(name, reading):
        await asyncio.sleep(0)
        finished.append((name, (await service.read(name, [reading], "test"))[0]["id"]))

    async def everything():
        await service.read("si", readings[:20], "test")
        await correct(0.01)
        await service.read("si", readings[20:-1], "test")
        await asyncio.gather(correct(0), read("si", readings[-1]), read("other", readings[0]))

    asyncio.run(everything())
    assert finished == [{"learned"}, ("other", "r0"), {"correction"}, ("si", "r399")]


def test_a_refit_repeats_every_option_of_the_first_fit(inside, tmp_path):
    frame = plant(400, minutes=10).with_columns(copy=pl.col("y") + 0.003 * pl.col("c"))
    options = {"ignore": ["copy", "c"], "sums": {"ab": {"a": 1, "b": 0.2}}, "delay": "20min"}
    early = "2026-01-13 01:00..2026-01-13 03:00"
    sensor = fit(frame[:200], "lssvm", exclude=[early], **options)
    service = inside(sensor)
    service.play(events(frame[200:].drop("c"), 2), together=True)
    where = ["si", "--state", service.folder]
    printed = command(tmp_path, "journal", "export", *where, "--out", "live.csv").splitlines()[-1]
    command(tmp_path, *shlex.split(printed)[1:])
    assert "Verdict" in command(tmp_path, "journal", "refit", *where)
    by_hand = fit(changed(frame, "y", -1, np.nan)[200:], "lssvm", **options)
    later = plant(410, minutes=10)[400:]
    for name in ("new.sensor", "si-refit.sensor"):
        again = sublance.load(tmp_path / name)
        assert_allclose(numbers(again.predict(later)), numbers(by_hand.predict(later)), rtol=1e-7)


def test_a_sensor_is_added_and_removed_while_the_service_runs(broker, serve, sensor_file, tmp_path):
    broker.start()
    broker.join()
    links, sent = broker.links("insecure = true"), events(NEW[:6])
    server = serve(*links)

    def journal(*arguments, **options):
        return command(tmp_path, "journal", *arguments, "--state", "state", **options)

    journal("add", sensor_file)
    assert "already" in journal("add", sensor_file, fails=True)
    until(lambda: not server.get()["links"]["mqtt"])
    broker.send(sent[:4])
    until(lambda: len(broker.got("outcomes")) == 2)
    server.kill()
    server = serve(*links)
    server.post(*sent[4])
    orders.give(tmp_path / "state", "remove", "si")
    assert server.http.get("/v1/sensors").json() == []
    orders.give(tmp_path / "state", "add", "si", sensor_file)
    for event in sent[5:]:
        server.post(*event)
    expected = numbers(sublance.load(sensor_file).predict(NEW[:6]))
    assert_allclose(bands(server.get("/history")), expected, rtol=1e-8)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM, and Ctrl-C has its own test")
def test_a_clean_stop_leaves_nothing_to_run_again(serve, inside, sensor_file, tmp_path):
    server = serve(sensor_file)
    for event in messages_of(sublance.load(sensor_file).application.layout, [NEW[:5]]):
        server.post(*event)
    server.process.terminate()
    server.process.wait(60)
    service = inside(sensor_file)
    service.folder = tmp_path / "state"
    service.restart()
    assert (service.served.count, service.served.checkpoints.unsaved) == (5, 0)
