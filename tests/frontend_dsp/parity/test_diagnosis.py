import numpy as np
import pytest
import scipy.signal

import frontend_dsp.parity
from frontend_dsp import FrontEnd, KwscopeError, board_front_end, make_config
from frontend_dsp.arrays import to_int16
from frontend_dsp.config.presets import STATELESS_PRESETS
from frontend_dsp.parity import Units, diagnose
from frontend_dsp.parity.search.settings import settings_of
from frontend_dsp.parity.search.trials import Trials
from tests.rigs.plain_mfcc import CONFIG, OTHER_SPEECH, SETTINGS, SPEECH, plain_mfcc
from tests.rigs.signals import bursts, snr_db

SDK = make_config({**SETTINGS, "preset": "gap_sdk", "use_tf_mel": True, "win_func": "hanning", "n_dct": 40})
FAULTS = {
    "gain": ({"gain": 3.71}, ["input"]),
    "int16": ({"gain": 32768}, ["input"]),
    "bytes": ({"before": lambda x: to_int16(x.astype(np.float32)).byteswap() / 32768}, ["input"]),
    "clipping": ({"before": lambda x: np.clip(x * 23, -1, 1)}, ["input"]),
    "tables for another rate": ({"rate": 22050}, ["input"]),
    "emphasis": ({"emphasis": 0.913}, ["preemphasis"]),
    "late": ({"skip": 77}, ["framing"]),
    "two frames late": ({"skip": 640}, ["framing"]),
    "early": ({"before": lambda x: np.pad(x, (211, 0))}, ["framing"]),
    "step": ({"step": 187}, ["framing"]),
    "size": ({"size": 534}, ["framing"]),
    "window": ({"window": "blackman"}, ["window"]),
    "fft": ({"n_fft": 640}, ["spectrum"]),
    "range": ({"fmin": 83.4, "fmax": 6120.7}, ["mel"]),
    "bands": ({"bands": 29}, ["mel"]),
    "log10": ({"log": lambda x: np.log10(x + 1e-6)}, ["log"]),
    "floor": ({"log": lambda x: np.log(np.maximum(x, 3.3e-4))}, ["log"]),
    "ortho": ({"norm": "ortho"}, ["dct"]),
    "no c0": ({"kept": slice(1, 11)}, ["dct"]),
    "no dct scale": ({"after": lambda x: x * np.sqrt(80)}, ["dct"]),
    "lifter": ({"lifter": 17.3}, ["lifter"]),
    "q format": ({"after": lambda x: x * 8}, ["arithmetic"]),
    "saturation": ({"after": lambda x: np.clip(x, -32, 31.75)}, ["arithmetic"]),
    "wrap-around": ({"after": lambda x: (x + 64) % 128 - 64}, ["arithmetic"]),
    "wrap-around among others": (
        {"emphasis": 0.62, "lifter": 28.3, "after": lambda x: (x + 37.3) % 74.6 - 37.3},
        ["preemphasis", "lifter", "arithmetic"],
    ),
    "other tables and an edge": ({"rate": 11253, "fmax": 3818}, ["input", "mel"]),
    "coarse": ({"after": lambda x: np.floor(x / 0.37) * 0.37}, ["arithmetic"]),
    "count": ({"kept": slice(13)}, ["layout"]),
    "three early": ({"skip": 133, "emphasis": 0.88, "fmax": 5210}, ["preemphasis", "framing", "mel"]),
    "three late": ({"gain": 0.23, "norm": "ortho", "lifter": 9.1}, ["input", "dct", "lifter"]),
    "three mixed": ({"step": 256, "power": 1, "window": "hamming"}, ["framing", "window", "spectrum"]),
}


def stages(diagnosis):
    return [cause.stage for cause in diagnosis.causes]


