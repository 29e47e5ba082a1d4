"""Settings that are each legal but contradict one another."""

import math

from frontend_dsp.config.micro_rules import micro_contradictions
from frontend_dsp.config.values import ConfigValues

# For each second of audio. Usual front ends need a hundredth of these; beyond them a batch fills the memory.
MAX_FFT_POINTS_A_SECOND = 20_000_000
MAX_VALUES_A_SECOND = 500_000


def next_power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def contradictions(config: ConfigValues) -> list[str]:
    """One sentence, with its fix, for each contradiction."""
    return [
        *_of_frames(config),
        *_of_bands(config),
        *_of_cepstrum(config),
        *_of_normalization(config),
        *_of_output(config),
        *_of_work(config),
        *micro_contradictions(config),
    ]


def _of_frames(config: ConfigValues) -> list[str]:
    problems = []
    if config.n_fft < config.frame_size and not config.truncate_frames:
        problems.append(
            f"n_fft {config.n_fft} is shorter than frame_size {config.frame_size}, so the last "
            f"{config.frame_size - config.n_fft} samples of each frame would be ignored; set n_fft to "
            f'{next_power_of_two(config.frame_size)}, or "truncate_frames": true if the model was trained so'
        )
    if config.n_fft < config.frame_size and config.truncate_frames and config.window_position == "center":
        problems.append('a frame longer than the FFT cannot be centred in it; set window_position to "left"')
    if config.window_size > config.frame_size:
        problems.append(
            f"window_size {config.window_size} is longer than frame_size {config.frame_size}; lower it or leave it out"
        )
    return problems


def _of_normalization(config: ConfigValues) -> list[str]:
    problems = []
    if config.cmvn != "none" and config.cmvn_scope == "sliding" and config.cmvn_window % 2 == 0:
        problems.append(f"cmvn_window {config.cmvn_window} has no middle frame; make it odd, as speechpy requires")
    width = config.n_features if config.cmvn_after_deltas else config.n_mfcc
    for name, values in (("feature_mean", config.feature_mean), ("feature_std", config.feature_std)):
        if values is not None and len(values) not in (1, width):
            other_order = config.deltas and len(values) in (config.n_mfcc, config.n_features)
            fix = f"set cmvn_after_deltas to {str(not config.cmvn_after_deltas).lower()}"
            problems.append(
                f"{name} has {len(values)} numbers, but there are {width} values a frame to normalise; "
                f"{fix if other_order else 'give one for each, or one for all'}"
            )
    return problems


def _of_output(config: ConfigValues) -> list[str]:
    low, high = config.output_min, config.output_max
    if low is not None and high is not None:
        return [f"output_min {low:g} must be below output_max {high:g}; are they swapped?"] if low >= high else []
    if config.output_overflow != "saturate" and (low, high) != (None, None):
        return [f'output_overflow "{config.output_overflow}" needs both output_min and output_max; add the other']
    return []


def _of_work(config: ConfigValues) -> list[str]:
    load = max(max(config.n_fft, config.frame_size) / MAX_FFT_POINTS_A_SECOND, config.n_mels / MAX_VALUES_A_SECOND)
    shortest_step = math.ceil(config.sample_rate * load)
    if config.frame_step >= shortest_step:
        return []
    return [
        f"frame_step {config.frame_step} gives {config.sample_rate // config.frame_step} frames a second, too many "
        f"for n_fft {config.n_fft} and {config.n_mels} bands; it counts samples, and must be at least {shortest_step}"
    ]


def _of_bands(config: ConfigValues) -> list[str]:
    problems = []
    nyquist = config.filterbank_rate / 2
    if config.mel_matrix is not None:
        bands, bins = len(config.mel_matrix), len(config.mel_matrix[0])
        if bands != config.n_mels or bins not in (config.n_fft // 2, config.n_fft // 2 + 1):
            problems.append(
                f"the filterbank is {bands} x {bins}, but {config.n_mels} bands and n_fft {config.n_fft} need "
                f"{config.n_mels} x {config.n_fft // 2 + 1} (bands x bins); transpose it, or correct n_mels or n_fft"
            )
    elif config.fmax > nyquist:
        problems.append(
            f"fmax {config.fmax:g} Hz is above the Nyquist frequency, {nyquist:g} Hz at sample_rate "
            f"{config.filterbank_rate:g}; lower fmax or correct sample_rate"
        )
    elif config.fmin >= config.fmax:
        problems.append(f"fmin {config.fmin:g} Hz must be below fmax {config.fmax:g} Hz; are they swapped?")
    if config.log != "none" and config.log_offset == 0 and config.log_floor == 0:
        problems.append("silence would give log(0); set log_offset or log_floor above 0")
    return problems


def _of_cepstrum(config: ConfigValues) -> list[str]:
    bands = config.n_mels
    if config.n_dct not in (0, bands):
        keep = f' and add "n_mfcc": {config.n_dct} to keep the first {config.n_dct}' if config.n_dct < bands else ""
        return [
            f"n_dct {config.n_dct} must equal the number of bands, {bands}: it is the size of the DCT, not how many "
            f"coefficients are kept, and the GAP kernel would overrun its table; set n_dct to {bands}{keep}"
        ]
    problems = []
    if config.n_mfcc > bands:
        problems.append(f"n_mfcc {config.n_mfcc} is more than the {bands} bands give; lower it or raise n_mels")
    elif config.n_dct == 0 and config.n_mfcc != bands:
        problems.append(
            f"n_mfcc {config.n_mfcc} asks for MFCCs, but n_dct 0 means log-mel output; set n_dct to {bands}, "
            "or leave n_mfcc out"
        )
    elif config.n_dct and config.first_coefficient + config.n_mfcc > bands:
        problems.append(
            f"first_coefficient {config.first_coefficient} leaves fewer than n_mfcc {config.n_mfcc} of the {bands} "
            "coefficients; lower one of them"
        )
    if config.n_dct and config.dct_matrix is not None:
        rows, columns = len(config.dct_matrix), len(config.dct_matrix[0])
        if columns != bands or rows < config.first_coefficient + config.n_mfcc:
            problems.append(
                f"the DCT table is {rows} x {columns}, but must have {bands} columns and at least {config.n_mfcc} "
                "rows; transpose it, or correct n_mels or n_mfcc"
            )
    return problems
