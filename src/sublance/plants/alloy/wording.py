"""Advice, fits and audits in plain sentences, for the terminal and the reports alike."""

from typing import Any

import numpy as np
import polars as pl

from sublance.base.errors import listing
from sublance.plants.alloy.elements import spelled
from sublance.report.summary import aligned, number, percent

Rows = list[list[str]]
Found = dict[str, Any]
_MAIN_MOVE = 0.2  # of the largest change in an alloy's cost


def paragraphs(*parts: list[str]) -> str:
    return "\n\n".join("\n".join(part) for part in parts if part)


def _chance(share: float | None) -> str:
    return "over 99.9 %" if share and share >= 0.9995 else percent(share, 1)


def _window(limits: list[float | None] | None) -> str:
    low, high = limits or (0, None)
    if high is not None:
        return f"{low:g} to {high:g}"
    return f"{low:g} or more" if low else "-"


def money(amount: float, found: Found) -> str:
    return f"{amount:,.0f} {found['currency']}".rstrip()


def advice_text(advice: Found) -> str:
    weight = f"{advice['final_steel_kg']:,.0f} kg"
    basis = (
        f"The additions bring the steel to {weight}."
        if advice["weight"] == "tapped"
        else f"The {weight} of steel include the additions."
    )
    limits = [
        f"  {each['limit']} ({each['value']:,g} {each['unit']}): {number(each['saving'], 3)} for "
        f"{each['eased_by']:g} {'kg' if each['unit'] == 'kg' else 'point'}"
        for each in advice["binding"]
    ]
    return paragraphs(
        over_limit_lines(advice),
        [*_recipe_lines(advice), f"{_cost_sentence(advice)} {basis}"],
        aligned(_chemistry_table(advice)) if advice["chemistry"] else [],
        [*_chance_lines(advice), *_yield_lines(advice)],
        ["The limits that bind, and what easing each would save:", *limits] if limits else [],
        [*advice["slips"], *advice["notes"]],
    )


def over_limit_lines(advice: Found) -> list[str]:
    return [
        f"Off grade: {spelled(name)} is over its limit of "
        f"{advice['chemistry'][name]['window'][1]:g} % before anything is added, and no alloy "
        "takes it out. This recipe is for the other elements."
        for name in advice["over_limit"]
    ]


def _recipe_lines(advice: Found) -> list[str]:
    # The weight comes first, since Chinese names are too wide to align.
    recipe = advice["additions_kg"]
    if not advice["planned"]:
        return [f"{kg:>10,.1f} kg  {name}" for name, kg in recipe.items() if kg] or ["Add nothing."]
    plan = advice["planned"]["additions_kg"]
    used = [name for name in recipe if recipe[name] or plan[name]]
    lines = [f"{plan[name]:>10,.1f} {recipe[name]:>10,.1f} kg  {name}" for name in used]
    return [f"{'Planned':>10} {'Advised':>10}", *lines]


def _cost_sentence(advice: Found) -> str:
    cost, saving = f"Cost: {advice['cost']:,.2f}", advice["saving"]
    if saving is None:
        return f"{cost}."
    if advice["additions_kg"] == advice["planned"]["additions_kg"]:
        return f"{cost}. Keep to the plan: no cheaper equal was found."
    share = f" ({percent(abs(saving) / whole, 1)})" if (whole := advice["planned"]["cost"]) else ""
    return f"{cost}, which is {abs(saving):,.2f}{share} {'less' if saving >= 0 else 'more'}."


def _chemistry_table(advice: Found) -> Rows:
    chemistry = advice["chemistry"]
    columns = {"Per cent": list(chemistry)}
    if advice["planned"]:
        planned = advice["planned"]["chemistry"].values()
        columns["Planned"] = [f"{each['estimate']:.3f}" for each in planned]
    rows = chemistry.values()
    columns["Expected"] = [f"{each['estimate']:.3f}" for each in rows]
    if any(each["aim"] is not None for each in rows):
        columns["Aim"] = ["-" if each["aim"] is None else f"{each['aim']:g}" for each in rows]
    columns["Window"] = [_window(each["window"]) for each in rows]
    if advice["chance_asked"] is not None:  # Or else everything was exact, so there is no band.
        columns["90 % band"] = [f"{each['low']:.3f} to {each['high']:.3f}" for each in rows]
        columns["Inside"] = [_chance(each["chance"]) for each in rows]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _chance_lines(advice: Found) -> list[str]:
    plan, own = advice["planned"], advice["plant_on_grade"]
    if advice["chance"] is None:
        return ["There is no window, so no chance is stated."]
    if advice["chance_asked"] is None:
        return ["Yields and weight were given as exact, so this recipe keeps no margin."]
    line = f"Chance of being on grade: {_chance(advice['chance'])}"
    if advice["over_limit"]:
        line += f", and of meeting the other limits: {_chance(advice['chance_of_others'])}"
    if not advice["is_equal"]:
        line += f", for {100 * advice['chance_asked']:g} % asked"
    lines = [f"{line}."]
    if advice["centred"] and not advice["is_equal"]:
        lines[0] += " That cannot be reached, so this is the centred recipe."
    if plan:
        lines[0] += f" The plan has {_chance(plan['chance'])}."
    if own is not None:
        lines.append(f"The operators' own heats were inside on {percent(own, 1)}.")
        if advice["centred"] and own > advice["chance"] and not (plan or advice["over_limit"]):
            lines[-1] += " They see more than the record holds: give their recipe as --planned."
    elif advice["centred"]:
        lines.append("The plant's own on-grade rate needs fitted heats of this grade.")
    return lines


