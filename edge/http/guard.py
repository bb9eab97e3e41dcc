"""What is checked of every request before anything of its body is read: the token, the rate and the size."""

import hmac
import math
import re
import stat
import time
from pathlib import Path

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from edge.config import HttpConfig
from edge.errors import InkgateError
from edge.http.refusals import Refusal

SHORTEST_TOKEN = 32  # characters
TOKEN = re.compile(rf"[A-Za-z0-9._~+/=-]{{{SHORTEST_TOKEN},}}".encode())


def read_tokens(path: Path) -> list[bytes]:
    """Read a token from each line. There may be several, so that one can be replaced without a gap.

    Raises InkgateError for a weak token, or a file that other users may open.
    """
    how = f"Make one with: openssl rand -hex 32 > {path}"
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        is_public = path.stat().st_mode & stat.S_IRWXO
    except OSError as error:
        raise InkgateError(f"Cannot read the token file {path}: {error.strerror}. {how}") from error
    tokens = [line.strip().encode() for line in lines if line.strip()]
    if not tokens or not all(TOKEN.fullmatch(token) for token in tokens):
        raise InkgateError(f"Each line of {path} must be a token of {SHORTEST_TOKEN} or more letters and digits. {how}")
    if is_public:
        raise InkgateError(f"Every user of this machine may open {path}. Run: chmod o= {path}")
    return tokens


def too_large(config: HttpConfig) -> Refusal:
    """The refusal of a body over the desk's limit."""
    return Refusal("too_large", f"The body is larger than {config.largest_mb} MB, this desk's http.largest_mb")


class RateLimit:
    """Allows a minute's requests at once, and after that one whenever its share of a minute has passed."""

    def __init__(self, per_minute: int) -> None:
        self._most = per_minute
        self._per_second = per_minute / 60
        self._allowed = float(per_minute)
        self._counted_at = time.monotonic()

    def take(self) -> None:
        """Count a request, or raise Refusal."""
        now = time.monotonic()
        self._allowed = min(self._most, self._allowed + (now - self._counted_at) * self._per_second)
        self._counted_at = now
        if self._allowed < 1:
            wait_s = math.ceil((1 - self._allowed) / self._per_second)
            raise Refusal("too_many", f"The limit is {self._most} requests a minute", {"Retry-After": str(wait_s)})
        self._allowed -= 1


class Guard:
    """Wraps the whole application, so that no path can be left open by mistake."""

    def __init__(self, app: ASGIApp, config: HttpConfig) -> None:
        self._app = app
        self._config = config
        self._tokens = read_tokens(config.token_file)
        self._rate = RateLimit(config.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse the request, or pass it on."""
        headers = Headers(scope=scope)
        try:
            self._require_token(headers.get("authorization", ""))
            self._rate.take()  # after the token, so that a stranger cannot use up the caller's share
            if int(headers.get("content-length", 0)) > self._config.largest_bytes:
                raise too_large(self._config)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _require_token(self, authorization: str) -> None:
        scheme, _, given = authorization.encode("latin-1").partition(b" ")
        is_known = any(hmac.compare_digest(given.strip(), token) for token in self._tokens)
        if scheme.lower() != b"bearer" or not is_known:
            raise Refusal("unauthorized", "Send `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})
