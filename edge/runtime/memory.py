"""Measure, limit and hand back memory.

glibc keeps memory that was freed. Left alone, a desk's peak would be that of several pages together.
"""

import ctypes
import os
import re
import resource
from contextlib import suppress
from pathlib import Path

# Parameters of mallopt(3), as in glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3

LARGE_BUFFER_BYTES = 4 << 20  # a little less than a grey A4 page at 300 dpi
MOST_SPARE_BYTES = 16 << 20  # freed memory that is kept for the next small buffers

_libc = ctypes.CDLL(None)


def keep_no_large_buffers() -> None:
    """Have every large buffer go back to the kernel as soon as it is freed."""
    with suppress(AttributeError):  # not glibc
        _libc.mallopt(M_MMAP_THRESHOLD, LARGE_BUFFER_BYTES)
        _libc.mallopt(M_TRIM_THRESHOLD, MOST_SPARE_BYTES)


def hand_back_memory() -> None:
    """Return all freed memory to the kernel."""
    with suppress(AttributeError):  # not glibc
        _libc.malloc_trim(0)


class MemoryTrimmer:
    """Hands back memory between jobs, but only after one that was large. Getting it again would slow small ones."""

    def __init__(self) -> None:
        self._trimmed_bytes = 0

    def after_job(self) -> None:
        """Hand back freed memory if this process has grown by `MOST_SPARE_BYTES` since it last did."""
        if bytes_in_use(os.getpid()) > self._trimmed_bytes + MOST_SPARE_BYTES:
            hand_back_memory()
            self._trimmed_bytes = bytes_in_use(os.getpid())


def bytes_in_use(process_id: int) -> int:
    """The memory that a process holds, without libraries and other mapped files. 0 if it has ended."""
    return _sum_of_sizes(Path(f"/proc/{process_id}/status"), "RssAnon", "VmSwap")


def bytes_available() -> int:
    """How much more memory the machine can give to programs without swapping."""
    return _sum_of_sizes(Path("/proc/meminfo"), "MemAvailable")


def refuse_growth_beyond(extra_bytes: int) -> None:
    """Have the kernel refuse this process any memory beyond what it has reserved so far, plus this much."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = _sum_of_sizes(Path("/proc/self/status"), "VmData") + extra_bytes
    if soft_limit == resource.RLIM_INFINITY or wanted < soft_limit:
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, hard_limit))


def _sum_of_sizes(table: Path, *keys: str) -> int:
    """Add up lines such as `VmSwap: 12 kB` in one of the kernel's tables. Returns bytes, and 0 if the table is gone."""
    try:
        text = table.read_text(errors="replace")
    except OSError:
        return 0
    sizes_kb = re.findall(rf"^(?:{'|'.join(keys)}):\s+(\d+) kB", text, re.MULTILINE)
    return 1024 * sum(map(int, sizes_kb))
