"""A comparison as a table and a sentence."""

from sublance.base.errors import listing
from sublance.base.languages import _, joined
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
    value, low, high = (f"{100 * share:+z.1f}" for share in gain)
    return _("{value} ({low} to {high})", value=value, low=low, high=high)


def ranking_table(ranking: list[Entry]) -> list[list[str]]:
    rows = [
        [
            "",
            _("RMSE"),
            _("MAE"),
            _("In band"),
            _("Gain on baseline, %"),
            _("Gain on first, %"),
            _("Verdict"),
        ]
    ]
    for entry in ranking:
        errors = [number(entry.figures["rmse"]), number(entry.figures["mae"])]
        gains = [_interval(entry.over_baseline), _interval(entry.over_best)]
        in_band = percent(entry.figures.get("coverage"))
        rows.append([title(entry), *errors, in_band, *gains, summary.verdict_label(entry.verdict)])
    return rows


def conclusion(ranking: list[Entry]) -> str:
    first = ranking[0]
    least = _(
        "Least error on the {count:,} trusted test results: {name}.",
        count=first.figures["n"],
        name=title(first),
    )
    if level := [title(e) for e in ranking[1:] if e.over_best is None or e.over_best.high >= 0]:
        return joined([least, _("Within chance of it: {names}.", names=listing(level))])
    return joined([least, _("It leads clearly.")])


def caution() -> str:
    return _(
        "Gains are in RMSE, with 95 % intervals; the baseline is the stronger of the two. The "
        "first place was picked on these same rows, so its figure is a little flattering."
    )


def ranking_text(job: Job, ranking: list[Entry]) -> str:
    table = summary.aligned(ranking_table(ranking))
    return joined([*summary.job_lines(job), "", *table, caution(), "", conclusion(ranking)], "\n")
