"""A real round trip through the broker, for `inkgate doctor`. It does not disturb a running desk."""

import ssl
import time

from edge.errors import InkgateError
from edge.mqtt.link import Acknowledged, Link, LinkDown, Received
from edge.mqtt.messages import new_id
from edge.mqtt.settings import MqttSettings

TIMEOUT_S = 10


def round_trip(settings: MqttSettings, timeout_s: float = TIMEOUT_S) -> float:
    """Send a message to this desk's own `probe` topic, and return the seconds that it took to come back.

    Raises InkgateError, saying what is wrong and how to fix it.
    """
    topic = settings.address.topic("probe")
    token = new_id()
    link = Link(settings, name=token)
    try:
        link.connect([topic])
        started = time.monotonic()
        link.publish(topic, token)
        _await_echo(link, settings, token, deadline=started + timeout_s)
        return time.monotonic() - started
    except LinkDown as error:
        raise InkgateError(f"{error}. {_advice(error.__cause__, settings)}") from error
    finally:
        link.drop(politely=True)


def _await_echo(link: Link, settings: MqttSettings, token: str, deadline: float) -> None:
    topic = settings.address.topic("probe")
    advice = f"Give this desk its rights below {settings.address.topic('')} in the broker's ACL, and reload the broker."
    while time.monotonic() < deadline:
        for event in link.poll(deadline - time.monotonic()):
            if isinstance(event, Acknowledged) and event.refusal:
                raise InkgateError(f"The broker refuses a message on {topic}: {event.refusal}. {advice}")
            if isinstance(event, Received) and event.payload == token.encode():
                return
    raise InkgateError(f"A message on {topic} did not come back. {advice}")


def _advice(cause: BaseException | None, settings: MqttSettings) -> str:
    """What to check, going by the error that ended the connection."""
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "Check this desk's clock, that `ca` signed the broker's certificate, and that it names `host`."
    if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError | ConnectionResetError):
        return "Check that the broker runs, and `host` and `port` under [mqtt]."
    if settings.certificate:
        return "Check that this desk's certificate is of this fleet, and neither expired nor revoked."
    return 'Check `username`, `password` and `tls`; a broker without MQTT 5 needs `protocol = "3.1.1"`.'
