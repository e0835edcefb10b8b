"""A backtest in plain sentences, for the terminal and the report alike."""

import numpy as np
from rich.cells import cell_len

from sublance.base.errors import listing
from sublance.base.languages import N_, _, figure, joined, reworded
from sublance.base.lengths import roughly
from sublance.engine.events import Span
from sublance.engine.sensor.drivers import Response
from sublance.training.backtest import Backtest
from sublance.training.job import Job
from sublance.training.verdict import FEWEST_RESULTS, Figures

_IN_A_SENTENCE = {"last_lab": N_("the last lab value"), "mean": N_("the mean of past results")}
_AS_A_LABEL = {"last_lab": N_("Last lab value"), "mean": N_("Mean of past results")}
# In English, a table shows the verdict's own code.
_VERDICTS = {
    "better": N_("better"),
    "no-better": N_("no-better"),
    "too-little-data": N_("too-little-data"),
    "baseline": N_("baseline"),
}
_MOST_DEAD_TIMES = 8


def number(value: float | None, digits: int = 4) -> str:
    """
    >>> number(0.120763), number(12345.6), number(None)
    ('0.1208', '12,346', '-')
    """
    if value is None:
        return "-"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return thousands(value)
    return f"{value:#.{digits}g}".rstrip(".")


def thousands(value: float) -> str:
    """A whole number, with the language's own mark between its thousands.

    >>> thousands(12345)
    '12,345'
    """
    return figure(f"{value:,.0f}")


def signed(value: float) -> str:
    """
    >>> signed(0.04213), signed(-3.0)
    ('+0.0421', '-3.00')
    """
    return joined(["+", number(value, 3)], "") if value > 0 else number(value, 3)


def percent(share: float | None, digits: int = 0) -> str:
    if share is None:
        return "-"
    return figure(f"{100 * share:z,.{digits}f} %")


def with_unit(size: str, unit: str | None) -> str:
    return joined([size, f" {unit}"], "") if unit else size


def rows_and_time(rows: int, step_seconds: float) -> str:
    """So many rows, and how long they take if there is a clock.

    >>> rows_and_time(3, 2700.0), rows_and_time(1, 0.0)
    ('3 rows (about 2 h)', '1 row')
    """
    if not step_seconds:
        return str(Span(rows=rows))
    return _("{rows} (about {time})", rows=Span(rows=rows), time=roughly(rows * step_seconds))


def moved_with(response: Response, target: str) -> list[str]:
    results = _("the results of {target}", target=target)
    return [results if name == target else name for name in response.moved_with]


def verdict_label(verdict: str) -> str:
    return _(_VERDICTS[verdict])


def rival_name(tested: Backtest) -> str:
    """The stronger baseline, as a sentence names it."""
    return _(_IN_A_SENTENCE[tested.rival])


def verdict_sentence(tested: Backtest) -> str:
    target, count, gain = tested.job.spec.target, int(tested.judged.sum()), tested.gain
    if tested.verdict == "too-little-data":
        return _(
            "Too little data to judge: the test rows hold {count} usable results of {target}, and "
            "it takes {fewest}.",
            count=count,
            target=target,
            fewest=FEWEST_RESULTS,
        )
    if gain is None:
        return _(
            "The sensor is no better than {baseline}, which was never wrong on the test rows.",
            baseline=rival_name(tested),
        )
    if tested.verdict == "better":
        sentence = N_(
            "The sensor estimates {target} better than {baseline}: on {count:,} test results its "
            "error is {size} lower (95 % interval of the gain: {low} to {high})."
        )
    elif gain.value >= 0:
        sentence = N_(
            "The sensor is not shown to beat {baseline}: on {count:,} test results its error is "
            "{size} lower, which could be chance (95 % interval of the gain: {low} to {high})."
        )
    elif gain.high > 0:
        sentence = N_(
            "The sensor is not shown to beat {baseline}: on {count:,} test results its error is "
            "{size} higher, which could be chance (95 % interval of the gain: {low} to {high})."
        )
    else:
        sentence = N_(
            "The sensor is not shown to beat {baseline}: on {count:,} test results its error is "
            "{size} higher (95 % interval of the gain: {low} to {high})."
        )
    sizes = {"size": percent(abs(gain.value)), "low": percent(gain.low), "high": percent(gain.high)}
    return _(sentence, target=target, baseline=rival_name(tested), count=count, **sizes)


def timing_sentence(job: Job) -> str:
    spec = job.spec
    if not spec.ordered:
        return _("Each row is estimated from its own inputs, by a model that saw no test result.")
    if spec.ahead:
        when = _("Each row is estimated {ahead} ahead, from earlier readings.", ahead=spec.ahead)
    else:
        when = _("Each row is estimated from readings up to its own.")
    if spec.group and spec.delay.rows:
        delay = N_("A lab result is known {delay} of the same {group} after its sample.")
    else:
        delay = N_("A lab result is known {delay} after its sample.")
    return joined([when, _(delay, delay=spec.delay, group=spec.group)])


