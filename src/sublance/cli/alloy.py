"""`sublance alloy`."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown, write_rows
from sublance.cli.plant import Config, Files, Folder, fit_into, plant_commands

commands = plant_commands("alloy", "Ladle alloying: yields, and the cheapest addition on grade.")

AlloyList = Annotated[
    str, typer.Option(metavar="FILE", help="The alloys: name, analysis, and price a tonne.")
]
Elements = Annotated[
    str,
    typer.Option(metavar="C,Mn", help="Default: those in the configuration.", show_default=False),
]


def _many(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


@commands.command()
def yields(
    files: Files,
    alloys: AlloyList,
    config: Config = None,
    elements: Elements = "",
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Default: print it.")] = None,
) -> None:
    """Each heat's yields, with impossible and doubtful heats flagged."""
    from sublance.plants.alloy.heat_yields import yield_table
    from sublance.plants.alloy.heats import read_heats
    from sublance.plants.alloy.wording.fit import yields_text

    check_outputs([out], [*files, alloys, *filter(None, [config])])
    heats = read_heats(files, alloys, config)
    rows = yield_table(heats, _items([elements]))
    write_rows(rows, out)
    print(yields_text(rows), *heats.notes, sep="\n", file=sys.stdout if out else sys.stderr)


@commands.command()
def fit(
    files: Files,
    alloys: AlloyList,
    config: Config = None,
    elements: Elements = "",
    out: Folder = Path("alloy"),
    as_json: AsJson = False,
) -> None:
    """Learn the yields for advice, and build and test sensors of yield and final content."""
    from sublance.plants import alloy

    check_outputs([out / "ladle.toml"], [*files, *filter(None, [config])])
    fit_into(
        out / "alloy.html",
        files,
        as_json,
        partial(alloy.fit, files, alloys, config, elements=_items([elements])),
    )


