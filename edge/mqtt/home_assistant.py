"""Discovery messages, with which Home Assistant shows a desk as a device."""

import json
from typing import get_args

from edge.mqtt.topics import Address
from edge.verdict import Outcome


def discovery(address: Address) -> dict[str, str]:
    """Payloads to retain, by topic."""
    node, status = address.discovery_node, address.topic("status")
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("event", "verdict"): {
            "state_topic": address.topic("verdict"),
            "event_types": get_args(Outcome),
            "value_template": "{{ {'event_type': value_json.verdict, 'kind': value_json.kind,"
            " 'claim': value_json.claim, 'log10_lr': value_json.log10_lr} | to_json }}",
        },
        ("binary_sensor", "online"): {
            "state_topic": status,
            "device_class": "connectivity",
            "value_template": "{{ 'ON' if value_json.online else 'OFF' }}",
        },
        ("sensor", "state"): {"state_topic": status, "value_template": "{{ value_json.state }}"},
        ("sensor", "backlog"): {
            "state_topic": status,
            "state_class": "measurement",
            "value_template": "{{ value_json.backlog }}",
        },
    }
    device = {"identifiers": [node], "name": f"Inkgate {address}"}
    return {
        f"homeassistant/{component}/{node}/{name}/config": json.dumps(
            {"name": name.title(), "unique_id": f"{node}_{name}", "device": device, **config}
        )
        for (component, name), config in entities.items()
    }
