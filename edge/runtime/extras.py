"""Commands and settings that need an optional part of the installation."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import InkgateError


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an InkgateError that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InkgateError(f"{error.name} is not installed: this needs inkgate[{extra}]") from None
