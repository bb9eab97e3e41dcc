"""Discovery messages, with which Home Assistant shows a desk as a device."""

import json
from typing import NamedTuple, get_args

from edge.mqtt.topics import Address
from edge.verdict import Outcome


class _Entity(NamedTuple):
    """One thing that Home Assistant shows of a desk."""

    component: str
    name: str
    config: dict[str, object]


def discovery(address: Address) -> dict[str, str]:
    """The payloads that a desk retains on the broker, by topic."""
    node = address.discovery_node
    device = {"identifiers": [node], "name": f"Inkgate {address}"}
    payloads = {}
    for entity in _entities(address):
        topic = f"homeassistant/{entity.component}/{node}/{entity.name}/config"
        identity = {"name": entity.name.title(), "unique_id": f"{node}_{entity.name}", "device": device}
        payloads[topic] = json.dumps(identity | entity.config)
    return payloads


def _entities(address: Address) -> list[_Entity]:
    status_topic = address.topic("status")
    verdict: dict[str, object] = {
        "state_topic": address.topic("verdict"),
        "event_types": get_args(Outcome),
        "value_template": "{{ {'event_type': value_json.verdict, 'kind': value_json.kind,"
        " 'claim': value_json.claim, 'log10_lr': value_json.log10_lr} | to_json }}",
    }
    online: dict[str, object] = {
        "state_topic": status_topic,
        "device_class": "connectivity",
        "value_template": "{{ 'ON' if value_json.online else 'OFF' }}",
    }
    state: dict[str, object] = {"state_topic": status_topic, "value_template": "{{ value_json.state }}"}
    backlog: dict[str, object] = {
        "state_topic": status_topic,
        "state_class": "measurement",
        "value_template": "{{ value_json.backlog }}",
    }
    return [
        _Entity("event", "verdict", verdict),
        _Entity("binary_sensor", "online", online),
        _Entity("sensor", "state", state),
        _Entity("sensor", "backlog", backlog),
    ]
