"""What happens to paper on its way to a desk. Each function takes and gives a grey sheet, unless it says otherwise."""

import cv2
import numpy as np


def put(page, ink, x, y):
    """Write on a grey or colour page, in place."""
    spot = page[y : y + len(ink), x : x + ink.shape[1]]
    ink = ink if ink.ndim == spot.ndim else np.dstack([ink] * 3)
    spot[:] = cv2.multiply(spot, ink[: len(spot), : spot.shape[1]], scale=1 / 255)
    return page


def _moved(grey, across, down):
    height, width = grey.shape[:2]
    columns = np.broadcast_to(np.arange(width, dtype=np.float32) + across, (height, width)).astype(np.float32)
    rows = np.broadcast_to(np.arange(height, dtype=np.float32)[:, None] + down, (height, width)).astype(np.float32)
    return cv2.remap(grey, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def buckled(grey, pixels=4, seed=0):
    shifts = np.random.default_rng(seed).normal(0, pixels, (2, 5, 4)).astype(np.float32)
    return _moved(grey, *(cv2.resize(shift, grey.shape[1::-1], interpolation=cv2.INTER_CUBIC) for shift in shifts))


def folded(grey):
    """In three, like a letter: each crease is a dark line, and swallows a little of the paper."""
    rows = np.arange(len(grey), dtype=np.float32)[:, None] / len(grey)
    creased = _moved(grey, 10 * np.abs(rows - 2 / 3), sum(3 * np.tanh(300 * (rows - at)) for at in (1 / 3, 2 / 3)))
    shade = 1 - sum(0.4 * np.exp(-((700 * (rows - at)) ** 2)) for at in (1 / 3, 2 / 3))
    return (creased * shade).astype(np.uint8)


def photocopied(grey):
    specks = np.random.default_rng(0).random(grey.shape, np.float32) < 0.0004
    return np.where((cv2.GaussianBlur(grey, (0, 0), 0.9) < 175) | specks, 0, 255).astype(np.uint8)


def shrunk(grey, zoom):
    """Printed smaller, on the same paper."""
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return put(np.full_like(grey, 255), small, 40, 60)


def wood(height, width, seed=0):
    grain = np.random.default_rng(seed).normal(95, 16, (height // 4, width // 90)).clip(0, 255).astype(np.uint8)
    return cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)


def photographed(grey, degrees=0, fills=0.8, shadow=False, seed=0):
    """On a wooden desk, at a slant, in a frame of the sheet's own size."""
    height, width = grey.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    seen = (corners - corners.mean(0)) * fills * np.float32([[0.94, 1], [0.94, 1], [1, 1], [1, 1]])
    seen = seen @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2].T + corners.mean(0)
    view = cv2.getPerspectiveTransform(corners, np.float32(seen))
    paper = cv2.convertScaleAbs(grey, alpha=0.85)
    photo = cv2.warpPerspective(
        paper, view, (width, height), wood(height, width, seed), borderMode=cv2.BORDER_TRANSPARENT
    )
    return shadowed(photo) if shadow else photo


def shadowed(grey):
    """With the hard shadow of a phone across the lower right."""
    height, width = grey.shape
    corners = np.array([[0.35, 1], [0.3, 0.62], [1, 0.55], [1, 1]]) * [width, height]
    light = cv2.fillPoly(np.full_like(grey, 255), [corners.astype(np.int32)], 165)
    return cv2.multiply(grey, cv2.blur(light, (9, 9)), scale=1 / 255)


def ruled(shape, step, squared=False):
    paper = np.full(shape, 250, np.uint8)
    paper[np.arange(shape[0]) % step < 3] = 165
    if squared:
        paper[:, np.arange(shape[1]) % step < 3] = 165
    return paper


def stamped(grey, x, y, colour=(210, 40, 50)):
    """Gives RGB."""
    stamp = np.full((*grey.shape, 3), 255, np.uint8)
    for radius in (170, 140):
        cv2.circle(stamp, (x, y), radius, colour, 5, cv2.LINE_AA)
    cv2.putText(stamp, "RECEIVED", (x - 115, y + 20), cv2.FONT_HERSHEY_SIMPLEX, 1.5, colour, 4, cv2.LINE_AA)
    return cv2.multiply(cv2.merge([grey] * 3), stamp, scale=1 / 255)