def test_the_public_names():
    names = "STAGES Cause Diagnosis Dump Units diagnose parse_dump read_dump"
    assert sorted(frontend_dsp.parity.__all__) == sorted(names.split())


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_other_code_is_named_and_reproduced(name):
    faults, expected = FAULTS[name]
    other = plain_mfcc(**faults)
    diagnosis = diagnose(CONFIG, SPEECH, other)
    assert stages(diagnosis) == expected
    assert all(cause.on_board and cause.on_host for cause in diagnosis.causes)
    again = FrontEnd(make_config(diagnosis.config.to_dict())).clip(SPEECH)
    count = min(len(again), len(other))
    assert snr_db(other[:count], again[:count]) > (50 if name == "coarse" else 80)


@pytest.mark.slow
def test_audio_at_another_rate_is_recognised_through_another_resampler():
    other = plain_mfcc(before=lambda x: scipy.signal.resample_poly(x, 3, 1))
    diagnosis = diagnose(CONFIG, SPEECH, other)
    assert stages(diagnosis) == ["input"]
    assert diagnosis.config == CONFIG.replace(sample_rate=48000, assumed_sample_rate=16000)


@pytest.mark.slow
def test_a_fault_is_named_under_white_noise_that_the_dtype_does_not_explain():
    noise = np.random.default_rng(0).normal(0, 0.2, (49, 10))
    diagnosis = diagnose(CONFIG, SPEECH, plain_mfcc(fmax=4700) + noise, seconds=1)
    assert stages(diagnosis) == ["mel"]
    assert "white noise" in " ".join(diagnosis.notes)
    assert stages(diagnose(CONFIG, SPEECH, plain_mfcc() + noise, seconds=1)) == ["unknown"]


@pytest.mark.slow
def test_only_the_start_of_a_long_recording_is_compared():
    audio = np.tile(SPEECH, 40)
    diagnosis = diagnose(CONFIG, audio, plain_mfcc(audio, emphasis=0.5))
    assert stages(diagnosis) == ["preemphasis"]
    assert "first 30 s" in " ".join(diagnosis.notes)


@pytest.mark.slow
def test_faults_beyond_a_change_of_preset():
    theirs = make_config({**SETTINGS, "preset": "kaldi", "n_mfcc": 10, "fmax": 5300, "lifter": 15, "frame_offset": 41})
    diagnosis = diagnose(CONFIG, SPEECH, FrontEnd(theirs).clip(SPEECH))
    assert diagnosis.preset == "kaldi"
    assert snr_db(FrontEnd(theirs).clip(bursts(9000)), FrontEnd(diagnosis.config).clip(bursts(9000))) > 80


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "fix16", "fix32_scal"])
@pytest.mark.parametrize("level", [1, 0.02])
def test_correct_arithmetic_passes_at_any_level(dtype, level):
    config, audio = SDK.replace(dtype=dtype), to_int16(SPEECH * level)
    assert diagnose(config, audio, board_front_end(config).clip(audio)).match


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"dtype": "fix16"}, {"dtype": "float16", "spectrum": "magnitude"}])
def test_another_arithmetic_is_confirmed_by_its_emulation(change):
    diagnosis = diagnose(CONFIG, SPEECH, board_front_end(CONFIG.replace(**change)).clip(SPEECH), seconds=2)
    assert stages(diagnosis) == ["spectrum"] * ("spectrum" in change) + ["arithmetic"]
    assert diagnosis.config.dtype == change["dtype"]


def test_too_small_a_norm_is_arithmetic():
    config = SDK.replace(dtype="fix16")
    other = board_front_end(config.replace(norm=3)).clip(SPEECH)
    diagnosis = diagnose(config, SPEECH, other)
    assert (stages(diagnosis), diagnosis.config.norm) == (["arithmetic"], 3)
    assert snr_db(other, FrontEnd(diagnosis.config).clip(SPEECH)) > 30


