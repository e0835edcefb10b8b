"""Commands that are printed for the user to run."""

import os
import re
import shlex

_PLAIN_IN_CMD = re.compile(r"[\w.:\\/+-]+")


def command_line(*words: object) -> str:
    """As it must be typed in this system's shell."""
    quoted = _for_cmd if os.name == "nt" else shlex.quote
    return " ".join(quoted(str(word)) for word in words)


def _for_cmd(word: str) -> str:
    """`subprocess.list2cmdline` quotes for the program, and leaves & and ^ to cmd.exe.

    >>> print(_for_cmd("R&D.csv"), _for_cmd("高炉.csv"))
    "R&D.csv" 高炉.csv
    """
    return word if _PLAIN_IN_CMD.fullmatch(word) else f'"{word}"'
