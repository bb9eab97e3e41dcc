"""How a console proves itself on a broker that anybody may use: it shares a key with its desks.

What the console tells a desk, and the images that a desk sends, travel under ChaCha20-Poly1305. The topic and a
challenge from the desk's status are authenticated with each message, so a recorded one is of no use elsewhere or later.
"""

import os
import secrets
import stat
import tempfile
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from edge.errors import InkgateError
from edge.mqtt.messages import Sealed, new_id
from edge.store.files import sync

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

KEY_BYTES = 32
NONCE_BYTES = 12
CHALLENGE_LIFE_S = 600
"""After this long a desk picks another challenge."""


class Unproven(InkgateError):
    """A message was not sealed with this key."""


def as_sealed(payload: bytes) -> Sealed | None:
    """The payload as a sealed envelope, or None if it is not one."""
    try:
        return Sealed.model_validate_json(payload)
    except ValidationError:
        return None


def _associated_data(topic: str, challenge: str) -> bytes:
    return f"{topic} {challenge}".encode()


class ConsoleKey:
    """The key in a file. It is read on first use, because a desk may start before the console has made it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        """Make the file unless it is there, and check that it is usable."""
        try:
            if not self.path.exists():
                self._write_random_key()
        except OSError as error:
            raise InkgateError(
                f"Cannot create the console key {self.path} ({error.strerror}): name another file as mqtt.console_key"
            ) from error
        self.read()

    def _write_random_key(self) -> None:
        """Link a finished file into place, so that nobody reads half a key and the first of two writers wins."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self.path.parent) as draft:  # for its owner alone
            print(secrets.token_hex(KEY_BYTES), file=draft, flush=True)
            sync(Path(draft.name))
            with suppress(FileExistsError):
                os.link(draft.name, self.path)

    def read(self) -> bytes:
        """The key's bytes. Raises Unproven if the file is missing, malformed, or open to every user."""
        try:
            key = bytes.fromhex(self.path.read_text(encoding="utf-8-sig"))
            if self.path.stat().st_mode & stat.S_IRWXO:
                raise Unproven(f"Every user may open the console key. Run: chmod o= {self.path}")
        except OSError as error:
            raise Unproven(f"Cannot read the console key {self.path}: {error.strerror}") from error
        except ValueError:
            key = b""
        if len(key) != KEY_BYTES:
            raise Unproven(f"{self.path} is not a console key, which has {2 * KEY_BYTES} hexadecimal digits")
        return key

    @cached_property
    def _cipher(self) -> ChaCha20Poly1305:
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305  # most desks never need it

        return ChaCha20Poly1305(self.read())

    def seal(self, topic: str, message: BaseModel, challenge: str = "") -> Sealed:
        """Encrypt a message for this topic and challenge. Raises Unproven if the key cannot be read."""
        nonce = secrets.token_bytes(NONCE_BYTES)
        plain = message.model_dump_json().encode()
        data = self._cipher.encrypt(nonce, plain, _associated_data(topic, challenge))
        return Sealed(type="sealed", challenge=challenge, nonce=nonce, data=data)

    def open(self, topic: str, sealed: Sealed) -> bytes:
        """The message inside, as JSON. Raises Unproven."""
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher.decrypt(sealed.nonce, sealed.data, _associated_data(topic, sealed.challenge))
        except InvalidTag, ValueError:
            raise Unproven(f"A message was sealed with another key than {self.path}") from None


class Challenges:
    """A desk's check that each message comes from the console, was made for this connection, and counts once."""

    def __init__(self, key: ConsoleKey) -> None:
        self._key = key
        self.restart()

    def restart(self) -> None:
        """Refuse all that was sealed until now."""
        self._current = new_id()
        self._renew_at = time.monotonic() + CHALLENGE_LIFE_S
        self._used_nonces = {self._current: set[bytes]()}

    def current(self) -> str:
        """The challenge to publish. It is renewed now and then, so that the list of used nonces stays short."""
        if time.monotonic() >= self._renew_at:
            previous = {self._current: self._used_nonces[self._current]}
            self.restart()
            self._used_nonces |= previous  # answers to it may be under way
        return self._current

    def open(self, topic: str, sealed: Sealed) -> bytes | None:
        """The message inside, or None if it is old or a repeat. Raises Unproven if it is not the console's."""
        used = self._used_nonces.get(sealed.challenge)
        if used is None or sealed.nonce in used:
            return None
        message = self._key.open(topic, sealed)
        used.add(sealed.nonce)
        return message
