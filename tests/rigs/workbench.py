"""A real workbench in the test's own process."""

import contextlib
import queue
import threading

from mcu_bridge import StockReader
from service.board import BoardChoice
from service.live.workbench import Workbench
from service.sources.source import Block
from tests.rigs.server import wait_until
from tests.rigs.signals import split
from tests.web.dashboard import BURST, RATE


def running(model, folder):
    return contextlib.closing(Workbench(model, folder))


def connect(workbench, port, engine=None, *, as_source):
    workbench.connect_board(BoardChoice(port), engine, StockReader(), as_source=as_source)


def put(stream, audio):
    position = 0
    for piece in split(audio, [RATE // 10]):
        block = Block(piece, RATE, position)
        wait_until(lambda block=block: stream.inbox.put(block))
        position += len(piece)


def script_hears(workbench, audio=BURST):
    """The messages that a script gets for `audio`, once its stream has ended."""
    mail = queue.SimpleQueue()
    stream = workbench.open_client_stream(mail.put)
    put(stream, audio)
    stream.inbox.end()
    return list(iter(lambda: mail.get(timeout=30), None))


def threads_named(name):
    return {thread for thread in threading.enumerate() if thread.name == name}
