"""A furnace and a steel shop, served from their folders, beside their file commands."""

import json
from datetime import timedelta

import polars as pl
import pytest
from furnace import CASTS, fitted_furnace
from made_up import changed, run
from pydantic import TypeAdapter
from steel_shop import LATER, NEW, fitted_shop
from stored.recorded import assert_agrees, plain, unpack

import sublance
from sublance.base.progress import silent
from sublance.live.advice import Advice
from sublance.live.export import tables_of
from sublance.live.playback import messages_of
from sublance.live.refit import refit
from sublance.plants import alloy, silicon
from sublance.plants.alloy.simulator import ALLOYS


@pytest.fixture(scope="module")
def furnace():
    return fitted_furnace()


@pytest.fixture
def shop(tmp_path):
    fitted_shop().save(tmp_path / "shop")
    return tmp_path / "shop"


def as_outputs(casts):
    """A forecast under the names that the service gives it."""
    return {
        f"cast{cast['cast']}_{name}": value
        for cast in casts
        for name, value in cast.items()
        if name not in ("cast", "reason", "caution")
    }


def cast_messages(cast):
    values = {name: value for name, value in cast.items() if name not in ("Time", "Si", "S")}
    reading = {"id": cast["Cast"], "time": cast["Time"].isoformat(), "values": values}
    return reading, {"id": cast["Cast"], "value": cast["Si"], "values": {"S": cast["S"]}}


def heat_messages(heats):
    """Each heat without its blanks, and then its analysis, in which carbon comes last."""
    for heat in heats.to_dicts():
        values = {name: value for name, value in heat.items() if value is not None}
        finals = {name: values.pop(name) for name in list(values) if name.startswith("final")}
        yield "readings", {"id": values.pop("heat"), "values": values}
        carbon = finals.pop("final_C", None)
        if "final_Mn" in finals:
            yield "labs", {"id": heat["heat"], "values": finals}
        if carbon:
            yield "labs", {"id": heat["heat"], "value": carbon}


def assert_answers_are(answers, rows):
    outputs = rows.select(list(answers[0]["outputs"])).to_dicts()
    assert_agrees([answer["outputs"] for answer in answers], outputs)
    assert_agrees(answers, rows.select("estimate", "low", "high", "status").to_dicts())


def test_a_served_furnace_says_what_forecast_says_through_a_restart(furnace, serve, tmp_path):
    furnace.save(tmp_path / "furnace")
    server, own_rows = serve("furnace"), []
    for count, cast in enumerate(CASTS[100:105].to_dicts(), 1):
        if count == 4:
            server.kill()
            server = serve("furnace")
        reading, result = cast_messages(cast)
        sampled = CASTS[100 : 100 + count]
        unsampled = changed(changed(sampled, "Si", -1, None), "S", -1, None)
        answer = server.post("readings", reading, "furnace")
        assert_agrees(answer["outputs"], as_outputs(furnace.forecast(unsampled).to_dicts()))
        renewed = server.post("labs", result, "furnace")["to_come"]
        assert_agrees(renewed["outputs"], as_outputs(furnace.forecast(sampled).to_dicts()))
        own_rows.append(answer["this_row"])
    assert_answers_are(own_rows, sublance.load(tmp_path / "furnace").predict(CASTS[100:105])[:-1])

    reading = cast_messages(CASTS.row(105, named=True))[0]
    answer = server.post("readings", reading, "furnace")
    why = server.http.get("/v1/sensors/furnace/why").json()
    assert why["estimate"] == answer["outputs"]["cast1_estimate"]
    [coal] = [move for move in why["moves"] if move["driver"] == "Coal (t/h)"]
    assert coal["now"] == pytest.approx(reading["values"]["Coal (t/h)"]) and coal["change"]
    assert why["estimate_then"] == pytest.approx(own_rows[-1]["estimate"])


def test_a_furnace_takes_an_edited_window_at_its_next_start_and_refits(furnace, inside, tmp_path):
    furnace.save(folder := tmp_path / "furnace")
    service = inside(folder)
    service.play(messages_of(furnace.application.layout, [CASTS[100:135]]))
    config = folder / "furnace.toml"
    text = config.read_text("utf-8").replace("[0.3, 0.7]", "[5.0, 6.0]")
    config.write_text(text.replace("# ignore =", 'ignore = ["Shift"]'), "utf-8")
    service.restart()
    answer = service.read(**cast_messages(CASTS.row(135, named=True))[0])
    assert answer["outputs"]["cast2_below_window"] == pytest.approx(1)

    served = service.served
    tables = list(tables_of(served.records, served.layout).values())
    refit(served.application, tables, tmp_path / "again", silent)
    casts = changed(changed(CASTS[100:136], "Si", -1, None), "S", -1, None)
    direct = silicon.fit(casts.with_columns(Shift=pl.lit("A")), config)
    assert direct.config.names("ignore") == ["Shift"]
    assert_agrees(
        silicon.load(tmp_path / "again").forecast().to_dicts(), direct.forecast().to_dicts()
    )


