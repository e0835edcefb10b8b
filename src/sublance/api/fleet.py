"""`sublance.fit_each`: a sensor for each pot, stand or furnace, and for each target, in one run."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from sublance.api.fitting import FittedSensor
from sublance.api.keywords import FitEachKeywords
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.files import PathLike, atomic_write, write_text
from sublance.base.keywords import shows_options
from sublance.base.names import sort_key
from sublance.base.progress import Progress, silent
from sublance.base.release import RELEASE
from sublance.io.frames import Data, sources_of
from sublance.io.order import split_by
from sublance.io.reading import Table
from sublance.report.fit import write_report
from sublance.report.overview import Outcome, overview_text, worst_first, write_overview
from sublance.training.job import prepare_tables, read_for
from sublance.training.options import FIT_OPTIONS, FitOptions
from sublance.training.recipes import check_model

MOST_SENSORS = 5000


@dataclass
class Part:
    """One sensor to build."""

    name: str
    unit: str | None
    options: FitOptions
    tables: list[Table]
    one_file: bool

    def fingerprint(self) -> str:
        """Changes with whatever the sensor is made from."""
        digest = hashlib.sha256(repr((RELEASE, self.unit, self.options)).encode())
        for table in self.tables:
            digest.update(
                repr((table.frame.schema, [o.tolist() for o in table.offsets.values()])).encode()
            )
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
        raise SublanceError("--jobs must be at least 1.")
    parts = _parts(tables, options, one_file)
    outcomes = [found for part in parts if (found := _finished(part, out))]
    done = {outcome["name"] for outcome in outcomes}
    waiting = [part for part in parts if part.name not in done]
    with _workers(min(jobs or joblib.cpu_count(), max(len(waiting), 1)), cluster) as parallel:
        # Workers send their files back, since those of a cluster need not share our disk.
        for outcome, files in parallel(joblib.delayed(_build)(part) for part in waiting):
            for suffix, content in files.items():
                with atomic_write(out / f"{outcome['name']}{suffix}") as file:
                    file.write(content)
            # Written last, so that it vouches for the others.
            write_text(json.dumps(outcome, ensure_ascii=False), _record(out, outcome["name"]))
            outcomes.append(outcome)
            progress("Fitting sensors", len(outcomes) / len(parts))
    fleet = Fleet(worst_first(outcomes), len(done))
    write_overview(fleet.outcomes, options.each, out)
    return fleet


def targets_of(tables: list[Table], options: FitOptions) -> list[str]:
    """The targets' columns. An item may be several names with commas between."""

    def find(name: str) -> str | None:
        return next(filter(None, (table.find(name) for table in tables)), None)

    found = []
    for item in options.targets:
        for name in (
            item.split(",") if not find(item) and all(map(find, item.split(","))) else [item]
        ):
            if not (column := find(name)):
                columns = [column for table in tables for column in table.frame.columns]
                raise unknown_column(listing([table.name for table in tables]), name, columns)
            found.append(column)
    return list(dict.fromkeys(found))


def _parts(tables: list[Table], options: FitOptions, one_file: bool) -> list[Part]:
    targets = targets_of(tables, options)
    units: dict[str | None, list[Table]] = {None: tables}
    if options.each:
        holder = max(tables, key=lambda table: bool(table.find(targets[0])))
        if holder.frame[holder.column(options.each)].n_unique() * len(targets) > MOST_SENSORS:
            raise SublanceError(f"--each {options.each} would make over {MOST_SENSORS:,} sensors.")
        split = [split_by(table, options.each) for table in tables]
        names = sorted(filter(None, split_by(holder, options.each).names), key=sort_key)
        units = {name: [each.rows_of(name) for each in split] for name in names}
    parts, taken = [], {"overview"}
    for target in targets:
        # The other targets come from the lab as well, and would otherwise pass for instruments.
        late = [name for name in targets if name != target and name not in options.ignore]
        own = replace(options, target=target, lab=[*options.lab, *late])
        for unit, its_tables in units.items():
            name = stem = file_stem(f"{target}-{unit}" if unit else target)
            while name.casefold() in taken:
                name = f"{stem}-{len(taken)}" if name == stem else f"{name}-"
            taken.add(name.casefold())
            parts.append(Part(name, unit, own, its_tables, one_file))
    return parts


def file_stem(name: str) -> str:
    """
    >>> file_stem("../指标A (index A)")
    '指标A-index-A'
    """
    return re.sub(r"[\W_]+", "-", name).strip("-")[:60] or "target"


def _record(out: Path, name: str) -> Path:
    return out / "summaries" / f"{name}.json"


def _finished(part: Part, out: Path) -> Outcome | None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # any doubt, and it is built again
        outcome = json.loads(_record(out, part.name).read_bytes())
        whole = all((out / f"{part.name}{suffix}").is_file() for suffix in (".sensor", ".html"))
        if (
            whole
            and outcome["verdict"] != "failed"
            and outcome["fingerprint"] == part.fingerprint()
        ):
            return outcome
    return None


def _build(part: Part) -> tuple[Outcome, dict[str, bytes]]:
    outcome = {"name": part.name, "target": part.options.target, "unit": part.unit}
    try:
        job = prepare_tables(part.tables, part.options, part.one_file)
        if part.options.each and part.unit:
            job.spec.only = job.intake.layout.only = {part.options.each: part.unit}
        sensor = FittedSensor(job)
        with tempfile.TemporaryDirectory() as folder:
            sensor.save(saved := Path(folder) / "part.sensor")
            write_report(
                sensor.fitted, sensor.tested, page := saved.with_suffix(".html"), alone=False
            )
            files = {path.suffix: path.read_bytes() for path in (saved, page)}
    except Exception as error:  # whatever it is, the other sensors are still wanted
        reason = str(error) if isinstance(error, SublanceError) else repr(error)
        return outcome | {"verdict": "failed", "reason": reason}, {}
    gain, rival = sensor.tested.gain, sensor.tested.rival
    more = {"baseline": rival, "gain": gain and gain._asdict(), "assumed_known": job.assumed_known}
    return outcome | sensor.summary | more | {"fingerprint": part.fingerprint()}, files


@contextmanager
def _workers(jobs: int, cluster: str | None) -> Iterator[Any]:
    import joblib

    if cluster is None:
        yield joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SublanceError("--cluster needs Dask: install sublance with [cluster].") from None
    try:
        client = Client(cluster, timeout="10s")  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SublanceError(f"No Dask scheduler answers at {cluster}: {error}") from error
    try:
        with client, joblib.parallel_config("dask"):
            yield joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)
    except (KilledWorker, OSError, TimeoutError) as error:
        raise SublanceError(f"The cluster failed ({error}). Run this again to go on.") from error
