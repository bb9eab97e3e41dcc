"""A video file stands in for the camera."""

import cv2
import numpy as np
import pytest

from edge.capture.camera import Camera
from edge.capture.device import DeviceError, Order
from edge.capture.photograph import STALE_FRAMES, still_frame, straightened
from edge.capture.spool import Spool
from edge.config import CameraConfig
from edge.page.codes import read_codes
from edge.page.decode import read_pages
from edge.synthetic.forms import form
from tests.support.camera import film, seen_by_camera
from tests.support.desk import started
from tests.support.mosquitto import wait_until


@pytest.mark.parametrize("tilt", [0, 0.3, -0.5])
def test_perspective_is_undone(tilt):
    page = np.full((1188, 840), 235, np.uint8)
    marks = np.array([(150, 200), (700, 300), (420, 1000)])
    for mark in marks:
        cv2.circle(page, mark, 14, 0, -1)
    flat = straightened(seen_by_camera(page, tilt))[..., 0]
    found = cv2.connectedComponentsWithStats((flat < 128).astype(np.uint8))[3][1:]
    assert flat.shape[1] / flat.shape[0] == pytest.approx(840 / 1188, rel=0.03)
    assert found / flat.shape[::-1] == pytest.approx(marks / (840, 1188), abs=0.012)


def test_a_sheet_that_fills_the_view_is_left_alone():
    frame = cv2.cvtColor(form(code="c-1", dpi=100), cv2.COLOR_GRAY2BGR)
    assert straightened(frame) is frame


def test_a_moving_sheet_gives_no_picture():
    page = form(dpi=60)
    assert still_frame(seen_by_camera(page, shift=6 * step) for step in range(STALE_FRAMES + 6)) is None


def test_the_picture_is_of_this_customers_sheet_at_rest(tmp_path, tray, monkeypatch):
    monkeypatch.setattr("edge.capture.camera.RETRY_S", 0.05)
    last, this, video = form(code="c-1", dpi=90), form(code="c-2", dpi=90), tmp_path / "camera.avi"
    frames = [seen_by_camera(last)] * 4 + [seen_by_camera(this, shift=s) for s in (900, 700, 500, 300, 0, 0, 0, 0)]
    with started(Camera(CameraConfig(device=video, timeout_s=100), tray, Spool(tmp_path / "spool"))) as camera:
        camera.request(order := Order())
        with pytest.raises(DeviceError, match="no picture"):
            order.done.result(120)
        wait_until(lambda: camera.fault and camera.fault.state == "camera unplugged")
        film(video, frames)
        wait_until(lambda: not camera.fault)
        camera.request(order := Order())
        order.done.result(120)
    [scan] = tray.scans
    [page] = read_pages(scan.files[0])
    assert [code.text for code in read_codes(page)] == ["c-2"]
    assert page.grey.shape[1] / page.grey.shape[0] == pytest.approx(0.707, rel=0.03)
