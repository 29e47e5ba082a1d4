"""The microfrontend against pymicro-features, which wraps its C source, and in streams against whole clips."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_dsp import ConfigError, FeatureStream, FrontEnd, WindowStream, make_config
from frontend_dsp.micro.bands import DcNotch
from frontend_dsp.micro.tables import window
from tests.rigs.micro import RATE, extremes, micro, pymicro_features, real_speech, speech
from tests.rigs.needs import library
from tests.rigs.signals import split

MLTK = {"n_mels": 104, "pcan": False, "noise_min_signal": 0.4, "dc_notch": 0.95, "table_precision": "mixed"}


def in_blocks(stream, pcm, sizes):
    cuts = itertools.takewhile(lambda cut: cut < len(pcm), itertools.accumulate(sizes))
    return np.concatenate([stream.push(block) for block in np.split(pcm, list(cuts))])


@pytest.mark.slow
@pytest.mark.parametrize("source", [speech, real_speech])
def test_ten_minutes_of_speech_equal_pymicro_features_in_every_value_in_any_blocks(source):
    pcm, rng = source(600), np.random.default_rng(0)
    sizes = (int(2 ** rng.uniform(0, 15)) for _ in itertools.count())
    expected = pymicro_features(pcm)
    assert expected.shape == (59998, 40) and len(np.unique(expected)) > 300
    assert np.array_equal(in_blocks(FeatureStream(FrontEnd(micro())), pcm, sizes), expected)


@pytest.mark.parametrize("name", extremes())
def test_full_scale_and_silent_audio_equal_pymicro_features(name):
    pcm = extremes()[name]
    assert np.array_equal(FrontEnd(micro()).clip(pcm), pymicro_features(pcm))


def test_each_clip_of_a_batch_starts_afresh():
    clips = speech(3).reshape(3, RATE)
    assert np.array_equal(FrontEnd(micro()).batch(clips), [pymicro_features(clip) for clip in clips])


def test_micro_speech_gives_the_49_frames_of_its_model():
    config = make_config({"preset": "micro_speech"})
    assert config.carries_state and FrontEnd(config).clip(speech(1)).shape == (49, 40)


def test_a_clip_too_short_for_a_frame_has_none():
    front_end = FrontEnd(micro())
    assert front_end.clip(speech(1)[:479]).shape == front_end.stages(speech(1)[:479]).features.shape == (0, 40)


def test_a_reset_forgets_the_noise():
    stream, pcm = FeatureStream(FrontEnd(micro())), speech(1)
    first, carried = stream.push(pcm), stream.push(pcm)[2:]
    stream.reset()
    assert np.array_equal(stream.push(pcm), first) and not np.array_equal(carried, first)


def test_a_stream_keeps_its_own_copy_of_waiting_audio():
    audio = speech(1).astype(np.float32) / 32768
    stream, buffer, rows = FeatureStream(FrontEnd(micro())), np.empty(100, np.float32), []
    for block in audio.reshape(-1, 100):
        buffer[:] = block
        rows.append(stream.push(buffer))
    assert np.array_equal(np.concatenate(rows), FrontEnd(micro()).clip(audio))


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.integers(1, 3000), min_size=1, max_size=6),
    st.integers(480, 6000),
    st.integers(1, 5),
    st.sampled_from([{}, {"frame_step": 320, "micro_output": "int8"}, MLTK]),
)
def test_windows_are_the_last_frames_of_the_running_stream(sizes, clip_samples, hop_frames, keys):
    front_end, pcm = FrontEnd(micro(**keys)), speech(1)
    stream = WindowStream(front_end, clip_samples=clip_samples, hop_frames=hop_frames)
    count = front_end.frame_count(clip_samples)
    frames = np.concatenate([front_end.clip(np.zeros(clip_samples, np.int16)), front_end.clip(pcm)])
    pushed = [stream.push(block) for block in split(pcm, sizes)]
    ends = [end for windows in pushed for end in windows.ends]
    assert clip_samples in ends and set(np.diff(ends)) == {stream.hop_samples} and RATE - ends[-1] < stream.hop_samples
    expected = [frames[front_end.frame_count(end) :][:count] for end in ends]
    assert np.array_equal(np.concatenate([windows.features for windows in pushed]), expected)


def test_dynamic_quantisation_is_redone_for_each_window():
    pcm = speech(2)
    outputs = FrontEnd(micro(**MLTK, micro_output="raw")).clip(pcm).astype(int)
    front_end = FrontEnd(micro(**MLTK, micro_output="int8_dynamic"))
    stream = WindowStream(front_end, clip_samples=4000, hop_frames=10)
    windows = stream.push(pcm)
    peaks = set()
    for features, end in list(zip(windows.features, windows.ends, strict=True))[2:]:
        last = outputs[: front_end.frame_count(end)][-23:]
        low = max(last.max() - 294, 0)  # 40 dB, in 64ths of a neper.
        assert np.array_equal(features, np.clip((last - low) * 255 // max(last.max() - low, 1) - 128, -128, 127))
        peaks.add(last.max())
    assert len(peaks) > 3 and not stream.slides
    with pytest.raises(ConfigError, match="whole clip"):
        FeatureStream(front_end)


def test_int8_is_micro_speechs_scaling():
    pcm = speech(1)
    outputs = FrontEnd(micro(pcan=False, micro_output="raw")).clip(pcm).astype(int)
    assert outputs.max() > 666
    expected = np.minimum((outputs * 256 + 333) // 666 - 128, 127)
    assert np.array_equal(FrontEnd(micro(pcan=False, micro_output="int8")).clip(pcm), expected)


def test_the_notch_rounds_and_wraps_as_16_bit_arithmetic_does():
    pcm = np.concatenate([speech(1)[:3000] // 2 + 5000, extremes()["random signs"][:500]])
    expected, before, output = [], 0, 0
    for sample in pcm.tolist():
        output = (sample - before + (31129 * output + 16384) // 32768 + 32768) % 65536 - 32768
        before = sample
        expected.append(output)
    assert in_blocks(DcNotch(0.95), pcm, itertools.cycle([7, 0, 300])).tolist() == expected


def test_the_fft_of_cmsis_dsp_gives_that_librarys_spectrum():
    cmsisdsp, pcm = library("cmsisdsp"), speech(1)[4000:4512]
    windowed = pcm * window(512, "float32") >> 12
    shift = 15 - int(np.abs(windowed).max()).bit_length()
    instance = cmsisdsp.arm_rfft_instance_q15()
    cmsisdsp.arm_rfft_init_q15(instance, 512, 0, 1)
    parts = cmsisdsp.arm_rfft_q15(instance, (windowed << shift).astype(np.int16))[:514].astype(float)
    spectrum = FrontEnd(micro(frame_size=512, micro_fft="cmsis")).stages(pcm).spectrum[0]
    assert np.allclose(spectrum, (parts[::2] ** 2 + parts[1::2] ** 2) / (64 * 2**shift) ** 2, rtol=1e-6, atol=0)


def test_without_noise_reduction_and_gain_control_it_is_a_log_mel():
    audio = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    stages = FrontEnd(micro(noise_reduction=False, pcan=False)).stages(audio)
    plain = {"preset": "tensorflow_op", "frame_size": 480, "frame_step": 160, "fmin": 125, "fmax": 7500, "n_dct": 0}
    floats = FrontEnd(make_config({**plain, "spectrum": "power"})).stages(audio)
    assert np.allclose(stages.features, 2.5 * (floats.log_mel / 2 + np.log(32768)), atol=0.15)
    assert np.median(stages.spectrum / floats.spectrum) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preemphasis": 0.97}, "cannot compute preemphasis 0.97"),
        ({"dtype": "fix16"}, 'cannot compute dtype "fix16"'),
        ({"n_fft": 1024}, "takes 512 for frame_size 480"),
        ({"frame_step": 481}, "skips no samples"),
        ({"pcan_gain_bits": 10}, "raise it to 15"),
        ({"log": "db"}, 'no log "db"'),
        ({"preset": "mlperf_tiny", "pcan": False}, "pcan is a setting of the microfrontend"),
    ],
)
def test_what_it_cannot_compute_is_refused(keys, message):
    with pytest.raises(ConfigError, match=message):
        micro(**keys)


def test_tensorflows_op_has_one_other_weight_in_its_window():
    assert np.flatnonzero(window(480, "float64") != window(480, "float32")).tolist() == [17]
    assert np.array_equal(window(480, "mixed"), window(480, "float32"))
