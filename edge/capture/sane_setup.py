"""Turn the `[scanner]` table into the options that this model of scanner has."""

import math
import re
from typing import NamedTuple

from edge.capture.device import DeviceError
from edge.capture.scanimage import FAILED, UNPLUGGED, Option, Scanimage, argument
from edge.config import ScannerConfig

# How backends name their sources of paper.
SOURCES = {
    "flatbed": r"flatbed|normal|table",
    "feeder": r"^(?!.*(duplex|back)).*(adf|feeder)",
    "duplex": r"duplex",
}
DUPLEX_SWITCHES = {"adf-mode": "Duplex", "duplex": True}  # for backends without a duplex source
PAPER_SENSORS = ("page-loaded", "document-loaded", "adf-loaded", "paper-loaded")
COLOUR_MODE = r"colou?r"
GREY_MODE = r"true gr|^gr[ae]y(?!\[)"  # not "Gray[Error Diffusion]", which is bilevel

# The scan area covers both Letter and A4.
WIDTH_MM = 216
HEIGHT_MM = 297


class ScannerSetup(NamedTuple):
    """How one scanner is to be driven."""

    arguments: list[str]
    """For scanimage."""
    feeder: bool
    sides: int
    paper_sensor: str | None
    """The name of the option that tells whether there is paper in the feeder."""
    watched: bool
    """Whether paper in the feeder starts a scan."""


class _Choices:
    """The options chosen so far, in order, and what the scanner offers with them set."""

    def __init__(self, scanimage: Scanimage) -> None:
        self._scanimage = scanimage
        self.chosen: dict[str, object] = {}
        try:
            self.offered = scanimage.options()
        except DeviceError as error:
            if error.fault != UNPLUGGED or not scanimage.find_again():
                raise
            self.offered = scanimage.options()

    def arguments(self) -> list[str]:
        return [word for name, value in self.chosen.items() for word in argument(name, value)]

    def settable(self, name: str) -> Option | None:
        """Return the option if it can be set. scanimage gives up if it is handed any other."""
        option = self.offered.get(name)
        return option if option and option.settable else None

    def choose(self, values: dict[str, object]) -> None:
        """Set options that change what others may be, and ask the scanner again what it offers."""
        if values:
            self.chosen |= values
            self.offered = self._scanimage.options(self.arguments())

    def paper_sensor(self) -> str | None:
        return next((name for name in PAPER_SENSORS if name in self.offered and self.offered[name].active), None)

    def is_sheet_fed(self) -> bool:
        """Tell whether the scanner has only a slot, which genesys and gt68xx call "Flatbed" in spite of its sensor."""
        source = self.offered.get("source")
        return bool(self.paper_sensor()) and not (source and source.choice("adf|feeder"))


def set_up(config: ScannerConfig, scanimage: Scanimage) -> ScannerSetup:
    """Ask the scanner what it offers, and choose from that. Raises DeviceError if it cannot do what `config` asks."""
    choices = _Choices(scanimage)
    for name in config.options:
        if name not in choices.offered:
            raise DeviceError(FAILED, f"This scanner has no option {name}: see `scanimage -d {scanimage.device} -A`")
    feed = _choose_feed(config, choices)
    feeder = feed != "flatbed"

    # The source sets the paper sizes, and those the scan area.
    choices.choose(_sizes(choices, {"page-width": WIDTH_MM, "page-height": HEIGHT_MM}))
    # genesys stops at the paper's end only if it is asked for its whole length.
    height_mm = math.inf if feeder and choices.is_sheet_fed() else HEIGHT_MM
    choices.chosen |= _sizes(choices, {"x": WIDTH_MM, "y": height_mm})

    colour = config.colour or config.kind == "banknote"
    modes = choices.settable("mode")
    mode = modes.choice(COLOUR_MODE if colour else GREY_MODE) if modes else None
    if mode:
        choices.chosen["mode"] = mode
    if choices.settable("resolution"):
        choices.chosen["resolution"] = config.dpi
    choices.chosen |= config.options

    sensor = choices.paper_sensor()
    wants_watching = bool(sensor) if config.watch_feeder == "sensor" else config.watch_feeder is True
    return ScannerSetup(
        arguments=choices.arguments(),
        feeder=feeder,
        sides=2 if feed == "duplex" else 1,
        paper_sensor=sensor,
        watched=feeder and wants_watching,
    )


def _sizes(choices: _Choices, wanted_mm: dict[str, float]) -> dict[str, object]:
    """Return the values nearest to the wanted ones, for those of the options that can be set."""
    sizes: dict[str, object] = {}
    for name, length_mm in wanted_mm.items():
        if option := choices.settable(name):
            sizes[name] = option.capped(length_mm)
    return sizes


def _feed_of(source_name: str) -> str:
    for feed, pattern in SOURCES.items():
        if re.search(pattern, source_name, re.IGNORECASE):
            return feed
    return "flatbed"


def _choose_feed(config: ScannerConfig, choices: _Choices) -> str:
    """Select the paper's source, and return what it is: flatbed, feeder or duplex."""
    if "source" in config.options:
        named = str(config.options["source"])
        choices.choose({"source": named})
        return _feed_of(named) if config.feed == "auto" else config.feed
    if choices.is_sheet_fed() and config.feed in ("auto", "feeder"):
        return "feeder"
    source = choices.offered.get("source")
    if not source:
        return "flatbed" if config.feed == "auto" else config.feed
    if not source.settable:  # a model with one source, which is listed first
        source = source._replace(allowed=source.allowed.partition("|")[0])

    feed: str = config.feed
    if feed == "auto":
        has_only_feeder = source.choice(SOURCES["feeder"]) and not source.choice(SOURCES["flatbed"])
        feed = "feeder" if has_only_feeder else "flatbed"
    choice = source.choice(SOURCES[feed])
    needs_switch = feed == "duplex" and not choice
    if needs_switch:
        choice = source.choice(SOURCES["feeder"])
    if not choice and config.feed != "auto":
        raise DeviceError(FAILED, f"scanner.feed is {feed}, but this scanner offers only {source.allowed}")
    if choice and source.settable:
        choices.choose({"source": choice})
    if needs_switch:  # it becomes active only once the feeder is selected
        switch = {name: value for name, value in DUPLEX_SWITCHES.items() if choices.settable(name)}
        if not switch:
            raise DeviceError(FAILED, "scanner.feed is duplex, but this feeder scans only one side")
        choices.choose(switch)
    return feed
