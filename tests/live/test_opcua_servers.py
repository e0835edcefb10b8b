"""The OPC UA link in this process, against asyncua's server and against node-opcua."""

import asyncio
import math
import os
import shutil
import stat
from datetime import UTC, datetime, timedelta

import pytest
from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.server.internal_session import InternalSession
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from live_peers import (
    NODE_OPCUA,
    NODES,
    NodePlc,
    Plc,
    assert_can_be_reworded,
    blank_of,
    in_a_loop,
    running,
    soon,
)
from live_plant import bands
from made_up import fit, numbers, plant, run, times
from numpy.testing import assert_allclose

from sublance.live import views
from sublance.live.links.file import read_links
from sublance.live.links.opcua import OpcUaLink
from sublance.live.links.opcua_certificates import make_certificate
from sublance.live.links.opcua_check import check_opcua

FRAME, KIND = plant(210), ua.VariantType
ROWS = FRAME[200:].to_dicts()
ALL_NODES = NODES | {
    "pulse": KIND.Boolean,
    "tapped": KIND.DateTime,
    "sample": KIND.Int32,
    "result": KIND.Double,
    "ready": KIND.Int32,
    "low": KIND.Float,
    "locked": KIND.Float,
}
only_node = pytest.mark.parametrize("server", ["node-opcua"], indirect=True)
only_asyncua = pytest.mark.parametrize("server", ["asyncua"], indirect=True)


def table(name, *same, **other):
    """A table of nodes. The two servers number the namespace alike, but it is named by its URI."""
    nodes = {each: each for each in same} | other
    pairs = ", ".join(f'{what} = "nsu=urn:plc;s={node}"' for what, node in nodes.items())
    return f"{name} = {{ {pairs} }}"


def on(trigger):
    return f'trigger = "nsu=urn:plc;s={trigger}"'


TAGS, WRITE = table("tags", *"abc"), table("write", "estimate", "status", "heartbeat")


@pytest.fixture(scope="module")
def sensor():
    return fit(FRAME[:200], "ridge")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    started = {}

    def get(make):
        if make not in started:
            server = {"asyncua": Plc, "node-opcua": NodePlc}[make](tmp_path_factory.mktemp(make))
            server.nodes = ALL_NODES
            server.start()
            started[make] = server
        return started[make]

    yield get
    for server in started.values():
        server.close()


@pytest.fixture(params=["asyncua", "node-opcua"])
def server(request, servers):
    is_installed = shutil.which("node") and (NODE_OPCUA / "node_modules").is_dir()
    if request.param == "node-opcua" and not (is_installed or os.environ.get("CI")):
        pytest.skip("no node-opcua: run `npm install` in tests/live/node_opcua")
    server = servers(request.param)
    server.set(**{name: blank_of(kind) for name, kind in ALL_NODES.items()} | tags_of(0))
    return server


@pytest.fixture
def service(inside, sensor):
    return inside(sensor)


def tags_of(row):
    return {name: ROWS[row][name] for name in "abc"}


def settings_of(server, *lines, login=("insecure = true",)):
    server.links(*login, "[[opcua.sensor]]", 'name = "si"', *lines)
    return read_links(server.folder / "links.toml").opcua[0]


def linked(server, service, *lines, **options):
    return running(OpcUaLink(service.service, settings_of(server, *lines, **options)))


def history(service):
    return views.history(service.served, 100, None)


async def polls(server, count=3):
    """Wait until the link has surely seen what the nodes hold."""
    for _ in range(count):
        beat = server["heartbeat"]
        await soon(lambda before=beat: server["heartbeat"] != before)


async def cast(server, service, number, **trigger):
    before = service.served.count
    server.set(**tags_of(number), **trigger or {"heat": number})
    await soon(lambda: service.served.count > before)


