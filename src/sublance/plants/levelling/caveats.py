"""What a fit had to do without: roles that its configuration lacks, and dead instruments."""

from collections import Counter

import numpy as np

from sublance.base.errors import listing
from sublance.base.messages import worded
from sublance.engine.intake.good_coils import OFF_CENTRE
from sublance.engine.levelling.turns import FAULTS, remarks_in
from sublance.plants.levelling.bars import Bars
from sublance.plants.levelling.strips import Between

_CURVE_ROLES = ("centre_line", "deviation", "wedge", "off_centre")


def lacking_roles(bars: Bars) -> dict[str, str]:
    """By role, what it costs that the configuration names no column for it."""
    config, lacking = bars.config, {}
    if not config.names("roughing"):
        lacking["roughing"] = "nothing that the roughing mill measured goes into the presets"
        if late := config.names("finishing"):
            lacking["roughing"] += f". Move here any of these that come in time: {listing(late)}"
    if config.name("centre_line") and not config.name("position"):
        lacking["position"] = "points are taken as evenly spaced, and a missed head cannot be seen"
    if not config.name("deviation"):
        lacking["deviation"] = (
            "the stands are not rated, and nothing shows where the presets send the head between "
            "them"
        )
    if not config.name("time"):
        lacking["time"] = "the bars are taken in the file's order, and no pause can be seen"
    if not config.name("roll_change"):
        pause = bars.checks.roll_changes.pause
        signs = f"a pause of over {pause / 60:.0f} min, or " if np.isfinite(pause) else ""
        lacking["roll_change"] = f"only {signs}a jump in the outcomes shows a roll change"
    return lacking


def lacks_side(bars: Bars) -> bool:
    """Whether the off-centre is logged as a size, with no sign."""
    off_centre = bars.outcomes()[OFF_CENTRE]
    return not ((off_centre < 0).any() and (off_centre > 0).any())


def unused_tables(bars: Bars) -> list[str]:
    names = [name for role in (*_CURVE_ROLES, "preset") for name in bars.config.names(role)]
    return [table.name for table in bars.sources if not any(map(table.find, names))]


def dead_instruments(bars: Bars, between: Between) -> dict[str, int]:
    """For each fault, on how many bars it was found. What those showed was not learned."""
    faults = remarks_in(bars.stream.cells, FAULTS, len(bars))
    counts = Counter(worded([f]) for own in faults for f in own if f.code != "withheld:dead-gauge")
    for remark in bars.stream.declined.values():
        if remark.code == "not-selected:dead-gauge":
            counts.update(f"{name} is stuck, zero or blank" for name in remark.arguments[0])
    if bars.layout.joins:
        shapeless = np.isnan(bars.values(bars.measures)).all(axis=1)
        seen = [any("camera" in fault.code for fault in own) for own in faults]
        counts["no usable centre line"] = int(np.sum(shapeless & ~np.array(seen, bool)))
    for stand, count in between.dead.items():
        counts[f"the camera behind {stand} is dead or missed the head"] = count
    return dict(+counts)
