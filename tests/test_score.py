"""The outside scorer, on real plant series."""

import json
import shlex
import subprocess
import sys

import pytest

from sublance.training.recipes import METHODS

SHAPED_THE_MODEL = [
    "silicon",
    "rolling-force",
    "debutanizer",
    "sulphur-h2s",
    "sulphur-so2",
    "turbine-nox",
    "turbine-co",
    "kamyr",
]
FURTHER = ["vapour-pressure", "olefins", "gas-furnace", "ore-b", "sinter-stack", "ladle"]


def score(shared, *arguments):
    command = shlex.join([sys.executable, "-m", "sublance"])
    call = [sys.executable, shared / "score", "--json", "--command", command, *arguments]
    done = subprocess.run(call, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("names", "mean"),
    [
        (["debutanizer", "kamyr"], 0.92),
        pytest.param(SHAPED_THE_MODEL, 0.85, marks=pytest.mark.slow),
    ],
)
def test_the_default_beats_the_best_peer_without_a_leak(shared, names, mean):
    found = score(shared, *names)
    assert found["vs_best"] <= mean
    for task in found["tasks"].values():
        assert task["vs_best"] <= 1.02
        assert 0.85 <= task["coverage"] <= 0.96


@pytest.mark.slow
def test_on_further_series_the_default_is_level_with_the_best_peer_without_a_leak(shared):
    found = score(shared, *FURTHER)
    assert found["vs_best"] <= 1
    assert max(task["vs_best"] for task in found["tasks"].values()) <= 1.03


@pytest.mark.parametrize(
    "model",
    [pytest.param(name, marks=[] if name == "svr" else pytest.mark.slow) for name in METHODS],
)
def test_each_method_beats_the_last_lab_value_on_silicon(shared, model):
    anchors = json.loads((shared / "tasks" / "anchors.json").read_text())
    found = score(shared, "silicon", f"--fit-options=--model {model}")
    assert found["tasks"]["silicon"]["rmse"] < anchors["silicon"]["rmse"]["last lab value"]
