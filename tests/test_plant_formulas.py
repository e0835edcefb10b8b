"""A role of any plant may name a formula, which is worked out again for new files."""

import polars as pl
import pytest
from made_up import numbers
from numpy.testing import assert_allclose

import sublance
from sublance.plants import alloy, alumina, levelling, silicon, thickness
from sublance.plants.alloy.demo import ALLOYS, Shop, shop_config
from sublance.plants.alumina.simulator import simulate_line
from sublance.plants.draft import as_toml
from sublance.plants.levelling.demo import SimulatedMill, split
from sublance.plants.silicon.simulator import simulate_furnace
from sublance.plants.thickness.simulator import simulate_stand


def furnace():
    casts = simulate_furnace(210)
    return silicon, [casts[:200]], [casts[200:]], "Blast (m3/min)"


def shop():
    heats = Shop(130, 0).table()
    return alloy, [heats[:120]], [heats[120:]], "steel_kg"


def mill():
    old, new = split(SimulatedMill(230, seed=1), 220)
    return levelling, list(old.values()), list(new.values()), "R2 force difference (kN)"


def stand():
    log, last = simulate_stand(2, 1, seed=3), pl.col("Coil") == pl.col("Coil").last()
    return thickness, [log.filter(~last)], [log.filter(last)], "Roll force (kN)"


def pots():
    _, log, analyses, _ = simulate_line(pots=3, days=4, seed=1, step_minutes=4)
    return alumina, [log[:-60], analyses[:-3]], [log[-60:]], "Voltage (V)"


def halved(tables, column):
    half = (pl.col(column) / 2).alias("Half")
    return [t.with_columns(half).drop(column) if column in t.columns else t for t in tables]


def by_hand(tables, column):
    """With the column where a formula would put it."""
    whole = (2 * pl.col("Half")).alias(column)
    return [t.with_columns(whole) if "Half" in t.columns else t for t in halved(tables, column)]


@pytest.mark.slow
@pytest.mark.parametrize("case", [furnace, shop, mill, stand, pots])
def test_a_plant_takes_a_formula_as_it_does_a_column(case, tmp_path):
    plant, old, new, column = case()
    more, config, folder = [], tmp_path / "plant.toml", tmp_path / "plain"
    if plant is alloy:
        more = [ALLOYS]
        config.write_text(as_toml(shop_config(), alloy.config.SCHEMA), "utf-8")
    plant.fit(by_hand(old, column), *more, config if more else None).save(folder)
    expected = sublance.load(folder).predict(by_hand(new, column))

    (written,) = folder.glob("*.toml")
    text = written.read_text("utf-8").replace("formulas = []", "")
    config.write_text(f'formulas = ["{column} = 2 * Half"]\n{text}', "utf-8")
    plant.fit(halved(old, column), *more, config).save(tmp_path / "formula")
    rows = sublance.load(tmp_path / "formula").predict(halved(new, column))
    assert rows["estimate"].is_finite().any()
    assert_allclose(numbers(rows), numbers(expected), rtol=1e-6)
