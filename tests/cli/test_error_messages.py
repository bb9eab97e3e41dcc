"""The pages of errors quote messages in their headings, with the parts that vary in italics."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["errors.md", "console-errors.md"]
VARIES = "\0"


def headings_of(page):
    return re.findall(r"^### (.+)$", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.MULTILINE)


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
    for file in [*(ROOT / "edge").rglob("*.js"), *(ROOT / "edge").rglob("*.html")]:
        texts.add(re.sub(r"\$\{.*?\}", VARIES, file.read_text(encoding="utf-8")))
    return texts


@pytest.mark.parametrize("page", PAGES)
def test_the_page_quotes_messages(page):
    assert headings_of(page)


@pytest.mark.parametrize("heading", [heading for page in PAGES for heading in headings_of(page)])
def test_a_quoted_message_is_in_the_source(heading):
    quoted = re.sub(r"\*[^*]+\*", VARIES, heading)
    assert any(quoted in text for text in texts_in_source())
