"""Normalisation, deltas, a wrapping pre-emphasis, the libraries' filterbanks and CMSIS-DSP, on either side."""

import numpy as np
import pytest
import python_speech_features

from frontend_dsp import FrontEnd, make_config
from frontend_dsp.arrays import to_int16
from frontend_dsp.parity import diagnose
from service.measure.parity.probes import probe_clips
from tests.rigs import needs
from tests.rigs.plain_mfcc import CONFIG, OTHER_SPEECH, SPEECH, plain_mfcc
from tests.rigs.signals import snr_db

pytestmark = pytest.mark.slow

MEANS, SPREADS = np.linspace(-30, 2, 10), np.linspace(12, 0.7, 10)
CMSIS = {"preset": "cmsis_dsp", "frame_size": 512, "frame_step": 320, "n_mels": 30, "fmax": 4000, "n_mfcc": 13}


def standardized(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def less_sliding_mean(values, size=27):
    padded = np.pad(values, ((size // 2, size // 2), (0, 0)), "symmetric")
    return values - np.array([padded[frame : frame + size].mean(axis=0) for frame in range(len(values))])


def with_deltas(values, width=3):
    first = python_speech_features.delta(values, width)
    return np.hstack([values, first, python_speech_features.delta(first, width)])


STEPS = {
    "clip": (standardized, {"cmvn": "mean_variance"}, "mean and variance are removed"),
    "clip mean": (lambda x: x - x.mean(axis=0), {"cmvn": "mean"}, "mean is removed"),
    "overall": (lambda x: (x - x.mean()) / x.std(), {"cmvn": "mean_variance", "cmvn_scope": "all"}, "overall"),
    "sliding": (less_sliding_mean, {"cmvn": "mean", "cmvn_scope": "sliding", "cmvn_window": 27}, "of 27 frames"),
    "fixed": (lambda x: (x - MEANS) / SPREADS, {"feature_mean": MEANS, "feature_std": SPREADS}, "fixed mean"),
    "range": (lambda x: (x - x.min()) / np.ptp(x), {"unit_range": True}, "span 0 to 1"),
    "deltas": (with_deltas, {"deltas": 2, "delta_width": 3}, "other 20 are deltas and their deltas"),
    "gradient": (
        lambda x: np.hstack([x, np.gradient(x, axis=0)]),
        {"deltas": 1, "delta_method": "gradient"},
        "numpy's gradient",
    ),
}


def stages(diagnosis):
    return [cause.stage for cause in diagnosis.causes]


def reproduces(diagnosis, audio, other):
    return snr_db(other, FrontEnd(make_config(diagnosis.config.to_dict())).clip(audio)[: len(other)]) > 80


@pytest.mark.parametrize("faults", [{}, {"emphasis": 0.9, "fmax": 5200}], ids=["alone", "among others"])
@pytest.mark.parametrize("name", STEPS)
def test_a_step_that_only_the_other_side_has(name, faults):
    step, _, words = STEPS[name]
    diagnosis = diagnose(CONFIG, SPEECH, plain_mfcc(after=step, **faults))
    assert len(diagnosis.causes) == 1 + len(faults)
    assert words in diagnosis.verdict
    assert reproduces(diagnosis, OTHER_SPEECH, plain_mfcc(OTHER_SPEECH, after=step, **faults))


@pytest.mark.parametrize("faults", [{}, {"window": "hamming", "lifter": 22}], ids=["alone", "among others"])
@pytest.mark.parametrize("name", STEPS)
def test_a_step_that_only_the_host_has(name, faults):
    diagnosis = diagnose(CONFIG.replace(**STEPS[name][1]), SPEECH, plain_mfcc(**faults))
    assert len(diagnosis.causes) == 1 + len(faults)
    assert diagnosis.config.later_steps == []
    assert reproduces(diagnosis, SPEECH, plain_mfcc(**faults))


@pytest.mark.parametrize("name", STEPS)
def test_a_step_that_both_have_matches_and_hides_no_fault(name):
    step, settings, _ = STEPS[name]
    config = CONFIG.replace(**settings)
    assert diagnose(config, SPEECH, plain_mfcc(after=step).ravel()).match
    assert stages(diagnose(config, SPEECH, plain_mfcc(after=step, skip=50, bands=31))) == ["framing", "mel"]


@pytest.mark.parametrize(
    "step",
    [
        lambda x: standardized(with_deltas(x)),
        lambda x: with_deltas(standardized(x)),
        lambda x: (with_deltas(x) - np.linspace(-3, 1, 30)) / np.linspace(9, 0.2, 30),
    ],
)
def test_deltas_and_normalisation_in_either_order(step):
    diagnosis = diagnose(CONFIG, SPEECH, plain_mfcc(after=step).ravel())
    assert stages(diagnosis) == ["arithmetic", "layout"]
    assert reproduces(diagnosis, OTHER_SPEECH, plain_mfcc(OTHER_SPEECH, after=step))


def test_deltas_of_another_width():
    diagnosis = diagnose(CONFIG.replace(deltas=2), SPEECH, plain_mfcc(after=with_deltas))
    assert [dict(cause.settings) for cause in diagnosis.causes] == [{"delta_width": (2, 3)}]


def test_normalisation_is_found_over_several_clips():
    clips = probe_clips(16000, 16000)
    diagnosis = diagnose(CONFIG, clips, [plain_mfcc(clip, after=standardized, fmin=200) for clip in clips])
    assert CONFIG.differences(diagnosis.config).keys() == {"cmvn", "fmin"}


@pytest.mark.parametrize(("ours", "theirs"), [("signal", "wrap"), ("wrap", "signal")])
def test_a_preemphasis_that_wraps(ours, theirs):
    audio = np.roll(SPEECH, 8000)
    before = (lambda x: x - 0.98 * np.roll(x, 1)) if theirs == "wrap" else (lambda x: x - 0.98 * np.r_[0, x[:-1]])
    config = CONFIG.replace(preemphasis=0.98, preemphasis_scope=ours, win_func="ones")
    diagnosis = diagnose(config, audio, plain_mfcc(audio, before=before, window="boxcar", fmin=90))
    assert config.differences(diagnosis.config) == {"preemphasis_scope": (ours, theirs), "fmin": (20, 90)}
    assert "round the clip" in diagnosis.verdict


@pytest.mark.parametrize("shape", ["sonopy", "speechpy"])
def test_a_librarys_filterbank_on_either_side(shape):
    library = CONFIG.replace(mel_shape=shape)
    for ours, theirs in ((CONFIG, library), (library, CONFIG)):
        diagnosis = diagnose(ours, SPEECH, FrontEnd(theirs).clip(SPEECH))
        assert diagnosis.config == theirs
        assert "bin count in place of the FFT size" in diagnosis.verdict


@pytest.mark.parametrize("preset", ["edge_impulse_mfcc_v4", "edge_impulse_mfe_v4", "mlperf_streaming", "speechpy"])
def test_a_preset_at_its_own_sizes_on_either_side(preset):
    library = make_config({"preset": preset})
    features = FrontEnd(library).clip(SPEECH)
    assert diagnose(library, SPEECH, features).match
    diagnosis = diagnose(CONFIG, SPEECH, features)
    assert diagnosis.preset == preset
    assert reproduces(diagnosis, SPEECH, features)
    assert reproduces(diagnose(library, SPEECH, plain_mfcc()), SPEECH, plain_mfcc())


def kernel_output(config, pcm, bits):
    needs.library("cmsisdsp")
    from tests.rigs.cmsis_kernels import cmsis_mfcc

    return cmsis_mfcc(config, pcm, bits)


@pytest.mark.parametrize("level", [7, 0.05], ids=["loud", "quiet"])
@pytest.mark.parametrize("bits", [15, 31])
def test_cmsis_dsps_own_output_passes_in_its_dtype_and_is_named_otherwise(bits, level):
    config, pcm = make_config(CMSIS), to_int16(SPEECH * level)
    other = kernel_output(config, pcm, bits)
    stated = diagnose(config.replace(dtype=f"cmsis_q{bits}"), pcm, other)
    assert (stated.match, stated.warnings) == (True, ())
    diagnosis = diagnose(config, pcm, other)
    assert stages(diagnosis) == ["arithmetic"]
    assert f"arm_mfcc_q{bits}" in diagnosis.verdict
    assert f"The values are read as Q{bits - 8}." in diagnosis.notes


@pytest.mark.parametrize("bits", [15, 31])
def test_a_wrong_table_shows_through_cmsis_dsps_rounding(bits):
    config, pcm = make_config({**CMSIS, "dtype": f"cmsis_q{bits}"}), to_int16(SPEECH)
    diagnosis = diagnose(config, pcm, kernel_output(config.replace(fmax=3600), pcm, bits))
    assert diagnosis.config == config.replace(fmax=3600)
