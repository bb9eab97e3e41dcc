"""A form that is sent twice, because its first answer was slow or got lost, takes effect once."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from fastapi import Response
from fastapi.datastructures import FormData

REMEMBERED = 1000  # forms


@dataclass
class _Attempt:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    answer: Response | None = None


class Repeats:
    """Remembers the answers to the latest forms. Only the web server's event loop uses it."""

    def __init__(self) -> None:
        self._attempts: OrderedDict[bytes, _Attempt] = OrderedDict()

    async def once(self, sender: str, form: FormData, act: Callable[[], Awaitable[Response]]) -> Response:
        """Act, unless the same form from the same loading of a page has succeeded. Then give that answer again."""
        if not form.get("page_id"):  # the page's script adds it, except to what may be repeated
            return await act()
        attempt = self._attempts.setdefault(_fingerprint(sender, form), _Attempt())
        if len(self._attempts) > REMEMBERED:
            self._attempts.popitem(last=False)
        async with attempt.lock:
            answer = attempt.answer or await act()
            if answer.status_code < 400:
                attempt.answer = answer
            return answer


def _fingerprint(sender: str, form: FormData) -> bytes:
    """It leaves out the CSRF token, which a new login changes between two tries. A file counts by name and size."""
    content: list[object] = [sender]
    for name, value in form.multi_items():
        if name != "csrf":
            content.append([name, value] if isinstance(value, str) else [name, value.filename, value.size])
    return hashlib.sha256(ascii(content).encode()).digest()