@commands.command()
def advise(
    alloys: AlloyList,
    steel_kg: Annotated[str, typer.Option(metavar="KG", help="Exact, or as 80000~800.")],
    initial: Annotated[list[str] | None, _many("C=0.06,...", "Per cent before alloying.")] = None,
    window: Annotated[
        list[str] | None, _many("C=LOW:HIGH,...", "Per cent wanted. Also P, S and Ceq.")
    ] = None,
    aim: Annotated[list[str] | None, _many("Mn=1.4,...", "Per cent to aim at.")] = None,
    planned: Annotated[
        list[str] | None, _many("ALLOY=KG,...", "The melter's recipe, to find its cheapest equal.")
    ] = None,
    yields: Annotated[
        list[str] | None,
        _many("Mn=0.9,...", "Exact, or with a standard deviation as Mn=0.9~0.03.", "--yield"),
    ] = None,
    alloy_yield: Annotated[
        list[str] | None, _many("ALLOY:Si=0.7,...", "A yield that differs by alloy.")
    ] = None,
    fitted: Annotated[
        Path | None, typer.Option(metavar="DIR", help="What fit wrote: yields and configuration.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Grades, bins and weighing steps.")
    ] = None,
    grade: Annotated[
        str, typer.Option(metavar="NAME", help="Take this grade's window and yields.")
    ] = "",
    chance: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Of being on grade. Default: the plan's, or 0.95."),
    ] = None,
    weight: Annotated[
        str | None,
        typer.Option(
            metavar="tapped|final",
            help="Is --steel-kg before the additions or after? Default: as configured, or tapped.",
        ),
    ] = None,
    stock_kg: Annotated[
        list[str] | None, _many("ALLOY=KG,...", "What is left of an alloy.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """The least-cost additions for one heat, or the cheapest equal of a planned recipe."""
    from sublance.plants import alloy
    from sublance.plants.alloy.wording.advice import advice_text

    heat: dict[str, Any] = {
        "grade": grade,
        "initial": _pairs(_items(initial), "--initial"),
        "window": _pairs(_items(window), "--window"),
        "yields": _pairs(_items(yields), "--yield"),
        "chance": chance,
        "weight": weight,
        "aim": _pairs(_items(aim), "--aim"),
        "planned": _pairs(_alloy_items(planned), "--planned"),
        "alloy_yields": _alloy_yields(alloy_yield),
        "stock_kg": _pairs(_alloy_items(stock_kg), "--stock-kg"),
    }
    steel = _value(steel_kg, "--steel-kg")
    if fitted:
        advice = alloy.load(fitted, config).advise(alloys, steel, **heat)
    else:
        advice = alloy.advise(alloys, steel, config=config, **heat)
    if as_json:
        print_json(advice)
    else:
        print(advice_text(advice))


@commands.command()
def audit(
    files: Files,
    alloys: AlloyList,
    config: Config = None,
    out: Annotated[
        Path, typer.Option(metavar="CSV", help="A row a heat. The report goes beside it.")
    ] = Path("audit.csv"),
    as_json: AsJson = False,
) -> None:
    """Heat by heat, the plant's cost against the cheapest like-for-like recipe."""
    from sublance.plants import alloy

    _write_study(
        partial(alloy.audit, files, alloys, config), out, [*files, alloys, config], as_json
    )


@commands.command()
def replay(
    files: Files,
    alloys: AlloyList,
    config: Config = None,
    planned: Annotated[
        bool,
        typer.Option(
            "--planned/--unplanned",
            help="Advise the cheapest equal of each heat's recipe, or from its window alone.",
        ),
    ] = True,
    last: Annotated[
        int | None,
        typer.Option(metavar="N", help="So many heats. Default: those after 100 analysed ones."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="CSV", help="A row a heat. The report goes beside it.")
    ] = Path("replay.csv"),
    as_json: AsJson = False,
) -> None:
    """Walk the later heats in order, and set advice beside what was added and what came of it."""
    from sublance.plants import alloy

    def walk() -> Any:
        with progress_shown() as progress:
            return alloy.replay(
                files, alloys, config, planned=planned, last=last, progress=progress
            )

    _write_study(walk, out, [*files, alloys, config], as_json)


def _write_study(
    study: Callable[[], Any], out: Path, inputs: list[str | Path | None], as_json: bool
) -> None:
    """Run an audit or a replay, write its rows and its report, and print its summary."""
    report = out.parent / f"{out.stem}.html"
    check_outputs([out, report], list(filter(None, inputs)))
    done = study()
    write_rows(done.rows, out)
    done.report(report)
    if as_json:
        print_json(done.summary)
    else:
        print(done, _("Heat by heat: {rows}. Report: {report}", rows=out, report=report), sep="\n")


def _items(options: list[str] | None) -> list[str]:
    return [item for text in options or () for item in re.split("[,，]", text) if item.strip()]


def _alloy_items(options: list[str] | None) -> list[str]:
    """An alloy's name may hold a comma, so only one that follows a number parts two items.

    >>> _alloy_items(["FeMn, low carbon=200, FeSi75=80"])
    ['FeMn, low carbon=200', ' FeSi75=80']
    """
    parted = (re.sub(r"(=[^,，;=]*)[,，;]", "\\1\n", text) for text in options or ())
    return [item for text in parted for item in text.split("\n") if item.strip()]


def _alloy_yields(options: list[str] | None) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, share in _pairs(_alloy_items(options), "--alloy-yield").items():
        alloy, _colon, element = name.rpartition(":")
        if not alloy:
            raise SublanceError(
                _("--alloy-yield cannot take {text!r}: give it as FeSi75:Si=0.8.", text=name)
            )
        found.setdefault(alloy.strip(), {})[element.strip()] = share
    return found


def _pairs(items: list[str], option: str) -> dict[str, Any]:
    pairs = {}
    for item in items:
        name, _sign, text = (part.strip() for part in item.rpartition("="))
        if not name or name in pairs:
            raise SublanceError(
                _(
                    "{option} cannot take {text!r}: give each NAME=VALUE once, with a decimal "
                    "point.",
                    option=option,
                    text=item,
                )
            )
        pairs[name] = _limits(text) if option == "--window" else _value(text, option)
    return pairs


def _value(text: str, option: str) -> Any:
    """
    >>> _value("0.9", "--yield"), _value("0.9~0.03", "--yield")
    (0.9, [0.9, 0.03])
    """
    with suppress(ValueError):
        numbers = [float(part) for part in re.split(r"~|±|\+-", text, maxsplit=1)]
        return numbers if len(numbers) == 2 else numbers[0]
    raise SublanceError(
        _(
            "{option} cannot take {text!r}: give a number, or NUMBER~SPREAD.",
            option=option,
            text=text,
        )
    )


def _limits(text: str) -> list[float | None]:
    """
    >>> _limits("1.3:1.5"), _limits("1.3:")
    ([1.3, 1.5], [1.3, None])
    """
    with suppress(ValueError):
        low, high = (float(part) if part.strip() else None for part in re.split("[:：]", text))
        return [low, high]
    raise SublanceError(
        _("--window cannot take {text!r}: give LOW:HIGH, such as 1.30:1.50.", text=text)
    )
