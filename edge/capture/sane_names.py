"""What a SANE device name tells: whether the scanner is on USB, and which part of the name may change.

The installer runs this module to choose a scanner: names in, one to a line; the best one out, or nothing.
"""

import re
import sys
from collections.abc import Iterable

# Scanners that the service ipp-usb presents as network scanners on this machine.
THROUGH_IPP_USB = [
    r"airscan:[ew]\d+:.*\(USB\).*",
    r"escl:https?://(localhost|127\.0\.0\.1|\[::1\]):\d+.*",
]
DIRECTLY_ON_USB = [
    r"\w+:(libusb|usb|interpreter):\d+:\d+",
    r"pixma:[0-9A-F]{8}(_.*)?",  # vendor and product id; on the network, the model's name stands here
    r"brother\d*:bus\d+;dev\d+",
    r"hpaio:/usb/.*",
    r"(fujitsu|canon_dr):.+",  # model and serial number; these backends know no network
    r"(epsonscan2|imagescan|utsushi):.*:usb:.*",
]
# The USB address changes with each replug, Brother's with the port, and airscan's number with each search.
CHANGING_PART = re.compile(r"(libusb|usb|interpreter):\d+:\d+|bus\d+;dev\d+|(?<=^airscan:[ew])\d+")


def backend_of(name: str) -> str:
    """Return the SANE backend that a device name begins with."""
    return name.partition(":")[0]


def usb_scanners(names: Iterable[str]) -> list[str]:
    """Return those of `names` that are on USB, best first.

    Where ipp-usb holds a scanner, the maker's own backend still lists it but cannot open it.
    """
    listed = list(names)
    return [name for pattern in THROUGH_IPP_USB + DIRECTLY_ON_USB for name in listed if re.fullmatch(pattern, name)]


def is_on_usb(name: str) -> bool:
    """Tell whether the name is known to be that of a scanner on USB."""
    return bool(usb_scanners([name]))


def may_be(wanted: str, name: str) -> bool:
    """Tell whether the listed `name` can be the scanner `wanted`, which is an earlier name or a backend's alone."""
    return wanted == backend_of(name) or CHANGING_PART.sub("", wanted) == CHANGING_PART.sub("", name)


if __name__ == "__main__":
    print(*usb_scanners(sys.stdin.read().splitlines())[:1])
