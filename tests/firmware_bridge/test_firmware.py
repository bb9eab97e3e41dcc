"""The files that go on the Pico, run by MicroPython."""

import random
import time
from contextlib import closing

import pytest

from firmware_bridge.firmware import wire
from firmware_bridge.host import PORT_ERRORS, HostLink, ImageAssembler, open_port
from tests.support.mosquitto import wait_until
from tests.support.pico import Pico


class Host:
    def __init__(self, port):
        self.end, self.got = HostLink(str(port)), []

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.got
            self.got += self.end.exchange()

    def next(self, kind):
        self.until(lambda: any(got == kind for got, _ in self.got))
        while (message := self.got.pop(0))[0] != kind:
            pass
        return message[1]

    def light(self, sheet, lamp, beep=0):
        assert self.end.link.send(wire.LAMP, sheet + bytes([lamp, beep]))
        self.until(lambda: not self.end.link.queue)


@pytest.fixture
def pico(tmp_path):
    with Pico(tmp_path) as pico:
        yield pico


@pytest.fixture
def host(pico):
    host = Host(pico.port)
    yield host
    host.end.close()


def light_green(pico, host):
    sheet = host.next(wire.SHEET)
    host.light(sheet, wire.GREEN)
    host.until(lambda: pico.lit("green"))
    return sheet


@pytest.mark.parametrize(("pin", "kind"), [("button", wire.BUTTON), ("paper", wire.PAPER)])
def test_a_new_sheet_puts_green_out_and_voids_the_last_verdict(pico, host, pin, kind):
    old = light_green(pico, host)
    pico.set(pin, True)
    new = host.next(kind)
    host.until(lambda: not pico.lit("green"))
    pico.history.clear()
    host.light(old, wire.GREEN)
    host.light(new, wire.RED)
    host.until(lambda: pico.lit("red"))
    assert not pico.was_lit("green")
    assert not pico.was_lit("buzzer")


def test_the_buzzer_sounds_when_asked_and_stops_by_itself(pico, host):
    host.light(host.next(wire.SHEET), wire.RED, beep=1)
    host.until(lambda: pico.was_lit("buzzer") and not pico.lit("buzzer"))


def test_an_unplug_puts_green_out_and_a_press_meanwhile_is_forgotten(pico, host):
    light_green(pico, host)
    pico.unplug()
    with pytest.raises(PORT_ERRORS):
        host.until(lambda: False)
    pico.press(until=lambda: not pico.lit("green") and pico.lit("amber"))
    pico.plug()
    again = Host(pico.port)
    again.until(lambda: len(again.got) >= 2)
    again.end.close()
    assert [kind for kind, _ in again.got] == [wire.UP, wire.SHEET]
    assert not pico.lit("green")


def test_a_silent_host_loses_green(pico, host):
    light_green(pico, host)
    wait_until(lambda: not pico.lit("green"))


def test_a_reset_is_noticed_and_the_link_comes_back(pico, host):
    light_green(pico, host)
    pico.reset()
    host.next(wire.DOWN)
    assert not pico.lit("green")
    light_green(pico, host)


@pytest.mark.parametrize("start", ["plain", "pending"])
def test_a_ctrl_c_byte_during_start_up_does_not_end_the_firmware(pico, host, start):
    pico.reset(start, waiting=b"\x03" * 20)
    light_green(pico, host)


def test_the_button_held_at_power_on_leaves_the_prompt(pico):
    with closing(open_port(str(pico.port), 921600, timeout_s=60)) as port:
        pico.reset("button")
        assert port.read_until(b">>> with Ctrl-C").endswith(b">>> with Ctrl-C")


def test_an_image_from_a_head_crosses_noisy_cables(pico, host):
    image, head, assembler = random.Random(1).randbytes(12_000), Host(pico.head_port), ImageAssembler()
    host.next(wire.SHEET)
    pico.noise, received, unsent, deadline = 0.06, None, [], time.monotonic() + 120
    while not any(kind == wire.IMAGE_STORED for kind, _ in head.got):
        assert time.monotonic() < deadline
        head.end.interrupt()
        head.got = head.end.exchange()
        if (wire.UP, b"") in head.got:
            unsent = list(wire.image_messages(image))
        while unsent and head.end.link.send(*unsent[0]):
            unsent.pop(0)
        host.end.interrupt()
        for message in host.end.exchange():
            if whole := assembler.feed(*message):
                received = whole
                host.end.link.send(wire.IMAGE_STORED)
        time.sleep(0.003)
    head.end.close()
    assert received == image
    assert host.end.link.parser.rejected > 0
