"""What `sublance links check` says of each node, topic, query and folder."""

from typing import NamedTuple


class Finding(NamedTuple):
    is_fault: bool
    where: str
    """The link and the thing in it, as the links file names them."""
    text: str
    """One line: what was read, or what is wrong and how to mend it."""
