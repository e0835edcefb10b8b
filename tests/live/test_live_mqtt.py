"""Against a real Mosquitto on loopback."""

import re

from live_peers import assert_can_be_reworded, in_a_loop, running, soon
from live_plant import NEW, bands, ending_now, events, until
from made_up import numbers
from numpy.testing import assert_allclose
from wine import run_linux

import sublance
from sublance.live import views
from sublance.live.links.file import read_links
from sublance.live.links.mqtt import MqttLink


def linked(broker, service, *lines):
    broker.links(*lines)
    return running(MqttLink(service.service, read_links(broker.folder / "links.toml").mqtt))


def fault(server):
    return server.get()["links"]["mqtt"]


def test_the_estimates_are_those_of_predict_through_restarts_of_both(broker, serve, sensor_file):
    frame = ending_now(NEW[:30])
    sent, links = events(frame), broker.links("insecure = true")
    broker.start()
    broker.join()
    server = serve(sensor_file, *links)
    until(lambda: not fault(server))
    broker.send([("readings", b"\xff{"), *sent[:20], *sent[:4]])
    until(lambda: len(broker.got("outcomes")) == 12)
    assert "Invalid JSON" in broker.got("errors")[0]["detail"]

    broker.stop()
    until(lambda: server.get()["status"] == "no-link")
    assert server.get()["estimate"] is None
    broker.start()
    until(lambda: not fault(server) and len(broker.subscribed) == 2)
    broker.send(sent[20:40])
    until(lambda: any(outcome["id"] == "r19" for outcome in broker.got("outcomes")))

    server.kill()
    until(lambda: broker.heard["sublance/online"][-1] == b"false")
    broker.send(sent[40:])  # the broker keeps these
    server = serve(sensor_file, *links)
    until(lambda: any(outcome["id"] == "r29" for outcome in broker.got("outcomes")))
    expected = numbers(sublance.load(sensor_file).predict(frame))
    assert_allclose(bands(server.get("/history")), expected, rtol=1e-8)
    estimates = {answer["id"]: answer for answer in broker.got("estimates")}
    assert_allclose(bands(estimates.values()), expected, rtol=1e-8)
    until(lambda: estimates["r29"]["estimate"] in [s["estimate"] for s in broker.got("state")])


@in_a_loop
async def test_a_retained_result_does_not_undo_its_correction(broker, inside, sensor_file):
    broker.start()
    broker.join()
    reading, result = events(NEW[:1])
    service = inside(sensor_file)
    await service.send(*reading)
    await service.send("labs", result[1] | {"value": 0.44})
    service.restart()
    broker.send([reading, result], retain=True)
    async with linked(broker, service, "insecure = true"):
        assert (await soon(lambda: broker.got("outcomes")))[0]["outcome"] == "repeat"
    assert [row["lab"] for row in views.history(service.served, 10, None)] == [0.44]
    assert not broker.got("estimates")


@in_a_loop
async def test_a_published_reason_is_in_the_services_language(
    broker, inside, sensor_file, monkeypatch
):
    monkeypatch.setattr("sublance.base.languages._usual", "zh")
    broker.start()
    broker.join()
    service = inside(sensor_file)
    async with linked(broker, service, "insecure = true"):
        await soon(lambda: not service.served.links["mqtt"])
        await service.send(*events(NEW[:1].with_columns(b=None))[0])
        (answer,) = await soon(lambda: broker.got("estimates"))
    assert answer["status"] == "missing-input" and re.match("[一-龥]+.*b", answer["reason"])


@in_a_loop
async def test_tls_is_the_default_and_the_certificate_and_the_password_count(
    broker, inside, sensor_file, certify, tmp_path, monkeypatch
):
    certificate, key = certify("broker")
    certify("other")
    passwords = tmp_path / "passwords"
    run_linux(["mosquitto_passwd", "-b", "-c", passwords.name, "sensor", "right"], tmp_path)
    broker.start(f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}")
    service = inside(sensor_file)

    def logged_in(trusted, password):
        monkeypatch.setenv("PW", password)
        login = f'ca_file = "{trusted}.pem"', 'username = "sensor"', 'password_env = "PW"'
        return linked(broker, service, *login)

    async with logged_in("other", "right"):
        await soon(lambda: "CERTIFICATE_VERIFY_FAILED" in service.served.links["mqtt"])
    async with logged_in("broker", "wrong"):
        await soon(lambda: "refused the connection" in service.served.links["mqtt"])
        assert_can_be_reworded(service.served.links["mqtt"])
    async with logged_in("broker", "right"):
        await soon(lambda: not service.served.links["mqtt"])
