"""The levelling application, on the simulated mill and on curves with known answers."""

import json
import tomllib

import numpy as np
import polars as pl
import pytest
import simulated_mill
from made_up import call
from numpy.testing import assert_allclose, assert_array_equal
from plant_reports import assert_is_translated, cards_of, checked_page, words_of_report

import sublance
from sublance.base.languages import in_english, in_language
from sublance.engine.intake.curves import CAMBER, HEAD_DEVIATION, CurveColumns, HeadShape
from sublance.engine.outputs.applicability import ApplicabilityDomain
from sublance.io.reading import read_tables
from sublance.plants import levelling
from sublance.plants.draft import as_toml
from sublance.plants.levelling.config import SCHEMA, draft
from sublance.plants.levelling.demo import play_back, split
from sublance.plants.levelling.simulator import FREEDOM, SimulatedMill

OLD, NEW = split(SimulatedMill(640, seed=1), 600)
HISTORY, BARS = list(OLD.values()), list(NEW.values())


@pytest.fixture(scope="module")
def mill():
    return levelling.fit(HISTORY)


def configured(folder, tables, columns=(), **settings):
    document = draft(read_tables(tables))
    document["columns"] |= dict(columns)
    document["settings"] |= settings
    (folder / "mill.toml").write_text(as_toml(document, SCHEMA), "utf-8")
    return folder / "mill.toml"


def true_authority(simulated):
    """By nudging each preset in the simulator."""
    found, before = {}, simulated.thread().head_mm
    for stand in range(4):
        nudged = simulated.thread({f"F{stand + 1}": simulated.presets[stand] + 0.01})
        found[f"F{stand + 1}"] = 100 * np.mean(nudged.head_mm[stand] - before[stand])
    return found


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_it_finds_the_drivers_and_the_stands_and_its_presets_steer_better(seed):
    simulated = SimulatedMill(2800, seed)
    old, new = split(simulated, 2500)
    mill = levelling.fit(list(old.values()))
    early = mill.config.names("roughing") + mill.config.names("setup")
    assert (len(mill.config.names("roughing")), len(early + mill.config.names("finishing"))) == (
        18,
        49,
    )

    planted = {CAMBER, HEAD_DEVIATION, "R2 force difference (kN)", "R2 gap difference (mm)"}
    assert set(mill.findings.screening["F1"].preset.kept[:4]) == planted
    for stand, found in mill.findings.screening.items():
        during = {f"{stand} force difference (kN)", f"{stand} looper tension difference (kN)"}
        assert set(found.applied.kept[:2]) == during
    for strategy in mill.findings.strategies:
        assert set(strategy.inputs) <= {CAMBER, HEAD_DEVIATION, *early}

    assert list(mill.findings.authority) == ["F1", "F2", "F3", "F4"]
    for stand, truth in true_authority(simulated).items():
        assert mill.findings.authority[stand].head == pytest.approx(truth, abs=2)

    presets = mill.preset(list(new.values()))
    assert (presets["status"] == "withheld").mean() < 0.06
    for operators, ours in play_back(simulated, presets).values():
        assert ours < 0.9 * operators


@pytest.mark.parametrize(
    ("second", "stands"),
    [pytest.param(0.01, ["F1", "F3"], marks=pytest.mark.slow), (0.06, ["F1", "F2"])],
)
def test_the_earliest_stands_that_can_steer_are_preset_and_not_the_strongest(second, stands):
    simulated = SimulatedMill(400, freedom=(0.1, second, 0.15, *FREEDOM[3:]))
    mill, truth = levelling.fit(list(simulated.tables().values())), true_authority(simulated)
    assert list(mill.findings.authority)[:2] == sorted(truth, key=truth.get)[:1:-1] == ["F3", "F1"]
    assert mill.stands == stands


