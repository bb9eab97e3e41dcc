"""Turn the `[scanner]` table into the options that this model of scanner has."""

from typing import NamedTuple

from edge.capture.device import DeviceError
from edge.capture.scanimage import FAILED, UNPLUGGED, Option, Scanimage, argument
from edge.config import ScannerConfig

SOURCES = {
    "flatbed": r"flatbed|normal|table",
    "feeder": r"^(?!.*(duplex|back)).*(adf|feeder)",
    "duplex": r"duplex",
}
PAPER_SENSORS = ("page-loaded", "document-loaded", "adf-loaded", "paper-loaded")
WIDTH_MM, HEIGHT_MM = 216, 297  # covers both Letter and A4


class Setup(NamedTuple):
    arguments: list[str]
    feeder: bool
    sides: int
    paper_sensor: str | None


def _feed(config: ScannerConfig, offered: dict[str, Option]) -> tuple[str, dict[str, object]]:
    source, feed = offered.get("source"), config.feed
    if not source or "source" in config.options:
        return "flatbed" if feed == "auto" else feed, {}
    if feed == "auto":
        feed = "feeder" if source.choice(SOURCES["feeder"]) and not source.choice(SOURCES["flatbed"]) else "flatbed"
    if choice := source.choice(SOURCES[feed]):
        return feed, {"source": choice}
    # Some backends turn duplex on with an option of its own.
    switches: dict[str, object] = {"adf-mode": "Duplex", "duplex": True}
    switch = {name: value for name, value in switches.items() if name in offered}
    if feed == "duplex" and switch and (choice := source.choice(SOURCES["feeder"])):
        return feed, {"source": choice} | switch
    if config.feed == "auto":
        return feed, {}
    raise DeviceError(FAILED, f"scanner.feed is {feed}, but this scanner offers only {source.allowed}")


def set_up(config: ScannerConfig, scanimage: Scanimage) -> Setup:
    try:
        offered = scanimage.options()
    except DeviceError as error:
        if error.fault.state != UNPLUGGED or not scanimage.find_again():
            raise
        offered = scanimage.options()
    if unknown := [name for name in config.options if name not in offered]:
        raise DeviceError(FAILED, f"This scanner has no option {unknown[0]}: see `scanimage -d {scanimage.device} -A`")
    feed, chosen = _feed(config, offered)

    def arguments() -> list[str]:
        return [word for name, value in chosen.items() for word in argument(name, value)]

    # Each of these changes what the next may be: the source sets the paper sizes, and those the scan area.
    for sizes in ({"page-width": WIDTH_MM, "page-height": HEIGHT_MM}, {"x": WIDTH_MM, "y": HEIGHT_MM}):
        if sizes.keys() & offered.keys():
            offered = scanimage.options(arguments())
            chosen |= {name: offered[name].capped(mm) for name, mm in sizes.items() if _active(offered, name)}
    colour = config.colour or config.kind == "banknote"
    if _active(offered, "mode") and (
        mode := offered["mode"].choice("colou?r" if colour else "true gr|^gr[ae]y(?!\\[)")
    ):
        chosen["mode"] = mode
    if _active(offered, "resolution"):
        chosen["resolution"] = config.dpi
    chosen |= config.options
    sensor = next((name for name in PAPER_SENSORS if _active(offered, name)), None)
    return Setup(arguments(), feed != "flatbed", 2 if feed == "duplex" else 1, sensor)


def _active(offered: dict[str, Option], name: str) -> bool:
    return name in offered and offered[name].value != "inactive"
