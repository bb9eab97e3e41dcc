"""The topic tree, and who may do what in it."""

import hashlib
import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

ROOT = "inkgate/v1"
LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,27}")  # two of them fit a certificate's common name

FROM_DESK = ("verdict", "evidence", "ledger", "status", "health", "response/+")
TO_DESK = ("receipt", "people", "request/+")
FOR_CLERKS = ("request/scan", "request/claim")
"""What programs other than the console may ask of a desk."""
FOR_DASHBOARDS = ("verdict", "status", "health", "alert")


def label(text: str) -> str:
    if not LABEL.fullmatch(text):
        raise ValueError(f"{text!r} must be 1 to 28 letters, digits, '-' or '_', starting with a letter or digit")
    return text


Label = Annotated[str, AfterValidator(label)]


class Address(NamedTuple):
    site: str
    desk: str

    def topic(self, leaf: str) -> str:
        return f"{ROOT}/{self.site}/{self.desk}/{leaf}"

    @property
    def discovery_node(self) -> str:
        """Home Assistant allows one topic level for both names, and joining them could make two desks alike."""
        return "inkgate_" + hashlib.sha256(str(self).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.site}/{self.desk}"


EVERY_DESK = Address("+", "+")


def split(topic: str) -> tuple[Address, str]:
    """The desk and the leaf. Raises ValueError for a topic that no desk could have."""
    site, desk, leaf = topic.removeprefix(f"{ROOT}/").split("/", 2)
    return Address(label(site), label(desk)), leaf
