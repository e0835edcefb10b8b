"""Made-up plants for the control room's tests, whose rows end at the present minute."""

import polars as pl
from live_plant import ending_now
from made_up import plant

POTS = ("P1", "P2", "P3", "P4")
POT_HISTORY = 4 * 60


def pot_line(hours):
    """Four pots with a row each hour: 60 to fit on, and then so many more."""
    own = [plant(60 + hours, seed, minutes=60) for seed in range(len(POTS))]
    frames = [frame.with_columns(pot=pl.lit(pot)) for frame, pot in zip(own, POTS, strict=True)]
    return ending_now(pl.concat(frames).sort("time", "pot"))
