"""Messages and frames, and what damage does to them."""

import dataclasses
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp.arrays import to_int16
from mcu_bridge import protocol as wire
from mcu_bridge.protocol import ConsoleLine, Damage, Decoder, Encoder, Frame, fields, messages
from mcu_bridge.protocol.framing import pack_frame
from mcu_bridge.protocol.messages import pack_payload, parse_payload
from tests.rigs.signals import bursts, split

WORDS = st.text(st.characters(categories=("L", "N", "P")), min_size=1, max_size=20)
VALUES = st.builds(
    wire.Values,
    st.binary(max_size=40).map(lambda data: data * 4),
    st.sampled_from(wire.NumberFormat),
    st.floats(width=32, allow_nan=False),
    st.integers(-(2**31), 2**31 - 1),
)
FIELD_VALUES = {
    fields.F32: st.floats(width=32, allow_nan=False),
    fields.U8: st.integers(0, 2**8 - 1),
    fields.U16: st.integers(0, 2**16 - 1),
    fields.U32: st.integers(0, 2**32 - 1),
    fields.Flag: st.booleans(),
    fields.Version: st.just(1),
    fields.Format: st.sampled_from(wire.NumberFormat),
    fields.Blob: st.binary(max_size=600),
    fields.Pcm: st.binary(max_size=320).map(lambda data: data * 2),
    fields.Text: WORDS,
    fields.Lines: st.lists(WORDS, max_size=5).map(tuple),
    fields.Settings: st.dictionaries(WORDS, st.integers(0, 9) | WORDS | st.none(), max_size=4),
    fields.Numbers: VALUES,
    messages.Modes: st.integers(0, 2**16 - 1).map(wire.Mode),
    messages.Outputs: st.integers(0, 2**16 - 1).map(wire.Output),
    wire.Error.__annotations__["code"]: st.integers(0, 255).map(wire.ErrorCode),
}
MESSAGES = st.one_of(
    st.builds(kind, **{field.name: FIELD_VALUES[field.type] for field in dataclasses.fields(kind)})
    for kind in wire.MESSAGE_TYPES.values()
)
HELLO = wire.Hello(modes=wire.Mode.FEED, outputs=wire.Output.SCORES, receive_buffer=1, max_payload=64, sample_rate=8000)


def decode(data, sizes=(4096,)):
    decoder = Decoder()
    return [event for piece in split(data, sizes) for event in decoder.feed(piece)] + decoder.flush()


def texts(events):
    return [event.text for event in events if isinstance(event, ConsoleLine)]


def frames(events):
    return [event for event in events if isinstance(event, Frame)]


def audio_frames(samples):
    encoder = Encoder()
    return [encoder.encode(piece) for piece in wire.audio_pieces(1, samples, piece_samples=320)]


@given(st.lists(MESSAGES, max_size=6), st.lists(st.integers(1, 300), min_size=1, max_size=4))
def test_every_message_comes_back_however_the_bytes_are_split(sent, sizes):
    encoder = Encoder()
    encoded = [encoder.encode(message) for message in sent]
    expected = [Frame(message, index, len(encoded[index])) for index, message in enumerate(sent)]
    assert decode(b"".join(encoded), sizes) == expected
    assert all(len(data) <= wire.wire_size(len(pack_payload(m))) for data, m in zip(encoded, sent, strict=True))


@given(MESSAGES, st.binary(min_size=1, max_size=9))
def test_extra_fields_are_skipped_and_missing_ones_make_a_message_unreadable(message, extra):
    payload = pack_payload(message)
    assert parse_payload(message.TYPE, payload + extra) == message
    if payload:
        assert "the payload ends" in parse_payload(message.TYPE, payload[:-1]).reason


@given(st.integers(0, 20), st.binary(max_size=90))
def test_any_payload_gives_one_frame(message_type, payload):
    assert len(frames(decode(pack_frame(message_type, 0, payload)))) == 1


@given(st.lists(st.binary(max_size=30) | st.sampled_from([b"\0", b"\0\xf5\xf6", b"\n"])), st.integers(1, 9))
def test_a_frame_is_found_after_any_bytes(junk, size):
    assert frames(decode(b"".join(junk) + Encoder().encode(wire.Done(3)), [size]))[-1].message == wire.Done(3)


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"\2", "speaks version 2 and this kwscope speaks 1"),
        (pack_payload(HELLO)[:-2] + b"\1\0{", "Hello.front_end: it is not valid JSON"),
        (pack_payload(HELLO)[:-2] + b'\x09\0{"a":NaN}', "NaN is not a JSON number"),
        (pack_payload(HELLO)[:-2] + b"\0\x10" + b"[" * 4096, "not valid JSON"),
        (pack_payload(HELLO)[:-2] + b"\2\0[]", "not a JSON object"),
    ],
    ids=["version", "broken", "nan", "deep", "list"],
)
def test_an_unusable_hello_says_why(payload, reason):
    assert reason in parse_payload(wire.Hello.TYPE, payload).reason


