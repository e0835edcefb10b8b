"""An option is declared once, for Python, the command line, TOML files and forms.

pydantic does the checking. It is slow to import, so it is imported only when a value is given.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Required, get_args, get_origin

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _, in_english, joined, translated
from sublance.base.wordings.validation import reason_for

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError


_LONGEST_NAME, _LONGEST_REASON = 80, 300

Noun = Literal["option", "keyword", "key", "entry", "role", "setting", "column", "output"]
_UNKNOWN_IN: dict[Noun, str] = {
    "option": N_("{source} has an unknown option {name!r}."),
    "keyword": N_("{source} has an unknown keyword {name!r}."),
    "key": N_("{source} has an unknown key {name!r}."),
    "entry": N_("{source} has an unknown entry {name!r}."),
    "role": N_("{source} has an unknown role {name!r}."),
    "setting": N_("{source} has an unknown setting {name!r}."),
    "column": N_("{source} has an unknown column {name!r}."),
    "output": N_("{source} has an unknown output {name!r}."),
}


@dataclass(frozen=True)
class Option:
    """Something that a user can set.

    >>> casts = Option(int, 3, "How many casts ahead.", low=1, high=3)
    >>> checked({"casts": casts}, {})
    {'casts': 3}
    >>> try:
    ...     checked({"casts": casts}, {"casts": 4})
    ... except SublanceError as error:
    ...     print(error)
    casts cannot be 4: it should be less than or equal to 3. How many casts ahead.
    """

    kind: Any
    """Its type, such as `float` or `list[str]`. Text is never taken for a number."""
    default: Any
    description: str
    """Marked with `N_`. It is translated where it is shown."""
    _keywords: KW_ONLY
    low: float | None = None
    high: float | None = None
    """The limits of a number, or of each number of a tuple. The limits themselves are allowed."""
    before: Callable[[Any], Any] | None = None
    """Turns other ways to write a value into `kind`, such as one name into a list of one."""
    after: Callable[[Any], Any] | None = None
    """Takes a value of the right kind, and returns what to keep. Either function refuses a value
    with a ValueError that says what to give instead."""
    required: bool = False
    """Marks it so in files and forms. Its owner says what is lacking, in its own words."""
    metavar: str = ""
    """What stands for its value in `--help`."""

    def annotation(self) -> Any:
        """The whole declaration, as pydantic reads it."""
        from pydantic import AfterValidator, BeforeValidator, Field

        limits = Field(ge=self.low, le=self.high)
        kind: Any = Annotated[self.kind, limits]
        if get_origin(self.kind) is tuple:
            items = tuple(Annotated[item, limits] for item in get_args(self.kind))
            kind = Annotated[tuple[items], BeforeValidator(_as_tuple)]  # type: ignore[valid-type]
        if self.before:
            kind = Annotated[kind, BeforeValidator(self.before)]
        if self.after:
            kind = Annotated[kind, AfterValidator(self.after)]
        shown = {"default": as_plain(self.default)}
        description = translated(self.description)
        return Annotated[kind, Field(description=description, json_schema_extra=shown)]

    @cached_property
    def _adapter(self) -> "TypeAdapter[Any]":
        from pydantic import TypeAdapter

        return TypeAdapter(self.annotation())

    def checked(self, value: Any, name: str, source: str = "") -> Any:
        """The value to keep, where None means the default.

        A refusal names the option `name`, and the file `source` if the value came from one.
        """
        if value is None or value is self.default:
            return deepcopy(self.default)
        from pydantic import ValidationError

        try:
            return self._adapter.validate_python(as_plain(value), strict=True)
        except ValidationError as error:
            shown = repr(value)[:_LONGEST_NAME]
            if source:
                subject = _(
                    "In {source}, {name} cannot be {value}", source=source, name=name, value=shown
                )
            else:
                called = flag_of(name) if self.metavar else name
                subject = _("{name} cannot be {value}", name=called, value=shown)
            sentences = [fault_of(error, subject)]
            if error.errors()[0]["type"] != "value_error":  # ours already say what to give
                sentences.append(translated(self.description))
            raise SublanceError(joined(sentences), option=name) from None


Options = Mapping[str, Option]


def option(default: Any, description: str, *, kind: Any = None, **details: Any) -> Any:
    """Declare a field of a dataclass as an `Option`. Its kind is the field's type, unless given."""
    return field(
        default=default, metadata={"option": Option(kind, default, description, **details)}
    )


