"""Lab results from a few nodes, which hold the latest one and are written one after another."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.options import fault_of, refuse_unknown
from sublance.engine.layout import Layout
from sublance.live.blocks import respelled, under_own_names
from sublance.live.links.feed_plan import group_of
from sublance.live.links.opcua_settings import LabNodes, NodeFeed
from sublance.live.links.tag_feeder import id_in
from sublance.live.links.tag_value import TagValue, by_cause
from sublance.live.links.trigger import Trigger, mark_of
from sublance.live.messages import Cell, NewResult, number_of
from sublance.live.served import Served
from sublance.live.service import Service


def lab_nodes(lab: LabNodes) -> dict[str, str]:
    """Each node, under what it is. The trigger is first, so that the rest is never older."""
    own = {"trigger": lab.trigger, "id": lab.id, "sample_time": lab.sample_time, "value": lab.value}
    others = {f"values.{name}": node for name, node in lab.values.items()}
    return {what: node for what, node in own.items() if node} | others


def check_lab(feed: NodeFeed, layout: Layout) -> None:
    if not feed.lab:
        return
    if not layout.lab:
        raise SublanceError(
            _("{sensor} takes no lab results: it learns from its readings.", sensor=feed.name)
        )
    columns = [*layout.lab, *layout.raw_columns(layout.lab), *layout.lab_for_refit]
    columns = list(dict.fromkeys([*columns, *filter(None, [layout.group])]))
    given = respelled(under_own_names({**feed.lab.values}, layout), columns)
    refuse_unknown(given, columns, _("The lab table of {sensor}", sensor=feed.name), "column")
    if feed.lab.sample_time and layout.group and not (feed.group or layout.group in given):
        raise SublanceError(
            _("With a sample_time, the lab table of {sensor} needs a group.", sensor=feed.name)
        )


class _NodeValues(NamedTuple):
    """What the nodes hold."""

    sample: str
    cells: dict[str, Cell]
    """By node."""


class LabReader:
    def __init__(self, service: Service, feed: NodeFeed, lab: LabNodes) -> None:
        self.service, self.feed, self.lab, self.trigger = service, feed, lab, Trigger()
        self.nodes = lab_nodes(lab)
        self._results = [*filter(None, [lab.value]), *lab.values.values()]
        self._shown: _NodeValues | None = None
        self._shown_since = math.inf
        self._taken: _NodeValues | None = None
        self._stamps: list[float | None] = []
        """Those of the values that were taken."""
        self._unmatched_at: int | None = None
        """If the result that was taken found no reading: how many readings there were."""
        self._refusal = ""

    async def offer(self, found: Mapping[str, TagValue], now: float) -> str:
        """Report the result that the nodes hold, if it is complete and new. Gives any fault."""
        bad = {what: node for what, node in self.nodes.items() if found[node].fault}
        fault = by_cause({f"{what} ({node})": found[node].fault for what, node in bad.items()})
        if not all(what.startswith("values.") for what in bad):  # A result can do without those.
            self._shown = None
            return fault
        sample = mark_of(found[self.lab.id or self.lab.sample_time or ""].value)
        shown = _NodeValues(sample, {node: found[node].cell for node in self._results})
        if shown != self._shown:
            self._shown, self._shown_since = shown, now
        stamps = [found[node].stamp for node in self._results]
        try:
            served = self.service.sensor(self.feed.name)
            if self._is_complete(shown, stamps, now):
                # What is there at the start must not undo a correction that was made since.
                await self._report(served, shown, may_correct=self._taken is not None)
                self._taken, self._stamps, self.trigger.change = shown, stamps, None
            elif self._taken and self._unmatched_at not in (None, served.count):
                await self._report(served, self._taken, may_correct=False)
        except SublanceError as error:  # It is tried again, for as long as the nodes hold it.
            return str(error)
        return self._refusal or fault

    def _is_complete(self, shown: _NodeValues, stamps: list[float | None], now: float) -> bool:
        if self._is_announced():
            return True
        if now - self._shown_since < self.lab.settle or shown == self._taken:
            return False
        if self._taken is None:
            return True
        # A new sample beside values that nobody has written since is still to be analysed.
        is_left_over = shown.cells == self._taken.cells and all(stamps) and stamps == self._stamps
        return not (self.lab.trigger or is_left_over)

    def _is_announced(self) -> bool:
        return self.trigger.change is not None and not self.trigger.change.is_first

    async def _report(self, served: Served, shown: _NodeValues, may_correct: bool) -> None:
        may_correct = may_correct or self._is_announced()
        numbers = [n for cell in shown.cells.values() if math.isfinite(n := number_of(cell))]
        # Nodes that are cleared between results withdraw nothing, and their 0 is no result.
        is_cleared = not numbers if self._is_announced() else not any(numbers)
        self._refusal, self._unmatched_at = "", None
        if not shown.sample or is_cleared:
            return
        try:
            result = NewResult.model_validate(self._message(served, shown))
        except ValidationError as error:
            self._refusal = _(
                "the result of {sample} is refused: {reason}",
                sample=shown.sample,
                reason=fault_of(error),
            )
            return
        (outcome,) = await self.service.report(self.feed.name, [result], may_correct)
        if outcome["outcome"] == "unmatched":
            self._unmatched_at = served.count

    def _message(self, served: Served, shown: _NodeValues) -> dict[str, Any]:
        values = {name: shown.cells[node] for name, node in self.lab.values.items()}
        message: dict[str, Any] = {"values": values | group_of(self.feed, served.layout)}
        if self.lab.value and shown.cells[self.lab.value] is not None:
            message["value"] = shown.cells[self.lab.value]
        if self.lab.sample_time:
            return message | {"sample_time": shown.sample}
        with self.service.journal.failing_clearly():
            is_ours = served.records.reading(id_in(self.feed, shown.sample))
        return message | {"id": id_in(self.feed, shown.sample) if is_ours else shown.sample}
