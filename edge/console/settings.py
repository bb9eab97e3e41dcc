"""The console's config file."""

from typing import Self

from pydantic import Field, model_validator

from edge.mqtt.settings import BrokerSettings, check_server_tls
from edge.runtime.config_file import ConfigPath, ConfigSection


class ConsoleSettings(ConfigSection):
    data: ConfigPath | None = None
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    mqtt: BrokerSettings = Field(default_factory=BrokerSettings)
    acknowledge_s: float = Field(default=120, gt=0)
    """How long a suspect may go unacknowledged before an alert is published."""
    repeat_alerts_s: float = Field(default=60, gt=0)
    silent_s: float = Field(default=150, gt=0)
    audit_share: float = Field(default=0.02, ge=0, le=1)
    retry_hours: float = Field(default=72, gt=0)
    retry_tries: int = Field(default=3, ge=2)
    keep_days: float = Field(default=730, gt=0)
    keep_pictures_days: float = Field(default=180, gt=0)

    @model_validator(mode="after")
    def _safe(self) -> Self:
        check_server_tls(self.host, self.certificate, self.key, "the console")
        return self
