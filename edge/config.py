"""A desk's config file. docs/configuration.md explains every key."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, model_validator

from edge.mqtt.settings import MqttSettings, check_server_tls
from edge.runtime.config_file import ConfigPath, ConfigSection, read_config
from edge.splitting import MOST_PAGES, SplitBy, SplitRule
from edge.strictness import Strictness
from edge.verdict import Kind

Seconds = Annotated[float, Field(gt=0, le=3600)]
Count = Annotated[int, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]


def _on_page(zone: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    x, y, width, height = zone
    if min(width, height) == 0 or max(x + width, y + height) > 1.001:
        raise ValueError("a zone is [x, y, width, height] in shares of the page, and must lie on it")
    return zone


def _sane_name(device: str) -> str:
    if not re.fullmatch(r"\w+(:.*)?", device):
        raise ValueError("give a SANE name as `scanimage -L` prints it, or its part before the colon")
    return device


def _has_one_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from error
    if pattern and groups != 1:
        raise ValueError(r"put the id, and nothing else, in round brackets, as in 'G\d+-\d+-(\d+)-\d+'")
    return pattern


class SourceConfig(ConfigSection):
    """The keys that every source of sheets takes."""

    kind: Kind = "signature"
    expect_claim: bool | None = None
    """Whether a document without a claim is `review`; by default with `split` or a `claim_pattern`."""


class StackConfig(SourceConfig):
    """The keys of the sources that can split a batch into documents."""

    split: SplitBy | None = None
    sheets_per_document: Count = 1
    """For a scanner without `split`, 0 makes a whole stack one document."""

    @model_validator(mode="after")
    def _count_fits_split(self) -> Self:
        if self.split == "count" and not 1 <= self.sheets_per_document <= MOST_PAGES // 2:
            raise ValueError(f'with split = "count", sheets_per_document must be from 1 to {MOST_PAGES // 2}')
        if self.split not in (None, "count") and self.sheets_per_document != 1:
            raise ValueError(f'sheets_per_document has no effect with split = "{self.split}": leave it out')
        return self

    def split_rule(self, sides: int) -> SplitRule | None:
        return SplitRule(self.split, sides, self.sheets_per_document) if self.split else None


class FolderConfig(StackConfig):
    path: ConfigPath
    at_desk: bool | None = None
    """Whether its files light the lamp and take the clerk's claim; by default only without scanner or camera."""
    poll_s: Seconds = 0.5
    settle_s: Seconds = 2
    append_s: Seconds = 10
    give_up_s: Seconds = 30
    duplex: bool = False
    """Whether its batches hold both sides of every sheet."""

    @model_validator(mode="after")
    def _splits_if_sheets_are_described(self) -> Self:
        if not self.split and (self.duplex or self.sheets_per_document != 1):
            raise ValueError('duplex and sheets_per_document need split, such as split = "count"')
        return self


class ScannerConfig(StackConfig):
    device: Annotated[str, AfterValidator(_sane_name)]
    feed: Literal["auto", "flatbed", "feeder", "duplex"] = "auto"
    dpi: int = Field(300, ge=75, le=600)
    colour: bool = False
    watch_feeder: bool | Literal["sensor"] = "sensor"
    """Whether paper in the feeder starts a scan. "sensor": only where the scanner can tell that there is paper."""
    poll_s: Seconds = 3
    timeout_s: Seconds = 90
    options: dict[str, bool | int | float | str] = Field(default_factory=dict)


class CameraConfig(SourceConfig):
    device: ConfigPath = Path("/dev/video0")
    width: int = Field(3264, ge=320, le=8000)
    height: int = Field(2448, ge=240, le=8000)
    timeout_s: Seconds = 10


class ControllerConfig(SourceConfig):
    """`kind` and `expect_claim` are about the images from a scanner head."""

    port: ConfigPath
    baud: int = Field(921600, gt=0)
    beep: bool = False
    lamp_s: Seconds = 30
    paper_delay_s: float = Field(1, ge=0, le=60)


class BarcodeConfig(ConfigSection):
    port: ConfigPath
    baud: int = Field(9600, gt=0)


class HttpConfig(SourceConfig):
    token_file: ConfigPath
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8471, ge=0, le=65535)
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    at_desk: bool | None = None
    """Whether its documents light the lamp; by default only without scanner or camera."""
    may_enrol: bool = True
    largest_mb: int = Field(50, ge=1, le=500)
    requests_per_minute: int = Field(600, ge=1)
    most_waiting: int = Field(8, ge=1, le=100)

    @property
    def largest_bytes(self) -> int:
        return self.largest_mb * 10**6

    @model_validator(mode="after")
    def _safe(self) -> Self:
        check_server_tls(self.host, self.certificate, self.key, "the API")
        return self


class StrictnessConfig(Strictness):
    model_config = ConfigDict(extra="forbid", strict=True)


class Config(ConfigSection):
    data: ConfigPath
    zones: list[Annotated[tuple[Share, Share, Share, Share], AfterValidator(_on_page)]] = Field(default_factory=list)
    codes: Literal["ids", "prefixed", "off"] = "ids"
    claim_pattern: Annotated[str, AfterValidator(_has_one_group)] = ""
    claim_s: Seconds = 120
    workers: int | None = Field(None, ge=1, le=16, strict=True)
    """How many documents may be judged at once; by default as many as the cores and the memory allow."""
    results: ConfigPath | None = None
    min_free_mb: Count = 200
    keep_scans_mb: Count = 2000
    keep_unreadable_mb: Count = 500
    strictness: StrictnessConfig = StrictnessConfig()
    folder: FolderConfig | None = None
    scanner: ScannerConfig | None = None
    camera: CameraConfig | None = None
    controller: ControllerConfig | None = None
    barcode: BarcodeConfig | None = None
    http: HttpConfig | None = None
    mqtt: MqttSettings | None = None

    @model_validator(mode="after")
    def _usable(self, info: ValidationInfo) -> Self:
        if not (self.folder or self.scanner or self.camera or self.controller or self.http):
            raise ValueError("there is no source of sheets: add [scanner], [folder], [camera], [controller] or [http]")
        if self.folder:
            inbox, data = self.folder.path.resolve(), self.data.resolve()
            own = data, Path((info.context or {}).get("folder", data)).resolve()
            inside = any(inbox.is_relative_to(data / shelf) for shelf in ("scans", "spool"))
            if inside or any(folder.is_relative_to(inbox) for folder in own):
                raise ValueError("folder.path would take in the desk's own files: give it a folder of its own")
            if self.results and self.results.resolve().is_relative_to(inbox):
                raise ValueError("results lies in the hot folder: give it a folder of its own")
        if self.codes == "off" and any(source and source.split == "code" for source in (self.folder, self.scanner)):
            raise ValueError('split = "code" needs the codes that codes = "off" ignores')
        return self

    def expects_claim(self, source: str) -> bool:
        """Whether a document without a claim is `review`, if it comes from the source of this name."""
        tables = {"folder": self.folder, "scanner": self.scanner, "camera": self.camera, "head": self.controller}
        table = self.http if source == "http" else tables.get(source)
        if table and table.expect_claim is not None:
            return table.expect_claim
        return bool(self.claim_pattern or (isinstance(table, StackConfig) and table.split))

    def kinds(self) -> list[Kind]:
        sources = self.scanner, self.camera, self.folder, self.controller, self.http
        return list(dict.fromkeys(source.kind for source in sources if source))


def load_config(path: Path, data: Path) -> Config:
    """`data` is the data folder unless the file names one."""
    return read_config(path, Config, data=data.absolute())
