"""Small simulated tables whose truth is known."""

import io
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import sublance
from sublance import cli
from sublance.training.job import prepare
from sublance.training.options import FitOptions

QUICK = {"bp": {"hidden": 3}, "ga-bp": {"hidden": 3}, "pso-bp": {"hidden": 3}}


def wander(random, n, keep=0.8):
    values = random.normal(size=n)
    for row in range(1, n):
        values[row] = keep * values[row - 1] + np.sqrt(1 - keep**2) * values[row]
    return values


def plant(n=300, seed=0, every=1, minutes=None, noise=0.02):
    """y = 0.45 + 0.06 a - 0.04 b + noise, and c is useless."""
    random = np.random.default_rng(seed)
    a, b, c = (wander(random, n) for _ in range(3))
    y = 0.45 + 0.06 * a - 0.04 * b + noise * wander(random, n, 0.3)
    y[np.arange(n) % every != 0] = np.nan
    frame = pl.DataFrame({"a": 50 + 5 * a, "b": 900 + 30 * b, "c": c, "y": y}, nan_to_null=True)
    return frame if minutes is None else frame.insert_column(0, times(n, minutes))


def times(n, minutes, start=datetime(2026, 1, 13)):
    return pl.Series("time", [start + timedelta(minutes=minutes * row) for row in range(n)])


def changed(frame, name, rows, values):
    """A copy with these cells of one column replaced."""
    column = frame[name].to_numpy().copy()
    column[rows] = values
    return frame.with_columns(pl.Series(name, column, nan_to_null=True))


def fit(frame, model="blend", **options):
    return sublance.fit(frame, "y", model=model, settings=QUICK.get(model), **options)


def job_of(frames, **options):
    frames = frames if isinstance(frames, list) else [frames]
    return prepare(frames, FitOptions(**{"target": "y"} | options))


def core(sensor):
    """The state machine inside a sensor."""
    return sensor.application.pipeline.estimators[0].sensor


def numbers(rows):
    return rows.select("estimate", "low", "high").to_numpy()


def run(folder, *arguments, fails=False):
    """Run the `sublance` command in a folder."""
    command = [sys.executable, "-m", "sublance", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert bool(done.returncode) == fails, done.stderr
    assert "Traceback" not in done.stderr
    return done


def call(folder, *arguments, fails=False):
    """The same within this process, which spares a second of imports."""
    out, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n") for _ in range(2))
    try:
        with (
            chdir(folder),
            redirect_stdout(out),
            redirect_stderr(errors),
            pytest.raises(SystemExit) as ended,
        ):
            cli.run([*map(str, arguments)])
    finally:
        sublance.set_language("en")
    texts = [stream.detach().getvalue().decode() for stream in (out, errors)]
    assert bool(ended.value.code) == fails, texts[1]
    return subprocess.CompletedProcess(arguments, ended.value.code, *texts)
