"""docs/errors.md quotes messages in its headings, with the parts that vary in italics."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEADINGS = re.findall(r"^### (.+)$", (ROOT / "docs/errors.md").read_text(encoding="utf-8"), re.MULTILINE)
VARIES = "\0"


def template_of(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(template_of(part) or VARIES for part in node.values)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return ""


@cache
def texts_in_source():
    texts = set()
    for file in (ROOT / "edge").rglob("*.py"):
        texts.update(template_of(node) for node in ast.walk(ast.parse(file.read_bytes())))
    return texts


def test_the_page_quotes_messages():
    assert HEADINGS


@pytest.mark.parametrize("heading", HEADINGS)
def test_a_quoted_message_is_in_the_source(heading):
    quoted = re.sub(r"\*[^*]+\*", VARIES, heading)
    assert any(quoted in text for text in texts_in_source())
