"""The vectorised arithmetic against plain versions that take one number at a time, and its known faults."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import board_front_end, make_config
from frontend_dsp.board.fixed_math import log_q15, sqrt_q15
from frontend_dsp.board.short_float import FORMATS
from frontend_dsp.config import tables
from tests.rigs.signals import bursts

SMALL = {"frame_size": 50, "frame_step": 50, "n_fft": 64, "n_mels": 6, "n_dct": 6, "fmin": 300, "fmax": 7000}
USUAL = {"frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40, "n_dct": 40, "fmin": 20, "fmax": 4000}


def config(sizes, dtype, **settings):
    return make_config({**sizes, "win_func": "hanning", "use_tf_mel": True, "dtype": dtype, **settings})


def plain_fft(points, butterfly):
    if len(points) == 1:
        return points
    half = len(points) // 2
    pairs = [butterfly(points[k], points[k + half], k, len(points)) for k in range(half)]
    even, odd = (plain_fft(list(branch), butterfly) for branch in zip(*pairs, strict=True))
    return [point for pair in zip(even, odd, strict=True) for point in pair]


def product(a, b):
    return np.array([a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]])


def turn(k, size):
    return np.array([math.cos(2 * math.pi * k / size), -math.sin(2 * math.pi * k / size)])


def q15(values):
    return (np.asarray(values) * 32767).astype(np.int64)


def plain_fix16_mel(frame, previous, settings):
    def butterfly(a, b, k, size):
        difference = product(a - b, q15(turn(k, size))) >> 15 if size > 2 else a - b
        return ((a + b) >> 1, difference >> 1) if size > 4 else (a + b, difference)

    shift = 14 - int(max(np.abs(frame).max(), abs(previous), 1)).bit_length()
    windowed = ((frame << shift) * q15(np.hanning(50)) + 2**14) >> 15
    packed = plain_fft(list(np.pad(windowed, (0, 14)).reshape(-1, 2)), butterfly)
    power = np.zeros(33, np.int64)
    for k in range(1, 32):
        a, b = packed[k], packed[32 - k] * [1, -1]
        twiddle = q15(turn(k, 64)[::-1] * [-1, 1])
        power[k] = np.sum(((product((b - a) >> 2, twiddle) >> 15) + ((a + b) >> 2)) ** 2)
    for weights in q15(tables.mel_filterbank(settings)):
        used = weights > 0
        guard = max(0, int(power[used].max()).bit_length() + int(used.sum()).bit_length() - 18)
        yield max(1, (power >> guard) @ weights) / 2.0 ** (15 + 2 * (11 + shift) - guard)


def test_fix16_equals_the_plain_version():
    settings = config(SMALL, "fix16")
    frames = np.rint(bursts(1000) * 16384).astype(np.int64).reshape(-1, 50)
    frames[3, -1] = 9000  # Sets the next frame's shift too.
    previous = [0, *frames[:-1, -1]]
    expected = [list(plain_fix16_mel(frame, before, settings)) for frame, before in zip(frames, previous, strict=True)]
    mel = board_front_end(settings).stages(frames.ravel().astype(np.int16)).mel
    np.testing.assert_array_equal(mel, np.float32(expected))


def plain_float16_mel(frame, settings):
    def butterfly(a, b, k, size):
        return a + b, product(a - b, np.float16(turn(k, size)))

    windowed = np.float16(frame) * np.float16(np.hanning(50))
    packed = plain_fft(list(np.pad(windowed, (0, 14)).reshape(-1, 2)), butterfly)
    power = np.zeros(33, np.float16)
    for k in range(1, 32):
        a, b = packed[k], packed[32 - k] * np.float16([1, -1])
        real, imaginary = (product(b - a, np.float16(turn(k, 64)[::-1] * [-1, 1])) + (b + a)) * np.float16(0.5)
        power[k] = real * real + imaginary * imaginary
    return [sum(power * weights, np.float16(0)) for weights in np.float16(tables.mel_filterbank(settings))]


def test_float16_equals_numpys_own_float16():
    settings = config(SMALL, "float16")
    audio = bursts(1000)
    stages = board_front_end(settings).stages(audio)
    np.testing.assert_array_equal(stages.mel, [plain_float16_mel(frame, settings) for frame in audio.reshape(-1, 50)])
    terms = np.moveaxis(np.float16(stages.log_mel)[:, None] * np.float16(tables.plain_dct(settings)), 2, 0)
    np.testing.assert_allclose(stages.features * math.sqrt(12), np.float32(sum(terms)), rtol=1e-6)


def test_rounding_to_float16_agrees_with_numpy_at_every_tie():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = np.append((halves[:-1] + halves[1:]) / 2, np.float32(65520))
    values = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    values = np.concatenate([values, -values])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(FORMATS["float16"].store(values.copy()), values.astype(np.float16))


def test_bfloat16_keeps_eight_bits():
    rounded = FORMATS["bfloat16"].round(np.float32([257, 259, -1e-20, 3e20]))
    assert rounded[:2].tolist() == [256, 260]
    assert not (rounded.view(np.uint32) & 0xFFFF).any()


@given(st.integers(1, 2**31 - 1))
def test_the_integer_log_and_root_are_close(word):
    assert log_q15(np.array([word]))[0] / 2**15 == pytest.approx(math.log(word / 2**15), abs=3e-4)
    # From 2^19 on, the root drops a bit of precision for each bit of its argument.
    assert sqrt_q15(np.array([word]))[0] == pytest.approx(math.sqrt(word * 2**15), rel=4e-3 + word / 2**32, abs=2)


@pytest.mark.parametrize(("dtype", "level"), [("fix16", -38.1), ("fix32_scal", -27.0), ("float16", -13.8)])
def test_digital_silence_has_no_floor_in_fixed_point(dtype, level):
    np.testing.assert_allclose(board_front_end(config(USUAL, dtype)).stages(np.zeros(640)).log_mel, level, atol=0.05)


def test_norm_sets_the_range_and_step_of_log_mel():
    log_mel = board_front_end(config(USUAL, "fix16", norm=3, n_dct=0)).clip(bursts(16000) / 30)
    assert log_mel.min() == -8
    assert not (log_mel * 2**12 % 1).any()
    assert (log_mel * 2**11 % 1).any()


def test_a_full_scale_square_wave_overflows_float16():
    square = np.where(np.arange(640) % 16 < 8, 1.0, -1.0)
    stages = board_front_end(config(USUAL, "float16")).stages(square)
    assert stages.log_mel.max() == 88.75
    assert np.isfinite(stages.features).all()
