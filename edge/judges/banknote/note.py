"""One note at working size, and how it is kept as a reference."""

from functools import cached_property

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey
from edge.features.keypoints import KEYPOINT, find_keypoints, relief
from edge.features.note_outline import MOST_ELONGATED_CUT, cut_out, frame, landscape
from edge.store.gallery import Template

TEMPLATE_VERSION = "sift-1"
NOTE_PIXELS = 44_000  # the working size: about 300 x 145
SIZE_TOLERANCE = 0.02  # a file within this share of the working size is taken as it is
PIXELS_PER_KEYPOINT = 146  # gives about 300
JPEG_QUALITY = 82

EDGE = 10  # pixels in which the paper's edge may pass for print
FAINTEST_PRINT = 2  # grey levels between a slightly and a strongly blurred picture
LEAST_PRINT = 0.05  # share of the note
LEAST_COLOUR = 2  # mean grey levels between a pixel's channels


class Note:
    """The picture of a note at working size. Its features are computed when they are first needed."""

    def __init__(self, picture: Colour | Grey) -> None:
        self.colour: Colour = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)

    @classmethod
    def within(cls, picture: Colour | Grey, outline: Array) -> Note:
        """Cut a note out of a larger picture, with its long side level."""
        return cls(cut_out(picture, landscape(outline), NOTE_PIXELS).picture)

    @classmethod
    def from_file(cls, image: bytes) -> Note:
        """Read a reference as it was stored. One that does not decode is blank, and so like no note."""
        picture = cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR_RGB) if image else None
        if picture is None:
            picture = np.zeros((1, 2, 3), np.uint8)
        height, width = picture.shape[:2]
        has_working_size = abs(width * height / NOTE_PIXELS - 1) <= SIZE_TOLERANCE
        if has_working_size and 1 <= width / height <= MOST_ELONGATED_CUT:
            return cls(picture)
        return cls.within(picture, frame(picture))

    def to_file(self) -> bytes:
        """Return the note as a JPEG file."""
        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        _, file = cv2.imencode(".jpg", cv2.cvtColor(self.colour, cv2.COLOR_RGB2BGR), options)
        return file.tobytes()

    @cached_property
    def grey(self) -> Grey:
        """The picture without its colours."""
        return cv2.cvtColor(self.colour, cv2.COLOR_RGB2GRAY)

    @cached_property
    def relief(self) -> Grey:
        """The print, with the light levelled."""
        return relief(self.grey)

    @cached_property
    def keypoints(self) -> Array:
        """KEYPOINT records."""
        return find_keypoints(self.relief, self.grey.size // PIXELS_PER_KEYPOINT)

    @property
    def has_print(self) -> bool:
        """Whether there is enough of a design to know the note by."""
        inner = self.grey[EDGE:-EDGE, EDGE:-EDGE]
        detail = cv2.absdiff(cv2.blur(inner, (3, 3)), cv2.blur(inner, (9, 9)))
        return bool((detail > FAINTEST_PRINT).mean() > LEAST_PRINT)

    @cached_property
    def is_grey(self) -> bool:
        """Whether the note was scanned without colour."""
        return bool(np.ptp(self.colour[::8, ::8], axis=2).mean() < LEAST_COLOUR)

    def template(self) -> Template:
        """Return the keypoints as a template. It has no key, since notes have an index of their own."""
        return Template(key=b"", body=self.keypoints.tobytes())


def keypoints_of(template: Template) -> Array:
    """Return the KEYPOINT records in a note's template."""
    return np.frombuffer(template.body, KEYPOINT)
