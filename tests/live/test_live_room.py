"""The control room in headless Chromium, whose clock is in Shanghai, and in Firefox."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from languages import english_in
from live_plant import HISTORY, NEW, ending_now, events, until
from made_up import changed, fit, plant
from playwright.sync_api import expect
from room import POT_HISTORY, pot_line

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "a-token-for-the-tests"
SHANGHAI = ZoneInfo("Asia/Shanghai")
expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):
    """Opens a page of a service, and fails the test on a script's error or an outside request."""
    faults, contexts = [], []

    def open_it(server, path="/", size=(1920, 1080), **options):
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(timezone_id=SHANGHAI.key, viewport=viewport, **options))
        page, own = contexts[-1].new_page(), (server.url, "data:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(server.url + path)
        return page

    yield open_it
    for context in contexts:
        context.close()
    assert not faults


def refresh(page):
    """Spares the wait for the page's next look at the service."""
    page.evaluate("dispatchEvent(new Event('result-saved'))")


def save(page, sample, result, said):
    page.fill("[name=sample]", sample)
    page.fill("[name=result]", result)
    page.keyboard.press("Enter")
    expect(page.locator(".said")).to_contain_text(said)
    expect(page.locator("dialog")).to_have_attribute("aria-busy", "false")


def labs(server, query=""):
    return {row["id"]: row["lab"] for row in server.get(f"/history{query}") if row["lab"]}


def traces(page):
    expect(page.locator(".history")).to_have_attribute("aria-busy", "false")
    found = page.evaluate("document.querySelector('.chart').data")
    return {trace.get("name"): trace for trace in found}


def test_cards_are_worst_first_all_in_view_and_keep_the_focus(host, visit, tmp_path):
    fit(HISTORY, "ridge", unit="kg/t").save(tmp_path / "si.sensor")
    fit(HISTORY.rename({"a": MARKUP}), "ridge").save(tmp_path / "wrong #1.sensor")
    others = [tmp_path / f"furnace {number}.sensor" for number in range(5)]
    for file in others:
        file.write_bytes((tmp_path / "si.sensor").read_bytes())
    server, sent = host("si.sensor", "wrong #1.sensor", *others), events(ending_now(NEW[:20]))
    answer = server.play(sent[:-1])[-1]
    server.post("readings", sent[-2][1], "wrong %231")
    page = visit(server)

    card = page.locator("section[data-name=si]")
    expect(page.locator("section h2")).to_have_text(["wrong #1", *(f.stem for f in others), "si"])
    expect(page.locator("section .reason").first).to_contain_text(f"missing: {MARKUP}")
    expect(page.locator("#summary")).to_have_text("To look at: 6 of 7")
    shown = float(card.locator(".estimate").inner_text())
    assert shown == pytest.approx(answer["estimate"], abs=(answer["high"] - answer["low"]) / 20)
    expect(card.locator(".unit")).to_have_text("kg/t")
    expect(card.locator(".age")).to_have_text(re.compile(r"\d+ (s|min) ago"))
    expect(card.locator(".dot.learned")).to_have_count(19)
    assert page.evaluate("document.documentElement.scrollHeight") <= 1080
    assert card.locator(".estimate").bounding_box()["height"] > 80

    card.get_by_role("button").focus()
    server.post("readings", {"id": "lacks a and b", "values": {"c": 0}})
    refresh(page)
    expect(page.locator("section h2").first).to_have_text("si")
    expect(card.get_by_role("button")).to_be_focused()

    page.set_viewport_size({"width": 360, "height": 740})
    until(lambda: card.bounding_box()["width"] > 300)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (
        page.locator("section h2").nth(1).evaluate("name => name.scrollWidth <= name.clientWidth")
    )

    server.kill()
    expect(page.locator("#fault")).to_contain_text("Nothing here is current")
    expect(card.locator(".estimate")).to_have_text("—")


def test_a_result_goes_to_the_sample_that_is_shown_and_a_slip_can_be_undone(host, visit, tmp_path):
    frame = plant(212, minutes=10).with_columns(S=pl.col("y") / 10 + pl.col("c") / 1000)
    end = datetime.now(UTC).replace(second=0, microsecond=0)
    times = [end - timedelta(minutes=10 * back) for back in range(211, -1, -1)]
    frame = frame.with_columns(pl.Series("time", times))
    fit(frame[:200], "ridge", lab=["S"]).save(tmp_path / "si.sensor")
    server = host("si.sensor")
    server.play(events(frame[200:].drop("y", "S")))
    page = visit(server)
    page.get_by_role("button", name="Lab result").click()

    local = [time.astimezone(SHANGHAI) for time in times[200:]]
    expect(page.locator("#samples option[value=r3]")).to_contain_text(f"{local[3]:%Y-%m-%d %H:%M}")
    page.fill("[name=other-1]", "0.045")
    save(
        page,
        f"{local[3]:%Y-%m-%d} {local[3].hour}:{local[3]:%M}",
        "0，45",
        "Entered: y 0.45, S 0.045",
    )
    # This time is between two readings, so the service has to find the sample.
    save(page, f"{local[5] + timedelta(minutes=2):%d.%m.%Y %H:%M}", "0,46", "Sample: r5")
    expect(page.locator(".said")).not_to_contain_text("S 0.045")
    assert labs(server) == {"r3": 0.45, "r5": 0.46}

    for sample, result, said in (
        ("r99", "0.4", "No reading has the id 'r99'"),
        ("r6", "0.4.5", "is not a number"),
        ("r6", "1,234", "may be 1234 or 1.234"),
        ("r6", "", "Type the result"),
    ):
        save(page, sample, result, said)
    assert server.get()["unmatched_results"] == 0

    page.fill("[name=other-1]", "0.09")
    save(page, "r5", "0.41", "It had: y 0.46")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".said")).to_contain_text("its earlier result again: y 0.46")
    assert server.post("labs", {"id": "r5", "value": 0.46})["previous"] == {"y": 0.46, "S": None}

    page.fill("[name=sample]", "r9")
    page.fill("[name=result]", "4.5")
    posts = []
    page.on("request", lambda asked: asked.method == "POST" and posts.append(asked.url))
    page.get_by_role("button", name="Save").dblclick(delay=60)
    expect(page.locator(".said")).to_contain_text("held as suspect")
    page.fill("[name=sample]", "r9")
    page.get_by_role("button", name="Withdraw").dblclick(delay=60)
    expect(page.locator(".said")).to_contain_text("Withdrawn.Sample: r9")
    assert (len(posts), labs(server)) == (2, {"r3": 0.45, "r5": 0.46})


