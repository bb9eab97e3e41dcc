"""The running console: the hub and the web server, started and stopped together."""

import logging
import signal
import socket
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
from edge.console.hub import Hub
from edge.console.settings import ConsoleSettings
from edge.console.web import access, board, forms, people, records, reports, review
from edge.console.web.pages import not_found
from edge.console.web.repeats import Repeats
from edge.errors import InkgateError
from edge.runtime.systemd import notify
from edge.store.files import sole_use

log = logging.getLogger(__name__)

PARTS = (access, board, review, records, people, forms, reports)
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
        config = uvicorn.Config(
            self._app,
            log_config=None,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
        )
        host, six = settings.host, ":" in settings.host
        try:
            config.load()
        except OSError as error:
            raise InkgateError(f"Cannot load {settings.certificate} and {settings.key}: {error}") from error
        try:
            listener = socket.create_server((host, settings.port), family=socket.AF_INET6 if six else socket.AF_INET)
        except OSError as error:
            raise InkgateError(f"Cannot listen on {host}:{settings.port}: {error.strerror}") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        scheme = "https" if settings.certificate else "http"
        self.url = f"{scheme}://{f'[{host}]' if six else host}:{listener.getsockname()[1]}"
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
