"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sublance.base.errors import SublanceError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path)
    draft = target.parent / f".sublance-{secrets.token_hex(6)}.tmp"
    try:
        if target.is_char_device() or target.is_fifo():  # such as /dev/null: not ours to replace
            with target.open("wb") as file:
                yield file
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SublanceError(f"Cannot write {target}: {error.strerror or error}.") from error


def write_text(text: str, path: PathLike) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
