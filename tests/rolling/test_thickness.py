"""The thickness application, on the simulated stand and on a real mill's forces."""

import copy
import html
import json
import re
import subprocess
import sys
import tomllib
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from made_up import call, numbers, run
from numpy.testing import assert_allclose
from plant_reports import assert_is_translated, cards_of, checked_page, words_of_report

import sublance
from sublance.base import store
from sublance.io.reading import read_tables
from sublance.models import DriftingModel, GlobalLSSVMModel, LocalLSSVMModel
from sublance.plants import thickness
from sublance.plants.draft import as_toml
from sublance.plants.thickness.calibration import fit_modulus
from sublance.plants.thickness.config import SCHEMA, draft
from sublance.plants.thickness.simulator import GAUGE_DISTANCE_M, simulate_stand, stretch_mm

GAUGE = "X-ray thickness (mm)"
TRUTH = simulate_stand(2, 1, seed=3, truth=True)
LOG = TRUTH.drop("true_mm")
LAST = pl.col("Coil") == pl.col("Coil").last()
SHORT_LOG, KNOWN = LOG.filter(~LAST)[-700:], {"gauge_distance_m": 12.0}
"""For the regions, which are slow to fit. It has a roll change."""
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 16))]


def configured(folder, log, columns=(), **settings):
    document = draft(read_tables([log]))
    document["columns"] |= dict(columns)
    document["settings"] |= settings
    (folder / "stand.toml").write_text(as_toml(document, SCHEMA), "utf-8")
    return folder / "stand.toml"


@pytest.fixture(scope="module")
def stand():
    return thickness.fit(LOG.filter(~LAST))


@pytest.fixture(scope="module")
def regions(tmp_path_factory):
    config = configured(tmp_path_factory.mktemp("regions"), LOG, model="regions", **KNOWN)
    return thickness.fit(SHORT_LOG, config)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_filter_wins_through_wear_a_roll_change_and_a_new_product(seed):
    log = simulate_stand(seed=seed)
    stand = thickness.fit(log)
    training, test = log[: stand.backtests.log.cut], log[stand.backtests.log.cut :]
    assert test["Roll set"].n_unique() == 2
    assert set(test["Target thickness (mm)"]) - set(training["Target thickness (mm)"])

    found = stand.summary
    rmse = {name: scores["rmse_um"] for name, scores in found["models"].items()}
    assert rmse["online"] < 0.7 * rmse["gaugemeter"]
    assert rmse["online"] > 2  # the gauge's own noise, which only a leak could get under
    assert found["coverage"] == pytest.approx(0.9, abs=0.03)
    assert found["head_coverage"] > 0.8
    assert found["gauge_distance_m"] == pytest.approx(GAUGE_DISTANCE_M, abs=2)  # half a row
    local_modulus = 0.2 / (stretch_mm(9.1, 1250) - stretch_mm(8.9, 1250))
    assert found["modulus_mn_mm"] == pytest.approx(local_modulus, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *range(8, 16)])
def test_the_online_regions_beat_their_rivals(seed, tmp_path):
    log = simulate_stand(seed=seed)
    models = thickness.fit(log, configured(tmp_path, log, model="regions")).summary["models"]
    rmse = {name: scores["rmse_um"] for name, scores in models.items()}
    assert 2 < rmse["online"] <= 0.5 * rmse["offline"]
    assert rmse["online"] < min(rmse["gaugemeter"], rmse["global"])


def test_the_nearest_regions_output_can_be_chosen(regions, tmp_path):
    nearest = thickness.fit(SHORT_LOG, configured(tmp_path, LOG, model="nearest-region", **KNOWN))
    assert nearest.backtests.trials.regions.fitted.blend.members[0].model.part.output == "nearest"
    rows, weighted = (each.estimate(LOG.filter(LAST))["estimate"] for each in (nearest, regions))
    assert 0 < (rows - weighted).abs().median() < 0.005


def test_paired_readings_are_the_thickness_of_their_own_piece(stand):
    errors = 1000 * (stand.prepare(LOG)["thickness (mm)"] - TRUTH["true_mm"])
    unpaired = 1000 * (LOG[GAUGE] - TRUTH["true_mm"])
    assert errors.abs().median() < 2.5 < 10 < unpaired.abs().median()


