"""The spotter's front end in C against the host's, in both arithmetics and as the microfrontend."""

import functools

import numpy as np
import pytest

from frontend_dsp import FrontEnd, KwscopeError, WindowStream, board_front_end
from frontend_dsp.arrays import to_int16
from service.firmware.features import feature_costs, feature_headers, streams
from tests.rigs import needs
from tests.rigs.features_program import DRIVERS, FeaturesProgram, plain_int8, spec_of
from tests.rigs.firmware import native_compiler, run_tool
from tests.rigs.signals import bursts, snr_db

pytestmark = pytest.mark.slow

SIZES = {"frame_size": 400, "frame_step": 160, "n_fft": 512, "n_mels": 20, "n_dct": 20, "n_mfcc": 8}
SHIPPED = {"preset": "tensorflow", "frame_size": 640, "frame_step": 320, "n_mels": 40, "n_dct": 40, "n_mfcc": 10}
SHIPPED |= {"fmin": 20, "fmax": 4000}
FRONT_ENDS = {
    "shipped": SHIPPED,
    "tensorflow_op": {"preset": "tensorflow_op", **SIZES},
    "kaldi": {"preset": "kaldi", **SIZES},
    "mlperf_streaming": {"preset": "mlperf_streaming"},
    "truncated, with the spectrum's energy": {"preset": "speechpy", **SIZES, "n_fft": 256, "feature_std": 0.01},
    "fft of 4 x 3 x 5 x 7, with gaps": {"preset": "cmsis_dsp", **SIZES, "n_fft": 420, "frame_step": 500},
    "odd fft, centred window, empty bands": {
        **{"preset": "torchaudio_log", "padding": "none", "frame_size": 101, "frame_step": 77, "n_fft": 135},
        **{"n_mels": 64, "n_dct": 0, "preemphasis": 1, "remove_dc": True, "log_mel_limit": 9, "feature_mean": -3},
    },
    "no log": {"preset": "gap_sdk", **SIZES, "log": "none", "spectrum": "magnitude", "frame_offset": 7},
}
MICROFRONTENDS = {
    "micro_speech": {"preset": "micro_speech", "micro_output": "int8"},
    "short, to the top bin": {"preset": "micro_speech", "frame_size": 32, "frame_step": 32, "n_mels": 5, "fmax": 8000},
    "no pcan or log": {"preset": "micro_speech", "frame_size": 640, "pcan": False, "log": "none"},
}


def extremes(length=1300):
    """Stretches of all that strains an integer."""
    rng, time = np.random.default_rng(2), np.arange(length)
    squares = [np.where(np.sin(np.pi * (time + 0.5) / half) > 0, 32767, -32768) for half in (1, 2, 4, 25, 300)]
    faint = [rng.integers(-1, 2, length), rng.integers(-1, 1, length), time == 700, 0 * time]
    held = [np.full(length, level) for level in (-32768, 32767, -1)]
    loud = [rng.choice([-32768, 32767], length), 32767 * np.sin(time * 0.4), -32768 * (time == 700)]
    return np.concatenate([*squares, *faint, *held, *loud]).astype(np.int16)


SWELLS = to_int16(bursts(9600, seed=3))
EVERYTHING = np.concatenate([SWELLS, extremes()])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def built(name):
        return FeaturesProgram(tmp_path_factory.mktemp("features"), spec_of((FRONT_ENDS | MICROFRONTENDS)[name]))

    return built


def emulation(config):
    return board_front_end(config.replace(dtype="kws_fixed"))


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_float_is_the_hosts_and_fixed_point_is_the_emulations_in_any_blocks(program, name):
    config = program(name).spec.frontend
    blocks = [0, 1, *np.random.default_rng(0).integers(1, 1500, 20)]
    host, emulated = FrontEnd(config).clip(SWELLS), emulation(config).clip(EVERYTHING)

    in_float = program(name).run(EVERYTHING, fixed_point=False, blocks=blocks)
    assert snr_db(host, in_float.features[: len(host)]) > 90
    at_once = program(name).run(EVERYTHING, fixed_point=False, blocks=[len(EVERYTHING)])
    np.testing.assert_array_equal(at_once.features, in_float.features)

    fixed = program(name).run(EVERYTHING, fixed_point=True, blocks=blocks)
    np.testing.assert_array_equal(fixed.features[: len(emulated)], emulated)
    assert snr_db(host, fixed.features[: len(host)]) > 70
    for heard in (in_float, fixed):
        np.testing.assert_array_equal(heard.int8, plain_int8(heard.features))
        np.testing.assert_allclose(heard.silence, FrontEnd(config).clip(np.zeros(2000))[0], rtol=1e-4, atol=0.01)


