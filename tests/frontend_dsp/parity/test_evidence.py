"""A verdict needs enough frames, and a setting is named only if the data shows it."""

import numpy as np
import pytest

from frontend_dsp import FrontEnd, KwscopeError, make_config
from frontend_dsp.parity import diagnose
from tests.rigs.plain_mfcc import CONFIG, OTHER_SPEECH, SETTINGS, SPEECH, plain_log_mel, plain_mfcc

LOG_MEL = make_config({**SETTINGS, "n_dct": 0, "log": "db"})
DECIBELS = plain_log_mel() * 10 / np.log(10)


def named(diagnosis):
    return {key: theirs for cause in diagnosis.causes for key, (_, theirs) in cause.settings.items()}


def written(config, diagnosis):
    return {key: theirs for key, (_, theirs) in config.differences(diagnosis.config).items()}


@pytest.mark.parametrize("frames", [1, 2, 7, 24])
@pytest.mark.parametrize("stored", [np.asarray, np.ravel, np.transpose])
@pytest.mark.parametrize(("config", "features"), [(CONFIG, plain_mfcc()), (LOG_MEL, DECIBELS)], ids=["mfcc", "log-mel"])
def test_under_half_the_frames_is_no_verdict(config, features, stored, frames):
    with pytest.raises(KwscopeError, match=f"no verdict: the other side has {frames} frames?, and this audio gives 49"):
        diagnose(config, SPEECH, stored(features[:frames]), seconds=0.1)


def test_a_second_of_features_is_no_verdict_on_a_long_recording():
    with pytest.raises(KwscopeError, match="has 49 frames, and this audio gives 1999"):
        diagnose(CONFIG, np.tile(SPEECH, 40), plain_mfcc())


def test_a_scrap_of_the_audio_is_no_verdict():
    with pytest.raises(KwscopeError, match="give all the audio"):
        diagnose(CONFIG, SPEECH[:1500], plain_mfcc())


@pytest.mark.parametrize(
    ("audio", "features", "warning"),
    [
        (SPEECH, plain_mfcc()[:25], "features may be cut short, and the verdict says nothing of the other 24"),
        (SPEECH, plain_mfcc()[:46], "the other 3 frames"),
        (SPEECH, plain_mfcc().ravel()[:-3], "7 values into a frame"),
        (SPEECH[:9000], plain_mfcc(), "audio may be cut short"),
        (SPEECH, plain_mfcc()[:47], None),
    ],
)
def test_a_smaller_shortfall_is_a_warning_beyond_the_usual(audio, features, warning):
    diagnosis = diagnose(CONFIG, audio, features)
    assert diagnosis.match
    assert [warning in text for text in diagnosis.warnings] == [True] * bool(warning)


@pytest.mark.slow
def test_a_much_longer_step_is_a_fault_and_no_shortfall():
    diagnosis = diagnose(CONFIG.replace(frame_step=160), SPEECH, plain_mfcc(step=480))
    assert (named(diagnosis), diagnosis.warnings) == ({"frame_step": 480}, ())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bits", "low", "high", "reached"),
    [(2, -32, 31.75, {"output_min": -32}), (3, -50, 30, {"output_min": -50}), (3, -200, 5.875, {"output_max": 5.875})],
)
def test_only_a_limit_that_is_reached_is_named(bits, low, high, reached):
    features = plain_mfcc()
    assert (features.min() < low, features.max() > high) == ("output_min" in reached, "output_max" in reached)
    diagnosis = diagnose(CONFIG, SPEECH, np.rint(np.clip(features, low, high) * 2**bits))
    assert named(diagnosis) == written(CONFIG, diagnosis) == reached


@pytest.mark.slow
def test_a_floor_that_is_never_reached_is_not_made_up():
    diagnosis = diagnose(CONFIG, SPEECH, plain_mfcc(log=np.log))
    assert "no offset, and no floor that this audio reaches" in diagnosis.verdict
    assert (diagnosis.config.log_offset, diagnosis.config.log_floor) == (0, 1e-30)


