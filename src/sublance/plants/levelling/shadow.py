"""A trial in shadow: the presets that the mill would have given to bars that the crews set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.messages import worded
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.history.placing import NEW
from sublance.engine.intake.curves import BODY
from sublance.engine.levelling.alarm import Alarm
from sublance.engine.levelling.benefit import FEWEST_BARS, Effect
from sublance.engine.levelling.roll_changes import ROLL_CHANGE
from sublance.engine.levelling.steering import Steering
from sublance.engine.levelling.turns import side_by_side
from sublance.engine.outputs.presets import ALARM, output_name
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Block
from sublance.io.answers import labelled, labels_of
from sublance.io.reading import ReadOptions, Source
from sublance.io.source import read_for
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import parts, wording
from sublance.plants.levelling.caveats import alarm_note
from sublance.plants.levelling.comparison import Comparison
from sublance.plants.levelling.prepared import results_by_bar
from sublance.plants.levelling.response import Record, effect_on
from sublance.report.summary import aligned

_DISAGREE_AT = 3.0
"""In standard errors, between the effect that the fit found and the trial's own."""
_UNKNOWN = 1e6
"""The variance of a slope that too few bars leave open."""


class Shadow:
    """Printing it gives the verdict. `rows` has each bar's presets, the crew's, and outcomes."""

    def __init__(
        self, application: Application, config: PlantConfig, sources: Sequence[Source]
    ) -> None:
        layout, selection = application.layout, parts.selection_of(application)
        tables = read_for(layout, sources, ReadOptions())
        for name in layout.lab:
            if not tables.main.table.find(name):
                raise SublanceError(
                    _(
                        "{source} has no column {column!r}: a trial in shadow needs rolled bars, "
                        "with the presets that were used and their outcomes.",
                        source=tables.main.table.name,
                        column=name,
                    )
                )
        block = tables.block(layout)
        mill = _before(application, block)
        stream = _before_selection(mill).prepared(block)
        mill.outputs = [replace(parts.presets_of(mill), in_shadow=True)]
        reply = mill.run(block)
        new = reply.rows.fates == NEW
        if not new.any():
            raise SublanceError(
                _(
                    "The mill has learned from all the bars of {source} for good: give later "
                    "ones. They may be from its last two weeks, but not from its fit.",
                    source=tables.main.table.name,
                )
            )

        answers, results = reply.answers[new], results_by_bar(stream)
        self.name, self.stands = tables.main.table.name, [*selection.presets]
        self.to_mm = np.array([config.columns["preset"][stand].factor for stand in self.stands])
        self.too_old, self.alarmed = int(np.sum(~new)), int(answers.outputs[ALARM].sum())
        self.withheld = Counter(own[0] for own in answers.remarks[answers.status == "withheld"])
        """For each reason, how many bars got no presets."""

        ours = side_by_side(answers.outputs, [output_name(s, "preset") for s in self.stands])
        used = side_by_side(results, layout.targets)
        outcomes = selection.outcomes.measured(results).T
        steering, alarm = parts.stage_of(mill, Steering), parts.stage_of(mill, Alarm)
        assert alarm
        own = _own_effect(config, stream, used * self.to_mm, outcomes)
        self.disagrees = bool(steering and _disagree(own, steering.rule.effect))
        """Whether the presets did something else to these bars than to those of the fit."""
        steps = np.full(len(self.stands), config.settings["step_mm"])
        self.comparison = Comparison(
            ours * self.to_mm,
            used * self.to_mm,
            outcomes,
            _pooled(own, steering.rule.effect) if steering and not self.disagrees else own,
            alarm.usual_rms,
            steering.rule.tolerance if steering else steps,
            config.settings["least_gain"],
        )

        columns: dict[str, Any] = {}
        for place, stand in enumerate(self.stands):
            columns |= {f"{stand}_preset": ours[:, place], f"{stand}_used": used[:, place]}
        expected = np.full(outcomes.shape, np.nan)
        expected[self.comparison.counted] = self.comparison.expected
        for place, name in enumerate(("wedge_um", "off_centre_mm")):
            columns |= {
                name: outcomes[:, place].round(6),
                f"expected_{name}": expected[:, place].round(2),
            }
        columns |= {"status": answers.status, "reason": answers.reason}
        labels = labels_of(tables.main.table, tables.main.places, layout)
        self.rows: pl.DataFrame = labelled(labels.filter(new), columns)

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance levelling shadow --json` prints."""
        return self.comparison.summary | {
            "rolled": self.rows.height,
            "followed": int(self.comparison.bars.followed.sum()),
            "withheld": {worded([remark]): count for remark, count in self.withheld.items()},
            "alarmed": self.alarmed,
            "too_old": self.too_old,
            "disagrees_with_fit": self.disagrees,
        }

    @property
    def verdict(self) -> str:
        return wording.verdict_sentence(self.comparison)

    @property
    def notes(self) -> list[str]:
        """What was left out, and what else bears on the verdict."""
        found, notes = self.comparison, list[str]()
        for remark, count in self.withheld.items():
            notes.append(
                _(
                    "Bars with no presets: {count:,} ({reason}).",
                    count=count,
                    reason=worded([remark]),
                )
            )
        if rest := self.rows.height - self.withheld.total() - len(found.bars):
            notes.append(
                _("Bars that lack a sound outcome, or the crew's presets: {count:,}.", count=rest)
            )
        if self.too_old:
            notes.append(
                _(
                    "Bars that the mill had learned from for good, and are left out: {count:,}.",
                    count=self.too_old,
                )
            )
        if self.alarmed:
            notes.append(alarm_note(self.alarmed))
        if (followed := found.bars.followed.sum()) > len(found.bars) / 4:
            notes.append(
                _(
                    "Bars that were rolled on these very presets: {count:,}. They stand against "
                    "the crews' RMS in the fit.",
                    count=int(followed),
                )
            )
        if self.disagrees:
            notes.append(
                _(
                    "The presets did something else to these bars than the fit found, so only "
                    "these bars count. Fit again."
                )
            )
        return notes

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        # Plotly is slow to import.
        from sublance.plants.levelling.shadow_report import write_report

        write_report(
            self.name, self.stands, self.comparison, self.notes, self.rows, path, simulated
        )

    def __str__(self) -> str:
        table = aligned(wording.comparison_table({_("These presets"): self.comparison}))
        return "\n".join([self.verdict, *self.notes, "", *table, wording.caveat()])


def _before(application: Application, block: Block) -> Application:
    """A copy from before the block's bars, as far as it can go back, so that they are new to it."""
    mill, numbers = fork(application), fork(application).receive(block).rows.numbers
    first = max(numbers[numbers >= 0].min(initial=mill.history.end), mill.snapshots[0].position)
    if first < mill.history.end:
        mill.history.strike_from(int(first))
    return mill


def _before_selection(application: Application) -> Application:
    """A copy that hands on every coil's presets and outcomes."""
    mill = fork(application)
    for pipeline in (mill.pipeline, *mill.snapshots):
        pipeline.stages, pipeline.estimators = pipeline.stages[:-1], []
    return mill


def _own_effect(config: PlantConfig, bars: Stream, used: Floats, outcomes: Floats) -> Effect:
    """What the presets did to the trial's own bars."""
    cells, stands, none = bars.cells, used.shape[1], np.zeros(len(bars), bool)
    variables = {name: cells[name] for name in parts.before_threading(config) if name in cells}
    whole = np.isfinite(np.column_stack([used, outcomes])).all(axis=1)
    if whole.sum() < FEWEST_BARS + len(variables):
        return Effect(np.zeros((2, stands)), np.array([_UNKNOWN * np.eye(stands)] * 2))
    record = Record(
        variables,
        parts.measures_of(config),
        used,
        side_by_side(cells, [name for name in BODY if name in cells]),
        outcomes,
        np.empty((len(bars), 0)),
        cells.get(ROLL_CHANGE, none),
        none,
    )
    return effect_on(outcomes, record)


def _disagree(ours: Effect, theirs: Effect) -> bool:
    errors = np.sqrt(np.einsum("oss->os", ours.covariance + theirs.covariance))
    return bool((np.abs(ours.slopes - theirs.slopes) > _DISAGREE_AT * errors).any())


def _pooled(ours: Effect, theirs: Effect) -> Effect:
    """Each weighed by how sure it is."""
    gain = theirs.covariance @ np.linalg.pinv(theirs.covariance + ours.covariance)
    slopes = theirs.slopes + np.einsum("ost,ot->os", gain, ours.slopes - theirs.slopes)
    return Effect(slopes, theirs.covariance - gain @ theirs.covariance)
