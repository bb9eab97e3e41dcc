"""Take one still, fresh picture of a sheet, and make it look scanned."""

import itertools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from edge.arrays import Array
from edge.capture.device import DeviceError
from edge.config import CameraConfig
from edge.features.resize import resized
from edge.page.outline import flattened

STALE_FRAMES = 6  # more than a driver buffers; the exposure settles meanwhile
STILL_FRAMES = 3  # in a row that must be alike
JPEG_QUALITY = 95

# Movement is sought in a small grey copy of each frame.
SMALL_SIDE = 480  # pixels
MOVED_LEVELS = 12  # grey levels by which a pixel may change without counting
MOVED_SHARE = 0.002  # of the pixels; if more have changed, something moved


def _small(frame: Array) -> Array:
    return cv2.cvtColor(resized(frame, SMALL_SIDE / max(frame.shape[:2])), cv2.COLOR_BGR2GRAY)


def _has_moved(before: Array, after: Array) -> bool:
    return bool((cv2.absdiff(before, after) > MOVED_LEVELS).mean() > MOVED_SHARE)


def still_frame(frames: Iterable[Array]) -> Array | None:
    """Return the first frame that is not stale and has followed others just like it, or None if there is none."""
    first_alike = None
    alike = 0
    for frame in itertools.islice(frames, STALE_FRAMES, None):
        small = _small(frame)
        if first_alike is None or _has_moved(first_alike, small):
            first_alike = small
            alike = 0
        alike += 1
        if alike == STILL_FRAMES:
            return frame
    return None


def straightened(frame: Array) -> Array:
    """Return the sheet as seen from above, or the whole frame if the sheet has no clear outline."""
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
    """Save the sheet under the camera as a JPEG file. Raises DeviceError if no still picture comes in time."""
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
    _, jpeg = cv2.imencode(".jpg", straightened(frame), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    out.write_bytes(jpeg.tobytes())
