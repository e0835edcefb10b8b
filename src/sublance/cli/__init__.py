"""One module a command: parse, call, print. Each imports its work only when it runs."""

import atexit
import errno
import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.release import RELEASE
from sublance.cli import (
    alloy,
    alumina,
    databases,
    language,
    levelling,
    links,
    serve,
    silicon,
    thickness,
)
from sublance.cli.compare import compare
from sublance.cli.demo import demo
from sublance.cli.fit import fit
from sublance.cli.inspect import inspect
from sublance.cli.predict import predict
from sublance.cli.what_if import what_if
from sublance.cli.workbench import open_workbench

app = typer.Typer(
    help="Soft sensors for metal plants: estimate the lab's number before the lab does.",
    cls=language.Program,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("open")(open_workbench)
for command in (fit, predict, what_if, compare, inspect, demo):
    app.command()(command)
serve.register(app)
app.add_typer(links.commands)
for plant in (silicon, alloy, levelling, thickness, alumina):
    app.add_typer(plant.commands)
databases.add_to_commands(app)
language.add_to_commands(app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sublance {RELEASE}")
        raise typer.Exit


@app.callback()
def _common(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version."
    ),
    lang: language.Lang = None,
) -> None:
    pass  # Typer takes the options that come before a command from this signature.


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe could not hold Chinese names
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Importing the libraries makes many objects and no garbage, so the collector can run seldom.
    # At exit it need not run at all.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    run()


def run(arguments: list[str] | None = None) -> None:
    """Run one command, by default the one that was typed, and exit with its status."""
    try:
        with _output_may_close():
            app(arguments, prog_name="sublance")
    except SublanceError as error:
        print(_("Error: {reason}", reason=error), file=sys.stderr)
        sys.exit(2 if isinstance(error, language.UsageError) else 1)


@contextmanager
def _output_may_close() -> Iterator[None]:
    """Exit quietly if the reader of the output goes away, as `head` does."""
    closed_pipe = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
    try:
        try:
            yield
        finally:
            print(end="", flush=True)  # at exit, it would be too late to catch the error
    except OSError as error:
        if error.errno != closed_pipe:
            raise
        sys.stdout = io.StringIO()  # so that Python does not flush the pipe again
        sys.exit(1)
