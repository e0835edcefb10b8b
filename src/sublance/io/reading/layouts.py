"""Historians' long and paired layouts, which are taken apart into one series a tag."""

import re
from dataclasses import replace

import polars as pl

from sublance.base.languages import _, joined
from sublance.base.names import fold
from sublance.io.reading import limits
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.frames import as_text
from sublance.io.reading.quality import QUALITY_NAME, bad_marks, blank_bad

Series = list[tuple[Column, Column]]  # each tag's times, and its values

VALUE_NAME = (
    r"(var|tag|real|pv|float|int|double|numeric)?_?val(ue)?|(数|测量|采集|变量|当前)?值|значение"
)
UNIT_NAME = r"(eng)?_?units?|uom|单位|ед(\.?|иниц[аы])изм(\.?|ерения)"
_TAG_NAME = (
    r"(tag|var|variable|point|item|signal|channel|sensor|parameter)?_?(name|id)?"
    r"|tag_?path|(value|node)_?(id|name)|_field|_measurement"
    r"|(位号|测点|标签|变量|参数|点)(名|名称)?|名称|(имя)?(тега?|параметра?|сигнала?|переменн..)?"
)
_PAIRED_VALUE = re.compile(r"(?i)[\s_.]*(value ?y?|值|значение)$")


def split_tags(columns: list[Column], job: ReadJob) -> Series:
    """Empty for an ordinary table."""
    return _paired(columns, job) or _long(columns, job)


def named(columns: list[Column], pattern: str) -> Column | None:
    """The fullest of the columns that have such a name and do not hold times."""
    return max(_all_named(columns, pattern), key=lambda column: column.filled, default=None)


def with_left_out(note: str, columns: list[str]) -> str:
    """The note, followed by the names of any columns that the new layout has no place for."""
    if not columns:
        return note
    return joined([note, _("Left out: {columns}.", columns=joined(columns, ", "))])


def _all_named(columns: list[Column], pattern: str) -> list[Column]:
    return [c for c in columns if not c.is_time and re.fullmatch(pattern, fold(c.name))]


def _most_varied(columns: list[Column]) -> Column | None:
    return max(columns, key=lambda column: column.cells.n_unique(), default=None)


def _paired(columns: list[Column], job: ReadJob) -> Series:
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
    job.notes.append(_("Each tag has its own column of times. They are lined up on one, 'Time'."))
    series = []
    for clock, column, stem in zip(clocks, values, stems, strict=True):
        time = replace(clock, name="Time", cells=clock.cells.cast(pl.Datetime("us")))
        time.aliases = tuple(clock.name for clock in clocks)
        series.append((time, replace(column, name=stem, aliases=(column.name,))))
    return series


def _long(columns: list[Column], job: ReadJob) -> Series:
    value = named(columns, VALUE_NAME)
    if value is None or job.expects(value.name):
        return []
    # InfluxDB also writes the start and the end of the query on every row.
    clock = next((c for c in columns if c.is_time and c.name not in ("_start", "_stop")), None)
    if clock is None:
        return []
    tag = _most_varied(_all_named(columns, _TAG_NAME))
    status, unit = named(columns, QUALITY_NAME), named(columns, UNIT_NAME)
    # Ignition has a column for each type of value, and fills one of them in a row.
    typed = _all_named(columns, "(float|int|string)value")
    if value in typed and typed[1:]:
        texts = pl.DataFrame({column.name: as_text(column.cells) for column in typed})
        value = replace(value, cells=texts.select(pl.coalesce(pl.all())).to_series())
    others = [c for c in columns if c not in (clock, value, tag, status, unit, *typed)]
    if tag is None and len(others) == 1 and others[0].is_text:
        worded = others[0].cells.drop_nulls().cast(pl.Float64, strict=False).is_null().all()
        if worded and 2 * clock.cells.n_unique() <= len(clock.cells):
            tag = others.pop()
    if tag is None:
        return []

    names = as_text(tag.cells)
    is_tag = ~names.str.contains(r"^\$RT_.*\$$")  # WinCC's own bookkeeping
    rows = pl.DataFrame({"tag": names, "time": clock.cells}).with_row_index().filter(is_tag)
    if rows.is_empty() or (others and 2 * rows.n_unique(["tag", "time"]) <= len(rows)):
        return []  # another column, such as the pot, tells the rows apart
    limits.check(job.name, rows["tag"].n_unique(), "columns")
    bad = None
    if status:
        values_vary = (
            pl.DataFrame({"tag": names, "value": value.cells}).n_unique() > names.n_unique()
        )
        marks = status.cells.clone().scatter((~is_tag).arg_true(), None)
        bad = bad_marks(replace(status, cells=marks), values_vary, job)
    note = _("Each row holds one value, so each {column!r} became a column.", column=tag.name)
    job.notes.append(with_left_out(note, [column.name for column in others]))
    if nameless := int((names.is_null() & value.cells.is_not_null()).sum()):
        job.notes.append(
            _("Skipped values that have no {column!r}: {count:,}.", column=tag.name, count=nameless)
        )

    spellings: dict[str, str] = {}
    for name in rows["tag"].unique(maintain_order=True):
        if (first := spellings.setdefault(fold(name), name)) != name:  # CO and Co do differ
            job.notes.append(
                _(
                    "{first!r} and {name!r} are kept as two tags: check the spelling.",
                    first=first,
                    name=name,
                )
            )

    series, clock.rejected = [], {}
    for name, index in zip(*rows.group_by("tag", maintain_order=True).agg("index"), strict=True):
        at = index.to_numpy()
        column = replace(value.take(at), name=name)
        if unit:
            column.unit = str(unit.cells[index[0]] or "")
        if bad is not None:
            blank_bad(column, bad.gather(at))
        series.append((clock.take(at), column))
    return series