def test_the_modulus_is_found_despite_drift_and_a_roll_change():
    random, rows = np.random.default_rng(0), np.arange(2000)
    force, gap = 8 + rows / 500 + random.normal(0, 0.5, 2000), random.normal(2, 0.1, 2000)
    exit = gap + force / 6 + rows * 1e-4 + 0.5 * (rows > 1000) + random.normal(0, 0.002, 2000)
    assert fit_modulus(exit, gap, force, rows > 1000) == pytest.approx(6, rel=0.01)


@pytest.mark.parametrize("model", ["stand", pytest.param("regions", marks=pytest.mark.slow)])
def test_no_estimate_uses_a_later_row(model, request, tmp_path):
    log, known = (SHORT_LOG, KNOWN) if model == "regions" else (LOG.filter(~LAST), {})
    stand = request.getfixturevalue(model)
    now, later = stand.backtests.log.cut + 40, pl.int_range(pl.len()) > stand.backtests.log.cut + 40
    moved = [pl.col(GAUGE) * (1 + 0.01 * later), pl.col("Strip speed (m/s)") * (1 + 0.2 * later)]
    config = configured(tmp_path, log, model=stand.config.settings["model"], **known)
    other = thickness.fit(log.with_columns(moved), config)
    for name, estimates in stand.backtests.estimates_mm.items():
        assert_allclose(
            other.backtests.estimates_mm[name][: now - stand.backtests.log.cut + 1],
            estimates[:41],
            rtol=1e-9,
        )
    assert not np.allclose(
        other.backtests.estimates_mm["online"][41:60], stand.backtests.estimates_mm["online"][41:60]
    )


