"""The workbench's own addresses, on a real `sublance open`."""

import os
import shlex
import socket
import subprocess
import sys
import tomllib

import polars as pl
import pytest
from live_plant import until
from made_up import plant

import sublance
from sublance.live.workbench.folder import MOST_UPLOAD_BYTES
from sublance.plants.alumina.simulator import simulate_daily

OPEN = ("open", "work", "--no-browser")
FRAME = plant(330, minutes=10)
SETUP = {"files": ["炉 1.csv"], "options": {"target": "y", "model": "ridge", "test": "0,25"}}
ENDLESS = {"files": ["炉 1.csv"], "options": {"target": "y", "model": "ga-bp"}}
ENDLESS["options"]["settings"] = "{ generations = 100000 }"


def upload(server, name, content):
    content = content.write_csv().encode() if isinstance(content, pl.DataFrame) else content
    return server.http.put(f"/workbench/files/{name}", content=content)


def post(server, path, body=None, **query):
    return server.http.post(f"/workbench/{path}", json=body or {}, params=query)


def try_of(server, number, **query):
    listed = server.http.get("/workbench/tries", params=query).json()
    return next(one for one in listed if one["number"] == number)


def ended(server, number):
    until(lambda: try_of(server, number)["status"] not in ("waiting", "fitting"), 120)
    return try_of(server, number)


def command(folder, *words):
    call = [sys.executable, "-m", "sublance", *words]
    return subprocess.run(call, cwd=folder, capture_output=True, encoding="utf-8")


def test_the_whole_job_is_that_of_the_commands_and_outlasts_a_kill(serve, tmp_path):
    server, work = serve(command=OPEN), tmp_path / "work"
    upload(server, "炉 1.csv", FRAME[:300])
    upload(server, "new.csv", FRAME[300:])
    server.http.put("/workbench/draft", json=SETUP)
    assert post(server, "tries", SETUP).json()["number"] == 1
    first = ended(server, 1)
    assert (first["status"], first["outcome"]["advice"]) == ("done", "Worth using.")
    assert try_of(server, 1, lang="zh")["outcome"]["advice"] != "Worth using."
    config = tomllib.loads(server.http.get("/workbench/tries/1/config").text)
    assert (config["model"], config["test"]) == ("ridge", 0.25)

    # The download, the page's estimates and the try's own command agree with a plain fit.
    expected = sublance.fit(FRAME[:300], "y", model="ridge", test=0.25).predict(FRAME[300:])
    expected = pytest.approx(expected["estimate"].to_list())
    (tmp_path / "got.sensor").write_bytes(server.http.get("/workbench/tries/1/sensor").content)
    assert (
        sublance.load(tmp_path / "got.sensor").predict(FRAME[300:])["estimate"].to_list()
        == expected
    )
    asked = {"files": ["new.csv"], "format": "csv", "explain": True}
    assert post(server, "tries/1/estimates", asked).json()["estimate"] == expected
    written = pl.read_csv(server.http.get("/workbench/tries/1/estimates?format=csv").content)
    assert "due to a" in written.columns
    assert post(server, "tries/1/what-if", {"a": "+1"}).json()["response"][-1]["low"] > 0
    if os.name != "nt":
        (work / "tries/1/y.sensor").unlink()
        assert command(work, *shlex.split(first["command"])[1:]).returncode == 0
        again = sublance.load(work / "tries/1/y.sensor").predict(FRAME[300:])
        assert again["estimate"].to_list() == expected

    assert server.http.put("/workbench/tries/1/live").status_code == 200
    assert "live" in server.http.delete("/workbench/tries/1").json()["detail"]
    row = FRAME.row(300, named=True)
    reading = {"id": "r", "time": row.pop("time").isoformat(), "values": row}

    # A fit that would take hours holds up no reading. It can be cancelled, as can one that waits.
    for number in (2, 3, 4):
        assert post(server, "tries", ENDLESS).json()["number"] == number
    until(lambda: try_of(server, 2)["stage"], 60)
    answer = server.post("readings", reading, "y")
    assert answer["estimate"] == pytest.approx(expected.expected[0])
    assert [try_of(server, number)["status"] for number in (2, 3)] == ["fitting", "waiting"]
    for number in (3, 2):
        post(server, f"tries/{number}/cancel")
    until(lambda: try_of(server, 4)["stage"], 60)

    server.kill()
    server = serve(command=OPEN)
    statuses = [try_of(server, number)["status"] for number in (1, 2, 3, 4)]
    assert statuses == ["done", "cancelled", "cancelled", "interrupted"]
    assert try_of(server, 1)["live"]
    assert server.post("readings", reading, "y") == answer
    assert server.http.get("/workbench/draft").json()["options"] == SETUP["options"]

    # A file that is saved in its inbox feeds it.
    FRAME[301:].write_csv(work / "inbox" / "y" / "shift.csv")
    until(lambda: len(server.get("/history", "y")) == 30, 30)

    # A later try takes the running one's place, even after that was taken off.
    assert post(server, "tries", SETUP).json()["number"] == 5
    assert ended(server, 5)["name_taken"]
    server.http.delete("/workbench/tries/1/live")
    assert server.http.get("/v1/sensors").json() == []
    assert server.http.put("/workbench/tries/5/live").status_code == 200
    assert [try_of(server, number)["live"] for number in (1, 5)] == [False, True]
    assert server.http.delete("/workbench/tries/1").status_code == 200
    assert not (work / "tries/1").exists()


