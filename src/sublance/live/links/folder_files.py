"""The files of a watched folder, and what each offers its sensors."""

import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sublance.base.errors import SublanceError, listing
from sublance.base.files import why_refused
from sublance.base.languages import _
from sublance.engine.layout import Layout
from sublance.io.reading import ReadOptions
from sublance.live.links.offers import Offers, offers_from
from sublance.live.links.table_settings import Folder

_TEXTS = (".csv", ".tsv", ".txt", ".dat")
_TABLES = (*_TEXTS, ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet")
_NOT_YET = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


class Stamp(NamedTuple):
    """It changes when a file does."""

    modified_ns: int
    size: int


def files_in(settings: Folder) -> dict[str, Stamp]:
    """By their paths within the folder, oldest first."""
    found = {}
    try:
        next(settings.path.iterdir(), None)  # `glob` would take a lost share for an empty folder.
        for path in settings.path.glob(_in_any_case(settings.pattern)):
            with suppress(FileNotFoundError):
                if _is_meant(path, settings.pattern) and stat.S_ISREG(
                    (facts := path.stat()).st_mode
                ):
                    name = path.relative_to(settings.path).as_posix()
                    found[name] = Stamp(facts.st_mtime_ns, facts.st_size)
    except OSError as error:
        raise SublanceError(
            _(
                "Cannot look into {path}: {reason}",
                path=settings.path,
                reason=why_refused(settings.path, error),
            )
        ) from error
    return dict(sorted(found.items(), key=lambda item: (item[1].modified_ns, item[0])))


def _in_any_case(pattern: str) -> str:
    """
    >>> _in_any_case("*.csv")
    '*.[cC][sS][vV]'
    """
    if "[" in pattern:
        return pattern
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern)


def _is_meant(path: Path, pattern: str) -> bool:
    """Excel and others keep files of their own beside one that is open or on its way."""
    suffix = path.suffix.lower()
    if path.name.startswith(("~", ".")) or suffix in _NOT_YET:
        return False
    return suffix in _TABLES or not pattern.endswith("*")


def seems_cut_short(path: Path) -> bool:
    """A text that stops within a line may have 0.4 where 0.47 is to stand."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(-2, 2)
        ending = file.read().rstrip(b"\0")  # UTF-16 has a zero after each line end.
        return path.suffix.lower() in _TEXTS and not ending.endswith((b"\n", b"\r"))
    return True


def offers_of(settings: Folder, name: str, layouts: Mapping[str, Layout]) -> dict[str, Offers]:
    """By sensor. The file need be of use to only one of them."""
    path, options = settings.path / name, ReadOptions.of(settings.reading)
    offers = {
        sensor: offers_from(path, layout, options, settings.id)
        for sensor, layout in layouts.items()
    }
    if not any(each.kinds for each in offers.values()):
        raise SublanceError(
            _("It has neither the tags nor the results of {sensors}.", sensors=listing([*layouts]))
        )
    return offers
