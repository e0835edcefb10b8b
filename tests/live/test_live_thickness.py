"""A simulated stand's own log, sent to the service."""

from datetime import datetime

import polars as pl
import pytest
from live_plant import bands
from made_up import call, numbers
from numpy.testing import assert_allclose
from stored.recorded import assert_agrees, unpack

from sublance.base.progress import silent
from sublance.live.playback import messages_of
from sublance.plants import thickness
from sublance.plants.thickness.demo import live_demo
from sublance.plants.thickness.simulator import simulate_stand

GAUGE, NAMES = "X-ray thickness (mm)", pl.col("Coil", "Roll set")
LOG = simulate_stand(2, 1, seed=3).with_columns(
    pl.when(NAMES.ne_missing(NAMES.shift())).then(NAMES)
)
ROLL_CHANGE = LOG["Roll set"].arg_max()


def readings_of(log):
    """Each row as it stands, with its time among its values, and without its blank cells."""
    rows = log.with_columns(pl.col(pl.Datetime).cast(pl.String)).to_dicts()
    return [
        {
            "id": f"r{number}",
            "values": {name: cell for name, cell in row.items() if cell is not None},
        }
        for number, row in enumerate(rows)
    ]


def assert_same_answers(answers, rows):
    assert [answer["status"] for answer in answers] == rows["status"].to_list()
    assert_allclose(bands(answers), numbers(rows), rtol=0, atol=1e-7)


def test_the_served_folder_gives_the_commands_answers_through_a_kill(serve, tmp_path):
    fitted, new = LOG[: ROLL_CHANGE - 50], LOG[ROLL_CHANGE - 50 : ROLL_CHANGE + 40]
    thickness.fit(fitted).save(tmp_path / "stand")
    new.write_csv(tmp_path / "new.csv")
    printed = call(tmp_path, "thickness", "estimate", "stand", "new.csv").stdout

    readings, server = readings_of(new), serve("stand")
    answers = [server.post("readings", reading, "stand") for reading in readings[:20]]
    server.kill()
    server = serve("stand")
    answers += [server.post("readings", reading, "stand") for reading in readings[20:]]
    assert_same_answers(answers, pl.read_csv(printed.encode()))
    state = server.get(name="stand")
    assert GAUGE in state["tags"]
    assert state["unit"] == "mm"
    # The gauge's readings are scored against the estimates that were issued for their pieces.
    scored = [row for row in server.get("/history", "stand") if row["lab"] and not row["suspect"]]
    errors = pl.Series([row["estimate"] - row["lab"] for row in scored[-30:]])
    assert state["recent"]["rmse"] == pytest.approx((errors**2).mean() ** 0.5)


def test_the_sensor_file_is_served_on_a_clock_in_seconds_and_refitted(inside, tmp_path):
    seconds = (pl.col("Time") - pl.col("Time").first()).dt.total_milliseconds() / 1000
    log = LOG[:ROLL_CHANGE].with_columns(seconds)
    stand = thickness.fit(log[:400])
    stand.save(tmp_path / "stand")
    service = inside(tmp_path / "stand" / "thickness.sensor")
    answers = service.play([("readings", each) for each in readings_of(log[400:])], together=True)
    assert_same_answers(answers, stand.estimate(log[400:]))

    call(
        tmp_path, "journal", "refit", "thickness", "--state", str(service.folder), "--out", "again"
    )
    again = thickness.load(tmp_path / "again")
    assert again.config.settings == stand.config.settings
    assert set(again.estimate(log[-20:])["status"]) == {"already-seen"}
    rows = again.estimate(LOG.with_columns(seconds)[ROLL_CHANGE : ROLL_CHANGE + 60])
    assert rows["estimate"][20:].median() == pytest.approx(4.5, abs=0.05)  # The first order's aim.


def test_a_folder_of_format_1_is_served_on_the_raw_log(inside, tmp_path):
    recorded = unpack("plant-thickness", tmp_path)["next"]
    service, readings = inside(tmp_path / "fitted"), readings_of(pl.read_csv(tmp_path / "next/*"))
    answers = [service.read(**reading) for reading in readings[:30]]
    service.restart()
    answers += [service.read(**reading) for reading in readings[30:]]
    kept = ("estimate", "low", "high", "status")
    assert_agrees(answers, [{name: row[name] for name in kept} for row in recorded])


def test_the_live_demo_goes_on_from_its_fit_and_passes_the_present(inside, tmp_path):
    now = datetime(2026, 5, 4, 12)
    folder, (log,) = live_demo(tmp_path, 0, now, silent)
    assert 12 < (log["Time"] < now).sum() < 100 < 1000 < len(log)
    service = inside(folder)
    answers = service.play(messages_of(service.served.layout, [log[:60]]))
    assert_same_answers(answers, thickness.load(folder).estimate(log[:60]))
    assert answers[-1]["estimate"] == pytest.approx(log[GAUGE][59], abs=0.05)