def test_bad_input_is_refused_by_field_and_nothing_leaves_the_folder(serve, tmp_path):
    server, work = serve(command=OPEN), tmp_path / "work"
    upload(server, "炉 1.csv", FRAME)
    assert upload(server, "炉 1.csv", FRAME).json() == {"name": "炉 1.csv"}
    assert upload(server, "炉 1.csv", FRAME[1:]).json() == {"name": "炉 1 (2).csv"}
    assert pl.read_csv(work / "files" / "炉 1.csv").height == FRAME.height

    wrong = {"target": "y", "delay": "soon"}
    refusal = post(server, "tries", SETUP | {"options": wrong}).json()
    printed = command(work, "fit", "files/炉 1.csv", "--target", "y", "--delay", "soon").stderr
    assert (refusal["option"], f"Error: {refusal['detail']}\n") == ("delay", printed)
    for option, typed in {
        "lab": ["nothing"],
        "when": "a >",
        "exclude": ["1999-01-01..1999-01-02"],
        "formula": ["c = a / nothing"],
        "test": "1,500",
        "sums": "{ c = ",
        "settings": "{ nothing = 1 }",
    }.items():
        reply = post(server, "check", SETUP | {"options": {"target": "y", option: typed}})
        assert (reply.status_code, reply.json()["option"]) == (422, option)
    upload(server, "noise.csv", bytes(range(256)) * 9)
    assert "noise.csv" in post(server, "tables", {"files": ["noise.csv"]}).json()["detail"]
    assert post(server, "tries", {"files": 3}).status_code == 400
    assert server.http.get("/workbench/tries").json() == []

    FRAME.write_csv(tmp_path / "outside.csv")
    names = [
        "../../outside.csv",
        str(tmp_path / "outside.csv"),
        "sqlite:///x.db#t",
        "..",
        "nul.csv",
    ]
    if os.name != "nt":
        (work / "files" / "link.csv").symlink_to(tmp_path / "outside.csv")
        assert post(server, "tables", {"files": ["link.csv"]}).status_code == 404
    for name in names:
        assert post(server, "tables", {"files": [name]}).status_code == 422
        assert post(server, "tries", SETUP | {"files": [name]}).status_code == 422
    for name in ("..%2F..%2Fescaped.csv", "..%5Cescaped.csv", ".hidden", "x" * 300):
        assert upload(server, name, b"a\n1\n").status_code == 422
    assert server.http.delete("/workbench/files/..%2F..%2Foutside.csv").status_code == 422
    assert post(server, "check", SETUP | {"name": "../../y"}).json()["name"] == "y"
    assert not list(tmp_path.rglob("*escaped*")) and (tmp_path / "outside.csv").exists()

    # A file that is too large is refused by its declared size, before any of it is sent.
    port = int(server.url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as sender:
        sender.sendall(
            b"PUT /workbench/files/big.csv HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Length: %d\r\n\r\n" % (MOST_UPLOAD_BYTES + 1)
        )
        assert b" 413 " in sender.recv(1000)
    with socket.create_connection(("127.0.0.1", port)) as sender:
        sender.sendall(
            b"PUT /workbench/files/half.csv HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Length: 100\r\n\r\na,b\n"
        )
        until(lambda: list((work / ".incoming").iterdir()))
    until(lambda: not list((work / ".incoming").iterdir()))
    listed = [file["name"] for file in server.http.get("/workbench/files").json()["files"]]
    assert listed == ["noise.csv", "炉 1 (2).csv", "炉 1.csv"]
    foreign = {"Origin": "http://other.example"}
    assert server.http.put("/workbench/files/x.csv", headers=foreign).status_code == 403

    again = command(tmp_path, *OPEN)
    assert (again.returncode, again.stdout.split()[-1]) == (0, f"{server.url}/workbench")


def test_the_service_has_a_workbench_only_when_asked_and_then_behind_its_token(serve):
    plain = serve()
    assert plain.http.get("/workbench").status_code == 404
    assert upload(plain, "x.csv", b"a\n1\n").status_code == 404
    plain.kill()
    token = "0123456789abcdef"
    server = serve("--workbench", "work", env={"SUBLANCE_TOKEN": token})
    assert server.http.get("/workbench").status_code == 200
    for path in ("files", "draft", "tries", "tries/1/report"):
        assert server.http.get(f"/workbench/{path}").status_code == 401
    assert upload(server, "x.csv", b"a\n1\n").status_code == 401
    server.http.headers["Authorization"] = f"Bearer {token}"
    assert upload(server, "x.csv", b"a\n1\n").status_code == 200


def test_a_line_whose_pots_can_only_be_ranked_has_its_report(serve):
    server = serve(command=OPEN)
    upload(server, "daily.csv", simulate_daily(4, 30).drop("Al2O3 (%)"))
    setup = post(server, "guess", {"plant": "alumina", "files": ["daily.csv"]}).json()
    post(server, "tries", setup).raise_for_status()
    done = ended(server, 1)
    assert done["status"] == "done", done["outcome"]
    assert (done["outcome"]["advice"], done["outcome"]["tags"]) == ("The pots are only ranked.", [])
    assert "only ranks the pots" in server.http.get("/workbench/tries/1/report").text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["silicon", "alloy", "levelling", "thickness", "alumina"])