@pytest.mark.slow
def test_a_librarys_top_db_is_left_out_until_the_audio_shows_it():
    librosa = make_config({**SETTINGS, "preset": "librosa", "n_fft": 1024, "n_mfcc": 10})
    noisy = SPEECH + np.random.default_rng(0).normal(0, 3e-3, len(SPEECH)).astype(np.float32)
    diagnosis = diagnose(CONFIG, noisy, FrontEnd(librosa).clip(noisy))
    assert (diagnosis.preset, diagnosis.config.top_db) == ("librosa", None)
    assert "top_db" not in named(diagnosis)
    assert '"top_db": 80' in " ".join(diagnosis.notes)
    gated = np.where(np.arange(len(SPEECH)) < 3000, 0, SPEECH)
    assert named(diagnose(CONFIG, gated, FrontEnd(librosa).clip(gated)))["top_db"] == 80


@pytest.mark.slow
def test_a_symmetric_limit_says_which_side_was_seen():
    diagnosis = diagnose(CONFIG, SPEECH, plain_mfcc(log=lambda x: np.clip(np.log(x + 1e-6), -8, 8)))
    assert "reaches only the lower" in diagnosis.verdict


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "span", "limits"), [(70, 100, {}), (40, 80, {"output_min": 0})])
def test_log_mel_mapped_to_a_range_is_a_scale_and_an_offset(shift, span, limits):
    diagnosis = diagnose(LOG_MEL, SPEECH, np.rint(np.clip((DECIBELS + shift) / span, 0, 1) * 256) / 256)
    expected = {"output_scale": 1 / span, "output_offset": shift / span, "output_step": 1 / 256, **limits}
    assert named(diagnosis) == written(LOG_MEL, diagnosis) == pytest.approx(expected)
    assert (diagnosis.verdict.count("rounded"), diagnosis.verdict.count("nearest")) == (1, 1)
    assert "between 0 and 1" in " ".join(diagnosis.notes)


@pytest.mark.slow
def test_a_gain_on_log_mel_may_be_an_offset_where_no_floor_tells():
    config = LOG_MEL.replace(log_offset=0, log_floor=1e-20)
    (cause,) = diagnose(config, SPEECH, FrontEnd(config).clip(SPEECH) + 20).causes
    assert {"input", "log", "arithmetic"} <= {cause.stage, *cause.alternatives}
    assert "same numbers" in cause.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rounding", "stored", "expected"),
    [
        ("nearest", lambda x: np.floor(x * 4) / 4, {"output_rounding": "floor"}),
        ("floor", lambda x: np.rint(x * 4) / 4, {"output_rounding": "nearest"}),
        ("nearest", lambda x: np.rint(x * 2) / 2, {"output_step": 0.5}),
        ("nearest", lambda x: x, {"output_step": 0}),
        ("floor", lambda x: np.floor(x * 4) / 4, {}),
    ],
)
def test_a_host_that_rounds_against_another_rounding(rounding, stored, expected):
    config = CONFIG.replace(output_step=0.25, output_rounding=rounding)
    diagnosis = diagnose(config, SPEECH, stored(plain_mfcc()))
    assert named(diagnosis) == written(config, diagnosis) == expected


NOISY = SPEECH + np.random.default_rng(0).normal(0, 0.02, len(SPEECH)).astype(np.float32)


@pytest.mark.slow
@pytest.mark.parametrize("audio", [SPEECH, OTHER_SPEECH, NOISY], ids=["probe", "other", "noisy"])
@pytest.mark.parametrize("bits", [12, 15, 16, 23, 31])
def test_samples_in_integer_units_are_a_gain_and_no_wrap_around(audio, bits):
    diagnosis = diagnose(CONFIG, audio, plain_mfcc(audio, gain=2.0**bits))
    assert written(CONFIG, diagnosis) == {"input_scale": pytest.approx(2**bits, rel=1e-3)}


@pytest.mark.slow
def test_a_wrap_around_of_every_c0_is_no_gain():
    quiet = NOISY / 50
    features = plain_mfcc(quiet)
    assert features[:, 0].max() < -64
    diagnosis = diagnose(CONFIG, quiet, (features + 64) % 128 - 64)
    assert written(CONFIG, diagnosis) == {"output_min": -64, "output_max": 64, "output_overflow": "wrap"}


@pytest.mark.slow
def test_a_cepstrum_under_a_high_floor_is_not_taken_for_bands():
    features = plain_mfcc(log=lambda energy: np.log(np.maximum(energy, 30)), lifter=14.4)
    assert [cause.stage for cause in diagnose(CONFIG, SPEECH, features).causes] == ["log", "lifter"]
