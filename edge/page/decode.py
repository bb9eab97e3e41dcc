"""Decode a file into pages."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from edge.errors import Unreadable
from edge.page.sheet import Page

Source = str | Path | bytes


def read_pages(source: Source) -> Iterator[Page]:
    """The pages, one in memory at a time. Raises Unreadable at the first that is broken."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            for number, frame in enumerate(ImageSequence.Iterator(image), 1):
                upright = ImageOps.exif_transpose(frame)
                colour = np.asarray(upright) if upright.mode == "RGB" else None
                yield Page(
                    np.asarray(upright.convert("L")), float(frame.info.get("dpi", [0])[0]) or None, colour, number
                )
    except (OSError, TypeError) as error:
        raise Unreadable(str(error)) from error
