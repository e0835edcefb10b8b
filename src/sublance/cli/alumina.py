"""`sublance alumina`."""

from pathlib import Path

from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown
from sublance.cli.plant import Config, Files, Folder, plant_commands

commands = plant_commands("alumina", "Pot line: alumina concentration between bath analyses.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("alumina"), as_json: AsJson = False
) -> None:
    """Fit sensors to the daily reports, follow the log if there is one, and rank the pots."""
    _run(files, config, out / "alumina.html", as_json, daily_models=True)


@commands.command()
def track(
    files: Files, config: Config = None, out: Folder = Path("alumina"), as_json: AsJson = False
) -> None:
    """Fit no sensors: alumina between analyses, warnings of a lean bath, and the worst pots."""
    _run(files, config, out / "pots.html", as_json, daily_models=False)


def _run(
    files: list[Path], config: Path | None, report: Path, as_json: bool, daily_models: bool
) -> None:
    from sublance.plants.alumina import line

    check_outputs([report, *(report.parent / name for name in line.SAVED)], files)
    with progress_shown() as progress:
        found = (line.fit if daily_models else line.track)(files, config, progress=progress)
        found.save(report.parent)
        found.report(report)
    if as_json:
        print_json(found.summary)
    else:
        print(f"{found}\nReport: {report}, with the other files beside it")
