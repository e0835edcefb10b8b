"""Advice, fits and audits in plain sentences, for the terminal and the reports alike."""

from typing import Any

import numpy as np
import polars as pl

from sublance.base.errors import listing
from sublance.plants.alloy.elements import spelled
from sublance.report.summary import aligned, number, percent

Rows = list[list[str]]
Found = dict[str, Any]


def _paragraphs(*parts: list[str]) -> str:
    return "\n\n".join("\n".join(part) for part in parts if part)


def _chance(share: float | None) -> str:
    return "over 99.9 %" if share and share >= 0.9995 else percent(share, 1)


def _window(limits: list[float | None] | None) -> str:
    low, high = limits or (0, None)
    if high is not None:
        return f"{low:g} to {high:g}"
    return f"{low:g} or more" if low else "-"


def advice_text(advice: Found) -> str:
    # The weight comes first, since Chinese names are too wide to align.
    recipe = [f"{kg:>10,.1f} kg  {name}" for name, kg in advice["additions_kg"].items() if kg]
    weight = f"{advice['final_steel_kg']:,.0f} kg"
    basis = (
        f"The additions bring the steel to {weight}."
        if advice["weight"] == "tapped"
        else f"The {weight} of steel include the additions."
    )
    rows = [["Per cent", "Expected", "Window", "90 % band", "Inside"]]
    for name, each in advice["chemistry"].items():
        band, inside = f"{each['low']:.3f} to {each['high']:.3f}", _chance(each["chance"])
        rows.append([name, f"{each['estimate']:.3f}", _window(each["window"]), band, inside])
    if advice["chance_asked"] is None:  # Everything was exact, so there is no band.
        rows = [row[:3] for row in rows]
    limits = [
        f"  {each['limit']} ({each['value']:,g} {each['unit']}): {number(each['saving'], 3)} for "
        f"{each['eased_by']:g} {'kg' if each['unit'] == 'kg' else 'point'}"
        for each in advice["binding"]
    ]
    return _paragraphs(
        [*(recipe or ["Add nothing."]), f"Cost: {advice['cost']:,.2f}. {basis}"],
        aligned(rows),
        _chance_lines(advice),
        ["The limits that bind, and what easing each would save:", *limits] if limits else [],
        [*advice["slips"], *advice["notes"]],
    )


def _chance_lines(advice: Found) -> list[str]:
    if advice["chance_asked"] is None:
        return ["Yields and weight were given as exact, so this recipe keeps no margin."]
    asked, own = f"{100 * advice['chance_asked']:g} %", advice["plant_on_grade"]
    lines = [f"Chance of being on grade: {_chance(advice['chance'])}, for {asked} asked."]
    if advice["centred"]:
        lines[0] += " That cannot be reached, so this is the centred recipe."
    if own is not None:
        lines.append(f"The operators' own heats were inside on {percent(own, 1)}.")
        if advice["centred"] and own > advice["chance"]:
            lines[-1] += " That is better: keep to their doses."
    elif advice["centred"]:
        lines.append("The plant's own on-grade rate needs fitted heats of this grade.")
    return lines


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


def fit_text(summary: Found) -> str:
    parts = []
    for element, found in summary["elements"].items():
        opening = (
            f"{element}: median yield {found['median_yield']:.3f} on {found['heats']:,} heats. "
            f"Left out as impossible: {found['impossible']:,}."
        )
        closing = [verdict_sentence(element, found), *driver_sentences(element, found)]
        parts.append([opening, *aligned(score_table(found)), *closing])
    return _paragraphs(*parts, [TEST_NOTE, *summary["slips"], *summary["notes"]])


def audit_sentences(found: Found) -> list[str]:
    lines = [
        f"Like for like, the cheapest recipes cost {percent(found['saving'], 1)} less: "
        f"{found['cheapest']:,.0f} a heat against the plant's {found['cost']:,.0f}, over "
        f"{found['heats']:,} heats."
    ]
    if found["held"]:
        lines.append(
            f"Held at the plant's own dose, for a doubtful price: {listing(found['held'])}. If the "
            f"list is right, the saving is {percent(found['saving_if_prices_hold'], 1)}."
        )
    if found["left_out"]:
        lines.append(f"Left out, for having no readable additions: {found['left_out']:,} heats.")
    return lines


def swap_table(found: Found) -> Rows:
    return [["Alloy", "Plant, kg a heat", "Cheapest, kg a heat"]] + [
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
    moved = [each for each in found["alloys"] if abs(each["cheapest_kg"] - each["used_kg"]) >= 0.5]
    swaps = [f"{e['used_kg']:>10,.0f} -> {e['cheapest_kg']:>6,.0f}  {e['alloy']}" for e in moved]
    return _paragraphs(
        audit_sentences(found),
        ["The swap, in kg a heat:", *swaps] if swaps else [],
        [LOWER_NOTE, *aligned(lower_table(found))] if found["aiming_lower"] else [],
        [*found["slips"], *found["notes"]],
    )
