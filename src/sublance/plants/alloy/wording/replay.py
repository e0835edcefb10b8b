"""The replay of advice beside what was added."""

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
from sublance.report.headline import ADVICE, Headline, in_unit
from sublance.report.summary import aligned, number, percent, thousands

ESTIMATE_NOTE = N_(
    "The advice was never added, so its rate is an estimate: each heat's own analysis, moved by "
    "the mass balance of the change. Try a new mix of alloys on a few heats first."
)
_CALIBRATION = {
    True: N_("The stated chances hold."),
    False: N_("The stated chances do not hold, so do not rely on them."),
    None: N_("Those are too few heats to tell whether the stated chances hold."),
}


def replay_text(summary: Summary) -> str:
    comparison = aligned(comparison_table(summary))
    if summary["scored_heats"]:
        comparison.append(_(ESTIMATE_NOTE))
    return paragraphs(
        [method_sentence(summary), joined([_advice(summary), verdict_sentences(summary)])],
        [chance_sentences(summary)],
        comparison,
        aligned(miss_table(summary)) if summary["usual_miss"] else [],
        aligned(grade_table(summary)) if len(summary["grades"]) > 1 else [],
        [swap_sentences(summary), *aligned(advised_table(summary))],
        remarks(summary),
    )


def method_sentence(summary: Summary) -> str:
    gaps = {
        "heats": summary["heats"],
        "first": summary["learned_from"],
        "every": summary["learned_every"],
    }
    if summary["planned"]:
        return _(
            "Each of {heats:,} later heats got the cheapest equal of its own recipe, from the "
            "heats before it: the first {first:,}, and then more, learned every {every} heats.",
            **gaps,
        )
    return _(
        "Each of {heats:,} later heats got advice from its window, from the heats before it: the "
        "first {first:,}, and then more, learned every {every} heats.",
        **gaps,
    )


def _advice(summary: Summary) -> str:
    if summary["verdict"] == "better":
        return _("Worth trying on a few heats.")
    return _(ADVICE[summary["verdict"]])


def verdict_sentences(summary: Summary) -> str:
    """What the verdict rests on: the cost, the chance of being on grade, and whether that holds."""
    saving, latest = summary["saving"] or 0, summary["latest_quarter"]["saving"] or 0
    gaps = {
        "share": percent(abs(saving), 1),
        "advised": money(summary["advised_cost"], summary),
        "cost": money(summary["cost"], summary),
    }
    if saving >= 0:
        sentences = [
            _(
                "Advice costs {share} less than what was added: {advised} a heat against {cost}.",
                **gaps,
            )
        ]
    else:
        sentences = [
            _(
                "Advice costs {share} more than what was added: {advised} a heat against {cost}.",
                **gaps,
            )
        ]
    share = percent(abs(latest), 1)
    if latest >= 0:
        sentences.append(
            _("On the latest quarter of these heats it costs {share} less.", share=share)
        )
    else:
        sentences.append(
            _("On the latest quarter of these heats it costs {share} more.", share=share)
        )
    if summary["scored_heats"]:
        sentences.append(
            _(
                "Its stated chance of being on grade is {advised}, against {own} for the "
                "operators' recipes.",
                advised=percent(summary["advised_chance"], 1),
                own=percent(summary["chance"], 1),
            )
        )
        sentences.append(
            _(
                "Going by the analyses, it would have met the grade on {advised} of the heats, "
                "where they met it on {own}.",
                advised=percent(summary["advised_on_grade_estimate"], 1),
                own=percent(summary["on_grade"], 1),
            )
        )
    return joined(sentences)


def chance_sentences(summary: Summary) -> str:
    if not summary["scored_heats"]:
        return _("No later heat has both a window and an analysis, so no chance could be checked.")
    checked = _(
        "The operators' own recipes were given {chance}, and were on grade on {share} of "
        "{heats:,} heats.",
        chance=percent(summary["chance"], 1),
        share=percent(summary["on_grade"], 1),
        heats=summary["scored_heats"],
    )
    return joined([checked, _(_CALIBRATION[summary["calibration"]["calibrated"]])])


