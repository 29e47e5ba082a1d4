import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import FrontEnd
from frontend_dsp.arrays import to_int16
from mcu_bridge import Faults, Mode, Output, Refused
from mcu_bridge.host.requests import Recording, Transfer
from mcu_bridge.protocol import Tensor, Values
from tests.rigs.board import CONFIG, RATE, Simulation, toy_board, toy_scores
from tests.rigs.signals import bursts

AUDIO = bursts(RATE)
STAGES = FrontEnd(CONFIG).stages(AUDIO)
FAULTS = st.builds(Faults, st.sampled_from([0, 1e-4, 1e-3]), st.integers(0, 10_000))


@pytest.mark.slow
@given(FAULTS, st.sampled_from([160, 700, 4096]))
@settings(max_examples=25)
def test_a_clip_comes_back_exact_over_any_link(faults, receive_buffer):
    simulation = Simulation(toy_board(faults=faults, receive_buffer=receive_buffer))
    outputs = Output.FEATURES | Output.MEL | Output.SCORES
    results = simulation.complete(Transfer.of_clip(simulation.hello, to_int16(AUDIO), outputs)).results
    np.testing.assert_array_equal(results.tensors[Output.FEATURES], STAGES.features)
    np.testing.assert_array_equal(results.tensors[Output.MEL], STAGES.mel)
    np.testing.assert_array_equal(results.probabilities, toy_scores(STAGES.features))


def test_whole_results_are_not_asked_for_again_while_their_owner_is_slow_to_take_them():
    simulation = Simulation(toy_board())
    transfer = simulation.session.request = Transfer.of_clip(simulation.hello, to_int16(AUDIO), Output.SPECTRUM)
    simulation.run_until(lambda: transfer.is_complete)
    frames = simulation.session.counters.frames
    simulation.run(1)
    assert simulation.session.counters.frames - frames < 30, "more than heartbeats came"


@given(FAULTS)
@settings(max_examples=25)
def test_tensors_in_a_row_never_get_each_others_scores(faults):
    simulation = Simulation(toy_board(faults=faults))
    for tensor in np.random.default_rng(0).normal(0, 20, (6, 490)).astype(np.float32):
        transfer = simulation.complete(Transfer.of_tensor(simulation.hello, Values.of(tensor), Output.SCORES))
        np.testing.assert_array_equal(transfer.results.probabilities, toy_scores(tensor))


@given(FAULTS)
@settings(max_examples=15)
def test_a_recording_over_a_slow_link_has_every_sample(faults):
    microphone = (np.arange(30_000) - 15_000).astype(np.int16)
    simulation = Simulation(toy_board(microphone=microphone, baud=115_200, faults=faults), step=0.01)
    recording = simulation.complete(Recording(simulation.hello, 10_001))
    np.testing.assert_array_equal(recording.samples, microphone[:10_001])


@pytest.mark.parametrize("receive_buffer", [400, 700, 4096])
def test_a_board_that_stops_reading_is_sent_no_more_than_it_can_hold(receive_buffer):
    simulation = Simulation(toy_board(receive_buffer=receive_buffer))
    simulation.session.request = Transfer.of_clip(simulation.hello, to_int16(AUDIO), Output.FEATURES)
    unread = sum(len(simulation.session.data_to_send(simulation.now + tick / 100)) for tick in range(150))
    assert receive_buffer / 2 < unread <= receive_buffer


def test_a_clip_does_not_wait_for_each_frame():
    """Behind an FTDI's 16 ms timer, a wait for each of 50 frames would take 1.6 s."""
    simulation = Simulation(toy_board(baud=3_000_000), step=0.016)
    started = simulation.now
    simulation.complete(Transfer.of_clip(simulation.hello, to_int16(AUDIO), Output.FEATURES))
    assert simulation.now - started < 0.6


def test_a_request_survives_a_reset_half_way():
    simulation = Simulation(toy_board())
    transfer = simulation.session.request = Transfer.of_clip(simulation.hello, to_int16(AUDIO), Output.FEATURES)
    simulation.run(0.15)
    assert not transfer.is_complete
    simulation.board.reset()
    np.testing.assert_array_equal(simulation.complete(transfer).results.tensors[Output.FEATURES], STAGES.features)
    assert simulation.session.counters.resets == 1


def test_the_boards_refusal_is_passed_on():
    simulation = Simulation(toy_board())
    transfer = simulation.complete(Transfer.of_tensor(simulation.hello, Values.of(np.zeros(490)), Output.MEL))
    assert "TENSOR job with UNSUPPORTED: no such output in this mode" in str(transfer.error)


def test_a_tensor_that_contradicts_itself_is_an_error():
    transfer = Transfer.of_clip(toy_board().firmware.hello, to_int16(AUDIO), Output.FEATURES)
    transfer.on_reply(Tensor(1, Output.FEATURES, RATE, 2, 2, 3, Values.of([1, 2])), 0)
    assert "faulty FEATURES tensor" in str(transfer.error)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda hello: Transfer.of_clip(hello, np.zeros(0, np.int16), Output.FEATURES), "1 to 16000 samples, not 0"),
        (lambda hello: Transfer.of_clip(hello, np.zeros(16001, np.int16), Output.FEATURES), "not 16001"),
        (lambda hello: Transfer.of_clip(hello, np.zeros(9, np.int16), Output.EMBEDDING), "does not send EMBEDDING"),
        (lambda hello: Transfer.of_tensor(hello, Values.of([1]), Output.SCORES), "takes 490 numbers, not 1"),
        (lambda hello: Recording(hello, 10**12), "at most 10 s"),
        (lambda hello: Recording(dataclasses.replace(hello, modes=Mode.CLIP), 1), "cannot record a clip"),
    ],
)
def test_what_the_hello_rules_out_is_refused_before_sending(make, words):
    with pytest.raises(Refused, match=words):
        make(toy_board().firmware.hello)
