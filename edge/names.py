"""Names of people, accounts and banknote values."""

import unicodedata

from edge.errors import Refused

LONGEST = 200  # characters
FORBIDDEN_CATEGORIES = ("Cc", "Cs")  # Unicode's control characters, and the surrogates that stand for bad bytes


def tidy(name: str) -> str:
    """Return the one spelling of a name, however it was typed: single spaces, and accents in composed form."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def as_utf8(text: str) -> str:
    """Return a file's name or an argument with `?` for each byte that is not UTF-8, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def checked(name: str) -> str:
    """Return the tidied name. Raises Refused if it is empty, too long or holds a control character."""
    name = tidy(name)
    if not name:
        raise Refused("The name is empty")
    if len(name) > LONGEST:
        raise Refused(f"The name is longer than {LONGEST} characters")
    if any(unicodedata.category(character) in FORBIDDEN_CATEGORIES for character in name):
        raise Refused(f"The name {name!r} holds a control character")
    return name
