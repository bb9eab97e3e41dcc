from contextlib import closing

import pytest

from edge.console.core import Console
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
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
