"""Audio for the microfrontend, and its C source as the pymicro-features package wraps it."""

from functools import cache

import numpy as np
import soundfile
from pymicro_features import MicroFrontend

from frontend_dsp import make_config
from service.locations import DEMO_RECORDING
from tests.rigs.needs import reference

RATE = 16000


def micro(**keys):
    return make_config({"preset": "micro_wake_word", **keys})


def pymicro_features(pcm):
    front_end, data = MicroFrontend(), pcm.astype("<i2").tobytes()
    rows = (front_end.process_samples(data[start : start + 320]).features for start in range(0, len(data) - 319, 320))
    return np.array([row for row in rows if row], np.float32)


@cache
def speech(seconds):
    """The synthetic demo from its first word on; each repeat has another level, noise and place in the frames."""
    demo, rng = soundfile.read(DEMO_RECORDING)[0], np.random.default_rng(0)
    demo = demo[max(0, np.argmax(np.abs(demo) > 0.1) - 3000) :]
    repeats = [demo]
    while sum(map(len, repeats)) < seconds * RATE:
        louder = demo[rng.integers(1000) :] * 10 ** rng.uniform(-2, 0.8)
        repeats.append(louder + rng.normal(0, 10 ** rng.uniform(-5, -2), len(louder)))
    return np.clip(np.concatenate(repeats)[: seconds * RATE] * 32768, -32768, 32767).astype(np.int16)


def real_speech(seconds):
    packs = sorted(reference("data/packed").glob("validation_*.flac"))
    return np.concatenate([soundfile.read(pack, dtype="int16")[0] for pack in packs])[: seconds * RATE]


@cache
def extremes():
    rng, time = np.random.default_rng(1), np.arange(RATE // 2)
    squares = np.sign(np.sin(time * np.pi / 8 + 0.5))
    signals = {
        "silence": 0 * time,
        "lowest": 0 * time - 32768,
        "highest": 0 * time + 32767,
        "last bit": rng.integers(-1, 2, len(time)),
        "random signs": rng.choice([-32768, 32767], len(time)),
        "sweeping square": np.where(np.sin(time**2 / 5200) > 0, 32767, -32768),
        # Level under the window, and so the loudest that the FFT can be handed: it overflows 16 bits.
        "against the window": squares * np.minimum(120 / np.sin(np.pi * (time + 0.5) / 480) ** 2, 32767),
    }
    return {name: signal.astype(np.int16) for name, signal in signals.items()}
