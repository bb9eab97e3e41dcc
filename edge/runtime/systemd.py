"""Tell systemd how a service is doing. Outside systemd this does nothing."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """As sd_notify(3): READY=1, WATCHDOG=1, STOPPING=1 or STATUS=text."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
