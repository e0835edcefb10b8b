"""The outside scorer, on real plant series."""

import json
import shlex
import subprocess
import sys

import pytest

from sublance.training.recipes import METHODS


def score(shared, *arguments):
    command = shlex.join([sys.executable, "-m", "sublance"])
    call = [sys.executable, shared / "score", "--json", "--command", command, *arguments]
    done = subprocess.run(call, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("names", "mean"),
    [(["debutanizer"], 0.85), pytest.param([], 0.875, marks=pytest.mark.slow, id="all")],
)
def test_the_default_beats_the_best_peer_without_a_leak(shared, names, mean):
    found = score(shared, *names)
    coverage = [task["coverage"] for task in found["tasks"].values()]
    assert found["vs_best"] <= mean
    assert max(task["vs_best"] for task in found["tasks"].values()) <= 1.02
    assert 0.82 <= min(coverage) <= max(coverage) <= 0.98
    assert 0.88 <= sum(coverage) / len(coverage) <= 0.92


@pytest.mark.parametrize(
    "model",
    [pytest.param(name, marks=[] if name == "svr" else pytest.mark.slow) for name in METHODS],
)
def test_each_method_beats_the_last_lab_value_on_silicon(shared, model):
    anchors = json.loads((shared / "tasks" / "anchors.json").read_text())
    found = score(shared, "silicon", f"--fit-options=--model {model}")
    assert found["tasks"]["silicon"]["rmse"] < anchors["silicon"]["rmse"]["last lab value"]
