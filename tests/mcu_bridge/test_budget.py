import dataclasses

import pytest

from mcu_bridge import Listening, Mode, Output
from mcu_bridge.budget import stream_baud
from tests.rigs.board import RATE, Simulation, toy_board
from tests.rigs.signals import bursts


@pytest.mark.parametrize("outputs", [Output.AUDIO, Output.AUDIO | Output.SCORES, Output.SCORES | Output.FEATURES])
def test_the_budget_is_what_a_stream_really_takes(outputs):
    simulation = Simulation(toy_board(microphone=bursts(RATE)))
    simulation.session.stream = Listening(simulation.hello, outputs)
    simulation.run(1)
    received, exchange = [], simulation.board.exchange
    simulation.board.exchange = lambda *arguments: received.append(exchange(*arguments)) or received[-1]
    simulation.run(10)
    baud = sum(map(len, received)) * 10 / 10
    assert baud <= stream_baud(simulation.hello, Mode.LISTEN, outputs) <= 1.03 * baud


def test_deltas_take_as_much_as_so_many_more_coefficients():
    hello = Simulation(toy_board()).hello

    def baud(**front_end):
        return stream_baud(dataclasses.replace(hello, front_end=front_end), Mode.LISTEN, Output.FEATURES)

    assert baud(n_mfcc=13, deltas=2) == baud(n_mfcc=39) > baud(n_mfcc=13, deltas=0)