def test_further_samples_of_a_served_cast_only_correct_its_result(furnace, inside, tmp_path):
    furnace.save(folder := tmp_path / "furnace")
    service = inside(folder)
    for cast in CASTS[100:103].to_dicts():
        for sample, off in enumerate((0.03, -0.02, 0)):
            taken = cast | {"Time": cast["Time"] + timedelta(minutes=20 * sample)}
            reading, result = cast_messages(taken | {"Si": cast["Si"] + off})
            name = {"id": f"{cast['Cast']}-{sample}"}
            service.read(**reading | name)
            reply = service.lab(**result | name)
    assert_agrees(
        reply["to_come"]["outputs"], as_outputs(furnace.forecast(CASTS[100:103]).to_dicts())
    )


def test_a_served_shop_answers_as_predict_and_advise_do_through_a_restart(shop, serve, tmp_path):
    server, answers = serve("shop"), []
    for number, (kind, message) in enumerate(heat_messages(NEW[:12])):
        if number == 16:
            server.kill()
            server = serve("shop")
        reply = server.post(kind, message, "shop")
        if kind == "readings":
            answers.append(reply)
        else:
            assert reply["outcome"] == "learned"
    assert_answers_are(answers, sublance.load(shop).predict(NEW[:12]))

    ALLOYS.write_csv(tmp_path / "alloys.csv")
    asked = ["--alloys", "alloys.csv", "--grade", "Rebar", "--steel-kg", 80000, "--json"]
    asked += ["--planned", "SiMn=1590,FeMn medium carbon=180,FeSi75=280,Carburiser=115"]
    asked += ["--aim", "Mn=1.4", "--alloy-yield", "Silicon carbide:Si=0.7"]
    printed = run(tmp_path, "alloy", "advise", "--fitted", "shop", "--initial", "C=0.06", *asked)
    heat = {"grade": "Rebar", "steel_kg": 80000, "initial": {"C": 0.06}, "aim": {"Mn": 1.4}}
    heat["planned"] = {"SiMn": 1590, "FeMn medium carbon": 180, "FeSi75": 280, "Carburiser": 115}
    heat["alloy_yields"] = {"Silicon carbide": {"Si": 0.7}}
    advice = server.post("advice", heat, "shop")
    assert advice == json.loads(printed.stdout) == TypeAdapter(Advice).validate_python(advice)
    assert advice["is_equal"] and advice["saving"] > 0
    assert server.http.post("/v1/alloy/advice", json=heat).json() == advice

    paths = server.http.get("/openapi.json").json()["paths"]
    for path in ("/v1/sensors/{name}/advice", "/v1/alloy/advice"):
        schema = paths[path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        reply = server.http.post(path.format(name="shop"), json=schema["examples"][0])
        assert reply.json()["chemistry"]["Mn"]["chance"] > 0.9


def test_a_shop_refits_on_its_journal_with_results_as_they_were_left(shop, inside, tmp_path):
    service, heats = inside(shop), pl.concat([NEW, LATER[:25]])
    service.play(heat_messages(heats))
    # One heat's analysis is withdrawn, and then only its carbon is reported anew.
    assert service.lab(id=heats["heat"][2], value=None)["outcome"] == "correction"
    service.lab(id=heats["heat"][2], value=heats["final_C"][2])
    heats = changed(heats, "final_Mn", 2, None)

    served = service.served
    [table] = tables_of(served.records, served.layout).values()
    assert table["final_C", "final_Mn"].equals(heats["final_C", "final_Mn"])
    summary = refit(served.application, [table.drop("endpoint_S")], tmp_path / "again", silent)
    assert "The journal has no endpoint_S" in summary
    ours = alloy.load(tmp_path / "again").practice["grades"][""]["yield"]
    direct = alloy.yields(heats, ALLOYS, shop / "ladle.toml")
    assert ours["Mn"][0] == pytest.approx(direct["Mn"].mean(), abs=0.002) and "Si" in ours
    assert sublance.load(tmp_path / "again").application.history.end == len(heats)


def test_the_folders_of_format_1_serve(serve, tmp_path):
    recorded = {plant: unpack(f"plant-{plant}", tmp_path / plant) for plant in ("silicon", "alloy")}
    for plant in recorded:
        (tmp_path / plant / "fitted").rename(tmp_path / f"old-{plant}")
    server = serve("old-silicon", "old-alloy")

    def play(plant):
        layout = sublance.load(tmp_path / f"old-{plant}").application.layout
        messages = messages_of(layout, list((tmp_path / plant / "next").iterdir()))
        return [server.post(kind, body, f"old-{plant}") for kind, body in messages]

    casts = list((tmp_path / "silicon" / "next").iterdir())
    forecast = plain(silicon.load(tmp_path / "old-silicon").forecast(casts))
    assert_agrees(forecast, recorded["silicon"]["next"])
    assert_agrees(play("silicon")[-1]["to_come"]["outputs"], as_outputs(forecast))
    manganese = [reply["outputs"]["Mn_estimate"] for reply in play("alloy") if "outputs" in reply]
    rows = recorded["alloy"]["sensors"]["Mn-blend.sensor"]
    assert_agrees(manganese, [row["estimate"] for row in rows])
    refused = server.http.post("/v1/sensors/old-silicon/advice", json={"steel_kg": 1})
    assert (refused.status_code, "gives no advice" in refused.text) == (422, True)
