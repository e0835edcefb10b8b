"""One application in the service: its state, and the answers that are shown of it."""

from typing import cast

import numpy as np

from sublance.base.languages import in_english
from sublance.base.messages import Remark
from sublance.base.names import name_number
from sublance.engine.application import Application
from sublance.engine.events import Estimates
from sublance.live.blocks import estimates_in, tag_names
from sublance.live.checkpoints import Checkpoints
from sublance.live.clock import Clock
from sublance.live.groups import SideBySide, run_side_by_side
from sublance.live.messages import Answer, Estimate
from sublance.live.quantities import quantities_of
from sublance.live.records import Reading, Records
from sublance.live.stamps import Stamps
from sublance.live.versions import apply_settings


class Served:
    """An event is taken, then answered, then recorded. Only answering can take long.

    Until it is recorded and committed, the application is ahead of the journal. If that fails,
    the application is `outdated`, and is restored from the journal.
    """

    def __init__(self, name: str, records: Records) -> None:
        self.name, self.records = name, records
        self.revision = 0
        """Rises with every change, so that what is shown of the sensor can be kept until then."""
        self.links: dict[str, str] = {}
        """For each plant link, its fault or nothing."""
        self.source: str | None = None
        """How the last reading came."""
        self.stale_after: float | None = None
        self.trusts_stamps = False
        """Whether readings may run ahead of this machine's clock at will, as a demo's do."""
        self.busy = False
        """Whether another thread is running the application."""
        self.restore()

    def restore(self) -> None:
        """Drop what is in memory, and take up what the journal holds."""
        self.outdated = True
        version = self.records.version()
        assert version is not None
        self.checkpoints = Checkpoints(self.name, self.records, version)
        self.application: Application = self.checkpoints.restore()
        apply_settings(self.application, version)
        self.layout, self.count = self.application.layout, self.records.position().readings
        self.clock = Clock(self.layout.utc_offset)
        self.take_up_newest_rows()
        self.quantities, ahead = quantities_of(self.application), self.application.ahead
        # Programs read this, so it is plain text that stays English.
        self.ahead = "".join(in_english(str(ahead))) if ahead else None
        self.output_names = self.application.output_names
        self.needed = self.layout.raw_columns(self.layout.needed)
        # A reading never holds a lab column, or a refit would learn from it.
        self.barred = [*self.layout.lab, *filter(None, (self.layout.time, self.layout.reported))]
        self.names = {*tag_names(self.layout), *self.barred}
        self.revision += 1
        self.outdated = False

    def take_up_newest_rows(self) -> None:
        newest = self.application.history.newest
        self.stamps = Stamps(self.layout, newest, self.records.newest_on_time())
        self.side_by_side = None
        if run_side_by_side(self.application):
            self.side_by_side = SideBySide(self.application, self.records)

    def answer(self, reading: Reading) -> Answer:
        """What a client is told of a reading."""
        labels = {"id": reading.id, "time": self.clock.written(reading.time)}
        answer = cast(Answer, labels | (reading.to_come or reading.answer))
        if reading.group:
            answer["group"] = reading.group
        if reading.to_come and self.ahead:
            answer["ahead"], answer["this_row"] = self.ahead, reading.answer
        return answer

    def no_estimate(self, remark: Remark) -> Estimate:
        return estimates_in(Estimates.none(1, (remark,)), self.output_names)[0]

    def to_come(self, row: Reading) -> Estimate:
        """The answer ahead of a group's newest row, given any results that have come since."""
        if self.busy or row.answer["status"] == "stopped":
            return row.to_come or row.answer
        renewed, issued = self.ahead_of(name_number(row.group)), row.to_come or row.answer
        if renewed["status"] == "ok" and issued["status"] == "missing-input":
            # Only the plant link knew that a tag was lost, and no result brings it back.
            renewed["status"], renewed["reason"] = issued["status"], issued["reason"]
        return renewed

    def ahead_of(self, group: int) -> Estimate:
        coming = self.application.to_come(np.array([group])).answers
        return estimates_in(coming[-1:], self.output_names)[0]
