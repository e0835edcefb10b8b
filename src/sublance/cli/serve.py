"""`sublance serve`, and the `journal` commands that work on its state folder."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sublance.base.errors import SublanceError
from sublance.cli.output import AsJson, check_outputs, print_json, write_rows

if TYPE_CHECKING:
    from sublance.live.journal import Book

_STATE = Path("sublance-state")
State = Annotated[Path, typer.Option(metavar="DIR", help="The journal and the checkpoints.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The sensor's name in the service.")]
NewFile = Annotated[Path, typer.Argument(metavar="SENSOR", help="The file of the new sensor.")]


def register(app: typer.Typer) -> None:
    app.command()(serve)
    journal = typer.Typer(help="Refit a live sensor from its journal.", no_args_is_help=True)
    for command in (export, compare, swap, rollback):
        journal.command()(command)
    app.add_typer(journal, name="journal")


@contextmanager
def _extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = "opcua" if error.name == "asyncua" else "live"
        raise SublanceError(
            f'This needs {error.name}, so install sublance with its extra: pip install ".[{extra}]"'
        ) from error


@contextmanager
def _book(state: Path, name: str) -> Iterator["Book"]:
    """A sensor's journal as it stands now, whatever the service adds meanwhile."""
    with _extras():
        from sublance.live.journal import Journal
        from sublance.live.refit import book_of

    with closing((journal := Journal(state)).db), journal.transaction():
        yield book_of(journal, name)


def serve(
    sensors: Annotated[
        list[Path], typer.Argument(metavar="SENSOR...", help="Each is named by its file's stem.")
    ],
    state: State = _STATE,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0: any free.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs SUBLANCE_TOKEN set.")
    ] = "127.0.0.1",
    links: Annotated[Path | None, typer.Option(metavar="TOML", help="OPC UA and MQTT.")] = None,
    certificate: Annotated[Path | None, typer.Option(metavar="PEM", help="Serve HTTPS.")] = None,
    private_key: Annotated[Path | None, typer.Option(metavar="PEM", help="Its key.")] = None,
    stale_after: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When an estimate is too old. Default: three steps."),
    ] = None,
) -> None:
    """Run sensors live, with a page for the control room."""
    with _extras():
        from sublance.live import server

        settings = server.Settings(state, port, host, links, certificate, private_key, stale_after)
        server.serve(sensors, settings)


def demo_live(out: Path, seed: int, port: int) -> None:
    with _extras():
        from sublance.live.demo import demo

    demo(out, seed, port)


def export(
    name: Name,
    out: Annotated[Path, typer.Option(metavar="CSV", help="The file to write.")],
    state: State = _STATE,
) -> None:
    """Write a sensor's readings and corrected results as a table that fit reads."""
    with _book(state, name) as book:
        from sublance.live.export import fit_options, tables

        found, spec = tables(book, out)
        check_outputs(list(found), [book.journal.path])
    for path, table in found.items():
        write_rows(table, path)
        print(f"Wrote {path}: {table.height:,} rows.")
    command = ["sublance", "fit", *map(str, found), *fit_options(spec), "--out", "new.sensor"]
    print(f"To refit:\n  {shlex.join(command)}")


def compare(name: Name, sensor: NewFile, state: State = _STATE, as_json: AsJson = False) -> None:
    """Compare a new sensor with the running one, on the events that it was not fitted on."""
    with _book(state, name) as book:
        from sublance.live import refit

        found = refit.compare(book, sensor)
    if as_json:
        print_json(found)
        return
    results = found["new"]["n"]
    print(f"{found['rows']:,} rows follow the new sensor's history, with {results:,} results.")
    for key, label in (("running", "running"), ("new", "new"), ("last_lab", "last lab")):
        if results:
            print(f"  {label:<9} RMSE {found[key]['rmse']:.4g}   MAE {found[key]['mae']:.4g}")
    if gain := found["gain"]:
        print("Gain in RMSE: {value:.1%} (95 % interval {low:.1%} to {high:.1%}).".format(**gain))
    print(f"Verdict on the new sensor: {found['verdict']}.")


def swap(name: Name, sensor: NewFile, state: State = _STATE) -> None:
    """Put a new sensor in, with no gap. The service may be running."""
    with _extras():
        from sublance.live import orders

    orders.give(state, name, sensor)
    print(f"{name} now runs {sensor}, caught up with the journal.")


def rollback(name: Name, state: State = _STATE) -> None:
    """Go back to the sensor that ran before the last swap."""
    with _extras():
        from sublance.live import orders

    orders.give(state, name, None)
    print(f"{name} is back at its earlier version, caught up with the journal.")
