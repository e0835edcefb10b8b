"""A new sensor set against the running one, on the events of the journal."""

from itertools import pairwise
from typing import Any

import numpy as np

from sublance.base.languages import _, joined
from sublance.engine.application import Application
from sublance.live import replay
from sublance.live.blocks import block_of
from sublance.live.records import Position, Reading, Records, Result
from sublance.live.versions import check_alike
from sublance.training.verdict import figures, gain, verdict_of


def compare(records: Records, new: Application) -> dict[str, Any]:
    """Both sensors on the rows after the new one's history, each knowing only what had arrived."""
    check_alike(records, new)
    start, scored, count = replay.join_on(new, records, records.position().readings), [], 0
    seen: set[object] = {r.reading for r in records.used_results(start - replay.LOOK_BACK, start)}
    for readings, results in replay.events_after(records, new.layout, Position(start, 0)):
        labs = records.results_of(readings[0].number, readings[-1].number + 1) if readings else {}
        for part, arrivals in _cut_at_corrections(readings, results, seen):
            estimates = new.run(block_of(new.layout, part, arrivals)).answers.estimate.tolist()
            for reading, estimate in zip(part, estimates, strict=True):
                count += reading.kind == "row"
                if (lab := labs.get(reading.number)) and not lab.declined:
                    scored.append(
                        (lab.value, reading.answer["estimate"], estimate, reading.baseline)
                    )
    table = np.array(scored, float).reshape(-1, 4)
    lab_values, old, ours, last_lab = table[np.isfinite(table).all(axis=1)].T
    overlap = max(new.layout.delay.rows + new.ahead.rows, 1)
    found = gain(ours - lab_values, old - lab_values, overlap)
    return {
        "rows": count,
        "running": figures(lab_values, old),
        "new": figures(lab_values, ours),
        "last_lab": figures(lab_values, last_lab),
        "gain": found and found._asdict(),
        "verdict": verdict_of(found, len(lab_values)),
    }


def comparison_text(found: dict[str, Any]) -> str:
    """What `compare` found, for the terminal."""
    lines: list[str] = [
        _(
            "Rows after the new sensor's history: {rows:,}. Lab results among them: {results:,}.",
            rows=found["rows"],
            results=found["new"]["n"],
        )
    ]
    labels = {
        "running": _("The running sensor"),
        "new": _("The new sensor"),
        "last_lab": _("The last lab value"),
    }
    if found["new"]["n"]:
        for key, label in labels.items():
            errors = {name: found[key][name] for name in ("rmse", "mae")}
            lines.append(_("{label}: RMSE {rmse:.4g}, MAE {mae:.4g}.", label=label, **errors))
    if found["gain"]:
        lines.append(
            _("Gain in RMSE: {value:.1%} (95 % interval {low:.1%} to {high:.1%}).", **found["gain"])
        )
    verdicts = {
        "better": _("The new sensor is better than the running one."),
        "no-better": _("The new sensor is not shown to be better than the running one."),
        "too-little-data": _("There are too few results to judge the new sensor."),
    }
    return joined([*lines, verdicts[found["verdict"]]], "\n")


def _cut_at_corrections(
    readings: list[Reading], results: list[Result], seen: set[object]
) -> list[tuple[list[Reading], list[Result]]]:
    """A correction rewrites the past, so the rows before it must have been answered by then."""
    cuts = set()
    for result in results:
        if result.reading in seen:
            cuts.add(result.arrived)
        seen.add(result.reading)
    return [
        (
            [reading for reading in readings if start <= reading.number < stop],
            [result for result in results if start <= result.arrived < stop],
        )
        for start, stop in pairwise([0, *sorted(cuts), np.inf])
    ]
