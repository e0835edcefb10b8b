"""The service as an HTTP client meets it, and what it refuses."""

import asyncio
import json
import os
import socket
import ssl
import struct
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx
import pytest
from hosted import command
from live_plant import NEW, bands, ending_now, events
from made_up import fit, numbers, plant
from numpy.testing import assert_allclose
from prometheus_client.parser import text_string_to_metric_families

import sublance
from sublance.live.service import Service
from sublance.live.web import application
from sublance.plants.alloy import advise_json

TOKEN = "a-token-for-the-tests"
READINGS, LABS = "/v1/sensors/si/readings", "/v1/sensors/si/labs"
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def ask(inside, sensor_file):
    """One request to the application, with no server between."""
    inner = inside(sensor_file)
    app = application(inner.service, None)

    async def request(method, path, **options):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8000") as http:
            return await http.request(method, path, **options)

    return lambda *arguments, **options: asyncio.run(request(*arguments, **options))


def test_http_gives_the_estimates_of_predict_and_stops_cleanly(serve, sensor_file):
    server, frame = serve(sensor_file), ending_now(NEW[:40])
    sent = events(frame[:30]) + events(frame[30:].drop("y"), first_id=30)
    replies = [server.post(*event) for event in sent[:60]]
    assert {reply["outcome"] for reply in replies[1::2]} == {"learned"}
    answers = replies[::2] + server.post("readings", [message for _, message in sent[60:]])
    known = frame[:30].vstack(frame[30:].with_columns(y=None))
    assert_allclose(bands(answers), numbers(sublance.load(sensor_file).predict(known)), rtol=1e-8)

    assert server.get()["estimate"] == answers[-1]["estimate"]
    assert [row["lab"] for row in server.get("/history?limit=5&before=30")] == list(NEW["y"][25:30])
    metrics = {m.name: m for m in text_string_to_metric_families(server.http.get("/metrics").text)}
    assert metrics["sublance_estimate"].samples[0].value == answers[-1]["estimate"]
    assert server.http.get("/health").json() == {"status": "ok"}
    server.process.terminate()
    assert server.process.wait(60) == 0 or sys.platform == "win32"


GOOD = {"id": "1", "values": {"a": 50}}


