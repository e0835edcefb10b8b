"""Writes the declared options out as TypedDicts, from which editors offer and describe keywords.

Run it after changing an option: python tests/keywords.py
"""

import re
import textwrap
from pathlib import Path

from sublance.io.options import FILE_OPTIONS
from sublance.plants.alloy.options import HEAT_OPTIONS
from sublance.training.options import FIT_OPTIONS

PACKAGE = Path(__file__).parents[1] / "src" / "sublance"
HEADING = '''\
"""The declared options, as editors read them. Do not edit: tests/keywords.py writes this."""

from collections.abc import Mapping, Sequence
'''


def typed_dict(heading, options, names):
    lines = ["", "", f"class {heading}, total=False):"]
    for name in names:
        option = options[name]
        kind = option.kind.__name__ if type(option.kind) is type else str(option.kind)
        kind = kind.replace("'", '"')
        lines.append(f"    {name}: " + re.sub(r"\b(\w+\.)+", "", kind))
        text = option.description
        if option.default not in (None, (), ""):
            text += f" Default: {option.default!r}."
        lines += [f"    {line}" for line in textwrap.wrap(f'"""{text}"""', 96)]
    return "\n".join(lines) + "\n"


def modules():
    """The text of each file."""
    elsewhere = {*FILE_OPTIONS, "target", "model", "settings", "each"}
    shared = [name for name in FIT_OPTIONS if name not in elsewhere]
    api = [
        "from datetime import timedelta\nfrom typing import Any, Literal, TypedDict\n",
        typed_dict("FileKeywords(TypedDict", FILE_OPTIONS, FILE_OPTIONS),
        typed_dict("CompareKeywords(FileKeywords", FIT_OPTIONS, shared),
        typed_dict("FitKeywords(CompareKeywords", FIT_OPTIONS, ["model", "settings"]),
        typed_dict("FitEachKeywords(FitKeywords", FIT_OPTIONS, ["each"]),
    ]
    alloy = [
        "from typing import TypedDict\n",
        typed_dict("HeatKeywords(TypedDict", HEAT_OPTIONS, HEAT_OPTIONS),
    ]
    return {
        PACKAGE / "api" / "keywords.py": HEADING + "".join(api),
        PACKAGE / "plants" / "alloy" / "keywords.py": HEADING + "".join(alloy),
    }


if __name__ == "__main__":
    for path, text in modules().items():
        path.write_text(text, "utf-8", newline="\n")
