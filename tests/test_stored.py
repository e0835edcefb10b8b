"""Sensor files of every released format, fitted on simulated rows. They are never made again."""

from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose

import sublance

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.sensor")), ids=lambda path: path.stem)
def test_a_stored_sensor_gives_the_estimates_that_it_gave(path):
    rows = pl.read_csv(path.parent / "simulated-rows.csv")
    estimates = sublance.load(path).predict(rows.select("time", "a", "b", "c", "y"))
    assert_allclose(estimates["estimate"], rows[path.stem], rtol=1e-6)
