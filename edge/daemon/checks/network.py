"""Check the broker, the certificates and keys for it, and the HTTP API."""

import os
import stat
import time
from pathlib import Path

from cryptography import x509

from edge.config import HttpConfig
from edge.daemon.checks.concern import Concern
from edge.errors import InkgateError
from edge.mqtt.probe import round_trip
from edge.mqtt.sealing import ConsoleKey
from edge.mqtt.settings import MqttSettings
from edge.runtime.extras import needs

RENEW_DAYS = 30  # before a certificate expires
DAY_S = 24 * 60 * 60


def _days_left(file: Path) -> int:
    """Return for how many more whole days the first certificate in a file is valid. Raises if it is not valid now."""
    try:
        certificate = x509.load_pem_x509_certificate(file.read_bytes())
    except ValueError as error:
        raise InkgateError(f"{file} is not a certificate in PEM form. Copy the bundle again.") from error
    valid_from = certificate.not_valid_before_utc.timestamp()
    valid_until = certificate.not_valid_after_utc.timestamp()
    now = time.time()
    if not valid_from <= now <= valid_until:
        raise InkgateError(f"{file} is not valid now. Set the clock, or get a new bundle from `inkgate fleet`.")
    return int((valid_until - now) / DAY_S)


def check_certificates(settings: MqttSettings) -> str:
    """Check that the TLS files load, that the key is private, and that no certificate is about to expire."""
    settings.tls_context()
    if settings.key and settings.key.stat().st_mode & stat.S_IRWXO:
        raise InkgateError(f"Everybody may read {settings.key}. Run: chmod o= {settings.key}")
    days_left = {file: _days_left(file) for file in (settings.ca, settings.certificate) if file}
    if not days_left:
        return "The system's authorities are trusted"
    first_to_expire = min(days_left, key=lambda file: days_left[file])
    days = days_left[first_to_expire]
    if days < RENEW_DAYS:
        raise Concern(f"{first_to_expire} expires in {days} days. Get a new bundle from `inkgate fleet`.")
    return f"Valid for {days} more days"


def check_console_key(path: Path) -> str:
    """Check that the key which desk and console share can be read."""
    if not os.path.lexists(path):
        raise Concern(f"{path} does not exist yet. The console makes it; desk and console must name the same file.")
    ConsoleKey(path).read()
    return f"{path} is readable"


def check_http(config: HttpConfig) -> str:
    """Check that the HTTP API's libraries, token and TLS files load."""
    with needs("http"):
        from edge.http.guard import Guard
        from edge.http.routes import router
        from edge.runtime.web import server_config

    server_config(Guard(router, config), config.certificate, config.key)
    return f"The token can be read. It serves {config.host}:{config.port}{' with TLS' if config.certificate else ''}"


def check_broker(settings: MqttSettings | None) -> str:
    """Send a message through the broker, and wait for it to come back."""
    if not settings:
        raise Concern("None is configured, so verdicts stay in the ledger. Add [mqtt] to publish them.")
    return f"A message came back from {settings.host} in {round_trip(settings) * 1000:.0f} ms"
