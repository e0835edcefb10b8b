"""A command that loses its reader, or gets Ctrl-C, stops without a word."""

import os
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from made_up import fit, plant

# The real program, with Ctrl-C pressed just as it comes to import the module named first.
INTERRUPTED_AT_IMPORT = """
import runpy, signal, sys
module = sys.argv.pop(1)
def press(event, arguments):
    if event == "import" and arguments[0] == module:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(press)
runpy.run_module("sublance", run_name="__main__")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("stopping"), plant(400)
    fit(frame[:100], "ridge").save(folder / "y.sensor")
    frame[100:].write_csv(folder / "new.csv")
    frame[100:103].write_csv(folder / "few.csv")
    pl.concat([plant(300, n).with_columns(pot=n) for n in range(40)]).write_csv(folder / "line.csv")
    return folder


def start(folder, *arguments, **options):
    """As a terminal starts it: in a group of its own, with Ctrl-C on and its output buffered."""
    if os.name == "posix":
        options["process_group"] = 0
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.mark.parametrize(
    "command",
    ["--help", "inspect new.csv", "inspect line.csv --csv", "predict y.sensor few.csv --update"],
)
def test_a_closed_pipe_ends_a_command_quietly_and_changes_nothing(folder, command):
    sensor = (folder / "y.sensor").read_bytes()
    reader, writer = os.pipe()
    os.close(reader)
    process = start(folder, "-m", "sublance", *command.split(), stdout=writer)
    os.close(writer)
    assert (process.communicate(timeout=120)[1], process.returncode) == ("", 1)
    assert (folder / "y.sensor").read_bytes() == sensor


@pytest.mark.parametrize(
    "module", ["typer", "sublance.cli.fit", "numpy._core._exceptions", "polars"]
)
def test_ctrl_c_during_start_up_is_quiet(folder, module):
    process = start(folder, "-c", INTERRUPTED_AT_IMPORT, module, "fit", "new.csv", "--target", "y")
    assert process.communicate(timeout=120)[1] == ""
    assert process.returncode != 0


@pytest.mark.skipif(os.name == "nt", reason="no signal can be sent to a group of processes")
def test_ctrl_c_is_quiet_in_the_workers_too_and_leaves_no_draft(folder):
    command = "fit line.csv --target y --each pot --jobs 2 --out pots"
    process = start(folder, "-m", "sublance", *command.split())
    while not list(folder.glob("pots/*.sensor")):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=120)[1].splitlines()
    assert [line for line in said if not line.startswith("Fitting sensors")] == []
    assert process.returncode != 0
    assert list(folder.rglob("*.tmp")) == []
