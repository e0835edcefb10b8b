"""Lets tests that run under wine start Linux's own servers, and reach them on loopback."""

import os
import secrets
import shlex
import subprocess
import time
from pathlib import Path

UNDER_WINE = os.name == "nt" and "WINELOADER" in os.environ


class LinuxProcess:
    """Wine gives no handle for one, so a shell writes down its number and how it ends."""

    def __init__(self, command, cwd):
        """The command names files as Linux does, or else by their place in `cwd`."""
        import _winapi

        self.folder, self.name = Path(cwd), f"process-{secrets.token_hex(4)}"
        script = (
            f"exec </dev/null >{self.name}.log 2>&1; {shlex.join(command)} &\n"
            f"echo $! >{self.name}.pid; wait $!; echo $? >{self.name}.status\n"
        )
        (self.folder / self.name).write_bytes(script.encode())
        shell, start = f"Z:/bin/sh {self.name}", subprocess.STARTUPINFO()
        _winapi.CreateProcess(None, shell, None, None, False, 0, None, str(cwd), start)

    def _noted(self, what):
        note, deadline = self.folder / f"{self.name}.{what}", time.monotonic() + 120
        while not (note.exists() and (number := note.read_text())):
            assert time.monotonic() < deadline, f"{note} was never written"
            time.sleep(0.05)
        return int(number)

    def terminate(self):
        if not (self.folder / f"{self.name}.status").exists():
            LinuxProcess(["kill", str(self._noted("pid"))], self.folder).wait()

    def wait(self):
        return self._noted("status")


def run_linux(command, cwd):
    """Run a program to its end. Under wine, it is Linux's own."""
    start = LinuxProcess if UNDER_WINE else subprocess.Popen
    assert not start(command, cwd=cwd).wait(), command
