"""A finishing mill's folder in the service."""

import asyncio
import math
import shutil

import polars as pl
import pytest
from asyncua import ua
from live_plant import until
from made_up import call, run
from simulated_mill import (
    COILS,
    HISTORY,
    LINES,
    OUTCOMES,
    PRESETS,
    changed,
    fitted_mill,
    limit,
    lines_of,
)
from stored.recorded import unpack

import sublance
from sublance.live import orders, views
from sublance.live.messages import NewReading
from sublance.live.playback import messages_of
from sublance.plants import levelling

OFFSET = "Centre-line offset (mm)"
PARTS = ("preset", "low", "high", "opens", "status")


@pytest.fixture(scope="module")
def fitted():
    return fitted_mill()


def messages(coils, lines=LINES):
    """Each bar with its centre line, and then how it was rolled."""
    for bar in coils.iter_rows(named=True):
        line = lines.filter(Coil=bar["Coil"]).drop("Coil").to_dict(as_series=False)
        labels = {"id": bar.pop("Coil"), "time": bar.pop("Time").isoformat()}
        rolled = {name: bar.pop(name) for name in (*PRESETS, *OUTCOMES)}
        yield "readings", labels | {"values": bar | line}
        yield "labs", {"id": labels["id"], "values": rolled}


def presets_in(replies):
    """The answers among the replies, as the rows of `levelling preset`."""
    return [
        tuple(reply["outputs"][f"{stand}_{part}"] for part in PARTS)
        for reply in replies
        if "outputs" in reply
        for stand in ("F1", "F2")
    ]


def test_the_service_gives_the_files_presets_through_a_kill_and_edited_limits(
    fitted, serve, tmp_path
):
    fitted.save(tmp_path / "mill")
    wide, sent = fitted.preset([COILS, LINES]), list(messages(COILS))
    server = serve("mill")
    replies = [server.post(*message, name="mill") for message in sent[:81]]
    server.kill()
    limit(tmp_path / "mill", 0.1)
    server = serve("mill")
    replies += [server.post(*message, name="mill") for message in sent[81:]]

    narrow = levelling.load(tmp_path / "mill").preset([COILS, LINES])
    assert narrow["preset"].abs().max() == 0.1 < wide["preset"].abs().max()
    assert presets_in(replies) == pl.concat([wide[:82], narrow[82:]]).select(PARTS).rows()
    assert all(answer["estimate"] == answer["outputs"]["F1_preset"] for answer in replies[::2])

    wedge, off_centre = (COILS[name].abs() for name in OUTCOMES)
    good = (wedge <= fitted.limits.wedge_um) & (off_centre <= fitted.limits.off_centre_mm)
    for ran_well, reply in zip(good, replies[1::2], strict=True):
        assert reply["outcome"] == ("learned" if ran_well else "not-selected")
        assert bool(reply["reason"]) != bool(ran_well)
    # A coil that ran badly had a preset that should not be imitated, so it is no test of ours.
    issued = pl.Series([answer["estimate"] for answer in replies[::2]])
    errors = (issued - COILS[PRESETS[0]]).filter(good).drop_nulls()[-30:]
    assert server.get(name="mill")["recent"]["rmse"] == pytest.approx((errors**2).mean() ** 0.5)


@pytest.mark.parametrize("action", ["add", "swap"])
def test_limits_are_read_again_from_a_folder_that_was_put_in_by_an_order(
    action, fitted, inside, tmp_path
):
    fitted.save(tmp_path / "first" / "mill")
    service, name = inside(tmp_path / "first" / "mill"), {"add": "other", "swap": "mill"}[action]
    service.stack.close()
    later = levelling.load(tmp_path / "first" / "mill")
    later.preset([COILS[:2], LINES], update=True)
    later.save(tmp_path / name)
    orders.give(service.folder, action, name, tmp_path / name)
    limit(tmp_path / name, 0.01)
    service.restart()
    shutil.rmtree(tmp_path / name)  # The limits that were last seen still hold.
    service.restart()
    bars = [NewReading(**body) for kind, body in list(messages(COILS))[4:30] if kind == "readings"]
    answers = asyncio.run(service.service.read(name, bars, "test"))
    assert max(abs(answer["outputs"]["F1_preset"] or 0) for answer in answers) == 0.01


def test_every_output_reaches_the_journal_mqtt_and_opc_ua(fitted, broker, plc, serve, tmp_path):
    fitted.save(tmp_path / "si")
    plc.nodes = {"F2_preset": ua.VariantType.Float, "F2_status": ua.VariantType.String}
    plc.start()
    broker.start()
    broker.join()
    write = [f'{name} = "ns=2;s={name}"' for name in plc.nodes]
    feed = ["[[opcua.sensor]]", 'name = "si"', "[opcua.sensor.write]", *write]
    mqtt = ["[mqtt]", 'host = "127.0.0.1"', f"port = {broker.port}", "insecure = true"]
    links = plc.links("insecure = true", *feed, *mqtt)
    server = serve("si", *links, "--stale-after", "36500d")
    until(lambda: not any(server.get()["links"].values()) and math.isnan(plc["F2_preset"]))
    broker.send([next(messages(COILS))])
    (answer,) = until(lambda: broker.got("estimates"))
    expected = fitted.preset([COILS, LINES]).row(1, named=True)
    assert answer["outputs"]["F2_preset"] == expected["preset"]
    assert server.get("/history")[0]["outputs"] == answer["outputs"]
    until(lambda: plc["F2_status"] == expected["status"])
    assert plc["F2_preset"] == pytest.approx(expected["preset"])

    links = plc.links("insecure = true", *feed, 'F3_preset = "ns=2;s=F2_preset"')
    refusal = run(tmp_path, "serve", "si", "--state", "other", *links, fails=True).stderr
    assert "unknown output 'F3_preset'" in refusal


