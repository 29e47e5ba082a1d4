"""Parity where either side is the microfrontend."""

import numpy as np
import pytest

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.parity import diagnose
from tests.rigs.micro import micro, pymicro_features, speech
from tests.rigs.micro_faults import OTHER_FAULTS, WRONG_SETTINGS, Board

HOST = make_config({"preset": "micro_speech"})
MLTK = HOST.replace(pcan=False, dc_notch=0.95, table_precision="mixed", micro_output="int8_dynamic")
LOG_MEL = make_config({"preset": "tensorflow", "frame_size": 480, "frame_step": 320, "n_mels": 40, "n_dct": 0})
PCM = speech(1) // 4 + np.random.default_rng(0).integers(-60, 60, 16000, np.int16)


def features(config, **changes):
    return FrontEnd(config.replace(**changes)).clip(PCM)


@pytest.mark.parametrize(
    ("written", "note"),
    [
        (lambda values: values, ""),
        (lambda values: values.round(2).T, "transposed"),
        (lambda values: np.rint(values * 25.6), "16-bit output"),
        (lambda values: (np.rint(values * 25.6).ravel() * 256 + 333) // 666 - 128, "micro_speech's int8"),
        (lambda values: np.rint(values / (26 / 255)) - 128, "int8 tensor"),
    ],
)
def test_pymicro_features_match_however_they_are_written(written, note):
    diagnosis = diagnose(micro(), PCM, written(pymicro_features(PCM)))
    assert diagnosis.match and diagnosis.config == micro() and not diagnosis.warnings
    assert note in " ".join(diagnosis.notes) and diagnosis.snr_db >= diagnosis.required_db
    assert np.abs(diagnosis.other - diagnosis.host).max() < 0.1


def test_the_fft_of_mltks_boards_is_no_fault():
    diagnosis = diagnose(MLTK, PCM, features(MLTK, micro_fft="cmsis"))
    assert diagnosis.match and diagnosis.config.micro_fft == "cmsis" and "arm_rfft_q15" in diagnosis.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("key", WRONG_SETTINGS)
def test_a_wrong_setting_is_named_and_written(key):
    board = Board({key: WRONG_SETTINGS[key][0]})
    theirs = board.features(HOST, PCM)
    diagnosis = diagnose(HOST, PCM, theirs, seconds=10)
    assert board.is_named_by(diagnosis), diagnosis.verdict
    assert np.array_equal(FrontEnd(make_config(diagnosis.config.to_dict())).clip(PCM), theirs)


@pytest.mark.slow
@pytest.mark.parametrize("fault", OTHER_FAULTS)
def test_faults_of_state_and_of_the_int8_scaling_are_named(fault):
    board = Board(fault=fault)
    theirs = board.features(HOST, PCM)
    diagnosis = diagnose(HOST, PCM, theirs, seconds=10)
    assert board.is_named_by(diagnosis), diagnosis.verdict
    if "int8" in fault:
        assert np.abs(FrontEnd(diagnosis.config).clip(PCM) - theirs).max() <= 1
    else:
        assert diagnosis.config is None


def test_gain_control_left_off_is_said_in_words():
    (cause,) = diagnose(HOST, PCM, features(HOST, pcan=False)).causes
    assert cause.message == "The board's gain control (PCAN) is off, and the host's is on."
    assert (cause.stage, cause.on_board) == ("mel", "Turn the gain control (PCAN) on.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "settings"),
    [(MLTK, {"dynamic_range_db": 55}), (MLTK, {"dc_notch": None}), (HOST, {"fmax": 6000, "pcan": False})],
)
def test_mltks_settings_and_two_faults_are_named(host, settings):
    diagnosis = diagnose(host, PCM, features(host, **settings), seconds=10)
    assert diagnosis.config == host.replace(**settings), diagnosis.verdict


@pytest.mark.slow
def test_a_float_log_mel_in_place_of_the_microfrontend():
    theirs = features(LOG_MEL, fmax=7500)
    diagnosis = diagnose(HOST, PCM, theirs)
    assert "a float log-mel, not the microfrontend" in diagnosis.verdict
    assert np.allclose(FrontEnd(diagnosis.config).clip(PCM), theirs, atol=0.01)


@pytest.mark.slow
def test_the_microfrontend_in_place_of_a_float_log_mel():
    diagnosis = diagnose(LOG_MEL, PCM, pymicro_features(PCM), seconds=1)
    assert "microfrontend (the micro_wake_word preset), not a float log-mel" in diagnosis.verdict
    assert diagnosis.config == micro()


@pytest.mark.slow
def test_features_of_other_audio_are_not_explained():
    diagnosis = diagnose(HOST, PCM, FrontEnd(HOST).clip(speech(4)[-16000:][::-1]), seconds=1)
    assert [cause.stage for cause in diagnosis.causes] == ["unknown"] and diagnosis.config is None
