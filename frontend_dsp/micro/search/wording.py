"""What a guess changes of the host's microfrontend, in words, and what undoes it on the board."""

from dataclasses import dataclass

from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.micro.search.guess import OUTPUT_KEYS, Guess

FORMAT_KEYS = ("micro_output", *OUTPUT_KEYS)
# Each key's name in words, and its field in the C library's FrontendConfig.
_SETTINGS = {
    "frame_size": ("frame length", "window.size_ms"),
    "frame_step": ("frame step", "window.step_size_ms"),
    "n_mels": ("number of bands", "filterbank.num_channels"),
    "fmin": ("lowest band edge, in Hz,", "filterbank.lower_band_limit"),
    "fmax": ("highest band edge, in Hz,", "filterbank.upper_band_limit"),
    "noise_smoothing_bits": ("number of smoothing bits", "noise_reduction.smoothing_bits"),
    "noise_even_smoothing": ("noise smoothing in even bands", "noise_reduction.even_smoothing"),
    "noise_odd_smoothing": ("noise smoothing in odd bands", "noise_reduction.odd_smoothing"),
    "noise_min_signal": ("minimum signal after noise reduction", "noise_reduction.min_signal_remaining"),
    "pcan_strength": ("strength of gain control (PCAN)", "pcan_gain_control.strength"),
    "pcan_offset": ("offset of gain control (PCAN)", "pcan_gain_control.offset"),
    "pcan_gain_bits": ("number of gain bits (PCAN)", "pcan_gain_control.gain_bits"),
    "log_shift": ("shift of the logarithm", "log_scale.scale_shift"),
    "dc_notch": ("DC notch coefficient", "dc_notch_filter.coefficient"),
    "dynamic_range_db": ("range of dynamic quantisation, in dB,", "quantize_dynamic_scale_range_db"),
}
_SWITCHES = {
    "noise_reduction": "noise reduction",
    "pcan": "gain control (PCAN)",
    "log": "logarithm",
    "dc_notch": "DC notch filter",
}
_FORMATS = {
    "scaled": "the 16-bit output over 25.6",
    "raw": "the 16-bit output",
    "int8": "micro_speech's int8, (v x 256 + 333) / 666 - 128",
    "int8_dynamic": "an int8 that follows each clip's peak",
    "standardized": "the output less its mean, over its deviation",
}


@dataclass(frozen=True)
class Remark:
    seen: str
    """What follows "The board's"."""
    on_board: str


def of_setting(key: str, ours: FrontEndConfig, theirs: FrontEndConfig) -> Remark | None:
    """None for a key that means the same in any front end."""
    old, new = getattr(ours, key), getattr(theirs, key)
    was_on, is_on = (value is not False and value not in (None, "none") for value in (old, new))
    if key in _SWITCHES and was_on != is_on:
        name, value = _SWITCHES[key], f", at {new:g}" if key == "dc_notch" and is_on else ""
        seen = f"{name} is {_on(is_on)}{value}, and the host's is {_on(was_on)}"
        return Remark(seen, f"Turn the {name} {_on(was_on)}.")
    if key not in _SETTINGS:
        return None
    name, field = _SETTINGS[key]
    wanted = old * 1000 / ours.sample_rate if field.endswith("_ms") else old
    return Remark(f"{name} is {new:.6g}, not {old:.6g}", f"Set {field} to {wanted:.6g}.")


def of_format(ours: FrontEndConfig, theirs: FrontEndConfig) -> Remark:
    is_int8 = theirs.micro_output.startswith("int8") or (
        ours.micro_output.startswith("int8") and theirs.output_step == 1
    )
    if ours.micro_output == "scaled" and not ours.output_step and theirs.output_step == 1:
        # The host's floats are no guide to what whole numbers should be.
        ours = ours.replace(micro_output="int8")
        is_int8 = True
    subject = "int8 scaling differs: its values are" if is_int8 else "values are"
    return Remark(f"{subject} {_format(theirs)}, not {_format(ours)}", f"Give {_format(ours)}.")


def _format(config: FrontEndConfig) -> str:
    words = _FORMATS[config.micro_output]
    if config.output_scale != 1:
        words += f" times {config.output_scale:.5g}"
        if config.micro_output == "raw" and config.output_step == 1:
            words += f" (256 / {256 / config.output_scale:.4g})"
    if config.output_offset:
        words += f" {'plus' if config.output_offset > 0 else 'less'} {abs(config.output_offset):.5g}"
    if limits := [f"{limit:g}" for limit in (config.output_min, config.output_max) if limit is not None]:
        words += f", {'wrapping' if config.output_overflow == 'wrap' else 'saturating'} at {' and '.join(limits)}"
    return words


def of_state(guess: Guess) -> dict[str, Remark]:
    """The faults that no config can state, by their fields in `guess`."""
    keep_running = "Set the front end up once, and call FrontendReset only when the audio is broken off."
    period = "frame" if guess.reset_frames == 1 else f"{guess.reset_frames} frames"
    remarks = {
        "lag": Remark(
            f"frames start {abs(guess.lag)} samples {'late' if guess.lag > 0 else 'early'}",
            "Start the first frame at sample 0.",
        ),
        "restart_samples": Remark(
            f"state is reset for each clip of {guess.restart_samples} samples, while the host's runs on",
            keep_running,
        ),
        "reset_frames": Remark(f"noise estimate is reset every {period}, while the host's state runs on", keep_running),
        "keep_every": Remark(
            "front end runs at half the frame step and every second frame is kept, so its state adapts twice as fast",
            "Set window.step_size_ms to the step between the frames that are kept.",
        ),
        "noise": Remark(
            "state is carried in from earlier audio: its noise estimate does not start at 0, as the host's does",
            "That is right in a live stream. To compare a clip, call FrontendReset before it.",
        ),
    }
    plain = Guess(guess.config)
    return {name: remarks[name] for name in guess.differences(plain)}


def _on(is_on: bool) -> str:
    return "on" if is_on else "off"
