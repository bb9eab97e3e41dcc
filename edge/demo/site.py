"""Runs broker, console, desk and a subscriber together."""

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

from edge.config import load_config
from edge.console.embedded import start_console
from edge.demo import script
from edge.demo.broker import embedded_broker
from edge.errors import InkgateError
from edge.mqtt.link import Link, Received
from edge.mqtt.messages import VerdictMessage

CONFIG = """data = "desk"

[folder]
path = "inbox"
settle_s = 0.5
append_s = 2
give_up_s = 5

[mqtt]
port = {port}
protocol = "3.1.1"
console_key = "console.key"
site = "demo"
fleet = true
"""


@contextmanager
def _desk(folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "edge", "run", "--config", str(folder / "desk.toml")]
    with (folder / "desk.log").open("wb") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield process
        finally:
            process.terminate()


def _verdicts(link: Link, desk: subprocess.Popen[bytes], folder: Path) -> Iterator[VerdictMessage]:
    while desk.poll() is None:
        for event in link.poll(0.5):
            if isinstance(event, Received) and event.topic.endswith("/verdict"):
                yield VerdictMessage.model_validate_json(event.payload)
    raise InkgateError(f"The desk has stopped:\n{(folder / 'desk.log').read_text()}")


def _show(verdict: VerdictMessage) -> None:
    odds = "" if verdict.log10_lr is None else f"{verdict.log10_lr:+.1f}"
    line = f"  {verdict.file:24} {verdict.claim or '-':8} {verdict.verdict:10} {odds:>5}  {verdict.reason}"
    print("".join(filter(str.isprintable, line)), flush=True)
    for field in verdict.fields:
        odds = "" if field.log10_lr is None else f"{field.log10_lr:+.1f}"
        label = field.label if field.required else f"{field.label} (optional)"
        line = f"      {label:20} {field.name or '':8} {field.verdict:10} {odds:>5}"
        print("".join(filter(str.isprintable, line)).rstrip(), flush=True)


def _play(folder: Path, once: bool) -> None:
    inbox = folder / "inbox"
    print(f"Enrolling {', '.join(script.CUSTOMERS)} with {script.REFERENCES} made-up signatures each.", flush=True)
    print(f"Teaching the form {script.TAUGHT_FORM}, which the last three sheets fill in by hand.", flush=True)
    script.prepare(folder / "desk")
    with ExitStack() as running:
        port = running.enter_context(embedded_broker())
        (folder / "desk.toml").write_text(CONFIG.format(port=port))
        settings = load_config(folder / "desk.toml", folder).mqtt
        assert settings
        console = running.enter_context(start_console(folder / "console", settings, folder / "desk"))
        link, topic = Link(settings, "demo subscriber"), settings.address.topic("verdict")
        link.connect([topic])
        running.callback(link.drop, politely=True)
        for name in script.CUSTOMERS:
            (inbox / name).mkdir(parents=True)
        verdicts = _verdicts(link, running.enter_context(_desk(folder)), folder)

        print(f"Feeding forms to the desk. A subscriber to {topic} on 127.0.0.1:{port} receives:\n")
        print(f"  {'File':24} {'Claim':8} {'Verdict':10} {'Odds':>5}  Reason (odds are log10 LR)", flush=True)
        for name, content in script.sheets():
            (inbox / name).write_bytes(content)
            _show(next(verdicts))
        print(f"\nThe console: {console.url}   login: {console.login}   password: {console.password}", flush=True)
        if once:
            return
        print(f"To try scans of your own, enrol a person under People, and copy files into {inbox}/NAME/")
        print("A file in the inbox itself is searched for among everybody. Ctrl-C ends the demo.\n", flush=True)
        if sys.stdout.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            webbrowser.open(console.url)
        for verdict in verdicts:
            _show(verdict)


def run_demo(once: bool) -> None:
    folder = Path(tempfile.mkdtemp(prefix="inkgate-demo-"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            _play(folder, once)
    finally:
        scans = [path for path in (*folder.glob("inbox/**/*"), *folder.glob("desk/scans/**/*")) if path.is_file()]
        if any(path.name not in script.FILES for path in scans):  # they may be somebody's only copies
            print(f"Your scans are in {folder}: delete it when you are done.")
        else:
            shutil.rmtree(folder)
