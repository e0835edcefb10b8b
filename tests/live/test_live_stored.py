"""The state folder of a released service that was killed, running simulated sensors."""

import shutil

import polars as pl
import pytest
from made_up import run
from stored.recorded import assert_agrees, plain, unpack

SWAPPED = "simulated-swapped"


@pytest.fixture
def answers(tmp_path):
    return unpack("service", tmp_path)


@pytest.fixture
def restart(answers, serve):
    def start(swapped=f"{SWAPPED}.sensor"):
        files = [f"{name}.sensor" for name in answers["state"] if name != SWAPPED]
        return serve(*files, swapped, "--stale-after", "36500d")

    return start


def play(server, recorded, part=slice(None)):
    for name, found in recorded.items():
        for kind, message, answer in found["events"][part]:
            assert_agrees(server.post(kind, message, name), answer, f"{name} {message}")
        if part.stop is None:
            assert_state_agrees(server.get(name=name), found["state"], name)


def assert_history_kept(server, answers, results=True):
    for name, recorded in answers["history"].items():
        if not results:
            recorded = [
                {key: value for key, value in row.items() if key not in ("lab", "suspect")}
                for row in recorded
            ]
        found = server.get("/history?limit=10000", name)[: len(recorded)]
        assert_agrees(found, recorded, name, rtol=0)


def assert_as_before_the_kill(server, answers):
    assert_history_kept(server, answers)
    for name, recorded in answers["state"].items():
        assert_state_agrees(server.get(name=name), recorded, name)


def assert_state_agrees(state, recorded, name):
    if held := state["recent"]["held"]:  # 0.1.0 left those out of its figures.
        recorded = recorded | {"recent": {"n": recorded["recent"]["n"] + held}}
    # Format 1 went on counting a result as unmatched after it had been sent again and learned.
    assert 0 <= recorded["unmatched_results"] - state["unmatched_results"] <= 1
    assert_agrees(state | {"unmatched_results": recorded["unmatched_results"]}, recorded, name)


def test_history_and_state_are_unchanged_and_repeats_get_their_first_answers(answers, restart):
    server = restart()
    assert_as_before_the_kill(server, answers)
    play(server, answers["repeats"])
    assert_as_before_the_kill(server, answers)


def test_the_next_events_get_the_same_answers_even_across_another_kill(answers, restart):
    server = restart()
    play(server, answers["next"], slice(7))
    server.kill()
    server = restart(f"refitted/{SWAPPED}.sensor")  # the file of either version will do
    play(server, answers["next"], slice(7, None))
    assert_history_kept(server, answers)


def test_results_from_before_the_kill_can_be_corrected_but_issued_answers_stay(answers, restart):
    server = restart()
    play(server, answers["corrections"])
    assert_history_kept(server, answers, results=False)


def test_a_late_result_for_a_reading_from_before_the_kill_is_learned(answers, restart):
    play(restart(), answers["late-results"])


def test_a_swap_from_before_the_kill_can_be_rolled_back(answers, restart, tmp_path):
    run(tmp_path, "journal", "rollback", SWAPPED, "--state", "state")
    server = restart()
    play(server, answers["rollback"])
    assert_history_kept(server, answers)


def test_the_journal_alone_is_enough(answers, restart, tmp_path):
    shutil.rmtree(tmp_path / "state" / "checkpoints")
    server = restart()
    assert_as_before_the_kill(server, answers)
    play(server, answers["next"])


def test_its_readings_and_corrected_results_can_be_exported(answers, tmp_path):
    run(tmp_path, "journal", "export", "simulated-timed", "--state", "state", "--out", "now.csv")
    files = [tmp_path / name for name in ("now.csv", "exported.csv")]
    now, then = (plain(pl.read_csv(file, try_parse_dates=True)) for file in files)
    assert_agrees(now, then)
