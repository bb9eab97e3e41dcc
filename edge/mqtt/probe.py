"""A real round trip through the broker, for `inkgate doctor`. It does not disturb a running desk."""

import ssl
import time

from edge.errors import InkgateError
from edge.mqtt.link import Acknowledged, Link, LinkDown
from edge.mqtt.messages import new_id
from edge.mqtt.settings import MqttSettings


def round_trip(settings: MqttSettings, timeout_s: float = 10) -> float:
    """The seconds that a message took. Raises InkgateError, saying what is wrong and how to fix it."""
    token, topic = new_id(), settings.address.topic("probe")
    rights = f"Give this desk its rights below {settings.address.topic('')} in the broker's ACL, and reload the broker."
    link = Link(settings, token)
    try:
        link.connect([topic])
        start = time.monotonic()
        link.publish(topic, token)
        while (left := start + timeout_s - time.monotonic()) > 0:
            for event in link.poll(left):
                if isinstance(event, Acknowledged):
                    if event.refusal:
                        raise InkgateError(f"The broker refuses a message on {topic}: {event.refusal}. {rights}")
                elif event.payload == token.encode():
                    return time.monotonic() - start
    except LinkDown as error:
        raise InkgateError(f"{error}. {_advice(error.__cause__, settings)}") from error
    finally:
        link.drop(politely=True)
    raise InkgateError(f"A message on {topic} did not come back. {rights}")


def _advice(cause: BaseException | None, settings: MqttSettings) -> str:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "Check this desk's clock, that `ca` signed the broker's certificate, and that it names `host`."
    if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError | ConnectionResetError):
        return "Check that the broker runs, and `host` and `port` under [mqtt]."
    if settings.certificate:
        return "Check that this desk's certificate is of this fleet, and neither expired nor revoked."
    return 'Check `username`, `password` and `tls`; a broker without MQTT 5 needs `protocol = "3.1.1"`.'
