"""Export, refit, compare, swap and roll back."""

import json
import shlex

import numpy as np
import polars as pl
import pytest
from hosted import command
from live_plant import NEW, bands, events
from made_up import fit, numbers, plant
from numpy.testing import assert_allclose

import sublance
from sublance.base.store import fork
from sublance.io.writing import save_csv
from sublance.live import comparison, export, orders


def exported(service):
    return export.tables_of(service.served.records, service.served.layout)


def test_a_refit_is_compared_put_in_and_taken_out_while_the_service_runs(
    host, sensor_file, tmp_path
):
    server = host(sensor_file)

    def play(start, stop):
        sent = events(NEW[start:stop], first_id=start)
        return bands([server.post(*event) for event in sent][::2])

    def journal(*arguments, **options):
        return command(tmp_path, "journal", *arguments, "--state", "state", **options)

    play(0, 100)
    printed = journal("export", "si", "--out", "live.csv").splitlines()[-1]
    table = pl.read_csv(tmp_path / "live.csv", try_parse_dates=True)
    assert table.drop("id").equals(NEW[:100])
    command(tmp_path, *shlex.split(printed)[1:], "--model", "ridge")
    issued = play(100, 140)

    old = numbers(sublance.load(sensor_file).predict(NEW[:160]))
    new = numbers(sublance.load(tmp_path / "new.sensor").predict(NEW[100:150]))
    found, lab = (
        json.loads(journal("compare", "si", "new.sensor", "--json")),
        NEW["y"][100:140],
    )
    for name, estimates in (("running", issued), ("new", new[:40])):
        assert found[name]["rmse"] == pytest.approx(np.sqrt(((lab - estimates[:, 0]) ** 2).mean()))
    journal("swap", "si", "new.sensor")
    assert_allclose(play(140, 150), new[40:], rtol=1e-8)
    journal("rollback", "si")
    assert_allclose(play(150, 160), old[150:], rtol=1e-8)
    with pytest.raises(sublance.SublanceError, match="none to go back to"):
        orders.give(tmp_path / "state", "rollback", "si")


HEATS = plant(330).with_columns(heat=pl.format("H{}", pl.int_range(330)))


@pytest.mark.parametrize(
    "frame, options",
    [(plant(330), {}), (HEATS, {"key": "heat"}), (plant(330, minutes=5), {})],
    ids=["no time", "key", "time"],
)
def test_a_refit_joins_on_where_its_export_ended_and_learns_the_late_results(
    frame, options, inside, tmp_path
):
    service = inside(fit(frame[:200], "ridge", delay=3, **options))
    sent = events(frame[200:], 3, key=options.get("key"))
    cut = [n for n, (kind, _) in enumerate(sent) if kind == "readings"][100]
    service.play(sent[:cut], together=True)
    save_csv(exported(service)[""], tmp_path / "live.csv")
    new = fit(tmp_path / "live.csv", "ridge", delay=3, **options)
    new.save(tmp_path / "new.sensor")
    service.play(sent[cut:-20])
    assert comparison.compare(service.served.records, fork(new.application))["rows"] == 20
    service.stack.close()
    orders.give(service.folder, "swap", "si", tmp_path / "new.sensor")
    service.restart()
    expected = numbers(new.predict(frame[280:]))
    assert_allclose(bands(service.play(sent[-20:])), expected[-10:], rtol=1e-8)


def test_averaged_tags_export_as_two_tables_that_fit_joins_again(inside, tmp_path):
    fast = plant(900, minutes=1)
    lab = fast.select("time", "y")[4::5]
    sensor = fit([fast[:400].drop("y"), lab[:80]], "ridge")
    service = inside(sensor)
    live = fast[400:].drop("y").join(lab, on="time", how="left", maintain_order="left")
    service.play(events(live), together=True)
    again = fit(list(exported(service).values()), "ridge")
    assert again.tested.job.spec.inputs == sensor.tested.job.spec.inputs


def test_a_sensor_that_cannot_take_over_is_refused(inside, sensor_file, tmp_path):
    service = inside(sensor_file)
    service.play(events(NEW[:3]))
    service.stack.close()
    for sensor, refusal in (
        (fit(NEW[:100].rename({"a": "F1_force"}), "ridge"), "needs F1_force"),
        (fit(NEW[:100], "ridge", ahead=1), "--ahead"),
    ):
        sensor.save(tmp_path / "new.sensor")
        with pytest.raises(sublance.SublanceError, match=refusal):
            orders.give(service.folder, "swap", "si", tmp_path / "new.sensor")
    service.restart()
    assert service.state["version"] == 1


def test_an_export_keeps_negative_numbers_and_disarms_formulas(inside, sensor_file, tmp_path):
    service = inside(sensor_file)
    for id, c in (("=1+1", -5), ("2", "Bad Input"), ("3", "-2.5")):
        service.read(id=id, values={"c": c, "@note": "=cmd"})
    save_csv(exported(service)[""], tmp_path / "live.csv")
    table = pl.read_csv(tmp_path / "live.csv")
    assert table["c"].to_list() == [-5, None, -2.5]
    assert table.select("id", "'@note").row(0) == ("'=1+1", "'=cmd")
