"""Every preset against what its library really computes."""

import kaldi_native_fbank
import librosa
import numpy as np
import pytest
import python_speech_features
import soundfile

from frontend_dsp import PRESETS, FrontEnd, load_config, make_config
from tests.rigs.needs import reference
from tests.rigs.signals import bursts, snr_db

LIBRARY_PRESETS = [name for name, preset in PRESETS.items() if preset.since == 1 and not preset.reads_as_sdk]


@pytest.mark.parametrize("preset", LIBRARY_PRESETS)
def test_matches_the_library_vectors(preset):
    folder = reference("vectors/libraries")
    configs = sorted((folder / "features").glob(f"{preset}_?.json"))
    assert configs
    for path in configs:
        front_end = FrontEnd(load_config(path))
        for name, expected in np.load(path.with_suffix(".npz")).items():
            audio, _ = soundfile.read(folder / "inputs" / f"{name}.wav", dtype="int16")
            features = front_end.clip(audio)
            assert features.shape == expected.shape
            assert np.isfinite(features).all()
            if np.isfinite(expected).all():
                assert snr_db(expected, features) >= 80, (path.name, name)
            if preset == "tensorflow":
                assert np.abs(features - expected).max() <= 0.002


def random_sizes(seed, *, any_fft=False):
    rng = np.random.default_rng(seed)
    rate = int(rng.choice([8000, 11025, 16000, 22050, 44100, 48000]))
    frame = int(rng.integers(rate // 50, rate // 20))
    n_mels = int(rng.integers(10, 41))
    return {
        "sample_rate": rate,
        "frame_size": frame,
        "frame_step": int(rng.integers(frame // 4, frame + 40)),
        "n_fft": frame + int(rng.integers(0, 300)) if any_fft else 1 << (frame - 1).bit_length(),
        "n_mels": n_mels,
        "n_mfcc": int(rng.integers(5, n_mels + 1)),
        "fmin": float(rng.integers(0, 200)),
        "fmax": float(rng.integers(rate // 4, rate // 2 + 1)),
    }


def assert_same(settings, audio, expected):
    features = FrontEnd(make_config(settings)).clip(audio)
    assert features.shape == expected.shape
    assert snr_db(expected, features) >= 80


def librosa_arguments(sizes):
    names = {"sample_rate": "sr", "frame_size": "win_length", "frame_step": "hop_length"}
    return {names.get(key, key): value for key, value in sizes.items()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_matches_librosa(seed):
    sizes = random_sizes(seed, any_fft=True)
    audio = bursts(sizes["sample_rate"] // 2 + seed, seed)
    assert_same({"preset": "librosa", **sizes}, audio, librosa.feature.mfcc(y=audio, **librosa_arguments(sizes)).T)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"padding": "none"}, {"center": False}),
        ({"padding": "center_reflect"}, {"pad_mode": "reflect"}),
        ({"mel_scale": "htk", "mel_norm": "none"}, {"htk": True, "mel_norm": None}),
        ({"librosa_mel_norm": 1}, {"mel_norm": 1}),
        ({"mel_norm": "l2"}, {"mel_norm": 2}),
        ({"mel_norm": "max"}, {"mel_norm": np.inf}),
        ({"spectrum": "magnitude"}, {"power": 1.0}),
        ({"dct_type": 3}, {"dct_type": 3}),
        ({"dct_scale": "none"}, {"norm": None}),
        ({"win_func": "hamming"}, {"window": "hamming"}),
        ({"win_func": "blackman"}, {"window": "blackman"}),
        ({"win_func": "bartlett"}, {"window": "bartlett"}),
    ],
)
def test_keys_override_the_preset_as_librosas_arguments_do(ours, theirs):
    sizes = random_sizes(3)
    audio = bursts(9000)
    expected = librosa.feature.mfcc(y=audio, **librosa_arguments(sizes), **theirs).T
    assert_same({"preset": "librosa", **sizes, **ours}, audio, expected)


@pytest.mark.slow
def test_log_mel_output_matches_librosa():
    audio = bursts(16000)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=audio, sr=16000)).T
    assert_same({"preset": "librosa", "n_dct": 0}, audio, expected)


@pytest.mark.parametrize("seed", range(12))
def test_matches_kaldi(seed):
    sizes = random_sizes(seed)
    rate = sizes["sample_rate"]
    audio = bursts(rate // 2 + seed, seed)
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.samp_freq = rate
    options.frame_opts.dither = 0
    options.frame_opts.frame_length_ms = 1000 * (sizes["frame_size"] + 0.5) / rate
    options.frame_opts.frame_shift_ms = 1000 * (sizes["frame_step"] + 0.5) / rate
    options.mel_opts.num_bins = sizes["n_mels"]
    options.mel_opts.low_freq = sizes["fmin"]
    options.mel_opts.high_freq = sizes["fmax"]
    options.num_ceps = sizes["n_mfcc"]
    mfcc = kaldi_native_fbank.OnlineMfcc(options)
    mfcc.accept_waveform(rate, (audio * 32768).tolist())
    mfcc.input_finished()
    expected = np.array([mfcc.get_frame(i) for i in range(mfcc.num_frames_ready)])
    assert_same({"preset": "kaldi", **sizes}, audio, expected)


@pytest.mark.parametrize("seed", range(12))
def test_matches_python_speech_features(seed):
    sizes = random_sizes(seed, any_fft=True)
    rate = sizes["sample_rate"]
    audio = bursts(rate // 2 + seed, seed)
    expected = python_speech_features.mfcc(
        audio.astype(np.float64) * 32768,
        rate,
        winlen=sizes["frame_size"] / rate,
        winstep=sizes["frame_step"] / rate,
        numcep=sizes["n_mfcc"],
        nfilt=sizes["n_mels"],
        nfft=sizes["n_fft"],
        lowfreq=sizes["fmin"],
        highfreq=sizes["fmax"],
    )
    assert_same({"preset": "python_speech_features", **sizes}, audio, expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_truncated_frames_match_python_speech_features():
    audio = bursts(16000)
    expected = python_speech_features.mfcc(audio.astype(np.float64) * 32768, winlen=0.04, winstep=0.02)
    settings = {"frame_size": 640, "frame_step": 320, "n_mfcc": 13, "truncate_frames": True}
    assert_same({"preset": "python_speech_features", **settings}, audio, expected)


def test_tensorflow_follows_its_definition():
    audio = bursts(640).astype(np.float64)
    power = np.abs(np.fft.rfft(audio * np.hanning(641)[:-1], 1024)) ** 2
    mel = np.log1p(np.arange(513) * 16000 / 1024 / 700)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(4000 / 700), 42)
    log_mel = np.log([power @ np.interp(mel, edges[b : b + 3], [0, 1, 0]) + 1e-6 for b in range(40)])
    expected = [np.sqrt(2 / 40) * log_mel @ np.cos(np.pi * k * (np.arange(40) + 0.5) / 40) for k in range(40)]
    settings = {"frame_size": 640, "frame_step": 320, "n_mels": 40, "fmin": 20, "fmax": 4000}
    assert_same({"preset": "tensorflow", **settings}, audio, np.array([expected]))


def test_peak_normalisation_removes_gain_and_survives_silence():
    front_end = FrontEnd(make_config({"preset": "mlperf_tiny"}))
    audio = bursts(8000)
    assert snr_db(front_end.clip(audio), front_end.clip(audio / 50)) >= 80
    assert np.isfinite(front_end.clip(np.zeros(8000))).all()
