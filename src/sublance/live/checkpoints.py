"""Saved states of a sensor, so that a restart or a correction replays only the latest rows.

A checkpoint is an ordinary sensor file. It counts only while the journal lists its digest, so one
that is damaged, half written or overtaken by a correction can never be loaded.
"""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.files import atomic_write
from sublance.io.prediction import SensorFile
from sublance.live.journal import Book, Checkpoint
from sublance.live.runner import Runner

EVERY_ROWS = 256
_log = logging.getLogger(__name__)


def unrun(book: Book, saved: SensorFile) -> Runner:
    """A new version. The rows of its training file get numbers below zero that no other has."""
    numbers = np.arange(-len(saved.sensor.log), 0) - (book.count_versions() << 32)
    return Runner(book, saved, 0, numbers, [])


def begin(book: Book, file: bytes, runner: Runner) -> None:
    """Make `file`, which `runner` has loaded but not yet run, the sensor's running version."""
    version = book.add_version(file)
    book.add_checkpoint(Checkpoint(version, runner.count, _digest(file), _extras(runner), True))
    book.set_version(version)


def restore(book: Book) -> Runner:
    """The running version at its newest sound checkpoint. It has yet to catch up."""
    version = book.version()
    for checkpoint in book.checkpoints():
        if checkpoint.version != version:
            continue
        path = _path(book, checkpoint.version, checkpoint.readings)
        sound = path.is_file() and _digest(path.read_bytes()) == checkpoint.digest
        if checkpoint.base and not sound:
            with atomic_write(path) as file:
                file.write(book.file(checkpoint.version))
        elif not sound:
            _log.warning("%s is damaged or missing: replaying from an earlier checkpoint.", path)
            continue
        numbers, tested = json.loads(checkpoint.extras)
        saved = store.load(path, SensorFile)
        return Runner(book, saved, checkpoint.readings, np.array(numbers, np.int64), tested)
    raise SublanceError(f"{book.journal.path} is damaged: restore a copy.")


def save(book: Book, runner: Runner) -> None:
    """Add a checkpoint, and keep only those that the correction of a recent result could need."""
    version = book.version()
    assert version is not None
    path = _path(book, version, runner.count)
    store.save(runner.saved(), path)
    oldest = runner.numbers[-runner.sensor.timing.memory :][0]
    with book.journal.transaction():
        digest = _digest(path.read_bytes())
        book.add_checkpoint(Checkpoint(version, runner.count, digest, _extras(runner), False))
        old = [c for c in book.checkpoints() if c.version == version and c.readings <= oldest]
        book.drop_checkpoints(old[1:])
    listed = {_path(book, c.version, c.readings) for c in book.checkpoints()}
    for unlisted in set(path.parent.iterdir()) - listed:
        unlisted.unlink()


def forget_after(book: Book, count: int) -> None:
    """Strike out the checkpoints that know a result which came after `count` readings."""
    book.drop_checkpoints([c for c in book.checkpoints() if c.readings > count])


def _path(book: Book, version: int, count: int) -> Path:
    return book.journal.folder / "checkpoints" / str(book.sensor) / f"{version}-{count}.sensor"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _extras(runner: Runner) -> str:
    return json.dumps([runner.numbers.tolist(), runner.tested])
