"""Run a broker, a console, a desk and a subscriber together, in a temporary folder."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import tomli_w

from edge.config import load_config
from edge.console.embedded import start_console
from edge.demo import script, table
from edge.demo.broker import embedded_broker
from edge.errors import InkgateError
from edge.mqtt.link import Link, Received
from edge.mqtt.messages import VerdictMessage
from edge.mqtt.settings import MqttSettings

DESK_CONFIG = "desk.toml"
DESK_LOG = "desk.log"
DESK_DATA = "desk"
INBOX = "inbox"
POLL_S = 0.5
"""How soon the subscriber notices that the desk has stopped."""


def run_demo(once: bool) -> None:
    """Play the script's sheets through a site, and print their verdicts.

    Unless `once` is set, the site then runs on until Ctrl-C or SIGTERM. Its folder is deleted at the end, unless the
    user has put scans of their own into it.
    """
    folder = Path(tempfile.mkdtemp(prefix="inkgate-demo-"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            _play(folder, once)
    finally:
        if _holds_users_scans(folder):  # they may be the only copies
            print(f"Your scans are in {folder}: delete it when you are done.")
        else:
            shutil.rmtree(folder)


def _play(folder: Path, once: bool) -> None:
    names = [customer.name for customer in script.CUSTOMERS]
    print(f"Enrolling {', '.join(names)} with {script.REFERENCES} made-up signatures each.", flush=True)
    print(f"Teaching the form {script.TAUGHT_FORM}, which the last three sheets fill in by hand.", flush=True)
    script.prepare(folder / DESK_DATA)
    inbox = folder / INBOX
    for name in names:
        (inbox / name).mkdir(parents=True)

    with ExitStack() as running:
        port = running.enter_context(embedded_broker())
        settings = _write_desk_config(folder, port)
        console = running.enter_context(start_console(folder / "console", settings, folder / DESK_DATA))
        topic = settings.address.topic("verdict")
        subscriber = Link(settings, "demo subscriber")
        subscriber.connect([topic])
        running.callback(subscriber.drop, politely=True)
        desk = running.enter_context(_running_desk(folder))
        verdicts = _verdicts(subscriber, desk, folder / DESK_LOG)

        print(f"Feeding forms to the desk. A subscriber to {topic} on {settings.host}:{port} receives:\n")
        table.print_heading()
        for file, content in script.sheets():
            (inbox / file).write_bytes(content)
            table.print_verdict(next(verdicts))
        print(f"\nThe console: {console.url}   login: {console.login}   password: {console.password}", flush=True)
        if once:
            return

        print(f"To try scans of your own, enrol a person under People, and copy files into {inbox}/NAME/")
        print("A file in the inbox itself is searched for among everybody. Ctrl-C ends the demo.\n", flush=True)
        if _is_on_a_desktop():
            webbrowser.open(console.url)
        for verdict in verdicts:
            table.print_verdict(verdict)


def _write_desk_config(folder: Path, port: int) -> MqttSettings:
    """Write the desk's config file, and return its `[mqtt]` table as the desk will read it."""
    config = {
        "data": DESK_DATA,
        "folder": {"path": INBOX, "settle_s": 0.5, "append_s": 2, "give_up_s": 5},  # no slow scanner writes here
        "mqtt": {
            "port": port,
            "protocol": "3.1.1",  # the embedded broker speaks no other
            "console_key": "console.key",
            "site": "demo",
            "fleet": True,
        },
    }
    (folder / DESK_CONFIG).write_text(tomli_w.dumps(config))
    settings = load_config(folder / DESK_CONFIG, folder).mqtt
    assert settings
    return settings


@contextmanager
def _running_desk(folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "edge", "run", "--config", str(folder / DESK_CONFIG)]
    with (folder / DESK_LOG).open("wb") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield process
        finally:
            process.terminate()


def _verdicts(subscriber: Link, desk: subprocess.Popen[bytes], log: Path) -> Iterator[VerdictMessage]:
    """Yield verdicts as they arrive. Raises InkgateError, with the desk's log, if the desk stops."""
    while desk.poll() is None:
        for event in subscriber.poll(POLL_S):
            # The embedded broker also hands out retained messages of other topics.
            if isinstance(event, Received) and event.topic.endswith("/verdict"):
                yield VerdictMessage.model_validate_json(event.payload)
    raise InkgateError(f"The desk has stopped:\n{log.read_text()}")


def _is_on_a_desktop() -> bool:
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return has_display and sys.stdout.isatty()


def _holds_users_scans(folder: Path) -> bool:
    paths = [*(folder / INBOX).rglob("*"), *(folder / DESK_DATA / "scans").rglob("*")]
    return any(path.is_file() and path.name not in script.PAGES for path in paths)
