"""The addresses that the workbench's page asks. They are its own, and no promise to programs."""

import asyncio
import io
import zipfile
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, NaiveDatetime, ValidationError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from sublance.base.errors import SublanceError
from sublance.base.files import write_text
from sublance.base.languages import _, reworded
from sublance.base.shell import command_line
from sublance.live.messages import MAX_BODY_BYTES, TooLargeError
from sublance.live.pages import FOLDER
from sublance.live.web import json_reply
from sublance.live.workbench import checks, jobs
from sublance.live.workbench.bench import OvertakenError, Workbench
from sublance.live.workbench.folder import MOST_UPLOAD_BYTES, NotFoundError
from sublance.live.workbench.setups import Plant, Setup, form_of

_STATUS_CODES = {NotFoundError: 404, OvertakenError: 409, TooLargeError: 413}
# A report has scripts of its own. It runs apart from the page, and cannot reach the service.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'self'"
)

Format = Literal["xlsx", "csv"]


class TrendAsked(BaseModel):
    setup: Setup
    table: int = Field(ge=0)
    column: str
    time: str = ""
    key: str = ""
    ends: tuple[float, float] | tuple[NaiveDatetime, NaiveDatetime] | None = None


class EstimatesAsked(BaseModel):
    files: list[str] = Field(min_length=1)
    format: Format = "xlsx"
    explain: bool = False


