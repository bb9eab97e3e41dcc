"""A desk's config file. docs/configuration.md explains every key."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, model_validator

from edge.mqtt.settings import MqttSettings, check_server_tls
from edge.runtime.config_file import ConfigPath, ConfigSection, read_config
from edge.splitting import MOST_PAGES, SplitBy, SplitRule
from edge.store.form_checks import ROUNDING
from edge.strictness import Strictness
from edge.verdict import Kind

MOST_SHEETS = MOST_PAGES // 2
"""In one document, which may have both sides of each."""

Seconds = Annotated[float, Field(gt=0, le=3600)]
Count = Annotated[int, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]


def _on_page(zone: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    x, y, width, height = zone
    if min(width, height) == 0 or max(x + width, y + height) > 1 + ROUNDING:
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


ZoneOnPage = Annotated[tuple[Share, Share, Share, Share], AfterValidator(_on_page)]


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
        if self.split == "count" and not 1 <= self.sheets_per_document <= MOST_SHEETS:
            raise ValueError(f'with split = "count", sheets_per_document must be from 1 to {MOST_SHEETS}')
        if self.split not in (None, "count") and self.sheets_per_document != 1:
            raise ValueError(f'sheets_per_document has no effect with split = "{self.split}": leave it out')
        return self

    def split_rule(self, sides: int) -> SplitRule | None:
        """How to split a batch that has this many sides of each sheet, or None if batches are not split."""
        return SplitRule(self.split, sides, self.sheets_per_document) if self.split else None


class FolderConfig(StackConfig):
    """`[folder]`: a hot folder."""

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
    """`[scanner]`: a SANE scanner."""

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
    """`[camera]`: a document camera."""

    device: ConfigPath = Path("/dev/video0")
    width: int = Field(3264, ge=320, le=8000)
    height: int = Field(2448, ge=240, le=8000)
    timeout_s: Seconds = 10


class ControllerConfig(SourceConfig):
    """`[controller]`: the desk controller. `kind` and `expect_claim` are about the images from its scanner head."""

    port: ConfigPath
    baud: int = Field(921600, gt=0)
    beep: bool = False
    lamp_s: Seconds = 30
    paper_delay_s: float = Field(1, ge=0, le=60)


class BarcodeConfig(ConfigSection):
    """`[barcode]`: a serial barcode reader, which gives claims."""

    port: ConfigPath
    baud: int = Field(9600, gt=0)


class HttpConfig(SourceConfig):
    """`[http]`: the desk's HTTP API."""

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
        """The largest upload that is taken."""
        return self.largest_mb * 10**6

    @model_validator(mode="after")
    def _has_tls_off_loopback(self) -> Self:
        check_server_tls(self.host, self.certificate, self.key, "the API")
        return self


class StrictnessConfig(Strictness):
    """`[strictness]`: the desk's operating point, where a form sets none."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Config(ConfigSection):
    """The whole file. A table that is left out switches its part off."""

    data: ConfigPath
    zones: list[ZoneOnPage] = Field(default_factory=list)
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
    def _has_a_source(self) -> Self:
        if not self._sources():
            raise ValueError("there is no source of sheets: add [scanner], [folder], [camera], [controller] or [http]")
        return self

    @model_validator(mode="after")
    def _hot_folder_stands_apart(self, info: ValidationInfo) -> Self:
        if not self.folder:
            return self
        hot_folder = self.folder.path.resolve()
        data = self.data.resolve()
        context = info.context or {}
        config_folder = Path(context.get("folder", data)).resolve()
        holds_own_files = data.is_relative_to(hot_folder) or config_folder.is_relative_to(hot_folder)
        is_among_own_files = hot_folder.is_relative_to(data / "scans") or hot_folder.is_relative_to(data / "spool")
        if holds_own_files or is_among_own_files:
            raise ValueError("folder.path would take in the desk's own files: give it a folder of its own")
        if self.results and self.results.resolve().is_relative_to(hot_folder):
            raise ValueError("results lies in the hot folder: give it a folder of its own")
        return self

    @model_validator(mode="after")
    def _reads_codes_to_split_by(self) -> Self:
        splits_by_code = any(source and source.split == "code" for source in (self.folder, self.scanner))
        if splits_by_code and self.codes == "off":
            raise ValueError('split = "code" needs the codes that codes = "off" ignores')
        return self

    def _sources(self) -> dict[str, SourceConfig]:
        """The tables of the sources that are set up, by the name that their verdicts carry."""
        tables = {
            "scanner": self.scanner,
            "camera": self.camera,
            "folder": self.folder,
            "head": self.controller,
            "http": self.http,
        }
        return {name: table for name, table in tables.items() if table}

    def expects_claim(self, source: str) -> bool:
        """Whether a document without a claim is `review`, if it comes from the source of this name."""
        table = self._sources().get(source)
        if table and table.expect_claim is not None:
            return table.expect_claim
        splits_batches = isinstance(table, StackConfig) and table.split is not None
        return splits_batches or bool(self.claim_pattern)

    def kinds(self) -> list[Kind]:
        """The kinds of document that the sources are set to, each once."""
        kinds = [source.kind for source in self._sources().values()]
        return list(dict.fromkeys(kinds))


def load_config(path: Path, data: Path) -> Config:
    """Read a desk's config file. `data` is the data folder unless the file names one. Raises InkgateError."""
    return read_config(path, Config, data=data.absolute())
