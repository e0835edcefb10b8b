"""From raw tables, a whole file, any cuts, a restart and each live link give the same answers."""

import math
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from asyncua import ua
from generated import NEW, TRAINING, generate
from live_plant import bands, until
from made_up import fit, numbers
from numpy.testing import assert_allclose

import sublance
from sublance.engine import snapshots
from sublance.live import checkpoints
from sublance.live.playback import messages_of


def seeds(quick, full):
    slow = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, full)]
    return pytest.mark.parametrize("seed", [*range(quick), *slow])


def fitted(case):
    return fit(case.history, "ridge", test=0, **case.options)


def assert_same(rows, expected):
    assert_allclose(numbers(rows), numbers(expected), rtol=1e-7)
    assert rows["status", "reason"].rows() == expected["status", "reason"].rows()


def own_answers(answers):
    """Those of the rows that `predict` answers too."""
    rows = [answer.get("this_row", answer) for answer in answers if "-tags-" not in answer["id"]]
    words = {key: [row[key] for row in rows] for key in ("status", "reason")}
    return pl.DataFrame(bands(rows), ["estimate", "low", "high"], orient="row").with_columns(
        **{key: pl.Series(values) for key, values in words.items()}
    )


def test_the_quick_cases_cover_every_kind_of_table_and_option():
    traits = set().union(*(generate(seed).traits for seed in range(16)))
    assert traits >= {"time", "key", "time and key", "none", "fast", "two", "slow", "offsets"}
    assert traits >= {"when", "group", "ahead", "sums", "missing", "lab"}


@seeds(16, 300)
def test_files_cut_anywhere_and_overlapping_answer_as_one_file(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "EVERY_ROWS", 7)
    case, random = generate(seed), np.random.default_rng(seed)
    sensor = fitted(case)
    whole, parts = sensor.predict(case.new)[:NEW], []
    cuts = TRAINING + np.array([0, *sorted(random.choice(range(4, NEW - 4, 4), 4, False)), NEW])
    for start, stop in pairwise(cuts):
        overlap = int(random.choice([0, 0, 6, 100]))
        rows = sensor.predict(case.between(start - overlap, stop), update=True)
        assert set(rows["status"][:overlap]) <= {"already-seen"}
        parts.append(rows[overlap : overlap + stop - start])
        sensor.save(tmp_path / "y.sensor")
        sensor = sublance.load(tmp_path / "y.sensor")
    assert_same(pl.concat(parts), whole)


@seeds(8, 100)
def test_the_backtest_is_what_predict_says(seed):
    case = generate(seed)
    tested = fit(case.between(0, TRAINING + NEW), "ridge", test=NEW, **case.options).backtest
    assert_same(fitted(case).predict(case.new)[:NEW], tested)


@seeds(16, 300)
def test_the_service_answers_as_the_file_does_across_restarts(seed, inside, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY_READINGS", 150)
    case = generate(seed)
    sensor = fitted(case)
    sent = messages_of(sensor.application.layout, case.new)
    service, answers, size = inside(sensor), [], len(sent) // 4 + 1
    for number, start in enumerate(range(0, len(sent), size)):
        answers += service.play(sent[start : start + size], together=bool((seed + number) % 2))
        service.restart()
    assert_same(own_answers(answers), sensor.predict(case.new)[:NEW])


@pytest.mark.parametrize("link", ["http", "mqtt"])
@seeds(1, 12)
def test_http_and_mqtt_answer_as_the_file_does(seed, link, host, tmp_path, request):
    case = generate(seed + 100 * (link == "mqtt"), "time")
    sensor = fitted(case)
    sensor.save(tmp_path / "si.sensor")
    sent = messages_of(sensor.application.layout, case.new)
    if link == "http":
        server = host("si.sensor")
        answers = [reply for event in sent if "status" in (reply := server.post(*event))]
    else:
        broker = request.getfixturevalue("broker")
        broker.start()
        broker.join()
        server = host("si.sensor", links=tmp_path / broker.links("insecure = true")[1])
        until(lambda: not server.get()["links"]["mqtt"])
        broker.send(sent)
        until(lambda: len(broker.got("estimates")) >= NEW)
        answers = broker.got("estimates")
    assert_same(own_answers(answers), sensor.predict(case.new)[:NEW])


@seeds(1, 12)
def test_opc_ua_answers_as_the_file_does(seed, plc, serve, tmp_path):
    """Its readings are stamped by this machine's clock, so these plants go by their keys."""
    case = generate(seed + 200, "key")
    sensor = fitted(case)
    sensor.save(tmp_path / "si.sensor")
    layout = sensor.application.layout
    texts = [*layout.texts, *(name for join in layout.joins for name in join.texts), "heat", "pot"]
    names = [*layout.needed, *filter(None, [layout.group])]
    kinds = ua.VariantType.Double, ua.VariantType.String
    plc.nodes = {name: kinds[name in texts] for name in (*names, "heat")}
    plc.start()
    tags = ", ".join(f'{name} = "ns=2;s={name}"' for name in names)
    feed = ["[[opcua.sensor]]", 'name = "si"', 'trigger = "ns=2;s=heat"', f"tags = {{ {tags} }}"]
    plc.set(heat="before")
    server, heats = serve("si.sensor", *plc.links("insecure = true", *feed)), {}
    until(lambda: not server.get()["links"]["opcua"])
    for kind, body in messages_of(layout, case.new):
        if kind == "labs":
            server.post(kind, body | {"id": heats[body["id"]]})
            continue
        values = body["values"]
        heats[body["id"]], blanks = values["heat"], {True: "", False: math.nan}
        cells = {n: blanks[n in texts] if values[n] is None else values[n] for n in names}
        plc.set(**cells, heat=values["heat"])
        until(lambda: server.get()["readings"] == len(heats))
    assert_same(own_answers(server.get("/history")), sensor.predict(case.new)[:NEW])