@pytest.mark.parametrize(
    ("stored", "note"),
    [
        (lambda x: x.T, "transposed"),
        (lambda x: x.ravel(), "49 frames of 10"),
        (lambda x: x.T.ravel(), "coefficient by coefficient"),
        (lambda x: x.ravel()[:-3], "fill no frame"),
        (lambda x: x[:47], "47 frames"),
        (lambda x: np.rint(x * 128), "Q7"),
        (lambda x: np.trunc(x * 4), "Q2"),
        (lambda x: np.floor(x) + 128, "offset of 128"),
        (lambda x: np.floor(x * np.sqrt(80) * 4), "raw units in Q2"),
        (lambda x: x.round(2), ""),
        (lambda x: x.astype(np.float16), ""),
    ],
)
def test_a_format_is_not_a_fault(stored, note):
    diagnosis = diagnose(CONFIG, SPEECH, stored(plain_mfcc()))
    assert diagnosis.match
    assert note in " ".join(diagnosis.notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faults", "expected"),
    [({"skip": 192}, "framing"), ({"after": lambda x: x / 2}, "arithmetic"), ({"power": 1}, "spectrum")],
)
def test_a_fault_shows_through_bytes(faults, expected):
    assert stages(diagnose(CONFIG, SPEECH, np.floor(plain_mfcc(**faults)).ravel() + 128)) == [expected]


def test_stated_units_make_another_q_format_a_fault():
    diagnosis = diagnose(CONFIG, SPEECH, np.rint(plain_mfcc() * 128), units=Units(64))
    assert stages(diagnosis) == ["arithmetic"]


def test_a_wrong_order_in_a_stated_shape_is_layout():
    diagnosis = diagnose(CONFIG, SPEECH, plain_mfcc().T.reshape(49, 10))
    assert (stages(diagnosis), diagnosis.config) == (["layout"], None)


def test_a_last_frame_past_the_buffer_is_a_note():
    odda = SDK.replace(window_position="center", padding="overrun")
    other = FrontEnd(odda).clip(np.concatenate([SPEECH, bursts(400) * 30]))[:49]
    diagnosis = diagnose(odda, SPEECH, other)
    assert diagnosis.match
    assert "reach outside" in " ".join(diagnosis.notes)


@pytest.mark.slow
def test_intermediate_stages_tell_apart_what_the_features_cannot():
    host = FrontEnd(CONFIG).stages(SPEECH)
    scaled = FrontEnd(CONFIG.replace(input_scale=3)).stages(SPEECH)
    assert diagnose(CONFIG, SPEECH, scaled.features).causes[0].alternatives == ("window", "spectrum", "mel")
    sent = {"spectrum": host.spectrum, "mel": scaled.mel, "log_mel": scaled.log_mel}
    (cause,) = diagnose(CONFIG, SPEECH, scaled.features, stages=sent).causes
    assert (cause.stage, cause.alternatives) == ("mel", ())


@pytest.mark.slow
@pytest.mark.parametrize(
    "other",
    [
        plain_mfcc(OTHER_SPEECH),
        np.zeros((49, 10)),
        plain_mfcc(after=lambda x: x + (np.arange(10) == 7) * np.sin(np.arange(49))[:, None]),
    ],
)
def test_what_nothing_explains_is_unknown(other):
    diagnosis = diagnose(CONFIG, SPEECH, other, seconds=1)
    assert (stages(diagnosis), diagnosis.config) == (["unknown"], None)
    assert "error" in diagnosis.verdict


def test_a_value_that_is_not_a_number_never_matches():
    other = plain_mfcc()
    other[20, 3] = np.nan
    assert stages(diagnose(CONFIG, SPEECH, other)) == ["unknown"]
    with pytest.raises(KwscopeError, match="no frames of numbers"):
        diagnose(CONFIG, SPEECH, other * np.nan)


@pytest.mark.parametrize("preset", STATELESS_PRESETS)
def test_the_searchs_cached_stages_equal_the_front_end(preset):
    changes = {"n_fft": 1024, "frame_offset": -50, "output_step": 0}
    config = make_config({**SETTINGS, "preset": preset, **changes})
    config = config.replace(output_scale=config.output_scale * 1.1)
    expected = FrontEnd(config).clip(SPEECH)
    frames = np.arange(len(expected))
    assert snr_db(expected, Trials(SPEECH[None], 16000, 0 * frames, frames).features(settings_of(config))) > 100
