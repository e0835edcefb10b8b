import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("SUBLANCE_SHARED", Path(__file__).parents[2] / "shared")).resolve()


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of real plant files. They are read in place and never enter the project."""
    if not (SHARED / "data").is_dir():
        unavailable("no real plant files: put them in ../shared, or set SUBLANCE_SHARED")
    return SHARED


@pytest.fixture(scope="session")
def postgres():
    from databases import Postgres

    if not Postgres.programs():
        unavailable("no PostgreSQL server is installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    """An empty one of each kind. Its password is in the environment."""
    from databases import PASSWORD, Plant

    monkeypatch.setenv("SUBLANCE_DB_PASSWORD", PASSWORD)
    if request.param == "sqlite":
        plant = Plant(f"sqlite:///{(tmp_path / 'l2.db').as_posix()}")
    else:
        plant = Plant(request.getfixturevalue("postgres").emptied())
    yield plant
    plant.engine.dispose()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        unavailable("no chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture(scope="module")
def firefox():
    """Selenium's driver, with the browser's clock in Shanghai. Mark its tests `slow`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and (geckodriver := shutil.which("geckodriver"))):
        pytest.skip("no Firefox with geckodriver on the PATH")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    # It can then reach only a bare address, such as that of a test's own server.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    service = webdriver.FirefoxService(geckodriver, env=os.environ | {"TZ": "Asia/Shanghai"})
    with webdriver.Firefox(options, service) as driver:
        yield driver


@pytest.fixture
def open_report(browser):
    """Opens a report offline, and fails the test if the page errs or asks for anything else."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))

    def open_it(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield open_it
    page.close()
    assert not faults
