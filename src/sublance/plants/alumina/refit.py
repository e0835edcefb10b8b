"""Follows a served line again from the start, on the log and the analyses in its journal."""

from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import Source
from sublance.plants.alumina.folder import config_of
from sublance.plants.alumina.line import PotLine
from sublance.plants.alumina.records import Records


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    log, *analyses = tables
    assert isinstance(log, pl.DataFrame)
    # A controller need not send an operation's column while there is no operation.
    never_sent = [name for name in application.layout.optional if name not in log.columns]
    log = log.with_columns(pl.lit(0.0).alias(name) for name in never_sent)
    line = PotLine(Records.read([log, *analyses], config_of(application)), progress)
    line.save(folder)
    line.report(folder / "pots.html")
    return str(line)
