"""How to read a file: what the user gave, or what was worked out."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sublance.base.errors import SublanceError
from sublance.base.languages import N_
from sublance.base.options import as_names, checked, option, options_of
from sublance.base.store import stored
from sublance.io.options import FileOptions


class AmbiguousError(SublanceError):
    """A file reads in two ways. Another column or file may yet show which is meant."""


@stored("read-options")
class ReadOptions(FileOptions):
    """What a user gives goes through `of`. The constructor is for values known to be sound."""

    text: Sequence[str] = option((), N_("Columns to keep exactly as written."), before=as_names)

    def __post_init__(self) -> None:
        self.text = tuple(self.text)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls(**checked(options_of(ReadOptions), given))


def settled(decisions: Sequence[ReadOptions]) -> ReadOptions:
    """For each option, the value in the first of `decisions` that has one."""
    values: dict[str, Any] = {}
    for decided in decisions:
        for name, value in vars(decided).items():
            if value not in (None, ()):
                values.setdefault(name, value)
    return ReadOptions(**values)
