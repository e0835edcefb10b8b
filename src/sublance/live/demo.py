"""Plays the simulated furnace through the service, a cast every two seconds."""

import asyncio
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from sublance.api.fitting import fit
from sublance.live.messages import NewReading, NewResult
from sublance.live.server import Settings, serve
from sublance.live.service import Service
from sublance.plants.silicon.simulator import simulate_furnace

_HISTORY, _AT_ONCE, _CASTS = 900, 40, 4500
_SECONDS_A_CAST = 2.0
_NOW, _NEXT = "simulated-si", "simulated-si-next-cast"


def demo(out: Path, seed: int, port: int) -> None:
    print("Simulated data: this proves nothing about a real plant. Fitting...", flush=True)
    casts = simulate_furnace(_CASTS, seed)
    now = datetime.now().replace(second=0, microsecond=0)
    casts = casts.with_columns(pl.col("Time") + (now - casts["Time"][_HISTORY + _AT_ONCE]))
    files = [out / f"{name}.sensor" for name in (_NOW, _NEXT)]
    for ahead, file in enumerate(files):
        fit(casts[:_HISTORY], "Si", lab=["S"], ahead=ahead).save(file)
    print("Open the address below in a browser. Ctrl+C stops the demo.", flush=True)
    rows = casts[_HISTORY:].to_dicts()
    with tempfile.TemporaryDirectory(prefix="simulated-state-", dir=out) as state:
        serve(files, Settings(Path(state), port), lambda service: lambda: _play(service, rows))


async def _play(service: Service, casts: list[dict[str, Any]]) -> None:
    """Now and then an instrument fails, or the lab slips a decimal point and later mends it."""

    async def report(cast: dict[str, Any], factor: float = 1.0) -> None:
        result = {"id": cast["Cast"], "value": factor * cast["Si"], "values": {"S": cast["S"]}}
        for name in service.sensors:
            await service.report(name, [NewResult.model_validate(result)])

    for number, cast in enumerate(casts):
        pause = _SECONDS_A_CAST / 2 if number >= _AT_ONCE else 0
        failed = {"Humidity (g/m3)": None} if number % 60 in (55, 56, 57) else {}
        reading = {"id": cast["Cast"], "time": cast["Time"], "values": cast | failed}
        for name in service.sensors:
            await service.read(name, [NewReading.model_validate(reading)], "demo")
        await asyncio.sleep(pause)
        await report(cast, 10 if number % 60 == 48 else 1)
        if number % 60 == 51:
            await report(casts[number - 3])
        await asyncio.sleep(pause)
