"""The topic tree, and who may do what in it."""

import hashlib
import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

ROOT = "inkgate/v1"
LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,27}")  # two of them fit a certificate's common name

FROM_DESK = ("verdict", "evidence", "ledger", "status", "health", "response/+")
"""The leaves that a desk publishes on. A leaf is the part of a topic that follows the desk's name."""
TO_DESK = ("receipt", "people", "request/+")
"""The leaves that a desk subscribes to."""
FOR_CLERKS = ("request/scan", "request/claim")
"""What programs other than the console may ask of a desk."""
FOR_DASHBOARDS = ("verdict", "status", "health", "alert")
"""What programs other than the console may read."""


def label(text: str) -> str:
    """Return the text if it may name a site or a desk. Raises ValueError if not."""
    if not LABEL.fullmatch(text):
        raise ValueError(f"{text!r} must be 1 to 28 letters, digits, '-' or '_', starting with a letter or digit")
    return text


Label = Annotated[str, AfterValidator(label)]


class Address(NamedTuple):
    """Where a desk is in the topic tree."""

    site: str
    desk: str

    def topic(self, leaf: str) -> str:
        """The full name of one of the desk's topics, such as `verdict` or `request/scan`."""
        return f"{ROOT}/{self.site}/{self.desk}/{leaf}"

    @property
    def discovery_node(self) -> str:
        """The desk's id in Home Assistant. It is a hash: joining the two names could make two desks alike."""
        return "inkgate_" + hashlib.sha256(str(self).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.site}/{self.desk}"


EVERY_DESK = Address("+", "+")


def split(topic: str) -> tuple[Address, str]:
    """Take a topic apart into its desk and its leaf. Raises ValueError for one that no desk could have."""
    site, desk, leaf = topic.removeprefix(f"{ROOT}/").split("/", 2)
    return Address(label(site), label(desk)), leaf
