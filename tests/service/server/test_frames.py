import pytest
from websockets.frames import Frame, Opcode

from service.server.frames import FrameCounter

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
