"""A pot line's folder, served on the controllers' own columns."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from live_plant import bands
from made_up import call, numbers
from numpy.testing import assert_allclose
from stored.recorded import unpack

import sublance
from sublance.live.playback import messages_of
from sublance.plants import alumina
from sublance.plants.alumina.simulator import simulate_line

CUT = datetime(2026, 1, 2, 7)


@pytest.fixture(scope="module")
def tables():
    """The log and the analyses. The lab calls a pot a cell, and writes 0101 for 101."""
    _, log, analyses, _ = simulate_line(pots=3, days=2, seed=1, step_minutes=5)
    cell = pl.col("Pot").cast(pl.String).str.zfill(4)
    analyses = analyses.with_columns(Cell=cell, Reported=pl.col("Sampled") + timedelta(hours=3))
    return log.filter(pl.col("Time") < CUT + timedelta(hours=8)), analyses.drop("Pot")


@pytest.fixture
def later(tables, tmp_path):
    """Tracks the first day into the folder `line`, and gives the tables that follow."""
    (log, analyses), old_rows, old_samples = tables, pl.col("Time") <= CUT, pl.col("Sampled") <= CUT
    alumina.track([log.filter(old_rows), analyses.filter(old_samples)]).save(tmp_path / "line")
    return log.filter(~old_rows), analyses.filter(~old_samples)


def test_the_service_with_a_restart_gives_the_answers_of_track(tables, later, serve, tmp_path):
    expected = alumina.track(tables).estimates.filter(pl.col("time") > CUT)
    messages = messages_of(alumina.load(tmp_path / "line").application.layout, later)
    results = [place for place, (kind, _) in enumerate(messages) if kind == "labs"]
    assert len(results) == 3
    answers = []
    for part in (messages[: results[0] + 2], messages[results[0] + 2 :]):
        server = serve("line")
        answers += [server.post(kind, body, "line") for kind, body in part]
        server.kill()
    assert [a["outcome"] for a in answers if "outcome" in a] == ["learned"] * 3
    answers = [answer for answer in answers if "outcome" not in answer]
    assert_allclose(bands(answers), numbers(expected), rtol=0, atol=1e-9)
    assert_allclose([a["outputs"]["margin"] for a in answers], expected["margin"], atol=1e-9)
    for alarm in ("warning", "rich"):
        assert [a["outputs"][alarm] for a in answers] == expected[alarm].to_list()
    assert [a["status"] for a in answers] == expected["status"].to_list()

    call(tmp_path, "journal", "refit", "line", "--state", "state", "--out", "again")
    again = pl.read_csv(tmp_path / "again" / "alumina-estimates.csv")
    assert_allclose(numbers(again), numbers(alumina.track(later).estimates), atol=0.02)


def test_an_analysis_finds_its_pot_and_sample_as_the_lab_names_them(later, serve, tmp_path):
    line, sampled = alumina.load(tmp_path / "line"), CUT - timedelta(hours=20, seconds=50)
    lab = {"Sampled": sampled, "Cell": "0102", "Reported": CUT, "Al2O3 (%)": 2.7}
    rows, server = later[0][:30], serve("line")
    expected = line.estimate([rows, pl.DataFrame(lab)])
    assert not expected.equals(line.estimate(rows))

    result = {"sample_time": sampled.isoformat(), "values": {"Cell": "0102"}}
    assert server.post("labs", result | {"value": 9.5}, "line")["outcome"] == "suspect"
    assert server.post("labs", result | {"value": 2.7}, "line")["outcome"] == "correction"
    readings = [
        {
            "id": str(number),
            "values": row | {"Time": row["Time"].isoformat(), "Pot": f"0{row['Pot']}"},
        }
        for number, row in enumerate(rows.to_dicts())
    ]
    answers = server.post("readings", readings, "line")
    assert_allclose(bands(answers), numbers(expected), rtol=0, atol=1e-9)
    assert [answer["group"] for answer in answers] == expected["pot"].to_list()


def test_a_folder_of_format_1_serves_its_default_daily_sensor(serve, tmp_path):
    recorded = unpack("plant-alumina", tmp_path)["sensors"]["alumina.sensor"]
    layout = sublance.load(tmp_path / "fitted").application.layout
    server, messages = serve("fitted"), messages_of(layout, sorted((tmp_path / "next").iterdir()))
    answers = [server.post(kind, body, "fitted") for kind, body in messages]
    assert_allclose(bands([a for a in answers if "outcome" not in a]), bands(recorded), rtol=1e-6)
    with pytest.raises(sublance.SublanceError, match="only the daily sensors"):
        alumina.load(tmp_path / "fitted")
