"""Installed libraries' MFCCs: at the config's sizes, and otherwise by the library's own defaults."""

import importlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp import FrontEndConfig, KwscopeError
from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from frontend_dsp.config.keys import quote


@dataclass(frozen=True)
class Library:
    module: str
    package: str
    compute: Callable[[Any, FrontEndConfig, Float32], Any]
    """From the module, the config and one clip to [frames, coefficients]."""
    has_log_mel: bool = True


def _python_speech_features(module: Any, config: FrontEndConfig, clip: Float32) -> Any:
    rate = config.sample_rate
    sizes = {"winlen": config.frame_size / rate, "winstep": config.frame_step / rate, "nfft": config.n_fft}
    bands = {"nfilt": config.n_mels, "lowfreq": config.fmin, "highfreq": config.fmax}
    samples = clip.astype(np.float64) * INT16_FULL_SCALE
    if not config.n_dct:
        return module.logfbank(samples, rate, **sizes, **bands)
    return module.mfcc(samples, rate, numcep=config.n_mfcc, **sizes, **bands)


def _librosa(module: Any, config: FrontEndConfig, clip: Float32) -> Any:
    sizes = {"n_fft": config.n_fft, "win_length": config.frame_size, "hop_length": config.frame_step}
    bands = {"n_mels": config.n_mels, "fmin": config.fmin, "fmax": config.fmax}
    if not config.n_dct:
        return module.power_to_db(module.feature.melspectrogram(y=clip, sr=config.sample_rate, **sizes, **bands)).T
    return module.feature.mfcc(y=clip, sr=config.sample_rate, n_mfcc=config.n_mfcc, **sizes, **bands).T


def _torchaudio(module: Any, config: FrontEndConfig, clip: Float32, *, log_mels: bool = False) -> Any:
    import torch

    sizes = {"n_fft": config.n_fft, "win_length": config.frame_size, "hop_length": config.frame_step}
    bands = {"n_mels": config.n_mels, "f_min": config.fmin, "f_max": config.fmax}
    mfcc = module.transforms.MFCC(config.sample_rate, config.n_mfcc, log_mels=log_mels, melkwargs=sizes | bands)
    return mfcc(torch.from_numpy(clip.copy())).numpy().T


def _kaldi(module: Any, config: FrontEndConfig, clip: Float32) -> Any:
    options, rate = module.MfccOptions(), config.sample_rate
    framing, bands = options.frame_opts, options.mel_opts
    framing.samp_freq, framing.dither = rate, 0
    # Kaldi rounds down from milliseconds.
    framing.frame_length_ms = 1000 * (config.frame_size + 0.5) / rate
    framing.frame_shift_ms = 1000 * (config.frame_step + 0.5) / rate
    bands.num_bins, bands.low_freq, bands.high_freq = config.n_mels, config.fmin, config.fmax
    options.num_ceps = config.n_mfcc
    mfcc = module.OnlineMfcc(options)
    mfcc.accept_waveform(rate, (clip * INT16_FULL_SCALE).tolist())
    mfcc.input_finished()
    return [np.array(mfcc.get_frame(frame)) for frame in range(mfcc.num_frames_ready)]


LIBRARIES = {
    "python_speech_features": Library("python_speech_features", "python_speech_features", _python_speech_features),
    "librosa": Library("librosa", "librosa", _librosa),
    "torchaudio": Library("torchaudio", "torchaudio", _torchaudio, has_log_mel=False),
    "torchaudio_log": Library(
        "torchaudio", "torchaudio", lambda *arguments: _torchaudio(*arguments, log_mels=True), has_log_mel=False
    ),
    "kaldi": Library("kaldi_native_fbank", "kaldi-native-fbank", _kaldi, has_log_mel=False),
}
"""By the name of each one's preset."""


def library_features(name: str, config: FrontEndConfig, clips: Float32) -> Float32:
    """[clips, frames, coefficients]"""
    if name not in LIBRARIES:
        raise KwscopeError(
            f"--library must be one of {', '.join(LIBRARIES)}, not {quote(name)}; for any other, save its features "
            "and give --audio and --features"
        )
    library = LIBRARIES[name]
    if not (config.n_dct or library.has_log_mel):
        raise KwscopeError(f"--library {name} gives MFCCs, but the config's output is log-mel; compare with a dump")
    try:
        module = importlib.import_module(library.module)
    except ModuleNotFoundError as error:
        package = library.package if error.name == library.module else error.name
        raise KwscopeError(f"cannot load {library.module} ({error}); run: pip install {package}") from None
    except (ImportError, OSError) as error:
        raise KwscopeError(
            f"{library.package} is installed but does not load ({error}); install a build that suits this computer "
            "and the packages that it depends on, or save its features elsewhere and give --audio and --features"
        ) from None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.array([library.compute(module, config, clip) for clip in clips], np.float32)
    except Exception as error:  # Each library refuses sizes with an error class of its own.
        raise KwscopeError(f"{name} cannot compute features at this config's sizes ({error}); change them") from None