@in_a_loop
async def test_casts_and_lab_results_give_the_estimates_of_predict(server, service, sensor):
    lab = table("lab", id="sample", value="result", trigger="ready")
    async with linked(server, service, on("heat"), TAGS, WRITE, lab):
        await polls(server)
        for number, row in enumerate(ROWS[:5]):
            await cast(server, service, number, heat=101 + number)
            server.set(heat=0, result=row["y"])  # Until `ready`, it stands beside the last sample.
            await polls(server, 2)
            server.set(sample=101 + number, ready=number + 1)
            await soon(lambda: history(service)[-1]["lab"] is not None)
        expected = numbers(sensor.predict(FRAME[200:205]))
        assert server["estimate"] == pytest.approx(expected[-1, 0], rel=1e-6)
        assert server["status"] == "ok"
    assert [row["id"] for row in history(service)] == ["101", "102", "103", "104", "105"]
    assert [row["lab"] for row in history(service)] == [row["y"] for row in ROWS[:5]]
    assert_allclose(bands(history(service)), expected, rtol=1e-8)
    assert not any(service.state["links"].values())


@pytest.mark.parametrize(
    "server", [pytest.param("asyncua", marks=pytest.mark.slow), "node-opcua"], indirect=True
)
@in_a_loop
async def test_each_pulse_gives_one_reading_even_between_two_polls(server, service):
    settings = settings_of(server, on("pulse"), TAGS, WRITE)
    settings.poll = 0.6
    async with running(OpcUaLink(service.service, settings)):
        await polls(server, 2)
        for number in range(1, 4):
            server.set(pulse=True)
            await asyncio.sleep(0.25)
            server.set(pulse=False)
            await soon(lambda n=number: service.served.count == n)
            await polls(server, 1)
    assert service.served.count == 3


@in_a_loop
async def test_a_time_is_a_trigger_and_another_node_may_name_the_cast(server, service):
    first = datetime(2026, 3, 14, 8, 30, tzinfo=UTC)
    async with linked(server, service, on("tapped"), TAGS, WRITE):
        await polls(server)
        await cast(server, service, 1, tapped=first)
    async with linked(server, service, on("tapped"), 'id = "nsu=urn:plc;s=heat"', TAGS, WRITE):
        server.set(heat=6)
        await polls(server)
        await cast(server, service, 2, heat=7, tapped=first + timedelta(hours=2))
    assert [row["id"] for row in history(service)] == [first.isoformat(), "7"]


@only_asyncua
@in_a_loop
async def test_a_trigger_that_changed_during_an_outage_gives_no_reading(server, service):
    async with linked(server, service, on("heat"), TAGS, WRITE):
        await polls(server)
        await cast(server, service, 1)
    async with linked(server, service, on("heat"), TAGS, WRITE):
        await polls(server)
        assert server["status"] == "ok"  # A restart within a cast changes nothing.
    server.set(heat=2)
    async with linked(server, service, on("heat"), 'max_delay = "0.5s"', TAGS, WRITE):
        await polls(server)
        assert "changed for 2 at an unknown time" in service.state["reason"]
        assert server["status"] == "no-link" and math.isnan(server["estimate"])
        await cast(server, service, 3)
        await soon(lambda: server["status"] == "ok")

        server.set(heat=None)  # The server has lost its PLC.
        await soon(lambda: "Uncertain" in service.state["reason"])
        await asyncio.sleep(0.6)
        server.set(heat=4)
        await soon(lambda: "changed for 4" in service.state["reason"])
        server.set(heat=1)
        await soon(lambda: "1 is the id of an earlier reading" in service.state["reason"])
    assert [row["id"] for row in history(service)] == ["1", "3"]


@in_a_loop
async def test_wrong_node_ids_are_named_at_the_start(server, service):
    wrong = 'tags = { a = "ns=2;s=A", b = "ns=2;s=B", c = "nsu=urn:other;s=c" }'
    for pace in (on("heat"), 'every = "1h"'):
        async with linked(server, service, pace, wrong, WRITE):
            await polls(server)
            reason = service.state["reason"]
            assert "a (ns=2;s=A), b (ns=2;s=B): no such node" in reason
            assert "c (nsu=urn:other;s=c): no such namespace" in reason and "urn:plc" in reason
            assert_can_be_reworded(service.served.links["opcua"])
            assert server["status"] == "no-link" and math.isnan(server["estimate"])
    assert service.served.count == 0
    async with linked(server, service, 'every = "1h"', table("tags", "a", "c", b="B"), WRITE):
        await soon(lambda: server["status"] == "missing-input")
        assert service.state["links"]["opcua-tags"] == "OPC UA: b: no such node"


