"""What an xlsx file says of its sheets besides their values, which fastexcel does not pass on."""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.io.reading import limits

_BOOK = "xl/workbook.xml"
_STYLES = "xl/styles.xml"
_FILLED_CELL = r"<(?:\w+:)?c\s[^>]*[^/>]>\s*<[^/]"
_MERGED = re.compile(r"""mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")
_BUILT_IN_PER_CENT = {"9", "10"}
# In a number format, a per cent sign that is quoted or escaped is only a label.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_BLOCK = 1 << 22
_SMALL_AREA = 2_000_000
_MOST_CELLS_PER_FILLED = 100


@dataclass
class SheetMarkup:
    """Columns and rows are counted from 0."""

    per_cent: dict[int, Ints] = field(default_factory=dict)
    """By column, the rows that are formatted as per cent."""
    merged: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """By column, the first and the last row of each merged cell that starts in it."""


def is_xlsx(archive: ZipFile) -> bool:
    return _BOOK in archive.namelist()


def is_per_cent(number_format: str) -> bool:
    return "%" in _LITERAL.sub("", number_format)


class XlsxMarkup:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Some programs write the names of the members in another case than the links to them.
        self._members = {name.lower(): name for name in archive.namelist()}
        links = self._tree("xl/_rels/workbook.xml.rels")
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self.hidden: list[str] = []
        self._paths: dict[str, str] = {}
        for sheet in self._tree(_BOOK).iterfind("{*}sheets/{*}sheet"):
            name = sheet.get("name", "")
            link = next(value for key, value in sheet.items() if key.endswith("id"))
            target = targets[link].lstrip("/").removeprefix("xl/")
            self._paths[name] = posixpath.normpath(f"xl/{target}")
            if sheet.get("state", "visible") != "visible":
                self.hidden.append(name)
        self._per_cent_styles = _per_cent_styles(self._tree(_STYLES)) if self._has(_STYLES) else []

    def of_sheet(self, sheet: str, label: str) -> SheetMarkup:
        """Refuses a sheet whose rectangle of cells would use up the memory."""
        markup, blocks = SheetMarkup(), []
        for text in self._blocks(self._paths[sheet]):
            blocks.append(_filled_cells(text, self._per_cent_styles))
            for letters, first, last in _MERGED.findall(text):
                ranges = markup.merged.setdefault(_column_number(letters), [])
                ranges.append((int(first) - 1, int(last) - 1))
        cells = pl.concat(blocks)
        _check_extent(cells, label)
        for (column,), found in cells.filter("per_cent").group_by("column"):
            markup.per_cent[column] = found["row"].to_numpy().astype(int)
        return markup

    def _has(self, path: str) -> bool:
        return path.lower() in self._members

    def _tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._members[path.lower()]))

    def _blocks(self, path: str) -> Iterator[str]:
        """A sheet's XML in pieces that hold whole rows."""
        member = self._archive.open(self._members[path.lower()])
        with io.TextIOWrapper(member, "utf-8", errors="replace") as file:
            rest = ""
            while block := file.read(_BLOCK):
                rows, end, rest = (rest + block).rpartition("row>")
                yield rows + end
            yield rest


def _per_cent_styles(styles: ElementTree.Element) -> list[str]:
    formats = set(_BUILT_IN_PER_CENT)
    for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
        if is_per_cent(custom.get("formatCode", "")):
            formats.add(custom.get("numFmtId", ""))
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return [str(number) for number, style in cell_styles if style.get("numFmtId") in formats]


def _filled_cells(xml: str, per_cent_styles: list[str]) -> pl.DataFrame:
    """An XML parser would take several times as long as reading the values does."""
    tags = pl.Series([xml]).str.extract_all(_FILLED_CELL)[0]
    places = tags.str.extract_groups(r"""\sr=["'](?P<letters>[A-Z]{1,3})(?P<row>[0-9]{1,9})""")
    cells = places.struct.unnest().with_columns(style=tags.str.extract(r"""\ss=["']([0-9]+)"""))
    cells = cells.drop_nulls("letters")
    numbers = {letters: _column_number(letters) for letters in cells["letters"].unique()}
    return cells.select(
        column=pl.col("letters").replace_strict(numbers, default=None).cast(pl.Int32),
        row=pl.col("row").cast(pl.Int32) - 1,
        per_cent=pl.col("style").fill_null("0").is_in(per_cent_styles),
    )


def _check_extent(cells: pl.DataFrame, label: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could use up all memory."""
    if cells.is_empty():
        return
    last_column, last_row = cells.select("column", "row").max().row(0)
    area = (last_column + 1) * (last_row + 1)
    if area > max(_SMALL_AREA, _MOST_CELLS_PER_FILLED * len(cells)):
        from xlsxwriter.utility import xl_rowcol_to_cell

        reach = (pl.col("column") + 1.0) * (pl.col("row") + 1.0)
        column, row = cells.sort(reach).select("column", "row").row(-1)
        raise SublanceError(
            _(
                "{source} has a stray cell far from its table, at {cell}: delete that cell, or "
                "copy the table to a new workbook.",
                source=label,
                cell=xl_rowcol_to_cell(row, column),
            )
        )
    limits.check(label, area, "cells in a sheet")


def _column_number(letters: str) -> int:
    """
    >>> _column_number("A"), _column_number("AB")
    (0, 27)
    """
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1
