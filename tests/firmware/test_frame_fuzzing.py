"""Both ends of the protocol against seeded hostile streams; the firmware's end runs under ASan and UBSan."""

import random
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claa_mcu.device import ina219, protocol
from claa_mcu.device.protocol import Frame, FrameReader, Kind, Refusal
from claa_mcu.resources import FIRMWARE
from tests.device.standins.host_board import SILENCE, events, host_firmware

frames = st.builds(Frame, st.integers(0, 255), st.integers(0, 255), st.integers(0, 2**32 - 1), st.binary(max_size=40))


def hostile_frame(chance):
    """Mostly with good checksums, since nothing else gets past them."""
    index = chance.choice([0, 0, 0, 1, 2, 0x40, 0x41, 0x7F, 0xFF])
    offset = chance.choice([0, 1, 2, 9, 10, 272, 273, 511, 783, 784, 785, 0xFFFFFF, chance.getrandbits(24)])
    length = chance.choice([0, 0, 0, 0, 1, 2, 3, 511, 512, 784, 785, 2000])
    kind = chance.choice([*Kind, *[Kind.WRITE_INPUT] * 8, chance.randrange(256)])
    wire = list(Frame(kind, chance.randrange(256), index << 24 | offset, chance.randbytes(length)).encode())
    at = chance.randrange(len(wire))
    damage = [[], [chance.randrange(256)], [SILENCE], [0xC1, 0xAA, wire[at]]]
    if chance.random() < 0.3:
        wire[at : at + 1] = chance.choice(damage)
    return wire + [SILENCE] * chance.randrange(3)


@pytest.mark.parametrize("seed", range(3))
def test_the_firmware_survives_any_stream_and_answers_afterwards(pristine_build, seed):
    chance = random.Random(seed)
    stream = [event for _ in range(3000) for event in hostile_frame(chance)]
    stream += [SILENCE, SILENCE, *Frame(Kind.HELLO, 77).encode()]
    done = subprocess.run(
        [host_firmware(pristine_build.folder)], input=events(stream), env={"CLOCK_SOURCE": "0"}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    answers = FrameReader().feed(done.stdout)
    assert b"".join(answer.encode() for answer in answers) == done.stdout
    assert {answer.kind for answer in answers} == {Kind.BOOTED, Kind.DONE, Kind.STARTED, Kind.REFUSED, Kind.DAMAGED}
    assert answers[-1] == Frame(Kind.DONE, 77, protocol.VERSION, bytes.fromhex(pristine_build.record.build_id) + b"\0")


@given(st.lists(st.tuples(st.binary(max_size=20) | st.just(b"\xc1\xaa\xc1"), frames)), st.integers(1, 50))
def test_the_host_finds_every_frame_among_noise_however_it_is_cut(parts, step):
    stream, reader = b"".join(noise + frame.encode() for noise, frame in parts), FrameReader()
    found = [frame for start in range(0, len(stream), step) for frame in reader.feed(stream[start : start + step])]
    assert found == [frame for _, frame in parts]


@given(frames, st.data())
def test_the_host_takes_no_frame_with_a_flipped_bit(frame, data):
    wire = bytearray(frame.encode())
    wire[data.draw(st.integers(0, len(wire) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    assert FrameReader().feed(bytes(wire)) == []


def test_both_ends_use_the_same_numbers():
    text = "".join(path.read_text() for path in (FIRMWARE / "bench").iterdir())
    in_c = {name: int(value, 0) for name, value in re.findall(r"\b([A-Z_]+) = (\d\w*)", text)}
    in_python = {
        **{f"KIND_{kind.name}": kind for kind in Kind},
        **{f"REFUSAL_{refusal.name}": refusal for refusal in Refusal},
        "PROTOCOL_VERSION": protocol.VERSION,
        "CHUNK_BYTES": protocol.CHUNK_BYTES,
        "WINDOW_READINGS": ina219.READINGS,
        "READING_PERIOD_MS": 1000 * ina219.READING_SECONDS,
    }
    assert in_python.items() <= in_c.items()
