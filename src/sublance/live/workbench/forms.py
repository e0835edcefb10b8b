"""Makes a form's fields from the options' schema, and values from what was typed in them."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any, Literal

from sublance.base.errors import SublanceError
from sublance.base.languages import _, translated
from sublance.base.options import Option, Options, as_plain, json_schema, refuse_unknown
from sublance.base.toml import toml_lines

Typed = bool | str | list[str]
"""What a field holds: a tick, a text, or a list of texts."""

Widget = Literal["tick", "choice", "column", "columns", "list", "text", "number", "toml"]

_WHOLE_NUMBER = re.compile(r"[+-]?\d{1,30}")
# The comma of 1,500 may as well part the thousands, so that is left to be refused.
_FRACTION = re.compile(r"[+-]?(\d*\.\d+|0[,，]\d+|\d+[,，](?!\d{3}$)\d+)")


def fields_of(options: Options) -> list[dict[str, Any]]:
    schemas = _schemas_of(options)
    return [
        {
            "name": name,
            "description": translated(option.description),
            "widget": _widget_of(option, schemas[name]),
            "choices": schemas[name].get("enum", []),
            "default": _as_typed(option.default, _widget_of(option, schemas[name])),
        }
        for name, option in options.items()
    ]


def values_of(typed: Mapping[str, Typed], options: Options) -> dict[str, Any]:
    """What the fields say, not yet checked. An empty field leaves its option at its default."""
    refuse_unknown(typed, options)
    schemas, values = _schemas_of(options), {}
    for name, entry in typed.items():
        if entry in ("", []):
            continue
        is_written = _widget_of(options[name], schemas[name]) in ("number", "toml")
        values[name] = _parsed(entry, name) if is_written and isinstance(entry, str) else entry
    return values


def typed_of(values: Mapping[str, Any], options: Options) -> dict[str, Typed]:
    """What the fields must hold to give these values. Defaults are left out."""
    schemas = _schemas_of(options)
    return {
        name: _as_typed(value, _widget_of(options[name], schemas[name]))
        for name, value in values.items()
        if as_plain(value) != as_plain(options[name].default)
    }


def _schemas_of(options: Options) -> dict[str, dict[str, Any]]:
    return json_schema(options, "Form")["properties"]


def _widget_of(option: Option, schema: dict[str, Any]) -> Widget:
    kinds = {kind.get("type"): kind for kind in schema.get("anyOf", [schema])}
    if option.metavar == "COLUMN":
        return "column"
    if option.metavar == "COLUMNS":
        return "columns"
    if "enum" in schema:
        return "choice"
    if "boolean" in kinds:
        return "tick"
    if "string" in kinds:
        return "text"
    if "array" in kinds and "items" in kinds["array"]:
        return "list"
    return "number" if kinds.keys() & {"number", "integer"} else "toml"


def _as_typed(value: Any, widget: Widget) -> Typed:
    if widget == "tick":
        return bool(value)
    if widget in ("columns", "list"):
        return [str(item) for item in value]
    if value is None or value == {}:
        return ""
    if widget == "toml":
        return toml_lines({"value": value}).removeprefix("value = ").strip()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _parsed(text: str, name: str) -> Any:
    """A number, which may have a decimal comma, or a value as a TOML file would have it.

    >>> _parsed("0,3", "test"), _parsed("[1, 2.5]", "window"), _parsed("much", "test")
    (0.3, [1, 2.5], 'much')
    """
    text = text.strip()
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text):
        return float(re.sub("[,，]", ".", text))
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError) as error:
        if not text.startswith(("{", "[")):
            return text  # The option itself says what it takes.
        sentence = _(
            "{name} is not written as in a TOML file, such as {example}.",
            name=name,
            example="[0.3, 0.7]" if text.startswith("[") else '{ "FeMn 68" = 10 }',
        )
        raise SublanceError(sentence, option=name) from error
