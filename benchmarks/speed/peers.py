"""kwscope and its peers in one process, taking turns on the same audio."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from frontend_dsp.arrays import Float32, to_int16
from frontend_dsp.framing import strided_rows
from service.audio.files import read_audio
from service.detection.engines import HostEngine
from service.detection.listener import Listener
from service.locations import DEMO_RECORDING, SHIPPED_MODEL
from service.models.model import Model, load_model

RATE = 16000
FEED = RATE * 40 // 1000
_ROUNDS = 15
_FFTW_ROWS = 64


def speech(seconds: int) -> Float32:
    """The demo recording on a loop, over quiet noise."""
    audio = np.resize(read_audio(DEMO_RECORDING, RATE), seconds * RATE)
    return audio + np.random.default_rng(0).normal(0, 0.001, len(audio)).astype(np.float32)


def race(runners: Mapping[str, Callable[[], object]], per: float, unit: str) -> None:
    """Print each one's CPU seconds, divided by `per`. The first is the one that the others are compared with."""
    times = np.empty((_ROUNDS + 1, len(runners)))
    for row in times:
        for column, run in enumerate(runners.values()):
            started = time.process_time()
            run()
            row[column] = (time.process_time() - started) / per
    warm = times[1:]
    for name, own in zip(runners, warm.T, strict=True):
        low, middle, high = np.percentile(own, [25, 50, 75])
        ratio = np.median(own / warm[:, 0])
        print(f"{name:26} {middle:7.2f} {unit}  (quartiles {low:.2f} to {high:.2f})  {ratio:6.2f} x kwscope's time")


def mfcc() -> None:
    import librosa
    import pyfftw
    import python_speech_features

    front_end, audio = load_model(SHIPPED_MODEL).front_end, speech(600)
    config, count = front_end.config, front_end.frame_count(len(audio))
    size, step, n_fft = config.frame_size, config.frame_step, config.n_fft
    # A plan measured for one block that stays in the cache: FFTW at its best.
    plan = pyfftw.builders.rfft(np.zeros((_FFTW_ROWS, n_fft), np.float32), planner_effort="FFTW_MEASURE", threads=1)
    plan.input_array[:, :size] = strided_rows(audio, _FFTW_ROWS, size, step)
    bands = {"n_mels": config.n_mels, "fmin": config.fmin, "fmax": config.fmax, "htk": True}
    frames = {"n_fft": n_fft, "win_length": size, "hop_length": step, "center": False}
    in_order = (size / RATE, step / RATE, config.n_mfcc, config.n_mels, n_fft, config.fmin, config.fmax)
    runners = {
        "kwscope": lambda: front_end.clip(audio),
        "librosa": lambda: librosa.feature.mfcc(y=audio, sr=RATE, n_mfcc=config.n_mfcc, **frames, **bands),
        "python_speech_features": lambda: python_speech_features.mfcc(audio, RATE, *in_order, winfunc=np.hanning),
        "FFTW, the FFT alone": lambda: [plan.execute() for _ in range(round(count / _FFTW_ROWS))],
    }
    race(runners, count / 1e6, "us a frame")


def live() -> None:
    import pymicro_wakeword as micro
    import pyopen_wakeword as open_wake

    model, seconds = load_model(SHIPPED_MODEL), 10
    blocks = list(speech(seconds).reshape(-1, FEED))
    chunks = [to_int16(block).tobytes() for block in blocks]
    micro_parts = micro.MicroWakeWordFeatures(), micro.MicroWakeWord.from_builtin(micro.Model.OKAY_NABU)
    open_parts = (
        open_wake.OpenWakeWordFeatures.from_builtin(),
        open_wake.OpenWakeWord.from_builtin(open_wake.Model.OKAY_NABU),
    )

    def run_micro() -> None:
        for chunk in chunks:
            for features in micro_parts[0].process_streaming(chunk):
                micro_parts[1].process_streaming(features)

    def run_open() -> None:
        for chunk in chunks:
            for features in open_parts[0].process_streaming(chunk):
                list(open_parts[1].process_streaming(features))

    runners = {
        "kwscope": _listening(model, blocks, stepped=True),
        "kwscope on whole windows": _listening(model, blocks, stepped=False),
        "pymicro-wakeword": run_micro,
        "pyopen-wakeword": run_open,
    }
    race(runners, seconds / 1e3, "ms a second")


def _listening(model: Model, blocks: list[Float32], *, stepped: bool) -> Callable[[], None]:
    if not stepped:
        model = model.with_spec(model.spec)
        model.stepped = None
    listener = Listener(model.spec, [HostEngine(model)], model.spec.detector, RATE)

    def run() -> None:
        for block in blocks:
            listener.hear(block)
            listener.decide(smooth=False)

    return run
