"""Boards whose microfrontend has a known fault. Each is made from the public classes, as its firmware would run."""

from dataclasses import dataclass, field

import numpy as np

from frontend_dsp import FeatureStream, FrontEnd
from frontend_dsp.micro.levels import features_of

WRONG_SETTINGS = {
    "noise_reduction": [False],
    "pcan": [False],
    "log": ["none"],
    "log_shift": [4, 5, 7, 8],
    "noise_smoothing_bits": [4, 5, 6],
    "noise_even_smoothing": [0.004, 0.02, 0.035, 0.06, 0.12],
    "noise_odd_smoothing": [0.006, 0.025, 0.045, 0.08, 0.2],
    "noise_min_signal": [0.35, 0.0, 0.08, 0.15, 0.6],
    "pcan_strength": [0.5, 0.75, 0.85, 0.92, 1.0],
    "pcan_offset": [8, 50, 70, 120, 800],
    "pcan_gain_bits": [15, 16, 24, 25],
    "fmin": [20, 60, 110, 175, 300],
    "fmax": [3800, 5500, 7000, 7600, 7900],
    "n_mels": [32, 48, 64],
    "frame_size": [400, 432, 512, 640],
    "frame_step": [128, 192, 240, 256],
    "input_scale": [0.25, 0.5, 1.5, 2, 3],
    "dc_notch": [0.9, 0.93, 0.98],
    "swap_bytes": [True],
    "assumed_sample_rate": [22050, 32000],
}


@dataclass(frozen=True)
class Board:
    settings: dict = field(default_factory=dict)
    fault: str = ""
    """One of `OTHER_FAULTS`."""

    def features(self, host, pcm):
        config = host.replace(**self.settings)
        return OTHER_FAULTS[self.fault][0](config, pcm) if self.fault else FrontEnd(config).clip(pcm)

    def is_named_by(self, diagnosis):
        """Whether each fault is named, with its value to 3%, and nothing else is."""
        found = {key: theirs for cause in diagnosis.causes for key, (_, theirs) in cause.settings.items()}
        if self.fault:
            found = {key: value for key, value in found.items() if "output" not in key or "int8" not in self.fault}
            if OTHER_FAULTS[self.fault][1] not in diagnosis.verdict:
                return False
        stateless = sum(not cause.settings for cause in diagnosis.causes)
        return (
            found.keys() == self.settings.keys()
            and stateless == (bool(self.fault) and "int8" not in self.fault)
            and all(_is_near(found[key], value) for key, value in self.settings.items())
        )


def _is_near(found, value):
    return found == value or (not isinstance(value, bool | str) and abs(found - value) <= 0.03 * value)


def _each_clip_afresh(config, pcm):
    return np.concatenate([FrontEnd(config).clip(pcm[start : start + 8000]) for start in range(0, len(pcm), 8000)])


def _each_frame_afresh(config, pcm):
    frames = np.lib.stride_tricks.sliding_window_view(pcm, config.frame_size)[:: config.frame_step]
    return features_of(config, FrontEnd(config.replace(micro_output="raw")).batch(frames)[:, 0].astype(int))


def _after_earlier_audio(config, pcm):
    stream = FeatureStream(FrontEnd(config.replace(micro_output="raw")))
    stream.push(np.random.default_rng(0).integers(-300, 300, 50 * config.frame_step, np.int16))
    return features_of(config, stream.push(pcm)[-FrontEnd(config).frame_count(len(pcm)) :].astype(int))


def _every_second_frame(config, pcm):
    faster = config.replace(frame_step=config.frame_step // 2, micro_output="raw")
    return features_of(config, FrontEnd(faster).clip(pcm)[::2].astype(int))


def _int8(convert):
    return lambda config, pcm: convert(FrontEnd(config.replace(micro_output="raw")).clip(pcm).astype(int))


OTHER_FAULTS = {
    "reset for each clip": (_each_clip_afresh, "reset for each clip of"),
    "reset for each frame": (_each_frame_afresh, "reset every frame"),
    "carried in": (_after_earlier_audio, "carried in from earlier audio"),
    "every second frame": (_every_second_frame, "every second frame"),
    "late": (lambda config, pcm: FrontEnd(config).clip(pcm[100:]), "start 100 samples late"),
    "int8 over 512": (_int8(lambda v: np.minimum((v * 256 + 256) // 512 - 128, 127)), "int8 scaling"),
    "int8 over 1000": (_int8(lambda v: np.minimum((v * 256 + 500) // 1000 - 128, 127)), "int8 scaling"),
    "int8 from 0": (_int8(lambda v: np.minimum((v * 256 + 333) // 666, 127)), "int8 scaling"),
}
