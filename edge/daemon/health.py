"""What a desk reports about itself on `health`."""

import ctypes
import shutil
import statistics
from collections import deque
from collections.abc import Mapping
from pathlib import Path

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")  # in thousandths of a degree
TIME_ERROR = 5  # what adjtimex(2) returns for a clock that is not synchronised
TIMEX_BYTES = 512  # more than its `struct timex` takes
RECENT_DOCUMENTS = 100  # whose timings are reported
STAGES = ("document", "decode", "codes", "judge", "evidence")

_libc = ctypes.CDLL(None)


def clock_is_set() -> bool:
    """Whether the kernel holds that NTP keeps the clock. A Pi 4 has none of its own."""
    only_asking = ctypes.create_string_buffer(TIMEX_BYTES)  # all zeros, which changes nothing
    state = int(_libc.adjtimex(only_asking))
    return 0 <= state < TIME_ERROR


def temperature_c() -> float | None:
    """The processor's temperature, or None where there is no sensor."""
    try:
        return round(int(THERMOMETER.read_text()) / 1000, 1)
    except OSError, ValueError:
        return None


def free_mb(folder: Path) -> int:
    """The free space on a folder's disk."""
    return shutil.disk_usage(folder).free // 10**6


class Measurements:
    """Counts since the desk's start, and timings of its most recent documents."""

    def __init__(self) -> None:
        self.judged = 0
        self.duplicates = 0
        self._recent = deque[Mapping[str, float]](maxlen=RECENT_DOCUMENTS)

    def note(self, seconds: float, stages_s: Mapping[str, float]) -> None:
        """Count a verdict, with the time that it took as a whole and by stage."""
        self.judged += 1
        self._recent.append({**stages_s, "document": seconds})

    def report(self) -> dict[str, object]:
        """The fields for `health`. Timings are None before the first verdict."""
        recent = list(self._recent)
        report: dict[str, object] = {"judged": self.judged, "duplicates": self.duplicates}
        for stage in STAGES:
            seconds = [timings.get(stage, 0) for timings in recent]
            report[f"{stage}_s"] = round(statistics.median(seconds), 4) if seconds else None
        report["slowest_s"] = max((timings["document"] for timings in recent), default=None)
        return report
