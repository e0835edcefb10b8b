"""Tries each query and each folder once, for `sublance links check`."""

from collections.abc import Iterator, Mapping

from sublance.base.errors import SublanceError, listing
from sublance.engine.application import Application
from sublance.live.links.findings import Finding
from sublance.live.links.folder_files import files_in, offers_of
from sublance.live.links.offers import Offers
from sublance.live.links.table_settings import Folder, Sql

_NEWEST_FILES = 5


def check_sql(settings: Sql, sensors: Mapping[str, Application]) -> Iterator[Finding]:
    from sublance.io.reading.database import Database, UnreachableError
    from sublance.live.links.sql_estimates import existing_table
    from sublance.live.links.sql_reading import answer_to, names_of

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
            where = f"SQL {database.name} {name}"
            try:
                with database.reading() as connection:
                    if read is None:
                        exists = existing_table(connection, name) is not None
                        text = "it can hold estimates" if exists else "it will be made"
                        yield Finding(False, where, f"{text}. The right to write was not tried.")
                        continue
                    window, offers = answer_to(connection, read, name, sensors, None)
                by = f"by the watermark {window.column}" if window.column else "with no watermark"
                yield Finding(False, where, f"{window.frame.height:,} rows {by}{_held(offers)}.")
            except SublanceError as error:
                yield Finding(True, where, str(error))
                if isinstance(error, UnreachableError):
                    return
    finally:
        database.close()


def check_folder(settings: Folder, sensors: Mapping[str, Application]) -> Iterator[Finding]:
    where = f"Folder {settings.path}"
    layouts = {name: sensors[name].layout for name in settings.sensor if name in sensors}
    yield from _unknown(settings.sensor, sensors, where)
    try:
        files = files_in(settings)
    except SublanceError as error:
        yield Finding(True, where, str(error))
        return
    yield Finding(False, where, f"{len(files):,} files match {settings.pattern}.")
    for name in list(files)[-_NEWEST_FILES:] if layouts else ():
        try:
            yield Finding(
                False, f"{where} {name}", f"read{_held(offers_of(settings, name, layouts))}."
            )
        except SublanceError as error:
            yield Finding(True, f"{where} {name}", str(error))


def _unknown(names: list[str], sensors: Mapping[str, Application], where: str) -> list[Finding]:
    unknown = [name for name in dict.fromkeys(names) if sensors and name not in sensors]
    known = listing([*sensors])
    return [Finding(True, where, f"there is no sensor {n!r}. They are: {known}.") for n in unknown]


def _held(offers: Mapping[str, Offers]) -> str:
    return "".join(
        f"; for {name}: {listing(each.kinds)}" for name, each in offers.items() if each.kinds
    )
