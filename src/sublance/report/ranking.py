"""A comparison as a table and a sentence."""

from sublance.base.errors import listing
from sublance.report import summary
from sublance.report.summary import number, percent
from sublance.training.job import Job
from sublance.training.ranking import Entry
from sublance.training.verdict import Gain


def title(entry: Entry) -> str:
    return summary.baseline_name(entry.name) if entry.verdict == "baseline" else entry.name


def _interval(gain: Gain | None) -> str:
    if gain is None:
        return "-"
    value, low, high = (f"{round(100 * share, 1) + 0:+.1f}" for share in gain)
    return f"{value} ({low} to {high})"


def ranking_table(ranking: list[Entry]) -> list[list[str]]:
    rows = [["", "RMSE", "MAE", "In band", "Gain on baseline, %", "Gain on first, %", "Verdict"]]
    for entry in ranking:
        errors = [number(entry.figures["rmse"]), number(entry.figures["mae"])]
        gains = [_interval(entry.over_baseline), _interval(entry.over_best)]
        rows.append(
            [title(entry), *errors, percent(entry.figures.get("coverage")), *gains, entry.verdict]
        )
    return rows


def conclusion(ranking: list[Entry]) -> str:
    first = ranking[0]
    level = [title(e) for e in ranking[1:] if e.over_best is None or e.over_best.high >= 0]
    text = f"Least error on the {first.figures['n']:,} trusted test results: {title(first)}."
    return (
        f"{text} Within chance of it: {listing(level)}." if level else f"{text} It leads clearly."
    )


CAUTION = (
    "Gains are in RMSE, with 95 % intervals; the baseline is the stronger of the two. The first "
    "place was picked on these same rows, so its figure is a little flattering."
)


def ranking_text(job: Job, ranking: list[Entry]) -> str:
    table = summary.aligned(ranking_table(ranking))
    return "\n".join([*summary.job_lines(job), "", *table, CAUTION, "", conclusion(ranking)])