def _yield_lines(advice: Found) -> list[str]:
    common = [f"{e} {mean:.3f}" for e, (mean, _) in advice["yields"].items() if mean != 1]
    own = [
        f"{element} {share:.3f} from {alloy}"
        for alloy, shares in advice["alloy_yields"].items()
        for element, share in shares.items()
    ]
    return [f"Yields: {', '.join([*common, *own])}."] if common or own else []


def yields_text(rows: pl.DataFrame) -> str:
    lines = []
    for element in rows.columns[1:-2]:
        values = rows[element].drop_nulls().to_numpy()
        lines.append(
            f"{element}: median yield {np.median(values):.3f} on {len(values):,} of "
            f"{rows.height:,} heats; {np.sum(values > 1):,} are over 1."
        )
    impossible, doubtful = (int((rows["flag"] == f).sum()) for f in ("impossible", "doubtful"))
    return "\n".join([*lines, f"Flagged: {impossible:,} impossible, {doubtful:,} doubtful."])


def score_table(found: Found) -> Rows:
    rows = [["RMSE", "Final, %", "Yield", "10-fold final", "10-fold yield", "Against the mean"]]
    for title, each in found["scores"].items():
        errors = [
            number(source.get(key), 3)
            for source in (each, each["ten_fold"] or {})
            for key in ("final_rmse", "yield_rmse")
        ]
        gain = each["gain_over_mean"]
        worse = gain and gain["high"] < 0
        verdict = "worse" if worse else each["verdict"].replace("-", " ")
        rows.append([title, *errors, "-" if gain and not gain["value"] else verdict])
    return rows


def verdict_sentence(element: str, found: Found) -> str:
    scores, name = found["scores"], spelled(element)
    if any(each["verdict"] == "too-little-data" for each in scores.values()):
        return f"{found['test_heats']} test heats are too few to judge the estimates of {name}."
    better = {
        t: s["gain_over_mean"]["value"] for t, s in scores.items() if s["verdict"] == "better"
    }
    if not better:
        return (
            f"Nothing is shown to beat the grade's mean for final {name}, on the latest "
            f"{found['test_heats']:,} heats."
        )
    gains = listing([f"{title} by {percent(gain)}" for title, gain in better.items()])
    return (
        f"For final {name}, on the latest {found['test_heats']:,} heats, the grade's mean is "
        f"beaten: {gains}."
    )


def driver_sentences(element: str, found: Found) -> list[str]:
    share, slope, usual = found["arithmetic_share"], found["dose_slope"], found["median_yield"]
    named = [
        f"{each['name']} (r {each['r']:+.2f}{', in its formula' if each['in_formula'] else ''})"
        for each in found["drivers"][:4]
    ]
    lines = [f"The yield moves most with: {listing(named)}."] if named else []
    if share is not None and share > 0.5:
        lines.append(
            f"{percent(share)} of its variance is arithmetic: it would be there had every heat "
            "ended on its grade's mean. So judge a model on final chemistry, not on yield."
        )
    if slope is not None and slope < usual / 2:
        lines.append(
            f"A point more of added {element} went with {slope:+.3f} in the steel, where the mass "
            f"balance says {usual:+.2f}: the operators compensate. Never choose a dose by a sensor."
        )
    return lines


TEST_NOTE = (
    "The first two columns test the latest heats in time order. The 10-fold ones are the paper's "
    "test, which shuffles all heats, so that later ones help to estimate earlier ones."
)


def advice_yield_table(summary: Found) -> Rows:
    return [["Yields that advice uses", "Yield", "Standard deviation", "Heats"]] + [
        [f"{grade or 'All grades'}: {element}", f"{mean:.3f}", number(spread, 2), f"{count:,}"]
        for grade, yields in summary["yields"].items()
        for element, (mean, spread, count) in yields.items()
    ]


