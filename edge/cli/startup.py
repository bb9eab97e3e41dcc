"""How a command sets up its process, and how it leaves it."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


def configure_libraries() -> None:
    """Set the environment variables that libraries read when they are first imported."""
    # Work is spread over pages, so numpy's and OpenCV's own threads would only contend.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # Otherwise pydantic reads the metadata of every installed package, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def print_in_utf8() -> None:
    """Make stdout UTF-8 whatever the locale: JSON and CSV must be, and a name may be in any script."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector away from what the block imports, which lives as long as the process.

    It would search those objects again and again while they are made, and in a forked worker.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # or zxing reports its objects as leaked


def exit_at_once(code: int) -> NoReturn:
    """End the process without taking the loaded libraries apart, which takes longer than judging a signature."""
    print(end="", flush=True)
    os._exit(code)


def start_logging() -> None:
    """Log to stderr, for a command that runs until it is stopped. systemd's journal adds the time itself."""
    time_stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{time_stamp}%(levelname)s %(message)s")
