"""Says which extra to install, where a library that only some users need is lacking."""

from collections.abc import Iterator
from contextlib import contextmanager

from sublance.base.errors import SublanceError

_EXTRAS = {"asyncua": "opcua", "cryptography": "opcua", "sqlalchemy": "sql"}


@contextmanager
def extras_installed() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(str(error.name), "live")
        raise SublanceError(
            f'This needs {error.name}, so install sublance with its extra: pip install ".[{extra}]"'
        ) from error
