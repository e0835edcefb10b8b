"""What changes between the plant's recipes and others, in an audit or a replay."""

from sublance.base.errors import listing
from sublance.base.languages import _, joined
from sublance.plants.alloy.wording.common import Rows, Summary, kilograms, money

_VISIBLE_MOVE = 1e-4  # of a heat's cost
_MAIN_MOVE = 0.2  # of the largest change in an alloy's cost


def moved_alloys(summary: Summary) -> list[Summary]:
    """Those whose cost changes by enough to show, the largest fall first."""
    least = _VISIBLE_MOVE * summary["cost"]
    moved = [each for each in summary["alloys"] if abs(each["cost_change"]) > least]
    return sorted(moved, key=lambda each: each["cost_change"])


def swap_sentences(summary: Summary) -> str:
    if not (moved := moved_alloys(summary)):
        return _("No swap of alloys would save anything.")
    largest = max(abs(each["cost_change"]) for each in moved)
    main = [each for each in moved if abs(each["cost_change"]) >= _MAIN_MOVE * largest]
    less = [each["alloy"] for each in main if each["cost_change"] < 0][:3]
    more = [each["alloy"] for each in reversed(main) if each["cost_change"] > 0][:3]
    if more and less:
        change = _(
            "The main change is more {more} in place of {less}.",
            more=listing(more),
            less=listing(less),
        )
    elif more:
        change = _("The main change is more {more}.", more=listing(more))
    else:
        change = _("The main change is less {less}.", less=listing(less))
    gaps = {
        "a_heat": money(abs(summary["saving_a_heat"]), summary),
        "in_all": money(abs(summary["saving_in_all"]), summary),
        "heats": summary["heats"],
    }
    if summary["saving_a_heat"] >= 0:
        worth = _(
            "All the changes together save {a_heat} a heat, and {in_all} over these {heats:,} "
            "heats.",
            **gaps,
        )
    else:
        worth = _(
            "All the changes together cost {a_heat} a heat, and {in_all} over these {heats:,} "
            "heats.",
            **gaps,
        )
    return joined([change, worth])


def swap_table(summary: Summary, title: str) -> Rows:
    """Every alloy that either uses. `title` heads the column of the other recipes."""
    rows: Rows = [[_("Alloy"), _("Plant, kg a heat"), title]]
    for each in sorted(summary["alloys"], key=lambda each: each["cost_change"]):
        if each["used_kg"] or each["cheapest_kg"]:
            rows.append([each["alloy"], kilograms(each["used_kg"]), kilograms(each["cheapest_kg"])])
    return rows
