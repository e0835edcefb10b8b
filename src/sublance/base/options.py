"""An option is declared once, for Python, the command line, TOML files and forms.

pydantic does the checking. It is slow to import, so it is imported only when a value is given.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, Required, get_args, get_origin

from sublance.base.errors import SublanceError, listing

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError


_LONGEST_NAME, _LONGEST_REASON = 80, 300
_REASONS = {"extra_forbidden": "there is no such key"}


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
    _: KW_ONLY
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
        return Annotated[kind, Field(description=self.description, json_schema_extra=shown)]

    @cached_property
    def _adapter(self) -> "TypeAdapter[Any]":
        from pydantic import TypeAdapter

        return TypeAdapter(self.annotation())

    def checked(self, value: Any, name: str) -> Any:
        """The value to keep. None means the default. A refusal calls the option `name`."""
        if value is None or value is self.default:
            return deepcopy(self.default)
        from pydantic import ValidationError

        try:
            return self._adapter.validate_python(as_plain(value), strict=True)
        except ValidationError as error:
            sentence = fault_of(error, f"{name} cannot be {value!r:.{_LONGEST_NAME}}")
            if error.errors()[0]["type"] != "value_error":  # ours already say what to give
                sentence += f" {self.description}"
            raise SublanceError(sentence) from None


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
    options: Options, given: Mapping[str, Any], source: str = "", noun: str = "option"
) -> dict[str, Any]:
    """Every option's value: the one given, once checked, or else its default.

    A refusal names the file `source`, if there is one, and calls an unknown name a `noun`.
    """
    refuse_unknown(given, options, source, noun)
    values = {}
    for name, declared in options.items():
        called = flag_of(name) if declared.metavar else name
        if source:
            called = f"In {source}, {name}"
        values[name] = declared.checked(given.get(name), called)
    return values


def refuse_unknown(
    given: Iterable[str], known: Collection[str], source: str = "", noun: str = "option"
) -> None:
    for name in given:
        if name not in known:
            opening = f"{source} has an unknown" if source else "There is no"
            raise SublanceError(f"{opening} {noun} {name!r}. They are: {listing([*known], 50)}.")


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
    reason = _REASONS.get(first["type"], first["msg"])
    reason = reason.removeprefix("Value error, ").replace("Input should", "it should")
    reason = reason[:_LONGEST_REASON].removesuffix(".")
    subject = subject or ".".join(str(part)[:_LONGEST_NAME] for part in first["loc"])
    return f"{subject}: {reason}." if subject else f"{reason}."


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
        raise ValueError("give a share below 1, or a whole number of rows")
    return test


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
