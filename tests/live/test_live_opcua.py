"""Against a real asyncua server on loopback."""

import math

import pytest
from asyncua import ua
from asyncua.common.utils import ServiceError
from live_peers import assert_can_be_reworded, in_a_loop, running, soon
from live_plant import bands, events, until
from made_up import changed, fit, numbers, plant
from numpy.testing import assert_allclose

import sublance
from sublance.live.links.file import read_links
from sublance.live.links.opcua import OpcUaLink
from sublance.live.links.opcua_check import check_opcua

FRAME = plant(210)
TAGS = 'tags = { a = "ns=2;s=a", b = "ns=2;s=b", c = "ns=2;s=c" }'
WRITE = "[opcua.sensor.write]\n" + "\n".join(
    f'{name} = "ns=2;s={name}"' for name in ("estimate", "status", "heartbeat")
)


@pytest.fixture
def sensor(tmp_path):
    sensor = fit(FRAME[:200], "ridge")
    sensor.save(tmp_path / "si.sensor")
    return sensor


def fault(server):
    return server.get()["links"]["opcua"]


def test_the_estimates_are_those_of_predict_through_a_restart(plc, serve, sensor):
    frame = changed(FRAME[200:], "b", 3, math.nan)
    plc.start()
    feed = ["[[opcua.sensor]]", 'name = "si"', 'trigger = "ns=2;s=heat"', TAGS, WRITE]
    server = serve("si.sensor", *plc.links("insecure = true", *feed))
    until(lambda: plc["status"] == "waiting")
    assert math.isnan(plc["estimate"])
    for number, row in enumerate(frame.to_dicts(), 1):
        if number == 6:
            plc.call(plc.server.stop())
            until(lambda: server.get()["status"] == "no-link")
            assert server.get()["estimate"] is None
        plc.set(a=row["a"], b=row["b"], c=row["c"], heat=number)
        if number == 6:
            plc.call(plc.server.start())
        until(lambda n=number: server.get()["readings"] == n)
        if number == 4:
            until(lambda: plc["status"] == "missing-input")
        assert server.post("labs", {"id": number, "value": row["y"]})["outcome"] == "learned"
    expected = numbers(sensor.predict(frame))
    assert_allclose(bands(server.get("/history")), expected, rtol=1e-8)
    until(lambda: plc["estimate"] == pytest.approx(expected[-1, 0], rel=1e-6))
    beat = plc["heartbeat"]
    until(lambda: plc["heartbeat"] != beat)


@in_a_loop
async def test_a_secure_link_checks_the_server_and_writes_only_where_told(
    plc, inside, sensor, certify, monkeypatch
):
    plc.start(*certify("plc"))
    certify("sublance")
    certify("other")
    plc.set(**events(FRAME[200:201])[0][1]["values"])
    login = ['certificate = "sublance.pem"', 'private_key = "sublance-key.pem"']
    login += ['username = "sensor"', 'password_env = "PW"']
    feed = ["[[opcua.sensor]]", 'name = "si"', 'every = "0.1s"', TAGS]
    service = inside(sensor)

    def logged_in(trusted, password):
        monkeypatch.setenv("PW", password)
        plc.links(*login, f'server_certificate = "{trusted}.pem"', *feed)
        return running(OpcUaLink(service.service, read_links(plc.folder / "links.toml").opcua[0]))

    for trusted, password in (("other", "right"), ("plc", "wrong")):
        async with logged_in(trusted, password):
            await soon(lambda: "no link to the server" in service.served.links["opcua"])
            assert_can_be_reworded(service.served.links["opcua"])
        assert service.served.count == 0
    async with logged_in("plc", "right"):
        await soon(lambda: service.state["status"] == "frozen-input")
    assert (plc["estimate"], plc["status"], plc["heartbeat"]) == (0, "", 0)


@pytest.mark.slow
@in_a_loop
async def test_asyncuas_server_too_is_seen_not_to_trust_us(plc, certify, tmp_path):
    async def trust_nobody(*_):
        raise ServiceError(ua.StatusCodes.BadCertificateUntrusted)

    plc.start(*certify("plc"))
    plc.server.set_certificate_validator(trust_nobody)
    certify("sublance")
    login = ['certificate = "sublance.pem"', 'private_key = "sublance-key.pem"']
    for lines, cause in (
        ([*login, 'server_certificate = "plc.pem"'], "not accept our certificate"),
        (["insecure = true"], "takes no insecure link"),
    ):
        plc.links(*lines, "[[opcua.sensor]]", 'name = "si"')
        (finding,) = await check_opcua(read_links(tmp_path / "links.toml").opcua[0], {})
        assert finding.is_fault and cause in finding.text


@pytest.mark.parametrize(
    "lines, refusal",
    [
        (["[[opcua.sensor]]", 'name = "si"'], "insecure = true"),
        (['password = "x"', "[[opcua.sensor]]", 'name = "si"'], "password: there is no such key"),
        (['password_env = "UNSET_"', "[[opcua.sensor]]", 'name = "si"'], "is not set"),
        (["insecure = true", "[[opcua.sensor]]", 'name = "si"', TAGS], "pace is unknown"),
        (["insecure = true", "[[opcua.sensor]]", 'name = "si"', 'tags.a = "i=1"'], "lack b, c"),
        (["insecure = true", "[[opcua.sensor]]", 'name = "si"', 'tags.a = "a"'], "no OPC UA node"),
        (["insecure = true", "[[opcua.sensor]]", 'name = "si"', "every = 5"], "with its unit"),
    ],
)
def test_a_faulty_links_file_is_refused_before_any_connection(lines, refusal, plc, inside, sensor):
    plc.links(*lines)
    with pytest.raises(sublance.SublanceError, match=refusal):
        OpcUaLink(inside(sensor).service, read_links(plc.folder / "links.toml").opcua[0])
