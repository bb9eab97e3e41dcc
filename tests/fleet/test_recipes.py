"""The recipes in docs/mqtt.md, run by the real programs with a dashboard's bundle."""

import json
import re
import shutil
import subprocess
import tomllib
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pytest
import tomlkit

from tests.support.fleet import LocalFleet
from tests.support.mosquitto import Subscriber, wait_until

DOCS = Path(__file__).parents[2] / "docs/mqtt.md"


@pytest.fixture
def fleet(tmp_path):
    with LocalFleet(tmp_path, ["north/front"], extra="log_type all") as running:
        yield running


def installed(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def recipe(heading, fleet):
    """The first block under `heading`, changed only where a user must change it."""
    text = re.search(rf"(?s)### {heading}\n.*?```\w+\n(.*?)```", DOCS.read_text())[1]
    text = text.replace("broker.example", "127.0.0.1").replace("8883", str(fleet.brokers["central"].port))
    return re.sub(r"/etc/[\w-]+/inkgate", str(fleet.folder / "dashboards/wall"), text)


@contextmanager
def subscribed(command, fleet, output, topics):
    """Run a program, once the broker has logged its subscription to each of `topics`."""
    log = fleet.brokers["central"].log
    logged_before = len(log.read_text())

    def is_subscribed():
        assert process.poll() is None, output.read_text()
        return all(f" 1 inkgate/v1/+/+/{topic}" in log.read_text()[logged_before:] for topic in topics)

    with output.open("ab") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            wait_until(is_subscribed, "the subscription")
            yield
        finally:
            process.terminate()


def test_node_red_gets_suspects_and_alerts_also_from_while_it_was_down(tmp_path, fleet):
    program = installed("node-red")
    flow = json.loads(recipe("Node-RED", fleet))
    for node in flow:
        if node["type"] == "debug":
            node["console"] = True
    (tmp_path / "flows.json").write_text(json.dumps(flow))
    without_editor = {"httpAdminRoot": False, "httpNodeRoot": False, "telemetry": {"enabled": False}}
    (tmp_path / "settings.js").write_text(f"module.exports = {json.dumps(without_editor)}")
    command = [program, "--userDir", tmp_path, "--settings", tmp_path / "settings.js", tmp_path / "flows.json"]
    output = tmp_path / "output"

    def shown(name):
        return re.findall(rf"\[debug:{name}\] (.*)", output.read_text())

    fleet.start_console(acknowledge_s=1)
    desk = fleet.desk("north/front").start()
    with subscribed(command, fleet, output, ["verdict", "alert"]):
        desk.judge("match", claim="c-1")
        desk.judge("suspect", claim="c-2")
        wait_until(lambda: any("suspect for c-2" in text for text in shown("alert")), "the alert")
    desk.judge("suspect", claim="c-3")
    desk.wait_receipted()
    with subscribed(command, fleet, output, ["verdict", "alert"]):
        wait_until(lambda: "c-3" in shown("suspect"), "the missed verdict")
    assert shown("suspect") == ["c-2", "c-3"]


def test_telegraf_makes_a_point_of_each_verdict(tmp_path, fleet):
    program = installed("telegraf")
    points = tmp_path / "points"
    rest = {"agent": {"flush_interval": "1s"}, "outputs": {"file": [{"files": [str(points)], "data_format": "json"}]}}
    (tmp_path / "telegraf.conf").write_text(recipe("Telegraf", fleet) + tomlkit.dumps(rest))
    with subscribed([program, "--config", tmp_path / "telegraf.conf"], fleet, tmp_path / "output", ["verdict"]):
        fleet.desk("north/front").start().judge("suspect")
        wait_until(lambda: points.exists() and points.read_text().endswith("\n"), "the point")
    point = json.loads(points.read_text())
    assert (point["name"], point["fields"]) == ("inkgate", {"log10_lr": -2.1, "seq": 1})
    assert point["tags"].items() >= {"site": "north", "desk": "front", "verdict": "suspect"}.items()


def test_a_verdict_has_the_keys_that_the_telegraf_recipe_names(fleet):
    [settings] = tomllib.loads(recipe("Telegraf", fleet))["inputs"]["mqtt_consumer"]
    with Subscriber(fleet.bundle("dashboards/wall"), settings["topics"][0]) as wall:
        fleet.desk("north/front").start().judge("suspect", seconds=0.4)
        [verdict] = wall.wait_for("verdict")
    assert {type(verdict[key]) for key in settings["tag_keys"]} == {str}
    assert {type(verdict[key]) for key in settings["fieldinclude"]} <= {int, float}  # it drops all else
    assert datetime.strptime(verdict[settings["json_time_key"]], "%Y-%m-%dT%H:%M:%S.%f%z")
