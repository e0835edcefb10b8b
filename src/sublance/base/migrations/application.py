"""The step from a sensor file of format 1 to an application.

Version 1 was a spec, one sensor, and the keys and lab cells of the sensor's latest rows. It kept
no raw rows, so the history is rebuilt from the sensor's log, as far as the log shows them.
"""

import re
from typing import Any

import numpy as np

from sublance.base.migrations.levelling import outputs_of_format_1
from sublance.base.names import match, name_numbers
from sublance.base.tree import Node

_TOKEN = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`|<=|>=|==|!=|<>|[<>=]|\s(?:and|or)\s)""", re.I)
_WIDE = str.maketrans({"＞": ">", "＜": "<", "＝": "=", "≥": ">=", "≤": "<=", "≠": "!="})
_SIGNS = {"==": "=", "<>": "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_METHODS = ("ridge", "svr", "lssvm", "local-lssvm", "bp", "ga-bp", "pso-bp", "esn")
_CARRIED_OVER = (
    *("missing", "delay", "reported", "lateness", "fillings", "time", "utc_offset", "key"),
    *("evident_key", "group", "only", "ordered", "step", "reading", "units"),
)


def application_1(node: Node) -> Node:
    spec, sensor, bookmark = node["spec"], node["sensor"], node["bookmark"]
    sensor["timing"].fields["step"] = spec["step"]
    alternatives = _condition(spec)
    layout = _layout(spec, [comparison for part in alternatives for comparison in part])
    columns = _node(
        "sensor-columns",
        inputs=spec["inputs"],
        results=layout["lab"],
        categories=spec["categories"],
        constants=list(spec["constants"]),
    )
    pipeline = _node(
        "pipeline",
        stages=_stages(spec, layout, alternatives, sensor["log"], bookmark["keys"]),
        estimators=[_node("sensor-estimator", columns=columns, sensor=sensor)],
        position=int(sensor["log"]["number"][-1]) + 1,
    )
    parts = {
        "layout": layout,
        "history": _history(spec, layout, sensor, bookmark),
        "pipeline": pipeline,
        "snapshots": [pipeline],
        "options": _options(spec, sensor["blend"]),
    }
    parts["outputs"] = outputs_of_format_1(spec["target"], sensor["blend"]["members"][0]["name"])
    return Node(node.kind, 2, parts)


def _node(kind: str, **fields: Any) -> Node:
    return Node(kind, 1, fields)


def _condition(spec: Node) -> list[list[Node]]:
    """Version 1 kept the text of `--when`, which it had already found to be sound."""
    known = [*spec["inputs"], *(ours for join in spec["joins"] for ours in join["columns"])]
    known += [*spec["constants"], *(term for terms in spec["sums"].values() for term in terms)]

    def comparison(column: str, sign: str, value: str) -> Node:
        name, sign = match(column, dict.fromkeys(known)) or column, _SIGNS.get(sign, sign)
        known.append(name)
        is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", value)
        as_text = not is_number or (name in spec["categories"] and sign in ("=", "!="))
        return _node("comparison", column=name, sign=sign, value=value if as_text else float(value))

    if not spec["when"]:
        return []
    tokens = [token.strip() for token in _TOKEN.split(spec["when"].translate(_WIDE))]
    alternatives, clause = [list[Node]()], list[str]()
    for token in [*filter(None, tokens), "and"]:
        if token.lower() not in ("and", "or"):
            clause.append(re.sub(r"""^(["'`])(.*)\1$""", r"\2", token))
            continue
        if len(clause) == 5:  # A range, such as 900 < Blast < 2000.
            alternatives[-1].append(comparison(clause[2], _MIRRORED[clause[1]], clause[0]))
        alternatives[-1].append(comparison(*clause[-3:]))
        clause = []
        if token.lower() == "or":
            alternatives.append([])
    return alternatives


def _layout(spec: Node, comparisons: list[Node]) -> Node:
    named = [*spec["inputs"], *(comparison["column"] for comparison in comparisons)]
    used = list(dict.fromkeys(term for name in named for term in spec["sums"].get(name, [name])))
    worded = {*spec["categories"], *(c["column"] for c in comparisons if type(c["value"]) is str)}
    lab, joins, lab_joins = [spec["target"], *spec["lab_columns"]], [], []
    for join in spec["joins"]:
        if read := {ours: own for ours, own in join["columns"].items() if ours not in lab}:
            texts = [name for name in read if name in worded]
            joins.append(_node("join", **join.fields | {"columns": read, "texts": texts}))
        if late := {ours: own for ours, own in join["columns"].items() if ours in lab}:
            lab_joins.append(_node("join", **join.fields | {"columns": late, "window": 0.0}))
    own = [name for name in used if _joined_column(name, joins) is None]
    watched = [name for name in spec["constants"] if name not in used]
    keys = [spec["key"]] if spec["key"] and not spec["time"] else []
    averages = any(join["window"] for join in joins)
    return _node(
        "layout",
        **{name: spec[name] for name in _CARRIED_OVER},
        numbers=[name for name in (*own, *watched) if name not in worded],
        texts=[name for name in own if name in worded] + keys,
        optional=watched + keys,
        joins=joins,
        lab=lab,
        lab_joins=lab_joins,
        slack=spec["step"] / 2 if spec["group"] else 0.0,
        reach=spec["step"] if averages else spec["step"] / 2,
    )


def _joined_column(name: str, joins: list[Node]) -> str | None:
    """The joined column that an input is, or is the mean of."""
    columns = (ours for join in joins for ours in join["columns"])
    return next((c for c in columns if name == c or name.startswith(f"{c} (mean of ")), None)


def _stages(
    spec: Node, layout: Node, alternatives: list[list[Node]], log: Node, keys: list[str]
) -> list[Node]:
    condition = _node("condition", alternatives=alternatives) if alternatives else None
    stages, last_time = [], float(log["time"][-1])
    if layout["joins"]:
        stages.append(_node("joins", joins=layout["joins"], condition=condition))
    if spec["sums"]:
        sums = {name: _sum(weights, spec["zeros"]) for name, weights in spec["sums"].items()}
        stages.append(_node("formulas", formulas=sums))
    if condition:
        # Until a cell says otherwise, each comparison stands as the plant did at the last row.
        outcomes = np.full(sum(map(len, alternatives)), float(log["running"][-1]))
        stages.append(_node("stops", condition=condition, last_outcomes=_last_values(outcomes)))
    if not spec["time"]:
        key = {name: spec[name] for name in ("key", "key_step", "key_gap")}
        stages.append(
            _node("counted-clock", **key, last_time=last_time, last_key="".join(keys[-1:]))
        )
    elif spec["group"]:
        stages.append(_node("rising-clock", last_time=last_time))
    return stages


def _sum(weights: dict[str, float], zeros: list[str]) -> Node:
    """A sum as a formula. A blank among the `zeros` counted as 0 there, and nowhere else."""
    products = []
    for name, weight in weights.items():
        column = _term("column", name=name)
        if name in zeros:
            column = _term("fill", parts=[column, _term("number", number=0.0)])
        products.append(_term("*", parts=[_term("number", number=weight), column]))
    return _term("+", parts=products)


def _term(kind: str, **fields: Any) -> Node:
    return Node("term", 1, {"kind": kind, **fields})


def _last_values(default: Any) -> Node:
    width, columns = len(default), np.arange(len(default))
    taps = {"tap_lags": np.zeros_like(columns), "tap_columns": columns, "smoothed": columns[:0]}
    heard: dict[str, Any] = {"groups_": columns[:0], "unchanged_": np.empty((0, width), np.int64)}
    heard |= {"tails_": np.empty((0, 1, width)), "means_": np.empty((0, 0, 0))}
    return _node("lag-buffer", default=default, half_lives=(), **taps, **heard)


def _history(spec: Node, layout: Node, sensor: Node, bookmark: Node) -> Node:
    log, first = sensor["log"], int(sensor["log"]["number"][0])
    count = len(log["number"])
    rows = _rows(count, layout["numbers"], layout["texts"])
    rows["cells"].update({n: v for n, v in _raw_cells(spec, log).items() if n in rows["cells"]})
    if spec["key"]:
        rows.fields["key"] = name_numbers(bookmark["keys"])
        if not spec["time"]:
            rows["cells"][spec["key"]] = np.array(bookmark["keys"], object)
    rows.fields |= {"group": log["group"], "time": log["time"] if spec["time"] else rows["time"]}

    values = np.where(np.isnan(log["result"][:, :1]), np.nan, log["result"])
    values[sensor["pending"]["sample"] - first] = sensor["pending"]["values"]
    if not spec["fillings"]:  # These also hold the results of stops, which were not learned.
        values = np.where(np.isnan(values[:, :1]), bookmark["labs"], values)
    places = np.flatnonzero(np.isfinite(values[:, 0]))
    results = _node(
        "lab-results",
        sample=first + places,
        values=values[places],
        wait=np.ones_like(places),
        reported=np.full(len(places), -np.inf),
    )
    tables = {}
    for join in layout["joins"]:
        numbers = [name for name in join["columns"] if name not in join["texts"]]
        tables[join["table"]] = _node("kept-rows", rows=_rows(0, numbers, join["texts"]))
    return _node(
        "history",
        kept=_node("kept-rows", rows=rows),
        tables=tables,
        lab_book=_node("lab-book", results=results, handed=first + places),
        first=first,
        latest=dict(zip(rows["group"].tolist(), rows["time"].tolist(), strict=True)),
        newest=float(log["time"][-1]) if spec["time"] else -np.inf,
        written=bookmark["labs"] if spec["fillings"] else np.empty(0),
    )


def _rows(count: int, numbers: list[str], texts: list[str]) -> Node:
    cells: dict[str, Any] = {name: np.full(count, np.nan) for name in numbers}
    cells |= {name: np.full(count, "", object) for name in texts}
    unnamed, no_time = np.zeros(count, np.int64), np.full(count, np.nan)
    return _node("rows", id=unnamed - 1, time=no_time, key=unnamed, group=unnamed, cells=cells)


def _raw_cells(spec: Node, log: Node) -> dict[str, Any]:
    """The log holds each input of numbers, a flag for each value of a text, and the constants."""
    tags, cells = iter(log["values"].T), {}
    for name in spec["inputs"]:
        if name in spec["categories"]:
            cells[name] = np.full(len(log["values"]), "", object)
            for word in spec["categories"][name]:
                cells[name][next(tags) == 1] = word
        else:
            cells[name] = next(tags).copy()
    constants = list(tags)[len(spec["categories"]) :]
    return cells | dict(zip(spec["constants"], map(np.copy, constants), strict=True))


def _options(spec: Node, blend: Node) -> dict[str, Any]:
    """Version 1 did not keep its options. These use the same columns, clocks and method."""
    inputs = [_joined_column(name, spec["joins"]) or name for name in spec["inputs"]]
    members = [member["name"] for member in blend["members"]]
    blend_without_history = "boosted trees" in members
    options = {name: spec[name] for name in ("target", "time", "key", "group", "reported", "when")}
    for name in ("delay", "ahead"):
        options[name] = (
            f"{spec[name]['seconds']:f}s" if spec[name]["seconds"] else spec[name]["rows"]
        )
    if window := max((join["window"] for join in spec["joins"]), default=0):
        options["window"] = f"{window:f}s"
    return options | {
        "inputs": list(dict.fromkeys(inputs)),
        "lab": spec["lab_columns"],
        "sums": spec["sums"] or None,
        "zeros": spec["zeros"],
        "text": list(spec["categories"]),
        "missing": [
            f"{name}={code!r}" for name, codes in spec["missing"].items() for code in codes
        ],
        "order": spec["ordered"],
        "model": members[0] if members[0] in _METHODS and not blend_without_history else "blend",
        "history": not blend_without_history,
        "adapt": blend["adapts"],
    }


STEPS = {
    ("application", 1): application_1,
}
