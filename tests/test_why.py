"""Why an estimate is what it is, and what a change would do, on plants whose gains are known."""

import json

import numpy as np
import polars as pl
import pytest
from languages import english_in
from made_up import call, fit, job_of, numbers, plant, times, wander
from numpy.testing import assert_allclose

import sublance
from sublance.base.languages import in_english, in_language
from sublance.plants.silicon.simulator import simulate_furnace
from sublance.training.drivers import find_drivers

GAIN, DEAD_ROWS, KEEP = 0.01, 2, 0.6
"""Of y for each unit of Coal, which comes with a dead time and a first-order lag."""


def furnace(seed, rows=900, feedback=0.0, own_moves=1.0, every=1, gains=(1, 1)):
    """Simulated. With `feedback`, the operators cut the coal when the last result was high."""
    random = np.random.default_rng(seed)
    moves, blast, idle, upset = (wander(random, rows, keep) for keep in (0.7, 0.9, 0.8, 0.95))
    coal, y, heat = np.full(rows, 30.0), np.full(rows, 0.45), 0.0
    for row in range(DEAD_ROWS, rows):
        coal[row] = 30 + 2 * own_moves * moves[row] - feedback * (y[row - 1] - 0.45)
        heat = KEEP * heat + (1 - KEEP) * GAIN * (coal[row - DEAD_ROWS] - 30)
        y[row] += gains[2 * row // rows] * heat - 0.02 * blast[row] + 0.04 * upset[row]
        y[row] += random.normal(0, 0.008)
    y[np.arange(rows) % every > 0] = np.nan
    columns = {"Coal (t/h)": coal, "Blast": 3600 + 50 * blast, "Idle": idle, "y": y}
    return pl.DataFrame(columns, nan_to_null=True).insert_column(0, times(rows, 60))


def true_response(rows, change):
    return change * GAIN * (1 - KEEP ** (np.asarray(rows) - DEAD_ROWS + 1).clip(0))


def parts(rows):
    return rows.select("base", pl.col("^due to .*$"))


@pytest.fixture(scope="module")
def sensor():
    return fit(furnace(0)[:850])


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "ridge", "ahead": 2}, {"model": "esn", "history": False}],
)
def test_the_parts_sum_to_an_estimate_that_they_do_not_change(options):
    frame = plant(330, minutes=10).with_columns(grade=pl.Series(["A", "B", "C"] * 110))
    sensor = fit(frame[:300], **options)
    rows, plain = sensor.predict(frame[300:], explain=True), sensor.predict(frame[300:])
    assert_allclose(numbers(rows), numbers(plain), rtol=1e-9)
    assert_allclose(parts(rows).sum_horizontal(), rows["estimate"], rtol=1e-9)
    assert set(parts(rows).columns) == {
        "base",
        *(f"due to {n}" for n in ("a", "b", "c", "grade", "recent lab results")),
    }
    if "ahead" not in options:
        planted = 0.06 * (frame["a"][300:] - frame["a"][:210].mean()) / 5
        assert np.corrcoef(rows["due to a"], planted)[0, 1] > 0.9
        assert rows["due to c"].std() < 0.2 * rows["due to a"].std()


def test_a_linear_models_parts_are_its_terms():
    frame = plant(330, noise=1e-4)
    rows = fit(frame[:300], "ridge", history=False).predict(frame[300:], explain=True)
    assert np.polyfit(frame["a"][300:], rows["due to a"], 1)[0] == pytest.approx(0.06 / 5, rel=0.02)
    assert np.polyfit(frame["b"][300:], rows["due to b"], 1)[0] == pytest.approx(
        -0.04 / 30, rel=0.02
    )


