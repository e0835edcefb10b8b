"""What only Windows does: its shell, its paths, its signals and the files that it locks."""

import os
import socket
import sqlite3
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import httpx
import polars as pl
import pytest
from databases import Plant
from live_plant import HISTORY, NEW, events, until
from made_up import fit, run
from polled import Polled, assert_as_predicted

import sublance
from sublance import SublanceError
from sublance.live import backups, orders

pytestmark = pytest.mark.skipif(os.name != "nt", reason="it needs Windows: run .ci/windows")

NOTHING, READING = 0, 1


@contextmanager
def held(path, shared):
    """Open for writing, as Excel has a file, and sharing only so much with other programs."""
    import _winapi as api

    access = api.GENERIC_READ | api.GENERIC_WRITE
    handle = api.CreateFile(str(path), access, shared, 0, api.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        api.CloseHandle(handle)


@pytest.fixture(scope="module")
def sensor():
    return fit(HISTORY, "ridge")


def test_the_printed_refit_command_runs_in_cmd(sensor, inside, tmp_path):
    service = inside(sensor)
    service.play(events(NEW[:120]), together=True)
    out = tmp_path / "R&D^高炉,печь(2)" / "si.csv"
    said = run(tmp_path, "journal", "export", "si", "--state", service.folder, "--out", out).stdout
    (tmp_path / "sublance.bat").write_text(f'@"{sys.executable}" -m sublance %*\n')
    done = subprocess.run(said.splitlines()[-1], shell=True, cwd=tmp_path, capture_output=True)
    assert not done.returncode, done.stderr
    assert (tmp_path / "new.sensor").is_file()


def test_targets_may_be_named_as_devices_are(tmp_path):
    HISTORY.with_columns(Aux="y", nul=2 * pl.col("y")).drop("y").write_csv(tmp_path / "casts.csv")
    run(tmp_path, "fit", "casts.csv", "--target", "Aux", "--ignore", "nul", "--model", "ridge")
    sublance.fit_each(tmp_path / "casts.csv", ["Aux", "nul"], tmp_path, model="ridge", jobs=1)
    assert {file.name for file in tmp_path.glob("*.sensor")} == {"Aux_.sensor", "nul_.sensor"}


@pytest.mark.parametrize("name", ["оценки.csv", "估计.xlsx"])
def test_an_output_that_excel_holds_is_named_and_nothing_changes(name, sensor, tmp_path):
    sensor.save(tmp_path / "si.sensor")
    NEW[:5].write_csv(tmp_path / "new.csv")
    (tmp_path / name).write_text("as it was")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with held(tmp_path / "new.csv", READING), held(tmp_path / name, READING):
        command = ["predict", "si.sensor", "new.csv", "--update", "--out", name]
        said = run(tmp_path, *command, fails=True).stderr
    assert name in said and "close it" in said
    assert {file: file.read_bytes() for file in before} == before
    assert not list(tmp_path.glob("*.tmp"))


def test_a_watched_file_is_taken_once_its_writer_lets_go(sensor, inside, tmp_path):
    (folder := tmp_path / "化验 лаб").mkdir()
    NEW[:4].write_csv(folder / "плавки.csv")
    entry = {"path": str(folder), "sensor": "si", "wait": "0.01s"}
    polled = Polled(inside(sensor), folder=[entry])
    with held(folder / "плавки.csv", NOTHING):
        assert "плавки.csv" in until(lambda: polled.poll().faults)
        assert "another program" in polled.faults
    until(lambda: not polled.poll().faults)
    assert_as_predicted(polled.rows, sensor.predict(NEW[:4]))

    NEW[4:8].write_parquet(folder / "more.parquet")
    until(lambda: len(polled.poll().rows) == 8)
    for file in folder.iterdir():  # Windows would refuse if the link still had one open.
        file.unlink()


@pytest.mark.parametrize("slash", "\\/")
def test_a_sqlite_url_may_have_a_drive_and_either_slash(slash, sensor, inside, tmp_path):
    (folder := tmp_path / "高炉 печь").mkdir()
    url = "sqlite:///" + str(folder / "l2.db").replace("\\", slash)
    plant = Plant(url)
    plant.add("history", HISTORY)
    plant.add("casts", NEW[:5])
    plant.engine.dispose()
    options = ["--table", "history", "--target", "y", "--model", "ridge", "--out", "si.sensor"]
    run(tmp_path, "fit", url, *options)
    entry = {"url": url, "read": [{"sensor": "si", "table": "casts"}]}
    polled = Polled(inside(tmp_path / "si.sensor"), sql=[entry])
    assert_as_predicted(polled.poll().rows, sensor.predict(NEW[:5]))


def test_a_journal_that_another_program_has_open_is_not_restored_over(sensor, serve, tmp_path):
    sensor.save(tmp_path / "硅.sensor")
    state, copy = tmp_path / "журнал", tmp_path / "备份"
    server = serve("硅.sensor", command=("serve", "--state", state))
    backups.back_up(state, copy)
    server.post(*events(NEW)[0], name="硅")
    with closing(sqlite3.connect(state / "journal.sqlite")) as viewer:
        viewer.execute("SELECT * FROM readings").fetchall()
        with pytest.raises(SublanceError, match="another program"):
            orders.restore(copy, state)
        server.http = httpx.Client(base_url=server.url, timeout=60, trust_env=False)
        assert server.get(name="硅")["readings"] == 1
        server.kill()
        time.sleep(1)  # Its lock may outlast it for a moment.
        with pytest.raises(SublanceError, match="another program"):
            orders.restore(copy, state)
    assert serve("硅.sensor", command=("serve", "--state", state)).get(name="硅")["readings"] == 1


# The real program, to which the signal comes when a file of its name appears.
SIGNALLED = """
import os, runpy, signal, sys, threading, time
def wait(name):
    while not os.path.exists(name):
        time.sleep(0.05)
    signal.raise_signal(signal.Signals[name])
threading.Thread(target=wait, args=[sys.argv.pop(1)], daemon=True).start()
runpy.run_module("sublance", run_name="__main__")
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK"])
def test_ctrl_c_and_ctrl_break_stop_the_service_cleanly(name, sensor, tmp_path):
    sensor.save(tmp_path / "si.sensor")
    command = [sys.executable, "-c", SIGNALLED, name, "serve", "si.sensor", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        try:
            url = f"{process.stdout.readline().split()[-1]}v1/sensors/si/readings"
            httpx.post(url, json=events(NEW)[0][1], trust_env=False, timeout=60).raise_for_status()
            (tmp_path / name).touch()
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
        finally:
            process.kill()
    assert list(tmp_path.glob("sublance-state/checkpoints/*/*-1-0.sensor"))
    assert not list(tmp_path.glob("sublance-state/*-wal"))


def test_more_silent_clients_than_select_can_watch_stop_no_tls_service(serve, sensor_file, certify):
    """Until its handshake is over, a connection is not among those that the service counts."""
    certificate, key = certify("service")
    tls = ["--certificate", certificate, "--private-key", key]
    server = serve(sensor_file, *tls, verify=ssl.create_default_context(cafile=certificate))
    with ExitStack() as clients:
        for _ in range(2100):  # The limit is 512 in python.org's Python, and 2,048 in conda's.
            clients.enter_context(
                socket.create_connection(("127.0.0.1", server.http.base_url.port))
            )
        assert server.get()["name"] == "si"