def test_a_silent_pot_is_named_and_a_result_by_time_asks_for_its_pot(host, visit, tmp_path):
    frame = pot_line(24)
    fit(frame[:POT_HISTORY], "ridge", group="pot").save(tmp_path / "si.sensor")
    server, new = host("si.sensor"), frame[POT_HISTORY:].drop("y")
    silent = (pl.col("pot") == "P3") & (pl.col("time") > new["time"][-1] - timedelta(hours=20))
    server.post("readings", [body for _, body in events(new.filter(~silent))])
    page = visit(server)
    expect(page.locator("section.card.alarm .reason")).to_contain_text(
        re.compile("^No new readings: pot P3;")
    )
    expect(page.locator(".tile.alarm")).to_contain_text("P3")

    page.get_by_role("button", name="Lab result").click()
    sampled = f"{new['time'][-1] - timedelta(hours=2):%Y-%m-%d %H:%M}"
    save(page, sampled, "0.45", "Choose the pot first.")
    page.select_option("[name=group]", "P2")
    own = [row["id"] for row in server.get("/history?group=P2")]
    expect(page.locator("#samples option")).to_have_count(24)
    assert page.locator("#samples option").evaluate_all("all => all.map(o => o.value)") == own[::-1]
    save(page, "r0", "0.45", "Sample r0 is of pot P1.")
    save(page, sampled, "0.45", "Sample: pot P2")
    assert labs(server) == labs(server, "?group=P2") == {own[-3]: 0.45}


