"""glibc keeps what is freed, so that a desk's peak would be that of several pages together."""

import ctypes
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
PAGE_SIZED = 4 << 20

_libc = ctypes.CDLL(None)


def keep_no_large_buffers() -> None:
    with suppress(AttributeError):  # another C library
        _libc.mallopt(M_MMAP_THRESHOLD, PAGE_SIZED)
        _libc.mallopt(M_TRIM_THRESHOLD, 4 * PAGE_SIZED)


def hand_back_memory() -> None:
    with suppress(AttributeError):
        _libc.malloc_trim(0)
