"""Which table holds the target."""

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.io.reading import Table


def main_table(
    tables: list[Table], target: str, one_file: bool
) -> tuple[Table, list[Table], list[str]]:
    """The table that holds the target, and the others."""
    holders = sorted((t for t in tables if t.find(target)), key=lambda t: -t.frame.height)
    if not holders:
        columns = [name for table in tables for name in table.frame.columns]
        raise unknown_column(listing([table.name for table in tables]), target, columns)
    main = holders[0]
    if len(holders) > 1 and not one_file:
        odd = sorted(set(main.frame.columns) ^ set(holders[1].frame.columns))
        raise SublanceError(
            f"{main.name} and {holders[1].name} both hold {target}, but are not parts of one "
            f"table: only one of them has {listing(odd)}."
        )
    column = main.frame[main.column(target)]
    if not column.dtype.is_float() and column.count():
        raise SublanceError(
            f"The target {column.name!r} of {main.name} holds text such as "
            f"{str(column.drop_nulls()[0])!r}, and a sensor can only estimate numbers."
        )
    notes = [f"{t.name} also holds {target} and is not used: --sheet chooses." for t in holders[1:]]
    return main, [table for table in tables if table not in holders], notes