def test_an_error_is_explained_whatever_its_code_and_text():
    assert wire.Error(1, wire.ErrorCode.FAILED, "microphone").explanation == "a part of the board failed (microphone)"
    assert wire.Error(1, wire.ErrorCode(77)).explanation == "the board reports error 77"


def test_a_boards_text_cannot_steer_a_terminal():
    hello = dataclasses.replace(HELLO, name="a\x1b[2J\x07b\x9b")
    assert parse_payload(hello.TYPE, pack_payload(hello)).name == "ab"
    assert texts(decode(b"\x1b[31mred\x1b[0m\r\n")) == ["red"]


@pytest.mark.parametrize("message", [wire.Done(256), wire.Audio(1, 0, 0, b"odd"), wire.Ping(data=bytes(8192))])
def test_what_does_not_fit_the_wire_is_refused_without_using_a_sequence_number(message):
    encoder = Encoder()
    with pytest.raises(ValueError, match=r"does not fit the wire|over the limit"):
        encoder.encode(message)
    assert encoder.next_sequence == 0


def test_lost_frames_are_counted_across_the_wrap_but_not_across_a_restart():
    done, booted = (wire.Done.TYPE, b"\1"), (HELLO.TYPE, pack_payload(dataclasses.replace(HELLO, booted=True)))
    sent = [(65533, done), (65534, done), (2, done), (0, done), (30000, done), (60000, done), (0, booted)]
    events = decode(b"".join(pack_frame(kind, sequence, payload) for sequence, (kind, payload) in sent))
    assert [frame.lost_before for frame in events] == [0, 0, 3, 0, 29999, 29999, 0]


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_text_survives_between_frames_even_in_the_middle_of_a_line(size):
    frame = Encoder().encode(wire.Done(1))
    events = decode(b"boot\r\n" + frame + "25 °C, ".encode() + frame + b"ok\n\n" + frame + b"prompt> ", [size])
    assert texts(events) == ["boot", "25 °C, ok", "prompt> "]
    assert len(events) == 6


def test_a_line_comes_out_as_soon_as_it_ends():
    assert Decoder().feed(Encoder().encode(wire.Stop()) + b"ready\n")[1:] == [ConsoleLine("ready")]


def test_the_last_words_of_a_board_that_crashed_in_a_frame_are_shown():
    cut = audio_frames(np.ones(320, np.int16))[0][:200]
    events = decode(cut + b"PANIC: illegal instruction\r\npc=0x1c\r\n")
    assert events[0] == Damage(236, was_frame=True)
    assert texts(events) == ["PANIC: illegal instruction", "pc=0x1c"]


def test_text_follows_boot_noise_at_another_baud_rate():
    assert texts(decode(b"\xfe\x80\xf8\x00\xff\x1e\nbootloader v2 starting\nok\n")) == ["bootloader v2 starting", "ok"]


@pytest.mark.parametrize("start", [b"", b"\0\xf5\xf6"])
def test_bytes_without_end_are_not_held(start):
    decoder = Decoder()
    events = decoder.feed(start) + [event for _ in range(100) for event in decoder.feed(b"x" * 1000)]
    assert sum(map(len, texts(events))) > 80_000


def test_framing_costs_under_5_percent_and_audio_with_scores_fits_460800_baud():
    never_zero = np.full(16000, 0x0101, np.int16)
    worst = sum(map(len, audio_frames(never_zero)))
    assert worst <= 50 * 665 <= 1.05 * never_zero.nbytes
    scores = Encoder().encode(wire.Scores(1, 1, wire.Values.of(np.ones(12))))
    features = Encoder().encode(wire.Tensor(1, wire.Output.FEATURES, 1, 49, 10, 480, wire.Values.of(np.ones(10))))
    assert 10 * (worst + 50 * len(scores)) < 460_800
    assert 10 * 50 * (len(scores) + len(features)) < 115_200


@pytest.mark.slow
def test_ten_minutes_with_one_bad_byte_in_10000_let_nothing_damaged_through():
    samples = to_int16(np.concatenate([bursts(16000 * 60, seed) for seed in range(10)]))
    sent = audio_frames(samples)
    lines = [f"status line number {index}" for index in range(0, len(sent), 100)]
    rng, stream, harmed = random.Random(0), [], 0
    for index, frame in enumerate(sent):
        if rng.random() < len(frame) / 10_000:
            at, removed = rng.randrange(len(frame)), rng.randrange(2)
            frame = frame[:at] + rng.randbytes(rng.randrange(2) if removed else 1) + frame[at + removed :]
            harmed += 1
        stream += [frame, f"{lines[index // 100]}\n".encode() if index % 100 == 0 else b""]

    events = decode(b"".join(stream))
    received = frames(events)
    for frame in received:
        assert frame.message.pcm == samples[frame.message.position :][:320].tobytes()
    assert 1500 < len(sent) - len(received) <= harmed
    assert sum(frame.lost_before for frame in received) == received[-1].sequence + 1 - len(received)
    assert texts(events) == lines
