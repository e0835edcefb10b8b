"""Plays a simulated plant through the service."""

import asyncio
import tempfile
from datetime import datetime
from importlib import import_module
from itertools import groupby
from pathlib import Path

import polars as pl

from sublance.api.fitting import fit
from sublance.base.languages import _
from sublance.base.progress import silent
from sublance.live.messages import NewReading, NewResult, moment_in
from sublance.live.playback import Message, messages_of
from sublance.live.server import Settings, serve
from sublance.live.service import Service
from sublance.plants.silicon.simulator import simulate_furnace

_HISTORY, _AT_ONCE, _CASTS = 900, 40, 4500
_SECONDS_A_STEP = 2.0


def demo(plant: str | None, out: Path, seed: int, port: int) -> None:
    """Fit the plant on its simulated past, serve it, and send it what comes next."""
    print(_("Simulated data: this proves nothing about a real plant. Fitting..."), flush=True)
    now = datetime.now().replace(microsecond=0)
    if plant:
        module = import_module(f"sublance.plants.{plant}.demo")
        folder, tables = module.live_demo(out, seed, now, silent)
        paths = [folder]
    else:
        paths, tables = _furnace(out, seed, now)
    print(_("Open the address below in a browser. Ctrl+C stops the demo."), flush=True)

    async def play(service: Service) -> None:
        await asyncio.gather(*(_play(service, name, tables, not plant) for name in service.sensors))

    with tempfile.TemporaryDirectory(prefix="simulated-state-", dir=out) as state:
        serve(paths, Settings(Path(state), port), play)


def _furnace(out: Path, seed: int, now: datetime) -> tuple[list[Path], list[pl.DataFrame]]:
    """Two ordinary sensors of silicon. Now and then one of their instruments fails."""
    casts = simulate_furnace(_CASTS, seed)
    casts = casts.with_columns(pl.col("Time") + (now - casts["Time"][_HISTORY + _AT_ONCE]))
    files = [out / "simulated-si.sensor", out / "simulated-si-next-cast.sensor"]
    for ahead, file in enumerate(files):
        fit(casts[:_HISTORY], "Si", lab=["S"], ahead=ahead, unit="%").save(file)
    working = ~(pl.int_range(pl.len()) % 60).is_in([55, 56, 57])
    return files, [casts[_HISTORY:].with_columns(pl.when(working).then("Humidity (g/m3)"))]


async def _play(service: Service, name: str, tables: list[pl.DataFrame], with_slips: bool) -> None:
    """What is past goes at once. After that a step takes two seconds, or its own time if less."""
    served = service.sensor(name)
    served.trusts_stamps = True
    messages = messages_of(served.layout, tables)
    speed, last = max(served.layout.step / _SECONDS_A_STEP, 1.0), datetime.now()
    for (kind, time), alike in groupby(_slipped(messages) if with_slips else messages, _turn):
        if time and time > last:
            await asyncio.sleep(min((time - last).total_seconds() / speed, 2 * _SECONDS_A_STEP))
            last = max(time, datetime.now())
        bodies = [message.body for message in alike]
        if kind == "labs":
            await service.report(name, list(map(NewResult.model_validate, bodies)))
        else:
            await service.read(name, list(map(NewReading.model_validate, bodies)), "demo")
            await asyncio.sleep(0 if time else _SECONDS_A_STEP)


def _turn(message: Message) -> tuple[str, datetime | None]:
    time = moment_in(message.body.get("time"), in_seconds=False)
    return message.kind, time and time.replace(tzinfo=None)


def _slipped(messages: list[Message]) -> list[Message]:
    """Every sixtieth result has a slipped decimal point, which the lab mends three casts later."""
    sent, results = list[Message](), list[Message]()
    for message in messages:
        sent.append(message)
        if message.kind == "labs":
            results.append(message)
            if len(results) % 60 == 49:
                sent[-1] = Message("labs", message.body | {"value": 10 * message.body["value"]})
            if len(results) % 60 == 52:
                sent.append(results[-4])
    return sent
