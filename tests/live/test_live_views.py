"""What the service says of its sensors' past and of each pot, in any language."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hosted import command
from languages import english_in
from live_plant import HISTORY, NEW, bands, ending_now, events
from made_up import changed, fit, plant
from pydantic import TypeAdapter
from room import POT_HISTORY, POTS, pot_line

from sublance import SublanceError
from sublance.base.languages import in_language
from sublance.live import archive, demo, replies, trends, typed, views
from sublance.live.messages import Outcome


def trend(service, group=None, points=1000, **period):
    query = trends.query_for(service.served, trends.Period(**period), group, None, points)
    return trends.trend(query)


def standings(service):
    return {result["id"]: result["standing"] for result in trend(service)["results"]}


@pytest.fixture(scope="module")
def line():
    frame = pot_line(30)
    return fit(frame[:POT_HISTORY], "ridge", group="pot"), frame[POT_HISTORY:]


def test_a_long_period_is_summed_up_and_a_trim_does_not_change_it(inside):
    frame = plant(2800, minutes=60, every=25)
    service, new = inside(fit(frame[:500], "ridge")), changed(frame[500:], "a", 1000, np.nan)
    kept = new.with_row_index().filter(~pl.col("index").is_between(400, 599)).drop("index")
    answers = service.play(events(kept), together=True)
    period = {"start": new["time"][0], "end": new["time"][-1]}
    found = trend(service, points=50, **period)

    estimate, low, high = bands(answers).T
    rows = kept.select("time", estimate=estimate, low=low, high=high)
    stretch = pl.col("time").dt.epoch("s") // found["seconds_a_point"]
    expected = rows.group_by(stretch.alias("stretch"), maintain_order=True).agg(
        pl.mean("estimate"), pl.min("low"), pl.max("high")
    )
    assert np.allclose(bands(found["points"]), expected.drop("stretch").to_numpy())
    assert found["rows"] == len(kept)
    assert sum(point["after_gap"] for point in found["points"]) == 1
    assert [point["status"] for point in found["points"]].count("missing-input") == 1
    assert [result["value"] for result in found["results"]] == kept["y"].drop_nulls().to_list()

    few = trend(service, points=10, **period)
    assert few["results_thinned"] and len(few["results"]) == 10
    whole = trend(service, points=5000, **period)
    assert (bands(whole["points"]) == bands(answers)).all()
    assert dict(archive.trim(service.folder, 0))["si"] > 500
    assert trend(service, points=5000, **period) == whole
    assert trend(service, points=50, **period)["rows"] == len(kept)
    with pytest.raises(SublanceError, match="begin before it ends"):
        trend(service, start=period["end"], end=period["start"])


def test_held_results_that_prove_a_real_change_show_as_learned(inside, sensor_file):
    frame = changed(NEW[:23], "y", slice(20, None), NEW["y"][20:23] + 0.9)
    service, sent = inside(sensor_file), events(frame)
    service.play(sent[:-1])
    assert list(standings(service).values())[-3:] == ["learned", "suspect", "suspect"]
    errors = bands(service.play(sent))[:, 0] - frame["y"].to_numpy()
    assert set(standings(service).values()) == {"learned"}
    state = service.state
    assert (state["recent"]["held"], state["results_not_learned"]) == (0, 0)
    assert state["recent"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))

    # Without the third, the other two are slips again.
    service.lab(id="r22", value=NEW["y"][22])
    assert [row["suspect"] for row in views.history(service.served, 3, None)] == [True, True, False]


def test_a_result_from_a_stop_shows_as_not_learned(inside):
    service = inside(fit(HISTORY, "ridge", when="b > 100"))
    service.play(events(changed(changed(NEW[:4], "b", 2, 0.0), "y", 2, 7.0)))
    assert list(standings(service).values()) == ["learned", "learned", "not-learned", "learned"]
    assert [row["learned"] for row in views.history(service.served, 2, None)] == [False, True]
    assert service.state["recent"]["n"] == 3


def test_a_pot_that_misses_its_band_is_flagged_while_the_line_as_a_whole_does_not(line, inside):
    sensor, new = line
    wide = pl.when(pl.col("pot") == "P2").then(0.09).otherwise(0) * (-1) ** (
        pl.int_range(pl.len()) // 4
    )
    service = inside(sensor)
    service.play(events(new[-40:].with_columns(pl.col("y") + wide)), together=True)
    state = service.state
    assert (state["flagged_groups"], state["attention"]) == ({"P2": "drift"}, "alarm")
    assert not state["recent"]["drift"]


def test_a_silent_pot_stays_listed_and_is_flagged_until_it_is_out_of_service(line, inside):
    sensor, new = line
    service = inside(sensor)
    service.play(events(new[-32:-24]) + events(new[-24:].filter(pl.col("pot") != "P3"), first_id=8))
    service.restart()
    assert (service.state["groups"], service.state["flagged_groups"]) == ([*POTS], {"P3": "stale"})
    assert views.state(service.served, "P3")["latest"]["id"] == "r6"
    assert [row["id"] for row in views.history(service.served, 9, None, "P3")] == ["r2", "r6"]
    assert [point["id"] for point in trend(service, "P3")["points"]] == ["r2", "r6"]

    service.served.trusts_stamps = True
    later = new[-1:].with_columns(pl.col("time") + timedelta(days=15))
    service.play(events(later, first_id=999))
    assert "P3" in service.state["groups"] and "P3" not in service.state["flagged_groups"]


def test_coils_that_follow_each_other_are_one_line_and_none_is_called_silent(inside):
    frame = ending_now(plant(260, minutes=10)).with_columns(coil=pl.int_range(260) // 20 + 1)
    service = inside(fit(frame[:200], "ridge", group="coil"))
    service.play(events(frame[200:].drop("y")), together=True)
    state = service.state
    assert (state["side_by_side"], state["flagged_groups"]) == (False, {})
    assert (state["groups"], trend(service)["rows"]) == (["11", "12", "13"], 60)


def test_each_request_has_its_own_language_and_the_journal_has_none(host, tmp_path):
    fit(HISTORY, "ridge", ahead=1).save(tmp_path / "si.sensor")
    server, reading = host("si.sensor"), events(NEW[:1].drop("c"))[0][1]
    answer = server.post("readings?lang=ru", reading)
    english = server.post("readings", reading)
    assert (english["reason"], english["ahead"], answer["ahead"]) == (
        "missing: c",
        "1 row",
        "1 row",
    )
    assert "missing" not in answer["reason"] and answer["reason"].endswith("c")
    server.kill()
    with closing(sqlite3.connect(tmp_path / "state" / "journal.sqlite")) as journal:
        assert str(journal.execute("SELECT * FROM readings").fetchall()).isascii()

    server = host("si.sensor")
    for query, expected in (("?lang=ru", answer), ("", english)):
        assert server.get(query)["latest"] == expected
        assert server.get(f"/history{query}")[0]["reason"] == expected["reason"]
    server.play(events(NEW[1:3], first_id=1))
    refusal = server.http.post("/v1/sensors/si/labs?lang=zh", json={"id": "1"}).json()["detail"]
    printed = [
        command(tmp_path, "journal", *arguments, "--state", "state", "--lang", "zh", fails=fails)
        for arguments, fails in (
            (["backup", "--out", "copy"], False),
            (["compare", "si", "si.sensor"], False),
            (["rollback", "si"], True),
        )
    ]
    assert not english_in("\n".join([refusal, *printed]))


def test_the_openapi_examples_work_and_replies_fit_their_schemas(line, host, tmp_path):
    line[0].save(tmp_path / "si.sensor")
    server = host("si.sensor")
    paths = server.http.get("/openapi.json").json()["paths"]
    for kind in ("readings", "labs"):
        operation = paths[f"/v1/sensors/{{name}}/{kind}"]["post"]
        example = operation["requestBody"]["content"]["application/json"]["example"]
        reply = server.post(kind, example, operation["parameters"][0]["example"])
    assert TypeAdapter(Outcome).validate_python(reply)["outcome"] == "learned"

    server.post("readings", {"id": "2", "values": {"pot": "1", "a": 55}})
    kinds = {"": replies.State, "/trend": replies.Trend, "/why": replies.Why}
    kinds |= {"/groups": list[replies.GroupState], "/history": list[replies.HistoryRow]}
    for part, kind in kinds.items():
        found = server.http.get(f"/v1/sensors/si{part}")
        TypeAdapter(kind).validate_json(found.text, strict=True, extra="forbid")
    for path, operations in paths.items():
        for operation in operations.values():
            (content,) = operation["responses"]["200"]["content"].values()
            assert content["schema"], path


def test_behind_a_token_the_open_schema_names_nothing_of_the_plant(host, tmp_path):
    fit(HISTORY.rename({"a": "secret tag"}), "ridge").save(tmp_path / "secret.sensor")
    server = host("secret.sensor", token="a-token-for-the-tests")
    assert "secret" not in server.http.get("/openapi.json").raise_for_status().text


def test_what_is_typed_is_read_as_in_a_file_or_refused():
    with in_language("ru"):
        assert [typed.number_in(text) for text in ("1,234", "1.234", "−0,5")] == [
            1.234,
            1.234,
            -0.5,
        ]
    assert typed.time_in("2027年1月2日 2:25") == "2027-01-02T02:25:00"
    assert typed.time_in("13/01/2027 2:25 pm") == "2027-01-13T14:25:00"
    assert typed.time_in("2027-01-02T02:25+08:00") == "2027-01-02T02:25:00+08:00"
    assert typed.time_in("2027-13-02 02:25") is None
    with pytest.raises(SublanceError, match="Which is the day"):
        typed.time_in("01/02/2027 02:25")


def test_the_demo_plays_its_past_at_once(inside, tmp_path, monkeypatch):
    """The slow tests run the whole of each demo."""
    served = []
    for name, value in (("_HISTORY", 80), ("_AT_ONCE", 9), ("_CASTS", 90)):
        monkeypatch.setattr(demo, name, value)
    monkeypatch.setattr(demo, "serve", lambda *given: served.extend(given))
    demo.demo(None, tmp_path, 0, 0)
    service = inside(served[0][0])
    asyncio.run(served[2](service.service))
    state = service.state
    assert (state["simulated"], state["unit"], state["readings"]) == (True, "%", 10)
