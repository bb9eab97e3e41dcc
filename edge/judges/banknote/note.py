"""One note at working size, and how it is kept as a reference."""

from functools import cached_property

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey
from edge.features.keypoints import KEYPOINT, describe, relief
from edge.features.note_outline import cut, frame, lying
from edge.store.gallery import Template

PIXELS = 44_000  # about 300 x 145
TEMPLATE_VERSION = "sift-1"
_PIXELS_PER_KEYPOINT = 146


class Note:
    def __init__(self, picture: Colour | Grey) -> None:
        self.colour: Colour = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)

    @classmethod
    def from_file(cls, image: bytes) -> Note:
        """A reference as it was stored. One that does not decode is blank, and so like no note."""
        picture = cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR_RGB) if image else None
        if picture is None:
            picture = np.zeros((1, 2, 3), np.uint8)
        if abs(picture.size / 3 / PIXELS - 1) > 0.02 or not 1 <= picture.shape[1] / picture.shape[0] <= 4:
            picture, _ = cut(picture, lying(frame(picture)), PIXELS)
        return cls(picture)

    def to_file(self) -> bytes:
        options = [cv2.IMWRITE_JPEG_QUALITY, 82, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        return cv2.imencode(".jpg", cv2.cvtColor(self.colour, cv2.COLOR_RGB2BGR), options)[1].tobytes()

    @cached_property
    def grey(self) -> Grey:
        return cv2.cvtColor(self.colour, cv2.COLOR_RGB2GRAY)

    @cached_property
    def relief(self) -> Grey:
        return relief(self.grey)

    @cached_property
    def keypoints(self) -> Array:
        return describe(self.relief, self.grey.size // _PIXELS_PER_KEYPOINT)

    @property
    def has_print(self) -> bool:
        inner = self.grey[10:-10, 10:-10]
        return bool((cv2.absdiff(cv2.blur(inner, (3, 3)), cv2.blur(inner, (9, 9))) > 2).mean() > 0.05)

    @cached_property
    def is_grey(self) -> bool:
        return bool(np.ptp(self.colour[::8, ::8], axis=2).mean() < 2)

    def template(self) -> Template:
        return Template(b"", self.keypoints.tobytes())


def keypoints_of(template: Template) -> Array:
    return np.frombuffer(template.body, KEYPOINT)
