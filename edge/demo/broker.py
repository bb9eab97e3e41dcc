"""An MQTT broker in this process. It has no access control, so it is for the demo and for loopback only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker

HOST = "127.0.0.1"
SHUTDOWN_S = 30


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Run a broker on a thread of its own until the block ends. Yields its port."""
    for name in ("amqtt", "transitions", "asyncio"):  # they report every disconnection as an error
        logging.getLogger(name).setLevel(logging.CRITICAL)
    port = _free_port()
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(_started_broker(port), loop).result()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(SHUTDOWN_S)
        loop.call_soon_threadsafe(loop.stop)


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


async def _started_broker(port: int) -> Broker:
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    broker = Broker(config)
    await broker.start()
    return broker