@pytest.mark.parametrize(
    "node, cause",
    [("lwo", "no such node"), ("sample", "Float or a Double, not Int32"), ("locked", "Bad")],
)
@in_a_loop
async def test_one_faulty_write_node_stops_no_other_and_is_never_ok(node, cause, server, service):
    write = table("write", "estimate", "status", "heartbeat", low=node)
    async with linked(server, service, 'every = "1h"', TAGS, write):
        await polls(server)
        fault = service.state["links"]["opcua-write"]
        assert f"low (nsu=urn:plc;s={node})" in fault and cause in fault
        assert server["estimate"] == pytest.approx(service.state["estimate"], rel=1e-6)
        assert (service.state["status"], server["status"]) == ("ok", "no-link")


@only_asyncua
@in_a_loop
async def test_without_a_trigger_only_a_whole_new_result_is_taken(server, service):
    lab = table("lab", id="sample", value="result").replace(" }", ', settle = "0.3s" }')

    def labs():
        return [row["lab"] for row in history(service)]

    async with linked(server, service, on("heat"), TAGS, WRITE, lab):
        await polls(server)
        await cast(server, service, 1)
        server.set(sample=1, result=0.41)
        await soon(lambda: labs() == [0.41])
        await cast(server, service, 2)
        server.set(sample=2)  # The sample has been taken, and the value is still the last one's.
        await asyncio.sleep(0.5)
        assert labs() == [0.41, None]
        server.set(result=0.41)
        await soon(lambda: labs() == [0.41, 0.41])
        server.set(result=0.43)
        await soon(lambda: labs() == [0.41, 0.43])
        server.set(result=0.0)  # cleared
        await asyncio.sleep(0.5)
        server.set(sample=3, result=0.47)  # before its reading
        await soon(lambda: service.state["unmatched_results"])
        await cast(server, service, 3)
        await soon(lambda: labs() == [0.41, 0.43, 0.47])
    await service.send("labs", {"id": 3, "value": 0.45})
    async with linked(server, service, on("heat"), TAGS, WRITE, lab):
        await asyncio.sleep(0.5)
        await polls(server)
    assert labs() == [0.41, 0.43, 0.45]


@only_asyncua
@in_a_loop
async def test_a_result_may_name_its_sample_by_time(server, inside):
    frame = FRAME[:200].insert_column(0, times(200, 60, datetime.now() - timedelta(hours=201)))
    service = inside(fit(frame, "ridge"))
    lab = table("lab", sample_time="tapped", value="result", trigger="pulse")
    async with linked(server, service, TAGS, WRITE, lab):
        await soon(lambda: service.served.count)
        await polls(server)
        server.set(tapped=datetime.now(UTC), result=0.41, pulse=True)
        await soon(lambda: 0.41 in [row["lab"] for row in history(service)])


@only_node
@in_a_loop
async def test_a_busy_server_keeps_its_session(server, service):
    async with linked(server, service, on("heat"), TAGS, WRITE):
        await polls(server)
        sessions = server.order("counts")["sessions"]
        await asyncio.to_thread(server.order, "stall", 2200)
        assert not any(service.state["links"].values())
        await cast(server, service, 1)
        assert server.order("counts")["sessions"] == sessions


@only_asyncua
@in_a_loop
async def test_a_server_that_says_it_is_too_busy_is_asked_again(server, service, monkeypatch):
    async def refusing(session, *arguments, read=InternalSession.read):
        if refusals and session.external:  # The server's own clock reads too.
            raise ServiceError(refusals.pop())
        return await read(session, *arguments)

    refusals = []
    monkeypatch.setattr(InternalSession, "read", refusing)
    async with linked(server, service, on("heat"), TAGS, WRITE) as link:
        await polls(server)
        session = link.stations[0].session
        refusals += [ua.StatusCodes.BadServerTooBusy] * 2
        await soon(lambda: not refusals)
        await cast(server, service, 1)
        assert link.stations[0].session is session


