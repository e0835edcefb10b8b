"""A sensor's journal as the tables that `fit` reads."""

from pathlib import Path

import polars as pl

from sublance.base.errors import SublanceError
from sublance.live import checkpoints
from sublance.live.cells import Layout, Values
from sublance.live.clock import Clock
from sublance.live.journal import Book, Reading, Result
from sublance.live.messages import number_of, text_of
from sublance.training.spec import Spec

_CHUNK = 20_000


def tables(book: Book, out: Path) -> tuple[dict[Path, pl.DataFrame], Spec]:
    """The readings with their results as corrected. Averaged tags need the lab's rows apart.

    The estimates are left out, since `fit` would take them for inputs.
    """
    layout = checkpoints.restore(book).layout
    spec, parts, lab_parts = layout.spec, [], []
    for start in range(0, book.count(), _CHUNK):
        results, rows, samples = book.results_of(start, start + _CHUNK), [], []
        for reading in book.between(start, start + _CHUNK):
            labels, result = _labels(reading, layout), results.get(reading.number)
            lab = _lab(book, result, spec)
            if not layout.window:
                rows.append(labels | reading.values | lab | labels)
                continue
            rows.append(labels | reading.values)
            if reading.kind == "row":
                samples.append(labels | lab)
        parts.append(_frame(rows, layout))
        lab_parts.append(_frame(samples, layout))
    if not parts:
        raise SublanceError("The journal holds no readings of this sensor yet.")
    found = {out: parts} | ({out.with_stem(f"{out.stem}-lab"): lab_parts} if layout.window else {})
    return {path: pl.concat(frames, how="diagonal_relaxed") for path, frames in found.items()}, spec


def _labels(reading: Reading, layout: Layout) -> Values:
    spec = layout.spec
    labels: Values = {spec.time: Clock(spec.utc_offset).written(reading.time)} if spec.time else {}
    if spec.key:
        labels[spec.key] = layout.key_of(reading)
    elif not layout.window and "id" not in reading.values:
        labels["id"] = reading.id
    return labels | ({spec.group: reading.group} if spec.group else {})


def _lab(book: Book, result: Result | None, spec: Spec) -> Values:
    lab: Values = dict.fromkeys([*spec.results, *filter(None, [spec.reported])])
    if result is None or result.value is None:
        return lab
    # Any other name could pass for an instrument in the refit.
    lab |= {name: result.values.get(name) for name in spec.lab_columns}
    if spec.reported:
        around = book.between(result.arrived - 1, result.arrived + 1)
        lab[spec.reported] = Clock(spec.utc_offset).written(max(reading.time for reading in around))
    return lab | {spec.target: result.value}


def _frame(rows: list[Values], layout: Layout) -> pl.DataFrame:
    """A word among numbers is left blank: as text, -5 would be disarmed as a formula."""
    spec, columns = layout.spec, []
    texts, numbers = {*layout.worded, spec.key, spec.group}, {*layout.needed, *spec.results}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name) for row in rows]
        kinds = set(map(type, cells))
        if name in texts or not (name in numbers or float in kinds or str not in kinds):
            columns.append(pl.Series(name, [text_of(cell) or None for cell in cells], pl.String))
        else:
            columns.append(pl.Series(name, list(map(number_of, cells)), pl.Float64).fill_nan(None))
    return pl.DataFrame(columns)


def fit_options(spec: Spec) -> list[str]:
    """The options with which a refit knows no more than the running sensor does."""
    named = {"--target": spec.target, "--time": spec.time, "--key": spec.key, "--group": spec.group}
    named |= {"--reported": spec.reported, "--when": spec.when}
    for option, span in (("--delay", spec.delay), ("--ahead", spec.ahead)):
        named[option] = str(span.rows or span).replace(" ", "") if span else None
    options = [word for option, value in named.items() if value for word in (option, value)]
    options += [word for name in spec.lab_columns for word in ("--lab", name)]
    return options + ["--no-order"] * (not spec.ordered)