def drifting_samples(rows):
    """Simulated: a steady curve, a ramp, and a jump at each change of the mark."""
    random, count = np.random.default_rng(0), np.arange(rows)
    X = np.column_stack([random.normal(size=(rows, 2)), count // 170])
    return X, X[:, 0] + np.sin(X[:, 1]) + count % 170 / 100 + random.normal(0, 0.01, rows)


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("part", [LocalLSSVMModel(0.5, window=60), GlobalLSSVMModel.of(60)])
def test_the_drifting_model_ignores_cuts_and_restarts(part, step, tmp_path):
    X, y = drifting_samples(400)
    model = DriftingModel(copy.deepcopy(part), np.array([1]), anchor=0, mark=2).fit(
        X[:150], y[:150]
    )
    X, y, known = X[150:], y[150:], np.maximum(np.arange(250) - 2, 0)
    expected, estimates = store.fork(model).replay(X, y, X, known), []
    for start, stop in pairwise([*range(0, 250, step), 250]):
        rows = (start <= known) & (known < stop)
        estimates += [*model.replay(X[start:stop], y[start:stop], X[rows], known[rows] - start)]
        if start % 70 == 0:
            store.save(model, tmp_path / "model")
            model = store.load(tmp_path / "model", DriftingModel)
    assert_allclose(estimates, expected, atol=1e-7)


def test_new_rolls_start_from_the_offset_that_the_last_new_rolls_had():
    X, y = drifting_samples(700)
    model = DriftingModel(GlobalLSSVMModel.of(), np.array([1]), anchor=0, mark=2)
    errors = model.fit(X[:400], y[:400]).replay(X[400:], y[400:], X[400:], np.arange(300)) - y[400:]
    assert np.abs(errors).max() < 0.25  # each change is a jump of 1.7


def test_a_roll_change_is_respected_though_training_had_none_and_an_age_serves_as_well(tmp_path):
    log = LOG[: int((LOG["Roll set"] == 1).sum() / 0.8)]
    age = pl.int_range(pl.len()).over("Roll set").alias("Roll age") / 100
    logs = [log, log.with_columns(age).drop("Roll set"), log.drop("Roll set")]
    named, aged, blind = (thickness.fit(each).backtests.estimates_mm["online"] for each in logs)
    assert_allclose(aged, named, atol=1e-6)
    assert np.abs(blind - named).max() > 1e-3


def test_other_units_seconds_and_a_deviation_gauge_give_the_same_estimates(stand, tmp_path):
    aim, gauge = pl.col("Target thickness (mm)"), pl.col(GAUGE)
    log = LOG.filter(~LAST).with_columns(
        (pl.col("Time") - pl.col("Time").first()).dt.total_milliseconds() / 1000,
        pl.when(gauge > 0).then(1000 * (gauge - aim)).alias(GAUGE),
        pl.col("Strip speed (m/s)") * 60,
    )
    log = log.rename({GAUGE: "X-ray (um)", "Strip speed (m/s)": "Speed (m/min)"})
    other = thickness.fit(log, configured(tmp_path, log, reads_deviation=True))
    assert_allclose(
        other.backtests.estimates_mm["online"], stand.backtests.estimates_mm["online"], atol=1e-4
    )


@pytest.mark.slow
def test_on_raw_inputs_the_online_model_still_beats_the_offline_one(tmp_path):
    models = thickness.fit(LOG, configured(tmp_path, LOG, residual=False)).summary["models"]
    assert models["online"]["rmse_um"] < models["offline"]["rmse_um"]


@pytest.mark.parametrize(
    "names",
    [
        ["时间", "卷号", "辊号", "入口厚度", "辊缝", "轧制力", "速度", "出口厚度"],
        [
            "Время",
            "Рулон",
            "Комплект валков",
            "Толщина на входе",
            "Зазор",
            "Усилие прокатки",
            "Скорость",
            "Толщина",
        ],
    ],
)
def test_init_finds_the_roles_in_the_mills_language(names, tmp_path):
    english = ["Time", "Coil", "Roll set", "Entry thickness (mm)", "Roll gap (mm)"]
    english += ["Roll force (kN)", "Strip speed (m/s)", GAUGE]
    LOG.select(english).rename(dict(zip(english, names, strict=True))).write_csv(
        tmp_path / "log.csv"
    )
    call(tmp_path, "thickness", "init", "log.csv")
    columns = tomllib.loads((tmp_path / "thickness.toml").read_text("utf-8"))["columns"]
    units = {"gap": "mm", "force": "kN", "speed": "m/s", "gauge": "mm"}
    assert columns == dict(zip(["time", "coil", "rolls"], names, strict=False)) | {
        "inputs": [names[3]],
        **{r: {"column": n, "unit": u} for (r, u), n in zip(units.items(), names[4:], strict=True)},
    }


def test_init_reads_a_historians_tags_and_lets_the_values_settle_the_rest(tmp_path):
    names = {
        "Coil": "ID1",
        "Roll set": "ID2",
        "Target thickness (mm)": "H_SP",
        "Entry thickness (mm)": "F4_Thk",
        GAUGE: "F5_Thk_Act",
        "Roll gap (mm)": "F5_GapPos",
        "Roll force (kN)": "F5_RollFrc_tf",
        "Strip speed (m/s)": "F5_Spd_mpm",
    }
    order = (pl.col("Coil").rank("dense") // 3).alias("ID3")
    log = simulate_stand(3, 1).select("Time", *names, order).rename(names)
    log.write_csv(tmp_path / "log.csv")
    printed = call(tmp_path, "thickness", "init", "log.csv").stdout
    assert "Columns with no role: ID3." in printed
    assert "No column has" not in printed
    assert tomllib.loads((tmp_path / "thickness.toml").read_text("utf-8"))["columns"] == {
        "time": "Time",
        "coil": "ID1",
        "rolls": "ID2",
        "aim": {"column": "H_SP", "unit": "mm"},
        "gauge": {"column": "F5_Thk_Act", "unit": "mm"},
        "gap": {"column": "F5_GapPos", "unit": "mm"},
        "force": {"column": "F5_RollFrc_tf", "unit": "t"},
        "speed": {"column": "F5_Spd_mpm", "unit": "m/min"},
        "inputs": ["F4_Thk"],
    }


def test_init_and_fit_say_which_roles_are_lacking(tmp_path):
    LOG.drop("Strip speed (m/s)", "Roll set").write_csv(tmp_path / "log.csv")
    drafted = call(tmp_path, "thickness", "init", "log.csv").stdout
    fitted = call(tmp_path, "thickness", "fit", "log.csv", "--config", "thickness.toml").stdout
    report = (tmp_path / "thickness" / "thickness.html").read_text("utf-8")
    for text in (drafted, fitted, html.unescape(report)):
        assert re.findall(r"No column has the role '(\w+)'", text) == ["speed", "rolls"]
    assert "only if each reading stands beside its own piece" in fitted
    assert "Worth using, if the log is already paired." in report


def test_the_commands_agree_with_the_ordinary_sensor(tmp_path):
    LOG.filter(~LAST).write_csv(tmp_path / "log.csv")
    LOG.filter(LAST).write_csv(tmp_path / "new.csv")
    summary = json.loads(run(tmp_path, "thickness", "fit", "log.csv", "--json").stdout)
    assert summary["fitted"] == ["gauge_distance_m", "modulus_mn_mm"]
    call(tmp_path, "thickness", "prepare", "thickness", "new.csv", "--out", "pieces.csv")
    paired = pl.read_csv(tmp_path / "pieces.csv")["thickness (mm)"]
    assert (paired - TRUTH.filter(LAST)["true_mm"]).abs().median() < 0.003
    sensor = sublance.load(tmp_path / "thickness" / "thickness.sensor")
    ordinary = sensor.predict(tmp_path / "new.csv")
    call(tmp_path, "thickness", "estimate", "thickness", "new.csv", "--out", "out.csv", "--update")
    assert_allclose(pl.read_csv(tmp_path / "out.csv")["estimate"], ordinary["estimate"])
    assert (ordinary["estimate"] - TRUTH.filter(LAST)["true_mm"]).abs().median() < 0.005
    again = thickness.load(tmp_path / "thickness").estimate(tmp_path / "new.csv")
    assert set(again["status"]) == {"already-seen"}
    over = call(
        tmp_path, "thickness", "estimate", "thickness", "new.csv", "--out", "new.csv", fails=True
    )
    assert "written over" in over.stderr


def as_a_logger_writes(log):
    """The coil and the rolls are named only when they change, and now and then a cell fails."""
    names, row = pl.col("Coil", "Roll set"), pl.int_range(pl.len())
    return log.with_columns(
        pl.when(names.ne_missing(names.shift())).then(names),
        pl.when(row % 41 != 7).then(pl.col("Strip speed (m/s)")),
        pl.when(row % 53 != 9).then(pl.col("Roll force (kN)")).otherwise(-9999).name.keep(),
        pl.when(row % 67 != 20).then(pl.col(GAUGE)).otherwise(pl.col(GAUGE) + 0.5),
    )


@pytest.fixture(scope="module")
def before_a_roll_change(tmp_path_factory):
    """A fitted folder, and a log that goes on from the middle of a coil and onto new rolls."""
    change, folder = int((LOG["Roll set"] == 1).sum()), tmp_path_factory.mktemp("fitted") / "stand"
    log = as_a_logger_writes(LOG)
    thickness.fit(log[: change - 50]).save(folder)
    return folder, log[change - 50 : change + 110]


def assert_same_answers(found, expected):
    assert found["status"].to_list() == expected["status"].to_list()
    assert_allclose(numbers(found), numbers(expected), rtol=0, atol=1e-7)


def test_a_log_in_pieces_gives_the_answers_of_the_whole(before_a_roll_change, tmp_path):
    folder, log = before_a_roll_change
    whole, parts = thickness.load(folder).estimate(log), []
    assert whole["estimate"].null_count() == 0
    for start, stop in pairwise([0, 1, 2, 21, 22, 49, 50, 51, 53, 54, 55, 100, len(log)]):
        stand = thickness.load(folder)
        parts.append(stand.estimate(log[start:stop], update=True))
        stand.save(folder := tmp_path)
    assert_same_answers(pl.concat(parts), whole)


def test_exports_that_overlap_give_the_answers_of_the_whole(before_a_roll_change):
    stand, log = thickness.load(before_a_roll_change[0]), before_a_roll_change[1]
    whole = stand.estimate(log)
    stand.estimate(log[:70], update=True)
    rows = stand.estimate(log[30:])
    assert set(rows["status"][:40]) == {"already-seen"}
    assert_same_answers(rows[40:], whole[70:])


def test_a_saved_stand_goes_on_as_its_backtest_would_have(tmp_path):
    """The same rows train both, and the first fit ends with pieces on their way to the gauge."""
    short, long = (
        thickness.fit(LOG[:rows], configured(tmp_path, LOG, test=1 - 500 / rows))
        for rows in (560, 700)
    )
    rows = short.estimate(LOG[560:700])
    assert_allclose(rows["estimate"], long.backtests.estimates_mm["online"][60:], rtol=0, atol=1e-7)


def test_no_answer_changes_with_a_later_row_of_the_log(before_a_roll_change):
    stand, log = thickness.load(before_a_roll_change[0]), before_a_roll_change[1]
    later = pl.int_range(pl.len()) > 30
    moved = [pl.col(GAUGE) + 0.02 * later, pl.col("Strip speed (m/s)") * (1 + 0.2 * later)]
    rows, other = stand.estimate(log), stand.estimate(log.with_columns(moved))
    assert_same_answers(other[:31], rows[:31])
    assert (other["estimate"] - rows["estimate"])[31:45].abs().max() > 0.005


def test_blank_names_count_as_those_above_them(before_a_roll_change):
    stand, log = thickness.load(before_a_roll_change[0]), before_a_roll_change[1]
    in_full = log.drop("Coil", "Roll set").join(
        LOG.select("Time", "Coil", "Roll set"), "Time", maintain_order="left"
    )
    rows = stand.estimate(log)
    assert_same_answers(rows, stand.estimate(in_full))
    assert rows.columns == ["Time", "Coil", "estimate", "low", "high", "status", "reason"]
    assert rows["Coil"][50:].equals(in_full["Coil"][50:])


def test_strip_that_takes_over_a_thousand_rows_to_reach_the_gauge_is_learned_from(tmp_path):
    """Simulated: at 100 rows a second and 1 m/s, the gauge is 1,100 rows behind."""
    entry, noise = np.random.default_rng(0).normal([3, 0], [0.01, 0.002], (4000, 2)).T
    exit = entry - 1 + noise + 0.05 * (np.arange(4000) >= 2700)
    columns = {"t": np.arange(4000) / 100, "Speed (m/s)": 1.0, "Entry thickness": entry}
    log = pl.DataFrame(columns | {GAUGE: np.append(np.zeros(1100), exit[:-1100])})
    stand = thickness.fit(log[:2600], configured(tmp_path, log, gauge_distance_m=11, test=0.1))
    parts = [stand.estimate(log[at : at + 400], update=True) for at in range(2600, 4000, 400)]
    rows = pl.concat(parts)
    assert rows["t"].equals(log["t"][2600:])
    errors = rows["estimate"].to_numpy() - exit[2600:]
    assert errors[100:1200].mean() == pytest.approx(-0.05, abs=0.005)  # The step is not yet read.
    assert np.abs(errors[-100:]).mean() < 0.005

    # With no gaugemeter to guard them, the regions are an ordinary sensor, which can say why.
    later = log[-20:].with_columns(pl.col("t") + 0.2)
    rows = stand.sensor.predict(later, explain=True)
    assert_allclose(rows.select(pl.col("^(base|due to .*)$")).sum_horizontal(), rows["estimate"])


def test_an_edit_of_the_folders_configuration_is_noted_and_kept(stand, tmp_path):
    stand.save(tmp_path / "stand")
    LOG.filter(LAST).write_csv(tmp_path / "new.csv")
    config = tmp_path / "stand" / "stand.toml"
    edited = config.read_text("utf-8").replace("spike_um = 100.0", "spike_um = 1.0 # A trial.")
    config.write_text(edited, "utf-8")
    done = call(tmp_path, "thickness", "estimate", "stand", "new.csv", "--update")
    assert "only with a new fit" in done.stderr
    assert config.read_text("utf-8") == edited
    assert_same_answers(pl.read_csv(done.stdout.encode()), stand.estimate(LOG.filter(LAST)))


def test_a_new_log_whose_rows_share_their_time_is_refused_and_not_kept(stand):
    before, log = stand.sensor.application, LOG.filter(LAST)
    with pytest.raises(sublance.SublanceError, match="fractions of a second"):
        stand.estimate(log.with_columns(pl.col("Time").dt.truncate("1s")), update=True)
    assert stand.sensor.application is before


def test_a_log_without_the_gauge_is_estimated_with_a_note(stand):
    rows = stand.estimate(LOG.filter(LAST).drop(GAUGE))
    assert rows["estimate"].null_count() == 0
    assert stand.notes == [f"The rows have no column {GAUGE}, so nothing is learned from them."]


def test_opening_a_folder_imports_no_code_that_trains_or_draws(before_a_roll_change):
    script = "import sublance, sys; sublance.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, before_a_roll_change[0]]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "sublance.plants.thickness.folder" in modules
    assert not {"sublance.training", "sublance.report", "plotly", "sklearn"} & set(modules)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOG.drop(GAUGE), "must name the column for 'gauge'"),
        (LOG.drop("Time"), "must also name time"),
        (LOG.drop("Roll gap (mm)"), "Give gauge_distance_m"),
        (LOG.with_columns(pl.col("Time").dt.truncate("1m")), "fractions of a second"),
        (LOG.with_columns(Time=pl.int_range(pl.len()).over("Coil") / 2), "mixed up"),
        (LOG.with_columns(pl.col(GAUGE).shuffle(0)), "do not show how far"),
        (LOG.with_columns(pl.col("Roll force (kN)") * -1), "do not show how far"),
        (LOG[:5], "do not show how far"),
        (LOG[:5].drop("Strip speed (m/s)", "Roll gap (mm)"), "needs at least 12"),
    ],
)
def test_a_log_that_cannot_serve_is_explained(log, message):
    with pytest.raises(sublance.SublanceError, match=message):
        thickness.fit(log)