@only_node
@in_a_loop
async def test_limits_that_a_server_keeps_quiet_are_found_out(server, service, monkeypatch):
    async def learn_nothing(_):
        pass

    monkeypatch.setattr("sublance.live.links.opcua_session.Session.learn_limits", learn_nothing)
    async with linked(server, service, 'every = "1h"', TAGS, WRITE):
        await soon(lambda: server["status"] == "ok")
        await polls(server)


@only_node
@in_a_loop
async def test_our_own_certificate_is_named_until_it_is_trusted_then_aes_works(
    server, service, monkeypatch
):
    ours, key = server.folder / "ours.der", server.folder / "ours-key.pem"
    certificate = make_certificate(ours, key, "urn:sublance")
    login = ['certificate = "ours.der"', 'private_key = "ours-key.pem"', 'username = "sensor"']
    login += ['password_env = "PW"', f"server_certificate = '{server.certificate}'"]

    async def verdict(**changes):
        settings = settings_of(server, login=login).model_copy(update=changes)
        return (await check_opcua(settings, {}))[0].text

    monkeypatch.setenv("PW", "right")
    async with linked(server, service, 'every = "1h"', TAGS, WRITE, login=login):
        await soon(lambda: "does not accept our certificate" in service.state["reason"])
        server.order("trust", certificate.public_bytes(Encoding.DER).hex())
        await soon(lambda: server["status"] == "ok")
    assert await verdict() == "connected with Aes256_Sha256_RsaPss"
    assert "not the one in server_certificate" in await verdict(server_certificate=ours)
    assert 'set application_uri = "urn:sublance"' in await verdict(application_uri="urn:other")
    assert "cannot read" in await verdict(private_key=ours)
    monkeypatch.setenv("PW", "wrong")
    assert "refuses this username and password" in await verdict()


@in_a_loop
async def test_the_check_names_each_fault_and_writes_nothing(server, sensor):
    server.set(b=None, estimate=7.0)
    tags = table("tags", "b", a="status", c="C")
    write = table("write", "estimate", "heartbeat", low="locked", high="heat")
    settings = settings_of(server, on("heat"), tags, write, table("lab", "id", value="result"))
    server.set(status="Bad Input")
    found = await check_opcua(settings, {"si": sensor.application})
    faults = {where.split()[2]: text for is_fault, where, text in found if is_fault}
    assert faults == {
        "tags.a": "'Bad Input' is not a number",
        "tags.b": "UncertainLastUsableValue",
        "tags.c": "no such node",
        "lab.id": "no such node",
        "write.low": "this user may not write it",
        "write.high": "it must be a Float or a Double, not Int32",
    }
    assert len(found) == 12
    assert (server["estimate"], server["heartbeat"]) == (7.0, 0)


@only_node
def test_the_command_makes_a_certificate_and_fails_until_all_is_well(server, sensor, tmp_path):
    sensor.save(tmp_path / "si.sensor")
    login = ['certificate = "new.pem"', 'private_key = "new-key.pem"']
    login += [f"server_certificate = '{server.certificate}'"]
    server.links(*login, "[[opcua.sensor]]", 'name = "si"', on("heat"), TAGS, WRITE)
    command = "links", "check", server.folder / "links.toml", "si.sensor", "--make-certificate"
    writes = server.order("counts")["writes"]
    shown = run(tmp_path, *command, fails=True).stdout
    assert f"FAULT opcua {server.url}: it does not accept our certificate" in shown
    if os.name != "nt":
        assert stat.S_IMODE((server.folder / "new-key.pem").stat().st_mode) == 0o600
    made = x509.load_pem_x509_certificate((server.folder / "new.pem").read_bytes())
    server.order("trust", made.public_bytes(Encoding.DER).hex())
    shown = run(tmp_path, *command).stdout
    assert shown.startswith("Kept ") and shown.endswith("All is well.\n")
    assert server.order("counts")["writes"] == writes