@cache
def options_of(cls: type) -> Options:
    """The options of a dataclass: first its own, and then those that it inherits."""
    options = {}
    for item in sorted(fields(cls), key=lambda item: item.name not in cls.__annotations__):
        declared = item.metadata["option"]
        options[item.name] = replace(declared, kind=declared.kind or item.type)
    return options


def checked(
    options: Options, given: Mapping[str, Any], source: str = "", noun: Noun = "option"
) -> dict[str, Any]:
    """Every option's value: the one given, once checked, or else its default.

    A refusal names the file `source`, if there is one, and calls an unknown name a `noun`.
    """
    refuse_unknown(given, options, source, noun)
    return {name: option.checked(given.get(name), name, source) for name, option in options.items()}


def refuse_unknown(
    given: Iterable[str], known: Collection[str], source: str = "", noun: Noun = "option"
) -> None:
    """`noun` chooses the sentence, so it is never translated."""
    for name in given:
        if name in known:
            continue
        if source:
            fault = _(_UNKNOWN_IN[noun], source=source, name=name)
        elif noun == "keyword":
            fault = _("There is no keyword {name!r}.", name=name)
        else:
            fault = _("There is no option {name!r}.", name=name)
        raise SublanceError(joined([fault, _("They are: {names}.", names=listing([*known], 50))]))


def flag_of(name: str) -> str:
    """
    >>> flag_of("max_age")
    '--max-age'
    """
    return f"--{name.replace('_', '-')}"


def fault_of(error: "ValidationError", subject: str = "") -> str:
    """pydantic's first fault, as a sentence about `subject`, or else about the place of the fault.

    The value is not repeated, since it may be large or a secret.
    """
    first = error.errors(include_input=False)[0]
    reason = reason_for(first)
    if len(reason) > _LONGEST_REASON:
        reason = reason[:_LONGEST_REASON]
    if not in_english(reason).endswith((".", "?")):
        reason = _("{reason}.", reason=reason)
    subject = subject or ".".join(str(part)[:_LONGEST_NAME] for part in first["loc"])
    return joined([subject, reason], ": ") if subject else reason


def table_of(options: Options, title: str) -> Any:
    """The type of a table that has these options for its keys."""
    from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

    keys = {
        name: Required[declared.annotation()] if declared.required else declared.annotation()
        for name, declared in options.items()
    }
    return TypedDict(title, keys, total=False, closed=True)  # type: ignore[operator]


def json_schema(options: Options, title: str) -> dict[str, Any]:
    """What a form needs: each option's type, default, limits and description."""
    from pydantic import TypeAdapter

    return TypeAdapter(table_of(options, title)).json_schema()


def as_plain(value: Any) -> Any:
    """A value in the types of JSON and TOML.

    >>> as_plain({"gammas": (0.1, 1), "hidden": range(2)})
    {'gammas': [0.1, 1], 'hidden': [0, 1]}
    """
    if hasattr(value, "tolist"):  # a NumPy number or array, or a frame's columns
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_plain(item) for item in value]
    return value


def as_names(value: Any) -> Any:
    """For `Option.before`: one name is a list of one, and a name may be a number.

    >>> as_names("Si"), as_names([1045, "S"])
    (('Si',), ('1045', 'S'))
    """
    if isinstance(value, str):
        return (value,)
    return tuple(map(str, value)) if isinstance(value, list) else value


def share_or_count(test: float) -> float:
    """For `Option.after`, on how many of the last rows to test on."""
    if not (0 <= test < 1 or (test >= 1 and test % 1 == 0)):
        raise ValueError(_("give a share below 1, or a whole number of rows"))
    return test


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
