"""`sublance.fit_each`: a sensor for each pot, stand or furnace, and for each target, in one run."""

import hashlib
import json
import re
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from sublance.api.fitting import FittedSensor
from sublance.api.keywords import FitEachKeywords
from sublance.base.errors import SublanceError, about_option
from sublance.base.files import PathLike, atomic_write, write_text
from sublance.base.keywords import shows_options
from sublance.base.languages import Language, _, current_language, in_language, reworded
from sublance.base.names import fold, match, sort_key
from sublance.base.progress import Progress, silent
from sublance.base.release import RELEASE
from sublance.engine.formulas.parser import name_and_formula
from sublance.io.frames import Data, sources_of
from sublance.io.order import split_by
from sublance.io.reading import Table
from sublance.report.fit import write_report
from sublance.report.headline import usual_misses
from sublance.report.overview import Outcome, overview_text, worst_first, write_overview
from sublance.training.formulas import with_own_formulas
from sublance.training.job import prepare_tables, read_for
from sublance.training.options import FIT_OPTIONS, FitOptions
from sublance.training.recipes import check_model
from sublance.training.sources import main_table, unknown_target

MOST_SENSORS = 5000


@dataclass
class Unit:
    """A pot, stand or furnace, and its rows of each table. With no name, it is the whole plant."""

    name: str | None
    tables: list[Table]
    case_matters: bool = False
    """Whether another unit's name differs from this one's in case alone."""


@dataclass
class Part:
    """One sensor to build."""

    name: str
    """The name of its files, without their suffixes."""
    unit: Unit
    options: FitOptions
    one_file: bool

    def fingerprint(self) -> str:
        """Changes with whatever the sensor is made from."""
        asked = (RELEASE, self.unit.name, self.unit.case_matters, self.options)
        digest = hashlib.sha256(repr(asked).encode())
        for table in self.unit.tables:
            offsets = [seconds.tolist() for seconds in table.offsets.values()]
            digest.update(repr((table.frame.schema, offsets)).encode())
            digest.update(table.frame.hash_rows(seed=0).to_numpy().tobytes())
        return digest.hexdigest()


@dataclass
class Fleet:
    """How each sensor did, worst first. Printing it gives the table."""

    outcomes: list[Outcome]
    reused: int
    """How many an earlier run had already finished."""

    @property
    def failed(self) -> list[str]:
        return [outcome["name"] for outcome in self.outcomes if outcome["verdict"] == "failed"]

    def __str__(self) -> str:
        return overview_text(self.outcomes, self.reused)


@shows_options(FIT_OPTIONS)
def fit_each(
    data: Data,
    target: str | Sequence[str],
    out: PathLike,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Unpack[FitEachKeywords],
) -> Fleet:
    """Build a sensor for each target, and for each value of the column `each`.

    Parameters
    ----------
    data
        A file's path, a pandas or polars frame, or a list of these.
    target
        The column to estimate, or a list of them.
    out
        The folder for the sensors and their reports. Those already finished there are kept.
    jobs
        How many processes to use. Default: one a core.
    cluster
        The address of a Dask scheduler, whose workers then build the sensors.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    asked, sources = FitOptions.of({"target": target, **options}), sources_of(data)
    return run_fleet(
        read_for(sources, asked), asked, len(sources) == 1, Path(out), jobs, cluster, progress
    )


def run_fleet(
    tables: list[Table],
    options: FitOptions,
    one_file: bool,
    out: Path,
    jobs: int | None,
    cluster: str | None,
    progress: Progress,
) -> Fleet:
    import joblib  # every fit imports this module, and few need workers

    check_model(options.model)
    if jobs is not None and jobs < 1:
        raise SublanceError(_("--jobs must be at least 1."), option="jobs")
    parts, language = _parts(tables, options, one_file), current_language()
    outcomes = [found for part in parts if (found := _finished(part, out))]
    done = {outcome["name"] for outcome in outcomes}
    waiting = [part for part in parts if part.name not in done]
    with _workers(min(jobs or joblib.cpu_count(), max(len(waiting), 1)), cluster) as parallel:
        with _ctrl_c_kept_from_new_processes():
            built = parallel(joblib.delayed(_build)(part, language) for part in waiting)
        # Workers send their files back, since those of a cluster need not share our disk.
        for outcome, files in built:
            for suffix, content in files.items():
                with atomic_write(out / f"{outcome['name']}{suffix}") as file:
                    file.write(content)
            # Written last, so that it vouches for the others.
            record = json.dumps(outcome | {"language": language}, ensure_ascii=False)
            write_text(record, _record(out, outcome["name"]))
            outcomes.append(reworded(outcome))
            progress(_("Fitting sensors"), len(outcomes) / len(parts))
    fleet = Fleet(worst_first(outcomes), len(done))
    write_overview(fleet.outcomes, options.each, out)
    return fleet


def targets_of(tables: list[Table], options: FitOptions) -> list[str]:
    """The targets' columns. An item may be several names with commas between."""
    with about_option("formula"):
        formulas = [name_and_formula(item)[0] for item in options.formula]

    def find(name: str) -> str | None:
        return next(filter(None, (table.find(name) for table in tables)), match(name, formulas))

    found = []
    for item in options.targets:
        several = not find(item) and all(map(find, item.split(",")))
        for name in item.split(",") if several else [item]:
            if not (column := find(name)):
                raise unknown_target(tables, name)
            found.append(column)
    return list(dict.fromkeys(found))


