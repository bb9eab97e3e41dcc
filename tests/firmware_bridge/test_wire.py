import random
import struct
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.firmware import wire
from firmware_bridge.host import MAX_IMAGE, ImageAssembler
from tests.support.pico import MICROPYTHON

payloads = st.binary(max_size=wire.MAX_PAYLOAD) | st.integers(240, wire.MAX_PAYLOAD).map(lambda size: b"x" * size)


@pytest.mark.parametrize(
    ("plain", "stuffed"),
    [(b"\0", b"\1\1"), (b"\x11\x22\0\x33", b"\3\x11\x22\2\x33"), (b"\x11\0\0\0", b"\2\x11\1\1\1")],
)
def test_cobs_gives_the_published_examples(plain, stuffed):
    assert wire.cobs_encode(plain) == stuffed
    assert wire.cobs_decode(stuffed) == plain


@given(payloads, st.binary(max_size=2000), st.integers(1, 600))
def test_a_frame_survives_noise_before_it_and_any_splitting(payload, noise, step):
    stream, parser, frames = noise + wire.encode(wire.LAMP, 7, 8, 9, payload), wire.Parser(), []
    for at in range(0, len(stream), step):
        frames += parser.feed(stream[at : at + step])
        assert len(parser.pending) <= wire.MAX_FRAME + 1
    assert frames == [(wire.LAMP, 7, 8, 9, payload)]


def test_no_single_flipped_bit_gets_through():
    frame = wire.encode(wire.LAMP, 7, 8, 9, b"\0\1\1\0")
    for bit in range(8, 8 * len(frame) - 8):
        damaged = bytearray(frame)
        damaged[bit // 8] ^= 1 << bit % 8
        assert wire.Parser().feed(bytes(damaged)) == []


def test_an_oversized_frame_is_dropped():
    assert wire.Parser().feed(wire.encode(wire.LAMP, 7, 8, 9, bytes(wire.MAX_PAYLOAD + 1))) == []


@pytest.mark.skipif(not MICROPYTHON, reason="needs MicroPython's unix port: see tests/install-tools.sh")
def test_both_pythons_parse_fuzzed_streams_alike(tmp_path):
    rng, stream, whole = random.Random(6), bytearray(), []
    for seq in range(3000):
        frame = bytearray(wire.encode(16, 2**32 - 1, 2, seq, rng.randbytes(rng.choice([0, 4, 254, wire.MAX_PAYLOAD]))))
        if rng.random() < 0.6:
            at = rng.randrange(1, len(frame) - 1)
            frame[at : at + rng.randrange(1, 9)] = bytes([frame[at] ^ 0x55]) + rng.randbytes(rng.choice([0, 3, 900]))
        else:
            whole.append(seq)
        stream += frame
    (tmp_path / "stream").write_bytes(stream)
    script = (
        "import wire, sys\np, f = wire.Parser(), open(sys.argv[1], 'rb')\n"
        "while d := f.read(333):\n for frame in p.feed(d): print(frame[3])"
    )
    command = [MICROPYTHON, "-X", "heapsize=64K", "-c", script, tmp_path / "stream"]
    parsed = subprocess.check_output(command, cwd=Path(wire.__file__).parent)
    assert list(map(int, parsed.split())) == [frame[3] for frame in wire.Parser().feed(bytes(stream))] == whole


class Pair:
    """Two links on a simulated clock and cable."""

    def __init__(self, loss=0.0, seed=0):
        self.rng, self.loss, self.now = random.Random(seed), loss, 0
        self.cables, self.got = [[], []], [[], []]
        self.ends = [wire.Link(self.cables[1].append, 100), wire.Link(self.cables[0].append, 200)]

    def run(self, ms):
        for _ in range(ms // 10):
            self.now += 10
            for end, cable, got in zip(self.ends, self.cables, self.got, strict=True):
                kept = [frame * self.rng.choice([1, 1, 2]) for frame in cable if self.rng.random() >= self.loss]
                cable.clear()
                got += end.poll(b"".join(kept), self.now)


@given(st.integers(0, 1000))
def test_messages_come_once_and_in_order_over_a_lossy_cable(seed):
    pair = Pair(seed=seed)
    pair.run(100)
    pair.loss, sent = 0.1, [(wire.LAMP, bytes([n])) for n in range(wire.MAX_QUEUE)]
    assert all(pair.ends[0].send(*message) for message in sent)
    assert not pair.ends[0].send(wire.LAMP)
    pair.run(6000)
    assert pair.got[1][: len(sent) + 1] == [(wire.UP, b""), *sent]
    assert [message for message in pair.got[1] if message[0] == wire.LAMP] == sent


def test_sequence_numbers_wrap():
    pair = Pair()
    pair.run(100)
    pair.ends[0]._next = pair.ends[1]._expected = 0xFFFF
    pair.ends[0].send(wire.LAMP, b"a")
    pair.ends[0].send(wire.LAMP, b"b")
    pair.run(100)
    assert [payload for _, payload in pair.got[1]] == [b"", b"a", b"b"]


def test_what_was_queued_during_an_outage_never_arrives():
    pair = Pair()
    pair.run(100)
    pair.loss = 1
    pair.ends[0].send(wire.BUTTON)
    pair.run(5000)
    pair.loss = 0
    pair.run(3000)
    assert [kind for kind, _ in pair.got[1]] == [wire.UP, wire.DOWN, wire.UP]


def test_a_frame_for_an_earlier_boot_is_not_obeyed():
    link = wire.Link(lambda _: None, 5)
    assert link.poll(wire.encode(wire.LAMP, 9, 4, 0, b"old"), 0) == []


def test_an_echo_is_not_a_peer():
    written = []
    link = wire.Link(written.append, 5)
    for now in range(0, 5000, 100):
        assert link.poll(b"".join(written[-1:]), now) == []


@given(st.binary(min_size=1, max_size=3000))
def test_an_image_is_joined_again(image):
    assembler = ImageAssembler()
    assert [whole for message in wire.image_messages(image) if (whole := assembler.feed(*message))] == [image]


@pytest.mark.parametrize("missing", [1, 3])
def test_an_image_with_a_chunk_missing_is_refused(missing):
    messages, assembler = list(wire.image_messages(bytes(1500))), ImageAssembler()
    del messages[missing]
    with pytest.raises(ValueError, match="scanner head"):
        for message in messages:
            assert assembler.feed(*message) is None


def test_a_huge_image_is_refused_before_it_is_sent():
    with pytest.raises(ValueError, match="larger than 16 MB"):
        ImageAssembler().feed(wire.IMAGE_BEGIN, struct.pack(">II", MAX_IMAGE + 1, 0))
