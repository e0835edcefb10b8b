"""Tries each query and each folder once, for `sublance links check`."""

from collections.abc import Iterator, Mapping

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, joined, ngettext
from sublance.engine.application import Application
from sublance.live.links.findings import Finding
from sublance.live.links.folder_files import files_in, offers_of
from sublance.live.links.offers import Offers
from sublance.live.links.table_settings import Folder, Sql

_NEWEST_FILES = 5


def check_sql(settings: Sql, sensors: Mapping[str, Application]) -> Iterator[Finding]:
    from sublance.io.reading.database import Database, UnreachableError
    from sublance.live.links.sql_estimates import existing_table
    from sublance.live.links.sql_reading import names_of, run_query

    try:
        database = Database(settings.url, settings.password_env)
    except SublanceError as error:
        yield Finding(True, "SQL", str(error))
        return
    named = [name for read in settings.read for name in read.sensor]
    named += [name for write in settings.write for name in write.sensor]
    yield from _unknown(named, sensors, f"SQL {database.name}")
    entries = [
        *zip(settings.read, names_of(settings), strict=True),
        *((None, w.table) for w in settings.write),
    ]
    try:
        for read, name in entries:
            where = joined([f"SQL {database.name}", name], ", ")
            try:
                with database.reading() as connection:
                    if read is None:
                        exists = existing_table(connection, name) is not None
                        yield Finding(False, where, _of_a_table_to_write(exists))
                        continue
                    window, offers = run_query(connection, read, name, sensors, None)
                size = _rows_read(window.frame.height, window.column)
                yield Finding(False, where, _with_contents(size, offers))
            except SublanceError as error:
                yield Finding(True, where, str(error))
                if isinstance(error, UnreachableError):
                    return
    finally:
        database.close()


def check_folder(settings: Folder, sensors: Mapping[str, Application]) -> Iterator[Finding]:
    where = _("Folder {path}", path=settings.path)
    layouts = {name: sensors[name].layout for name in settings.sensor if name in sensors}
    yield from _unknown(settings.sensor, sensors, where)
    try:
        files = files_in(settings)
    except SublanceError as error:
        yield Finding(True, where, str(error))
        return
    yield Finding(
        False,
        where,
        ngettext(
            "{count:,} file matches {pattern}.",
            "{count:,} files match {pattern}.",
            len(files),
            pattern=settings.pattern,
        ),
    )
    if not layouts:
        return
    for name in list(files)[-_NEWEST_FILES:]:
        try:
            contents = _with_contents(_("it can be read"), offers_of(settings, name, layouts))
            yield Finding(False, f"{where} {name}", contents)
        except SublanceError as error:
            yield Finding(True, f"{where} {name}", str(error))


def _unknown(names: list[str], sensors: Mapping[str, Application], where: str) -> list[Finding]:
    unknown = [name for name in dict.fromkeys(names) if sensors and name not in sensors]
    return [
        Finding(
            True,
            where,
            _(
                "there is no sensor {name!r}. They are: {sensors}.",
                name=name,
                sensors=listing([*sensors]),
            ),
        )
        for name in unknown
    ]


def _of_a_table_to_write(exists: bool) -> str:
    if exists:
        return _("it can hold estimates. The right to write was not tried.")
    return _("it will be made. The right to write was not tried.")


def _rows_read(count: int, watermark: str | None) -> str:
    rows = ngettext("{count:,} row", "{count:,} rows", count)
    if watermark:
        return _("{rows} by the watermark {column}", rows=rows, column=watermark)
    return _("{rows} with no watermark", rows=rows)


def _with_contents(finding: str, offers: Mapping[str, Offers]) -> str:
    """The finding, followed by what the table holds for each sensor."""
    contents = [
        _("for {sensor}: {contents}", sensor=name, contents=listing(each.kinds))
        for name, each in offers.items()
        if each.kinds
    ]
    return joined([finding, *contents], "; ")
