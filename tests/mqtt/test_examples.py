"""The example payloads in docs/mqtt.md, against the message models."""

import json
import re
from pathlib import Path

import pytest

from edge.mqtt.home_assistant import discovery
from edge.mqtt.messages import SCHEMAS
from edge.mqtt.topics import FOR_DASHBOARDS, FROM_DESK, TO_DESK, Address

PAGE = (Path(__file__).parents[2] / "docs/mqtt.md").read_text()
TOPICS = PAGE.partition("\n## Topics\n")[2].partition("\n## ")[0]


def examples():
    """Each JSON block under Topics, with the name of the schema that was last linked before it."""
    for block in re.finditer(r"(?s)```json\n(.*?)```", TOPICS):
        linked = re.findall(r"\(schemas/(.+?)\.json\)", TOPICS[: block.start()])
        yield pytest.param(linked[-1], block[1], id=linked[-1])


def assert_within(example, published):
    """The example may leave keys out, but has none that the model would drop and no value that it would change."""
    if isinstance(example, dict):
        assert example.keys() <= published.keys()
        for key, value in example.items():
            assert_within(value, published[key])
    elif isinstance(example, list):
        for item, published_item in zip(example, published, strict=True):
            assert_within(item, published_item)
    else:
        assert example == published


@pytest.mark.parametrize(("schema", "example"), list(examples()))
def test_an_example_is_what_its_model_would_publish(schema, example):
    message = SCHEMAS[schema].model_validate_json(example)
    assert_within(json.loads(example), json.loads(message.model_dump_json()))


def test_every_message_has_an_example():
    assert {example.id for example in examples()} == SCHEMAS.keys()


@pytest.mark.parametrize("leaf", sorted({*FROM_DESK, *TO_DESK, *FOR_DASHBOARDS, "probe"}))
def test_every_topic_has_a_heading_with_an_example(leaf):
    heading = f"\n### `{leaf.replace('+', 'X')}`\n"
    section = TOPICS.partition(heading)[2].partition("\n### ")[0]
    assert "```" in section


def test_the_home_assistant_example_is_what_a_desk_publishes():
    section = PAGE.partition("\n### Home Assistant\n")[2]
    topic = re.search(r"`(homeassistant/.+?)`", section)[1]
    example = re.search(r"(?s)```json\n(.*?)```", section)[1]
    assert json.loads(example) == json.loads(discovery(Address("north", "front"))[topic])
