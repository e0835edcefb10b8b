"""A service in this process with a link that polls, which a test drives one poll at a time."""

import asyncio

import numpy as np
import tomlkit
from live_plant import bands
from made_up import numbers
from numpy.testing import assert_allclose

from sublance.live import views
from sublance.live.links.file import read_links
from sublance.live.links.folder import FolderLink
from sublance.live.links.sql import SqlLink


class Polled:
    def __init__(self, service, **links):
        self.service, self.file = service, service.folder.parent / "links.toml"
        self.file.write_text(tomlkit.dumps(links), "utf-8")
        self._connect()

    def _connect(self):
        links, service = read_links(self.file), self.service.service
        if links.sql:
            self.link = SqlLink(service, links.sql[0], "sql")
            self.service.stack.callback(self.link.database.close)
        else:
            self.link = FolderLink(service, links.folder[0], "folder")

    def restart(self):
        self.service.restart()
        self._connect()

    def poll(self, times=1):
        for _ in range(times):
            asyncio.run(self.link.poll())
        return self

    @property
    def faults(self):
        return " ".join(filter(None, self.service.state["links"].values()))

    @property
    def history(self):
        return views.history(self.service.served, 10_000, None)

    @property
    def rows(self):
        """Those that were estimated."""
        return [row for row in self.history if row["status"] not in ("already-seen", "collected")]

    @property
    def results(self):
        """Each that the sensor was given, in order."""
        query = "SELECT value FROM results WHERE used ORDER BY rowid"
        return [value for (value,) in self.service.service.journal.db.execute(query)]


def assert_as_predicted(rows, expected):
    own = [row.get("this_row", row) for row in rows]
    assert [row["status"] for row in own] == expected["status"].to_list()
    assert_allclose(bands(own), numbers(expected).astype(np.float64), rtol=1e-7)
