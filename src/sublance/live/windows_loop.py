"""The service's event loop on Windows, whose default one stops listening when a client resets."""

import asyncio
import time
from selectors import SelectorKey, SelectSelector

_SOCKETS_AT_ONCE = 500
"""Python's `select` fails there on more than 512."""
_PAUSE_SECONDS = 0.005


def new_loop() -> asyncio.AbstractEventLoop:
    return asyncio.SelectorEventLoop(_Selector())


class _Selector(SelectSelector):
    """It asks about many sockets in batches. Nothing limits how many are in a TLS handshake."""

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        if len(self.get_map()) <= _SOCKETS_AT_ONCE:
            return super().select(timeout)
        keys, ready = list(self.get_map().values()), []
        for start in range(0, len(keys), _SOCKETS_AT_ONCE):
            with SelectSelector() as batch:
                for key in keys[start : start + _SOCKETS_AT_ONCE]:
                    batch.register(key.fileobj, key.events, key.data)
                ready += batch.select(0)
        if not ready and timeout != 0:
            time.sleep(_PAUSE_SECONDS)
        return ready
