"""A replay in plain sentences, for the terminal and the report alike."""

from sublance.base.errors import listing
from sublance.plants.alloy.wording import Found, Rows, money, paragraphs, swap_lines, swap_sentence
from sublance.report.summary import aligned, percent

ESTIMATE_NOTE = (
    "The advice was never added, so its rate is an estimate: each heat's own analysis, moved by "
    "the mass balance of the change. Try a new mix of alloys on a few heats first."
)


def method_sentence(found: Found) -> str:
    advice = (
        "the cheapest equal of its own recipe" if found["planned"] else "advice from its window"
    )
    return (
        f"Each of {found['heats']:,} later heats got {advice}, from the heats before it: the first "
        f"{found['learned_from']:,}, and then more, learned every {found['learned_every']} heats."
    )


def cost_sentence(found: Found) -> str:
    ours, theirs = money(found["advised_cost"], found), money(found["cost"], found)
    return (
        f"Advice costs {_less(found)} than what was added: {ours} a heat against {theirs}. On the "
        f"latest quarter of these heats it costs {_less(found['latest_quarter'])}."
    )


def _less(figures: Found) -> str:
    saving = figures["saving"] or 0
    return f"{percent(abs(saving), 1)} {'less' if saving >= 0 else 'more'}"


def chance_sentence(found: Found) -> str:
    if not found["scored_heats"]:
        return "No later heat has both a window and an analysis, so no chance could be checked."
    verdicts = {
        True: "The stated chances hold.",
        False: "The stated chances do not hold, so do not rely on them.",
        None: "Those are too few heats to tell whether the stated chances hold.",
    }
    return (
        f"The operators' own recipes were given {percent(found['chance'], 1)}, and were on grade "
        f"on {percent(found['on_grade'], 1)} of {found['scored_heats']:,} heats. "
        f"{verdicts[found['calibration']['calibrated']]}"
    )


def comparison_table(found: Found) -> Rows:
    cost = f"Cost a heat, {found['currency']}".removesuffix(", ")
    rows = [
        ["", "Operators", "Advice"],
        ["Added a heat, kg", f"{found['kg']:,.0f}", f"{found['advised_kg']:,.0f}"],
        [cost, f"{found['cost']:,.0f}", f"{found['advised_cost']:,.0f}"],
    ]
    if found["scored_heats"]:
        estimate = percent(found["advised_on_grade_estimate"], 1)
        rows.append(
            ["Stated chance", *(percent(found[k], 1) for k in ("chance", "advised_chance"))]
        )
        rows.append(["On grade", percent(found["on_grade"], 1), f"{estimate} (estimate)"])
    return rows


def grade_table(found: Found) -> Rows:
    shares = ("saving", "on_grade", "chance", "advised_chance")
    return [["Grade", "Heats", "Saving", "On grade", "Stated", "Stated for advice"]] + [
        [grade or "None", f"{each['heats']:,}", *(percent(each[key], 1) for key in shares)]
        for grade, each in found["grades"].items()
    ]


def remarks(found: Found) -> list[str]:
    refused: dict[str, list[str]] = {}
    for each in found["left_out"]:
        refused.setdefault(each["reason"], []).append(each["heat"])
    lines = [f"Not counted: {listing(n)}. {why}" for why, n in refused.items()]
    if found["planned"] and found["expected_to_miss"]:
        lines.append(
            f"{found['expected_to_miss']:,} recipes, as logged, were expected to miss the window. "
            "Advice mends those, and what that costs is counted."
        )
    if apart := found["with_no_window"]:
        lines.append(
            f"{apart['heats']:,} more heats have no window, and are not in the totals. The same "
            f"kilograms of each element would have cost {_less(apart)} there."
        )
    if 0 < found["scored_heats"] < found["heats"]:
        unchecked = found["heats"] - found["scored_heats"]
        lines.append(f"{unchecked:,} heats lack an analysis, and count only in the costs.")
    return [*lines, *found["slips"], *found["notes"]]


def replay_text(found: Found) -> str:
    return paragraphs(
        [method_sentence(found), cost_sentence(found), chance_sentence(found)],
        [*aligned(comparison_table(found)), *([ESTIMATE_NOTE] if found["scored_heats"] else [])],
        aligned(grade_table(found)) if len(found["grades"]) > 1 else [],
        [swap_sentence(found), *swap_lines(found)],
        remarks(found),
    )
