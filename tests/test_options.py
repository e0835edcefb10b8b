"""An option is declared once, and means the same in Python, on the command line and in TOML."""

import inspect
import json
import pickle
import tomllib
from datetime import timedelta
from importlib import import_module

import keywords
import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from made_up import plant

import sublance
from sublance.base.options import json_schema
from sublance.base.toml import toml_lines
from sublance.cli import app
from sublance.cli.fit_options import Request, write_config
from sublance.io.reading import ReadOptions
from sublance.live.links.file import Links
from sublance.plants import alloy
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml
from sublance.training.options import FIT_OPTIONS, FitOptions, span
from sublance.training.recipes import MODELS

PLANTS = ["alloy", "alumina", "levelling", "silicon", "thickness"]
AWKWARD = {
    "target": ["硅", 'a "b"'],
    "delay": timedelta(minutes=90, milliseconds=250),
    "ahead": np.int64(2),
    "window": timedelta(seconds=100),
    "lab": "S",
    "inputs": np.array(["a", "b.c"]),
    "missing": [-200, "Temp=0"],
    "sums": {"Carbon in": {"Fe Mn": np.float32(0.5), "Coke": 1}},
    "settings": {"gammas": (0.1, 1), "C": np.array([1.0, 2.0]), "kernel": "linear"},
    "test": 48,
    "order": False,
    "separator": "tab",
    "header_row": 0,
}


def schema_of(plant):
    return import_module(f"sublance.plants.{plant}.config").SCHEMA


@pytest.mark.parametrize("asked", [{"target": "y"}, AWKWARD])
def test_the_options_come_back_from_json_and_from_a_written_config(asked, tmp_path):
    options = FitOptions.of(asked)
    assert FitOptions.of(json.loads(json.dumps(options.plain()))) == options
    write_config(options, [tmp_path / "casts.csv"], tmp_path / "fit.toml")
    request = Request(None, tmp_path / "fit.toml", {})
    assert (FitOptions.of(request.given), request.files) == (options, [tmp_path / "casts.csv"])


def test_a_timedelta_keeps_its_length():
    plain = FitOptions.of(AWKWARD).plain()
    assert [span(name, plain[name]).seconds for name in ("delay", "window")] == [5400.25, 100]


TEXT = st.text(st.characters(codec="utf-8"), max_size=6)
VALUES = st.recursive(
    TEXT | st.booleans() | st.integers(-9, 9) | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_the_standard_library_reads_back_what_is_written_as_toml(values):
    assert tomllib.loads(toml_lines(values)) == values


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"dealy": 2}, "There is no option 'dealy'. They are: target, "),
        ({"delay": 1.5}, "--delay cannot be 1.5: give a whole number of rows"),
        ({"ahead": timedelta(hours=-1)}, "--ahead cannot be"),
        ({"window": 3}, "--window cannot be 3: give a duration"),
        ({"seed": -1}, "--seed cannot be -1: it should be greater than or equal to 0. The seed"),
        ({"test": "0.3"}, "--test cannot be '0.3': it should be a valid number"),
        ({"test": float("nan")}, "give a share below 1"),
        ({"order": "no"}, "order cannot be 'no'"),
        ({"lab": 5}, "--lab cannot be 5"),
        ({"sums": {"C": {}}}, "the sum 'C' must give a number"),
        ({"sums": {"C": {"a": "x"}}}, "sums cannot be .* each a weighted sum"),
        ({"decimal": ";"}, "--decimal cannot be ';': give point or comma."),
    ],
)
def test_a_bad_option_is_named_with_what_to_give(asked, message):
    with pytest.raises(sublance.SublanceError, match=message):
        FitOptions.of({"target": "y"} | asked)


def test_a_misspelled_reading_option_is_bad_input():
    with pytest.raises(sublance.SublanceError, match="no option 'seperator'"):
        ReadOptions.of({"seperator": ";"})


