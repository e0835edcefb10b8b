"""Finds English that is left in a text which should be Chinese or Russian."""

import re

_SMALL_WORDS = (
    "a|an|and|are|at|by|for|from|has|in|is|it|its|no|not|of|on|or|than|that|the|to|was|with"
)
_ENGLISH = re.compile(rf"(?<![\w-])(?:{_SMALL_WORDS}) [a-z]+|[a-z]+ (?:{_SMALL_WORDS})(?![\w-])")


def english_in(text):
    """The lines that hold English phrases. Names, units and commands have no such small words."""
    return [line for line in text.splitlines() if _ENGLISH.search(line)]