@pytest.mark.parametrize(
    "path, body, status, words",
    [
        ("/v1/sensors/is/readings", GOOD, 404, "They are: si"),
        (READINGS, b"{", 422, "Invalid JSON"),
        (READINGS, b'{"id": "1", "values": {"a": ' + b"[" * 100_000, 422, "recursion"),
        (READINGS, {"values": {"a": 1}}, 422, "id: Field required"),
        (READINGS, {"id": "1", "values": {"x": 1}}, 422, "which are: a, b, c"),
        (READINGS, [GOOD, GOOD | {"id": "2", "time": "noon"}], 422, "1.time"),
        (READINGS, [GOOD, GOOD | {"id": "2", "time": "2962-01-01"}], 422, "in the future"),
        (READINGS, GOOD | {"time": "0001-01-01T00:00Z"}, 422, "year"),
        (READINGS, [GOOD] * 1001, 422, "1,000"),
        (LABS, {"id": "1"}, 422, "value: Field required"),
        (LABS, {"value": 1}, 422, "sample_time"),
        (LABS, b'{"id": "1", "value": NaN}', 422, "value"),
        (LABS, {"id": "1", "value": True}, 422, "valid number"),
        ("/v1/alloy/advice", {"steel_kg": 1}, 422, "Advice needs"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_bad_input_is_refused_clearly_and_changes_nothing(path, body, status, words, ask):
    content = body if isinstance(body, bytes) else json.dumps(body)
    reply = ask("POST", path, content=content, headers=JSON)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text
    assert ask("GET", "/v1/sensors/si").json()["readings"] == 0


def test_a_body_is_cut_off_at_the_limit_whether_or_not_it_states_its_length(ask):
    async def chunks():
        for _ in range(6):
            yield b" " * (1 << 20)

    for content in (chunks(), b" " * (5 << 20)):
        assert ask("POST", READINGS, content=content, headers=JSON).status_code == 413


def test_other_web_pages_can_neither_post_nor_read(ask):
    assert ask("POST", READINGS, content=json.dumps(GOOD)).status_code == 415
    for headers in (
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"},
    ):
        assert ask("POST", READINGS, json=GOOD, headers=headers).status_code == 403
        assert ask("GET", "/v1/sensors", headers=headers).status_code == 403
    own = ask("POST", READINGS, json=GOOD, headers={"Origin": "http://127.0.0.1:8000"})
    assert own.status_code == 200
    assert "frame-ancestors 'none'" in ask("GET", "/").headers["content-security-policy"]


def test_alloy_advice_is_that_of_the_library(ask):
    request = {
        "alloys": [{"alloy": "FeMn", "price": 8000, "Mn": 0.75}],
        "steel_kg": 100_000,
        "initial": {"Mn": 0.1},
        "yield": {"Mn": 0.9},
        "window": {"Mn": [1.2, 1.5]},
    }
    assert ask("POST", "/v1/alloy/advice", json=request).json() == advise_json(request)


def test_a_token_and_tls(serve, sensor_file, certify):
    certificate, key = certify("service")
    tls = ["--certificate", certificate, "--private-key", key]
    trust = ssl.create_default_context(cafile=certificate)
    server = serve(sensor_file, *tls, env={"SUBLANCE_TOKEN": TOKEN}, verify=trust)
    assert server.url.startswith("https://127.0.0.1")
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        for path in ("/v1/sensors", "/v1/sensors/si/history", "/metrics"):
            assert server.http.get(path, headers=headers).status_code == 401
        assert server.http.post(READINGS, json=GOOD, headers=headers).status_code == 401
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    assert server.post("readings", GOOD)["id"] == "1"


def test_any_address_but_loopback_needs_a_token(sensor_file, tmp_path, monkeypatch):
    monkeypatch.delenv("SUBLANCE_TOKEN", raising=False)
    refusal = command(tmp_path, "serve", sensor_file, "--host", "0.0.0.0", fails=True)
    assert "SUBLANCE_TOKEN" in refusal
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", [30, pytest.param(300, marks=pytest.mark.slow)])
def test_many_sensors_share_one_process(count, inside, tmp_path):
    sensor = fit(plant(40), "ridge", history=False)
    inner, files = inside(sensor), [tmp_path / f"pot {number}.sensor" for number in range(count)]
    for file in files:
        file.write_bytes(inner.file.read_bytes())
    service = Service(inner.service.journal, files)

    async def feed():
        transport = httpx.ASGITransport(application(service, None))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            posts = [
                http.post(
                    f"/v1/sensors/{file.stem}/readings",
                    json={"id": 1, "values": {"a": 50, "b": 900} | ({} if n == 17 else {"c": 0})},
                )
                for n, file in enumerate(files)
            ]
            await asyncio.gather(*posts)
            return (await http.get("/v1/sensors")).json()

    states = asyncio.run(feed())
    assert (states[0]["name"], states[0]["status"]) == ("pot 17", "missing-input")
    assert [state["status"] for state in states[1:]] == ["ok"] * (count - 1)


def test_the_service_loads_neither_scikit_learn_nor_numba():
    script = "import sys, sublance.live.server; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_without_the_extras_the_command_says_what_to_install():
    script = "import sys; sys.modules['uvicorn'] = None; from sublance.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "serve", "x"], capture_output=True, text=True
    )
    assert done.stderr.startswith("Error: This needs uvicorn") and '".[live]"' in done.stderr


@pytest.mark.parametrize("waits", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_idle_half_sent_and_reset_connections_crowd_out_nobody(waits, serve, sensor_file):
    server = serve(sensor_file)
    head = b"POST /v1/sensors/si/labs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
    starts = [b"", b"GET /hea", head + b"Content-Type: application/json\r\n\r\n{"]
    with ExitStack() as held:
        clients = []
        for number in range(600):
            client = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=30)
            clients.append(held.enter_context(client))
            client.sendall(starts[number % 3])
            if number % 50 == 0:  # With no time to linger, closing resets the connection.
                linger = struct.pack("hh" if os.name == "nt" else "ii", 1, 0)
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                clients.pop().close()
        assert server.get()["name"] == "si"
        for client in clients[-3:] if waits else clients[:3]:
            with suppress(ConnectionError):
                assert client.recv(1) == b""
