"""Reading a TOML file, and writing one that explains each of its options."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, cannot_read
from sublance.base.languages import N_, _, joined, translated
from sublance.base.options import Options, as_plain

BACKSLASH_ADVICE = N_("a backslash needs single quotes, as in 'D:\\lab\\data'")


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise cannot_read(path, error) from error
    except (ValueError, RecursionError) as error:
        sentences = [_("{path} is not TOML saved as UTF-8: {error}.", path=path, error=error)]
        if "Unescaped" in str(error) or "hex value" in str(error):
            sentences.append(_("In a path, {advice}.", advice=_(BACKSLASH_ADVICE)))
        raise SublanceError(joined(sentences)) from error


def explained_toml(options: Options, values: Mapping[str, Any]) -> str:
    """Each option under its description. One that has no value is left as a comment.

    >>> from sublance.base.options import Option
    >>> options = {"lab": Option(list, (), "Late columns."), "key": Option(str, None, "The heat.")}
    >>> print(explained_toml(options, {"lab": ["硫"]}), end="")
    # Late columns.
    lab = ["硫"]
    # The heat.
    # key =
    """
    text = ""
    for name, option in options.items():
        text += comment_on(option.description, required=option.required)
        value = values.get(name)
        text += f"# {name} =\n" if value is None else toml_lines({name: value})
    return text


def comment_on(description: str, *, required: bool = False) -> str:
    description = translated(description)
    if required:
        description = _("Required. {description}", description=description)
    return "".join(f"# {line}\n" for line in description.splitlines())


def toml_lines(values: Mapping[str, Any]) -> str:
    """A line for each key. Tables are inline, so that lines can follow in any order.

    >>> print(toml_lines({"a b": {"column": "喷煤", "stands": [1, {"on": True}]}}), end="")
    "a b" = {column = "喷煤", stands = [1, {on = true}]}
    """
    import tomlkit  # most commands write no TOML

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update({key: inline(item) for key, item in value.items()})
            return table
        if isinstance(value, list):
            array = tomlkit.array()
            array.extend([inline(item) for item in value])
            return array
        return value

    return tomlkit.dumps({key: inline(as_plain(value)) for key, value in values.items()})
