"""A tag that is renamed or removed does not end a sensor's life."""

import numpy as np
import polars as pl
import pytest
from made_up import call, changed, fit, numbers, plant
from numpy.testing import assert_allclose

import sublance

FRAME = plant(500, minutes=30)
NEW = FRAME[300:]


@pytest.fixture(scope="module")
def sensor():
    return fit(FRAME[:300], "ridge")


@pytest.mark.parametrize("old", ["a", "y", "time"])
def test_a_renamed_column_gives_the_same_estimates(sensor, old):
    rows = sensor.predict(NEW.rename({old: "Новое имя"}), rename={old: "новое имя"})
    assert rows.equals(sensor.predict(NEW))


def test_files_from_before_and_after_the_renaming_are_one_table(sensor):
    before, after = NEW[:80], NEW[80:].rename({"a": "TI-7"})
    for data in ([before, after], pl.concat([before, after], how="diagonal")):
        assert sensor.predict(data, rename={"a": "TI-7"}).equals(sensor.predict(NEW))


def test_two_tags_that_were_swapped_can_be_swapped_back(sensor):
    swapped = NEW.rename({"a": "b", "b": "a"})
    assert sensor.predict(swapped, rename={"a": "b", "b": "a"}).equals(sensor.predict(NEW))


def test_without_a_tag_the_estimates_are_those_of_a_blank_one_but_ok(sensor):
    blank = sensor.predict(changed(NEW, "c", slice(None), np.nan))
    for data in (NEW.drop("c"), changed(NEW, "c", slice(None), 1e6)):
        rows = sensor.predict(data, without="c")
        assert_allclose(numbers(rows), numbers(blank))
        assert set(rows["status"]) == {"ok"}


def test_a_renamed_tag_of_a_joined_table_is_found():
    tags, lab = FRAME.drop("y"), FRAME.select("time", "y")[::2]
    sensor = fit([tags[:300], lab[:150]], "ridge")
    rows = sensor.predict(
        [tags[300:].rename({"a": "z"}).drop("c"), lab[150:]], rename={"a": "z"}, without="c"
    )
    assert rows.equals(sensor.predict([tags[300:], lab[150:]], without="c"))
    assert (rows["status"] == "ok").mean() > 0.9


def test_update_keeps_both_and_a_tag_can_be_taken_up_again(sensor, tmp_path):
    sensor.save(tmp_path / "y.sensor")
    for number, part in enumerate(NEW.rename({"a": "TI-7"}).iter_slices(50)):
        (part if number == 2 else part.drop("c")).write_csv(tmp_path / f"{number}.csv")
    refused = call(tmp_path, "predict", "y.sensor", "0.csv", fails=True).stderr
    assert "--rename OLD=NEW" in refused
    call(
        tmp_path, "predict", "y.sensor", "0.csv", "--rename", "a=TI-7", "--without", "c", "--update"
    )
    call(tmp_path, "predict", "y.sensor", "1.csv", "--update")
    kept = sublance.load(tmp_path / "y.sensor")
    assert kept.inputs == ["TI-7", "b"]
    kept.predict(tmp_path / "2.csv", rename={"c": "c"}, update=True)
    with pytest.raises(sublance.SublanceError, match="no column 'c'"):
        kept.predict(tmp_path / "3.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": {"aa": "z"}}, "no column 'aa'"),
        ({"rename": {"a": "b"}}, "from the same column"),
        ({"rename": {"a": " "}}, "no new name"),
        ({"without": "y"}, "not an input"),
        ({"without": "time"}, "not an input"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(sensor, options, message):
    with pytest.raises(sublance.SublanceError, match=message):
        sensor.predict(NEW, **options)