def test_an_unlogged_upset_is_due_to_the_lab_and_a_cut_changes_nothing(sensor, tmp_path):
    new = furnace(0)[850:].with_columns(pl.col("y") + 0.06 * (pl.int_range(50) >= 20))
    whole, calm = (sensor.predict(each, explain=True) for each in (new, furnace(0)[850:]))
    moved = (parts(whole) - parts(calm))[30:].mean()
    assert moved["due to recent lab results"].item() == pytest.approx(0.06, abs=0.012)

    sensor.save(tmp_path / "y.sensor")
    again = sublance.load(tmp_path / "y.sensor")
    pieces = [again.predict(new[a:b], explain=True, update=True) for a, b in ((0, 7), (7, 45))]
    assert_allclose(parts(pl.concat(pieces)), parts(whole[:45]), atol=1e-9)
    assert "base" not in again.predict(new[45:]).columns


def test_tags_that_move_together_are_one_driver_whose_own_effect_is_not_told(tmp_path):
    frame = furnace(1).with_columns(
        Feed=100 - 2 * pl.col("Coal (t/h)") + 0.01 * pl.col("Idle").shuffle(0)
    )
    sensor = fit(frame[:880], "ridge")
    assert "due to Coal (t/h) & Feed" in sensor.predict(frame[880:], explain=True).columns
    answer = sensor.what_if({"Coal": 2})
    assert "never moved without Feed" in str(answer)
    assert answer.rows.is_empty()
    both = sensor.what_if({"Coal": 2, "Feed": -4}).rows
    assert both["low"][-1] < 2 * GAIN < both["high"][-1]


PLANTS = {
    "left alone": {},
    "operators compensate": {"feedback": 60.0},
    "sampled every sixth row": {"every": 6, "rows": 3000},
}


@pytest.mark.parametrize("name", PLANTS)
@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(100, 160), marks=pytest.mark.slow)])
def test_the_response_is_the_planted_one_and_its_interval_holds(name, seeds):
    inside, gains, idle = [], [], []
    for seed in seeds:
        sensor = fit(furnace(seed, **PLANTS[name]), "ridge", test=0)
        rows = sensor.what_if({"Coal": "+1"}).rows
        if rows.is_empty():  # The coal may have ended far from its usual range.
            continue
        true = true_response(rows["rows"], 1)
        inside += rows.select(pl.lit(true).is_between("low", "high")).to_series().to_list()
        gains.append(rows["change"][-1] / GAIN)
        idle.append("no clear effect" in str(sensor.what_if({"Idle": 0.1})))
    many = len(seeds) > 10
    assert len(gains) >= 0.95 * len(seeds)
    assert np.mean(gains) == pytest.approx(1, abs=0.15 if many else 0.35)
    assert np.mean(inside) > (0.85 if many else 0.7)
    assert np.mean(idle) > (0.85 if many else 0.4)


def test_the_simulated_furnaces_levers_have_their_gains_though_operators_trim_the_coal():
    sensor = sublance.fit(simulate_furnace(seed=5), "Si", model="ridge")
    silicon_a_kelvin = 0.45 * 60_000 / 1773**2
    for lever, change, kelvins in (
        ("Coal", 0.5, 5.5),
        ("Blast temperature", 5, 0.3),
        ("Humidity", -1, -1.5),
    ):
        _, found, low, high = sensor.what_if({lever: change}).rows.row(-1)
        assert low < change * kelvins * silicon_a_kelvin < high < 2 * found


def test_where_operators_compensate_a_plain_regression_has_the_wrong_sign():
    frame = furnace(3, feedback=60.0, own_moves=0.5)
    assert np.polyfit(frame["Coal (t/h)"], frame["y"], 1)[0] < 0
    assert fit(frame, "ridge").what_if({"Coal": 1}).rows["low"][-1] > 0


