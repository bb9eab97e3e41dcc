from contextlib import closing

import pytest

from edge.console.core import Console
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from tests.support.browser import SIZES, chromium, entered
from tests.support.mosquitto import Mosquitto


@pytest.fixture
def console(tmp_path):
    with closing(Console(tmp_path / "console", ConsoleSettings(audit_share=0))) as opened:
        yield opened


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def server(tmp_path, broker):
    with Server(tmp_path / "console", ConsoleSettings(port=0, mqtt=broker.settings(), audit_share=0)) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def size():
    """Of the screen. A test may be parametrized by it."""
    return "wall"


@pytest.fixture
def enter(browser, server, size):
    """Opens a page under a new login. The test fails on any error in a script, and any request to another host."""
    pages, faults = [], []

    def enter(path="/", name="ada", role="reviewer", size=size):
        page = entered(browser, server, name, role, SIZES[size])
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(path)
        page.wait_for_selector("#live.on", state="attached")
        pages.append(page)
        return page

    yield enter
    for page in pages:
        page.context.close()
    assert faults == []
