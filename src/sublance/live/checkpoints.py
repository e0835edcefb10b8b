"""Saved states of a served application, so that a restart runs only the latest events again.

A checkpoint is an ordinary sensor file. It counts only while the journal lists its digest, so one
that is damaged, half written or of another journal can never be loaded.
"""

import hashlib
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.loading import load_application
from sublance.live import replay
from sublance.live.records import Checkpoint, Position, Records, Version

EVERY_READINGS = 4096
_READINGS_FOR_A_RESULT = 10  # Learning a result takes about as long as this many readings.
_KEPT = 2
_writer = ThreadPoolExecutor(1, "checkpoints")
_log = logging.getLogger(__name__)


class Checkpoints:
    """Those of one version. They are written in the background, from a fork."""

    def __init__(self, name: str, records: Records, version: Version) -> None:
        self._name, self._records, self._version = name, records, version
        self._folder = records.journal.folder / "checkpoints" / str(records.sensor)
        self._writing: Future[Checkpoint] | None = None
        self.unsaved = 0
        """The work of running the events since the last one again, counted in readings."""

    def restore(self) -> Application:
        """The application after all the journal's events, by way of the newest sound checkpoint."""
        application, position = self._newest()
        replay.catch_up(application, self._records, position)
        end = self._records.position().readings
        results = self._records.used_results(position.readings, end + 1, position.results)
        self.count(end - position.readings, len(results))
        return application

    def count(self, readings: int, results: int) -> None:
        self.unsaved += readings + _READINGS_FOR_A_RESULT * results

    def save_if_due(self, application: Application) -> None:
        """A long history makes a large file, which is then written less often."""
        if self._writing and self._writing.done():
            self._list_written()
        if self.unsaved >= max(EVERY_READINGS, len(application.history.rows) // 8):
            self._begin(application)

    def save_now(self, application: Application) -> None:
        self._list_written()
        if self.unsaved:
            self._begin(application)
            self._list_written()

    def _newest(self) -> tuple[Application, Position]:
        base = self._records.base(self._version.number)
        for checkpoint in self._listed():
            if base and checkpoint.position < base.position:
                break
            path = self._path(checkpoint.version, checkpoint.position)
            if path.is_file() and _digest(path) == checkpoint.digest:
                return load_application(path), checkpoint.position
            _log.warning(
                _("{path} is damaged or missing: going on from an earlier checkpoint.", path=path)
            )
        if base:
            return self._records.opened(base.file), base.position
        return replay.as_put_in(self._records, self._version), Position(self._version.start, 0)

    def _begin(self, application: Application) -> None:
        if self._writing is None:
            frozen = store.fork(application.for_saving(), caches=False)
            self._writing = _writer.submit(self._write, frozen, self._records.position())
            self.unsaved = 0

    def _write(self, application: Application, position: Position) -> Checkpoint:
        path = self._path(self._version.number, position)
        store.save(application, path, plot_data=False)
        return Checkpoint(self._version.number, position, _digest(path))

    def _list_written(self) -> None:
        """Wait for the one that is being written, list it, and delete those that it replaces."""
        writing, self._writing = self._writing, None
        if writing is None:
            return
        try:
            written = writing.result()
            with self._records.journal.transaction():
                self._records.add_checkpoint(written)
                self._records.drop_checkpoints(self._listed()[_KEPT:])
            listed = {self._path(c.version, c.position) for c in self._records.checkpoints()}
            for unlisted in set(self._folder.iterdir()) - listed:
                unlisted.unlink()
        except (SublanceError, OSError) as error:  # The journal still holds everything.
            _log.warning(
                _("No checkpoint of {name} was saved. {error}", name=self._name, error=error)
            )

    def _listed(self) -> list[Checkpoint]:
        return [c for c in self._records.checkpoints() if c.version == self._version.number]

    def _path(self, version: int, position: Position) -> Path:
        return self._folder / f"{version}-{position.readings}-{position.results}.sensor"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
