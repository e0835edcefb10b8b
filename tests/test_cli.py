"""The commands, as users run them."""

import csv
import json
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import call, numbers, plant, run
from numpy.testing import assert_array_equal

import sublance

FRAME = plant(260, minutes=60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    FRAME[:200].write_csv(folder / "old.csv")
    FRAME[200:].write_csv(folder / "new.csv")
    FRAME[200:205].write_csv(folder / "few.csv")
    options = (
        "--target y --out y.sensor --json --backtest rows.csv --write-config fit.toml --delay 2h"
    )
    (folder / "summary.json").write_text(run(folder, "fit", "old.csv", *options.split()).stdout)
    return folder


def test_the_json_summary_agrees_with_the_exported_rows(folder):
    summary, rows = (
        json.loads((folder / "summary.json").read_text()),
        pl.read_csv(folder / "rows.csv"),
    )
    assert list(summary) == ["rows", "inputs", "lab_columns", "test", "baselines", "verdict"]
    assert list(summary["test"]) == ["n", "rmse", "mae", "mre", "r", "r2", "coverage"]
    for found, column in (
        (summary["test"], "estimate"),
        (summary["baselines"]["last_lab"], "last_lab"),
    ):
        assert found["rmse"] == pytest.approx(
            ((rows[column] - rows["lab"]) ** 2).mean() ** 0.5, rel=1e-12
        )
    assert f"{summary['test']['rmse']:#.4g}" in (folder / "y.html").read_text("utf-8")


def test_a_written_config_repeats_the_fit(folder, tmp_path):
    again = call(tmp_path, "fit", "--config", folder / "fit.toml", "--json")
    assert again.stdout == (folder / "summary.json").read_text()
    assert (tmp_path / "y.sensor").read_bytes() == (folder / "y.sensor").read_bytes()


def test_predict_writes_full_precision_and_changes_the_sensor_only_on_request(folder, tmp_path):
    original = (folder / "y.sensor").read_bytes()
    (sensor := tmp_path / "y.sensor").write_bytes(original)
    call(folder, "predict", sensor, "new.csv", "--out", tmp_path / "out.csv")
    rows = pl.read_csv(tmp_path / "out.csv")
    assert rows.columns == ["time", "estimate", "low", "high", "status", "reason"]
    assert_array_equal(numbers(rows), numbers(sublance.load(sensor).predict(FRAME[200:])))
    assert sensor.read_bytes() == original

    call(folder, "predict", sensor, "new.csv", "--update")
    again = csv.DictReader(run(folder, "predict", sensor, "new.csv").stdout.splitlines())
    assert [row["status"] for row in again] == ["already-seen"] * 60


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "--target y", "no rows"),
        ("a,y\n1,2\n3,5\n", "--target y", "too few rows"),
        ("a,y\n" + "1,good\n2,bad\n" * 30, "--target y", "holds text"),
        ("a,y\n" + "1,5\n2,5\n" * 30, "--target y", "nothing to learn"),
        (None, "--target yy", "Did you mean 'y'"),
        (None, "--target y --lab nothing", "no column 'nothing'"),
        (None, "--target y --delay 0", "at least 1"),
        (None, "--target y --delay soon", "--delay cannot be"),
        (None, "--target y --ahead 500", "too few rows"),
        (None, "--target y --test 1.5", "--test cannot be"),
        (None, "--target y --model magic", "no model 'magic'"),
        (None, "--target y --model bp --set hidden=-1", "hidden must be"),
        (None, "--target y --model bp --set colour=red", "no setting 'colour'"),
        (None, "--target y --out table.csv", "written over"),
        (None, "", "--target"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, text, options, message):
    (tmp_path / "table.csv").write_text(FRAME.write_csv() if text is None else text)
    done = call(tmp_path, "fit", "table.csv", *options.split(), fails=True)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == "sensor.json" else old.read(name))
    return target


def test_the_sensor_file_is_json_and_plain_arrays(folder):
    with zipfile.ZipFile(folder / "y.sensor") as archive:
        assert json.loads(archive.read("sensor.json"))["format"] == 2
        arrays = [
            np.load(archive.open(name), allow_pickle=False) for name in archive.namelist()[1:]
        ]
    assert {array.dtype.kind for array in arrays} <= set("fiub")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format": 2', b'"format": 99', "newer sublance"),
        (b'"kind": "band"', b'"kind": "os.system"', "damaged"),
        (b"small-int64.npy", b"small-float64.npy", "damaged"),
    ],
)
def test_a_newer_or_altered_sensor_file_is_refused(folder, tmp_path, old, new, message):
    path = rewritten(folder / "y.sensor", tmp_path / "x", lambda text: text.replace(old, new))
    with pytest.raises(sublance.SublanceError, match=message):
        sublance.load(path)


@given(share=st.floats(0, 0.999), cut=st.booleans())
def test_a_damaged_sensor_file_is_refused_or_unharmed(folder, share, cut):
    whole = (folder / "y.sensor").read_bytes()
    at, path = int(share * len(whole)), folder / "damaged.sensor"
    path.write_bytes(whole[:at] + (b"" if cut else bytes([whole[at] ^ 1]) + whole[at + 1 :]))
    try:
        sublance.load(path).save(path)
    except sublance.SublanceError as error:
        assert "damaged" in str(error)
    else:
        sublance.load(folder / "y.sensor").save(folder / "sound.sensor")
        assert path.read_bytes() == (folder / "sound.sensor").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "polars", "pydantic", "tomlkit"}),
        (
            ["predict", "y.sensor", "few.csv"],
            {"sklearn", "numba", "scipy.optimize", "jinja2"},
        ),
    ],
)
def test_commands_import_only_what_they_need(folder, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "sublance", *arguments]
    trace = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_the_demo_runs_and_says_that_it_is_simulated(tmp_path):
    assert call(tmp_path, "demo", "--out", "shown").stdout.startswith("Simulated")
    assert "Simulated data." in (tmp_path / "shown" / "simulated-si.html").read_text("utf-8")
    assert pl.read_csv(tmp_path / "shown" / "simulated-estimates.csv")["estimate"].count() == 25
