"""Features that a listening board sends are held to the limit on a tensor."""

import dataclasses
import tracemalloc

import numpy as np
import pytest

from mcu_bridge import Listening, Output
from mcu_bridge.protocol import Tensor, Values
from tests.rigs.board import pty, toy_board
from tests.rigs.server import wait_until
from tests.rigs.workbench import connect
from tests.web.dashboard import BURST


@pytest.mark.parametrize(("side", "count"), [(60_000, 2000), (10, 2000), (10, 0)], ids=["huge", "overrun", "empty"])
def test_pieces_do_not_pile_up(side, count):
    job = Listening(toy_board().firmware.hello, Output.FEATURES | Output.SCORES)
    tracemalloc.start()
    try:
        for number in range(3000):
            piece = Tensor(0, Output.FEATURES, 640, side, side, number * count, Values.of(np.zeros(count, np.float32)))
            assert job.on_reply(piece, 0.0) == []
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 100_000


@pytest.mark.slow
def test_the_page_is_told_and_the_scores_go_on(workbench, monkeypatch):
    board = toy_board(microphone=BURST)
    send = board.firmware._send

    def overstate(message):
        send(dataclasses.replace(message, rows=60_000, columns=100) if isinstance(message, Tensor) else message)

    monkeypatch.setattr(board.firmware, "_send", overstate)
    with pty() as far_end:
        far_end.attach(board)
        connect(workbench, far_end.port, "both", as_source=True)
        [warning] = wait_until(lambda: workbench.board.monitor.link()["warnings"], 15)
        assert "60000 x 100, over the limit" in warning
        link = workbench.board.monitor.link()
        assert (link["parity"], link["inference_cycles"] > 0) == (None, True)
