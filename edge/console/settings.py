"""The console's config file."""

from typing import Self

from pydantic import Field, model_validator

from edge.mqtt.settings import BrokerSettings, check_server_tls
from edge.runtime.config_file import ConfigPath, ConfigSection


class ConsoleSettings(ConfigSection):
    """The keys of the config file, which docs/console.md describes."""

    data: ConfigPath | None = None
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    """With `certificate`, the PEM files for HTTPS."""
    mqtt: BrokerSettings = Field(default_factory=BrokerSettings)
    acknowledge_s: float = Field(default=120, gt=0)
    """How long a suspect may go unacknowledged before an alert is published."""
    repeat_alerts_s: float = Field(default=60, gt=0)
    """How often an alert is published until it is acknowledged."""
    silent_s: float = Field(default=150, gt=0)
    """How long a desk may send nothing before it counts as silent."""
    audit_share: float = Field(default=0.02, ge=0, le=1)
    """The share of matches that is drawn at random for a reviewer."""
    retry_hours: float = Field(default=72, gt=0)
    """The span within which sheets under one name count as tries at the same thing."""
    retry_tries: int = Field(default=3, ge=2)
    """How many such tries raise an alert."""
    keep_days: float = Field(default=730, gt=0)
    keep_pictures_days: float = Field(default=180, gt=0)

    @model_validator(mode="after")
    def _require_tls_off_loopback(self) -> Self:
        check_server_tls(self.host, self.certificate, self.key, "the console")
        return self
