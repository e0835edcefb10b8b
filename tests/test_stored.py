"""Sensor files of every released format, fitted on simulated rows. They are never made again."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import run
from numpy.testing import assert_allclose
from stored.recorded import FORMAT_1, answers_in, assert_agrees, plain, unpack

import sublance

STORED = Path(__file__).parent / "stored"
KINDS = sorted(
    path.stem.removeprefix("simulated-sensor-") for path in FORMAT_1.glob("*-sensor-*.zip")
)


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.sensor")), ids=lambda path: path.stem)
def test_a_stored_sensor_gives_the_estimates_that_it_gave(path):
    rows = pl.read_csv(path.parent / "simulated-rows.csv")
    estimates = sublance.load(path).predict(rows.select("time", "a", "b", "c", "y"))
    # In the last three rows a tag has been out of range for long enough to be believed.
    assert_allclose(estimates["estimate"][:9], rows[path.stem][:9], rtol=1e-6)
    assert (estimates["estimate"] - rows["y"]).abs().sum() <= (
        rows[path.stem] - rows["y"]
    ).abs().sum()


class Stored:
    """An unpacked sensor, with folders of the tables that come next and its answers to them."""

    def __init__(self, kind, folder):
        self.answers = unpack(f"sensor-{kind}", folder)
        self.folder, self.file = folder, folder / "simulated.sensor"

    def tables(self, part):
        return sorted((self.folder / part).iterdir())

    def predict(self, part):
        return plain(sublance.load(self.file).predict(self.tables(part)))

    def check(self, part):
        assert_agrees(self.predict(part), self.answers[part])


@pytest.fixture
def old(kind, tmp_path):
    return Stored(kind, tmp_path)


def kinds_with(part):
    kinds = [kind for kind in KINDS if part in answers_in(f"sensor-{kind}")]
    assert kinds
    return pytest.mark.parametrize("kind", kinds)


def unnumbered(rows):
    """Rows are numbered within their file."""
    return [{key: value for key, value in row.items() if key != "row"} for row in rows]


@kinds_with("next")
def test_every_kind_of_sensor_goes_on_as_it_did_and_its_file_is_left_alone(old):
    before = old.file.read_bytes()
    old.check("next")
    assert old.file.read_bytes() == before


@kinds_with("overlap")
def test_the_rows_of_its_history_are_already_seen(old):
    rows, new = old.predict("overlap"), old.answers["next"]
    assert {row["status"] for row in rows[: -len(new)]} == {"already-seen"}
    assert_agrees(rows[-len(new) :], unnumbered(new))


@kinds_with("no-results")
def test_its_pending_results_are_learned_when_they_fall_due(old):
    old.check("no-results")


@kinds_with("late-result")
def test_a_late_result_for_a_stored_row_is_learned(old):
    # 0.1.0 learned it at once, and now it waits its turn as a live result does.
    def effect(late, never):
        return np.array(
            [a["estimate"] - b["estimate"] for a, b in zip(late[-5:], never[-5:], strict=True)]
        )

    then = effect(old.answers["late-result"], old.answers["next"])
    now = effect(old.predict("late-result"), old.predict("next"))
    assert np.abs(now - then).sum() < 0.5 * np.abs(then).sum()


@kinds_with("corrected")
def test_a_result_that_it_held_as_suspect_can_be_corrected(old):
    assert old.predict("next")[0]["status"] == "suspect-lab"
    old.check("corrected")


@kinds_with("next")
def test_saving_it_again_loses_nothing(old):
    before = {part: old.predict(part) for part in old.answers}
    sublance.load(old.file).save(old.file)
    assert {part: old.predict(part) for part in old.answers} == before


@kinds_with("next")
def test_it_goes_on_through_an_update(old):
    sensor = sublance.load(old.file)
    sensor.predict(old.tables("first-half"), update=True)
    sensor.save(old.file)
    rows = old.predict("second-half")
    assert_agrees(rows, unnumbered(old.answers["next"][-len(rows) :]))


@pytest.mark.parametrize("kind", ["window-join"])
def test_the_command_updates_it_in_place(old):
    run(old.folder, "predict", old.file, *old.tables("first-half"), "--update")
    rows = old.predict("next")
    assert {row["status"] for row in rows[:12]} == {"already-seen"}
    assert_agrees(rows[12:], old.answers["next"][12:])