def test_a_sensors_view_has_gaps_values_and_periods_and_back_works(host, sensor_file, visit):
    server, frame = host(sensor_file), changed(ending_now(NEW[:58]), "y", 50, 4.5)
    frame = changed(frame, "a", 53, float("nan"))
    server.play(events(frame[:14]) + events(frame[43:], first_id=43))
    page = visit(server, size=(1366, 768))
    page.locator("section h2 a").focus()
    page.keyboard.press("Enter")
    assert page.url.endswith("#sensor/si")

    drawn, times = traces(page), [f"{time:%Y-%m-%dT%H:%M:%S}.000" for time in frame["time"]]
    assert drawn["Estimate"]["x"] == [*times[:14], None, *times[43:], None]
    assert drawn["Suspect result"]["text"] == ["4.5"]
    assert drawn["Suspect result"]["marker"]["symbol"] == ["triangle-up"]
    assert page.evaluate("document.querySelector('.chart').layout.yaxis.range[1]") < 1
    assert drawn["Missing input"]["x"] == [times[53], None]
    expect(page.locator(".why li")).to_contain_text(["Lab results"])

    box = page.locator(".nsewdrag").first.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.9 * box["width"], middle, steps=2)
    expect(page.locator(".hoverlayer")).to_contain_text(re.compile(r"Estimate 0\.\d+, band"))
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], middle, steps=3)
    page.mouse.up()
    expect(page.locator(".note")).to_contain_text("9 readings")
    page.fill("[name=from]", times[2][:16])
    page.fill("[name=to]", times[5][:16])
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".note")).to_contain_text("4 readings")
    page.locator(".chart").press("End")
    expect(page.locator(".readout")).to_contain_text(f"{frame['time'][5]:%H:%M} · Estimate")
    page.get_by_role("button", name="Year").click()
    expect(page.locator(".note")).to_contain_text("29 readings")

    page.set_viewport_size({"width": 360, "height": 740})
    until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360)
    page.go_back()
    expect(page.locator("section h2 a")).to_be_focused()


@pytest.mark.parametrize("language", ["zh", pytest.param("ru", marks=pytest.mark.slow)])
def test_the_page_follows_the_browser_and_shows_a_link_going_down(
    language, broker, host, sensor_file, visit, tmp_path
):
    broker.start()
    broker.join()
    server = host(sensor_file, links=tmp_path / broker.links("insecure = true")[1])
    until(lambda: not server.get()["links"]["mqtt"])
    broker.send(events(changed(ending_now(NEW[:3]), "a", 2, float("nan"))))
    until(lambda: len(broker.got("outcomes")) == 3)
    page = visit(server, locale=language)
    expect(page.locator("section.card.warning .estimate")).to_contain_text("0.")
    texts = [page.inner_text("body")]
    broker.stop()
    expect(page.locator("section.card.alarm .reason")).to_contain_text("MQTT")
    expect(page.locator(".estimate")).to_have_text("—")
    page.locator("section footer button").click()
    save(page, "r1", "4.5", "r1")
    texts.append(page.inner_text("body"))
    assert not english_in("\n".join(texts)) and "missing" not in texts[0].lower()
    assert broker.got("estimates")[-1]["reason"] == "missing: a"
    broker.start()
    expect(page.locator("section.card .estimate")).to_contain_text("0.")


def test_a_wrong_token_is_said_to_be_wrong_and_one_can_sign_out(host, sensor_file, visit):
    page = visit(host(sensor_file, token=TOKEN))
    for typed, said in (("not-the-token", "did not accept"), ("ещлут", "keyboard's layout")):
        page.fill("[name=token]", typed)
        page.keyboard.press("Enter")
        expect(page.locator("#login .fault")).to_contain_text(said)
    page.fill("[name=token]", TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".status")).to_have_text("Waiting")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#login")).to_be_visible()
    assert page.evaluate("localStorage.token") is None


