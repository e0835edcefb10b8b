"""Backing up, restoring and trimming the journal."""

import shutil
import sqlite3
import threading
from contextlib import closing

import httpx
import numpy as np
import pytest
from hosted import command
from live_plant import Inside, bands, events, until
from made_up import fit, numbers, plant
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import sublance
from sublance import SublanceError
from sublance.live import archive, backups, export, orders, state_folder
from sublance.live.records import Records

DAYS = plant(3000, minutes=60, every=10)
HISTORY, NEW = DAYS[:400], DAYS[400:]


@pytest.fixture(scope="module")
def sensor():
    return fit(HISTORY, "ridge")


def journal_name(folder):
    with state_folder.reading(folder) as journal:
        return journal.name


def test_a_busy_service_is_backed_up_and_restored_while_it_runs(sensor, serve, inside, tmp_path):
    sensor.save(tmp_path / "si.sensor")
    server, sent, replies, stop = serve("si.sensor"), events(NEW), [], threading.Event()

    def keep_sending():
        while not stop.wait(0.005):
            replies.append(server.post(*sent[len(replies)]))

    (sender := threading.Thread(target=keep_sending)).start()
    until(lambda: len(replies) > 20)
    done = command(tmp_path, "journal", "backup", "--state", "state", "--out", "copy.sqlite")
    stop.set()
    sender.join()
    name, kept = journal_name(tmp_path / "state"), int(done.split(": ")[1].split()[0])
    for event in sent[len(replies) :][:5]:
        server.post(*event)
    before = server.get()["readings"]

    assert "is now in state" in command(
        tmp_path, "journal", "restore", "copy.sqlite", "--state", "state"
    )
    server.http = httpx.Client(base_url=server.url, timeout=60, trust_env=False)
    assert 15 < kept == server.get()["readings"] < before
    assert journal_name(tmp_path / "state") == name
    (former,) = tmp_path.glob("state/replaced-*")
    with state_folder.reading(former) as journal:
        assert Records.of(journal, "si").position().readings == before

    # The plant sends it all again, and what the backup had counts once.
    again = [reply for event in sent[: before + 20] if "status" in (reply := server.post(*event))]
    assert_allclose(bands(again), numbers(sensor.predict(NEW[: len(again)])), rtol=1e-8)


def test_after_a_kill_the_backup_has_what_was_only_in_the_log(sensor, inside, tmp_path):
    service, sent = inside(sensor), events(NEW[:60])
    service.play(sent[:30])
    killed = shutil.copytree(service.folder, tmp_path / "killed", ignore=lambda *_: ["lock"])
    assert (killed / "journal.sqlite-wal").stat().st_size
    backups.back_up(killed, tmp_path / "copy")
    service.play(sent[30:40])
    crashed = shutil.copytree(service.folder, tmp_path / "crashed", ignore=lambda *_: ["lock"])
    for folder in (tmp_path / "new", crashed):
        orders.restore(tmp_path / "copy", folder)
        with (restored := Inside(service.file, folder)).stack:
            answers = restored.play(sent[30:])
        assert_allclose(bands(answers), numbers(sensor.predict(NEW[:60]))[-len(answers) :])
    # So a broker takes it for another service than the original.
    assert journal_name(tmp_path / "new") != journal_name(crashed) == service.service.journal.name


def damaged(content, how):
    middle = content.index(b'{"a":', len(content) // 2)
    return {
        "empty": b"",
        "cut short": content[: len(content) // 2],
        "a page of zeros": content[: middle // 4096 * 4096]
        + bytes(4096)
        + content[middle // 4096 * 4096 + 4096 :],
        "a table": b"heat,Si\n1,0.4\n" * 400,
    }[how]


@pytest.mark.parametrize("how", ["empty", "cut short", "a page of zeros", "a table"])
def test_a_damaged_journal_is_neither_served_nor_copied_nor_restored(how, sensor, inside, tmp_path):
    service = inside(sensor)
    service.play(events(NEW[:900:3])[:330], together=True)
    service.stack.close()
    file, copy = service.folder / "journal.sqlite", tmp_path / "copy"
    backups.back_up(service.folder, copy)
    sound, bad = copy.read_bytes(), damaged(file.read_bytes(), how)

    (tmp_path / "bad").write_bytes(bad)
    with pytest.raises(SublanceError, match="damaged"):
        orders.restore(tmp_path / "bad", service.folder)
    service.restart()
    service.stack.close()
    file.write_bytes(bad)
    for refused in (service.restart, lambda: backups.back_up(service.folder, copy)):
        with pytest.raises(SublanceError, match="sublance journal restore"):
            refused()
    assert copy.read_bytes() == sound

    orders.restore(copy, service.folder)
    service.restart()
    assert service.state["readings"] == 300


def test_a_journal_that_has_gone_is_not_begun_afresh(sensor, inside):
    service = inside(sensor)
    service.play(events(NEW[:5]))
    service.service.close()
    service.stack.close()
    (service.folder / "journal.sqlite").unlink()
    with pytest.raises(SublanceError, match="it is gone"):
        service.restart()


def exported(folder):
    with state_folder.reading(folder) as journal:
        records = Records.of(journal, "si")
        return export.tables_of(
            records, sublance.load(folder.parent / "si.sensor").application.layout
        )[""]


def test_a_trim_loses_nothing_and_the_journal_alone_still_goes_on(
    sensor, inside, tmp_path, monkeypatch
):
    monkeypatch.setattr(archive, "_READINGS_AT_ONCE", 300)
    service, sent = inside(sensor), events(NEW)
    service.play(sent[:2600], together=True)
    before = exported(service.folder)
    assert dict(archive.trim(service.folder, 3600)) == {"si": 0}
    (_, moved), *_ = archive.trim(service.folder, 0)
    assert 500 < moved == service.served.records.first_number() <= len(before) - 14 * 24
    assert_frame_equal(exported(service.folder), before)

    answers = service.play(sent[2600:2700], together=True)
    assert backups.back_up(service.folder, tmp_path / "copy").readings < 2600 - moved
    orders.restore(tmp_path / "copy", tmp_path / "elsewhere")
    with (restored := Inside(service.file, tmp_path / "elsewhere")).stack:
        answers += restored.play(sent[2700:], together=True)
    assert_allclose(bands(answers), numbers(sensor.predict(NEW))[-len(answers) :], rtol=1e-8)

    # A trim that was cut off has left its last events in both files.
    with closing(sqlite3.connect(service.folder / "archive.sqlite")) as db, db:
        db.execute("ATTACH ? AS journal", [str(service.folder / "journal.sqlite")])
        db.execute("INSERT INTO readings SELECT * FROM journal.readings ORDER BY number LIMIT 50")
    assert np.array_equal(exported(service.folder)["a"], NEW["a"][: service.state["readings"]])
