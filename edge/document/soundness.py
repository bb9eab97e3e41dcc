"""Tell a fault of the desk from a fault of the scan. A good scan must never be called unreadable."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import DeskFault, InkgateError
from edge.inference import CHECKSUMS, read_shipped


def check_models() -> None:
    """Read every shipped model and table afresh. Raises DeskFault for the first that is damaged or missing."""
    try:
        lines = CHECKSUMS.read_text(errors="replace").splitlines()
    except OSError as error:
        raise DeskFault(f"Cannot read {CHECKSUMS} ({error.strerror}): install Inkgate again") from error
    for line in lines:
        read_shipped(line.partition("  ")[2])


@contextmanager
def desk_faults() -> Iterator[None]:
    """Turn an error into DeskFault if the database or the installation is to blame. Others pass as they are."""
    try:
        yield
    except InkgateError, MemoryError:
        raise
    except sqlite3.Error as error:
        raise DeskFault(f"Cannot use the database ({error}): run `inkgate doctor`") from error
    except (ImportError, FileNotFoundError, PermissionError) as error:  # the decoder reports the scan's own file
        raise DeskFault(f"One of the desk's own files cannot be read ({error}): run `inkgate doctor`") from error
    except Exception:
        check_models()
        raise