def test_a_hook_is_measured_alike_on_a_skewed_bar_and_on_the_longer_strip():
    along = np.linspace(0, 1, 201)
    offset = -30 * np.clip(1 - along / 0.2, 0, 1) ** 2 + 5 + 10 * along
    offset[20] += 300  # steam
    offset[100:104] = -9999  # a logger's code
    shape = HeadShape(CurveColumns("y", 1.0, "x"), head=0.2)
    for points in ({"x": 60 * along, "y": offset}, {"x": 7 + 240 * along[::-1], "y": offset[::-1]}):
        camber, deviation = shape.of(points)[:2]
        assert camber == pytest.approx(-30, abs=0.01)
        assert deviation == pytest.approx(-10 + 6, abs=0.3)
    assert shape.of({"x": along[:7], "y": offset[:7]}) is None


def test_a_short_history_shows_the_same_drivers_and_authority(mill):
    assert {CAMBER, HEAD_DEVIATION} <= set(mill.findings.screening["F1"].preset.kept[:4])
    for stand, truth in true_authority(SimulatedMill(640, seed=1)).items():
        assert mill.findings.authority[stand].head == pytest.approx(truth, abs=2)


def test_the_selection_and_the_scores_agree_with_a_count_by_hand(mill):
    coils, summary = OLD["coils"], mill.summary
    wedge, off_centre = summary["limits"].values()
    good = (pl.col("F7 wedge (um)").abs() <= wedge) & (
        pl.col("F7 off-centre (mm)").abs() <= off_centre
    )
    tested = coils[480:].filter(good)["F2 levelling preset (mm)"].to_numpy()
    assert summary["good"] == {"training": coils[:480].filter(good).height, "test": len(tested)}
    strategy = next(each for each in mill.findings.strategies if each.name == "F2 from camber")
    estimates = strategy.tested.rows().drop_nulls("lab")["estimate"].to_numpy()
    found = summary["strategies"]["F2 from camber"]
    assert found["mse_mm2"] == pytest.approx(np.mean((estimates - tested) ** 2))
    assert found["r"] == pytest.approx(np.corrcoef(estimates, tested)[0, 1])
    assert len(summary["strategies"]) == 4


def test_a_bars_own_preset_and_outcome_do_not_reach_its_preset(mill):
    tables = SimulatedMill(640, seed=1).tables()
    rolled = mill.preset([tables["coils"][600:601], tables["centre-lines"]])
    assert rolled.equals(mill.preset([BARS[0][:1], BARS[1]]))


@pytest.mark.slow
def test_the_test_bars_choose_nothing(mill):
    late = pl.int_range(600) >= 480
    names = pl.col("^(F\\d.*|R2.*)$")
    other = levelling.fit([OLD["coils"].with_columns(names * (1 + 0.5 * late)), HISTORY[1]])
    assert other.limits == mill.limits
    assert other.summary["screening"] == mill.summary["screening"]
    assert [s.svr.best_params_ for s in other.findings.strategies] == [
        s.svr.best_params_ for s in mill.findings.strategies
    ]


def test_a_bar_unlike_any_seen_gets_no_preset(mill):
    bars, lines = BARS[0][:4], BARS[1]
    row = pl.int_range(4)
    bars = bars.with_columns(pl.col("R2 exit width (mm)") + 900 * (row == 0))
    lines = lines.filter(pl.col("Coil") != bars["Coil"][1]).with_columns(
        pl.col("Centre-line offset (mm)") + 200 * (pl.col("Coil") == bars["Coil"][2])
    )
    presets = mill.preset([bars, lines]).filter(stand="F1")
    assert presets["status"].to_list() == ["withheld"] * 3 + ["ok"]
    assert presets["preset"].is_null().to_list() == [True] * 3 + [False]
    for reason, words in zip(
        presets["reason"], ["R2 exit width", "missing", "outside"], strict=False
    ):
        assert words in reason


