"""One page of a long list, with the count of all and the way on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi.datastructures import URL

PAGE_SIZE = 100  # rows


@dataclass(frozen=True)
class Paging:
    """Which rows of a list are shown. `url` is the address of the page that shows them."""

    url: URL
    key: str
    """The query parameter that holds this list's page number."""
    asked: int
    total: int
    size: int = PAGE_SIZE

    @property
    def number(self) -> int:
        """The page that is shown, from 1. A list that has shrunk shows its last."""
        last = max(1, math.ceil(self.total / self.size))
        return min(self.asked, last)

    @property
    def offset(self) -> int:
        """How many rows come before this page."""
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        """How many rows come before the next page."""
        return min(self.offset + self.size, self.total)

    def of[Row](self, rows: Sequence[Row]) -> Sequence[Row]:
        """This page's share of the whole list."""
        return rows[self.offset : self.end]

    def link(self, step: int) -> str:
        """The address of the page that lies `step` pages on, with the rest of the query kept."""
        other_page = self.url.include_query_params(**{self.key: self.number + step})
        return f"?{other_page.query}"
