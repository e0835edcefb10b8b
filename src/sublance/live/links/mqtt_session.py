"""The name under which the broker keeps this service's messages, and when they were last taken."""

import json
import logging
import secrets
import time
from contextlib import suppress

from sublance.base.files import write_text
from sublance.base.languages import _
from sublance.live.journal import Journal

_log = logging.getLogger(__name__)


class SessionFile:
    """It belongs to one folder on one disk. A copy of the folder gets a session of its own.

    The folder is known by its number in the file system, which a new name, a new host name or a
    new container leaves as it is.
    """

    def __init__(self, journal: Journal) -> None:
        self.path, folder = journal.folder / "mqtt-session.json", journal.folder.stat().st_ino
        self.client_id = f"sublance-{journal.name}"
        self.listened_until = time.time()
        """What waits at the broker was sent after about this time."""
        kept = None
        with suppress(OSError, ValueError, LookupError, TypeError):
            content = json.loads(self.path.read_bytes())
            kept = content["folder"], str(content["client_id"])
            self.listened_until = self.path.stat().st_mtime
        if kept and kept[0] == folder:
            self.client_id = kept[1]
            return
        if kept:
            self.client_id = f"sublance-{secrets.token_hex(6)}"
            _log.warning(
                _(
                    "MQTT: {folder} is a copy, so it gets a session of its own. If the original "
                    "has "
                    'stopped for good, client_id = "{client_id}" takes over what the broker has '
                    "kept for that.",
                    folder=journal.folder,
                    client_id=kept[1],
                )
            )
        write_text(json.dumps({"folder": folder, "client_id": self.client_id}), self.path)

    def note_listening(self) -> None:
        self.listened_until = time.time()
        with suppress(OSError):  # Then waiting readings only seem older than they are.
            self.path.touch()