@pytest.mark.slow
def test_the_openapi_page_needs_nothing_from_outside(host, sensor_file, visit):
    page = visit(host(sensor_file, token=TOKEN), "/docs")
    expect(page.get_by_text("Estimate a reading, or a list")).to_be_visible()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plant", "shown"),
    [
        ("", "What moved the estimate"),
        ("silicon", "Chance of being above the window"),
        ("levelling", "The mill's limits"),
        ("alumina", "Margin above an anode effect"),
        ("thickness", "Deviation from the aim"),
        ("alloy", "Expected, %"),
    ],
)
def test_each_demo_shows_its_plants_own_outputs(plant, shown, serve, visit):
    server = serve(command=("demo", *filter(None, [plant]), "--live"))
    name = f"simulated-{plant or 'si'}"
    until(lambda: server.get(name=name)["readings"] > 2)
    page = visit(server, f"/#sensor/{name}")
    expect(page.locator("#simulated")).to_be_visible()
    expect(page.locator("main")).to_contain_text(shown)
    expect(page.locator(".now .estimate").first).to_contain_text(re.compile(r"\d\.\d"))
    assert traces(page)["Estimate"]["x"]
    for choice in page.locator("[name=quantity] option").all_inner_texts()[1:]:
        page.select_option("[name=quantity]", choice)
        expect(page.locator(".ytitle")).to_contain_text(choice)
    if plant == "alloy":
        check_advice(page, server, name)


def check_advice(page, server, name):
    page.get_by_role("link", name="Alloy advice").click()
    page.fill("[name=weight]", "80000")
    page.keyboard.press("Enter")
    expect(page.locator(".heat .fault")).to_contain_text("in tonnes")
    page.fill("[name=weight]", "80")
    page.fill("[name=initial-C]", "0,06")
    page.keyboard.press("Enter")
    heat = {"grade": "Rebar", "steel_kg": 80_000, "initial": {"C": 0.06}}
    added = {a: kg for a, kg in server.post("advice", heat, name)["additions_kg"].items() if kg}
    expect(page.locator(".recipe tbody th")).to_have_text(list(added))
    shown = page.locator(".recipe b").all_inner_texts()
    assert [float(re.sub(r"[^\d.]", "", text)) for text in shown] == list(added.values())
    page.fill("[name=weight]", "81")
    expect(page.locator(".recipe")).to_have_count(0)


@pytest.mark.slow
def test_firefox_shows_the_cards_and_the_history_and_takes_a_result(firefox, host, tmp_path):
    from selenium.webdriver import Keys

    frame = ending_now(plant(220, minutes=10))
    frame = frame.with_columns(pl.Series("time", [t.astimezone(UTC) for t in frame["time"]]))
    fit(frame[:200], "ridge").save(tmp_path / "si.sensor")
    server = host("si.sensor")
    server.play(events(frame[200:])[:-1])

    def found(selector):
        return until(lambda: firefox.find_elements("css selector", selector))

    def wait_for(selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        until(lambda: text in firefox.execute_script(script, selector))

    firefox.set_window_size(1400, 900)
    firefox.get(server.url)
    assert len(found(".dot.learned")) == 19
    found("section h2 a")[0].click()
    wait_for(".note", "20 readings in this period.Times are on this device's clock, Asia/Shanghai")
    assert len(found(".chart .scatterlayer .point")) >= 19
    found(".chart")[0].send_keys("+")
    wait_for(".note", "10 readings")
    found(".heading .primary")[0].click()
    found("[name=sample]")[0].send_keys(f"{frame['time'][-1].astimezone(SHANGHAI):%d.%m.%Y %H:%M}")
    found("[name=result]")[0].send_keys("0,45", Keys.ENTER)
    wait_for(".said", "Sample: r19")
    assert labs(server)["r19"] == 0.45
    found(".said button")[0].click()
    wait_for(".said", "Undone")
    assert "r19" not in labs(server)
    firefox.back()
    server.kill()
    wait_for("#fault", "Nothing here is current")
    wait_for(".card .estimate", "—")
    assert not firefox.find_elements("css selector", "dialog")
