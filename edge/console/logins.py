"""Logins, their roles and sessions, and the limit on attempts."""

import hashlib
import re
import secrets
import threading
import time
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple, get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from edge.console.store import Store
from edge.errors import InkgateError

Role = Literal["viewer", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

LOGIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
RESERVED_NAMES = ("local", "console")  # ledgers give these as the authors of what no login did
LONGEST_TYPED_NAME = 100  # characters; the rest of what is typed into the login form is ignored
SHORTEST_PASSWORD = 12  # characters
LONGEST_PASSWORD = 500
NEW_PASSWORD_BYTES = 12  # of randomness, like the next two
SESSION_TOKEN_BYTES = 32
CSRF_TOKEN_BYTES = 24

LONGEST_IDLE_S = 12 * 3600
LONGEST_SESSION_S = 30 * 86400
NOTE_USE_EVERY_S = 600  # or each request would write to the disk

ATTEMPTS_WINDOW_S = 900
MOST_FAILURES_OF_NAME_AND_ADDRESS = 5
MOST_FAILURES_OF_ADDRESS = 30
MOST_FAILURES_OF_NAME = 100  # high, or anyone could lock the duty officer out

_hasher = PasswordHasher(time_cost=2, memory_cost=19456, parallelism=1)  # argon2id, with 19 MiB


class TooManyAttempts(InkgateError):
    """Too many wrong passwords were given lately, so this one was not checked."""


class Login(NamedTuple):
    """Who is using the console. `csrf` and `ends` are set only for a session."""

    name: str
    role: Role
    csrf: str = ""
    """The token that each of the session's forms must carry."""
    ends: float = 0
    """When the session ends even if it is in use, in Unix time."""

    def may(self, role: Role) -> bool:
        """Whether this login has the role, or a higher one."""
        return ROLES.index(self.role) >= ROLES.index(role)


def new_password() -> str:
    """A random password that is long enough."""
    return secrets.token_urlsafe(NEW_PASSWORD_BYTES)


def new_csrf_token() -> str:
    """A random token, by which a form shows that it came from one of the console's own pages."""
    return secrets.token_urlsafe(CSRF_TOKEN_BYTES)


def _token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _password_hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InkgateError(f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    return _hasher.hash(unicodedata.normalize("NFC", password))


@cache
def _decoy_hash() -> str:
    """Checked for a name that does not exist, so that the answer takes as long."""
    return _password_hash(new_password())


class _AttemptLimit(NamedTuple):
    """How many failures are allowed for a target from an address. None stands for any."""

    target: str | None
    address: str | None
    most: int


class _FailedAttempts:
    """When recent attempts failed, under each limit. A restart forgets them."""

    def __init__(self) -> None:
        self._times: dict[_AttemptLimit, list[float]] = {}

    def exceed_any(self, limits: Sequence[_AttemptLimit]) -> bool:
        self._forget_old()
        return any(len(self._times.get(limit, ())) >= limit.most for limit in limits)

    def add(self, limits: Sequence[_AttemptLimit]) -> None:
        for limit in limits:
            self._times.setdefault(limit, []).append(time.monotonic())

    def clear(self, limit: _AttemptLimit) -> None:
        self._times.pop(limit, None)

    def _forget_old(self) -> None:
        earliest = time.monotonic() - ATTEMPTS_WINDOW_S
        for limit, times in list(self._times.items()):
            times[:] = [moment for moment in times if moment > earliest]
            if not times:
                del self._times[limit]


class Logins:
    """The store of logins and their sessions. Names ignore the case of letters; `by` goes into the audit trail."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._failures = _FailedAttempts()
        self._one_at_a_time = threading.Lock()

    def all(self) -> list[Login]:
        """Every login, by name."""
        rows = self._store.rows("SELECT name, role FROM logins ORDER BY name")
        return [Login(row["name"], row["role"]) for row in rows]

    def is_admin(self, name: str) -> bool:
        """Whether there is such a login, and it is an admin."""
        return bool(self._store.value("SELECT 1 FROM logins WHERE name = ? AND role = 'admin'", name))

    def add(self, name: str, role: Role, password: str, by: str) -> None:
        """Make a login. Raises InkgateError if the name is taken, or it or the password is not allowed."""
        if not LOGIN_NAME.fullmatch(name) or name.lower() in RESERVED_NAMES:
            raise InkgateError("A login is up to 64 letters, digits and . _ @ -, and neither 'local' nor 'console'")
        password_hash = _password_hash(password)
        with self._store.transaction():
            insert = "INSERT OR IGNORE INTO logins VALUES (?, ?, ?) RETURNING name"
            if not self._store.rows(insert, name, role, password_hash):
                raise InkgateError(f"There is a login {name} already")
            self._store.audit("add login", by, login=name, role=role)

    def set_password(self, name: str, password: str, by: str) -> None:
        """Give a login a new password, and end its sessions."""
        password_hash = _password_hash(password)
        with self._store.transaction():
            self._require(name)
            self._store.rows("UPDATE logins SET hash = ? WHERE name = ?", password_hash, name)
            self._store.rows("DELETE FROM sessions WHERE login = ? COLLATE NOCASE", name)
            self._store.audit("set password", by, login=name)

    def set_role(self, name: str, role: Role, by: str) -> None:
        """Change a login's role. Raises InkgateError if that would leave no admin."""
        with self._store.transaction():
            self._require(name)
            if role != "admin":
                self._refuse_for_only_admin(name)
            self._store.rows("UPDATE logins SET role = ? WHERE name = ?", role, name)
            self._store.audit("set role", by, login=name, role=role)

    def remove(self, name: str, by: str) -> None:
        """Remove a login with its sessions. Raises InkgateError if that would leave no admin."""
        with self._store.transaction():
            self._require(name)
            self._refuse_for_only_admin(name)
            self._store.rows("DELETE FROM logins WHERE name = ?", name)
            self._store.audit("remove login", by, login=name)

    def _require(self, name: str) -> None:
        if not self._store.value("SELECT 1 FROM logins WHERE name = ?", name):
            raise InkgateError(f"There is no login {name}")

    def _refuse_for_only_admin(self, name: str) -> None:
        admins = self._store.value("SELECT count(*) FROM logins WHERE role = 'admin'")
        if admins == 1 and self.is_admin(name):
            raise InkgateError(f"{name} is the only admin")

    def verify(self, name: str, password: str, address: str) -> str:
        """Check a password that came from this network address. Returns the login's name as it is stored.

        Raises InkgateError for a wrong name or password, and TooManyAttempts after too many of those.
        """
        name = name.strip()[:LONGEST_TYPED_NAME]
        row = self._store.row("SELECT name, hash FROM logins WHERE name = ?", name)
        stored_hash = row["hash"] if row else ""
        # Attempts count against one password, so a new one lifts the lockout, also if another process sets it.
        target = f"{name.lower()} {stored_hash}"
        own_limit = _AttemptLimit(target, address, MOST_FAILURES_OF_NAME_AND_ADDRESS)
        limits = [
            own_limit,
            _AttemptLimit(None, address, MOST_FAILURES_OF_ADDRESS),
            _AttemptLimit(target, None, MOST_FAILURES_OF_NAME),
        ]
        with self._one_at_a_time:
            if self._failures.exceed_any(limits):
                raise TooManyAttempts("Too many failed attempts. Wait 15 minutes, or ask for a new password.")
            try:
                _hasher.verify(stored_hash or _decoy_hash(), unicodedata.normalize("NFC", password))
            except VerificationError:
                self._failures.add(limits)
                # A name that is nobody's may well be a password typed into the wrong field.
                self._store.audit("failed login", row["name"] if row else "(no such login)", address=address)
                raise InkgateError("Wrong name or password") from None
            self._failures.clear(own_limit)
        return str(row["name"])

    def start_session(self, name: str, address: str) -> str:
        """Log a verified name in. Returns the token for its cookie, of which only a hash is stored."""
        token = secrets.token_urlsafe(SESSION_TOKEN_BYTES)
        now = time.time()
        with self._store.transaction():
            self._store.rows("DELETE FROM sessions WHERE seen < ?", now - LONGEST_IDLE_S)
            insert = "INSERT INTO sessions (digest, login, csrf, started, seen) VALUES (?, ?, ?, ?, ?)"
            self._store.rows(insert, _token_digest(token), name, new_csrf_token(), now, now)
            self._store.audit("login", name, address=address)
        return token

    def session(self, token: str) -> Login | None:
        """The login whose session has this token, or None if that has ended. It counts as a use of the session."""
        now = time.time()
        digest = _token_digest(token)
        select = """SELECT name, role, csrf, seen, started FROM sessions JOIN logins ON name = login
            WHERE digest = ? AND seen > ? AND started > ?"""
        row = self._store.row(select, digest, now - LONGEST_IDLE_S, now - LONGEST_SESSION_S)
        if not row:
            return None
        if row["seen"] < now - NOTE_USE_EVERY_S:
            self._store.rows("UPDATE sessions SET seen = ? WHERE digest = ?", now, digest)
        return Login(row["name"], row["role"], row["csrf"], ends=row["started"] + LONGEST_SESSION_S)

    def end_session(self, token: str) -> None:
        """Log out the session that has this token."""
        self._store.rows("DELETE FROM sessions WHERE digest = ?", _token_digest(token))
