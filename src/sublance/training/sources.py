"""Which table holds the target."""

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import _
from sublance.io.reading import Table


def main_table(
    tables: list[Table], target: str, one_file: bool
) -> tuple[Table, list[Table], list[str]]:
    """The table that holds the target, and the others."""
    holders = sorted((t for t in tables if t.find(target)), key=lambda t: -t.frame.height)
    if not holders:
        raise unknown_target(tables, target)
    main = holders[0]
    if len(holders) > 1 and not one_file:
        odd = sorted(set(main.frame.columns) ^ set(holders[1].frame.columns))
        raise SublanceError(
            _(
                "{first} and {second} both hold {target}, but are not parts of one table: only "
                "one of them has {columns}.",
                first=main.name,
                second=holders[1].name,
                target=target,
                columns=listing(odd),
            )
        )
    column = main.frame[main.column(target)]
    if not column.dtype.is_float() and column.count():
        raise SublanceError(
            _(
                "The target {target!r} of {table} holds text such as {text!r}, and a sensor can "
                "only estimate numbers.",
                target=column.name,
                table=main.name,
                text=str(column.drop_nulls()[0]),
            ),
            option="target",
        )
    notes: list[str] = [
        _(
            "{table} also holds {target} and is not used: --sheet chooses.",
            table=other.name,
            target=target,
        )
        for other in holders[1:]
    ]
    return main, [table for table in tables if table not in holders], notes


def unknown_target(tables: list[Table], target: str) -> SublanceError:
    columns = [name for table in tables for name in table.frame.columns]
    return unknown_column(listing([table.name for table in tables]), target, columns, "target")
