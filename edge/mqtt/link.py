"""One connection to the broker, driven by the thread that owns it.

It uses paho's interface for outside event loops. paho's own loop would not do: it reads on however far the owner lags
behind, does not say why a connection failed, and ends without a word in a process with more than 1,023 open files.
`ConnectedPart` does the reconnecting.

paho's callbacks only collect events. Each connection has a fresh client and a clean session: what must be sent again
comes from a database, never from paho's unbounded queue.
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

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import BaseModel

from edge.errors import InkgateError
from edge.mqtt.settings import BrokerSettings

QOS = 1
"""At least once."""
KEEPALIVE_S = 20
"""Also how long the broker may take to answer a connection or a subscription."""
READS_PER_POLL = 200
"""Bounds how much one `poll` takes into memory."""


class LinkDown(InkgateError):
    """The broker cannot be reached, or the connection was lost."""


class Received(NamedTuple):
    """A message from the broker."""

    topic: str
    payload: bytes
    retained: bool


class Acknowledged(NamedTuple):
    """The broker's answer to a message that was published."""

    mid: int
    """The message id that `publish` returned."""
    refusal: str | None
    """Why the broker did not take it, such as "Not authorized". None if it did."""


class Will(NamedTuple):
    """The retained message that the broker publishes if the connection breaks."""

    topic: str
    message: BaseModel


def _client_id(broker: BrokerSettings, name: str) -> str:
    """Whoever knows a client id can throw its owner off the broker, so it depends on the owner's secrets."""
    digest = hashlib.sha256(name.encode())
    if broker.key:
        digest.update(broker.key.read_bytes())
    if broker.password:
        digest.update(broker.password.get_secret_value().encode())
    return "inkgate" + digest.hexdigest()[:16]  # every broker must accept 23 characters


class Link:
    """A connection that can be made again and again. `name` must differ from that of every other client."""

    def __init__(self, broker: BrokerSettings, name: str) -> None:
        self.broker = broker
        self.connected = False
        self._tls_context = broker.tls_context()
        self._client_id = _client_id(broker, name)
        self._client: Client | None = None
        self._events: list[Received | Acknowledged] = []
        self._wake_signal = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC), "rb", buffering=0)

    def connect(self, subscriptions: Sequence[str], will: Will | None = None) -> None:
        """Connect and subscribe, and return once the broker has confirmed both. Raises LinkDown."""
        answers: list[ReasonCode] = []
        client = self._new_client(will)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: answers.extend(reasons)
        self._client = client
        self._events = []
        try:
            client.connect(self.broker.host, self.broker.port, KEEPALIVE_S)
            self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._await_consent(answers, count=1)
            client.subscribe([(topic, QOS) for topic in subscriptions])
            self._await_consent(answers, count=2)  # the answers to all the topics come at once
        except (OSError, ValueError, LinkDown) as error:
            self.drop()
            refusals = [reason for reason in answers if reason.is_failure]
            why = f"it answers '{refusals[0]}'" if refusals else str(error)
            raise LinkDown(f"Cannot connect to the broker {self.broker.host}:{self.broker.port}: {why}") from error
        self.connected = True

    def try_subscribe(self, topic: str) -> None:
        """Add a subscription without waiting for the broker, which may refuse it. Raises LinkDown."""
        self._open_client().subscribe(topic, QOS)

    def publish(self, topic: str, payload: BaseModel | str, retain: bool = False) -> int:
        """Publish a message, and return the `mid` that its `Acknowledged` will have. Raises LinkDown."""
        text = payload if isinstance(payload, str) else payload.model_dump_json()
        return self._open_client().publish(topic, text, qos=QOS, retain=retain).mid

    def poll(self, timeout_s: float) -> list[Received | Acknowledged]:
        """Wait for traffic, `wake` or the time-out, and return what has happened. Raises LinkDown."""
        self._transfer(0 if self._events else timeout_s)
        events = self._events
        self._events = []
        return events

    def wake(self) -> None:
        """End the current `poll`, or the next one, at once. The only method that another thread may call."""
        os.eventfd_write(self._wake_signal.fileno(), 1)

    def drop(self, politely: bool = False) -> None:
        """Close the connection. Unless it is done politely, the broker publishes the will."""
        client = self._client
        self._client = None
        self.connected = False
        if client is None:
            return
        if politely:
            with suppress(OSError):
                client.disconnect()
        if sock := client.socket():
            sock.close()

    def _new_client(self, will: Will | None) -> Client:
        broker = self.broker
        protocol = MQTTv5 if broker.protocol == "5" else MQTTv311
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, protocol=protocol, reconnect_on_failure=False)
        client.on_message = self._on_message
        client.on_publish = self._on_publish
        if self._tls_context:
            client.tls_set_context(self._tls_context)
        if broker.username:
            client.username_pw_set(broker.username, broker.password.get_secret_value() if broker.password else None)
        if will:
            client.will_set(will.topic, will.message.model_dump_json(), qos=QOS, retain=True)
        return client

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self._events.append(Received(message.topic, bytes(message.payload), message.retain))

    def _on_publish(self, _client: Client, _data: object, mid: int, reason: ReasonCode, _properties: object) -> None:
        self._events.append(Acknowledged(mid, str(reason) if reason.is_failure else None))

    def _await_consent(self, answers: list[ReasonCode], count: int) -> None:
        """Wait until the callbacks have put `count` answers into the list. Raises LinkDown unless all say yes."""
        deadline = time.monotonic() + KEEPALIVE_S
        while len(answers) < count and time.monotonic() < deadline:
            self._transfer(timeout_s=1)
        if len(answers) < count or any(reason.is_failure for reason in answers):
            raise LinkDown("it does not answer")

    def _socket(self) -> socket.socket:
        sock = self._client.socket() if self._client else None
        if not isinstance(sock, socket.socket):
            self.drop()
            raise LinkDown("the connection was closed")
        return sock

    def _open_client(self) -> Client:
        self._socket()  # raises if paho has closed it
        assert self._client
        return self._client

    def _transfer(self, timeout_s: float) -> None:
        """Read what arrives within the time-out, write what is waiting, and keep the connection alive."""
        client = self._open_client()
        sock = self._socket()
        try:
            for _ in range(READS_PER_POLL):
                if not self._wait_until_readable(sock, timeout_s, or_writable=client.want_write()):
                    break
                failed = client.loop_read()
                if failed or not client.socket():
                    break
                timeout_s = 0
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        except Exception as error:  # paho raises all sorts on a packet that it cannot parse
            self.drop()
            raise LinkDown(f"the connection failed: {error}") from error

    def _wait_until_readable(self, sock: socket.socket, timeout_s: float, or_writable: bool) -> bool:
        """Whether the socket has something to read or has failed. `wake` ends the wait too."""
        if isinstance(sock, ssl.SSLSocket) and sock.pending():
            return True
        poller = select.poll()
        poller.register(self._wake_signal, select.POLLIN)
        poller.register(sock, select.POLLIN | select.POLLOUT if or_writable else select.POLLIN)
        ready = dict(poller.poll(max(timeout_s, 0) * 1000))
        if self._wake_signal.fileno() in ready:
            os.eventfd_read(self._wake_signal.fileno())
        socket_events = ready.get(sock.fileno(), 0)
        return bool(socket_events & ~select.POLLOUT)
