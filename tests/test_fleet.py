"""A sensor for each pot, and for each target."""

import json
import os
import signal

import polars as pl
import pytest
from languages import english_in
from made_up import call, fit, numbers, plant
from numpy.testing import assert_allclose
from wine import UNDER_WINE

import sublance
from sublance.base.languages import in_language

POTS = {
    name: plant(100, seed, minutes=60, noise=0.02 * 2**seed)
    for seed, name in enumerate(["07", "A/1", "a-1"])
}
LINE = pl.concat([frame.with_columns(pot=pl.lit(name)) for name, frame in POTS.items()]).sort(
    "time"
)


def sensors_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.sensor")}


def test_each_pot_gets_its_own_sensor_and_one_failure_stops_nothing(open_report, tmp_path):
    pl.concat([LINE, plant(5, minutes=60).with_columns(pot=pl.lit("new"))]).write_csv(
        tmp_path / "line.csv"
    )
    options = "--target", "y", "--each", "pot", "--jobs", "1", "--unit", "%", "--json"
    done = call(tmp_path, "fit", "line.csv", *options, fails=True)
    outcomes = json.loads(done.stdout)
    assert [outcome["unit"] for outcome in outcomes] == ["new", "a-1", "A/1", "07"]
    assert "too few rows" in outcomes[0]["reason"]
    for outcome in outcomes[1:]:
        assert outcome["test"] == pytest.approx(fit(POTS[outcome["unit"]]).summary["test"])
    assert len(sensors_in(tmp_path / "sensors")) == 3

    page = open_report(tmp_path / "sensors" / "overview.html")
    miss = page.locator("tr", has_text="y-07").locator("td").nth(2).inner_text()
    page.click("a:text('y-07')")
    page.wait_for_selector(".chart svg")
    assert (
        page.locator(".card b").first.inner_text()
        == miss
        == f"{outcomes[3]['usual_miss']['sensor']:#.2g} %"
    )
    assert page.inner_text("h1") == "Soft sensor for y, pot 07"


def test_a_pots_sensor_takes_only_its_own_rows(tmp_path):
    sublance.fit_each(LINE[:240], "y", tmp_path, each="pot", model="ridge", jobs=1)
    sensor = sublance.load(tmp_path / "y-07.sensor")
    assert_allclose(numbers(sensor.predict(LINE[240:])), numbers(sensor.predict(POTS["07"][80:])))
    with pytest.raises(sublance.SublanceError, match="is for pot 07"):
        sensor.predict(LINE[240:].filter(pl.col("pot") != "07"))


def test_the_other_targets_are_lab_columns(tmp_path):
    plant(100).write_csv(tmp_path / "table.csv")
    done = call(
        tmp_path, "fit", "table.csv", "--target", "y,c", "--model", "ridge", "--jobs", "1", "--json"
    )
    roles = {
        each["target"]: (each["inputs"], each["lab_columns"]) for each in json.loads(done.stdout)
    }
    assert roles == {"y": (["a", "b"], ["c"]), "c": (["a", "b"], ["y"])}


def test_an_interrupted_run_resumes_and_changed_data_is_fitted_again(tmp_path):
    def interrupt(stage, done):
        if done > 0.5:
            raise KeyboardInterrupt

    options = {"each": "pot", "model": "ridge", "jobs": 1}
    with pytest.raises(KeyboardInterrupt):
        sublance.fit_each(LINE, "y", tmp_path, progress=interrupt, **options)
    assert sublance.fit_each(LINE, "y", tmp_path, **options).reused == 2
    assert sublance.fit_each(LINE[:-1], "y", tmp_path, **options).reused == 2
    assert sublance.fit_each(LINE[:-1], "y", tmp_path, delay=2, **options).reused == 0
    with in_language("ru"):  # The reports that are there are in English.
        assert sublance.fit_each(LINE[:-1], "y", tmp_path, delay=2, **options).reused == 0


@pytest.mark.skipif(UNDER_WINE, reason="joblib's worker processes hang under wine")
def test_processes_and_a_cluster_that_loses_a_worker_give_the_same_sensors(tmp_path):
    """The workers also get the language, which reaches the reports and not the sensors."""
    from distributed import LocalCluster

    line = pl.concat([plant(100, seed).with_columns(pot=seed) for seed in range(6)])
    sublance.fit_each(line, "y", tmp_path / "1", each="pot", jobs=1)
    with in_language("zh"):
        assert not english_in(str(sublance.fit_each(line, "y", tmp_path / "2", each="pot", jobs=2)))
    assert "<title>y、pot 5 的软测量模型" in (tmp_path / "2" / "y-5.html").read_text("utf-8")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        victims = [cluster.workers[0].pid]

        def kill_one(stage, done):
            if done >= 0.3 and victims:
                os.kill(victims.pop(), signal.SIGTERM)

        address = cluster.scheduler_address
        fleet = sublance.fit_each(
            line, "y", tmp_path / "dask", each="pot", cluster=address, progress=kill_one
        )
    assert (victims, fleet.failed, len(fleet.outcomes)) == ([], [], 6)
    assert sensors_in(tmp_path / "1") == sensors_in(tmp_path / "2") == sensors_in(tmp_path / "dask")


def named(pots):
    frames = [frame.with_columns(pot=pl.lit(name)) for name, frame in pots.items()]
    return pl.concat(frames).sort("time", maintain_order=True)


@pytest.mark.parametrize(("first", "second"), [("A1", "a1"), ("Ж7", "ж7")])
def test_pots_that_differ_in_case_alone_get_a_sensor_each(tmp_path, first, second):
    pots = {second: POTS["07"], first: POTS["A/1"]}
    line = named(pots)
    fleet = sublance.fit_each(line[:160], "y", tmp_path, each="pot", model="ridge", jobs=1)
    files = {outcome["unit"]: outcome["name"] for outcome in fleet.outcomes}
    assert files == {first: f"y-{first}", second: f"y-{second}-2"}
    for name, frame in pots.items():
        sensor = sublance.load(tmp_path / f"{files[name]}.sensor")
        alone = fit(frame[:80], "ridge").predict(frame[80:])
        assert_allclose(numbers(sensor.predict(line[160:])), numbers(alone))
        with pytest.raises(sublance.SublanceError, match=f"is for pot {name}"):
            sensor.predict(line[160:].filter(pl.col("pot") != name))


def test_a_pot_spelled_differently_in_two_tables_is_one_pot(tmp_path):
    lab = named({"A1": POTS["07"], "B1": POTS["A/1"]}).select("time", "pot", "y")
    tags = named({"a 1": POTS["07"], "b1": POTS["A/1"]}).drop("y")
    fleet = sublance.fit_each([lab[:160], tags[:160]], "y", tmp_path, each="pot", jobs=1)
    assert (sorted(outcome["unit"] for outcome in fleet.outcomes), fleet.failed) == (
        ["A1", "B1"],
        [],
    )
    estimates = sublance.load(tmp_path / "y-A1.sensor").predict([lab[160:], tags[160:]])
    assert_allclose(estimates["estimate"], POTS["07"]["y"][80:], atol=0.2)


def test_a_pot_takes_no_tags_of_a_namesake_that_has_no_lab_results(tmp_path):
    lab = named({"A1": POTS["07"]}).select("time", "pot", "y")
    tags = named({"A1": POTS["07"], "a1": POTS["A/1"]}).drop("y")
    [outcome] = sublance.fit_each([lab, tags], "y", tmp_path, each="pot", jobs=1).outcomes
    alone = fit([lab.drop("pot"), POTS["07"].drop("y")])
    assert outcome["test"] == pytest.approx(alone.summary["test"])
