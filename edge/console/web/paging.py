"""One page of a long list, with the count of all and the way on."""

from dataclasses import dataclass

from starlette.datastructures import URL, QueryParams

from edge.errors import InkgateError

PAGE_SIZE = 100


@dataclass(frozen=True)
class Paging:
    url: URL
    key: str
    """The query parameter that holds this list's page number."""
    total: int
    size: int = PAGE_SIZE

    def __post_init__(self) -> None:
        if not self._asked.isdecimal() or len(self._asked) > 12:
            raise InkgateError("A page's number is a whole number from 1 up")

    @property
    def _asked(self) -> str:
        return QueryParams(self.url.query).get(self.key) or "1"

    @property
    def number(self) -> int:
        """A list that has shrunk shows its last page."""
        return max(1, min(int(self._asked), -(-self.total // self.size)))

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.offset + self.size, self.total)

    def link(self, step: int) -> str:
        return f"?{self.url.include_query_params(**{self.key: self.number + step}).query}"