def test_each_plant_is_drafted_fitted_and_put_live(name, serve, tmp_path):
    printed = command(tmp_path, "demo", name).stdout
    own = next(line for line in printed.splitlines() if f"sublance {name} fit" in line)
    files = [tmp_path / word for word in shlex.split(own) if word.endswith(".csv")]
    server = serve(command=OPEN)
    for path in files:
        upload(server, path.name, path.read_bytes())
    setup = post(server, "guess", {"plant": name, "files": [path.name for path in files]}).json()
    if name == "thickness":
        stand = tomllib.loads((tmp_path / "demo" / "stand.toml").read_text("utf-8"))["settings"]
        setup["options"]["gauge_distance_m"] = str(stand["gauge_distance_m"])
    assert post(server, "check", setup).status_code == 200
    post(server, "tries", setup).raise_for_status()
    done = ended(server, 1)
    assert done["status"] == "done" and len(done["outcome"]["cards"]) > 1
    report = server.http.get("/workbench/tries/1/report").text
    assert "Simulated data" in report
    assert f'{done["outcome"]["verdict"]}"><b>{done["outcome"]["advice"]}</b>' in report
    assert bool(done["outcome"]["tags"]) == (name == "silicon")
    assert server.http.get("/workbench/tries/1/sensor").content.startswith(b"PK")
    assert command(tmp_path / "work", *shlex.split(done["command"])[1:]).returncode == 0
    server.http.put("/workbench/tries/1/live").raise_for_status()
    assert server.get(name=f"simulated-{name}")["simulated"]
