"""A laboratory system's long layout: a row for each component of each sample."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.languages import _
from sublance.base.names import fold
from sublance.io.reading import limits
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.frames import as_text
from sublance.io.reading.layouts import UNIT_NAME, VALUE_NAME, named, with_left_out
from sublance.io.reading.names import unique_names
from sublance.io.reading.quality import QUALITY_NAME, bad_marks, blank_bad

_COMPONENT = (
    r"(component|analyte|element|determinand)_?(name)?|(分析|检[测验]|化验)?(元素|成分|组分|项目)(名称)?"
    r"|(наименование)?(компонент|элемент|показател)[аья]?"
)
_ANY_NAME = r"(parameter|test|analysis|property)_?(name)?|参数|指标|параметр|анализ"
_RESULT = (
    r"(final|reported|numeric)?_?result_?(value)?|content|concentration"
    r"|(分析|检[测验]|化验)?结果值?|含量|результат(анализа)?|содержание"
)
_SAMPLE = re.compile(
    r"(?i)sample|heat|cast|coil|batch|\blot|\bpot|cell|furnace|[炉槽批卷][号次]|样|плавк|проб"
    r"|образ|парти|ванн|электролиз"
)


def one_row_a_sample(columns: list[Column], job: ReadJob) -> list[Column]:
    """The table with a column for each component. Empty for a table in another layout."""
    result, component = named(columns, _RESULT), named(columns, _COMPONENT)
    if result and not component:
        component = named(columns, _ANY_NAME)
    result = result or named(columns, VALUE_NAME)
    if not result or not component or not component.is_text or job.expects(result.name):
        return []
    unit, status = named(columns, UNIT_NAME), named(columns, QUALITY_NAME)
    others = [column for column in columns if column not in (result, component, unit, status)]
    keys = [column for column in others if column.is_time][:1]
    keys += [column for column in others if _SAMPLE.search(column.name) and column not in keys]
    if not keys:
        return []

    key_cells = {str(number): column.cells for number, column in enumerate(keys)}
    rows = pl.DataFrame(key_cells | {"name": component.cells}).with_row_index("at")
    rows = _one_spelling_each(rows.drop_nulls("name"), list(key_cells))
    # A component that is analysed again gets a further row.
    rows = rows.with_columns(turn=pl.int_range(pl.len()).over(*key_cells, "name"))
    rows = rows.with_columns(line=pl.col("at").min().over(*key_cells, "turn").rank("dense") - 1)
    firsts = rows.unique("line", keep="first", maintain_order=True)["at"].to_numpy().astype(int)
    limits.check_shape(job.name, len(firsts), rows["name"].n_unique())

    table, left_out = [], []
    for column in others:
        own = rows.select("at", "line", cell=column.cells.gather(rows["at"]))
        if column.is_time:  # A sample is complete when its last component is.
            latest = own.sort("line", "cell").unique("line", keep="last", maintain_order=True)
            table.append(column.take(latest["at"].to_numpy().astype(int)))
        elif own.n_unique(["line", "cell"]) == len(firsts):
            table.append(column.take(firsts))
        else:
            left_out.append(column.name)
    bad = bad_marks(status, True, job) if status else None
    for (name,), own in rows.group_by("name", maintain_order=True):
        values = replace(result.take(own["at"].to_numpy().astype(int)), name=name)
        if unit:
            values.unit = as_text(unit.cells)[own["at"][0]] or ""
        if bad is not None:
            blank_bad(values, bad.gather(own["at"]))
        lines, file_rows = own["line"].to_numpy(), result.rows[firsts]
        file_rows[lines] = values.rows
        source = pl.Series(dtype=pl.Int64).clear(len(firsts)).scatter(lines, np.arange(len(own)))
        table.append(replace(values, cells=values.cells.gather(source), rows=file_rows))
    for column, name in zip(table, unique_names([c.name for c in table]), strict=True):
        column.name = name
    note = _(
        "Each row holds one result, so each {column!r} became a column.", column=component.name
    )
    job.notes.append(with_left_out(note, left_out))
    return table


def _one_spelling_each(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """SI is Si typed carelessly. CO and Co are two components, since one sample has both."""
    folded = {name: fold(name) for name in rows["name"].unique()}
    rows = rows.with_columns(folded=rows["name"].replace(folded))
    together = pl.col("name").n_unique().over(*keys, "folded") > 1
    distinct = rows.filter(together)["folded"].to_list()
    usual = pl.col("name").mode().min().over("folded")
    return rows.with_columns(
        name=pl.when(pl.col("folded").is_in(distinct)).then("name").otherwise(usual)
    )
