"""Whether a front end's features fit a graph's input, and what to change if not."""

import math
from dataclasses import dataclass

from frontend_dsp import FrontEndConfig
from frontend_dsp.framing import Framing
from service.errors import ModelError
from service.models.runtime import Shape, format_shape
from service.models.spec import MAX_CLIP_SECONDS, Layout
from service.models.stateful import frames_in_a_call

MOST_SURPLUS_FRAMES = 2
_ROUND_CLIP_MS = 250


@dataclass(frozen=True)
class Fit:
    layout: Layout
    frames: int
    clip_samples: int
    notes: tuple[str, ...] = ()
    step_frames: int | None = None
    """What a network with state takes in a call."""


def feature_axes(shape: Shape) -> list[Shape]:
    """The ways to read `shape` as one example, without axes of size 1: with no batch axis, or after one."""
    after_batch = tuple(size for size in shape[1:] if size != 1)
    readings = [after_batch]
    if shape and shape[0] not in (None, 1) and len(after_batch) < 2:
        readings.insert(0, (shape[0], *after_batch))
    return [axes for axes in readings if 1 <= len(axes) <= 2]


def frames_by_layout(shape: Shape, coefficients: int) -> list[tuple[Layout, int | None, bool]]:
    """Each (layout, frames or None if free, whether flat) under which `shape` takes `coefficients` a frame."""
    found: list[tuple[Layout, int | None, bool]] = []
    for axes in feature_axes(shape):
        if len(axes) == 2:
            found += [("time_major", axes[0], False)] if axes[1] in (coefficients, None) else []
            found += [("coefficient_major", axes[1], False)] if axes[0] == coefficients else []
        elif (axes[0] or 0) % coefficients == 0 and axes[0] != coefficients:
            frames = axes[0] and axes[0] // coefficients
            found += [("time_major", frames, True), ("coefficient_major", frames, True)]
    return found


def fit_input(shape: Shape, config: FrontEndConfig, clip_ms: float | None, layout: Layout | None) -> Fit:
    """Raises `ModelError` naming both shapes and the key to set."""
    framing = Framing.of(config)
    clip_samples = round((clip_ms or 1000) * config.sample_rate / 1000)
    available = framing.count(clip_samples)
    options = [option for option in frames_by_layout(shape, config.n_features) if layout in (None, option[0])]
    fitting = [option for option in options if 0 <= available - (option[1] or available) <= MOST_SURPLUS_FRAMES]
    notes = []
    if not fitting and clip_ms is None and options and (inferred := _round_clip(framing, config, options[0][1])):
        notes.append(
            f"the model's {options[0][1]} frames are a clip of {inferred / config.sample_rate:g} s, not 1 s; "
            "if it was trained on 1 s, frame_step is wrong"
        )
        clip_samples, available = inferred, framing.count(inferred)
        fitting = [option for option in options if option[1] == available]
    if not fitting or not available:
        raise ModelError(
            f"its input is {format_shape(shape)}, but the config gives [{available}, {config.n_features}] (frames, "
            f"coefficients) for a clip of {clip_samples / config.sample_rate:g} s; "
            + _remedy(shape, config, clip_samples, options[0][1] if options else None)
        )

    chosen, frames, is_flat = fitting[0]
    if len(fitting) > 1 and not is_flat and not fitting[1][2] and frames is not None:
        raise ModelError(
            f"its input {format_shape(shape)} is square, so either axis could be time; "
            "give --layout time_major or --layout coefficient_major"
        )
    if is_flat and layout is None:
        notes.append("the flat input is filled frame by frame; --layout coefficient_major fills it the other way")
    if frames and frames < available:
        notes.append(
            f"the front end gives {available} frames and the model takes {frames}; the first {frames} are kept"
        )
    return Fit(chosen, frames or available, clip_samples, tuple(notes))


def fit_stream(shape: Shape, config: FrontEndConfig, clip_ms: float | None) -> Fit:
    """For a network with state, to which a clip is only the longest that a keyword takes."""
    clip_samples = round((clip_ms or 1000) * config.sample_rate / 1000)
    return Fit("time_major", Framing.of(config).count(clip_samples), clip_samples, (), frames_in_a_call(shape, config))


def _round_clip(framing: Framing, config: FrontEndConfig, frames: int | None) -> int | None:
    lengths = range(_ROUND_CLIP_MS, MAX_CLIP_SECONDS * 1000 + 1, _ROUND_CLIP_MS)
    return next((n for ms in lengths if framing.count(n := ms * config.sample_rate // 1000) == frames), None)


def _remedy(shape: Shape, config: FrontEndConfig, clip_samples: int, frames: int | None) -> str:
    readings = feature_axes(shape)
    if not readings:
        return "kwscope feeds one matrix of features: export the model with one input channel"
    if readings[0] == (clip_samples,):
        return "that looks like raw audio: give --sample-rate in place of --config"
    framing = Framing.of(config)
    available = framing.count(clip_samples)
    key = "n_mfcc" if config.n_dct else "n_mels"
    sizes = [size for size in readings[0] if size]
    for count in range(available, max(0, available - MOST_SURPLUS_FRAMES - 1), -1):
        if math.prod(sizes) % count == 0 and (len(readings[0]) == 1 or count in sizes):
            width = math.prod(sizes) // count
            with_deltas = f", or deltas to {width // config.n_mfcc - 1}" * (width / config.n_mfcc in (2, 3))
            return (
                f"set {key} to {width}{with_deltas}" if not config.deltas else f"set {key} and deltas to give {width}"
            )
    if frames is None:
        return f"set {key} to the model's number of coefficients, and frame_step to that of its training"
    milliseconds = math.ceil(1000 * framing.samples_for(frames) / config.sample_rate)
    step = round(config.frame_step * available / frames / 8) * 8
    return (
        f"set frame_size and frame_step (about {step}) to those of its training, or, if its window really is "
        f"{frames} of these frames, give --clip-ms {milliseconds}"
    )
