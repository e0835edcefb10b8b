"""Columns that the plant would not have had before the result are no inputs by default."""

import numpy as np
import polars as pl
import pytest
from made_up import job_of, plant, times

from sublance import SublanceError

N = 300


def analyses(names, level=0.3):
    random = np.random.default_rng(0)
    shared = random.normal(size=N)
    return pl.DataFrame(
        {name: level * (1 + 0.1 * shared + 0.1 * random.normal(size=N)) for name in names}
    )


@pytest.mark.parametrize(
    ("target", "same_sample", "known"),
    [
        ("Si", ["S", "Mn"], ["Blast", "Coal"]),
        ("S_Final", ["C_Final", "Temp_Final"], ["S_Initial", "C_Initial", "Argon"]),
        ("终点C", ["终点Mn", "终点温度"], ["铁水Si", "氧耗"]),
        ("S последняя", ["Mn последняя"], ["S первая", "Аргон"]),
        ("Tensile strength", ["Yield strength", "Elongation"], ["C", "Mn", "Coiling temp"]),
        ("抗拉强度", ["屈服强度", "伸长率"], ["C", "卷取温度"]),
        ("Предел прочности", ["Предел текучести"], ["C", "Mn"]),
    ],
)
def test_columns_of_the_same_sample_come_with_the_result(target, same_sample, known):
    spec = job_of(analyses([target, *same_sample, *known]), target=target).spec
    assert (spec.lab_columns, spec.inputs) == (same_sample, known)


def test_inputs_overrules_the_names():
    assert job_of(analyses(["Si", "S", "Blast"]), target="Si", inputs=["S"]).spec.inputs == ["S"]


def test_a_pressure_is_no_phosphorus():
    frame = analyses(["Si", "P"]).with_columns(pl.col("P") * 1000)
    assert job_of(frame, target="Si").spec.inputs == ["P"]


@pytest.mark.parametrize(
    "derived",
    [
        (pl.col("Before") - pl.col("y")) / pl.col("Before"),
        pl.col("Before") - pl.col("y"),
        pl.col("y") * pl.col("Before") / pl.col("a"),
    ],
)
def test_a_column_that_gives_the_target_back_is_left_out_and_named(derived):
    before = np.random.default_rng(1).uniform(0.8, 1.6, N)
    frame = plant(N).with_columns(pl.col("y").round(3), Before=before)
    frame = frame.with_columns(Removal=derived.round(5))
    job = job_of(frame)
    assert "rounding" in job.left_out["Removal"]
    assert job.spec.inputs == ["a", "b", "c", "Before"]
    assert "Removal" in job_of(frame, inputs=["Removal", "Before"]).spec.inputs


def test_a_close_but_honest_relation_keeps_its_inputs():
    frame = plant(N, noise=0.004).with_columns(pl.col("y").round(3))
    assert job_of(frame).spec.inputs == ["a", "b", "c"]


def test_patterns_name_columns_and_a_name_wins_over_them():
    frame = analyses(["y", "a_late", "b_late", "old 1", "old 2", "c"])
    spec = job_of(frame, lab=["*_LATE"], ignore=["old ?", "b_late"]).spec
    assert (spec.lab_columns, spec.inputs) == (["a_late"], ["c"])
    with pytest.raises(SublanceError, match="fits the pattern"):
        job_of(frame, lab=["*_final"])


def test_the_window_of_rare_samples_is_chosen_on_the_training_rows():
    random, hours = np.random.default_rng(0), 168 * 80
    tags = pl.DataFrame({"time": times(hours, 60), "a": random.normal(size=hours)})
    lab = tags.select("time", y=pl.col("a").rolling_mean(6) + 0.05 * random.normal(size=hours))
    assert job_of([lab[167::168], tags]).spec.joins[0].window == 6 * 3600
