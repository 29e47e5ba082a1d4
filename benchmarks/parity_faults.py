"""How often parity names injected faults: python benchmarks/parity_faults.py [--speech FOLDER] [--cases N]

Each case takes a config, a dtype and a second of speech, changes one to three stages, computes that in float32 and adds
the dtype's rounding noise. A draw is discarded unless each of its faults is 10 dB above that noise. A case is right
when the diagnosis gives a config that reproduces the faulty features, with no more causes than there were faults.
A second series has one fault among normalisation, deltas, a wrapping pre-emphasis and the libraries' filterbanks, which
either side may have, and up to two others. A third sets Edge Impulse's and other presets against the configs.
"""

import argparse
import contextlib
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from frontend_dsp import ConfigError, FrontEnd, FrontEndConfig, KwscopeError, board_front_end, make_config, resample
from frontend_dsp.arrays import Float32, as_samples, fit_length, to_int16
from frontend_dsp.parity import Diagnosis, diagnose
from frontend_dsp.parity.evidence import rms, unwrapped
from frontend_dsp.parity.judging import FLOAT32_NOISE, TOLERANCE, float_twin
from service.audio.dataset import list_recordings
from service.audio.files import read_audio
from service.locations import DEMO_RECORDING

RATE = 16000
KWS = {"frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40, "n_dct": 40, "fmin": 20, "fmax": 4000}
ASR = {"frame_size": 400, "frame_step": 160, "n_fft": 512, "n_mels": 26, "n_dct": 26, "fmin": 60, "fmax": 7600}
CONFIGS = [
    {"preset": "tensorflow", **KWS, "n_mfcc": 10},
    {"preset": "tensorflow", **ASR, "n_mfcc": 13},
    {"preset": "gap_sdk", **KWS, "use_tf_mel": True, "win_func": "hanning"},
    {"preset": "torchaudio_log", **KWS, "n_mfcc": 10},
]
DTYPES = ["float32", "float16", "fix16"]
STAGES = ["input", "preemphasis", "framing", "window", "spectrum", "mel", "log", "dct", "lifter", "arithmetic"]
# Each with the stage that it takes the place of.
EXTRAS = {
    **dict.fromkeys(("clip", "sliding", "fixed"), "arithmetic"),
    **{"deltas": "layout", "wrap": "preemphasis", "filterbank": "mel"},
}
LIBRARIES = ["edge_impulse_mfcc_v4", "edge_impulse_mfe_v4", "mlperf_streaming", "sonopy", "speechpy"]
LIBRARIES += ["edge_impulse_mfcc_v2", "edge_impulse_mfe_v3", "edge_impulse_mfe_v2"]
Case = tuple[FrontEndConfig, Float32, list[Any], np.ndarray, float]
"""The host's config, the audio, the faults, the other side's features, and their noise."""


def draw_fault(rng: np.random.Generator, stage: str, config: FrontEndConfig, clean: Float32) -> dict[str, Any]:
    def between(low: float, high: float) -> float:
        return float(rng.uniform(low, high))

    def factor(least: float, most: float) -> float:
        return float(np.exp(between(np.log(least), np.log(most)) * rng.choice([-1, 1])))

    def one_of(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    limit = between(0.3, 0.85) * float(np.abs(clean).max())
    faults = {
        "input": [
            {"input_scale": factor(1.2, 30)},
            {"input_scale": between(100, 40000)},
            {"swap_bytes": True},
            {"assumed_sample_rate": max(RATE * factor(1.02, 1.5), 2 * config.fmax + between(0, 500))},
            {"sample_rate": round(RATE * factor(1.005, 1.06)), "assumed_sample_rate": RATE},
        ],
        "preemphasis": [{"preemphasis": between(0.3, 0.99)}],
        "framing": [
            {"frame_offset": int(between(3, 500)) * one_of(-1, 1)},
            {"frame_step": round(config.frame_step * factor(1.01, 1.6))},
            {"frame_size": round(config.frame_size * between(0.6, 1.25))},
            {"padding": one_of("none", "center_zeros", "center_reflect")},
        ],
        "window": [
            {"win_func": one_of("hamming", "blackman", "bartlett", "povey", "ones")},
            {"window_periodic": config.window_periodic is False},
            {"window_size": round(config.frame_size * between(0.55, 0.95))},
        ],
        "spectrum": [{"spectrum": "magnitude"}, {"n_fft": 2 * config.n_fft}, {"spectrum_scale": "n_fft"}],
        "mel": [
            {"fmin": between(0, 400)},
            {"fmax": between(2800, 8000)},
            {"n_mels": int(between(config.n_mfcc, config.n_mels + 25)), "n_mfcc": config.n_mfcc},
            {"mel_scale": "slaney"},
            {"mel_norm": one_of("slaney", "l1")},
            {"mel_shape": "bins"},
        ],
        "log": [
            {"log": one_of("db", "log10", "log2")},
            {"log_offset": 10 ** between(-9, -1), "log_floor": 0},
            {"log_floor": 10 ** between(-9, -1), "log_offset": 0},
            {"top_db": between(5, 14)},
        ],
        "dct": [{"dct_scale": "ortho" if config.dct_scale != "ortho" else "none"}]
        + [{name: factor(1.05, 4)} for name in ("dct_gain", "c0_gain")]
        + [{"c0": one_of("frame_energy", "spectrum_energy")}],
        "lifter": [{"lifter": between(4, 40)}],
        "arithmetic": [
            {"output_scale": 2.0 ** one_of(-4, -2, -1, 1, 3, 5)},
            {"output_min": -limit, "output_max": limit},
            {"output_min": -limit, "output_max": limit, "output_overflow": "wrap"},
            {"log_mel_limit": between(4, 11)},
        ],
    }
    return one_of(*faults[stage])


def draw_extra(rng: np.random.Generator, kind: str, clean: Float32) -> dict[str, Any]:
    def one_of(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    cmvn = {"cmvn": one_of("mean", "mean_variance", "mean_variance")}
    sliding = {"cmvn_scope": one_of("sliding", "sliding", "sliding_inside"), "cmvn_window": 2 * rng.integers(3, 76) + 1}
    spreads = clean.std(axis=0) * rng.uniform(0.7, 1.5, clean.shape[1])
    method = one_of("regression", "regression", "kaldi", "savgol", "gradient", "difference")
    extras: dict[str, dict[str, Any]] = {
        "clip": cmvn,
        "sliding": cmvn | sliding,
        "fixed": {"feature_mean": clean.mean(axis=0) + rng.normal(0, spreads / 2), "feature_std": spreads},
        "deltas": {"deltas": one_of(1, 2), "delta_method": method, "delta_width": one_of(1, 2, 2, 3, 4)},
        "wrap": {"preemphasis_scope": "wrap"},
        "filterbank": {"mel_shape": one_of("sonopy", "speechpy", "edge_impulse")},
    }
    return extras[kind]


def features(config: FrontEndConfig, audio: Float32, *, as_board: bool = False) -> Float32:
    return (board_front_end if as_board else FrontEnd)(config).clip(resample(audio, RATE, config.sample_rate))


def apart(config: FrontEndConfig, first: Float32, second: Float32) -> float:
    if first.shape[1] != second.shape[1]:
        return np.inf
    count = min(len(first), len(second))
    return rms(unwrapped(config, (first[:count] - second[:count]).astype(np.float64)))


def dtype_noise(rng: np.random.Generator, config: FrontEndConfig, audio: Float32) -> np.ndarray:
    """The emulation's own errors, in shuffled frames, so that the diagnosis cannot recognise them."""
    twin = features(float_twin(config), audio)
    if config.dtype == "float32":
        return rng.normal(0, FLOAT32_NOISE / 2 * rms(twin), twin.shape)
    return rng.permutation(unwrapped(config, (features(config, audio, as_board=True) - twin).astype(np.float64)))


def draw_scene(rng: np.random.Generator, clips: list[Float32]) -> tuple[FrontEndConfig, Float32]:
    config = make_config({**CONFIGS[rng.integers(len(CONFIGS))], "dtype": DTYPES[rng.integers(len(DTYPES))]})
    return config, clips[rng.integers(len(clips))]


def draw_case(rng: np.random.Generator, stages: list[str], clips: list[Float32]) -> Case | None:
    config, audio = draw_scene(rng, clips)
    faults = [draw_fault(rng, stage, config, features(config, audio)) for stage in stages]
    return with_faults(rng, config, audio, faults)


def draw_extra_case(rng: np.random.Generator, kind: str, stages: list[str], clips: list[Float32]) -> Case | None:
    """In one case of three it is the host that has the extra, and the other side that lacks it."""
    config, audio = draw_scene(rng, clips)
    if kind == "wrap":  # A window that starts at 0 hides the first sample.
        config = config.replace(preemphasis=rng.uniform(0.9, 0.99), win_func=rng.choice(["ones", "hamming"]).item())
    clean = features(config, audio)
    faults = [draw_extra(rng, kind, clean), *(draw_fault(rng, stage, config, clean) for stage in stages)]
    if rng.integers(3) == 0:
        config, faults[0] = config.replace(**faults[0]), {key: getattr(config, key) for key in faults[0]}
    return with_faults(rng, config, audio, faults)


def with_faults(rng: np.random.Generator, config: FrontEndConfig, audio: Float32, faults: list[Any]) -> Case | None:
    board = float_twin(config)
    try:
        faulty, *lacking_one = (
            board.replace(**{key: value for fault in faults if fault is not left for key, value in fault.items()})
            for left in (None, *faults)
        )
        other, noise = features(faulty, audio), dtype_noise(rng, faulty, audio)
    except ConfigError:
        return None
    smallest = min(apart(config, other, features(one, audio)) for one in (config, *lacking_one))
    if smallest < 10**0.5 * max(rms(noise), FLOAT32_NOISE * rms(other)):
        return None
    return config, audio, faults, other + noise, max(rms(noise), FLOAT32_NOISE * rms(other))


def speech_clips(folder: Path | None) -> list[Float32]:
    if folder:
        paths = list_recordings(folder)
        return [fit_length(read_audio(path, RATE), RATE) for path in paths[:: max(1, len(paths) // 100)]]
    demo = read_audio(DEMO_RECORDING, RATE)
    seconds = sorted(demo[: len(demo) // RATE * RATE].reshape(-1, RATE), key=rms)[-12:]
    room = np.random.default_rng(0).normal(0, 3e-4, (len(seconds), RATE)).astype(np.float32)
    return list(as_samples(to_int16(np.array(seconds) + room), ndim=2))


def run_fault(seed: int, clips: list[Float32], case: int) -> tuple[Counter[str], float]:
    tally, rng, count = Counter[str](), np.random.default_rng([seed, case]), 1 + case % 3
    first = STAGES[case // 3 % len(STAGES)]
    stages = [first, *rng.choice([stage for stage in STAGES if stage != first], count - 1, replace=False)]
    while (drawn := draw_case(rng, stages, clips)) is None:
        tally["discarded"] += 1
    is_right, named, seconds = diagnosed(f"case {case}", drawn, count)
    tally.update({f"cases {count}": 1, f"right {count}": is_right, "stages named": named >= set(stages)})
    tally["unknown"] += "unknown" in named
    return tally, seconds


def run_extra(seed: int, clips: list[Float32], case: int) -> tuple[Counter[str], float]:
    tally, rng, count = Counter[str](), np.random.default_rng([seed, case, 3]), 1 + case % 3
    kind, drawn = list(EXTRAS)[case // 3 % len(EXTRAS)], None
    while drawn is None:
        # Normalisation hides some stages altogether, so those are drawn again too.
        stages = rng.choice([stage for stage in STAGES if stage != EXTRAS[kind]], count - 1, replace=False).tolist()
        tally["discarded"] += (drawn := draw_extra_case(rng, kind, stages, clips)) is None
    is_right, named, seconds = diagnosed(f"extra {case}", drawn, count)
    tally.update({f"extra cases {count}": 1, f"extra right {count}": is_right, "unknown": "unknown" in named})
    return tally, seconds


def run_library(seed: int, clips: list[Float32], case: int) -> tuple[Counter[str], float]:
    """A preset at its own sizes against a config in float32, each way round. Any number of causes is right."""
    rng = np.random.default_rng([seed, case, 4])
    config, audio = draw_scene(rng, clips)
    pair = [config.replace(dtype="float32"), make_config({"preset": LIBRARIES[case // 2 % len(LIBRARIES)]})]
    ours, theirs = pair[:: 1 if case % 2 else -1]
    other = features(theirs, audio)
    noise = max(FLOAT32_NOISE * rms(other), theirs.output_step / 10)
    is_right, named, seconds = diagnosed(f"library {case}", (ours, audio, [theirs.preset], other, noise), len(STAGES))
    return Counter({"libraries": 1, "libraries right": is_right, "unknown": "unknown" in named}), seconds


def diagnosed(title: str, case: Case, most_causes: int) -> tuple[bool, set[str], float]:
    """Whether it is right, the stages named, and the CPU seconds. A miss is printed."""
    config, audio, faults, other, noise = case
    diagnosis, seconds = timed(config, audio, other)
    causes, written = (diagnosis.causes, diagnosis.config) if diagnosis else ((), None)
    reproduces = written is not None and apart(written, other, features(written, audio)) <= TOLERANCE * noise
    is_right = reproduces and 0 < len(causes) <= most_causes
    if not is_right:
        found = [{name: pair[1] for name, pair in cause.settings.items()} or cause.stage for cause in causes]
        print(f"{title}, {config.preset} {config.dtype}: {brief(faults)} gave {brief(found)}", flush=True)
    return is_right, {stage for cause in causes for stage in (cause.stage, *cause.alternatives)}, seconds


def brief(changes: list[Any]) -> list[Any]:
    return [
        {key: "..." if np.ndim(value) else value for key, value in one.items()} if isinstance(one, dict) else one
        for one in changes
    ]


def run_clean(seed: int, clips: list[Float32], run: int) -> tuple[Counter[str], float]:
    """Half are the emulation itself, and half float32 with its noise on top."""
    rng = np.random.default_rng([seed, run, 1])
    config, audio = draw_scene(rng, clips)
    noisy = features(float_twin(config), audio) + dtype_noise(rng, config, audio)
    diagnosis, seconds = timed(config, audio, features(config, audio, as_board=True) if run % 2 else noisy)
    return Counter({"clean": 1, "false alarms": not (diagnosis and diagnosis.match)}), seconds


def run_unrelated(seed: int, clips: list[Float32], run: int) -> tuple[Counter[str], float]:
    config, _ = draw_scene(np.random.default_rng([seed, run, 2]), clips)
    diagnosis, seconds = timed(config, clips[run % len(clips)], features(config, clips[(run + 1) % len(clips)]))
    causes = diagnosis.causes if diagnosis else ()
    is_unknown = [cause.stage for cause in causes] == ["unknown"] and "very audio" in causes[0].on_board
    return Counter({"unrelated": 1, "unrelated unknown": is_unknown}), seconds


def timed(config: FrontEndConfig, audio: Float32, other: np.ndarray) -> tuple[Diagnosis | None, float]:
    """None is no verdict."""
    started, diagnosis = time.process_time(), None
    with contextlib.suppress(KwscopeError):
        diagnosis = diagnose(config, audio, other)
    return diagnosis, time.process_time() - started


# Each with its share of --cases.
SERIES = {
    "faults": (run_fault, 1),
    "extras": (run_extra, 0.6),
    "libraries": (run_library, 0.16),
    "clean": (run_clean, 1 / 3),
    "unrelated": (run_unrelated, 1 / 30),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, help="a folder of one-second clips; default: the synthetic demo")
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--series", nargs="+", choices=SERIES, default=list(SERIES))
    options = parser.parse_args()
    clips, tally, times = speech_clips(options.speech), Counter[str](), []
    with ProcessPoolExecutor(options.jobs) as pool:
        for run, share in (SERIES[name] for name in options.series):
            cases = range(round(options.cases * share))
            for counts, seconds in pool.map(partial(run, options.seed, clips), cases, chunksize=3):
                tally.update(counts)
                times.append(seconds)
                if len(times) % 30 == 0:
                    print(f"after {len(times)} runs: {dict(tally)}, longest {max(times):.1f} s", flush=True)

    for count in (1, 2, 3):
        print(f"{count} at once: {tally[f'right {count}']} of {tally[f'cases {count}']} right", end="; ")
        print(f"with an extra among them, {tally[f'extra right {count}']} of {tally[f'extra cases {count}']}")
    print(f"libraries: {tally['libraries right']} of {tally['libraries']} right")
    print(f"every injected stage named in {tally['stages named']}; unknown in {tally['unknown']}")
    print(f"{tally['discarded']} draws discarded; {tally['false alarms']} false alarms in {tally['clean']} clean runs")
    print(f"unrelated audio: said so in {tally['unrelated unknown']} of {tally['unrelated']}")
    print(f"CPU seconds a diagnosis: median {np.median(times):.1f}, longest {max(times):.1f}; in all {sum(times):.0f}")


if __name__ == "__main__":
    main()
