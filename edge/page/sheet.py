"""A decoded page, and a signature lifted off it."""

from dataclasses import dataclass
from functools import cached_property

from edge.arrays import Box, Colour, Grey, Ink, Mask
from edge.page.outline import FlatSheet, flattened

Zone = tuple[float, float, float, float]
"""x, y, width and height as shares of the upright page, from 0 to 1."""


@dataclass
class Page:
    """A decoded page: square pixels, turned as the file's EXIF says, dark on light.

    Large scans are reduced while they are decoded. The pictures must not be changed afterwards.
    """

    grey: Grey
    dpi: float | None = None
    """Of `grey`; None where the file does not say."""
    colour: Colour | None = None
    """The same view, possibly smaller; None for grey and bilevel files."""
    number: int = 1
    zoom: tuple[float, float] = (1.0, 1.0)
    """The file's own pixels for each pixel of `grey`, across and down."""

    @cached_property
    def flat_sheet(self) -> FlatSheet:
        """The sheet of paper without the desk around it or a camera's perspective; for a scan, all of `grey`."""
        return flattened(self.grey)

    def in_file(self, box: Box) -> Box:
        """Convert a box from pixels of `grey` to the file's own."""
        x, y, width, height = box
        across, down = self.zoom
        return round(x * across), round(y * down), round(width * across), round(height * down)


@dataclass(frozen=True)
class Widget:
    """A signature field or a text field of a fillable PDF."""

    page: int
    box: Zone
    name: str
    tooltip: str
    is_signature: bool


@dataclass(eq=False)
class Lifted:
    """One signature, upright and free of print, rules and stamps."""

    box: Box
    """Where it lies in `Page.grey`."""
    ink: Ink
    dpi: float | None
    """Of `ink`; None where it cannot be trusted."""
    lost: Mask | None = None
    """Pixels of `ink` that a rule or a stamp hid, so that nobody knows whether the pen passed there."""
    too_poor: str = ""
    """Why it cannot be judged and needs a rescan; empty if it can."""
    upright: bool = False
    """The page's print has shown which way is up."""
    doubt: str = ""
    """Why this may not be the whole signature and nothing else; empty if there is no reason to think so."""
    blemish: str = ""
    """The same for a smaller part of it: enough to make an honest signature differ, too little to help a forger."""
    is_faint: bool = False
    """It is much lighter than a pen leaves it: pencil, or ink on the other side of the sheet."""
    is_writing: bool = True
    """False for a tick, a dash or a blot."""
