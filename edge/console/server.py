"""The running console: the hub and the web server, started and stopped together."""

import logging
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from edge.console.core import Console
from edge.console.delivery.hub import Hub
from edge.console.settings import ConsoleSettings
from edge.console.web import access, batches, board, forms, people, records, reports, review
from edge.console.web.pages import not_found
from edge.console.web.repeats import Repeats
from edge.runtime.systemd import notify
from edge.runtime.web import listen, server_config
from edge.store.files import sole_use

log = logging.getLogger(__name__)

PARTS = (access, board, review, batches, records, people, forms, reports)
"""The modules that have routes."""


def application(console: Console) -> Starlette:
    routes = [route for part in PARTS for route in part.routes]
    app = Starlette(routes=[*routes, Mount("/static", StaticFiles(packages=[("edge.console.web", "static")]))])
    app.add_exception_handler(404, not_found)
    app.state.console = console
    app.state.board = board.Board(console)
    app.state.notes = {}
    app.state.repeats = Repeats()
    return app


class Server:
    def __init__(self, data: Path, settings: ConsoleSettings) -> None:
        self.console = Console(data, settings)
        if self.console.key:
            self.console.key.create()
        self.hub, self._app = Hub(self.console), application(self.console)
        config = server_config(self._app, settings.certificate, settings.key)
        listener, self.url = listen(settings.host, settings.port, tls=bool(settings.certificate))
        self._web = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._web.run, args=([listener],), name="web", daemon=True)

    def start(self) -> Self:
        self.hub.start()
        self._thread.start()
        while not self._web.started and self._thread.is_alive():
            time.sleep(0.02)
        return self

    def healthy(self) -> bool:
        """For a watchdog. A broker that is down is not the console's fault."""
        return self._thread.is_alive() and self.hub.idle_s() < 90

    def stop(self) -> None:
        self._app.state.board.closing = self._web.should_exit = True
        self.hub.stop()
        self._thread.join(30)
        self.console.close()

    def __enter__(self) -> Self:
        return self if self._thread.is_alive() else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def run_console(data: Path, settings: ConsoleSettings) -> None:
    """Until SIGTERM or SIGINT. Call it on the main thread."""
    with sole_use(data, "console"), Server(data, settings) as server, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        log.info("The console is at %s", server.url)
        if not server.console.logins.all():
            log.warning("There is no login yet: run `inkgate console login add NAME --role admin --data %s`", data)
        notify("READY=1")
        while True:
            if server.healthy():
                notify("WATCHDOG=1")
            time.sleep(5)
