"""The control-room page in headless Chromium."""

import pytest
from live_plant import HISTORY, NEW, ending_now, events, until
from made_up import fit
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "a-token-for-the-tests"
expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser):
    """Opens a page of a service, and fails the test on a script's error or an outside request."""
    page, faults = browser.new_context().new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))

    def open_it(server, path="/"):
        own = (server.url, "data:")
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(server.url + path)
        return page

    yield open_it
    page.close()
    assert not faults


def test_the_page_shows_the_worst_first_and_takes_a_result(serve, sensor_file, visit, tmp_path):
    fit(HISTORY.rename({"a": MARKUP}), "ridge").save(tmp_path / "wrong #1.sensor")
    server, sent = serve(sensor_file, "wrong #1.sensor"), events(ending_now(NEW[:20]))
    answer = [server.post(*event) for event in sent[:-1]][-1]
    server.post("readings", sent[-2][1], "wrong %231")
    page = visit(server)
    expect(page.locator("section h2")).to_have_text(["wrong #1", "si"])
    expect(page.locator("section .reason").first).to_contain_text(f"missing: {MARKUP}")
    card = page.locator("section[data-name=si]")
    shown = float(card.locator(".estimate").inner_text())
    assert shown == pytest.approx(answer["estimate"], abs=(answer["high"] - answer["low"]) / 20)
    expect(card.locator("circle.lab")).to_have_count(19)

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    card.get_by_role("button").click()
    page.fill("[name=sample]", "r19")
    for typed, button, said, lab in (
        ("4,5", "Save", "Suspect", 4.5),
        ("0.45", "Save", "Correction", 0.45),
        ("", "Save", "is not a number", 0.45),
        ("", "Withdraw", "withdrawn", None),
    ):
        page.fill("[name=result]", typed)
        page.get_by_role("button", name=button).click()
        expect(page.locator("output")).to_contain_text(said)
        assert server.get("/history")[-1]["lab"] == lab

    server.kill()
    expect(page.locator("#fault")).to_contain_text("Nothing here is current")
    expect(card.locator(".estimate")).to_have_text("—")


def test_the_page_asks_for_the_token_and_the_openapi_page_is_offline(serve, sensor_file, visit):
    server = serve(sensor_file, env={"SUBLANCE_TOKEN": TOKEN})
    page = visit(server)
    page.fill("[name=token]", TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".status")).to_have_text("waiting")
    expect(visit(server, "/docs").get_by_text("Estimate a reading, or a list")).to_be_visible()


def test_the_demo_plays_a_simulated_furnace(serve, visit):
    server = serve(command=("demo", "--live"))
    until(lambda: server.get(name="simulated-si")["readings"] > 41)
    page = visit(server)
    expect(page.locator("#simulated")).to_be_visible()
    expect(page.locator("section .band")).to_contain_text([" to ", " to "])
