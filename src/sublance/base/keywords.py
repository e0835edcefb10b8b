"""Shows the options that a function takes as `**keywords` to `help` and `inspect.signature`."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from sublance.base.options import Options

F = TypeVar("F", bound=Callable[..., Any])


def shows_options(options: Options) -> Callable[[F], F]:
    """Spell out a last parameter `**keywords: Unpack[SomeKeywords]`, in signature and docstring.

    Editors do not run this, so they read `SomeKeywords`, which tests/keywords.py writes from the
    same `options`. The docstring must end with its "Parameters" section, which this goes on with.
    """

    def spell_out(function: F) -> F:
        signature = inspect.signature(function)
        *parameters, keywords = signature.parameters.values()
        [typed] = get_args(keywords.annotation)
        lines = [inspect.getdoc(function) or ""]
        for name, option in options.items():
            if name in typed.__annotations__:
                parameters.append(
                    inspect.Parameter(
                        name,
                        inspect.Parameter.KEYWORD_ONLY,
                        default=option.default,
                        annotation=option.kind,
                    )
                )
                lines += [name, textwrap.indent(textwrap.fill(option.description, 88), "    ")]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join(lines)
        return function

    return spell_out
