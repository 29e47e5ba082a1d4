"""Which messages take the shortcut. The others must reach the parser, whole and in order."""

import asyncio
import socket

import pytest
from websockets.frames import Frame, Opcode

from service.server import limits
from service.server.connections import Connection
from service.server.intake import Intake


def frame(payload, opcode=Opcode.BINARY, fin=True):
    return Frame(opcode, payload, fin).serialize(mask=True)


def sort(reads, prepare=lambda intake: None):
    """What the shortcut took, and what was parsed, while the handler listens."""

    async def run():
        taken, parsed = [], bytearray()
        ours, theirs = socket.socketpair()
        with theirs:
            transport, _ = await asyncio.get_running_loop().create_connection(asyncio.Protocol, sock=ours)
            intake = Intake(Connection(transport, str.encode), parsed.extend)
            intake.handler_began()
            intake.handler_listens = True
            intake.shortcut = lambda payload: payload != b"declined" and not taken.append(payload)
            prepare(intake)
            for data in reads:
                intake.add(data)
            intake.connection.forget()
            intake.handler_ended()
            intake.client_left()
            transport.close()
        return taken, bytes(parsed)

    return asyncio.run(run())


def test_whole_messages_pass_by_the_parser():
    assert sort([frame(b"a") + frame(b"b"), frame(b"c")]) == ([b"a", b"b", b"c"], b"")


@pytest.mark.parametrize(
    "data",
    [frame(b"declined"), frame(b"text", Opcode.TEXT), frame(b"", fin=False), frame(b"cut")[:7], frame(b"cut")[:1]],
    ids=["declined", "text", "in fragments", "cut in its payload", "cut in its head"],
)
def test_none_overtakes_a_message_that_is_on_its_way_to_the_handler(data):
    later = frame(b"later")
    assert sort([frame(b"first") + data, later]) == ([b"first"], data + later)


def test_none_overtakes_the_message_that_the_handler_is_busy_with():
    data = frame(b"later")
    assert sort([data], lambda intake: setattr(intake, "handler_listens", False)) == ([], data)


def test_the_handler_gets_the_message_after_a_large_one_and_so_lets_go_of_that():
    def take_a_large_one(intake):
        intake.add(frame(bytes(limits.SMALL_BYTES + 1)))
        intake.handler_took(limits.SMALL_BYTES + 1)

    taken, parsed = sort([data := frame(b"next")], take_a_large_one)
    assert taken == [] and parsed.endswith(data)


def test_messages_past_the_pace_are_left_to_wait(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGES_PER_SECOND", 1)
    data = frame(b"too soon")
    assert sort([data]) == ([], data)
