"""Historians' long and paired layouts, which are taken apart into one series a tag."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.names import fold
from sublance.io.reading import limits
from sublance.io.reading.draft import Column, Job, add_rejected
from sublance.io.reading.frames import as_text
from sublance.io.reading.names import unique_names
from sublance.io.reading.spelling import STATE
from sublance.io.reading.stamps import SECOND, to_moments

Series = list[tuple[Column, Column]]  # each tag's times, and its values

_ROLES = {
    "value": r"(var|tag|real|pv)?_?val(ue)?|(数|测量|采集|变量|当前)?值|значение",
    "tag": r"(tag|var|variable|point|item|signal|channel|sensor|parameter)?_?(name|id)?"
    r"|(位号|测点|标签|变量|参数|点)(名|名称)?|名称|(имя)?(тега?|параметра?|сигнала?|переменн..)?",
    "status": r"status|quality|validity|状态|质量码?|品质|статус|качество|достоверность",
    "unit": r"units?|uom|单位|ед\.?изм\.?",
}
_GOOD = r"(?i)^(good|ok|true|valid|normal|正常|良?好|有效|хорош|норм|достовер)"
_PAIRED_VALUE = re.compile(r"(?i)[\s_.]*(value ?y?|值|значение)$")


def split_tags(columns: list[Column], job: Job) -> Series:
    """Empty for an ordinary table."""
    return _paired(columns, job) or _long(columns, job)


def _paired(columns: list[Column], job: Job) -> Series:
    clocks, values = columns[::2], columns[1::2]
    if len(clocks) != len(values) or any(column.is_time for column in values):
        return []
    if not all(clock.is_time or not clock.filled for clock in clocks) or not clocks[0].is_time:
        return []
    stems = [_PAIRED_VALUE.sub("", column.name) or column.name for column in values]
    # Sample time, Si, report time, S also alternate, but their times are not named after a tag.
    own = all(fold(stem) in fold(clock.name) for stem, clock in zip(stems, clocks, strict=True))
    marked = all(stem != column.name for stem, column in zip(stems, values, strict=True))
    generic = {re.sub(r"_\d+$", "", clock.name) for clock in clocks}
    spelled = all(
        re.fullmatch(rf"{re.escape(fold(stem))}[_.]?(time(stamp)?|时间|время)", fold(clock.name))
        for stem, clock in zip(stems, clocks, strict=True)
    )
    if not ((own and marked) or (len(clocks) > 1 and (spelled or len(generic) == 1))):
        return []
    job.notes.append("Each tag has its own column of times. They are lined up on one, 'Time'.")
    series = []
    for clock, column, stem in zip(clocks, values, stems, strict=True):
        time = replace(clock, name="Time", cells=clock.cells.cast(pl.Datetime("us")))
        time.aliases = tuple(clock.name for clock in clocks)
        series.append((time, replace(column, name=stem, aliases=(column.name,))))
    return series


def _long(columns: list[Column], job: Job) -> Series:
    roles = {
        role: next((c for c in columns if re.fullmatch(pattern, fold(c.name))), None)
        for role, pattern in _ROLES.items()
    }
    value, tag = roles["value"], roles["tag"]
    clock = next((column for column in columns if column.is_time), None)
    if value is None or clock is None or value.is_time or job.expects(value.name):
        return []
    others = [column for column in columns if column is not clock and column not in roles.values()]
    if tag is None and len(others) == 1 and others[0].is_text:
        named = others[0].cells.drop_nulls().cast(pl.Float64, strict=False).is_null().all()
        if named and 2 * clock.cells.n_unique() <= len(clock.cells):
            tag = others.pop()
    if tag is None or tag.is_time:
        return []

    names = as_text(tag.cells)
    is_tag = ~names.str.contains(r"^\$RT_.*\$$")  # WinCC's own bookkeeping
    rows = pl.DataFrame({"tag": names, "time": clock.cells}).with_row_index().filter(is_tag)
    if rows.is_empty() or (others and 2 * rows.n_unique(["tag", "time"]) <= len(rows)):
        return []  # another column, such as the pot, tells the rows apart
    limits.check(job.name, rows["tag"].n_unique(), "columns")
    if roles["status"]:
        _keep_bad_words(roles["status"], rows["index"], job)
    left_out = f" Left out: {', '.join(column.name for column in others)}." if others else ""
    job.notes.append(f"Each row holds one value, so each {tag.name!r} became a column.{left_out}")
    if nameless := int((names.is_null() & value.cells.is_not_null()).sum()):
        job.notes.append(f"Skipped values that have no {tag.name!r}: {nameless}.")

    spellings: dict[str, str] = {}
    for name in rows["tag"].unique(maintain_order=True):
        if (first := spellings.setdefault(fold(name), name)) != name:  # CO and Co do differ
            job.notes.append(f"{first!r} and {name!r} are kept as two tags: check the spelling.")

    series, clock.rejected = [], {}
    for name, index in zip(*rows.group_by("tag", maintain_order=True).agg("index"), strict=True):
        at = index.to_numpy()
        column = replace(value.take(at), name=name)
        if roles["unit"]:
            column.unit = str(roles["unit"].cells[index[0]] or "")
        if roles["status"]:
            words = roles["status"].cells.gather(at)
            column.become(column.cells.clone().scatter(words.is_not_null().arg_true(), None), words)
        series.append((clock.take(at), column))
    return series


def _keep_bad_words(status: Column, index: pl.Series, job: Job) -> None:
    """Leave in `status` only the words that mark a value as bad."""
    text = as_text(status.cells).str.normalize("NFKC")
    codes = text.cast(pl.Float64, strict=False)
    if fold(status.name) == "validity" and codes.null_count() < len(codes):
        good = codes == 1
    elif codes.is_in([192.0]).any():  # OPC's quality byte
        good = codes.is_between(192, 255)
    else:
        good = text.str.contains(_GOOD)
        unknown = text.gather(index).drop_nulls()
        unknown = unknown.filter(~unknown.str.contains(STATE))
        if not good.any() and len(unknown):  # 0 is good in one system and bad in the next
            usual = unknown.mode().sort()[0]
            good = text == usual
            job.notes.append(f"{status.name} {usual!r} is the commonest, so it is taken as good.")
    words = f"{status.name} " + text if codes.null_count() < len(codes) else text
    status.cells = words.clone().scatter(good.arg_true(), None)


def line_up(series: Series, job: Job) -> list[Column]:
    """One row for each time, in order. A tag that repeats a time gets a row for each value."""
    with_offsets = all(time.offsets is not None for time, _ in series if time.filled)
    blocks = []
    for number, (time, column) in enumerate(series):
        offsets = time.offsets if with_offsets else None
        block = pl.DataFrame(
            {
                "time": time.cells,
                "offset": np.zeros_like(time.rows) if offsets is None else offsets,
                "row": time.rows,
            }
        ).with_row_index("at")
        if lost := int((time.cells.is_null() & column.cells.is_not_null()).sum()):
            job.notes.append(f"Skipped values of {column.name!r} that have no time: {lost}.")
        repeated = time.cells.n_unique() < len(time.cells)
        turn = pl.int_range(pl.len()).over("time", "offset") if repeated else pl.lit(0, pl.Int64)
        blocks.append(block.drop_nulls("time").with_columns(turn=turn, tag=number))
    cells = pl.concat(blocks)
    cells = cells.with_columns(true=to_moments(cells["time"]) - cells["offset"].to_numpy() * SECOND)
    cells = cells.sort("true", "turn", "row")
    starts = cells.select(
        ((pl.col("true").diff() != 0) | (pl.col("turn").diff() != 0)).fill_null(True)
    ).to_series()
    cells = cells.with_columns(line=starts.cum_sum() - 1)
    lines = cells.filter(starts)
    limits.check_shape(job.name, len(lines), len(series) + 1)
    if repeats := int((lines["turn"] > 0).sum()):
        job.notes.append(f"Some tags repeat a time. Rows added to keep every value: {repeats}.")

    rows: Ints = lines["row"].to_numpy()
    clock = replace(series[0][0], cells=lines["time"], rows=rows, rejected={})
    clock.offsets = lines["offset"].to_numpy() if with_offsets else None
    columns, places = [clock], cells.select("tag", "at", "line").partition_by("tag", as_dict=True)
    for number, (time, column) in enumerate(series):
        add_rejected(clock.rejected, time.rejected)
        source = pl.Series(dtype=pl.UInt32).clear(len(lines))
        if (place := places.get((number,))) is not None:
            source = source.scatter(place["line"], place["at"])
        columns.append(replace(column, cells=column.cells.gather(source), rows=rows))
    for column, name in zip(columns, unique_names([c.name for c in columns]), strict=True):
        column.name = name
    return columns
