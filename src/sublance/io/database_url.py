"""A database's table or query, named where a file may be: `postgresql://plant/l2#casts`.

It is light, since every command looks at its files here.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from sublance.base.errors import SublanceError
from sublance.base.languages import _

PASSWORD_VARIABLE = "SUBLANCE_DB_PASSWORD"
_SCHEME = re.compile(r"[a-z][\w+]+://", re.I)
_USER_AND_PASSWORD = re.compile(r"[\w+]+://[^/@:\[]*:(?!\d+/)\S*@")
_PASSWORD_OPTION = re.compile(r"([?&;]|%3B)(password|passwd|pwd)(=|%3D)", re.I)
_SQLITE_FILE = re.compile(r"(sqlite[\w+]*:///)([^?#]+)(.*)", re.S)
_QUERY = re.compile(r"\s*(\(|--|/\*|(select|with|values|table|exec|execute|call)\b(?!$))", re.I)


def is_database(source: object) -> bool:
    return isinstance(source, str) and bool(_SCHEME.match(source))


def without_password(url: str) -> str:
    """One in a URL would be in the shell's history, the list of processes, and any saved file."""
    if _USER_AND_PASSWORD.match(url) or _PASSWORD_OPTION.search(url.partition("#")[0]):
        raise SublanceError(
            _(
                "Take the password out of the database's URL, and put it in the environment "
                "variable {variable}.",
                variable=PASSWORD_VARIABLE,
            )
        )
    return url


class Selection(NamedTuple):
    """Which rows of which database. It has either a table or a query."""

    url: str
    table: str | None = None
    query: str | None = None

    @classmethod
    def of(cls, source: str) -> Self:
        """
        >>> Selection.of("sqlite:///l2.db#select 1")
        Selection(url='sqlite:///l2.db', table=None, query='select 1')
        """
        url, _mark, asked = without_password(source).partition("#")
        asked = asked.strip()
        if not asked:
            raise SublanceError(
                _(
                    "Say what to read from {url}: give --table or --query, or put the table or "
                    "the query after the URL and a #.",
                    url=url,
                )
            )
        return cls(url, query=asked) if _QUERY.match(asked) else cls(url, table=asked)


def with_rows_named(files: Sequence[str], asked: Sequence[str]) -> list[str | Path]:
    """Files as paths, and the database among them once for each table or query that is `asked`."""
    bare = [file for file in files if is_database(file) and "#" not in file]
    if asked and len(bare) != 1:
        raise SublanceError(
            _(
                "--table and --query go with one database URL, such as "
                "postgresql://server/database. For several, put each table or query after its own "
                "URL and a #."
            )
        )
    sources: list[str | Path] = []
    for file in files:
        if file in bare and asked:
            sources += [f"{file}#{each}" for each in asked]
        else:
            sources.append(file if is_database(file) else Path(file))
    for source in filter(is_database, sources):
        Selection.of(str(source))
    return sources


def file_of(source: str | Path) -> Path | None:
    """The file behind a source. A database has none, unless it is SQLite."""
    if not is_database(source):
        return Path(source)
    found = _SQLITE_FILE.fullmatch(str(source))
    return Path(found[2]) if found else None


def with_file(source: str | Path, file: Path) -> str:
    """The source with another name for its `file_of`."""
    found = _SQLITE_FILE.fullmatch(str(source))
    return f"{found[1]}{file.as_posix()}{found[3]}" if found else file.as_posix()


def beside(folder: Path, source: str) -> str | Path:
    """A source as a file of settings in this folder names it."""
    if not is_database(source):
        return folder / source
    file = file_of(source)
    return with_file(source, folder / file) if file else source
