"""The HTTP routes. Each is a coroutine, so it runs in the writer's own thread."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from sublance.base.errors import SublanceError
from sublance.base.release import RELEASE
from sublance.live import advice, views
from sublance.live.events import STATUS_CODES, EventRoutes, describe
from sublance.live.guard import Guard
from sublance.live.messages import (
    MAX_BODY_BYTES,
)
from sublance.live.metrics import Metrics
from sublance.live.pages import LanguageOfRequest, add_pages
from sublance.live.service import Service


def application(
    service: Service, token: str | None, with_workbench: Callable[[ASGIApp], ASGIApp] | None = None
) -> ASGIApp:
    # The guard checks the token. This only gives the OpenAPI page its Authorize button.
    asks = [Depends(HTTPBearer(auto_error=False))] if token else []
    app = FastAPIOffline(
        title="sublance",
        version=RELEASE,
        redoc_url=None,
        dependencies=asks,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    for kind, status in STATUS_CODES.items():
        app.add_exception_handler(kind, _refusing(status))

    @app.get("/v1/sensors")
    async def all_sensors() -> Response:
        """The state of every sensor, worst first."""
        states = []
        for name in sorted(service.sensors):
            if name in service.sensors:  # It may have been removed meanwhile.
                states.append(views.state(service.sensor(name)))
            await asyncio.sleep(0)  # hundreds of sensors must not hold up a reading
        return _json(sorted(states, key=views.severity, reverse=True))

    @app.get("/v1/sensors/{name}")
    async def state(name: str, group: str | None = None) -> Response:
        """State and health. `estimate` is null unless it is current."""
        return _json(views.state(service.sensor(name), group))

    @app.get("/v1/sensors/{name}/history")
    async def history(
        name: str,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
        before: Annotated[int | None, Query(ge=0, lt=1 << 62)] = None,
    ) -> Response:
        """The newest answers with their lab results. `before` is a `number`, to page back."""
        return _json(views.history(service.sensor(name), limit, before))

    @app.get("/v1/sensors/{name}/trend")
    async def trend(name: str, group: str | None = None) -> Response:
        """The points of the page's chart."""
        return _json(views.trend(service.sensor(name), group))

    @app.get("/v1/sensors/{name}/why")
    async def why(name: str, group: str | None = None) -> Response:
        """What has moved the estimate since the last sample, the largest part first."""
        return _json(views.why(service.sensor(name), group))

    @app.post(
        "/v1/sensors/{name}/advice",
        response_model=advice.Advice,
        openapi_extra=_body(advice.shop_schema()),
    )
    async def shop_advice(name: str, request: Request) -> Response:
        """The cheapest additions that bring a heat into its grade, by this shop's fitted yields."""
        served = service.sensor(name).application
        if served.plant != "alloy":
            raise SublanceError(f"{name} gives no advice: it is no folder of `sublance alloy fit`.")
        body = await request.body()
        return _json(await asyncio.to_thread(advice.from_shop, served.options, body))

    @app.post(
        "/v1/alloy/advice", response_model=advice.Advice, openapi_extra=_body(advice.plain_schema())
    )
    async def alloy_advice(request: Request) -> Response:
        """The same for a plain request. One that is incomplete is put to the served shop."""
        served = {name: each.application for name, each in service.sensors.items()}
        shops = {name: each.options for name, each in served.items() if each.plant == "alloy"}
        return _json(await asyncio.to_thread(advice.from_any, shops, await request.body()))

    @app.get("/health")
    async def health() -> Response:
        """200 while events can be taken, and 503 while the journal cannot be written."""
        if service.fault:
            return _json({"status": "the journal cannot be written"}, 503)
        return _json({"status": "ok"})

    @app.get("/metrics")
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(Metrics(service)), media_type=CONTENT_TYPE_LATEST)

    add_pages(app, has_workbench=with_workbench is not None)
    describe(app.openapi())
    routes = with_workbench(app) if with_workbench else app
    return LanguageOfRequest(Guard(EventRoutes(service, routes), token))


def _json(content: object, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


def _refusing(status: int) -> Callable[[Request, Exception], Coroutine[Any, Any, Response]]:
    async def refuse(_: Request, error: Exception) -> Response:
        return _json({"detail": str(error)}, status)

    return refuse


def _body(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
