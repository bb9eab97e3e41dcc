"""One connection to the broker, driven by the thread that owns it.

paho's callbacks only collect events, so no exception can kill its loop. Each connection has a fresh client and a
clean session: what must be sent again comes from a database, never from paho's unbounded queue.
"""

import hashlib
import os
import select
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import BaseModel

from edge.errors import InkgateError
from edge.mqtt.settings import BrokerSettings

KEEPALIVE_S = 20
READS_AT_ONCE = 200


class LinkDown(InkgateError):
    """The broker cannot be reached, or the connection was lost."""


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class Acknowledged(NamedTuple):
    mid: int
    refusal: str | None


class Link:
    def __init__(self, broker: BrokerSettings, name: str) -> None:
        self.broker, self._context = broker, broker.tls_context()
        # Whoever knows a client id can throw its owner off the broker, so it depends on the owner's secret.
        secret = broker.key.read_bytes() if broker.key else b""
        secret += broker.password.get_secret_value().encode() if broker.password else b""
        self._client_id = "inkgate" + hashlib.sha256(name.encode() + secret).hexdigest()[:16]
        self._client: Client | None = None
        self._events: list[Received | Acknowledged] = []
        self._bell = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC), "rb", buffering=0)
        self.connected = False

    def connect(self, subscriptions: Sequence[str], will: tuple[str, BaseModel] | None = None) -> None:
        """Returns once the broker has let us in and confirmed the subscriptions."""
        broker, answers = self.broker, list[ReasonCode]()
        client = Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            protocol=MQTTv5 if broker.protocol == "5" else MQTTv311,
            reconnect_on_failure=False,
        )
        client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: answers.extend(reasons)
        client.on_message = lambda _client, _data, m: self._events.append(Received(m.topic, bytes(m.payload), m.retain))
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._events.append(
            Acknowledged(mid, str(reason) if reason.is_failure else None)
        )
        if self._context:
            client.tls_set_context(self._context)
        if broker.username:
            client.username_pw_set(broker.username, broker.password.get_secret_value() if broker.password else None)
        if will:
            client.will_set(will[0], will[1].model_dump_json(), qos=1, retain=True)
        self._client, self._events = client, []
        try:
            client.connect(broker.host, broker.port, KEEPALIVE_S)
            self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._await(answers, 1)
            client.subscribe([(topic, 1) for topic in subscriptions])
            self._await(answers, 2)
        except (OSError, ValueError, LinkDown) as error:
            self.drop()
            why = next((f"it answers '{reason}'" for reason in answers if reason.is_failure), error)
            raise LinkDown(f"Cannot connect to the broker {broker.host}:{broker.port}: {why}") from error
        self.connected = True

    def try_subscribe(self, topic: str) -> None:
        """One more subscription, which the broker may refuse."""
        assert self._client
        self._client.subscribe(topic, 1)

    def _await(self, answers: list[ReasonCode], count: int) -> None:
        deadline = time.monotonic() + KEEPALIVE_S
        while len(answers) < count and time.monotonic() < deadline:
            self._turn(1)
        if len(answers) < count or any(reason.is_failure for reason in answers):
            raise LinkDown("it does not answer")

    def _socket(self) -> socket.socket:
        sock = self._client.socket() if self._client else None
        if not isinstance(sock, socket.socket):
            self.drop()
            raise LinkDown("the connection was closed")
        return sock

    def _wait(self, timeout_s: float, sock: socket.socket | None = None, writing: bool = False) -> bool:
        """Whether the socket has something to read."""
        if isinstance(sock, ssl.SSLSocket) and sock.pending():
            return True
        poller = select.poll()
        poller.register(self._bell, select.POLLIN)
        if sock:
            poller.register(sock, select.POLLIN | (select.POLLOUT if writing else 0))
        ready = dict(poller.poll(max(timeout_s, 0) * 1000))
        if self._bell.fileno() in ready:
            self._bell.read(8)
        return bool(sock and ready.get(sock.fileno(), 0) & ~select.POLLOUT)

    def _turn(self, timeout_s: float) -> None:
        sock, client = self._socket(), self._client
        assert client
        try:
            for _ in range(READS_AT_ONCE):
                if not self._wait(timeout_s, sock, client.want_write()) or client.loop_read() or not client.socket():
                    break
                timeout_s = 0
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        except Exception as error:  # paho raises all sorts on a packet that it cannot parse
            self.drop()
            raise LinkDown(f"the connection failed: {error}") from error

    def poll(self, timeout_s: float) -> list[Received | Acknowledged]:
        """What has happened, after waiting for traffic, `wake` or the time-out. Raises LinkDown."""
        self._turn(0 if self._events else timeout_s)
        events, self._events = self._events, []
        return events

    def publish(self, topic: str, payload: BaseModel | str, retain: bool = False) -> int:
        """At QoS 1; returns the `mid` that its `Acknowledged` will have."""
        self._socket()
        assert self._client
        text = payload if isinstance(payload, str) else payload.model_dump_json()
        return self._client.publish(topic, text, qos=1, retain=retain).mid

    def sleep(self, seconds: float) -> None:
        self._wait(seconds)

    def wake(self) -> None:
        """End `poll` or `sleep` early. The only method that another thread may call."""
        os.eventfd_write(self._bell.fileno(), 1)

    def drop(self, politely: bool = False) -> None:
        """Close the connection. Unless it is done politely, the broker publishes the will."""
        client, self._client, self.connected = self._client, None, False
        if client and politely:
            with suppress(OSError):
                client.disconnect()
        if client and (sock := client.socket()):
            sock.close()
