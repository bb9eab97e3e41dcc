"""Measure, limit and hand back memory.

glibc keeps what is freed, so that a desk's peak would be that of several pages together.
"""

import ctypes
import re
import resource
from contextlib import suppress
from pathlib import Path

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


def _status_bytes(process_id: int | str, key: str) -> int:
    """A size from the kernel's status of a process; 0 if the process has ended."""
    try:
        status = Path(f"/proc/{process_id}/status").read_text(errors="replace")
    except OSError:
        return 0
    found = re.search(rf"^{key}:\s+(\d+) kB", status, re.MULTILINE)
    return 1024 * int(found[1]) if found else 0


def bytes_in_use(process_id: int) -> int:
    """The memory that a process holds, without libraries and other mapped files."""
    return _status_bytes(process_id, "RssAnon") + _status_bytes(process_id, "VmSwap")


def refuse_growth_beyond(extra_bytes: int) -> None:
    """Have the kernel refuse this process any memory beyond what it has reserved so far, plus this much."""
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = _status_bytes("self", "VmData") + extra_bytes
    if soft == resource.RLIM_INFINITY or wanted < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, hard))
