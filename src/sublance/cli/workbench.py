"""`sublance open`."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from sublance.base.extras import extras_installed
from sublance.base.files import LockedError, write_text
from sublance.base.languages import _


def open_workbench(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[FOLDER]", help="Where the files, tries and journal are kept."),
    ] = Path("sublance-work"),
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0: any free.")] = 8000,
    links: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Databases, folders, MQTT and OPC UA.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Whether to open the browser.")] = True,
) -> None:
    """Do the whole job in a browser: from the plant's files to a sensor in the control room."""
    last_port = folder / ".port"

    def show(port: int) -> None:
        write_text(str(port), last_port)
        print(_("The workbench: {address}", address=_address(port)), flush=True)
        if browser:
            # A browser that runs in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[_address(port)], daemon=True).start()

    with extras_installed():
        from sublance.live import server

        settings = server.Settings(folder / "state", port, links=links, workbench=folder)
        try:
            server.serve([], settings, on_listening=show)
        except LockedError:
            running = last_port.read_bytes() if last_port.is_file() else b""
            if not running.isdigit():
                raise
            print(_("This folder is open already: {address}", address=_address(int(running))))
            if browser:
                webbrowser.open(_address(int(running)))


def _address(port: int) -> str:
    return f"http://127.0.0.1:{port}/workbench"
