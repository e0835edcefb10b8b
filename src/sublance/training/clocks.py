"""Which columns order the rows, and at what pace the rows come."""

import re

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, about_option
from sublance.base.languages import _
from sublance.base.names import key_jumps
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows
from sublance.engine.sensor.timing import Timing, later_in_group, steps
from sublance.io.order import Ordered, on_clock, put_in_order, seconds_of, texts
from sublance.io.reading import Table
from sublance.training.columns import evident_key
from sublance.training.options import FitOptions, span
from sublance.training.spec import Spec

_DAY = 86400
_WEEK = 7 * _DAY
_REPORT_NAME = re.compile(
    r"(?i)report|result|analy|approv|报告|报出|结果|[化检]验|分析|результат|анализ|выдач"
)
_PERIOD_NAME = re.compile(r"(?i)campaign|sequence|shift|炉役|浇次|班|кампани|сери[ия]|смен")


def arrange(table: Table, options: FitOptions) -> tuple[Ordered, Spec]:
    """The rows in order, and a spec that so far holds the clocks."""
    delay, ahead = span("--delay", options.delay), span("--ahead", options.ahead)
    spec = Spec(
        target=table.column(options.target), delay=delay, ahead=ahead, ordered=options.order
    )
    spec.time, spec.key, spec.group, spec.reported = (
        _clock_column(table, spec.target, option, getattr(options, option))
        for option in ("time", "key", "group", "reported")
    )
    if not options.order:
        return _shuffled(table, spec, options.seed), spec

    if spec.time and table.frame[spec.time].dtype.is_float() and not spec.key:
        spec.time, spec.key = None, spec.time  # a count of seconds or hours: its unit is unknown
    notes = _find_times(table, spec, options)
    if spec.time is None and (delay.seconds or ahead.seconds or spec.reported):
        raise SublanceError(
            _(
                "{table} has no evident column of sample times, which a duration needs: name one "
                "with --time, or give --delay and --ahead in rows.",
                table=table.name,
            ),
            option="time",
        )
    if spec.group and ahead.rows > 1:
        raise SublanceError(
            _("With --group, give --ahead as 1 row or as a duration such as 2h."), option="ahead"
        )
    if spec.time is None and spec.key is None:
        spec.evident_key = evident_key(table)
    if spec.time in table.offsets:
        spec.utc_offset = int(table.offsets[spec.time][np.nanargmax(seconds_of(table, spec.time))])
    table = on_clock(table, spec.utc_offset)
    rows = put_in_order(table, spec.time, spec.key, spec.group, spec.evident_key)
    if rows.ordered_by:
        rows.notes.append(_("Rows are in order of {column}.", column=rows.ordered_by))
    rows.notes += notes
    return rows, spec


def _clock_column(table: Table, target: str, option: str, name: str | None) -> str | None:
    if not name:
        return None
    with about_option(option):
        if (column := table.column(name)) == target:
            raise SublanceError(
                _("{target} is the target, so it cannot also order or group rows.", target=target)
            )
    return column


def _shuffled(table: Table, spec: Spec, seed: int) -> Ordered:
    if spec.ahead or spec.delay.rows != 1 or spec.time or spec.group or spec.reported:
        raise SublanceError(
            _("--no-order cannot go with --ahead, --delay, --time or --group."), option="order"
        )
    spec.evident_key = spec.key
    in_file = put_in_order(table)
    rows = in_file.take(np.random.default_rng(seed).permutation(len(in_file)))
    rows.notes = [
        _(
            "The rows are in no order, so the test rows are drawn at random (seed {seed}).",
            seed=seed,
        )
    ]
    return rows


