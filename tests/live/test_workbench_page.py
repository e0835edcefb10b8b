"""The workbench in a real browser, whose clock is in another zone than the service's."""

import re
import tomllib

import polars as pl
import pytest
from languages import english_in
from live_plant import until
from made_up import changed, plant

OPEN = ("open", "work", "--no-browser")
MARKUP = "<img src=x onerror=alert(1)> %{y}"


@pytest.fixture
def files(tmp_path):
    """A Russian export with a stop in it, and a name that would be markup."""
    frame = changed(plant(330, minutes=10), "b", range(60, 80), 0.0).rename({"c": MARKUP})
    frame = frame.rename({"b": "Дутьё"})
    paths = tmp_path / "печь.csv", tmp_path / "new.csv"
    for path, rows in zip(paths, (frame[:300], frame[300:]), strict=True):
        text = rows.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M")
        path.write_bytes(text.encode("cp1251"))
    return paths


def test_an_engineer_goes_from_a_file_to_the_control_room(browser, serve, files, tmp_path):
    token = "0123456789abcdef"
    server, faults = serve(command=OPEN, env={"TZ": "UTC", "SUBLANCE_TOKEN": token}), []
    server.http.headers["Authorization"] = f"Bearer {token}"
    context = browser.new_context(locale="zh-CN", timezone_id="Asia/Shanghai")
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
    page.on("request", lambda asked: server.url in asked.url or faults.append(asked.url))

    def options():
        return server.http.get("/workbench/draft").json()["options"]

    def assert_all_is_chinese():
        text = page.locator("main").inner_text().replace(MARKUP, "")
        assert not [line for line in english_in(text) if not line.startswith("sublance ")]

    def plot_area():
        page.locator(".chart").scroll_into_view_if_needed()
        return page.locator(".nsewdrag").bounding_box()

    page.goto(f"{server.url}/workbench")
    page.fill("input[type=password]", token)
    page.keyboard.press("Enter")
    page.set_input_files("input[type=file]", files[0])
    page.wait_for_selector(".chart[data-drawn]")
    assert page.locator(".table tbody th").all_inner_texts() == ["time", "a", "Дутьё", MARKUP, "y"]
    assert_all_is_chinese()

    page.click("a.button[href='#setup']")
    page.select_option("[data-option=target] select", "y")
    page.select_option(".known select[data-column^='<img']", "ignore")
    until(lambda: options().get("ignore") == [MARKUP])
    page.fill("[data-option=delay] input", "soon")
    page.keyboard.press("Tab")
    assert "--delay" in page.inner_text("[data-option=delay] .fault:not(:empty)")
    page.fill("[data-option=delay] input", "")
    page.keyboard.press("Tab")
    page.wait_for_selector(".ready")

    page.select_option(".buttons select", label="Дутьё")
    page.wait_for_selector(".chart[data-drawn='Дутьё']")
    page.click("button[data-tool=level]")
    area = plot_area()
    page.mouse.click(area["x"] + 100, area["y"] + area["height"] / 2)
    assert 300 < float(until(lambda: options().get("when")).removeprefix("Дутьё > ")) < 700
    page.wait_for_selector(".ready")
    page.wait_for_function("() => document.querySelector('.chart').layout.shapes.length === 2")
    page.click("button[data-tool=period]")
    area = plot_area()
    page.mouse.move(area["x"] + 0.48 * area["width"], area["y"] + 30)
    page.mouse.down()
    page.mouse.move(area["x"] + 0.52 * area["width"], area["y"] + 30, steps=4)
    page.mouse.up()
    first, last = until(lambda: options().get("exclude"))[0].split("..")
    # The file's middle row is at 00:55 on its own clock, whatever the browser's says.
    assert "2026-01-13 23:00" < first < "2026-01-14 00:55" < last < "2026-01-14 03:00"
    page.click("details.wide summary")
    page.select_option("[data-option=model] select", "ridge")
    page.wait_for_selector(".ready")
    assert_all_is_chinese()

    page.dblclick("#fit")
    report = page.frame_locator("iframe.report")
    report.locator("body[data-drawn]").wait_for()
    assert len(server.http.get("/workbench/tries").json()) == 1
    assert not english_in(report.locator(".verdict").inner_text())
    page.click("[data-tab=command]")
    assert page.inner_text(".command code").startswith("sublance fit ")
    with page.expect_download() as download:
        page.click("#config")
    config = tomllib.loads(download.value.path().read_text("utf-8"))
    assert (config["ignore"], config["exclude"]) == ([MARKUP], [f"{first}..{last}"])

    page.click("[data-tab=estimate]")
    page.set_input_files(".tab input[type=file]", files[1])
    with page.expect_download() as download:
        page.click("#estimates")
    assert pl.read_excel(download.value.path())["status"].to_list() == ["ok"] * 30
    page.click("[data-tab=what-if]")
    page.fill("#change", "+2")
    page.keyboard.press("Enter")
    page.wait_for_selector(".what-if + .tab .chart .main-svg")
    assert_all_is_chinese()

    page.select_option("#language", "ru")
    page.wait_for_selector("html[lang=ru] .verdict.better")
    assert re.fullmatch("[А-я .]+", page.inner_text(".verdict.better"))
    page.click("#put-live")
    page.click(".live-note a")
    page.wait_for_url("**/#sensor/y")
    assert server.get(name="y")["status"] == "waiting"
    context.close()
    assert not [fault for fault in faults if not str(fault).startswith(("blob:", "data:"))]


@pytest.mark.slow
def test_the_same_in_firefox(firefox, serve, files):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.select import Select

    server = serve(command=OPEN, env={"TZ": "UTC"})

    def find(selector):
        return until(lambda: firefox.find_elements("css selector", selector))[0]

    def click(selector):
        until(lambda: find(selector).is_displayed())
        firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", find(selector))
        find(selector).click()

    firefox.set_window_size(1300, 1000)
    firefox.get(f"{server.url}/workbench")
    find("input[type=file]").send_keys(str(files[0]))
    find(".chart[data-drawn]")
    click("a.button[href='#setup']")
    Select(find("[data-option=target] select")).select_by_value("y")
    find(".setup-step .chart[data-drawn]")
    click("button[data-tool=period]")
    drag = ActionChains(firefox).move_to_element_with_offset(find(".nsewdrag"), -20, 0)
    drag.click_and_hold().move_by_offset(20, 0).move_by_offset(20, 0).release().perform()
    marked = until(lambda: server.http.get("/workbench/draft").json()["options"].get("exclude"))
    first, last = marked[0].split("..")
    assert "2026-01-13 23:00" < first < "2026-01-14 00:55" < last < "2026-01-14 03:00"
    click("#fit")
    firefox.switch_to.frame(find("iframe.report"))
    find("body[data-drawn] .main-svg")
    firefox.switch_to.default_content()
    click("[data-tab=estimate]")
    find(".tab input[type=file]").send_keys(str(files[1]))
    find("#estimates")
    click("#put-live")
    click(".live-note a")
    until(lambda: firefox.current_url.endswith("#sensor/y"))
    assert server.get(name="y")["status"] == "waiting"
