"""The HTTP routes. Each is a coroutine, so it runs in the writer's own thread."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from sublance.base.errors import SublanceError
from sublance.base.languages import _, reworded
from sublance.base.names import sort_key
from sublance.base.release import RELEASE
from sublance.live import advice, replies, trends, typed, views
from sublance.live.api_docs import with_events
from sublance.live.events import STATUS_CODES, EventRoutes
from sublance.live.guard import Guard
from sublance.live.messages import MAX_BODY_BYTES
from sublance.live.metrics import Metrics
from sublance.live.pages import LanguageOfRequest, add_pages
from sublance.live.service import Service

_LONGEST_PERIOD = 50 * 366 * 86400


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
        responses={"4XX": {"model": replies.Refusal, "description": "Nothing of it was taken."}},
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    for kind, status in STATUS_CODES.items():
        app.add_exception_handler(kind, _refusing(status))
    _add_views(app, service)
    _add_typed(app, service)
    _add_advice(app, service)
    _add_monitoring(app, service)
    add_pages(app, has_workbench=with_workbench is not None)
    of_routes = app.openapi

    def openapi() -> dict[str, Any]:
        # The schema is open to all, so behind a token it must say nothing of the plant.
        return with_events(of_routes(), [] if token else list(map(service.sensor, service.sensors)))

    app.openapi = openapi  # type: ignore[method-assign]
    routes = with_workbench(app) if with_workbench else app
    return LanguageOfRequest(Guard(EventRoutes(service, routes), token))


def _add_views(app: FastAPI, service: Service) -> None:
    # Long charts must leave threads over for the sensors that need one.
    drawing = asyncio.Semaphore(2)

    @app.get("/v1/sensors", response_model=list[replies.State])
    async def all_sensors() -> Response:
        """The state of every sensor, worst first."""
        states = []
        for name in sorted(service.sensors, key=sort_key):
            if name in service.sensors:  # It may have been removed meanwhile.
                states.append(views.state(service.sensor(name)))
            await asyncio.sleep(0)  # Hundreds of sensors must not hold up a reading.
        return json_reply(sorted(states, key=views.severity, reverse=True))

    @app.get("/v1/sensors/{name}", response_model=replies.State)
    async def state(name: str, group: str | None = None) -> Response:
        """State and health. `estimate` is null unless it is current."""
        return json_reply(views.state(service.sensor(name), group))

    @app.get("/v1/sensors/{name}/groups", response_model=list[replies.GroupState])
    async def groups(name: str) -> Response:
        """The state of each group, where they run side by side as pots do."""
        served, states = service.sensor(name), []
        for row in served.side_by_side.rows if served.side_by_side else ():
            states.append(views.group_state(served, row))
            await asyncio.sleep(0)
        return json_reply(states)

    @app.get("/v1/sensors/{name}/history", response_model=list[replies.HistoryRow])
    async def history(
        name: str,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
        before: Annotated[int | None, Query(ge=0, lt=1 << 62)] = None,
        group: str | None = None,
    ) -> Response:
        """The newest answers with their lab results. `before` is a `number`, to page back."""
        return json_reply(views.history(service.sensor(name), limit, before, group))

    @app.get("/v1/sensors/{name}/trend", response_model=replies.Trend)
    async def trend(
        name: str,
        start: datetime | None = None,
        end: datetime | None = None,
        last: Annotated[float | None, Query(ge=1, le=_LONGEST_PERIOD)] = None,
        group: str | None = None,
        quantity: str | None = None,
        points: Annotated[int, Query(ge=10, le=5000)] = 1000,
    ) -> Response:
        """Estimates and results from `start` to `end`, or of the `last` seconds, for a chart."""
        period = trends.Period(start, end, last)
        query = trends.query_for(service.sensor(name), period, group, quantity, points)
        async with drawing:
            return json_reply(await asyncio.to_thread(trends.trend, query))

    @app.get("/v1/sensors/{name}/why", response_model=replies.Why)
    async def why(name: str, group: str | None = None) -> Response:
        """What has moved the estimate since the last sample, the largest part first."""
        return json_reply(views.why(service.sensor(name), group))


def _add_typed(app: FastAPI, service: Service) -> None:
    """The page asks what an operator has typed. These are no part of the public interface."""

    @app.get("/v1/typed/number", include_in_schema=False)
    async def number(text: str) -> Response:
        return json_reply({"number": typed.number_in(text)})

    @app.get("/v1/sensors/{name}/typed/sample", include_in_schema=False)
    async def sample(name: str, text: str) -> Response:
        return json_reply(typed.sample_for(service.sensor(name), text))


def _add_advice(app: FastAPI, service: Service) -> None:
    def options_of_shop(name: str) -> dict[str, Any]:
        served = service.sensor(name).application
        if served.plant != "alloy":
            raise SublanceError(
                _("{name} gives no advice: it is no folder of `sublance alloy fit`.", name=name)
            )
        return served.options

    @app.get("/v1/sensors/{name}/advice", response_model=advice.Shop)
    async def shop(name: str) -> Response:
        """The grades, elements and alloys that a request for this shop's advice may name."""
        return json_reply(advice.shop_of(options_of_shop(name)))

    @app.post(
        "/v1/sensors/{name}/advice",
        response_model=advice.Advice,
        openapi_extra=_body(advice.shop_schema()),
    )
    async def shop_advice(name: str, request: Request) -> Response:
        """The cheapest additions that bring a heat into its grade, by this shop's fitted yields."""
        options, body = options_of_shop(name), await request.body()
        return json_reply(await asyncio.to_thread(advice.from_shop, options, body))

    @app.post(
        "/v1/alloy/advice", response_model=advice.Advice, openapi_extra=_body(advice.plain_schema())
    )
    async def alloy_advice(request: Request) -> Response:
        """The same for a plain request. One that is incomplete is put to the served shop."""
        served = {name: each.application for name, each in service.sensors.items()}
        shops = {name: each.options for name, each in served.items() if each.plant == "alloy"}
        return json_reply(await asyncio.to_thread(advice.from_any, shops, await request.body()))


def _add_monitoring(app: FastAPI, service: Service) -> None:
    @app.get("/health", response_model=dict[str, str])
    async def health() -> Response:
        """200 while events can be taken, and 503 while the journal cannot be written."""
        if service.fault:
            return json_reply({"status": "the journal cannot be written"}, 503)
        return json_reply({"status": "ok"})

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(Metrics(service)), media_type=CONTENT_TYPE_LATEST)


def json_reply(content: object, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


def _refusing(status: int) -> Callable[[Request, Exception], Coroutine[Any, Any, Response]]:
    async def refuse(_request: Request, error: Exception) -> Response:
        return json_reply({"detail": reworded(str(error))}, status)

    return refuse


def _body(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
