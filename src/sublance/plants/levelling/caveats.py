"""What a fit had to do without: a side to the off-centre, tables with no role, dead instruments."""

from collections import Counter

import numpy as np

from sublance.base.languages import _, ngettext
from sublance.base.messages import worded
from sublance.engine.intake.good_coils import OFF_CENTRE
from sublance.engine.levelling.turns import FAULTS, remarks_in
from sublance.plants.levelling.bars import Bars
from sublance.plants.levelling.strips import Between

_CURVE_ROLES = ("centre_line", "deviation", "wedge", "off_centre")


def alarm_note(bars: int) -> str:
    return ngettext(
        "The alarm that the bars have gone bad was on for {count:,} bar.",
        "The alarm that the bars have gone bad was on for {count:,} bars.",
        bars,
    )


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
    found = Counter(fault for own in faults for fault in own if fault.code != "withheld:dead-gauge")
    counts = Counter[str]({worded([fault]): count for fault, count in found.items()})
    for remark in bars.stream.declined.values():
        if remark.code == "not-selected:dead-gauge":
            for name in remark.arguments[0]:
                counts[_("{column} is stuck, zero or blank", column=name)] += 1
    if bars.layout.joins:
        shapeless = np.isnan(bars.values(bars.measures)).all(axis=1)
        seen = [any("camera" in fault.code for fault in own) for own in faults]
        counts[_("no usable centre line")] = int(np.sum(shapeless & ~np.array(seen, bool)))
    for stand, count in between.dead.items():
        counts[_("the camera behind {stand} is dead or missed the head", stand=stand)] = count
    return {fault: count for fault, count in counts.items() if count}
