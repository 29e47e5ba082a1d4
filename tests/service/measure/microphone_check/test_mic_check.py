import json

import numpy as np
import pytest
import soundfile

from frontend_dsp import make_config
from frontend_dsp.arrays import as_samples
from mcu_bridge import Output
from service.board import BoardChoice, open_board
from service.locations import SHIPPED_MODEL
from service.measure.microphone_check.capture import Capture, true_rate
from service.measure.microphone_check.levels import measure_levels
from service.measure.microphone_check.report import microphone_report
from service.models.model import load_model
from service.sources.source import Block
from tests.rigs.command import kwscope

RATE = 16000


def words(peak, noise=1e-3, count=4, rate=RATE):
    """A tone burst each second."""
    time = np.arange(count * rate) / rate
    bursts = np.sin(2 * np.pi * 500 * time) * (np.abs(time % 1 - 0.5) < 0.15)
    return (peak * bursts + np.random.default_rng(0).normal(0, noise, len(time))).astype(np.float32)


def report(audio, **more):
    return microphone_report(Capture("mic", audio, RATE, **more), measure_levels([words(0.4)], RATE), RATE, None)


def test_the_figures_are_those_that_the_audio_was_made_with():
    result = report(words(0.1) + np.float32(0.05))
    figures = result["microphone"]
    assert (figures["words"], figures["clipping"]) == (4, 0)
    assert [figures["level_db"], figures["noise_floor_db"], result["gain_db"]] == pytest.approx([-20, -60, 12], abs=0.6)
    assert figures["dc_offset"] == pytest.approx(0.05, abs=1e-3)


@pytest.mark.parametrize(
    ("audio", "rate", "problem"),
    [
        (words(0.3), 16010, None),
        (words(0.3), 15625, "15625 samples"),
        (np.clip(words(2), -1, 1), None, "clip"),
        (words(0.3) - np.float32(0.1), None, "off centre"),
        (words(0), None, "No word"),
        (words(0, 0), None, "pure silence"),
    ],
)
def test_each_fault_is_named(audio, rate, problem):
    problems = report(audio, true_rate=rate)["problems"]
    assert [problem in sentence for sentence in problems] == ([True] if problem else [])


def test_the_true_rate_is_found_through_late_blocks():
    late = np.random.default_rng(0).exponential(0.05, 400)
    blocks = [Block(np.zeros(320), RATE, 320 * n, 320 * (n + 1) / 15625 + late[n]) for n in range(400)]
    assert true_rate(blocks) == pytest.approx(15625, rel=0.002)


@pytest.mark.slow
def test_a_vesper_board_gives_the_host_the_very_samples_that_its_mfcc_reads(tmp_path):
    # 15 kHz would not survive a resampler; taking every third sample folds it to 1 kHz.
    sound = np.rint(4000 * np.sin(2 * np.pi * 15000 * np.arange(48000) / 48000)).astype(np.int16)
    soundfile.write(tmp_path / "sound.wav", sound, 48000)
    model = load_model(SHIPPED_MODEL)
    odda = make_config({"preset": "odda", "frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_dct": 40})
    choice = BoardChoice("virtual", virtual_config=odda, virtual_microphone=tmp_path / "sound.wav", virtual_vesper=True)
    with open_board(choice, model) as board:
        clip = board.record(RATE)
        tensors = board.run_clip(as_samples(clip) / 1000, Output.FEATURES | Output.INPUT).tensors
    np.testing.assert_array_equal(clip, 2 * sound[::3])
    np.testing.assert_array_equal(tensors[Output.INPUT], (np.floor(tensors[Output.FEATURES][:, :10]) + 128) % 256 - 128)


@pytest.mark.slow
def test_the_command_finds_the_vespers_six_decibels(tmp_path):
    (tmp_path / "clips" / "yes").mkdir(parents=True)
    soundfile.write(tmp_path / "clips" / "yes" / "a.wav", words(0.2, count=1), RATE)
    soundfile.write(tmp_path / "room.wav", words(0.2, rate=48000), 48000)
    board = ["--board", "virtual", "--virtual-vesper", "--virtual-mic", tmp_path / "room.wav", "--baud", 460800]
    # Too short for a true rate, which a loaded machine could spoil.
    result = kwscope("mic", "check", *board, "--seconds", 1, "--dataset", tmp_path / "clips", "--json")
    assert json.loads(result.stdout)["gain_db"] == pytest.approx(-6, abs=0.3)
