"""A served sensor's versions: one is put in, and may be taken out again."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sublance.base import store
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, joined
from sublance.engine.application import Application
from sublance.live import replay
from sublance.live.blocks import respelled
from sublance.live.records import Records, Version
from sublance.plants import folders

_LATEST_READINGS = 1000


@dataclass
class Fitted:
    """What a fit wrote, as it is offered to the service."""

    application: Application
    origin: str
    """The digest of its files, by which the journal knows it again."""
    path: Path

    @classmethod
    def at(cls, path: Path) -> Self:
        application, digest = folders.open_application(path), hashlib.sha256()
        for file in folders.stored_files(path):
            digest.update(file.read_bytes())
        return cls(application, digest.hexdigest(), path.absolute())


def name_of(path: Path) -> str:
    """A file is served under its stem, and a folder under its whole name."""
    return path.resolve().name if path.is_dir() else path.stem


def running(records: Records) -> Application:
    """The running version as it was fitted, which is enough to know its layout and options."""
    version = records.version()
    assert version is not None
    application = records.opened(records.file(version.number))
    apply_settings(application, version)
    return application


def read_settings(records: Records, offered: Fitted | None) -> None:
    """Note what may have been edited in the running version's folder, such as a mill's limits.

    It is looked for where it was last seen. If it is gone from there, the last settings hold.
    """
    version = records.version()
    assert version is not None
    if not (offered and offered.origin == version.origin):
        last_seen = Path(version.path) if version.path else None
        offered = Fitted.at(last_seen) if last_seen and last_seen.exists() else None
    if offered and offered.origin == version.origin:
        settings = store.dumps([offered.application.outputs, offered.application.options])
        records.set_settings(version.number, str(offered.path), settings)


def apply_settings(application: Application, version: Version) -> None:
    if version.settings:
        settings = store.loads(version.settings, _("A sensor's settings in the journal"), list)
        application.outputs, application.options = settings


def put_in(records: Records, new: Fitted) -> None:
    """Make `new` the running version, from the first reading that its own history lacks."""
    if records.version():
        check_alike(records, new.application)
    start = replay.join_on(store.fork(new.application), records, records.position().readings)
    records.add_version(store.dumps(new.application), new.origin, start)


def roll_back(records: Records) -> None:
    version = records.version()
    if version is None or version.previous is None:
        raise SublanceError(_("This is the sensor's first version: there is none to go back to."))
    records.set_version(version.previous)


def check_alike(records: Records, new: Application) -> None:
    old = running(records)
    if differences := _differences(old, new):
        advice = _("Fit it alike, or serve it under a name of its own.")
        raise SublanceError(joined([*differences, advice]))
    if latest := records.newest(_LATEST_READINGS):
        needed = new.layout.needed
        sent = {name for reading in latest for name in respelled(reading.values, needed)}
        if lacking := [name for name in needed if name not in sent]:
            raise SublanceError(
                _("The new sensor needs {tags}, which readings lack.", tags=listing(lacking))
            )


def _differences(old: Application, new: Application) -> list[str]:
    """A sentence for each way in which the new sensor would take other events or answer others."""
    options = {
        "--target": (old.target, new.target),
        "--group": (old.layout.group or "-", new.layout.group or "-"),
        "--ahead": (str(old.ahead), str(new.ahead)),
    }
    found: list[str] = [
        _(
            "The new sensor's {option} is {new}, and the running one's is {old}.",
            option=option,
            new=theirs,
            old=ours,
        )
        for option, (ours, theirs) in options.items()
        if ours != theirs
    ]
    if bool(old.layout.time) != bool(new.layout.time):
        found.append(_("Only one of the two sensors has a time column."))
    elif (old.layout.utc_offset is None) != (new.layout.utc_offset is None):
        found.append(_("Only one of the two sensors has times with UTC offsets."))
    return found
