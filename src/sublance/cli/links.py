"""`sublance links check`."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sublance.base.errors import SublanceError
from sublance.base.extras import extras_installed
from sublance.base.languages import _, joined

if TYPE_CHECKING:
    from sublance.live.links.findings import Finding

commands = typer.Typer(
    name="links", help="Try the links to the plant before serving.", no_args_is_help=True
)


@commands.command()
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The links file.")],
    sensors: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SENSOR...", help="As for serve, to hold the file against them."),
    ] = None,
    wait: Annotated[
        str, typer.Option(metavar="TIME", help="How long to listen for a gateway's tags.")
    ] = "15s",
    make_certificate: Annotated[
        bool,
        typer.Option(
            "--make-certificate", help="First make the OPC UA certificate that the file names."
        ),
    ] = False,
) -> None:
    """Connect, read everything once, and say what is wrong. Nothing is written to the plant."""
    import asyncio

    with extras_installed():
        from sublance.live import versions
        from sublance.live.links.check import findings, make_certificates
        from sublance.live.links.file import read_links
        from sublance.live.links.settings import seconds_in

        seconds = seconds_in("--wait", wait)
        if make_certificate:
            for line in make_certificates(file):
                print(line)
        links = read_links(file)
        fitted = {versions.name_of(p): versions.Fitted.at(p).application for p in sensors or []}
        faults = asyncio.run(_shown(findings(links, fitted, seconds)))
    if not faults:
        raise SublanceError(_("{path} sets no link.", path=file))
    if count := sum(faults):
        raise SublanceError(_("{count} of {total} checks failed.", count=count, total=len(faults)))
    if sensors:
        print(_("All is well."))
    else:
        print(_("All is well. Name the sensors too, to check their tags."))


async def _shown(findings: AsyncIterator["Finding"]) -> list[bool]:
    """Print each as it comes. Gives which of them are faults."""
    faults = []
    async for is_fault, where, text in findings:
        line = " ".join(joined([where, text], ": ").splitlines()).rstrip(".。")
        print(f"{'FAULT' if is_fault else 'ok':<6}{line}", flush=True)
        faults.append(is_fault)
    return faults
