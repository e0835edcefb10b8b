"""The reports on a fit, an audit and a replay."""

from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.files import PathLike
from sublance.plants.alloy import replay_wording, wording
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.sensors import BALANCE, MEAN, METHODS, Trial
from sublance.report import charts
from sublance.report.charts import BLUE, GREEN, GREY, ORANGE, RED, Figure
from sublance.report.page import write_page
from sublance.report.reliability import reliability


def write_fit(
    heats: Heats,
    trials: list[Trial],
    summary: dict[str, Any],
    path: PathLike,
    simulated: bool,
) -> None:
    write_page(
        "alloy.html",
        path,
        simulated,
        title="Ladle alloying: yields and final chemistry",
        heats=heats,
        sections=[_section(heats, trial) for trial in trials],
        test_note=wording.TEST_NOTE,
        fitted=wording.advice_yield_table(summary),
        by_alloy=wording.advice_yield_sentences(summary),
        remarks=[*summary["slips"], *summary["notes"]],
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
                "Correlation, r",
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
    return charts.figure([*traces, lab], "Test heat, oldest first", f"Final {trial.element} (%)")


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
    traces.append(
        charts.line(
            np.flatnonzero(np.isfinite(yields.values))[[0, -1]] + 1,
            [1, 1],
            "All of it stays",
            GREY,
            "dot",
        )
    )
    return charts.figure(traces, "Heat, oldest first", "Yield (kg per kg added)")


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
        swaps=wording.swap_table(found, "Cheapest"),
        lower=wording.lower_table(found),
        lower_note=wording.LOWER_NOTE,
        figures={
            "Where the money moves": _money_moved(found),
            "The saving, heat by heat": charts.figure([spread], "Saving (% of the cost)", "Heats"),
        },
    )


def _in_currency(words: str, found: dict[str, Any]) -> str:
    return f"{words} ({found['currency'] or 'list currency'})"


def _money_moved(found: dict[str, Any]) -> Figure:
    moved = wording.moved_alloys(found)
    changes = [each["cost_change"] for each in moved]
    return charts.bars(
        [each["alloy"] for each in moved],
        changes,
        [GREEN if change < 0 else ORANGE for change in changes],
        _in_currency("Change in cost a heat", found),
    )


def write_replay(
    heats: Heats,
    found: dict[str, Any],
    saved: Floats,
    over_time: list[Floats],
    path: PathLike,
    simulated: bool,
) -> None:
    """`saved` has an entry for each heat that counts.

    `over_time` has, for each heat that could be checked, whether it was on grade, the chance stated
    for its own recipe, and that for the advice.
    """
    so_far = charts.line(np.arange(1, len(saved) + 1), saved.cumsum(), "Saved so far", GREEN)
    costs = {
        "Where the money moves": _money_moved(found),
        "The saving, as it adds up": charts.figure(
            [so_far],
            "Later heat, oldest first",
            _in_currency("Saved so far", found),
            yaxis={"tickformat": ",~r"},
        ),
    }
    chances = {}
    if found["scored_heats"]:
        chances["Stated and real, as the heats add up"] = _running_rates(over_time)
    if bins := found["calibration"]["bins"]:
        chances["Heats sorted by their stated chance"] = reliability({"Operators' recipes": bins})
    write_page(
        "alloy-replay.html",
        path,
        simulated,
        title="Ladle alloying: advice beside what was added",
        heats=heats,
        found=found,
        words=replay_wording,
        swap=wording.swap_sentence(found),
        swaps=wording.swap_table(found, "Advice"),
        costs=costs,
        chances=chances,
    )


def _running_rates(over_time: list[Floats]) -> Figure:
    counts = np.arange(1, len(over_time[0]) + 1)
    lines = {"Really on grade": "#1c2530", "Stated for the operators": BLUE}
    lines["Stated for the advice"] = ORANGE
    traces = [
        charts.line(counts, 100 * values.cumsum() / counts, name, colour)
        for values, (name, colour) in zip(over_time, lines.items(), strict=True)
    ]
    return charts.figure(traces, "Heats checked so far", "Mean so far (% of heats)")
