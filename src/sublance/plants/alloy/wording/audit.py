"""The audit of a plant's recipes."""

from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined
from sublance.plants.alloy.wording.common import (
    Rows,
    Summary,
    in_currency,
    money,
    paragraphs,
)
from sublance.plants.alloy.wording.swap import swap_sentences, swap_table
from sublance.report.headline import Headline
from sublance.report.summary import aligned, number, percent, thousands

LOWER_NOTE = N_(
    "Aiming lower is apart from that, and only an estimate: the operators' own results, moved a "
    "quarter of the way to the lowest limit."
)


def audit_text(summary: Summary) -> str:
    return paragraphs(
        [joined([headline(summary).advice, cost_sentence(summary)]), *remarks(summary)],
        aligned(cheapest_table(summary)),
        [_(LOWER_NOTE), *aligned(lower_table(summary))] if summary["aiming_lower"] else [],
        [*summary["slips"], *summary["notes"]],
    )


def headline(summary: Summary) -> Headline:
    is_worth_it = summary["verdict"] == "better"
    meanings = {
        "cost": _("a heat is what the plant's additions cost"),
        "cheapest": _("a heat buys the same elements at the least"),
        "saving_a_heat": _("is the saving on a heat"),
        "saving_in_all": _("is the saving over all {heats:,} heats", heats=summary["heats"]),
    }
    return Headline(
        summary["verdict"],
        _("Worth trying on a few heats.") if is_worth_it else _("There is little to gain."),
        [(money(summary[key], summary), meaning) for key, meaning in meanings.items()],
    )


def cost_sentence(summary: Summary) -> str:
    return _(
        "Like for like, the cheapest recipes cost {share} less: {cheapest} a heat against the "
        "plant's {cost}.",
        share=percent(summary["saving"], 1),
        cheapest=money(summary["cheapest"], summary),
        cost=money(summary["cost"], summary),
    )


def remarks(summary: Summary) -> list[str]:
    lines = [swap_sentences(summary)]
    if summary["held"]:
        lines.append(
            _(
                "Held at the plant's own dose, for a doubtful price: {alloys}. If the list is "
                "right, the saving is {share}.",
                alloys=listing(summary["held"]),
                share=percent(summary["saving_if_prices_hold"], 1),
            )
        )
    if summary["left_out"]:
        lines.append(
            _(
                "Heats left out, for having no readable additions: {heats:,}.",
                heats=summary["left_out"],
            )
        )
    return lines


def cheapest_table(summary: Summary) -> Rows:
    return swap_table(summary, _("Cheapest, kg a heat"))


def lower_table(summary: Summary) -> Rows:
    saves = in_currency(_("Saves a heat"), summary)
    rows: Rows = [
        [_("Grade and element"), _("Points lower"), saves, _("Inside now"), _("Inside then")]
    ]
    for each in summary["aiming_lower"]:
        shares = [percent(each["inside_now"], 1), percent(each["inside_then"], 1)]
        name = f"{each['grade']} {each['element']}"
        rows.append([name, number(each["lower_by"], 2), thousands(each["saving"]), *shares])
    return rows
