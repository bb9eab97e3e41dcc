"""The running console: its MQTT connection, background work and web server, started and stopped together."""

import logging
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn

from edge.console.core import Console
from edge.console.delivery.hub import Hub
from edge.console.housekeeping import ConsoleHousekeeping
from edge.console.settings import ConsoleSettings
from edge.console.web.application import application
from edge.runtime.systemd import notify
from edge.runtime.web import listen, server_config
from edge.store.files import sole_use

log = logging.getLogger(__name__)

START_POLL_S = 0.02
STOP_PATIENCE_S = 30  # for each thread
FEED_WATCHDOG_EVERY_S = 5


class Server:
    """A console on a data folder, whose pages are at `url`. Call `start` and `stop`, or use it in a `with`."""

    def __init__(self, data: Path, settings: ConsoleSettings) -> None:
        self.console = Console(data, settings)
        if self.console.key:
            self.console.key.create()
        self._hub = Hub(self.console)
        self._parts = (self._hub, ConsoleHousekeeping(self.console))
        self._app = application(self.console)
        config = server_config(self._app, settings.certificate, settings.key)
        listener, self.url = listen(settings.host, settings.port, tls=bool(settings.certificate))
        self._web = uvicorn.Server(config)
        self._web_thread = threading.Thread(target=self._web.run, args=([listener],), name="web", daemon=True)

    def start(self) -> Self:
        """Start all threads. Returns once the pages are served; the broker may not be connected yet."""
        for part in self._parts:
            part.start()
        self._web_thread.start()
        while not self._web.started and self._web_thread.is_alive():
            time.sleep(START_POLL_S)
        return self

    def healthy(self) -> bool:
        """Whether the web server runs and the hub makes progress. A broker that is down is not the console's fault."""
        return self._web_thread.is_alive() and not self._hub.stuck()

    def stop(self) -> None:
        """End all threads, and close the data folder."""
        self._app.state.board.closing = True
        self._web.should_exit = True
        for part in self._parts:
            part.stop()
        for part in self._parts:
            part.join(STOP_PATIENCE_S)
        self._web_thread.join(STOP_PATIENCE_S)
        self.console.retention.count_time_at_stop()
        self.console.close()

    def __enter__(self) -> Self:
        return self if self._web_thread.is_alive() else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def run_console(data: Path, settings: ConsoleSettings) -> None:
    """Run a console until SIGTERM or SIGINT, and feed systemd's watchdog. Call it on the main thread."""
    with sole_use(data, "console"), Server(data, settings) as server, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        log.info("The console is at %s", server.url)
        if not server.console.logins.all():
            log.warning("There is no login yet: run `inkgate console login add NAME --role admin --data %s`", data)
        notify("READY=1")
        while True:
            if server.healthy():
                notify("WATCHDOG=1")
            time.sleep(FEED_WATCHDOG_EVERY_S)
