"""The C link alone: its codec against Python's, its parser against damage, and its size."""

import json
import random

import pytest

from mcu_bridge.protocol import Audio, Damage, Decoder, Encoder, Error, Frame, Mode, Output, Start
from mcu_bridge.protocol.framing import pack_frame
from service.firmware.sources import SOURCES
from tests.rigs import firmware, needs
from tests.rigs.wire_client import only

HERE = needs.ROOT / "tests/mcu_bridge/firmware"
PRIVATE_TYPES = range(0x80, 0xFF)


def build(source, tmp_path, *flags):
    program = tmp_path / "program"
    sources = [HERE / source, *sorted(SOURCES.glob("link/*.c"))]
    options = [*firmware.SANITIZERS.split(), "-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{SOURCES / 'link'}", *flags]
    firmware.run_tool(firmware.native_compiler(), *options, *sources, "-o", program)
    return program


def seeded_frames(rng):
    """Payloads with no, few and only zeros, and every size around the limits of a COBS run."""
    for size in [*range(520), *rng.sample(range(520, 8192), 40), 8192]:
        for zeros in (0, 0.01, 0.5, 1):
            payload = bytes(0 if rng.random() < zeros else rng.randrange(1, 256) for _ in range(size))
            yield pack_frame(rng.choice(PRIVATE_TYPES), rng.randrange(1 << 16), payload)


def damage_count(count):
    return pack_frame(0xFF, 0, count.to_bytes(4, "little"))


@pytest.mark.slow
def test_both_codecs_write_the_same_bytes_and_discard_the_same_frames(tmp_path):
    reframe = build("reframe.c", tmp_path, "-DKWS_MAX_PAYLOAD=8192")
    rng = random.Random(1)
    clean = b"".join(seeded_frames(rng))
    assert firmware.run_tool(reframe, input=clean) == clean + damage_count(0)

    noisy = bytearray(clean)
    for at in sorted(rng.sample(range(len(clean) - 1), 1500), reverse=True):
        noisy[at : at + rng.randrange(2)] = rng.choice([b"", b"\0", rng.randbytes(1), b"text\n"])
    events = Decoder().feed(bytes(noisy))
    frames = [event for event in events if isinstance(event, Frame)]
    damaged = sum(isinstance(event, Damage) and event.was_frame for event in events)
    assert len(frames) > 500 and damaged > 500
    intact = b"".join(pack_frame(frame.message.type, frame.sequence, frame.message.payload) for frame in frames)
    assert firmware.run_tool(reframe, input=noisy) == intact + damage_count(damaged)


@pytest.mark.slow
def test_the_link_survives_a_million_damaged_frames_under_sanitizers(tmp_path):
    counts = json.loads(firmware.run_tool(build("damage.c", tmp_path), 1_000_000))
    assert (counts.pop("accepted"), counts.pop("missed")) == (0, 0)
    assert min(counts.values()) > 5000, "the intact frames must reach every kind of job"


def test_the_link_is_under_4_kb_on_rv32_and_needs_no_library(tmp_path):
    firmware.rv32_tool("gcc")
    for path in [SOURCES / "Makefile", *SOURCES.glob("link/*")]:
        copy = tmp_path / path.relative_to(SOURCES)
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(path.read_bytes())
    code, data, zeroed = map(int, firmware.make(tmp_path, "link-size").splitlines()[1].split()[:3])
    assert 2000 < code + data < 4000
    assert zeroed == 0


@pytest.mark.slow
def test_a_board_with_only_a_microphone_offers_and_serves_only_that(tmp_path):
    encoder = Encoder()
    requests = [
        Start(1, Mode.CLIP, Output.FEATURES, length=9),
        Start(2, Mode.LISTEN, Output.AUDIO | Output.SCORES),
        Start(3, Mode.LISTEN, Output.AUDIO),
    ]
    replies = firmware.run_tool(build("microphone_only.c", tmp_path), input=b"".join(map(encoder.encode, requests)))
    hello, *messages = (frame.message for frame in Decoder().feed(replies))
    assert (hello.modes, hello.outputs, hello.labels, hello.front_end) == (Mode.LISTEN, Output.AUDIO, (), {})
    assert [error.job for error in only(Error, messages)] == [1, 2]
    assert [(audio.position, len(audio.samples)) for audio in only(Audio, messages)] == [(0, 160), (160, 160)]
