"""Against a real asyncua server on loopback."""

import asyncio
import math
import threading

import pytest
from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from live_plant import bands, events, free_port, until
from made_up import changed, fit, numbers, plant
from numpy.testing import assert_allclose

import sublance
from sublance.live.links import read_links
from sublance.live.opcua import OpcUaLink

FRAME = plant(210)
NODES = dict.fromkeys("abc", ua.VariantType.Double) | {
    "heat": ua.VariantType.Int32,
    "estimate": ua.VariantType.Float,
    "status": ua.VariantType.String,
    "heartbeat": ua.VariantType.Int16,
}
TAGS = 'tags = { a = "ns=2;s=a", b = "ns=2;s=b", c = "ns=2;s=c" }'
WRITE = "[opcua.sensor.write]\n" + "\n".join(
    f'{name} = "ns=2;s={name}"' for name in ("estimate", "status", "heartbeat")
)


class Plc:
    def __init__(self, folder):
        self.folder, self.url = folder, f"opc.tcp://127.0.0.1:{free_port()}"
        self.loop, self.server = asyncio.new_event_loop(), None
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(120)

    def get_user(self, _, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if (username, password) == ("sensor", "right") else None

    def start(self, certificate=None, key=None):
        server = self.server = Server(user_manager=self if certificate else None)
        self.call(server.init())
        server.set_endpoint(self.url)
        policy = ua.SecurityPolicyType
        server.set_security_policy(
            [policy.Basic256Sha256_SignAndEncrypt if certificate else policy.NoSecurity]
        )
        if certificate:
            self.call(server.load_certificate(certificate))
            self.call(server.load_private_key(key))
        self.call(server.register_namespace("urn:plc"))
        for name, kind in NODES.items():
            first = ua.Variant("" if name == "status" else 0, kind)
            node = self.call(server.nodes.objects.add_variable(f"ns=2;s={name}", name, first))
            self.call(node.set_writable())
        self.call(server.start())

    def set(self, **values):
        for name, value in values.items():
            # A bad value keeps its last number, as a PLC's does.
            status = ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue * (value is None))
            data = ua.DataValue(ua.Variant(307.0 if value is None else value, NODES[name]), status)
            self.call(self.server.write_attribute_value(ua.NodeId(name, 2), data))

    def __getitem__(self, name):
        return self.call(self.server.get_node(ua.NodeId(name, 2)).read_value())

    def links(self, *lines):
        lines = ["[opcua]", f'url = "{self.url}"', 'poll = "0.05s"', *lines]
        (self.folder / "links.toml").write_text("\n".join(lines))
        return "--links", "links.toml"


@pytest.fixture
def plc(tmp_path):
    plc = Plc(tmp_path)
    yield plc
    if plc.server:
        plc.call(plc.server.stop())
    plc.loop.call_soon_threadsafe(plc.loop.stop)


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


def test_a_secure_link_checks_the_server_and_writes_only_where_told(plc, serve, sensor, certify):
    plc.start(*certify("plc"))
    certify("sublance")
    certify("other")
    plc.set(**events(FRAME[200:201])[0][1]["values"])
    login = ['certificate = "sublance.pem"', 'private_key = "sublance-key.pem"']
    login += ['username = "sensor"', 'password_env = "PW"']
    feed = ["[[opcua.sensor]]", 'name = "si"', 'every = "0.1s"', TAGS]

    def start(trusted, password):
        links = plc.links(*login, f'server_certificate = "{trusted}.pem"', *feed)
        return serve("si.sensor", *links, env={"PW": password})

    for trusted, password in (("other", "right"), ("plc", "wrong")):
        server = start(trusted, password)
        until(lambda s=server: "no link to the server" in fault(s))
        assert server.get()["readings"] == 0
        server.kill()
    server = start("plc", "right")
    until(lambda: server.get()["status"] == "frozen-input")
    assert (plc["estimate"], plc["status"], plc["heartbeat"]) == (0, "", 0)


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
