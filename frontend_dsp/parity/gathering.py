"""From audio and a dump's values to the frames that are compared, and whether those are enough for a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float64, as_samples
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import AudioError, KwscopeError
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.parity.arrangement import Arrangement, arrange, comparable
from frontend_dsp.parity.evidence import Evidence, frames_of
from frontend_dsp.parity.plausibility import refuse_a_waveform

MAX_SECONDS = 30
"""Of audio that is compared; the rest is left out."""
_LARGEST_VALUE = 1e30
# Front ends differ by this many frames in how they treat the end of a clip.
_USUAL_DIFFERENCE = 2
_ENOUGH_FRAMES = 16


@dataclass(frozen=True)
class Gathered:
    evidence: Evidence
    arrangement: Arrangement
    comparable: FrontEndConfig
    """The host's config, with as many values a frame as the other side."""
    samples: int
    """In the whole audio, of which the evidence may hold only the start."""
    plain_frames: int | None
    """The other side's frames, where its values can be read as frames of the host's width."""

    def remarks(self, theirs: FrontEndConfig | None) -> tuple[list[str], list[str]]:
        """Notes and warnings on what was compared; too little is refused. `theirs` reproduces the other side."""
        arrangement, rate = self.arrangement, self.evidence.rate
        frames, expected = arrangement.features.shape[1], frames_of(theirs or self.comparable, self.samples, rate)
        if theirs is None and self.plain_frames is not None:
            # A few frames can be rearranged into many short ones, which proves nothing.
            frames = min(frames, self.plain_frames)
        _refuse_too_few(frames, expected)
        notes, warnings = [*filter(None, [arrangement.note])], []
        if arrangement.fault and theirs is None:
            notes.append(
                f"The values were compared as if they {arrangement.fault}, which fits best but is not confirmed."
            )
        if arrangement.spare:
            warnings.append(f"The features end {arrangement.spare} values into a frame, so they may be cut short.")
        counts = f"The other side has {frames} frames and the host {expected}"
        if self.samples > self.evidence.clips.shape[1]:
            notes.append(f"Only the first {MAX_SECONDS} s are compared.")
        elif frames != expected:
            counts += f"; the first {min(frames, expected)} are compared"
        if abs(frames - expected) > _USUAL_DIFFERENCE:
            short = "features" if frames < expected else "audio"
            warnings.append(
                f"{counts}. The {short} may be cut short, and the verdict says nothing of the other "
                f"{abs(frames - expected)} frames."
            )
        elif frames != expected:
            notes.append(f"{counts}.")
        return notes, warnings


def gather(config: FrontEndConfig, audio: ArrayLike, features: ArrayLike, stages: Mapping[str, ArrayLike]) -> Gathered:
    def stacked(values: ArrayLike) -> Float64:
        array = np.asarray(values, np.float64)
        array = np.where(np.abs(array) > _LARGEST_VALUE, np.inf, array)
        return array[None] if np.ndim(audio) == 1 else array

    clips = as_samples(np.atleast_2d(audio), ndim=2)
    values, framing, samples = stacked(features), Framing.of(config), clips.shape[1]
    if values.ndim not in (2, 3) or len(values) != len(clips) or not np.isfinite(values).any():
        raise KwscopeError(f"features of shape {list(np.shape(features))} hold no frames of numbers for this audio")
    if framing.count(samples) == 0:
        raise AudioError(f"the audio has {samples} samples, but one frame needs {framing.samples_for(1)}")
    refuse_a_waveform(clips[0], values[0], framing.count(samples) * config.n_features)
    arrangement = arrange(config, clips, config.sample_rate, values)
    other, longest = arrangement.features, MAX_SECONDS * config.sample_rate
    if samples > longest:
        if FrontEnd(config).depends_on_clip:
            raise AudioError(f"this front end depends on the whole clip, so compare one of at most {MAX_SECONDS} s")
        in_proportion = other.shape[1] * (longest - config.sample_rate) // samples
        other = other[:, : max(in_proportion, framing.count(longest) // 2, 1)]
        clips = clips[:, :longest]
    evidence = Evidence(clips, config.sample_rate, other, {name: stacked(stage) for name, stage in stages.items()})
    is_plain = values.ndim == 3 and values.shape[2] == config.n_features and other.shape[2] < config.n_features
    plain_frames = values.shape[1] if is_plain else None
    return Gathered(evidence, arrangement, comparable(config, other), samples, plain_frames)


def _refuse_too_few(theirs: int, ours: int) -> None:
    counts = f"no verdict: the other side has {theirs} frame{'s' * (theirs != 1)}, and this audio gives {ours}"
    if 2 * theirs < ours:
        raise KwscopeError(
            f"{counts}; under half is too few to judge by. If the features are cut short, dump them all; otherwise "
            "give only the audio that they were made of, and check the frame step"
        )
    if 2 * ours < theirs and ours < _ENOUGH_FRAMES:
        raise KwscopeError(f"{counts}; give all the audio that they were made of")