def _parts(tables: list[Table], options: FitOptions, one_file: bool) -> list[Part]:
    targets = targets_of(tables, options)
    units = _units(tables, options.each, targets, options) if options.each else [Unit(None, tables)]
    parts, taken = [], {"overview"}
    for target in targets:
        # The other targets come from the lab as well, and would otherwise pass for instruments.
        late = [name for name in targets if name != target and name not in options.ignore]
        its_options = replace(options, target=target, lab=[*options.lab, *late])
        for unit in units:
            name = _unused(file_stem(f"{target}-{unit.name}" if unit.name else target), taken)
            taken.add(fold(name))
            parts.append(Part(name, unit, its_options, one_file))
    return parts


@about_option("each")
def _units(tables: list[Table], column: str, targets: list[str], options: FitOptions) -> list[Unit]:
    """The units that `column` names in the table of the first target."""
    # The target may be a formula, and then no table holds it yet.
    worked_out = with_own_formulas(tables, replace(options, target=targets))[0]
    lab = tables[worked_out.index(main_table(worked_out, targets[0], one_file=True)[0])]
    if lab.frame[lab.column(column)].n_unique() * len(targets) > MOST_SENSORS:
        raise SublanceError(
            _("--each {column} would make over {most:,} sensors.", column=column, most=MOST_SENSORS)
        )
    splits = [split_by(table, column) for table in tables]
    names = [name for split in splits if split.table is lab for name in split.names if name]
    units = []
    # Ties go by the name itself, so that a unit's file does not depend on the order of the rows.
    for name in sorted(names, key=lambda name: (sort_key(name), name)):
        case_matters = any(split.case_matters(name) for split in splits)
        its_tables = [split.rows_of(name, case_matters) for split in splits]
        units.append(Unit(name, its_tables, case_matters))
    return units


def _unused(stem: str, taken: set[str]) -> str:
    """A name whose fold is not taken, since some disks hold A1 and a1 to be the same file.

    >>> _unused("Si-A1", {"si-a1", "si-a1-2"})
    'Si-A1-3'
    """
    name, number = stem, 1
    while fold(name) in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def file_stem(name: str) -> str:
    """A name that is safe for a file on any system.

    >>> file_stem("../指标A (index A)")
    '指标A-index-A'
    >>> file_stem("Aux")
    'Aux_'
    """
    stem = re.sub(r"[\W_]+", "-", name).strip("-")[:60] or "target"
    is_device_on_windows = re.fullmatch(r"con|prn|aux|nul|(com|lpt)[\d¹²³]", stem, re.I)
    return f"{stem}_" if is_device_on_windows else stem


def _record(out: Path, name: str) -> Path:
    return out / "summaries" / f"{name}.json"


def _finished(part: Part, out: Path) -> Outcome | None:
    """An earlier run's outcome, if it left this very sensor, with a report in this language."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # any doubt, and it is built again
        outcome = {**json.loads(_record(out, part.name).read_bytes())}
        whole = all((out / f"{part.name}{suffix}").is_file() for suffix in (".sensor", ".html"))
        if (
            whole
            and outcome.pop("language") == current_language()
            and outcome["verdict"] != "failed"
            and outcome["fingerprint"] == part.fingerprint()
        ):
            return outcome
    return None


def _build(part: Part, language: Language) -> tuple[Outcome, dict[str, bytes]]:
    """How the sensor did, and the content of its files by their suffixes."""
    outcome = {"name": part.name, "target": part.options.target, "unit": part.unit.name}
    try:
        with in_language(language):  # A worker process starts in English.
            sensor = _fitted(part)
            files = _files_of(sensor)
    except Exception as error:  # whatever it is, the other sensors are still wanted
        reason = str(error) if isinstance(error, SublanceError) else repr(error)
        return outcome | {"verdict": "failed", "reason": reason}, {}
    gain, rival = sensor.tested.gain, sensor.tested.rival
    outcome |= sensor.summary | {
        "baseline": rival,
        "gain": gain._asdict() if gain else None,
        "usual_miss": usual_misses(sensor.tested)._asdict(),
        "fingerprint": part.fingerprint(),
    }
    return outcome, files


def _fitted(part: Part) -> FittedSensor:
    job = prepare_tables(part.unit.tables, part.options, part.one_file)
    if part.options.each and part.unit.name:
        job.spec.only = job.intake.layout.only = {part.options.each: part.unit.name}
        job.intake.layout.only_case_matters = part.unit.case_matters
    return FittedSensor(job)


def _files_of(sensor: FittedSensor) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        saved, page = Path(folder, "part.sensor"), Path(folder, "part.html")
        sensor.save(saved)
        write_report(sensor.fitted, sensor.tested, page, alone=False)
        return {path.suffix: path.read_bytes() for path in (saved, page)}


@contextmanager
def _ctrl_c_kept_from_new_processes() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, and each would print a traceback.

    They inherit this block on it, and joblib stops them once this process is interrupted.
    """
    if sys.platform == "win32":  # it has no signal masks
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # left to joblib, starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _workers(jobs: int, cluster: str | None) -> Iterator[Any]:
    import joblib

    if cluster is None:
        yield joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SublanceError(_("--cluster needs Dask: install sublance with [cluster].")) from None
    try:
        client = Client(cluster, timeout="10s")  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SublanceError(
            _("No Dask scheduler answers at {address}: {error}", address=cluster, error=error)
        ) from error
    try:
        with client, joblib.parallel_config("dask"):
            yield joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)
    except (KilledWorker, OSError, TimeoutError) as error:
        raise SublanceError(
            _("The cluster failed ({error}). Run this again to go on.", error=error)
        ) from error
