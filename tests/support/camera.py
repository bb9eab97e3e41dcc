"""A video file stands in for the camera."""

import cv2
import numpy as np


def seen_by_camera(page, tilt=0.4, shift=0):
    """A pinhole's view of the page on a dark desk."""
    height, width = page.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    world = np.c_[(corners - (width / 2, height / 2)) / height, np.zeros(4)]
    lens = np.array([[1300, 0, 600 + shift], [0, 1300, 450], [0, 0, 1]], float)
    view = cv2.projectPoints(world, np.array([tilt, 0.1, 0.08]), np.array([0, 0, 1.9]), lens, None)[0][:, 0]
    warp = cv2.getPerspectiveTransform(corners, np.float32(view))
    return cv2.cvtColor(cv2.warpPerspective(page, warp, (1200, 900), borderValue=50), cv2.COLOR_GRAY2BGR)


def film(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (1200, 900))
    for frame in frames:
        writer.write(frame)
    writer.release()
