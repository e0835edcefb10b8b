"""Against a real Mosquitto on loopback."""

from live_plant import NEW, bands, ending_now, events, until
from made_up import numbers
from numpy.testing import assert_allclose
from wine import run_linux

import sublance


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


def test_a_retained_result_does_not_undo_its_correction(broker, serve, sensor_file):
    broker.start()
    broker.join()
    reading, result = events(NEW[:1])
    server = serve(sensor_file)
    server.post(*reading)
    server.post("labs", result[1] | {"value": 0.44})
    server.kill()
    broker.send([reading, result], retain=True)
    server = serve(sensor_file, *broker.links("insecure = true"))
    assert until(lambda: broker.got("outcomes"))[0]["outcome"] == "repeat"
    assert [row["lab"] for row in server.get("/history")] == [0.44]
    assert not broker.got("estimates")


def test_tls_is_the_default_and_the_certificate_and_the_password_count(
    broker, serve, sensor_file, certify, tmp_path
):
    certificate, key = certify("broker")
    certify("other")
    passwords = tmp_path / "passwords"
    run_linux(["mosquitto_passwd", "-b", "-c", passwords.name, "sensor", "right"], tmp_path)
    broker.start(f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}")
    for trusted, password, expected in (
        ("other", "right", "CERTIFICATE_VERIFY_FAILED"),
        ("broker", "wrong", "refused the connection"),
        ("broker", "right", ""),
    ):
        links = broker.links(
            f'ca_file = "{trusted}.pem"', 'username = "sensor"', 'password_env = "PW"'
        )
        server = serve(sensor_file, *links, env={"PW": password})
        until(lambda s=server, e=expected: e in fault(s) if e else not fault(s))
        server.kill()
