"""The work folder, which holds all that the workbench keeps and all that it may read."""

import filecmp
import itertools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from sublance.base.errors import SublanceError
from sublance.base.files import replacing
from sublance.base.languages import _

MOST_UPLOAD_BYTES = 1_000_000_000
MOST_FILES = 1000
FILES = Path("files")

_LONGEST_NAME_BYTES = 200
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|^[. ]|[. ]$')


class NotFoundError(SublanceError):
    pass


@dataclass(frozen=True)
class WorkFolder:
    path: Path

    def make(self) -> None:
        """Also clears away the uploads that a restart has cut short."""
        shutil.rmtree(self.incoming, ignore_errors=True)
        for folder in (self.path / FILES, self.incoming, self.tries):
            self.make_folder(folder)

    @staticmethod
    def make_folder(folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SublanceError(
                _("Cannot work in {folder}: {reason}.", folder=folder, reason=error.strerror)
            ) from error

    @property
    def incoming(self) -> Path:
        return self.path / ".incoming"

    @property
    def cache(self) -> Path:
        return self.path / ".cache"

    @property
    def inboxes(self) -> Path:
        return self.path / "inbox"

    @property
    def tries(self) -> Path:
        return self.path / "tries"

    @property
    def draft(self) -> Path:
        """The form as it was last left."""
        return self.path / "draft.json"

    def listed(self) -> list[dict[str, Any]]:
        paths = sorted(filter(_is_own_file, (self.path / FILES).iterdir()))
        return [{"name": path.name, "bytes": path.stat().st_size} for path in paths]

    def file(self, name: str) -> Path:
        """One of the plant's files, relative to the work folder, as commands name it."""
        check_file_name(name)
        if not _is_own_file(self.path / FILES / name):
            raise NotFoundError(_("The work folder has no file {name}: add it again.", name=name))
        return FILES / name

    def keep(self, upload: Path, name: str) -> str:
        """Take an upload in, and give its name.

        Earlier tries rest on the files that are there, so another file of the same name gets a
        number, as in `casts (2).csv`.
        """
        if len(self.listed()) >= MOST_FILES:
            raise SublanceError(
                _(
                    "The work folder is at its limit of {most:,} files: delete some.",
                    most=MOST_FILES,
                )
            )
        path = first = self.path / FILES / name
        numbers = itertools.count(2)
        while path.exists() or path.is_symlink():
            if _is_own_file(path) and filecmp.cmp(upload, path, shallow=False):
                return path.name
            path = first.with_stem(f"{first.stem} ({next(numbers)})")
        with replacing(path) as draft:
            upload.replace(draft)
        return path.name

    def delete(self, name: str) -> None:
        (self.path / self.file(name)).unlink()


def check_file_name(name: str) -> None:
    """It must be a name that every system allows, with no folder in it."""
    if not _is_plain(name):
        raise SublanceError(_("A file cannot be called {name!r}: rename it.", name=name[:80]))


def _is_plain(name: str) -> bool:
    fits = 0 < len(name.encode(errors="replace")) <= _LONGEST_NAME_BYTES
    return fits and not _NOT_IN_NAMES.search(name) and not PureWindowsPath(name).is_reserved()


def _is_own_file(path: Path) -> bool:
    """A link could lead out of the work folder."""
    return _is_plain(path.name) and path.is_file() and not path.is_symlink()