@pytest.mark.parametrize(("rounding", "overflow"), [("floor", "wrap"), ("nearest", "top_to_min")])
def test_the_output_keys_are_applied(tmp_path, rounding, overflow):
    keys = {"output_scale": 2, "output_offset": 1, "output_step": 0.25, "output_min": -8, "output_max": 4}
    spec = spec_of(SHIPPED | keys | {"output_rounding": rounding, "output_overflow": overflow})
    fixed = FeaturesProgram(tmp_path, spec).run(SWELLS, fixed_point=True).features
    np.testing.assert_array_equal(fixed, emulation(spec.frontend).clip(SWELLS))
    assert np.mean(fixed == FrontEnd(spec.frontend).clip(SWELLS)) > 0.98


@pytest.mark.parametrize("name", MICROFRONTENDS)
def test_the_microfrontend_is_the_hosts_bit_for_bit(program, name):
    heard = program(name).run(EVERYTHING, fixed_point=False, blocks=[1, 700, 33])
    np.testing.assert_array_equal(heard.features, FrontEnd(program(name).spec.frontend).clip(EVERYTHING))


@pytest.mark.parametrize(
    ("settings", "clip_samples", "frames"),
    [({"preset": "cmsis_dsp", **SIZES}, 2500, 11), (MICROFRONTENDS["micro_speech"], 3300, 9)],
    ids=["cmsis_dsp", "micro_speech"],
)
def test_live_frames_are_those_of_the_hosts_windows(tmp_path, settings, clip_samples, frames):
    spec = spec_of(settings, clip_samples, frames)
    built, step = FeaturesProgram(tmp_path, spec), spec.frontend.frame_step
    heard = built.run(SWELLS, fixed_point=False, first="live_first")
    rows = np.vstack([np.tile(heard.silence, (frames, 1)), heard.features])
    first_end = built.sizes["live_first"] + built.sizes["tail"]
    ours = {first_end + n * step: rows[n + 1 :][:frames] for n in range(len(heard.features))}
    windows = WindowStream(FrontEnd(spec.frontend), clip_samples=clip_samples, hop_frames=spec.hop_frames).push(SWELLS)
    for end, window in list(zip(windows.ends, windows.features, strict=True))[1:]:
        np.testing.assert_allclose(ours[end], window[:frames], atol=1e-3)


@pytest.mark.parametrize(("core", "most_instructions"), [("m4", 3.5e6), ("m0", 10e6)])
def test_on_a_cortex_m_it_keeps_to_its_share_and_its_estimate(program, core, most_instructions):
    spec = program("shipped").spec
    counted, estimate = program("shipped").count(SWELLS, core), feature_costs(spec, fixed_point=core == "m0")
    if core == "m0":
        np.testing.assert_array_equal(counted.features[1:], emulation(spec.frontend).clip(SWELLS))
        assert not [name for name in counted.symbols if name.startswith(("__aeabi_f", "__aeabi_d"))]
    assert snr_db(FrontEnd(spec.frontend).clip(SWELLS), counted.features[1:]) > 80
    assert counted.instructions_a_second < most_instructions
    assert counted.ram + counted.stack < 6000
    assert estimate.instructions_a_second == pytest.approx(counted.instructions_a_second, rel=0.1)
    assert estimate.flash == pytest.approx(counted.flash, rel=0.1)
    assert estimate.ram + estimate.stack == pytest.approx(counted.ram + counted.stack, rel=0.05)


def test_the_header_works_from_cpp(program):
    needs.program("g++", package="g++")
    folder, sources = program("shipped").folder, program("shipped").sources
    driver = ["-xc++", DRIVERS / "features_native.c", "-xnone"]
    run_tool(native_compiler(), "-Wall", "-Werror", *driver, *sources, "-o", folder / "cpp")
    assert len(run_tool(folder / "cpp", 640, 100, input=SWELLS[:960].tobytes())) == 3 * 10 * 5


@pytest.mark.parametrize("preset", ["mlperf_tiny", "torchaudio_log", "librosa", "python_speech_features"])
def test_what_needs_the_clip_does_not_stream(preset):
    assert not streams(spec_of({"preset": preset, **SIZES}))


def test_a_whole_clips_rows_become_frames_at_the_estimated_cost(tmp_path):
    spec = spec_of({"preset": "mlperf_tiny", "n_mfcc": 10}, clip_samples=8320)
    counted, estimate = FeaturesProgram(tmp_path, spec).count(SWELLS, "m4"), feature_costs(spec, fixed_point=False)
    last_rows = [FrontEnd(spec.frontend).clip(SWELLS[start : start + 8320])[-1] for start in (0, 640, 1280)]
    assert snr_db(last_rows, counted.features) > 90
    assert estimate.instructions_a_second == pytest.approx(counted.instructions_a_second, rel=0.2)
    assert estimate.ram == pytest.approx(counted.ram, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "key"),
    [(SHIPPED | {"deltas": 1}, "deltas"), ({"preset": "micro_speech", "dc_notch": 0.95}, "dc_notch")],
)
def test_what_neither_way_computes_is_refused(settings, key):
    with pytest.raises(KwscopeError, match=f"sets {key}, which the"):
        feature_headers(spec_of(settings), plain_int8)
