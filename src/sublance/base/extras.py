"""Says which extra to install, where a library that only some users need is lacking."""

from collections.abc import Iterator
from contextlib import contextmanager

from sublance.base.errors import SublanceError
from sublance.base.languages import _

_EXTRAS = {"asyncua": "opcua", "cryptography": "opcua", "sqlalchemy": "sql"}


@contextmanager
def extras_installed() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(str(error.name), "live")
        command = f'pip install ".[{extra}]"'
        raise SublanceError(
            _(
                "This needs {library}, so install sublance with its extra: {command}",
                library=error.name,
                command=command,
            )
        ) from error
