"""Simulated plants whose tables and options are drawn at random."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from made_up import changed, plant, times

TRAINING, NEW = 130, 50
"""Samples, of all groups together."""
FAST = 4
"""Rows of fast tags to a sample."""
SHAPES = [
    *[("time", join) for join in ("two", "fast", "slow", None)],
    *[(clock, join) for clock in ("key", "time and key") for join in ("key", None)],
    ("none", None),
]
"""What orders the rows, and how the tags join the lab's table."""


@dataclass
class Case:
    """Each table has the column `at`: which sample a row comes by. It is dropped before use."""

    tables: list
    options: dict
    traits: set = field(default_factory=set)

    def between(self, start, stop):
        inside = pl.col("at").is_between(start, stop, closed="left")
        return [table.filter(inside).drop("at") for table in self.tables]

    @property
    def history(self):
        return self.between(0, TRAINING)

    @property
    def new(self):
        return self.between(TRAINING, TRAINING + NEW)


def generate(seed, clock=None):
    random, count = np.random.default_rng(seed), TRAINING + NEW

    def chance(share):
        return random.random() < share

    shapes = [shape for shape in SHAPES if clock in (None, shape[0])]
    (clock, join), groups = shapes[seed % len(shapes)], 2 if chance(0.35) else 1
    timed, keyed = "time" in clock, "key" in clock
    fast = FAST if join in ("fast", "two") else 1

    # A row for each group at each moment. The last row of every `fast` is a sample.
    steps = count * fast // groups
    rows = pl.concat(
        plant(steps, seed + 1000 * group).with_columns(
            time=times(steps, 60 // fast),
            step=pl.int_range(steps),
            pot=pl.lit(f"P{group}"),
            at=pl.int_range(steps) // fast * groups,
        )
        for group in range(groups)
    ).sort("step", "pot")
    size = rows.height
    rows = rows.with_columns(heat=pl.format("H{}", pl.int_range(size) + 900))
    rows = changed(rows, "a", random.integers(0, size, size // 30), np.nan)
    tags, lab, options = ["a", "b", "c"], ["y"], {}
    if chance(0.4):
        rows = changed(rows, "c", random.integers(0, size, size // 20), -999.0)
        options["missing"] = ["-999"]
    if chance(0.3):
        rows = rows.with_columns(grade=pl.Series(random.choice(["A", "B", "c 3"], size)))
        tags.append("grade")
    if chance(0.3):
        options["sums"] = {"ab": {"a": 2.0, "b": 0.1}}
    if chance(0.5):
        # A stop just where the history ends, and another later. The cell is blank between changes.
        first = TRAINING * fast - int(random.integers(1, 3)) * groups
        mode = np.full(size, "auto", object)
        mode[first : first + 5 * fast] = mode[first + 24 * fast : first + 27 * fast + 1] = "off"
        logged = (pl.col("mode") != pl.col("mode").shift().over("pot")).fill_null(True)
        often = pl.col("step") % 2 == 0
        rows = rows.with_columns(mode=pl.Series(mode.tolist()))
        rows = rows.with_columns(
            pl.when(logged | (often & (pl.col("mode") == "auto"))).then("mode")
        )
        options |= {"when": "Mode = auto", "ignore": ["mode"]}
        tags.append("mode")
    if chance(0.3):
        rows = rows.with_columns(s=2 * pl.col("y") + random.normal(0, 0.05, size))
        options["lab"], lab = ["s"], ["y", "s"]
    if chance(0.5):
        rows = changed(rows, "y", slice((TRAINING + 20) * fast, (TRAINING + 21) * fast), 4.5)
    if chance(0.4):
        rows = changed(rows, "y", np.flatnonzero(random.random(size) < 0.4), np.nan)
    if timed and chance(0.4):
        rows = rows.with_columns(pl.col("time").dt.replace_time_zone("Asia/Shanghai"))

    by_time = timed and chance(0.4)
    options["delay"] = f"{random.integers(1, 4)}h" if by_time else int(random.integers(1, 5))
    if chance(0.35):
        options["ahead"] = "2h" if by_time else 1 if groups > 1 else int(random.integers(1, 4))
    options |= {"key": "heat"} if keyed else {}
    options |= {"group": "pot"} if groups > 1 else {}

    labels = ["at", *["time"] * timed, *["heat"] * keyed, *["pot"] * (groups > 1)]
    samples = rows.filter(pl.col("step") % fast == fast - 1)
    if join is None:
        tables = [rows.select(*labels, *tags, *lab)]
    elif join == "two":  # The last of the tags, which may be the mode, has a table of its own.
        slower = rows.filter((pl.col("step") % 2 == 0) | pl.col(tags[-1]).is_first_distinct())
        tables = [samples.select(*labels, *lab), rows.select(*labels, *tags[:-1])]
        tables.append((rows if tags[-1] == "mode" else slower).select(*labels, tags[-1]))
    else:
        process = rows.filter(pl.col("step") % 2 == 0) if join == "slow" else rows
        tables = [samples.select(*labels, *lab), process.select(*labels, *tags)]
    return Case(
        tables,
        options,
        {clock, join, *options, *["offsets"] * (timed and bool(rows["time"].dtype.time_zone))},
    )
