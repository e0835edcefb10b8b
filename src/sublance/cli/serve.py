"""`sublance serve`, and the `journal` commands that work on its state folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sublance.base.extras import extras_installed
from sublance.base.languages import _, ngettext
from sublance.base.shell import command_line
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown, write_rows

if TYPE_CHECKING:
    from sublance.live.records import Records

_STATE = Path("sublance-state")
State = Annotated[Path, typer.Option(metavar="DIR", help="The journal and the checkpoints.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The sensor's name in the service.")]
NewFile = Annotated[
    Path, typer.Argument(metavar="SENSOR", help="The new sensor's file, or a plant's folder.")
]


def register(app: typer.Typer) -> None:
    app.command()(serve)
    journal = typer.Typer(
        help="Add, refit and swap live sensors, and keep their journal safe, as they run.",
        no_args_is_help=True,
    )
    for command in (add, remove, export, refit, compare, swap, rollback, backup, restore, trim):
        journal.command()(command)
    app.add_typer(journal, name="journal")


@contextmanager
def _records(state: Path, name: str) -> Iterator["Records"]:
    """A sensor's journal as it stands now, whatever the service adds meanwhile."""
    with extras_installed():
        from sublance.live import state_folder
        from sublance.live.records import Records

    with state_folder.reading(state) as journal:
        yield Records.of(journal, name)


def serve(
    sensors: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SENSOR...", help="Sensor files or plants' folders, which give the names."
        ),
    ] = None,
    state: State = _STATE,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0: any free.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs SUBLANCE_TOKEN set.")
    ] = "127.0.0.1",
    links: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Databases, folders, MQTT and OPC UA.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(metavar="PEM", help="Serve HTTPS.")] = None,
    private_key: Annotated[Path | None, typer.Option(metavar="PEM", help="Its key.")] = None,
    stale_after: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When an estimate is too old. Default: three steps."),
    ] = None,
    workbench: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also serve the workbench, in this folder.")
    ] = None,
) -> None:
    """Run sensors live, with a page for the control room."""
    with extras_installed():
        from sublance.live import server

        settings = server.Settings(
            state, port, host, links, certificate, private_key, stale_after, workbench
        )
        server.serve(sensors or [], settings)


def demo_live(plant: str | None, out: Path, seed: int, port: int) -> None:
    with extras_installed():
        from sublance.live.demo import demo

    demo(plant, out, seed, port)


def export(
    name: Name,
    out: Annotated[Path, typer.Option(metavar="CSV", help="The file to write.")],
    state: State = _STATE,
) -> None:
    """Write a sensor's readings and corrected results as a table that fit reads."""
    with _records(state, name) as records:
        from sublance.cli.fit_options import write_config
        from sublance.live import export, refit, versions

        application = versions.running(records)
        found = export.tables_of(records, application.layout)
        tables = {out.with_stem(out.stem + ending): table for ending, table in found.items()}
        config = out.with_name(f"{out.stem}-fit.toml")
        check_outputs([*tables, config], [records.journal.path])
    for path, table in tables.items():
        write_rows(table, path)
        print(
            ngettext(
                "Wrote {path}: {count:,} row.",
                "Wrote {path}: {count:,} rows.",
                table.height,
                path=path,
            )
        )
    if application.plant:
        command = ["sublance", "journal", "refit", name, "--state", str(state)]
    else:
        write_config(refit.options_for(application, list(tables.values())), list(tables), config)
        print(_("Wrote {config}: the options of the sensor's own fit.", config=config))
        command = ["sublance", "fit", "--config", str(config), "--out", "new.sensor"]
    print(_("To refit:"))
    print(f"  {command_line(*command)}")


