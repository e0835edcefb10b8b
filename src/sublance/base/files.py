"""Writing a file whole or not at all, and one process at a time."""

import errno
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _

PathLike = str | os.PathLike[str]
_UPDATE_WAIT_SECONDS = 600
_SYSTEM_REASONS: dict[int | None, str] = {
    errno.ENOENT: N_("No such file or directory"),
    errno.EACCES: N_("Permission denied"),
    errno.EPERM: N_("Operation not permitted"),
    errno.EEXIST: N_("File exists"),
    errno.EISDIR: N_("Is a directory"),
    errno.ENOTDIR: N_("Not a directory"),
    errno.ENOSPC: N_("No space left on device"),
    errno.EROFS: N_("Read-only file system"),
    errno.ENAMETOOLONG: N_("File name too long"),
}


class LockedError(SublanceError):
    """Another process is using a file or a folder."""


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path)
    with _writing(target):
        is_device = target.is_char_device() or target.is_fifo()
    if is_device:  # Such as /dev/null, which is not ours to replace.
        with _writing(target), target.open("wb") as file:
            yield file
        return
    with replacing(target) as draft, draft.open("xb") as file:
        yield file


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A name under which to make a file, which then takes the place of `target`."""
    draft = target.parent / f".sublance-{secrets.token_hex(6)}.tmp"
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = why_refused(target, error)
        raise SublanceError(
            _("Cannot write {path}: {reason}", path=target, reason=reason)
        ) from error


def cannot_read(path: PathLike, error: OSError) -> SublanceError:
    return SublanceError(
        _("Cannot read {path}: {reason}", path=path, reason=why_refused(path, error))
    )


def system_reason(error: OSError) -> str:
    """What the system said, in the reader's language where it is one of the usual faults."""
    if error.errno in _SYSTEM_REASONS:
        return _(_SYSTEM_REASONS[error.errno])
    return error.strerror or str(error)


def why_refused(path: PathLike, error: OSError) -> str:
    """Windows says only that access is denied to a file that another program has open."""
    reason = system_reason(error)
    if isinstance(error, PermissionError) and os.path.isfile(path):  # noqa: PTH113
        return _("{reason}. If it is open in Excel or another program, close it.", reason=reason)
    return _("{reason}.", reason=reason)


@contextmanager
def locked(lock: Path, wait_seconds: float, refusal: str) -> Iterator[None]:
    """Hold the file `lock` against all other processes, or after waiting raise `LockedError`.

    SQLite's lock works on every system, and goes with the process however that ends.
    """
    deadline = time.monotonic() + wait_seconds
    with ExitStack() as held:
        try:
            holder = held.enter_context(closing(sqlite3.connect(lock, 0.2, isolation_level=None)))
            while not _took(holder):
                if time.monotonic() > deadline:
                    raise LockedError(refusal)
        except sqlite3.Error as error:
            raise SublanceError(
                _("Cannot lock {path}: {error}.", path=lock, error=error)
            ) from error
        yield


def sole_update(path: Path) -> AbstractContextManager[None]:
    """Held from reading a sensor or a plant's folder to saving it, so that no update is lost."""
    path = path.resolve()
    if not path.exists():  # Reading it will say so.
        return nullcontext()
    lock = path / ".lock" if path.is_dir() else path.with_name(f".{path.name}.lock")
    return locked(
        lock, _UPDATE_WAIT_SECONDS, _("Another sublance is still updating {path}.", path=path)
    )


def _took(holder: sqlite3.Connection) -> bool:
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def write_text(text: str, path: PathLike) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
