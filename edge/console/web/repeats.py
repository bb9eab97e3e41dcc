"""A form that is sent twice, because its first answer was slow or got lost, takes effect once."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from starlette.datastructures import FormData
from starlette.responses import Response

REMEMBERED = 1000


@dataclass
class _Attempt:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    answer: Response | None = None


class Repeats:
    def __init__(self) -> None:
        self._attempts = OrderedDict[bytes, _Attempt]()

    async def once(self, sender: str, form: FormData, act: Callable[[], Awaitable[Response]]) -> Response:
        """Act, unless the same form from the same loading of a page has succeeded. Then give that answer again."""
        if not form.get("page_id"):
            return await act()
        content = [
            (name, value if isinstance(value, str) else (value.filename, value.size))
            for name, value in form.multi_items()
            if name != "csrf"
        ]
        key = hashlib.sha256(ascii((sender, content)).encode()).digest()
        attempt = self._attempts.setdefault(key, _Attempt())
        if len(self._attempts) > REMEMBERED:
            self._attempts.popitem(last=False)
        async with attempt.lock:
            answer = attempt.answer or await act()
            if answer.status_code < 400:
                attempt.answer = answer
            return answer