def dead_time(job: Job, tag: int) -> str:
    rows = int(job.survey.dead_times[tag])
    if rows < 0:
        return _("no clear delay")
    if rows == 0:
        return _("acts at once")
    return rows_and_time(rows, job.spec.step if job.spec.time else 0.0)


def dead_times(job: Job) -> dict[str, str]:
    """For each numeric input. Rows in no order, or moments of a heat, have no dead times."""
    spec = job.spec
    if not spec.ordered or spec.has_events:
        return {}
    tags = enumerate(spec.input_tags)
    return {name: dead_time(job, tag) for tag, name in tags if name not in spec.categories}


def error_table(scores: dict[str, Figures]) -> list[list[str]]:
    rows = [["", _("RMSE"), _("MAE"), _("Mean relative error"), "r", "R²"]]
    for name, found in scores.items():
        errors = [number(found["rmse"]), number(found["mae"]), percent(found["mre"], 1)]
        fits = ["-" if found[key] is None else f"{found[key]:.3f}" for key in ("r", "r2")]
        rows.append([name, *errors, *fits])
    return rows


def baseline_scores(tested: Backtest) -> dict[str, Figures]:
    scores = tested.baseline_figures
    return {baseline_name(name): found for name, found in scores.items() if found["n"]}


def backtest_table(tested: Backtest) -> list[list[str]]:
    return error_table({_("Sensor"): tested.figures} | baseline_scores(tested))


def baseline_name(name: str) -> str:
    return _(_AS_A_LABEL[name])


def suspect_sentence(tested: Backtest) -> str | None:
    if not (count := int(tested.suspect.sum())):
        return None
    values = listing([f"{value:g}" for value in tested.lab[tested.suspect]], 5)
    held = _(
        "Held as suspect and not learned: {count:,} of the test results ({values}). They count in "
        "the table of errors, but not towards the verdict.",
        count=count,
        values=values,
    )
    if not tested.judged.any():
        return held
    series = tested.estimates.estimate, tested.baselines[tested.rival]
    ours, theirs = (number(float(np.sqrt(np.mean(tested.errors(each) ** 2)))) for each in series)
    without = _(
        "Without them the RMSE is {ours}, against {theirs} for {baseline}.",
        ours=ours,
        theirs=theirs,
        baseline=rival_name(tested),
    )
    return joined([held, without])


def aligned(rows: list[list[str]]) -> list[str]:
    """A table as lines of text: the first column to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        # A Chinese character takes two places in a terminal, which str.rjust does not know.
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        others = [pad + cell for pad, cell in zip(pads[1:], row[1:], strict=True)]
        lines.append("  ".join([row[0] + pads[0], *others]))
    return lines


def grouped(reasons: dict[str, str]) -> dict[str, list[str]]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reworded(reasons).items():
        by_reason.setdefault(reason, []).append(name)
    return by_reason


def data_facts(job: Job) -> dict[str, object]:
    """What every report says of the files."""
    return {
        "job": job,
        "timing": timing_sentence(job),
        "late": grouped(job.late),
        "dead_times": grouped(dead_times(job)),
        "left_out": grouped(job.left_out),
    }


def job_lines(job: Job) -> list[str]:
    """What was made of the files."""
    spec, rows = job.spec, len(job.stream.readings)
    lines: list[str] = [
        _(
            "{target} from {source}: {learned:,} rows to learn, {tested:,} to test.",
            target=spec.target,
            source=job.source,
            learned=job.cut,
            tested=rows - job.cut,
        ),
        timing_sentence(job),
        _("Inputs: {names}", names=listing(spec.inputs)) if spec.inputs else _("Inputs: none"),
    ]
    if spec.lab_columns:
        parts = _with_reasons(job.late)
        if told := [name for name in spec.lab_columns if name not in job.late]:
            parts.insert(0, listing(told))
        lines.append(_("Lab columns, used only as history: {names}", names=joined(parts, "; ")))
    if job.left_out:
        lines.append(_("Left out: {names}", names=joined(_with_reasons(job.left_out), "; ")))
    if delays := grouped(dead_times(job)):
        parts = [joined([listing(names, 6), delay], ": ") for delay, names in delays.items()]
        lines.append(_("Dead times: {times}", times=listing(parts, _MOST_DEAD_TIMES, "; ")))
    return [*lines, *job.notes]


def _with_reasons(reasons: dict[str, str]) -> list[str]:
    return [
        _("{names} ({reason})", names=listing(names, 6), reason=reason)
        for reason, names in grouped(reasons).items()
    ]


def summary_text(tested: Backtest) -> str:
    lines, ours = job_lines(tested.job), tested.figures
    if ours["n"]:
        lines += ["", *aligned(backtest_table(tested))]
        lines.append(
            _("The 90 % band held {share} of the test results.", share=percent(ours["coverage"]))
        )
    if suspect := suspect_sentence(tested):
        lines.append(suspect)
    verdict = _(
        "Verdict: {verdict}. {reason}",
        verdict=verdict_label(tested.verdict),
        reason=verdict_sentence(tested),
    )
    return joined([*lines, "", verdict], "\n")
