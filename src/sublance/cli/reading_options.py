"""The options of every command that reads a table. Each defaults to None: "work it out"."""

from typing import Annotated, Any

import typer


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Reading (worked out unless given)"
    )


Encoding = Annotated[str | None, _option("--encoding", "NAME", "Such as utf-8, gb18030 or cp1251.")]
Separator = Annotated[
    str | None, _option("--separator", "MARK", "comma, semicolon, tab, space, or the mark itself.")
]
Decimal = Annotated[str | None, _option("--decimal", "MARK", "point or comma.")]
DateOrder = Annotated[
    str | None, _option("--date-order", "ORDER", "dmy, mdy or ymd, for dates like 03/04/26.")
]
HeaderRow = Annotated[
    int | None, _option("--header-row", "ROW", "The row of column names, from 1; 0 for none.")
]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "Read only this sheet of a workbook.")]
Missing = Annotated[
    list[str] | None,
    _option(
        "--missing",
        "CODE",
        "A number that means no value: -200 in every column, Temp=0 in one, or Temp=none to "
        "keep all of a column's numbers. May be repeated.",
    ),
]