def test_the_command_line_has_every_option_that_is_not_a_table():
    command = typer.main.get_command(app).commands["fit"]
    assert FIT_OPTIONS.keys() - {parameter.name for parameter in command.params} == {
        "events",
        "sums",
    }
    assert all(model in FIT_OPTIONS["model"].description for model in MODELS)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (sublance.fit, FIT_OPTIONS.keys() - {"each"}),
        (sublance.fit_each, FIT_OPTIONS.keys()),
        (sublance.compare, FIT_OPTIONS.keys() - {"each", "model", "settings"}),
        (sublance.SoftSensor.predict, {"encoding", "sheet"}),
        (alloy.advise, {"grade", "window", "stock_kg"}),
        (alloy.Ladle.advise, {"grade", "window", "stock_kg"}),
        (alloy.Ladle.request, {"grade", "window", "stock_kg"}),
    ],
)
def test_every_parameter_is_shown_and_described(function, expected):
    names = inspect.signature(function).parameters.keys() - {"self"}
    assert names >= expected
    assert [name for name in names if f"\n{name}\n    " not in function.__doc__] == []


def test_what_editors_read_is_up_to_date():
    for path, text in keywords.modules().items():
        assert path.read_text("utf-8") == text, "run: python tests/keywords.py"


def test_the_schemas_give_types_defaults_and_limits():
    fit = json_schema(FIT_OPTIONS, "fit")
    assert (fit["required"], fit["additionalProperties"]) == (["target"], False)
    assert (
        fit["properties"]["seed"].items() >= {"type": "integer", "minimum": 0, "default": 0}.items()
    )
    silicon = schema_of("silicon").json_schema()["$defs"]
    assert silicon["Columns"]["required"] == ["silicon"]
    window = silicon["Settings"]["properties"]["window"]
    assert (window["default"], window["prefixItems"][1]["maximum"]) == ([0.3, 0.7], 10)


def test_every_key_of_every_schema_is_described():
    schemas = [schema_of(plant).json_schema() for plant in PLANTS]
    for schema in (*schemas, json_schema(FIT_OPTIONS, "fit"), Links.model_json_schema()):
        json.dumps(schema, allow_nan=False)
        for table in (schema, *schema.get("$defs", {}).values()):
            keys = table["properties"]
            assert [name for name in keys if not keys[name].get("description")] == []


@pytest.mark.parametrize("plant", PLANTS)
def test_a_plants_written_configuration_reads_back_with_its_defaults(plant):
    schema = schema_of(plant)
    shapes = {"one": "a b", "list": ["a b", "喷煤"], "keyed": {"F 1": "a b"}}
    columns = {name: shapes[role.shape] for name, role in schema.roles.items()}
    config = PlantConfig.of({"columns": columns}, schema, "given")
    assert PlantConfig.of(tomllib.loads(as_toml(config.document, schema)), schema, "read") == config


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *((name, "lost") for name in ("target", "lab", "ignore", "inputs", "text", "zeros")),
        *((name, "lost") for name in ("time", "key", "group", "reported", "exclude", "model")),
        ("ignore", "lost*"),
        ("inputs", "y"),
        ("time", "y"),
        ("missing", "lost=0"),
        ("missing", "a=soon"),
        ("when", "a >"),
        ("when", "y > 0"),
        ("formula", "ratio"),
        ("formula", "ratio = a / lost"),
        ("sums", {"both": {"a": 1, "lost": 1}}),
        ("events", {"lost": "sum"}),
        ("sample", "last"),
        ("bounds", "5..6"),
        ("test", 55),
        ("delay", 50),
        ("ahead", 50),
        ("max_age", 3),
        ("settings", {"lost": 1}),
        ("settings", {"rule": "lost"}),
    ],
)
def test_a_refusal_names_the_option_at_fault_even_through_a_pickle(option, value):
    with pytest.raises(sublance.SublanceError) as refusal:
        sublance.fit(plant(60), **{"target": "y", "model": "ridge", option: value})
    assert pickle.loads(pickle.dumps(refusal.value)).option == option