def refit(
    name: Name,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="SENSOR", help="Default: NAME-refit.sensor, or that folder for a plant."
        ),
    ] = None,
    state: State = _STATE,
) -> None:
    """Repeat a sensor's own fit on the readings and corrected results of its journal."""
    with _records(state, name) as records:
        from sublance.live import export, refit, versions

        application = versions.running(records)
        tables = list(export.tables_of(records, application.layout).values())
    out = out or Path(f"{name}-refit" if application.plant else f"{name}-refit.sensor")
    if not application.plant:
        check_outputs([out, out.with_suffix(".html")], [records.journal.path])
    with progress_shown() as progress:
        print(refit.refit(application, tables, out, progress))
    print(_("Wrote {out}. To set it against the running sensor, and to put it in:", out=out))
    for action in ("compare", "swap"):
        print(f"  {command_line('sublance', 'journal', action, name, out, '--state', state)}")


def add(sensor: NewFile, state: State = _STATE) -> None:
    """Serve one more sensor, from now on and after every restart."""
    with extras_installed():
        from sublance.live import orders, versions

    orders.give(state, "add", name := versions.name_of(sensor), sensor)
    print(_("Added {name}.", name=name))


def remove(name: Name, state: State = _STATE) -> None:
    """Stop serving a sensor. Its journal stays, so it goes on if it is added again."""
    with extras_installed():
        from sublance.live import orders

    orders.give(state, "remove", name)
    print(_("Removed {name}. If the `serve` command names it, take it out there too.", name=name))


def compare(name: Name, sensor: NewFile, state: State = _STATE, as_json: AsJson = False) -> None:
    """Compare a new sensor with the running one, on the events that it was not fitted on."""
    with _records(state, name) as records:
        from sublance.live import comparison, versions

        found = comparison.compare(records, versions.Fitted.at(sensor).application)
    if as_json:
        print_json(found)
        return
    print(comparison.comparison_text(found))


def swap(name: Name, sensor: NewFile, state: State = _STATE) -> None:
    """Put a new sensor in, with no gap. The service may be running."""
    with extras_installed():
        from sublance.live import orders

    orders.give(state, "swap", name, sensor)
    print(_("{name} now runs {sensor}, caught up with the journal.", name=name, sensor=sensor))


def rollback(name: Name, state: State = _STATE) -> None:
    """Go back to the sensor that ran before the last swap."""
    with extras_installed():
        from sublance.live import orders

    orders.give(state, "rollback", name)
    print(_("{name} is back at its earlier version, caught up with the journal.", name=name))


def backup(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The copy. An older one is replaced.")],
    state: State = _STATE,
) -> None:
    """Copy the journal into one file, and check the copy."""
    from sublance.live import backups, journal

    check_outputs([out], [])
    contents = backups.back_up(state, out).described()
    print(_("Wrote {out}, and checked it: {contents}.", out=out, contents=contents))
    if (archive := state / journal.ARCHIVE).exists():
        print(
            _(
                "The events that were trimmed off are in {archive}: copy that after each trim.",
                archive=archive,
            )
        )


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What backup wrote.")],
    state: State = _STATE,
) -> None:
    """Check a backup, and make it the state folder's journal. The former one is kept."""
    with extras_installed():
        from sublance.live import orders

    contents, former = orders.restore(file, state)
    print(_("Restored {contents} to {state}.", contents=contents.described(), state=state))
    for folder in former:
        print(_("The journal that was there is now in {folder}.", folder=folder))


def trim(
    keep: Annotated[str, typer.Option(metavar="TIME", help="What came since then stays.")] = "90d",
    state: State = _STATE,
) -> None:
    """Move old events to an archive in the state folder. Export and refit still read them."""
    from sublance.live import archive, journal
    from sublance.live.links.settings import seconds_in

    for name, moved in archive.trim(state, seconds_in("--keep", keep)):
        print(
            ngettext(
                "{name}: {count:,} reading moved to {archive}.",
                "{name}: {count:,} readings moved to {archive}.",
                moved,
                name=name,
                archive=state / journal.ARCHIVE,
            )
        )
