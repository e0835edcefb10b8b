"""Plays a simulated table to a service as a plant would: each result some readings late."""

import asyncio
import socket
import time
from contextlib import ExitStack
from datetime import datetime

import numpy as np
from made_up import plant

from sublance.live import state_folder, views
from sublance.live.messages import NewReading, NewResult
from sublance.live.service import Service

PLANT = plant(1800, minutes=10)
HISTORY, NEW = PLANT[:200], PLANT[200:]


def events(frame, delay=1, lab=(), first_id=0, key=None):
    """("readings" or "labs", message) in the order in which the plant learns them."""
    rows, found = frame.to_dicts(), []
    ids = [str(row[key]) if key else f"r{first_id + n}" for n, row in enumerate(rows)]
    for number, row in enumerate(rows):
        values = {k: v for k, v in row.items() if k not in ("y", "time", key, *lab)}
        stamp = {"time": row["time"].isoformat()} if "time" in row else {}
        found.append(("readings", {"id": ids[number], **stamp, "values": values}))
        if (due := number + 1 - delay) >= 0 and rows[due].get("y") is not None:
            others = {name: rows[due][name] for name in lab}
            found.append(("labs", {"id": ids[due], "value": rows[due]["y"], "values": others}))
    return found


def bands(answers):
    return np.array([[a["estimate"], a["low"], a["high"]] for a in answers], float)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def ending_now(frame):
    """The table moved in time, so that its last row is of this minute."""
    shift = datetime.now().replace(second=0, microsecond=0) - frame["time"][-1]
    return frame.with_columns(frame["time"] + shift)


class Inside:
    """The service without its transports, holding one sensor."""

    def __init__(self, file, state):
        self.file, self.folder, self.stack = file, state, ExitStack()
        self.restart()

    def restart(self):
        self.stack.close()
        journal = self.stack.enter_context(state_folder.writing(self.folder, create=True))
        self.service = Service(journal, [self.file])

    @property
    def served(self):
        return self.service.sensor(self.file.stem)

    @property
    def state(self):
        return views.state(self.served)

    async def send(self, kind, message):
        if kind == "readings":
            return (await self.service.read(self.file.stem, [NewReading(**message)], "test"))[0]
        return (await self.service.report(self.file.stem, [NewResult(**message)]))[0]

    def read(self, **message):
        return asyncio.run(self.send("readings", message))

    def lab(self, **message):
        return asyncio.run(self.send("labs", message))

    def play(self, sent, together=False):
        """The answers to the readings. `together` queues all at once, as many clients would."""

        async def every():
            if together:
                return await asyncio.gather(*(self.send(*event) for event in sent))
            return [await self.send(*event) for event in sent]

        return [answer for answer in asyncio.run(every()) if "outcome" not in answer]
