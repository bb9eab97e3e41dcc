"""Take one still, fresh picture of a sheet, and make it look scanned."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from edge.arrays import Array
from edge.capture.device import DeviceError
from edge.config import CameraConfig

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


def sheet_corners(frame: Array) -> Array | None:
    """(4, 2), clockwise from the top left, of a light sheet that lies wholly in view on a darker desk."""
    small = cv2.morphologyEx(_small(frame), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))  # without the print
    _, light = cv2.threshold(small, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    outlines, _ = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    corners = cv2.approxPolyDP(hull, 0.02 * cv2.arcLength(hull, True), True)[:, 0].astype(np.float32)
    if len(corners) != 4 or not 0.08 < cv2.contourArea(corners) / small.size < 0.97:
        return None
    offsets = corners - corners.mean(0)
    corners = corners[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    return np.asarray((corners + 0.5) * max(frame.shape[:2]) / SMALL - 0.5, np.float32)


def _proportion(corners: Array, frame: Array) -> float:
    """Width over height. The sides alone would miss the foreshortening of a sheet that is seen at a slant."""
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    view = cv2.getPerspectiveTransform(square, corners - np.array(frame.shape[1::-1], np.float32) / 2)
    view[2] *= max(frame.shape[:2])  # a focal length as long as the frame, as document cameras roughly have
    return float(np.linalg.norm(view[:, 0]) / np.linalg.norm(view[:, 1]))


def straightened(frame: Array) -> Array:
    """The sheet as seen from above; the whole frame where it has no clear outline."""
    corners = sheet_corners(frame)
    if corners is None:
        return frame
    proportion = _proportion(corners, frame)
    height = round((cv2.contourArea(corners) / proportion) ** 0.5)
    width = round(height * proportion)
    rim = 0.006 * max(width, height)  # cut off, so that no dark edge of the desk is left
    target = np.array(
        [[-rim, -rim], [width + rim, -rim], [width + rim, height + rim], [-rim, height + rim]], np.float32
    )
    warp = cv2.getPerspectiveTransform(corners, target)
    return cv2.warpPerspective(frame, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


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