def test_usual_values_in_an_unseen_combination_are_withheld():
    along = np.random.default_rng(0).normal(size=300)
    values = np.column_stack([along, along + 0.1 * np.sin(np.arange(300))])
    known = ApplicabilityDomain.of(["a", "b"], values, ["a", "b"], along)
    bars = np.array([[1.5, 1.5], [1.5, -1.5]])
    assert not known.out_of_range(bars).any()
    assert known.unlike_good_coils(bars).tolist() == [False, True]


def test_presets_keep_the_mills_unit_sign_limits_and_step(tmp_path):
    coils, lines = simulated_mill.HISTORY
    unrolled = simulated_mill.COILS.drop(pl.selectors.contains("levelling", "F7"))
    bars = [unrolled, simulated_mill.LINES]
    ours = simulated_mill.fitted_mill().preset(bars)["preset"].to_numpy()
    coils = coils.with_columns(pl.col("^.*preset.*$") * -1000)
    tables = [coils.rename(lambda name: name.replace("preset (mm)", "preset (um)")), lines]
    config = configured(
        tmp_path, tables, limits_mm=[-0.62, 0.7], step_mm=0.05, positive_opens="operator"
    )
    presets = levelling.fit(tables, config).preset(bars)
    theirs = presets["preset"].to_numpy()
    assert_allclose(theirs, np.clip(-1000 * ours, -600, 700), atol=35)
    assert set(theirs[np.isfinite(theirs)] % 50) == {0}
    assert set(presets.filter(pl.col("preset") < 0)["opens"]) == {"drive"}
    assert set(presets.filter(status="limited")["preset"]) == {-600, 700}


@pytest.mark.parametrize(
    "names",
    [
        [
            "卷号",
            "F1预摆调平值",
            "F2预摆调平值",
            "F7出口楔形",
            "F7出口跑偏",
            "R2轧制力差",
            "F1轧制力差",
            "位置",
            "中心线偏移",
        ],
        pytest.param(
            [
                "Рулон",
                "Уставка перекоса F1",
                "Уставка перекоса F2",
                "Клин F7",
                "F7 смещение",
                "R2 разность усилий",
                "F1 разность усилий",
                "Позиция",
                "Осевая линия",
            ],
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_mill_in_its_own_language_from_init_to_predict(names, tmp_path):
    english = ["Coil", "F1 levelling preset (mm)", "F2 levelling preset (mm)", "F7 wedge (um)"]
    english += ["F7 off-centre (mm)", "R2 force difference (kN)", "F1 force difference (kN)"]
    own = dict(zip([*english, "Position (m)", "Centre-line offset (mm)"], names, strict=True))
    for name, table in (OLD | NEW).items():
        kept = table.select(n for n in own if n in table.columns)
        kept.rename(own, strict=False).write_csv(tmp_path / f"{name}.csv")
    files, new = ["coils.csv", "centre-lines.csv"], ["new-bars.csv", "new-centre-lines.csv"]
    call(tmp_path, "levelling", "init", *files)
    columns = tomllib.loads((tmp_path / "levelling.toml").read_text("utf-8"))["columns"]
    assert (columns["roughing"], columns["finishing"]) == ([names[5]], [names[6]])
    fitted = call(tmp_path, "levelling", "fit", *files, "--config", "levelling.toml", "--json")
    assert json.loads(fitted.stdout)["stands"] == ["F1", "F2"]

    mill = levelling.load(tmp_path / "levelling")
    call(tmp_path, "levelling", "prepare", "levelling", *new, "--out", "bars.csv")
    sensor = sublance.load(tmp_path / "levelling")
    presets = mill.preset([tmp_path / name for name in new]).filter(stand="F1")
    ok = (presets["status"] == "ok").to_numpy()
    assert ok.sum() > 30
    estimates = sensor.predict(tmp_path / "bars.csv")["estimate"].to_numpy()
    assert_array_equal(presets["preset"].to_numpy()[ok], estimates[ok])


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"setup": ["F7 wedge (um)"]}, {}, "two roles"),
        ({"roughing": ["R2 forse"]}, {}, "no column 'R2 forse'"),
        ({"centre_line": None}, {}, "needs the bar's shape"),
        ({}, {"stands": ["F9"]}, "F9"),
        ({}, {"wedge_limit_um": 0.1}, "wider limits"),
        ({}, {"limits_mm": [0.01, 0.02], "step_mm": 0.05}, "no whole step"),
    ],
)
def test_a_bad_configuration_is_explained(columns, settings, message, tmp_path):
    with pytest.raises(sublance.SublanceError, match=message):
        levelling.fit(HISTORY[:2], configured(tmp_path, HISTORY[:2], columns, **settings))


