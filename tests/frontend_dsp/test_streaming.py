import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import (
    AudioError,
    ConfigError,
    FeatureStream,
    FrontEnd,
    Resampler,
    WindowStream,
    make_config,
    resample,
)
from frontend_dsp.config.presets import STATELESS_PRESETS
from tests.rigs.signals import bursts, split

block_sizes = st.lists(st.integers(0, 900), max_size=6).map(lambda sizes: [*sizes, 37])


@st.composite
def front_ends(draw):
    frame = draw(st.integers(40, 200))
    settings = {
        "preset": draw(st.sampled_from(list(STATELESS_PRESETS))),
        "sample_rate": 8000,
        "frame_size": frame,
        "frame_step": draw(st.integers(16, 230)),
        "n_fft": draw(st.sampled_from([frame, frame + 1, 256, 512])),
        "n_mels": 8,
        "n_dct": draw(st.sampled_from([0, 8])),
        # A value on the edge of a step may round either way.
        "output_step": 0,
    }
    overrides = {
        "padding": st.sampled_from(["none", "end", "center_zeros", "center_reflect", "overrun", "drop_last"]),
        "frame_offset": st.integers(-300, 300),
        "swap_bytes": st.just(True),
        "input_limit": st.just(0.05),
        "log_mel_limit": st.just(9),
        "output_max": st.just(3),
        "window_position": st.sampled_from(["left", "center"]),
        "preemphasis": st.just(0.9),
        "peak_normalize": st.just("abs"),
        "preemphasis_scope": st.sampled_from(["signal", "frame", "wrap"]),
    }
    return FrontEnd(make_config(settings | draw(st.fixed_dictionaries({}, optional=overrides))))


@given(front_ends(), st.integers(750, 1500), st.integers(1, 3), block_sizes)
def test_each_window_equals_its_audio_taken_as_a_clip(front_end, clip_samples, hop_frames, sizes):
    audio = bursts(3000)
    stream = WindowStream(front_end, clip_samples=clip_samples, hop_frames=hop_frames)
    results = [stream.push(block) for block in split(audio, sizes)]
    ends = [end for result in results for end in result.ends]
    assert ends == list(range(stream.hop_samples, 3001, stream.hop_samples))
    after_silence = np.concatenate([np.zeros(clip_samples, np.float32), audio])
    expected = front_end.batch(np.stack([after_silence[end : end + clip_samples] for end in ends]))
    np.testing.assert_allclose(np.concatenate([result.features for result in results]), expected, atol=2e-3)


@given(front_ends().filter(lambda front_end: not front_end.depends_on_clip), st.integers(0, 2500), block_sizes)
def test_streamed_frames_equal_the_clip(front_end, length, sizes):
    audio = bursts(2500)[:length]
    stream = FeatureStream(front_end)
    frames = [stream.push(block) for block in split(audio, sizes)] + [stream.finish()]
    np.testing.assert_allclose(np.concatenate(frames), front_end.clip(audio), atol=2e-3)


def test_a_late_last_frame_reflects_as_much_of_a_window_as_of_a_clip():
    late = {"frame_size": 40, "frame_step": 16, "n_fft": 40, "frame_offset": 24, "padding": "center_reflect"}
    # A tapered window would hide the frame's last samples.
    front_end = FrontEnd(make_config({"win_func": "ones", "sample_rate": 8000, "n_mels": 8, "n_dct": 0, **late}))
    audio = bursts(3200)
    last_window = WindowStream(front_end, clip_samples=520).push(audio).features[-1]
    np.testing.assert_allclose(last_window, front_end.clip(audio[-520:]), atol=2e-3)


def test_reset_forgets_everything():
    stream = WindowStream(FrontEnd(make_config({"preset": "kaldi"})), clip_samples=4000, hop_frames=2)
    first = stream.push(bursts(5000))
    stream.reset()
    again = stream.push(bursts(5000))
    assert again.ends == first.ends
    np.testing.assert_array_equal(again.features, first.features)


def test_frame_stream_refuses_a_clip_dependent_front_end():
    with pytest.raises(ConfigError, match="WindowStream"):
        FeatureStream(FrontEnd(make_config({"preset": "librosa"})))


@given(st.sampled_from([8000, 16000, 22050, 44100, 48000, 96000]), block_sizes)
def test_resampling_in_blocks_has_no_seams(rate, sizes):
    audio = bursts(rate // 2)
    resampler = Resampler(rate, 16000)
    joined = np.concatenate([*map(resampler.push, split(audio, sizes)), resampler.finish()])
    assert len(joined) == 8000
    np.testing.assert_allclose(joined, resample(audio, rate, 16000), atol=1e-6)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.zeros((16000, 2)), "mix stereo"),
        (np.array([0.0, np.nan]), "NaN"),
        (np.array([0.0, np.inf]), "NaN or infinite"),
        (np.array([0.0, 1e30]), "scale it"),
        (np.zeros(16000, np.int32), "full scale"),
    ],
)
def test_bad_audio_is_refused(audio, message):
    with pytest.raises(AudioError, match=message):
        FrontEnd(make_config({"preset": "kaldi"})).clip(audio)
