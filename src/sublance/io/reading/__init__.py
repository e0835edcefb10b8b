"""Files and frames, as plants save them, to typed tables."""

from sublance.io.reading.missing import find_missing_codes, missing_codes, parse_missing
from sublance.io.reading.options import ReadOptions
from sublance.io.reading.read import NamedFrame, Source, read_tables
from sublance.io.reading.table import Table

__all__ = [
    "NamedFrame",
    "ReadOptions",
    "Source",
    "Table",
    "find_missing_codes",
    "missing_codes",
    "parse_missing",
    "read_tables",
]
