"""What a desk reports about itself on `health`."""

import ctypes
import shutil
import statistics
from collections import deque
from collections.abc import Mapping
from pathlib import Path

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
UNSYNCHRONISED = 5  # adjtimex's TIME_ERROR

_libc = ctypes.CDLL(None)


def clock_is_set() -> bool:
    """Whether the kernel holds that NTP keeps the clock. A Pi 4 has none of its own."""
    return 0 <= int(_libc.adjtimex(ctypes.create_string_buffer(512))) < UNSYNCHRONISED  # all zeros: only ask


def temperature_c() -> float | None:
    try:
        return round(int(THERMOMETER.read_text()) / 1000, 1)
    except OSError, ValueError:
        return None


def free_mb(folder: Path) -> int:
    return shutil.disk_usage(folder).free // 10**6


class Measurements:
    def __init__(self) -> None:
        self.judged = self.duplicates = 0
        self._recent = deque[Mapping[str, float]](maxlen=100)

    def note(self, seconds: float, stages_s: Mapping[str, float]) -> None:
        self.judged += 1
        self._recent.append({**stages_s, "document": seconds})

    def report(self) -> dict[str, object]:
        """Counts since the start, and timings of the last hundred documents."""
        recent, report = list(self._recent), dict[str, object](judged=self.judged, duplicates=self.duplicates)
        for stage in ("document", "decode", "codes", "judge", "evidence"):
            report[f"{stage}_s"] = round(statistics.median(s.get(stage, 0) for s in recent), 4) if recent else None
        return report | {"slowest_s": max((stages["document"] for stages in recent), default=None)}