def _find_times(table: Table, spec: Spec, options: FitOptions) -> list[str]:
    """Take the evident clock for the sample time, and one that always follows it for the report."""
    ignored = {table.find(name) for item in options.ignore for name in (item, *item.split(","))}
    times = [name for name in table.times if name not in ignored and name != spec.reported]
    if spec.time is None:
        filled = [name for name in times if table.frame[name].count() >= 0.8 * table.frame.height]
        periods = {a for a in filled for b in filled if a != b and _starts_periods(table, a, b)}
        filled = [name for name in filled if name not in periods]
        spec.time = next(iter(filled), None)
        for name in filled:
            if spec.time and _follows(table, spec.time, name):
                spec.time = name
    if spec.time and spec.reported is None:
        for name in times:
            if _follows(table, name, spec.reported or spec.time):
                spec.reported = name
    if spec.reported is None:
        return []
    return [_("No result is used before its time in {column}.", column=spec.reported)]


def _starts_periods(table: Table, name: str, finer: str) -> bool:
    """Whether `name` gives the start of a campaign or a shift, within which `finer` moves on.

    Samples that are taken together also share a time, but their reports come close together.
    """
    starts, times = table.frame[name], table.frame[finer]
    if 2 * starts.n_unique() > times.n_unique() or _REPORT_NAME.search(finer):
        return False
    rows = pl.DataFrame({"start": seconds_of(table, name), "time": seconds_of(table, finer)})
    rows = rows.drop_nans()
    if 2 * (rows["time"] >= rows["start"]).sum() <= len(rows):
        return False
    are_dates = (starts.dt.epoch("s") % _DAY == 0).all()
    if are_dates or _PERIOD_NAME.search(name) or rows["start"].n_unique() == 1:
        return True
    periods = rows.group_by("start").agg(length=pl.col("time").max() - pl.col("time").min())
    usual_step = np.median(np.diff(periods["start"].sort()))
    return bool(np.median(periods["length"].to_numpy()) > usual_step / 2)


def _follows(table: Table, later: str, earlier: str) -> bool:
    lateness = seconds_of(table, later) - seconds_of(table, earlier)
    lateness = lateness[np.isfinite(lateness)][:500]
    return bool(len(lateness) and np.mean(lateness >= 0) > 0.95 and 0 < np.median(lateness) < _WEEK)


def set_pace(rows: Ordered, labels: Rows, cut: int, spec: Spec) -> tuple[Floats, Timing]:
    """Each row's time, and the timing. The usual steps of the training rows go into the spec."""
    keyed, group = spec.key and spec.ordered, labels.group
    if spec.reported and rows.seconds is not None:
        late = (seconds_of(rows.table, spec.reported) - rows.seconds)[:cut]
        spec.lateness = float(np.median(late[late >= 0])) if (late >= 0).any() else 0.0
    if keyed and not (spec.time or spec.group):
        jumps = key_jumps(texts(rows.table, str(spec.key))[:cut])
        spec.key_step, spec.key_gap = pace_of(jumps[jumps > 0])
    stream = Stream.of(labels)
    if not spec.time:
        spec.counted_clock().run(stream)
    time = stream.time
    spec.step, longest = pace_of(steps(time[:cut], group[:cut]))
    timing = Timing(spec.ahead, longest if spec.time or keyed else np.inf, step=spec.step)

    # The log must reach back over the rows that come while a result is awaited.
    every = np.arange(cut)
    arrival = later_in_group(group[:cut], every, np.full(cut, spec.delay.rows + spec.ahead.rows))
    arrival = np.searchsorted(
        time[:cut], time[:cut] + spec.delay.seconds + spec.ahead.seconds
    ).clip(arrival)
    waits = (arrival - every)[arrival < cut]
    if len(waits):
        timing.memory = max(timing.memory, 3 * int(np.quantile(waits, 0.99)))
    return time, timing


def pace_of(between: Floats) -> tuple[float, float]:
    """The usual step, and the longest that is not a gap."""
    if not len(between):
        return 1.0, np.inf
    usual, long = np.quantile(between, [0.5, 0.95])
    return float(usual), float(max(10 * usual, 2 * long))