def test_tables_that_do_not_fit_are_explained(mill):
    with pytest.raises(sublance.SublanceError, match="name their coils alike"):
        levelling.fit([HISTORY[0], BARS[1]])
    undated = BARS[0].with_columns(pl.when(pl.int_range(40) != 3).then("Time"))
    with pytest.raises(sublance.SublanceError, match="1 bar has no time"):
        mill.preset([undated, BARS[1]])


def test_the_report_opens_with_the_usual_off_centre_beside_the_crews(mill, tmp_path):
    words = words_of_report(mill, tmp_path)
    for part in ("Simulated data.", "Worth using.", "As rolled", "On simulated mills"):
        assert part in words
    cards, by_hand = cards_of(words), OLD["coils"][480:]["F7 off-centre (mm)"].abs().mean()
    crews = cards["is how far off centre it usually ran under the crews"]
    ours = cards["is how far off centre a head would usually run under these presets"]
    assert crews == pytest.approx(by_hand, abs=0.15)
    ratio = mill.summary["against_the_crews"]["steer"]["off_centre_mm"]
    assert ratio["low"] < ours / crews < ratio["high"]


def test_the_report_is_translated_labelled_and_fits_on_paper(mill, open_report, tmp_path):
    assert_is_translated(mill, tmp_path, OLD["coils"].columns)
    checked_page(mill, tmp_path, open_report, charts=15)


def test_so_is_the_report_on_a_trial_in_shadow(mill, open_report, tmp_path):
    tables = SimulatedMill(640, seed=1).tables()
    trial = mill.shadow([tables["coils"][600:], tables["centre-lines"]])
    assert_is_translated(trial, tmp_path, OLD["coils"].columns)
    checked_page(trial, tmp_path, open_report, charts=4)


def test_the_summary_is_the_same_in_every_language(mill):
    with in_language("zh"):
        summary = in_english(mill.summary)
    assert summary["dead_instruments"]
    assert summary == mill.summary


def test_a_stand_that_was_not_limited_has_no_reason_in_any_language(mill, tmp_path):
    mill.save(tmp_path)
    simulated_mill.limit(tmp_path, 0.2)
    with in_language("zh"):
        rows = levelling.load(tmp_path).preset(BARS)
    one_limited = (pl.col("status") == "limited").sum().over("Coil") == 1
    assert set(rows.filter(one_limited, status="ok")["reason"]) == {""}


def test_a_mill_says_that_it_cannot_explain_its_presets(mill):
    sensor = sublance.SoftSensor(mill.application)
    with pytest.raises(sublance.SublanceError, match="`sublance fit` wrote"):
        sensor.predict(BARS, explain=True)
    with pytest.raises(sublance.SublanceError, match="`sublance fit` wrote"):
        sensor.what_if({"R2 gap (mm)": 1})


def test_two_bars_with_the_same_time_each_get_their_own_presets(mill):
    bars, lines = BARS[0][:2], BARS[1]
    tied = bars.with_columns(pl.col("Time").first())
    presets = [
        mill.preset([rows, lines]).sort("Coil", "stand")["preset"]
        for rows in (bars, tied.reverse())
    ]
    assert presets[0].n_unique() == 4
    assert_array_equal(*presets)