@pytest.mark.parametrize("rows", [1200, pytest.param(None, marks=pytest.mark.slow)])
def test_on_a_real_mills_forces_the_online_model_beats_the_offline_one(shared, rows, tmp_path):
    coils = read_tables([shared / "data" / "rolling-force.csv"])[0].frame[:rows]
    *inputs, force = coils.columns
    roles = {"gauge": {"column": force, "unit": "um"}, "inputs": inputs}
    models = thickness.fit(coils, configured(tmp_path, coils, roles)).summary["models"]
    assert models["online"]["rmse_um"] < min(
        models[name]["rmse_um"] for name in ("offline", "last")
    )


@pytest.mark.parametrize(("model", "charts"), [("stand", 2), ("regions", 3)])
def test_the_report_is_translated_labelled_and_fits_on_paper(
    model, charts, request, open_report, tmp_path
):
    assert_is_translated(request.getfixturevalue(model), tmp_path)
    checked_page(request.getfixturevalue(model), tmp_path, open_report, charts)


def test_the_report_opens_with_the_usual_miss_beside_plain_practice(stand, tmp_path):
    words, tests = words_of_report(stand, tmp_path), stand.backtests
    assert "Worth using." in words
    gauge_mm = stand.prepare(LOG.filter(~LAST))["thickness (mm)"][tests.log.cut :].to_numpy()
    for meaning, model in (
        ("is the estimate's usual miss of the gauge", "online"),
        ("is that of plain practice: Gaugemeter with a bias update", "gaugemeter"),
    ):
        by_hand = 1000 * np.nanmean(np.abs(tests.estimates_mm[model] - gauge_mm))
        assert cards_of(words)[meaning] == pytest.approx(by_hand, abs=0.06)


def test_the_filter_says_that_it_cannot_explain_its_estimates(stand):
    with pytest.raises(sublance.SublanceError, match="`sublance fit` wrote"):
        stand.sensor.predict(LOG.filter(LAST), explain=True)
    with pytest.raises(sublance.SublanceError, match="`sublance fit` wrote"):
        stand.sensor.what_if({"Width (mm)": 10})
