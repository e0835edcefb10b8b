"""A backtest in plain sentences, for the terminal and the report alike."""

import numpy as np
from rich.cells import cell_len

from sublance.base.errors import listing
from sublance.base.languages import figure, joined
from sublance.engine.events import Span
from sublance.training.backtest import Backtest
from sublance.training.job import Job
from sublance.training.verdict import FEWEST_RESULTS, Figures

BASELINES = {"last_lab": "the last lab value", "mean": "the mean of past results"}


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


def verdict_sentence(tested: Backtest) -> str:
    target, rival, gain = tested.job.spec.target, BASELINES[tested.rival], tested.gain
    count = f"{tested.judged.sum():,}" + " trusted" * bool(tested.tainted.any())
    if tested.verdict == "too-little-data":
        return (
            f"Too little data to judge: the test rows hold {tested.judged.sum()} usable results of "
            f"{target}, and it takes {FEWEST_RESULTS}."
        )
    if gain is None:
        return f"The sensor is no better than {rival}, which was never wrong on the test rows."
    size = f"{percent(abs(gain.value))} {'lower' if gain.value >= 0 else 'higher'}"
    evidence = f"on {count} test results its error is {size}"
    interval = f"95 % interval of the gain: {percent(gain.low)} to {percent(gain.high)}"
    if tested.verdict == "better":
        return f"The sensor estimates {target} better than {rival}: {evidence} ({interval})."
    chance = ", which could be chance" if gain.high > 0 else ""
    return f"The sensor is not shown to beat {rival}: {evidence}{chance} ({interval})."


def timing_sentence(job: Job) -> str:
    spec = job.spec
    if not spec.ordered:
        return "Each row is estimated from its own inputs, by a model that saw no test result."
    when = (
        f"{spec.ahead} ahead, from earlier readings"
        if spec.ahead
        else "from readings up to its own"
    )
    each = f" of the same {spec.group}" if spec.group and spec.delay.rows else ""
    return (
        f"Each row is estimated {when}. A lab result is known {spec.delay}{each} after its sample."
    )


def dead_time(job: Job, tag: int) -> str:
    rows = int(job.survey.dead_times[tag])
    if rows <= 0:
        return "no clear delay" if rows else "acts at once"
    clock = f" (about {Span(seconds=_round(rows * job.spec.step))})" if job.spec.time else ""
    return f"{Span(rows=rows)}{clock}"


def _round(seconds: float) -> float:
    unit = 3600 if seconds > 4 * 3600 else 60 if seconds > 240 else 1
    return round(seconds / unit) * unit or seconds


def dead_times(job: Job) -> dict[str, str]:
    """For each numeric input."""
    tags = enumerate(job.spec.input_tags if job.spec.ordered and not job.spec.has_events else ())
    return {name: dead_time(job, tag) for tag, name in tags if name not in job.spec.categories}


def error_table(scores: dict[str, Figures]) -> list[list[str]]:
    rows = [["", "RMSE", "MAE", "Mean relative error", "r", "R²"]]
    for name, found in scores.items():
        errors = [number(found["rmse"]), number(found["mae"]), percent(found["mre"], 1)]
        fits = ["-" if found[key] is None else f"{found[key]:.3f}" for key in ("r", "r2")]
        rows.append([name, *errors, *fits])
    return rows


def baseline_scores(tested: Backtest) -> dict[str, Figures]:
    scores = tested.baseline_figures
    return {baseline_name(name): found for name, found in scores.items() if found["n"]}


def baseline_name(name: str) -> str:
    return BASELINES[name].removeprefix("the ").capitalize()


def suspect_sentence(tested: Backtest) -> str | None:
    if not (count := int(tested.suspect.sum())):
        return None
    values = listing([f"{value:g}" for value in tested.lab[tested.suspect]], 5)
    text = (
        f"Held as suspect and not learned: {count:,} of the test results ({values}). They count in "
        "the table of errors, but not towards the verdict."
    )
    if not tested.judged.any():
        return text
    series = tested.estimates.estimate, tested.baselines[tested.rival]
    ours, theirs = (number(float(np.sqrt(np.mean(tested.errors(each) ** 2)))) for each in series)
    return (
        f"{text} Without them the RMSE is {ours}, against {theirs} for {BASELINES[tested.rival]}."
    )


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
    for name, reason in reasons.items():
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
    lines = [
        f"{spec.target} from {job.source}: {job.cut:,} rows to learn, {rows - job.cut:,} to test.",
        timing_sentence(job),
        f"Inputs: {listing(spec.inputs) or 'none'}",
    ]
    if spec.lab_columns:
        told = [name for name in spec.lab_columns if name not in job.late]
        parts = [f"{listing(names, 6)} ({why})" for why, names in grouped(job.late).items()]
        parts = [listing(told), *parts] if told else parts
        lines.append(f"Lab columns, used only as history: {'; '.join(parts)}")
    if job.left_out:
        parts = [f"{listing(names, 6)} ({why})" for why, names in grouped(job.left_out).items()]
        lines.append(f"Left out: {'; '.join(parts)}")
    if delays := grouped(dead_times(job)):
        parts = [f"{listing(names, 6)}: {delay}" for delay, names in delays.items()]
        lines.append(f"Dead times: {'; '.join(parts[:8])}")
    return [*lines, *job.notes]


def summary_text(tested: Backtest) -> str:
    lines, ours = job_lines(tested.job), tested.figures
    if ours["n"]:
        lines += ["", *aligned(error_table({"Sensor": ours} | baseline_scores(tested)))]
        lines.append(f"The 90 % band held {percent(ours['coverage'])} of the test results.")
    lines += filter(None, [suspect_sentence(tested)])
    return "\n".join([*lines, "", f"Verdict: {tested.verdict}. {verdict_sentence(tested)}"])
