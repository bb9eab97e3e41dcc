"""Take one still, fresh picture of a sheet, and make it look scanned."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from edge.arrays import Array
from edge.capture.device import DeviceError
from edge.config import CameraConfig
from edge.page.outline import flattened

STALE_FRAMES = 6  # more than a driver buffers; the exposure settles meanwhile
STILL_FRAMES = 3
MOVED = 12  # grey levels by which a cell of the small picture may change without counting
SMALL = 480


def _small(frame: Array) -> Array:
    scale = SMALL / max(frame.shape[:2])
    return cv2.cvtColor(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)


def still_frame(frames: Iterable[Array]) -> Array | None:
    """The first that is not stale and has followed others just like it."""
    anchor, alike = None, 0
    for number, frame in enumerate(frames):
        if number < STALE_FRAMES:
            continue
        small = _small(frame)
        if anchor is None or (cv2.absdiff(small, anchor) > MOVED).mean() > 0.002:
            anchor, alike = small, 0
        alike += 1
        if alike == STILL_FRAMES:
            return frame
    return None


def straightened(frame: Array) -> Array:
    """The sheet as seen from above; the whole frame where it has no clear outline."""
    sheet = flattened(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    if not sheet.is_cut_out:
        return frame
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(frame, sheet.to_picture, sheet.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _frames(camera: cv2.VideoCapture, seconds: float) -> Iterator[Array]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ok, frame = camera.read()
        if not ok:
            raise DeviceError("camera error", "The camera gives no picture: check its cable, and the group video")
        yield frame


def photograph(config: CameraConfig, out: Path) -> None:
    camera = cv2.VideoCapture(str(config.device), cv2.CAP_V4L2 if config.device.is_char_device() else cv2.CAP_ANY)
    try:
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw frames this large overwhelm USB 2
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)
        camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        frame = still_frame(_frames(camera, config.timeout_s))
    finally:
        camera.release()
    if frame is None:
        raise DeviceError("sheet moving", "The picture did not hold still: take your hand off the sheet")
    out.write_bytes(cv2.imencode(".jpg", straightened(frame), [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes())
