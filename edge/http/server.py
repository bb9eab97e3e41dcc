"""The API's web server, as one of the desk's parts."""

import asyncio
import logging
from collections.abc import Callable

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol, RequestResponseCycle

from edge.config import HttpConfig
from edge.errors import InkgateError
from edge.http.guard import Guard
from edge.http.routes import application
from edge.http.source import SOURCE, HttpSource
from edge.http.uploads import Uploads
from edge.runtime.part import RETRY_S, Fault, Part
from edge.runtime.web import listen, server_config

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 200  # well below the usual limit of 1024 open files
IDLE_S = 10  # between looks at whether a connection is in use


class _Connection(H11Protocol):
    """Is closed when it has had no request under way for a while, and at once if there are too many.

    uvicorn itself waits for ever for the end of a request's headers, and of a body that was refused.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MOST_CONNECTIONS:
            transport.abort()
        else:
            self.loop.call_later(IDLE_S, self._close_if_idle, None)

    def _close_if_idle(self, answered_before: RequestResponseCycle | None) -> None:
        if self.cycle is answered_before:
            self.transport.abort()
        elif self in self.connections:
            answered = self.cycle if self.cycle.response_complete else None
            self.loop.call_later(IDLE_S, self._close_if_idle, answered)


class _WebServer(uvicorn.Server):
    """Gives signs of life. uvicorn's own `callback_notify` falls silent when the clock is set back."""

    def __init__(self, config: uvicorn.Config, on_tick: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_tick = on_tick

    async def on_tick(self, counter: int) -> bool:
        self._on_tick()
        return await super().on_tick(counter)


class HttpServer(Part):
    """Runs uvicorn's event loop on the part's thread."""

    name = SOURCE

    def __init__(self, config: HttpConfig, source: HttpSource) -> None:
        """Raises InkgateError if the token or the TLS files cannot be used."""
        super().__init__()
        self.url = ""
        """Empty until it listens."""
        self._config = config
        self._uploads = Uploads(source, config)
        web_config = server_config(
            Guard(application(source, self._uploads), config),
            config.certificate,
            config.key,
            http=_Connection,
            headers=[("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff")],
        )
        self._web = _WebServer(web_config, on_tick=self.expect)

    def step(self) -> None:
        """Serve until the desk stops. The address may come up late, and the other sources must work meanwhile."""
        try:
            listener, self.url = listen(self._config.host, self._config.port, bool(self._config.certificate))
        except InkgateError as error:
            self.report(Fault("cannot listen", str(error)))
            self.rest(RETRY_S)
            return
        self.report(None)
        log.info("The HTTP API is at %s", self.url)
        with listener:
            self._web.run([listener])

    def wake_requests(self) -> None:
        """Have the requests that wait for a verdict or for pictures look again. Any thread may call it."""
        self._uploads.waits.wake()

    def stop(self) -> None:
        """Answer the requests that wait, and end the server."""
        super().stop()
        self._uploads.waits.close()
        self._web.should_exit = True
