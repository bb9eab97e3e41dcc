"""The `[mqtt]` table of a config file.

Relative paths count from `context["folder"]` where `model_validate` is given one.
"""

import ipaddress
import os
import ssl
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, SecretStr, ValidationInfo, model_validator

from edge.errors import InkgateError
from edge.mqtt.topics import Address, Label
from edge.runtime.config_file import ConfigPath, ConfigSection, located

BUNDLE_FILE = "bundle.toml"
BUNDLE_KEYS = {"ca": "ca.crt", "certificate": "own.crt", "key": "own.key"}
"""The file in a bundle that stands for each of these keys."""
PLAIN_PORT = 1883
TLS_PORT = 8883


def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_server_tls(host: str, certificate: Path | None, key: Path | None, server: str) -> None:
    """For a config's validator: raises ValueError unless a web server has TLS, or stays on loopback."""
    if bool(certificate) != bool(key):
        raise ValueError("`certificate` and `key` go together")
    if not certificate and not is_loopback(host):
        raise ValueError(f"{host} is not loopback, so {server} needs TLS: give `certificate` and `key`")


def _read_bundle(folder: Path) -> dict[str, Any]:
    """The keys that a bundle supplies. Raises ValueError if the folder is not one."""
    try:
        table = tomllib.loads((folder / BUNDLE_FILE).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ValueError(f"{folder} is not a bundle from `inkgate fleet`: {error}") from None
    return table | {key: folder / file for key, file in BUNDLE_KEYS.items()}


class BrokerSettings(ConfigSection):
    """How to reach the broker."""

    model_config = ConfigDict(str_strip_whitespace=False)  # a password is taken as it is

    bundle: ConfigPath | None = None
    """A folder made by `inkgate fleet`. It supplies the keys that the table leaves out."""
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=PLAIN_PORT, ge=1, le=65535)
    """By default `TLS_PORT` with TLS."""
    tls: bool = False
    """True where `ca` or `certificate` is given. Without `ca`, the system's authorities are trusted."""
    ca: ConfigPath | None = None
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    username: str | None = None
    password: SecretStr | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    """Under 3.1.1 a broker reports a refused message as accepted."""
    console_key: ConfigPath | None = None
    """The file with the key by which the console proves itself. See `key_file`."""

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        """Fill in what the table leaves out: the bundle's keys, then `tls` and `port`."""
        if not isinstance(given, dict):
            return given
        bundle = given.get("bundle")
        if isinstance(bundle, str | Path):
            given = _read_bundle(located(Path(bundle), info)) | given
        if given.get("protocol") == 5:
            given = given | {"protocol": "5"}
        tls = given.get("tls", bool(given.get("ca") or given.get("certificate")))
        return {"tls": tls, "port": TLS_PORT if tls else PLAIN_PORT} | given

    @model_validator(mode="after")
    def _is_safe_and_whole(self) -> Self:
        if not self.tls and not is_loopback(self.host):
            raise ValueError(f"{self.host} is not loopback, so it needs TLS: give `bundle`, `ca` or `tls = true`")
        if not self.tls and (self.ca or self.certificate):
            raise ValueError("`ca` and `certificate` are of no use with `tls = false`")
        if bool(self.certificate) != bool(self.key):
            raise ValueError("`certificate` and `key` go together")
        if self.password and not self.username:
            raise ValueError("`password` needs `username`")
        return self

    @property
    def is_open(self) -> bool:
        """Whether every user of this machine may use the broker as we do."""
        return is_loopback(self.host) and not self.username and not self.certificate

    def key_file(self) -> Path | None:
        """Where the console's key is, if one is used. An open broker always needs one."""
        if self.console_key or not self.is_open:
            return self.console_key
        if named := os.environ.get("INKGATE_CONSOLE_KEY"):
            return Path(named)
        config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config_home, "inkgate/console.key")

    def tls_context(self) -> ssl.SSLContext | None:
        """The context for a connection, or None without TLS. Raises InkgateError if a file cannot be loaded."""
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            files = ", ".join(str(file) for file in (self.ca, self.certificate, self.key) if file)
            raise InkgateError(f"Cannot load the TLS files ({files}): {error}") from error
        return context


class MqttSettings(BrokerSettings):
    """A desk's place in the topic tree, and what it keeps."""

    site: Label = "main"
    desk: Label = "desk-1"
    fleet: bool = False
    """The console manages this desk's people, and local enrolment is refused. A desk's bundle sets it."""
    home_assistant: bool = False
    health_s: float = Field(default=30, gt=0, le=60)
    """The time between two `health` messages."""
    backlog_alarm: int = Field(default=500, ge=1)
    """How many undelivered verdicts raise the alarm."""
    keep_entries: int = Field(default=100_000, ge=1)
    keep_pictures_mb: int = Field(default=1000, ge=0)

    @property
    def address(self) -> Address:
        """The desk's site and name."""
        return Address(self.site, self.desk)
