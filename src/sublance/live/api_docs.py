"""The OpenAPI schema, with the addresses that FastAPI does not serve, and examples that work."""

from copy import deepcopy
from typing import Any

from pydantic import TypeAdapter

from sublance.live.blocks import finite
from sublance.live.messages import Answer, NewReading, NewResult, Outcome, Values
from sublance.live.served import Served

Json = dict[str, Any]
_EVENTS = {
    "readings": (
        "Estimate a reading, or a list of them. A repeated id gets its first answer.",
        NewReading,
        Answer,
    ),
    "labs": ("Report, correct or withdraw a lab result, or a list of them.", NewResult, Outcome),
}
_EXAMPLE_ID = "example-1"


def with_events(schema: Json, sensors: list[Served]) -> Json:
    """The examples are for the first of `sensors`, or with none for `sublance demo --live`."""
    schema, examples = deepcopy(schema), _examples(sensors[0] if sensors else None)
    components = schema["components"]["schemas"]
    states = schema["paths"]["/v1/sensors"]["get"]

    def one_or_many(kind: Any, **more: Json) -> Json:
        adapter = TypeAdapter(kind | list[kind])
        found = adapter.json_schema(ref_template="#/components/schemas/{model}")
        components.update(found.pop("$defs"))
        return {"content": {"application/json": {"schema": found, **more}}}

    paths = {}
    for address, (summary, sent, reply) in _EVENTS.items():
        answered = {"description": "One reply for each.", **one_or_many(reply)}
        paths[f"/v1/sensors/{{name}}/{address}"] = {
            "post": {
                "summary": summary,
                "parameters": [
                    {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
                ],
                "requestBody": {"required": True, **one_or_many(sent, example=examples[address])},
                "responses": states["responses"] | {"200": answered},
                "security": states.get("security", []),
            }
        }
    schema["paths"] = paths | schema["paths"]
    _name_a_sensor(schema["paths"], sensors)
    return schema


def _name_a_sensor(paths: Json, sensors: list[Served]) -> None:
    shops = [each for each in sensors if each.application.plant == "alloy"]
    for path, operations in paths.items():
        if path.endswith("/advice"):
            example = shops[0].name if shops else "simulated-alloy"
        else:
            example = sensors[0].name if sensors else "simulated-si"
        for operation in operations.values():
            for parameter in operation.get("parameters", []):
                if parameter["name"] == "name":
                    parameter["example"] = example


def _examples(served: Served | None) -> Json:
    """The sensor's last row and result once more, so that trying them does least harm."""
    values: Values = {"Blast (m3/min)": 3600.0}
    value = 0.45
    if served:
        layout, history = served.layout, served.application.history
        if newest := served.records.newest_row():
            values = newest.values
        else:
            cells = history.rows[-1:].cells
            last = {name: finite(cell) for name in cells for cell in cells[name].tolist()}
            values = {name: last.get(name) for name in served.needed}
            values |= {name: "1" for name in (layout.group, layout.key) if name}
        if len(results := history.lab_book.results):
            value = finite(results.values.item(-1, 0)) or value
    return {
        "readings": {"id": _EXAMPLE_ID, "values": values},
        "labs": {"id": _EXAMPLE_ID, "value": value},
    }