def advice_yield_sentences(summary: Found) -> list[str]:
    lines = [
        f"The yield of {spelled(element)} from {alloy} is {abs(by):.3f} "
        f"{'higher' if by > 0 else 'lower'} than that."
        for element, differences in summary["yield_differences"].items()
        for alloy, by in differences.items()
    ]
    if lacking := summary["no_yield"]:
        lines.append(f"The heats do not show the yield of {listing(lacking)}: advice asks for it.")
    return lines


def fit_text(summary: Found) -> str:
    parts = [[*aligned(advice_yield_table(summary)), *advice_yield_sentences(summary)]]
    for element, found in summary["elements"].items():
        opening = (
            f"The sensors of {element}, from {found['heats']:,} heats. "
            f"Left out as impossible: {found['impossible']:,}."
        )
        closing = [verdict_sentence(element, found), *driver_sentences(element, found)]
        parts.append([opening, *aligned(score_table(found)), *closing])
    return paragraphs(*parts, [TEST_NOTE, *summary["slips"], *summary["notes"]])


def moved_alloys(found: Found) -> list[Found]:
    """Those whose cost changes by enough to show, the largest fall first."""
    moved = (each for each in found["alloys"] if abs(each["cost_change"]) > 1e-4 * found["cost"])
    return sorted(moved, key=lambda each: each["cost_change"])


def swap_sentence(found: Found) -> str:
    moved, saving = moved_alloys(found), found["saving_a_heat"]
    if not moved:
        return "No swap of alloys would save anything."
    largest = max(abs(each["cost_change"]) for each in moved)
    main = [each for each in moved if abs(each["cost_change"]) >= _MAIN_MOVE * largest]
    less = [each["alloy"] for each in main if each["cost_change"] < 0][:3]
    more = [each["alloy"] for each in reversed(main) if each["cost_change"] > 0][:3]
    change = f"Using more {listing(more)}" if more else f"Using less {listing(less)}"
    if more and less:
        change += f" in place of {listing(less)}"
    if len(more) + len(less) < len(moved):
        change += ", with the smaller changes below,"
    return (
        f"{change} {'saves' if saving >= 0 else 'costs'} {money(abs(saving), found)} a heat, and "
        f"{money(abs(found['saving_in_all']), found)} over these {found['heats']:,} heats."
    )


def swap_lines(found: Found) -> list[str]:
    lines = [
        f"{each['used_kg']:>10,.1f} -> {each['cheapest_kg']:>8,.1f}  {each['alloy']}"
        for each in moved_alloys(found)
    ]
    return ["In kg a heat:", *lines] if lines else []


def audit_sentences(found: Found) -> list[str]:
    lines = [
        f"Like for like, the cheapest recipes cost {percent(found['saving'], 1)} less: "
        f"{money(found['cheapest'], found)} a heat against the plant's "
        f"{money(found['cost'], found)}.",
        swap_sentence(found),
    ]
    if found["held"]:
        lines.append(
            f"Held at the plant's own dose, for a doubtful price: {listing(found['held'])}. If the "
            f"list is right, the saving is {percent(found['saving_if_prices_hold'], 1)}."
        )
    if found["left_out"]:
        lines.append(f"Left out, for having no readable additions: {found['left_out']:,} heats.")
    return lines


def swap_table(found: Found, title: str) -> Rows:
    return [["Alloy", "Plant, kg a heat", f"{title}, kg a heat"]] + [
        [each["alloy"], f"{each['used_kg']:,.1f}", f"{each['cheapest_kg']:,.1f}"]
        for each in found["alloys"]
        if each["used_kg"] or each["cheapest_kg"]
    ]


LOWER_NOTE = (
    "Aiming lower is apart from that, and only an estimate: the operators' own results, moved a "
    "quarter of the way to the lowest limit."
)


def lower_table(found: Found) -> Rows:
    return [["Grade and element", "Points lower", "Saves a heat", "Inside now", "Inside then"]] + [
        [
            f"{each['grade']} {each['element']}",
            number(each["lower_by"], 2),
            f"{round(each['saving']):,}",
            *(percent(each[key], 1) for key in ("inside_now", "inside_then")),
        ]
        for each in found["aiming_lower"]
    ]


def audit_text(found: Found) -> str:
    return paragraphs(
        audit_sentences(found),
        swap_lines(found),
        [LOWER_NOTE, *aligned(lower_table(found))] if found["aiming_lower"] else [],
        [*found["slips"], *found["notes"]],
    )
