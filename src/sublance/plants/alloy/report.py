"""The reports on a fit and on an audit."""

from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.files import PathLike
from sublance.plants.alloy import wording
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.sensors import BALANCE, MEAN, METHODS, Trial
from sublance.report import charts
from sublance.report.charts import BLUE, GREEN, GREY, ORANGE, RED, Figure
from sublance.report.page import write_page
from sublance.report.summary import number


def write_fit(
    heats: Heats,
    trials: list[Trial],
    practice: dict[str, Any],
    remarks: list[str],
    path: PathLike,
    simulated: bool,
) -> None:
    fitted = [["Grade and element", "Mean yield", "Standard deviation", "Heats"]] + [
        [f"{grade or 'All grades'}: {element}", number(mean, 3), number(spread, 2), f"{count:,}"]
        for grade, found in practice["grades"].items()
        for element, (mean, spread, count) in found["yield"].items()
    ]
    write_page(
        "alloy.html",
        path,
        simulated,
        title="Ladle alloying: yields and final chemistry",
        heats=heats,
        sections=[_section(heats, trial) for trial in trials],
        test_note=wording.TEST_NOTE,
        fitted=fitted,
        remarks=remarks,
    )


def _section(heats: Heats, trial: Trial) -> dict[str, Any]:
    element, found, drivers = trial.element, trial.summary, trial.summary["drivers"]
    beaten = any(each["verdict"] == "better" for each in found["scores"].values())
    return {
        "name": spelled(element),
        "verdict": wording.verdict_sentence(element, found),
        "kind": "better" if beaten else "no-better",
        "scores": wording.score_table(found),
        "over_time": _over_time(heats, trial),
        "sentences": wording.driver_sentences(element, found),
        "figures": {
            "Yield by heat": _yields(trial),
            "What it moves with (grey: in its formula)": charts.bars(
                [each["name"] for each in drivers],
                [each["r"] for each in drivers],
                [GREY if each["in_formula"] else BLUE for each in drivers],
                "Correlation with the yield",
            ),
            "History hides the dose's effect": _dose_response(heats, trial),
        },
        "inputs": {
            f"{element} {METHODS[model].target}: {METHODS[model].title}": (
                sensor.tested.job.spec.inputs
            )
            for model, sensor in trial.sensors.items()
        },
    }


def _over_time(heats: Heats, trial: Trial) -> Figure:
    rows = np.flatnonzero(trial.scored)[-charts.MOST_MARKERS :]
    x, colours = np.arange(1, len(rows) + 1), {BALANCE: ORANGE, MEAN: GREY, "Default": BLUE}
    traces = [charts.line(x, trial.estimates[t][rows], t, colour) for t, colour in colours.items()]
    names = charts.values([heats.names[row] for row in rows])
    lab = charts.dots(x, heats.final[trial.element][rows], "Lab", "#1c2530", text=names)
    return charts.figure([*traces, lab], "Test heat", f"Final {trial.element} (%)")


def _yields(trial: Trial) -> Figure:
    yields = trial.yields
    doubtful = np.any(list(yields.doubtful.values()), axis=0) & ~yields.is_impossible
    kinds = {
        "Sound": (~doubtful & ~yields.is_impossible, BLUE),
        "Doubtful": (doubtful, ORANGE),
        "Impossible": (yields.is_impossible, RED),
    }
    traces = []
    for name, (chosen, colour) in kinds.items():
        rows = np.flatnonzero(chosen & np.isfinite(yields.values))[-charts.MOST_MARKERS :]
        traces.append(charts.dots(rows + 1, yields.values[rows], name, colour))
    return charts.figure(traces, "Heat, oldest first", "Yield", shapes=[charts.rule("y", 1)])


def _dose_response(heats: Heats, trial: Trial) -> Figure:
    """In the commonest grade, since between grades dose and result do rise together."""
    element, known = trial.element, np.isfinite(trial.yields.usable)
    grades, counts = np.unique(heats.grades[known], return_counts=True)
    grade = grades[counts.argmax()]
    rows = np.flatnonzero(known & (heats.grades == grade))[-charts.MOST_MARKERS :]
    dose, final = (100 * heats.added_kg(element) / heats.final_kg)[rows], heats.final[element][rows]
    ends = np.quantile(dose, [0.02, 0.98])
    physics = final.mean() + trial.summary["median_yield"] * (ends - dose.mean())
    traces = [
        charts.dots(dose, final, grade or "Heats", BLUE),
        charts.line(ends, physics, "Mass balance", ORANGE),
    ]
    return charts.figure(traces, f"{element} added (% of the steel)", f"Final {element} (%)")


def write_audit(
    heats: Heats,
    found: dict[str, Any],
    cost: Floats,
    cheapest: Floats,
    path: PathLike,
    simulated: bool,
) -> None:
    """`found` is the audit's summary. `cost` and `cheapest` have an entry for each audited heat."""
    changes = {
        each["alloy"]: (each["cheapest_kg"] - each["used_kg"]) * price / 1000
        for each, price in zip(found["alloys"], heats.alloys.price, strict=True)
    }
    moved = sorted(
        (n for n in changes if abs(changes[n]) > 1e-4 * found["cost"]), key=changes.__getitem__
    )
    saved = 100 * (1 - cheapest[cost > 0] / cost[cost > 0])
    counts, edges = np.histogram(saved.round(6), 40)
    spread = {
        "type": "bar",
        "x": charts.values((edges[1:] + edges[:-1]) / 2),
        "y": charts.values(counts),
        "marker": {"color": BLUE},
    }
    write_page(
        "alloy-audit.html",
        path,
        simulated,
        title="Ladle alloying: what the same steel could have cost",
        heats=heats,
        found=found,
        sentences=wording.audit_sentences(found),
        swaps=wording.swap_table(found),
        lower=wording.lower_table(found),
        lower_note=wording.LOWER_NOTE,
        figures={
            "Where the money moves": charts.bars(
                moved,
                [changes[name] for name in moved],
                [GREEN if changes[name] < 0 else ORANGE for name in moved],
                "Change in cost a heat",
            ),
            "The saving, heat by heat": charts.figure([spread], "Saving (%)", "Heats"),
        },
    )
