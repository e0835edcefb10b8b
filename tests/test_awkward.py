"""Awkward tables under random options: a sound sensor, or our own error."""

import json

import numpy as np
import polars as pl
import pytest
from made_up import numbers, times

import sublance
from sublance.training.recipes import MODELS


def column(random, n):
    kinds = [
        lambda: random.normal(size=n),
        lambda: random.normal(size=n).cumsum(),
        lambda: np.exp(np.linspace(0, random.uniform(1, 20), n)) + random.normal(size=n),
        lambda: random.standard_cauchy(n),
        lambda: (random.random(n) < random.choice([0.02, 0.5])).astype(float),
        lambda: random.normal(size=n) + 3000 * (np.arange(n) > random.integers(n)),
        lambda: np.repeat(random.normal(size=n), random.integers(2, 9))[:n],
        lambda: 1e6 + 1e-3 * random.normal(size=n),
    ]
    values = kinds[random.integers(len(kinds))]() * 10.0 ** random.choice([-9, 0, 0, 9])
    values[random.random(n) < random.choice([0, 0, 0.1, 0.8])] = np.nan
    if random.random() < 0.2:
        values[random.integers(n) :][: random.integers(n)] = random.choice([np.nan, 0, 9999, 1e300])
    return values


def table_and_options(seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([25, 60, 200]))
    names = ["y", *(f"x{i}" for i in range(random.choice([0, 1, 3, 8])))]
    frame = pl.DataFrame({name: column(random, n) for name in names}, nan_to_null=True)
    choices = {
        "delay": [1, 1, 5, "2h"],
        "ahead": [0, 0, 1, 3, "90min"],
        "test": [0.3, 0.3, 0, 3],
        "model": ["blend"] * 4 + list(MODELS),
        "group": [None, None, "pot"],
        "key": [None, None, "heat"],
        "history": [True] * 4 + [False],
        "adapt": [True] * 4 + [False],
        "when": [None] * 5 + ["grade != b"],
    }
    options = {name: values[random.integers(len(values))] for name, values in choices.items()}
    if random.random() < 0.1:
        options = {"order": False, "model": options["model"], "key": options["key"]}
    clock = times(50 * n, 15)[np.cumsum(random.choice([0, 4, 4, 4, 4, 4, 4, 4, 5, 90], n))]
    pots, grades = (
        random.integers(random.choice([2, 9, 1000]), size=n),
        random.choice(["a", "a", "b", "c"], n),
    )
    frame = frame.with_columns(pot=pots, grade=grades, heat=pl.format("H{}", pl.int_range(n)))
    return frame.with_columns(clock) if random.random() < 0.8 else frame, options


def check(seed, folder):
    frame, options = table_and_options(seed)
    cut = int(0.8 * len(frame))
    try:
        sensor = sublance.fit(frame[:cut], "y", **options)
    except sublance.SublanceError:
        return False
    json.dumps(sensor.summary, allow_nan=False)
    assert sensor.verdict in str(sensor)
    sensor.report(folder / "report.html")
    sensor.save(folder / "y.sensor")
    for new in (frame[cut - 3 :], frame[cut:].drop("y"), frame[:cut]):
        rows = sublance.load(folder / "y.sensor").predict(new)
        estimate, low, high = numbers(
            rows.filter(~pl.col("status").is_in(["already-seen", "stopped"]))
        ).T
        assert len(rows) >= len(new)
        assert (np.isfinite(high - low) & (low <= estimate) & (estimate <= high)).all()
    return True


@pytest.mark.parametrize(
    "seeds",
    [
        range(12),
        *(pytest.param(range(n, n + 40), marks=pytest.mark.slow) for n in range(0, 1000, 40)),
    ],
    ids=str,
)
def test_any_table_gives_a_sound_sensor_or_our_own_error(seeds, tmp_path):
    assert sum(check(seed, tmp_path) for seed in seeds) >= len(seeds) / 5


def test_a_target_that_is_nearly_all_one_code_is_refused():
    frame, options = table_and_options(193)
    with pytest.raises(sublance.SublanceError, match="look like codes"):
        sublance.fit(frame[:48], "y", **options)
