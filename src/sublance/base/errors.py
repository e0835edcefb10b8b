"""The one error that users are meant to see."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from sublance.base.languages import _, joined


class SublanceError(ValueError):
    """Bad input. The message says where, what, and how to mend it."""

    option: str | None = None
    """The option at fault, such as `max_age`, where it is plainly one."""

    def __init__(self, *args: object, option: str | None = None) -> None:
        super().__init__(*args)
        self.option = option


@contextmanager
def about_option(name: str) -> Iterator[None]:
    """Lay any refusal from within to this option, unless it already names one."""
    try:
        yield
    except SublanceError as error:
        error.option = error.option or name
        raise


def listing(names: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    """Names for a sentence, cut short where there are many.

    >>> listing(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    shown = joined(names[:most], separator)
    if len(names) <= most:
        return shown
    return _("{names} and {count:,} more", names=shown, count=len(names) - most)


def one_of(choices: Sequence[str]) -> str:
    """
    >>> one_of(["a"]), one_of(["a", "b", "c"])
    ('a', 'a, b or c')
    """
    if len(choices) == 1:
        return choices[0]
    return _("{one} or {other}", one=joined(choices[:-1], ", "), other=choices[-1])


def unknown_column(
    source: str, name: str, columns: Sequence[str], option: str | None = None
) -> SublanceError:
    """The error for a column that `source` lacks, with the nearest name that it has."""
    folded = {column.casefold(): column for column in columns}
    sentences = [_("{source} has no column {name!r}.", source=source, name=name)]
    if near := get_close_matches(name.strip().casefold(), folded, n=1):
        sentences.append(_("Did you mean {name!r}?", name=folded[near[0]]))
    sentences.append(_("Its columns are: {names}.", names=listing(columns, 30)))
    return SublanceError(joined(sentences), option=option)
