"""The pages' own files. They hold no plant data, and need nothing from outside."""

import json
import mimetypes
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qs

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from sublance.base.languages import LANGUAGES, current_language, in_language

FOLDER = Path(__file__).parent / "page"


def add_pages(app: FastAPI, has_workbench: bool) -> None:
    # Windows may have .js registered as plain text, which a browser would not run.
    mimetypes.add_type("text/javascript", ".js")
    settings = {"language": current_language(), "hasWorkbench": has_workbench}

    @app.get("/", include_in_schema=False)
    async def control_room() -> Response:
        return FileResponse(FOLDER / "room" / "index.html")

    @app.get("/page/settings.js", include_in_schema=False)
    async def page_settings() -> Response:
        return Response(f"export default {json.dumps(settings)};", media_type="text/javascript")

    @app.get("/page/plotly.min.js", include_in_schema=False)
    async def plotly() -> Response:
        script = files("plotly") / "package_data" / "plotly.min.js"
        return FileResponse(str(script), headers={"cache-control": "max-age=86400"})

    app.mount("/page", StaticFiles(directory=FOLDER))


class LanguageOfRequest:
    """Words the reasons and errors of one reply in the language that `?lang=` names."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked = parse_qs(scope.get("query_string", b"").decode("latin-1")).get("lang", [])
        language = next((known for known in LANGUAGES if known in asked), current_language())
        with in_language(language):
            await self.app(scope, receive, send)