def test_a_corrected_outcome_takes_back_what_the_coil_taught(fitted, inside, tmp_path):
    fitted.save(tmp_path / "mill")
    service, sent = inside(tmp_path / "mill"), list(messages(COILS))
    service.play(sent[:80])
    for _, result in sent[61:80:2]:
        wedged = result["values"] | {OUTCOMES[0]: 90.0}
        assert service.lab(id=result["id"], values=wedged)["outcome"] == "not-selected"
    corrected = changed(COILS, range(30, 40), {OUTCOMES[0]: 90.0})
    expected = fitted.preset([corrected, LINES])[80:]
    assert not expected.equals(fitted.preset([COILS, LINES])[80:])
    assert presets_in(service.play(sent[80:])) == expected.select(PARTS).rows()


def test_one_offset_is_not_taken_for_a_straight_centre_line(fitted, inside, tmp_path):
    fitted.save(tmp_path / "mill")
    _, bar = next(messages(COILS))
    bar["values"][OFFSET] = 3.0
    with pytest.raises(sublance.SublanceError, match="differ in length"):
        inside(tmp_path / "mill").read(**bar)


def test_a_folder_of_format_1_serves_its_presets_from_raw_tables(serve, tmp_path):
    answers = unpack("plant-levelling", tmp_path)
    layout, server = sublance.load(tmp_path / "fitted").application.layout, serve("fitted")
    sent = messages_of(layout, sorted((tmp_path / "next").iterdir()))
    assert len(sent[0].body["values"][OFFSET]) > 30
    found = presets_in(server.post(*message, name="fitted") for message in sent)
    assert found == [tuple(row[part] for part in PARTS) for row in answers["next"]]


def test_a_served_strategy_sensor_keeps_to_its_folders_limits(inside, tmp_path):
    unpack("plant-levelling", tmp_path)
    limit(tmp_path / "fitted", 0.2)
    service = inside(tmp_path / "fitted/F1-from-camber.sensor")
    bar = pl.read_csv(tmp_path / "prepared/bars.csv").row(1, named=True)
    answer = service.read(id=bar["Coil"], values=bar)
    assert (answer["estimate"], answer["low"], answer["status"]) == (-0.2, -0.2, "limited")


def test_the_state_shows_the_alarm_and_a_dead_camera(fitted, inside, tmp_path):
    fitted.save(tmp_path / "mill")
    astray = COILS[:16].with_columns(pl.col(OUTCOMES[1]) + 60)
    service, sent = inside(tmp_path / "mill"), list(messages(astray))
    sent[2][1]["values"][OFFSET] = [0.0] * len(sent[2][1]["values"][OFFSET])
    first, dead, *_, last = service.play(sent)
    assert (first["status"], first["outputs"]["alarm"]) == ("ok", False)
    assert (dead["estimate"], dead["reason"][:21]) == (None, "the camera reads zero")
    assert (last["status"], last["outputs"]["alarm"]) == ("withheld", True)
    assert views.state(service.service.sensors["mill"])["recent"]["drift"]


def test_curves_behind_the_last_stand_teach_what_their_heads_means_do(fitted, inside, tmp_path):
    fitted.save(tmp_path / "mill")
    service, sent = inside(tmp_path / "mill"), list(messages(COILS[:12]))
    for _, result in sent[1::2]:
        for name in OUTCOMES:  # Straight, and at the logged figure in the middle of the head.
            figure = result["values"][name]
            result["values"][name] = [figure + 3 * (point - 2) for point in range(21)]
        result["values"]["Position (m)"] = [30.0 * point for point in range(21)]
    expected = fitted.preset([COILS[:12], LINES])
    assert presets_in(service.play(sent)) == expected.select(PARTS).rows()
    sent[1][1]["values"]["Position (m)"].pop()
    with pytest.raises(sublance.SublanceError, match="differ in length"):
        service.lab(**sent[1][1])


@pytest.mark.parametrize("count", [200, pytest.param(400, marks=pytest.mark.slow)])
def test_a_refit_on_the_journal_is_the_fit_on_the_same_bars(count, fitted, inside, tmp_path):
    """The history is rolled again two days later, under other names."""
    fitted.save(tmp_path / "mill")
    limit(tmp_path / "mill", 0.8)
    later, renamed = (
        pl.col("Time") + pl.duration(days=2),
        pl.format("again-{}", "Coil").alias("Coil"),
    )
    coils = HISTORY[0][-count:].with_columns(later, renamed)
    lines = lines_of(HISTORY[0][-count:]).with_columns(renamed)
    service = inside(tmp_path / "mill")
    service.play(list(messages(coils, lines)), together=True)
    service.stack.close()
    call(tmp_path, "journal", "refit", "mill", "--state", service.folder, "--out", "new")

    direct = levelling.fit([coils, lines], tmp_path / "mill/finishing-mill.toml")
    new = [COILS.with_columns(later), LINES]
    found = levelling.load(tmp_path / "new").preset(new)
    assert found.equals(direct.preset(new))
    assert found["preset"].abs().max() == 0.8