@pytest.mark.parametrize(
    ("frame", "change", "reason"),
    [
        (furnace(0, feedback=60.0, own_moves=0), "+1", "only with the results of y"),
        (
            furnace(0).with_columns(Rest=-pl.col("Coal (t/h)") - 2 * pl.col("Idle")),
            "+1",
            "only with",
        ),
        (furnace(0, gains=(2, -2)), "+1", "changes sign"),
        (furnace(0), "+50%", "outside what was seen"),
        (furnace(0), "10", "to 10.00, outside what was seen"),
    ],
    ids=["feedback", "sum", "sign", "per cent", "value"],
)
def test_it_says_where_history_cannot_tell(frame, change, reason):
    sensor = fit(frame, "ridge")
    answer = sensor.what_if({"coal": change})
    assert reason in " ".join(answer.cannot_tell)
    assert answer.rows.is_empty()
    for language in ("zh", "ru"):
        with in_language(language):
            translated = sensor.what_if({"coal": change})
            assert not english_in(str(translated))
        assert in_english(translated.summary) == answer.summary


@pytest.mark.parametrize("language", ["zh", "ru"])
def test_the_answers_follow_the_language_and_the_columns_keep_their_names(sensor, language):
    english = sensor.predict(furnace(0)[850:855], explain=True)
    with in_language(language):
        for change in ({"Coal": 1}, {"Idle": 0.1}):
            assert not english_in(str(sensor.what_if(change)))
        assert parts(sensor.predict(furnace(0)[850:855], explain=True)).equals(parts(english))


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(n, marks=pytest.mark.slow) for n in range(12, 300))]
)
def test_few_noiseless_or_awkward_rows_still_give_finite_responses(seed):
    random = np.random.default_rng(seed)
    every, rows = random.choice([1, 1, 10]), random.choice([24, 30, 60, 200])
    frame = plant(rows * every, seed, every, noise=random.choice([0, 1e-4, 0.05]))
    further = {
        f"x{n}": random.normal(size=len(frame)).cumsum() for n in range(random.choice([0, 40]))
    }
    awkward = {
        "flag": pl.int_range(pl.len()) == 3,
        "sum": pl.col("a") + pl.col("b"),
        "pot": pl.int_range(pl.len()) % random.choice([2, rows // 4]),
    }
    frame = frame.with_columns(
        **further, **{name: cell for name, cell in awkward.items() if random.random() < 0.5}
    )
    options = {"group": "pot"} if "pot" in frame else {"order": random.random() < 0.8}
    job = job_of(frame, test=0, **options)
    for driver in find_drivers(job, job.stream.results.sample):
        assert (
            driver.response is None
            or np.isfinite([driver.response.change, driver.response.margin]).all()
        )


def test_a_change_reaches_the_target_through_a_sum():
    oil = pl.col("Idle").shuffle(0)
    frame = furnace(0).with_columns(Oil=oil, Coal=pl.col("Coal (t/h)") - 2 * oil)
    sums = {"Fuel": {"Coal": 1.0, "Oil": 2.0}}
    sensor = fit(frame.drop("Coal (t/h)"), "ridge", sums=sums, inputs=["Fuel", "Blast"])
    assert_allclose(sensor.what_if({"Oil": 0.5}).rows, sensor.what_if({"Fuel": 1}).rows)


def test_the_commands_and_the_report_agree(sensor, tmp_path, open_report):
    sensor.save(tmp_path / "y.sensor")
    spread = furnace(0)["Coal (t/h)"][:595].std()
    found = json.loads(
        call(tmp_path, "what-if", "y.sensor", "--change", f"Coal=+{spread}", "--json").stdout
    )
    sensor.report(tmp_path / "y.html")
    cells = (
        open_report(tmp_path / "y.html")
        .locator("tr", has_text="Coal")
        .first.inner_text()
        .split("\t")
    )
    assert float(cells[2]) == pytest.approx(found["response"][-1]["change"], rel=0.03)
    assert (
        "Did you mean"
        in call(tmp_path, "what-if", "y.sensor", "--change", "Blst=+1", fails=True).stderr
    )
    furnace(0)[850:].write_csv(tmp_path / "new.csv")
    assert ",base,due to " in call(tmp_path, "predict", "y.sensor", "new.csv", "--explain").stdout
