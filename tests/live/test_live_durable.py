"""Nothing is lost, whatever happens to the process, the disk or a checkpoint."""

import signal
import sqlite3
import threading
from contextlib import closing

import httpx
import numpy as np
import pytest
from hosted import command
from live_plant import NEW, bands, events
from made_up import fit, numbers, plant
from numpy.testing import assert_allclose

import sublance
from sublance.live.journal import JournalError


@pytest.mark.parametrize("kills", [2, pytest.param(200, marks=pytest.mark.slow)])
def test_killed_at_random_moments_it_goes_on_as_if_nothing_had_happened(
    kills, serve, inside, tmp_path
):
    frame, random = plant(200 + 100 + 12 * kills), np.random.default_rng(0)
    sensor = fit(frame[:200], "ridge")
    sensor.save(tmp_path / "si.sensor")
    sent = []
    for number, (kind, message) in enumerate(events(frame[200:])):
        if kind == "labs" and number % 50 == 1:  # a slip, and a row later its correction
            sent.append((kind, message | {"value": message["value"] + 0.03}))
            mended = kind, message
        else:
            sent += [(kind, message), mended] if number % 50 == 2 else [(kind, message)]
    replies = []
    for remaining in range(kills, -1, -1):
        server = serve("si.sensor")
        aim = len(replies) + random.integers(0, 20) if remaining else len(sent)
        killer = threading.Timer(random.uniform(0, 0.012), server.kill)
        try:
            while len(replies) < len(sent):
                if len(replies) == aim:
                    killer.start()
                replies.append(server.post(*sent[len(replies)]))
        except httpx.TransportError:
            killer.join()
        else:
            assert not remaining, "the events ran out before the kills did"

    answers = [reply for reply in replies if "estimate" in reply]
    assert_allclose(bands(answers), bands(inside(sensor).play(sent)), rtol=1e-8)
    assert (bands(server.get("/history?limit=10000")) == bands(answers)).all()
    with closing(sqlite3.connect(tmp_path / "state" / "journal.sqlite")) as journal:
        results = journal.execute("SELECT named, value FROM results ORDER BY rowid").fetchall()
    assert results == [(m["id"], m["value"]) for kind, m in sent if kind == "labs"]


def test_a_full_disk_refuses_clearly_and_the_resend_is_right(inside, sensor_file):
    service, sent, answers = inside(sensor_file), events(NEW[:80]), []
    journal = service.service.journal
    journal.db.execute(f"PRAGMA max_page_count = {journal.one('PRAGMA page_count')}")
    with pytest.raises(JournalError, match="disk is full"):
        while True:
            answers += service.play(sent[:1])
            sent.pop(0)
    assert service.service.fault
    assert service.state["readings"] == len(answers)
    journal.db.execute("PRAGMA max_page_count = 1000000")
    answers += service.play(sent)
    assert not service.service.fault
    assert_allclose(bands(answers), numbers(sublance.load(sensor_file).predict(NEW[:80])))


@pytest.mark.parametrize("damaged", [0, 1, 99])
def test_a_restart_replays_from_the_newest_sound_checkpoint(damaged, inside, sensor_file):
    service, sent = inside(sensor_file), events(NEW[:30])
    for part in (sent[:20], sent[20:40]):
        service.play(part)
        service.service.close()
    service.play(sent[40:50])
    for path in sorted(service.folder.glob("checkpoints/*/*"), reverse=True)[:damaged]:
        path.write_bytes(path.read_bytes()[:-100])
    service.restart()
    assert service.served.checkpoints.unsaved == 11 * {0: 5, 1: 15, 99: 25}[damaged]
    expected = numbers(sublance.load(sensor_file).predict(NEW[:30]))
    assert_allclose(bands(service.play(sent[50:])), expected[25:], rtol=1e-8)


def test_a_state_folder_that_cannot_be_used_is_refused(inside, sensor_file, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *handler: None)  # pytest keeps its own.
    service = inside(sensor_file)

    def refusal(file=sensor_file):
        return command(tmp_path, "serve", file, "--state", service.folder, "--port", 0, fails=True)

    assert "Another sublance is using" in refusal()
    service.stack.close()
    fit(NEW[:100], "ridge").save(tmp_path / "si.sensor")
    assert "sublance journal swap si" in refusal("si.sensor")
    with closing(sqlite3.connect(service.folder / "journal.sqlite")) as journal:
        journal.execute("PRAGMA user_version = 99")
    with pytest.raises(sublance.SublanceError, match="newer sublance"):
        service.restart()
    service.stack.close()
    (service.folder / "journal.sqlite").write_bytes(b"rubbish" * 1000)
    with pytest.raises(JournalError, match="restore a copy"):
        service.restart()
