"""The commands on a simulator that shares nothing with ours. With -s, the manual's figures show."""

import runpy
import shutil
import sysconfig

import pytest

pytestmark = pytest.mark.slow
PLANTS = {"as given": {}, "flat and noisy": {"wall_mv": 130.0, "noise_mv": 8.0}}


@pytest.mark.parametrize("seed", range(301, 306))
@pytest.mark.parametrize("plant", PLANTS)
def test_it_beats_plain_practice_on_somebody_elses_pots(shared, plant, seed, tmp_path):
    if not (simulator := shared / "second-plants" / "pots.py").exists():
        pytest.skip("the second simulator of a pot line is not among the shared files")
    command = shutil.which("sublance", path=sysconfig.get_path("scripts"))
    found = runpy.run_path(str(simulator))["judge"](command, tmp_path, seed, **PLANTS[plant])
    print(plant, seed, found)

    errors, ours, plain = found["rmse"], found["warnings"], found["slope_alarm"]
    assert errors["sublance"] <= 0.55 * errors["last_analysis"]
    assert errors["sublance"] < errors["pot_mean"]
    assert found["coverage"] > 0.85
    assert ours["caught"] > plain["caught"]
    assert ours["false_a_day"] <= plain["false_a_day"]
