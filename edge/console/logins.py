"""Logins, their roles and sessions, and the limit on attempts."""

import hashlib
import re
import secrets
import threading
import time
import unicodedata
from functools import cache
from typing import Literal, NamedTuple, get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from edge.console.store import Store
from edge.errors import InkgateError

Role = Literal["viewer", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)

SHORTEST_PASSWORD = 12
IDLE_S, LONGEST_SESSION_S = 12 * 3600, 30 * 86400
ATTEMPTS_WINDOW_S = 900
# By name alone the limit is high, or anyone could lock the duty officer out.
ATTEMPTS = {"name and address": 5, "address": 30, "name": 100}

_hasher = PasswordHasher(time_cost=2, memory_cost=19456, parallelism=1)  # argon2id


class TooManyAttempts(InkgateError):
    pass


class Login(NamedTuple):
    name: str
    role: Role
    csrf: str = ""
    ends: float = 0
    """When its session ends, even in use."""

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def new_password() -> str:
    return secrets.token_urlsafe(12)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= 500:
        raise InkgateError(f"A password needs {SHORTEST_PASSWORD} to 500 characters")
    return _hasher.hash(unicodedata.normalize("NFC", password))


@cache
def _decoy() -> str:
    """Checked for a name that does not exist, so that the answer takes as long."""
    return _hash(new_password())


class Logins:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._attempts: dict[tuple[str, str], list[float]] = {}
        self._one_at_a_time = threading.Lock()

    def all(self) -> list[Login]:
        return [Login(*row) for row in self.store.rows("SELECT name, role FROM logins ORDER BY name")]

    def is_admin(self, name: str) -> bool:
        return bool(self.store.value("SELECT 1 FROM logins WHERE name = ? AND role = 'admin'", name))

    def add(self, name: str, role: Role, password: str, by: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}", name) or name.lower() in ("local", "console"):
            raise InkgateError("A login is up to 64 letters, digits and . _ @ -, and neither 'local' nor 'console'")
        digest = _hash(password)
        with self.store.transaction():
            if not self.store.rows("INSERT OR IGNORE INTO logins VALUES (?, ?, ?) RETURNING name", name, role, digest):
                raise InkgateError(f"There is a login {name} already")
            self.store.audit("add login", by, login=name, role=role)

    def _change(self, statement: str, name: str, *values: object) -> None:
        if not self.store.rows(f"{statement} WHERE name = ? RETURNING name", *values, name):
            raise InkgateError(f"There is no login {name}")

    def _keep_an_admin(self, name: str) -> None:
        if self.store.value("SELECT count(*) = 1 AND max(name = ?) FROM logins WHERE role = 'admin'", name):
            raise InkgateError(f"{name} is the only admin")

    def set_password(self, name: str, password: str, by: str) -> None:
        """Ends the login's sessions."""
        digest = _hash(password)
        with self.store.transaction():
            self._change("UPDATE logins SET hash = ?", name, digest)
            self.store.rows("DELETE FROM sessions WHERE login = ? COLLATE NOCASE", name)
            self.store.audit("set password", by, login=name)

    def set_role(self, name: str, role: Role, by: str) -> None:
        with self.store.transaction():
            if role != "admin":
                self._keep_an_admin(name)
            self._change("UPDATE logins SET role = ?", name, role)
            self.store.audit("set role", by, login=name, role=role)

    def remove(self, name: str, by: str) -> None:
        with self.store.transaction():
            self._keep_an_admin(name)
            self._change("DELETE FROM logins", name)
            self.store.audit("remove login", by, login=name)

    def verify(self, name: str, password: str, address: str) -> str:
        """The login's name as it is stored. Raises InkgateError for a wrong name or password."""
        name, now = name.strip()[:100], time.monotonic()
        row = self.store.row("SELECT name, hash FROM logins WHERE name = ?", name)
        # Attempts count against one password, so a new one lifts the lockout, also if another process sets it.
        target = f"{name.lower()} {row['hash'] if row else ''}"
        keys = {"name and address": f"{target} {address}", "address": address, "name": target}
        with self._one_at_a_time:
            self._attempts = {k: times for k, times in self._attempts.items() if times[-1] > now - ATTEMPTS_WINDOW_S}
            recent = {k: [t for t in self._attempts.get(k, ()) if t > now - ATTEMPTS_WINDOW_S] for k in keys.items()}
            if any(len(times) >= ATTEMPTS[limit] for (limit, _), times in recent.items()):
                raise TooManyAttempts("Too many failed attempts. Wait 15 minutes, or ask for a new password.")
            try:
                _hasher.verify(row["hash"] if row else _decoy(), unicodedata.normalize("NFC", password))
            except VerificationError:
                self._attempts |= {key: [*times, now] for key, times in recent.items()}
                # A name that is nobody's may well be a password typed into the wrong field.
                self.store.audit("failed login", row["name"] if row else "(no such login)", address=address)
                raise InkgateError("Wrong name or password") from None
            self._attempts.pop(("name and address", keys["name and address"]), None)
        return str(row["name"])

    def start_session(self, name: str, address: str) -> str:
        """Returns the token for the cookie. Only its hash is stored."""
        token, now = secrets.token_urlsafe(32), time.time()
        with self.store.transaction():
            self.store.rows("DELETE FROM sessions WHERE seen < ?", now - IDLE_S)
            self.store.rows(
                "INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", _digest(token), name, secrets.token_urlsafe(24), now, now
            )
            self.store.audit("login", name, address=address)
        return token

    def session(self, token: str) -> Login | None:
        now, digest = time.time(), _digest(token)
        row = self.store.row(
            """SELECT name, role, csrf, seen, started FROM sessions JOIN logins ON name = login
               WHERE digest = ? AND seen > ? AND started > ?""",
            *(digest, now - IDLE_S, now - LONGEST_SESSION_S),
        )
        if row and row["seen"] < now - 600:
            self.store.rows("UPDATE sessions SET seen = ? WHERE digest = ?", now, digest)
        return Login(row["name"], row["role"], row["csrf"], row["started"] + LONGEST_SESSION_S) if row else None

    def end_session(self, token: str) -> None:
        self.store.rows("DELETE FROM sessions WHERE digest = ?", _digest(token))
