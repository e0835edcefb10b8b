"""What a fit has to say of the data that it was given."""

import numpy as np

from sublance.base.arrays import Bools
from sublance.base.errors import listing
from sublance.base.languages import N_, _, joined, ngettext
from sublance.base.lengths import roughly
from sublance.engine.layout import Join
from sublance.engine.pipeline import Stream
from sublance.engine.rows import is_filled
from sublance.io.order import texts
from sublance.io.reading import Table
from sublance.training.spec import Spec
from sublance.training.survey import Survey

_FEW_RESULTS, _RESULTS_AN_INPUT = 50, 3
# By the kind of a total, and whether it is kept apart for each material.
_TOTALS = {
    ("sum", False): N_("{names} (summed)"),
    ("sum", True): N_("{names} (summed by {column})"),
    ("minutes", False): N_("{names} (times its duration, summed)"),
    ("latest", False): N_("{names} (the latest value)"),
}


def data_notes(tables: list[Table], spec: Spec, found: Survey, running: Bools) -> list[str]:
    notes = [note for table in tables for note in table.notes]
    used = [spec.source_of(name) for name in (*spec.results, *spec.read_inputs)]
    notes += [note for table in tables for note in table.rejections(used)]
    for name, codes in spec.missing.items():
        if name in (*spec.results, *spec.inputs):
            values = listing([f"{code:g}" for code in codes])
            notes.append(
                _(
                    "In {name}, {values} stands for no value (--missing overrules this).",
                    name=name,
                    values=values,
                )
            )
    notes += [_events_note(join, spec) for join in spec.joins if join.events]
    if zeros := [name for name in spec.zeros if name in spec.raw_columns(spec.read_inputs)]:
        notes.append(
            _("A blank means none in {names} (--zeros overrules this).", names=listing(zeros, 8))
        )
    for name, filling in spec.fillings.items():
        if filling.interpolated:
            note = N_("{name} is interpolated between samples: only the real samples count.")
        else:
            note = N_("{name} is copied down between samples: only the real samples count.")
        notes.append(_(note, name=name))
    if stopped := int(np.sum(~running)):
        notes.append(
            ngettext(
                "{count:,} row is a stop or excluded, and is neither learned nor scored.",
                "{count:,} rows are stops or excluded, and are neither learned nor scored.",
                stopped,
            )
        )
    results, inputs = len(found.known), len(spec.input_tags)
    if results < max(_FEW_RESULTS, _RESULTS_AN_INPUT * inputs):
        notes.append(
            _(
                "There is very little data: {results} lab results to learn from, for {inputs} "
                "inputs.",
                results=results,
                inputs=inputs,
            )
        )
    if not inputs:
        notes.append(
            _("No column can serve as an input, so the sensor has only the lab's history.")
        )
    return notes


def join_note(join: Join, stream: Stream, main: Table) -> str:
    """How a table is joined, and how well it matches. `stream` has been through the join."""
    found = np.any([is_filled(stream.cells[name]) for name in join.columns], axis=0)
    sentences = [_how_joined(join)]
    if join.on_change:
        sentences.append(
            _(
                "A value of any age counts for tags that are logged on change: {names}.",
                names=listing(join.on_change),
            )
        )
    counts = {"found": int(np.sum(found)), "rows": len(stream)}
    if np.all(found):
        sentences.append(_("{found:,} of {rows:,} rows match.", **counts))
    else:
        row = int(np.argmin(found))
        first = texts(main, join.on)[row] if join.by_key else main.place(row)
        sentences.append(
            _(
                "{found:,} of {rows:,} rows match (the first that does not: {first}).",
                **counts,
                first=first,
            )
        )
    if join.by_key:
        sentences += _odd_keys(join, stream, found)
    return joined(sentences)


def _how_joined(join: Join) -> str:
    if join.by_key:
        return _("{table} is joined by {key}.", table=join.table, key=join.on)
    age = roughly(join.max_age)
    if join.window:
        return _(
            "{table} is joined by time, taking the latest value up to {age} old and the mean of "
            "the {window} before.",
            table=join.table,
            age=age,
            window=roughly(join.window),
        )
    return _(
        "{table} is joined by time, taking the latest value up to {age} old.",
        table=join.table,
        age=age,
    )


def _odd_keys(join: Join, stream: Stream, found: Bools) -> list[str]:
    keys = stream.tables[join.table].key
    keys, counts = np.unique(keys[keys != 0], return_counts=True)
    faults = {
        N_(
            "Keys that are blank there, or stamped later than the row that they would join: "
            "{count:,}."
        ): np.isin(stream.key, keys) & ~found,
        N_("Its keys that match no row: {count:,}."): ~np.isin(keys, stream.key),
        N_("Its keys that repeat, and whose last rows count: {count:,}."): counts > 1,
    }
    return [_(fault, count=int(which.sum())) for fault, which in faults.items() if which.any()]


def _events_note(join: Join, spec: Spec) -> str:
    """What the sensor makes of a table of events."""
    assert join.events
    events, parts = join.events, list[str]()
    bare = {total.kind for total in events.totals.values() if not total.column}
    if "sum" in bare:
        parts.append(_("their count"))
    if "minutes" in bare:
        parts.append(_("their minutes"))
    columns: dict[str, dict[str, None]] = {}
    for total in events.totals.values():
        if total.column:
            wording = _TOTALS[total.kind, bool(total.word)]
            columns.setdefault(wording, {})[join.columns[total.column]] = None
    for wording, names in columns.items():
        parts.append(_(wording, names=listing(list(names), 6), column=events.sorted_by))
    if events.duration and events.unit == 1:
        parts.append(_("{name} is their duration, in seconds", name=join.columns[events.duration]))
    elif events.duration:
        parts.append(_("{name} is their duration, in minutes", name=join.columns[events.duration]))

    if spec.samples == "last":
        note = N_(
            "The events of {table} that had ended by each row are rolled up, since the {key} "
            "began and since its first sample: {totals}."
        )
    elif spec.samples:
        note = N_(
            "The events of {table} that had ended by each row are rolled up, since the {key} "
            "began and since its last sample: {totals}."
        )
    else:
        note = N_(
            "The events of {table} that had ended by each row are rolled up, since the {key} "
            "began: {totals}."
        )
    return _(note, table=join.table, key=spec.key, totals=joined(parts, "; "))