def headline(summary: Summary) -> Headline:
    saving = summary["saving_a_heat"]
    if saving >= 0:
        found: list[tuple[str, str]] = [(money(saving, summary), _("is the saving on a heat"))]
    else:
        found = [(money(-saving, summary), _("is the extra cost of a heat"))]
    if summary["scored_heats"]:
        meaning = _(
            "of heats would be on grade, by estimate; the operators' were on {share}",
            share=percent(summary["on_grade"]),
        )
        found.append((percent(summary["advised_on_grade_estimate"]), meaning))
    for element, miss in summary["usual_miss"].items():
        meaning = _(
            "is the usual miss of the {element} that it expects; the operators end {miss} % from "
            "their aim",
            element=element,
            miss=number(miss["from_aim"], 2),
        )
        found.append((in_unit(miss["expected"], "%"), meaning))
    return Headline(summary["verdict"], _advice(summary), found)


def comparison_table(summary: Summary) -> Rows:
    cost = in_currency(_("Cost a heat"), summary)
    rows: Rows = [
        ["", _("Operators' recipes"), _("Advised recipes")],
        [_("Added a heat, kg"), thousands(summary["kg"]), thousands(summary["advised_kg"])],
        [cost, thousands(summary["cost"]), thousands(summary["advised_cost"])],
    ]
    if summary["scored_heats"]:
        chances = [percent(summary["chance"], 1), percent(summary["advised_chance"], 1)]
        estimate = _("{share} (estimate)", share=percent(summary["advised_on_grade_estimate"], 1))
        rows.append([_("Stated chance"), *chances])
        rows.append([_("On grade"), percent(summary["on_grade"], 1), estimate])
    return rows


def miss_table(summary: Summary) -> Rows:
    rows: Rows = [[_("Usual miss, %"), _("Expected against the lab"), _("Aim against the lab")]]
    for element, miss in summary["usual_miss"].items():
        rows.append([element, number(miss["expected"], 2), number(miss["from_aim"], 2)])
    return rows


def grade_table(summary: Summary) -> Rows:
    shares = {
        "saving": _("Saving"),
        "on_grade": _("On grade"),
        "chance": _("Stated for the operators"),
        "advised_chance": _("Stated for the advice"),
    }
    rows: Rows = [[_("Steel grade"), _("Heats"), *shares.values()]]
    for grade, each in summary["grades"].items():
        figures = [percent(each[key], 1) for key in shares]
        rows.append([grade or _("No grade"), thousands(each["heats"]), *figures])
    return rows


def advised_table(summary: Summary) -> Rows:
    return swap_table(summary, _("Advice, kg a heat"))


def remarks(summary: Summary) -> list[str]:
    refused: dict[str, list[str]] = {}
    for each in summary["left_out"]:
        refused.setdefault(each["reason"], []).append(each["heat"])
    lines = [
        _("Not counted: {heats}. {reason}", heats=listing(names), reason=reason)
        for reason, names in refused.items()
    ]
    if summary["planned"] and summary["expected_to_miss"]:
        lines.append(
            _(
                "Recipes that, as logged, were expected to miss the window: {count:,}. Advice "
                "mends those, and what that costs is counted.",
                count=summary["expected_to_miss"],
            )
        )
    if apart := summary["with_no_window"]:
        lines.append(
            _(
                "Further heats that have no window, and are not in the totals: {count:,}. For the "
                "same kilograms of each element, the saving there would be {share}.",
                count=apart["heats"],
                share=percent(apart["saving"] or 0, 1),
            )
        )
    if 0 < summary["scored_heats"] < summary["heats"]:
        lines.append(
            _(
                "Heats that lack an analysis, and count only in the costs: {count:,}.",
                count=summary["heats"] - summary["scored_heats"],
            )
        )
    return [*lines, *summary["slips"], *summary["notes"]]
