"""Answers that are files and not pages."""

import io
from collections.abc import Iterable

from fastapi import Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from PIL import Image

PLAIN_PICTURES = ["PNG", "JPEG", "WEBP"]  # formats in which no script can hide


def csv_response(file_name: str, pieces: Iterable[str]) -> Response:
    """A CSV file for the browser to save. Its pieces are sent as they come."""
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return StreamingResponse(pieces, media_type="text/csv", headers=headers)


def picture_type(image: bytes) -> str | None:
    """The media type that an image file's own bytes show, or None unless it is one of `PLAIN_PICTURES`."""
    try:
        with Image.open(io.BytesIO(image), formats=PLAIN_PICTURES) as opened:
            return opened.get_format_mimetype()
    except OSError, Image.DecompressionBombError:
        return None


def picture_response(image: bytes | None) -> Response:
    """A picture, or a 404 if there is none or it is not a plain one."""
    media_type = picture_type(image) if image else None
    if not media_type:
        return PlainTextResponse("There is no such picture", 404)
    return Response(image, media_type=media_type)
