"""Reads the new and changed files of a folder, as a lab saves them."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, joined
from sublance.engine.layout import TWO_WEEKS, Layout
from sublance.live.link_marks import LinkMarks
from sublance.live.links.feeder import Feeder
from sublance.live.links.folder_files import Stamp, files_in, offers_of, seems_cut_short
from sublance.live.links.health import Health, as_a_fault, waited_for
from sublance.live.links.offers import Offers
from sublance.live.links.table_settings import Folder
from sublance.live.service import Service

_SLOW_SECONDS = 60
_FILES_AT_ONCE = 200


@dataclass
class _File:
    """One that has yet to be taken whole."""

    stamp: Stamp
    since: float
    """When it was first seen with this stamp, or last failed, by `time.monotonic`."""
    offers: dict[str, Offers] | None = None
    fault: str = ""


class _Look(NamedTuple):
    present: dict[str, Stamp]
    open: dict[str, _File]


class FolderLink:
    def __init__(self, service: Service, settings: Folder, link: str) -> None:
        """`link` is its name in the sensors' states."""
        self.service, self.settings, self.link = service, settings, link
        self.health = Health(service, _("Folder"))
        entry = (
            f"{settings.path.absolute().as_posix()}/{settings.pattern} {sorted(settings.sensor)}"
        )
        self.marks = LinkMarks(service.journal, entry)
        self.feeders = {
            service.sensor(name).name: Feeder(service, name, self.marks, link, settings.wait)
            for name in settings.sensor
        }
        self._done = {name: Stamp(*stamp) for name, stamp in self.marks.marks().items()}
        self._open: dict[str, _File] = {}

    async def run(self) -> None:
        while True:
            await self.poll()
            await asyncio.sleep(self.settings.poll)

    async def poll(self) -> None:
        sensors, served = self.settings.sensor, self.service.sensors
        layouts = {name: served[name].layout for name in sensors if name in served}
        slow = partial(self.health.show, self.link, sensors, _("it has been busy for a minute"))
        try:
            if layouts:
                present, self._open = await waited_for(
                    partial(self._look, layouts), _SLOW_SECONDS, slow
                )
                with self.service.journal.failing_clearly():
                    await self._feed(list(layouts), present)
            self.health.show(self.link, sensors, "")
        except SublanceError as error:
            self.health.show(self.link, sensors, str(error))

        self.health.show(f"{self.link}-read", sensors, self._fault_of_files())

    def _fault_of_files(self) -> str:
        """The files that cannot be taken, and why the newest of them cannot."""
        bad = [name for name, file in self._open.items() if file.fault]
        if not bad:
            return ""
        return joined([_("cannot take {files}.", files=listing(bad)), self._open[bad[-1]].fault])

    def _look(self, layouts: dict[str, Layout]) -> _Look:
        """Read each file that has not changed since the last look."""
        present, now, files, read = files_in(self.settings), time.monotonic(), {}, 0
        for name, stamp in present.items():
            if self._done.get(name) == stamp:
                continue
            file = self._open.get(name)
            if file is None or file.stamp != stamp:
                file = _File(stamp, now)
            elif file.offers is None and read < _FILES_AT_ONCE:
                has_waited = now - file.since >= self.settings.wait
                if has_waited or not (file.fault or seems_cut_short(self.settings.path / name)):
                    self._read(name, file, layouts, has_waited)
                    read += 1
            files[name] = file
        # One that changed while it was read is read again.
        after = files_in(self.settings) if read else present
        changed = {n: _File(after[n], now) for n in files if after.get(n, present[n]) != present[n]}
        # What was read of a file that has been moved away is still handed on.
        gone = {
            n: file
            for n, file in self._open.items()
            if n not in present and file.offers and not file.fault
        }
        return _Look(present, gone | files | changed)

    def _read(self, name: str, file: _File, layouts: dict[str, Layout], has_waited: bool) -> None:
        """A file that cannot be read may only be locked, so it is no fault until it has waited."""
        try:
            with as_a_fault(name):
                file.offers, file.fault = offers_of(self.settings, name, layouts), ""
        except SublanceError as error:
            if has_waited:
                file.fault, file.since = str(error), time.monotonic()

    async def _feed(self, sensors: list[str], present: dict[str, Stamp]) -> None:
        """Hand on what has been read, and note the files that have been taken whole."""
        ready = {name: file for name, file in self._open.items() if file.offers is not None}
        unfinished = set[str]()
        if ready:
            for sensor in sensors:
                unfinished |= await self._feed_one(sensor, ready)

        finished = {name: file.stamp for name, file in ready.items() if name not in unfinished}
        # What is joined by key is held only in memory, so a restart reads those files again.
        lasting = {
            n: stamp
            for n, stamp in finished.items()
            if not any(o.by_key for o in (ready[n].offers or {}).values())
        }
        dropped = dict.fromkeys(self._done.keys() - present.keys())
        if lasting or dropped:
            with self.service.changing():
                self.marks.set_marks({**lasting, **dropped})
        self._done = {
            name: stamp for name, stamp in (self._done | finished).items() if name in present
        }
        self._open = {name: file for name, file in self._open.items() if name not in finished}

    async def _feed_one(self, sensor: str, files: dict[str, _File]) -> set[str]:
        """Gives the names of the files of which the sensor has yet to take some row."""
        offers = {
            name: file.offers[sensor]
            for name, file in files.items()
            if file.offers and sensor in file.offers
        }
        fed, unfinished = await self.feeders[sensor].take(list(offers.values())), set()
        for name, each in offers.items():
            is_recent = time.time() - files[name].stamp.modified_ns / 1e9 < TWO_WEEKS
            if why := next(filter(None, map(fed.refusals.get, each.origins)), None):
                files[name].fault = why
                unfinished.add(name)
            elif not fed.unfinished.isdisjoint(each.origins) and (is_recent or fed.is_waiting):
                unfinished.add(name)
        return unfinished
