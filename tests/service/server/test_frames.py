import random

import pytest
from websockets.frames import Frame, Opcode

from service.server.frames import FrameCounter, plain_message

FRAMES = [
    Frame(Opcode.BINARY, b""),
    Frame(Opcode.TEXT, b"a" * 125),
    Frame(Opcode.BINARY, b"\x89" * 126, fin=False),
    Frame(Opcode.PING, b"between"),
    Frame(Opcode.CONT, b"\x82", fin=False),
    Frame(Opcode.CONT, bytes(65_536)),
    Frame(Opcode.PONG, b""),
    Frame(Opcode.BINARY, bytes(1000)),
]


@pytest.mark.parametrize("step", [1, 2, 7, 2048, 100_000])
def test_the_count_is_the_same_however_the_stream_is_cut(step):
    stream, counter = b"".join(frame.serialize(mask=True) for frame in FRAMES)[:-400], FrameCounter()
    tallies = [counter.count(stream[start : start + step]) for start in range(0, len(stream), step)]
    assert sum(tally.messages for tally in tallies) == 3
    assert sum(tally.chatter for tally in tallies) == 3
    assert sum(tally.message_bytes for tally in tallies) == 125 + 65_663 + 600
    assert max(tally.longest for tally in tallies) == 65_663


def test_it_is_between_messages_only_at_the_end_of_a_frame_that_leaves_none_unfinished():
    frames = [Frame(Opcode.BINARY, b"", fin=False), Frame(Opcode.CONT, b"a"), *FRAMES]
    counter, between = FrameCounter(), []
    for frame in frames:
        for byte in frame.serialize(mask=True)[:-1]:
            counter.count(bytes([byte]))
            assert not counter.is_between_messages
        counter.count(b"\0")
        between.append(counter.is_between_messages)
    assert between == [False, True, True, True, False, False, False, True, True, True]


@pytest.mark.parametrize("length", [0, 1, 125, 126, 1280, 65_535])
def test_a_whole_binary_frame_is_a_plain_message_and_no_part_of_it_is(length):
    payload = random.Random(length).randbytes(length)
    data = b"before" + Frame(Opcode.BINARY, payload).serialize(mask=True)
    assert plain_message(data + b"after", 6) == (payload, len(data))
    assert not any(plain_message(data[:end], 6) for end in [*range(min(len(data), 20)), len(data) - 1])


@pytest.mark.parametrize(
    "data",
    [
        *(frame.serialize(mask=True) for frame in FRAMES[1:-1]),
        Frame(Opcode.BINARY, bytes(65_536)).serialize(mask=True),
        Frame(Opcode.BINARY, b"not masked").serialize(mask=False),
        b"\xc2" + Frame(Opcode.BINARY, b"reserved bit").serialize(mask=True)[1:],
    ],
    ids=lambda data: data[:2].hex(),
)
def test_any_other_frame_is_left_to_the_parser(data):
    assert plain_message(data + bytes(100), 0) is None
