"""Names of people, accounts and banknote values."""

import unicodedata

from edge.errors import Refused

LONGEST = 200


def tidy(name: str) -> str:
    """One spelling for a name, however it was typed."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def checked(name: str) -> str:
    name = tidy(name)
    if not name:
        raise Refused("The name is empty")
    if len(name) > LONGEST:
        raise Refused(f"The name is longer than {LONGEST} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise Refused(f"The name {name!r} holds a control character")
    return name
