"""Tell systemd how a service is doing. Outside systemd this does nothing."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Send READY=1, WATCHDOG=1, STOPPING=1 or STATUS=text, as sd_notify(3) does."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # in Linux's abstract namespace
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(message.encode(), socket.MSG_DONTWAIT, address)