class WithWorkbench:
    """Takes the workbench's addresses, and leaves the others to the service."""

    def __init__(self, bench: Workbench, service: ASGIApp) -> None:
        self.service, self.uploads = service, _app_of(bench)
        self.others = RequestBodyLimitMiddleware(self.uploads, max_body_size=MAX_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, app = scope.get("path", ""), self.service
        if path.startswith("/workbench/files/"):
            app = self.uploads
        elif path == "/workbench" or path.startswith("/workbench/"):
            app = self.others
        await app(scope, receive, send)


def _app_of(bench: Workbench) -> FastAPI:
    app = FastAPI(openapi_url=None)
    for kind in (SublanceError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refusal)
    _add_files(app, bench)
    _add_form(app, bench)
    _add_tries(app, bench)
    _add_uses(app, bench)
    return app


def _add_files(app: FastAPI, bench: Workbench) -> None:
    work = bench.work

    @app.get("/workbench")
    async def page() -> Response:
        return FileResponse(FOLDER / "workbench" / "index.html")

    @app.get("/workbench/files")
    def files() -> Response:
        limit = MOST_UPLOAD_BYTES
        return _json({"folder": str(work.path), "files": work.listed(), "most_bytes": limit})

    @app.put("/workbench/files/{name:path}")
    async def upload(name: str, request: Request) -> Response:
        declared = int(request.headers.get("content-length", 0))
        return _json({"name": await bench.upload(name, declared, request.stream())})

    @app.delete("/workbench/files/{name:path}")
    def delete_file(name: str) -> Response:
        work.delete(name)
        return _json({})

    @app.post("/workbench/samples")
    async def samples() -> Response:
        return _json(await bench.workers.run(jobs.write_samples))

    @app.post("/workbench/tables")
    async def tables(setup: Setup) -> Response:
        return FileResponse((await bench.reading(setup)).described)

    @app.post("/workbench/trend")
    async def trend(asked: TrendAsked) -> Response:
        reading = await bench.reading(asked.setup)
        where = asked.table, asked.column, asked.time, asked.key, asked.ends
        return _json(await asyncio.to_thread(reading.trend, *where))


def _add_form(app: FastAPI, bench: Workbench) -> None:
    work = bench.work

    @app.get("/workbench/form")
    def form(plant: Plant = "") -> Response:
        return _json(form_of(plant))

    @app.get("/workbench/draft")
    def draft() -> Response:
        try:
            return _json(Setup.model_validate_json(work.draft.read_bytes()))
        except (OSError, ValidationError):
            return _json(Setup())

    @app.put("/workbench/draft")
    def keep_draft(setup: Setup) -> Response:
        write_text(setup.model_dump_json(indent=2), work.draft)
        return _json({})

    @app.post("/workbench/guess")
    async def guess(setup: Setup) -> Response:
        return _json(await bench.workers.run(checks.drafted, work, setup) if setup.plant else setup)

    @app.post("/workbench/check")
    async def check(setup: Setup) -> Response:
        return _json(await bench.check(setup))


def _add_tries(app: FastAPI, bench: Workbench) -> None:
    tries, work = bench.tries, bench.work

    @app.get("/workbench/tries")
    async def all_tries() -> Response:
        listed = []
        for one in tries.newest_first():
            is_taken = one.setup.sensor_name in bench.service.sensors
            listed.append(tries.shown(one) | {"live": bench.is_live(one), "name_taken": is_taken})
        return _json(listed)

    @app.post("/workbench/tries")
    async def start(setup: Setup) -> Response:
        return _json(tries.shown(await tries.start(setup)))

    @app.post("/workbench/tries/{number}/cancel")
    async def cancel(number: int) -> Response:
        await tries.cancel(number)
        return _json({})

    @app.delete("/workbench/tries/{number}")
    async def delete_try(number: int) -> Response:
        if bench.is_live(tries.get(number)):
            raise SublanceError(_("This try is live: stop serving it before you delete it."))
        await tries.delete(number)
        return _json({})

    @app.get("/workbench/tries/{number}/config")
    async def config(number: int) -> Response:
        return _download(work.path / tries.get(number).config)

    @app.get("/workbench/tries/{number}/report")
    async def report(number: int) -> Response:
        return _download(work.path / tries.done(number).report)

    @app.get("/workbench/report-frame")
    async def report_frame() -> Response:
        headers = {"content-security-policy": _REPORT_POLICY}
        return FileResponse(FOLDER / "workbench" / "report-frame.html", headers=headers)

    @app.get("/workbench/tries/{number}/sensor")
    def sensor(number: int) -> Response:
        fitted = work.path / tries.done(number).fitted
        return _zipped(fitted) if fitted.is_dir() else _download(fitted)


def _add_uses(app: FastAPI, bench: Workbench) -> None:
    tries, work = bench.tries, bench.work

    @app.post("/workbench/tries/{number}/estimates")
    async def estimate(number: int, asked: EstimatesAsked) -> Response:
        one, files = tries.done(number), [work.file(name) for name in asked.files]
        out = one.folder / f"estimates.{asked.format}"
        found = await bench.workers.run(jobs.predict, one.fitted, files, out, asked.explain)
        words = ["sublance", "predict", one.fitted, *files, "--out", out]
        if asked.explain:
            words.append("--explain")
        return _json(found | {"command": command_line(*words)})

    @app.get("/workbench/tries/{number}/estimates")
    async def estimates(number: int, format: Format) -> Response:
        return _download(work.path / tries.done(number).folder / f"estimates.{format}")

    @app.post("/workbench/tries/{number}/what-if")
    async def what_if(number: int, changes: dict[str, str]) -> Response:
        fitted = tries.done(number).fitted
        found = await bench.workers.run(jobs.what_if, fitted, changes)
        words = [word for tag in changes for word in ("--change", f"{tag}={changes[tag]}")]
        return _json(found | {"command": command_line("sublance", "what-if", fitted, *words)})

    @app.put("/workbench/tries/{number}/live")
    async def put_live(number: int) -> Response:
        await bench.put_live(tries.done(number))
        return _json({})

    @app.delete("/workbench/tries/{number}/live")
    async def stop_serving(number: int) -> Response:
        if bench.is_live(tries.done(number)):
            await bench.stop_serving(tries.done(number))
        return _json({})


def _json(content: Any, status: int = 200) -> Response:
    return json_reply(reworded(content), status)


def _download(path: Path) -> Response:
    """It is never shown as a page of the service's own."""
    if not path.is_file():
        raise NotFoundError(_("{name} is no longer in the work folder.", name=path.name))
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


def _zipped(folder: Path) -> Response:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in sorted(folder.iterdir()):
            if path.is_file() and not path.name.startswith("."):
                archive.write(path, f"{folder.name}/{path.name}")
    return Response(packed.getvalue(), media_type="application/zip")


async def _refusal(request: Request, error: Exception) -> Response:
    """`option` names the field beside which the page puts the sentence."""
    if not isinstance(error, SublanceError):
        return _json({"detail": _("The page sent what sublance cannot read: reload it.")}, 400)
    status = _STATUS_CODES.get(type(error), 422)
    return _json({"detail": str(error), "option": error.option}, status)
