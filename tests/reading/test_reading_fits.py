"""Files whose misreading would spoil a fit without a word."""

import numpy as np
import pytest

import sublance


@pytest.mark.parametrize(
    ("names", "target", "rmse"),
    [
        (["blow-time.csv"], "Temp", 2.3),
        (["drifted-lab.xlsx", "drifted-tags.csv"], "Si", 0.006),
        (["overlap-a.csv", "overlap-b.csv"], "Si", 0.006),
        (["merged-grade-fit.xlsx"], "Mn", 0.03),
    ],
)
def test_the_error_is_that_of_the_noise(shared, names, target, rmse):
    rows = sublance.fit([shared / "faults/files" / name for name in names], target=target).backtest
    assert np.sqrt(((rows["estimate"] - rows["lab"]) ** 2).mean()) < rmse
