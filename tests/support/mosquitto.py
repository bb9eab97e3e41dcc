"""A real Mosquitto on loopback, and a plain subscriber.

with Mosquitto(tmp_path) as broker, Subscriber(broker.settings()) as subscriber:
    broker.kill(); broker.start()
    subscriber.wait_for("verdict", 3)
"""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from edge.mqtt.settings import MqttSettings


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what="the condition", timeout=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def program():
    found = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, "Mosquitto is not installed: run tests/install-tools.sh"
    return found


def version():
    """Such as (2, 0)."""
    usage = subprocess.run([program(), "-h"], capture_output=True, text=True).stdout
    return tuple(map(int, re.search(r"version (\d+)\.(\d+)", usage).groups()))


class Mosquitto:
    """Anonymous and without TLS, unless `config` is a file that listens on `port`."""

    def __init__(self, folder, port=None, config=None, extra=""):
        self.port = port or free_port()
        self.process = None
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / f"mosquitto-{self.port}.log"
        self.config = folder / f"mosquitto-{self.port}.conf"
        own = config.read_text() if config else f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        # Started by root, it would become a user who cannot read the test's folder.
        self.config.write_text(f"user root\n{extra}\n{own}")

    def settings(self, **more):
        return MqttSettings(host="127.0.0.1", port=self.port, **more)

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([program(), "-c", self.config], stdout=log, stderr=log)
        wait_until(self._listening, "Mosquitto")
        return self

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Subscriber:
    """Collects messages, and subscribes again after an outage: wait for `subscribed` before relying on that."""

    def __init__(self, broker, topic="inkgate/v1/#"):
        self.messages = []
        self.subscribed = threading.Event()
        self._reasons = {}
        self.client = client = Client(
            CallbackAPIVersion.VERSION2, protocol=MQTTv5 if broker.protocol == "5" else MQTTv311
        )
        if broker.tls:
            client.tls_set_context(broker.tls_context())
        client.reconnect_delay_set(0.05, 0.2)
        client.on_connect = lambda *_: client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: self.subscribed.set()
        client.on_disconnect = lambda *_: self.subscribed.clear()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._reasons.update({mid: str(reason)})
        client.connect(broker.host, broker.port)
        client.loop_start()
        assert self.subscribed.wait(120), "The broker did not confirm the subscription"

    def on(self, leaf):
        """The JSON payloads so far on topics that end in `leaf`, such as "verdict" or "response/scan"."""
        return [json.loads(m.payload) for m in list(self.messages) if m.topic.endswith(f"/{leaf}")]

    def wait_for(self, leaf, count=1, where=lambda _: True):
        def enough():
            found = [payload for payload in self.on(leaf) if where(payload)]
            return len(found) >= count and found

        return wait_until(enough, f"{count} on {leaf}")

    def publish(self, topic, payload, retain=False):
        """Returns the broker's answer, such as "Success" or "Not authorized"."""
        mid = self.client.publish(topic, json.dumps(payload) if isinstance(payload, dict) else payload, 1, retain).mid
        return wait_until(lambda: self._reasons.pop(mid, None), "the broker's answer")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
