"""Settings that the microfrontend does not have, or cannot compute."""

import dataclasses

from frontend_dsp.config.keys import quote
from frontend_dsp.config.micro_keys import MICRO_KEYS, MICRO_SETTINGS
from frontend_dsp.config.values import ConfigValues

SHARED_KEYS = (
    *("sample_rate", "assumed_sample_rate", "swap_bytes", "input_limit", "input_overflow", "input_scale"),
    *("frame_size", "frame_step", "n_mels", "fmin", "fmax", "log"),
    *("output_scale", "output_offset", "output_step", "output_rounding", "output_min", "output_max", "output_overflow"),
)
"""The ordinary keys that the microfrontend obeys."""
_FOLLOWERS = ("window_size", "n_fft", "n_mfcc")
SMALLEST_FRAME = 17
FILTERBANK_BITS = 12
SNR_BITS = 12


def fft_size(frame_size: int) -> int:
    return 1 << (frame_size - 1).bit_length()


def correction_bits(n_fft: int) -> int:
    """The bits that a band's amplitude lacks: the FFT divides by its size, and the weights' root multiplies."""
    return n_fft.bit_length() - 1 - FILTERBANK_BITS // 2


def micro_contradictions(config: ConfigValues) -> list[str]:
    """One sentence, with its fix, for each."""
    if not config.microfrontend:
        return [
            f'{name} is a setting of the microfrontend; leave it out, or set "preset": "micro_speech"'
            for name in MICRO_KEYS
            if getattr(config, name) != getattr(ConfigValues, name)
        ]
    return _foreign_keys(config) or [*_of_frames(config), *_of_levels(config)]


def _foreign_keys(config: ConfigValues) -> list[str]:
    free = {*SHARED_KEYS, *_FOLLOWERS, *MICRO_KEYS}
    fixed = {
        field.name: MICRO_SETTINGS.get(field.name, field.default)
        for field in dataclasses.fields(config)
        if field.compare and field.name not in free
    }
    changed = [name for name, value in fixed.items() if getattr(config, name) != value]
    if not changed:
        return []
    listed = ", ".join(f"{name} {quote(getattr(config, name))}" for name in changed)
    return [
        f"the microfrontend has its own window, filterbank and arithmetic, and cannot compute {listed}; start from "
        f'"preset": "micro_speech" and leave {"that" if len(changed) == 1 else "those"} out'
    ]


def _of_frames(config: ConfigValues) -> list[str]:
    size = config.frame_size
    if size < SMALLEST_FRAME:
        return [f"frame_size {size} is too short for the microfrontend; it counts samples, at least {SMALLEST_FRAME}"]
    problems = [
        f"{name} is {getattr(config, name)}, but the microfrontend takes {wanted} for frame_size {size}; leave it out"
        for name, wanted in (("n_fft", fft_size(size)), ("window_size", size))
        if getattr(config, name) != wanted
    ]
    if config.frame_step > size:
        problems.append(f"the microfrontend skips no samples; lower frame_step {config.frame_step} to {size} or less")
    return problems


def _of_levels(config: ConfigValues) -> list[str]:
    problems = []
    if config.log not in ("natural", "none"):
        problems.append(f'the microfrontend has no log "{config.log}"; set it to "natural" or "none"')
    if config.pcan:
        bits = correction_bits(fft_size(config.frame_size))
        problems += [
            f"{name} {getattr(config, name)} is too few for pcan at frame_size {config.frame_size}; raise it to {least}"
            for name, least in (("noise_smoothing_bits", bits), ("pcan_gain_bits", bits + SNR_BITS))
            if getattr(config, name) < least
        ]
    return problems
