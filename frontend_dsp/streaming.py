"""Features of audio that arrives in blocks. The split into blocks never changes the result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.across_frames import context_frames
from frontend_dsp.arrays import Float32, as_samples
from frontend_dsp.errors import ConfigError
from frontend_dsp.framing import strided_rows
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.stateful import ChosenByConfig


class FeatureStream(ChosenByConfig):
    """Frame by frame: all that `push` and `finish` return, joined, equals `FrontEnd.clip` of all the audio.

    Deltas and a sliding normalisation need the frames that follow, so with them each frame comes that much later.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        if front_end.depends_on_clip or not front_end.frames_are_reusable:
            raise ConfigError(
                "this front end needs a whole clip (top_db, peak_normalize, unit_range, cmvn over the clip, "
                "a pre-emphasis that wraps, or board arithmetic); use WindowStream"
            )
        self._front_end = front_end
        self._signal = np.zeros(0, np.float32)
        self._received = 0
        self._frames_done = 0
        self._last_sample = 0.0
        self._context = context_frames(front_end.config)
        # The coefficients of the frames that are held back, after `_given` earlier ones that they depend on.
        self._held = np.zeros((0, front_end.config.n_mfcc), np.float32)
        self._given = 0

    def push(self, audio: ArrayLike) -> Float32:
        """The frames [n, coefficients] that `audio` completes."""
        samples = as_samples(audio)
        framing = self._front_end.framing
        if samples.size:
            self._signal = np.concatenate([self._signal, self._front_end.emphasize(samples, self._last_sample)])
            self._last_sample = float(samples[-1])
            self._received += samples.size
        # Reflection at the start reads one sample past the overhang.
        if self._received <= framing.overhang:
            return self._emit(0, self._context)
        needed = max(framing.reach - framing.margin, framing.start + framing.size)
        return self._emit(1 + (self._received - needed) // framing.step, self._context)

    def finish(self) -> Float32:
        """The last frames, for presets that pad the end or look ahead."""
        return self._emit(self._front_end.frame_count(self._received), 0)

    def _emit(self, total: int, hold_back: int) -> Float32:
        fresh = self._coefficients(total)
        if not self._context:
            return self._front_end.features_of(fresh)
        self._held = np.concatenate([self._held, fresh])
        ready = len(self._held) - hold_back
        if ready <= self._given:
            return self._front_end.features_of(fresh[:0])
        features = self._front_end.features_of(self._held)[self._given : ready]
        self._given = min(ready, self._context)
        self._held = self._held[ready - self._given :]
        return features

    def _coefficients(self, total: int) -> Float32:
        front_end, framing = self._front_end, self._front_end.framing
        count = total - self._frames_done
        if count <= 0:
            return np.zeros((0, front_end.config.n_mfcc), np.float32)
        dropped = self._received - len(self._signal)
        first = framing.start + self._frames_done * framing.step - dropped
        coefficients = front_end.coefficients(front_end.energies(framing.cut(self._signal[None], first, count)))[0]
        self._frames_done = total
        # Keep the next frame's samples, and enough of the end to reflect.
        keep_from = min(first + count * framing.step, len(self._signal) - framing.overhang - 1)
        self._signal = self._signal[max(0, keep_from) :]
        return coefficients


@dataclass(frozen=True)
class Windows:
    features: Float32
    """[windows, frames, coefficients]"""
    ends: range
    """For each window, the samples that had been pushed when it ended."""


class WindowStream(ChosenByConfig):
    """Sliding windows, each equal to `FrontEnd.clip` of the last `clip_samples`. Silence precedes the stream.

    Frames that lie wholly inside a window are computed once and shared. Those that touch its padding, and
    whatever depends on other frames or on the window's level, are redone for each window.
    """

    def __init__(self, front_end: FrontEnd, *, clip_samples: int, hop_frames: int = 1) -> None:
        framing = front_end.framing
        self._n_frames = framing.count(clip_samples)
        if self._n_frames == 0 or hop_frames < 1:
            raise ConfigError(f"a window needs at least {framing.samples_for(1)} samples and a hop of 1 frame")
        self._front_end = front_end
        self._clip_samples = clip_samples
        self._hop_frames = hop_frames
        self.hop_samples = hop_frames * framing.step

        config = front_end.config
        self._lookback = _lookback(front_end)
        first = max(0, -((framing.start - self._lookback) // framing.step))
        stop = min(self._n_frames, 1 + (clip_samples - framing.size - framing.start) // framing.step)
        self._shared = range(first, stop)
        self._shares = front_end.frames_are_reusable and len(self._shared) > hop_frames
        stands_alone = not front_end.depends_on_clip and not context_frames(config)
        self.slides = self._shares and len(self._shared) == self._n_frames and stands_alone
        """Whether each window's features are the last one's, moved on by the hop."""
        self._hop_energies = front_end.energies_of(hop_frames) if self._shares else front_end.energies
        self._no_windows = np.zeros((0, self._n_frames, config.n_features), np.float32)
        self.reset()

    def reset(self) -> None:
        """Forget all audio; `ends` count from 0 again."""
        # `_audio` starts `_skipped` samples into the last window, and `_rows` holds that window's shared frames.
        self._audio = np.zeros(self._clip_samples, np.float32)
        self._skipped = self._end = 0
        self._rows = self._shared_rows(self._shared.start, len(self._shared)) if self._shares else None
        if self.slides:
            framing = self._front_end.framing
            next_frame = framing.start + self._n_frames * framing.step - self._lookback
            self._skipped = min(next_frame, self._clip_samples)
            self._audio = self._audio[self._skipped :]

    def push(self, audio: ArrayLike) -> Windows:
        """The windows that `audio` completes."""
        self._audio = np.concatenate([self._audio, as_samples(audio)])
        hop = self.hop_samples
        count = (self._skipped + len(self._audio) - self._clip_samples) // hop
        ends = range(self._end + hop, self._end + count * hop + 1, hop)
        if count == 0:
            return Windows(self._no_windows, ends)
        features = self._from_shared_rows(count) if self._shares else self._front_end.compute(self._clips(count))
        self._audio = self._audio[count * hop :]
        self._end = ends[-1]
        return Windows(features, ends)

    def _clips(self, count: int) -> Float32:
        return strided_rows(self._audio[self.hop_samples :], count, self._clip_samples, self.hop_samples)

    def _shared_rows(self, first_frame: int, count: int) -> Float32:
        front_end, framing = self._front_end, self._front_end.framing
        first = framing.start + first_frame * framing.step - self._skipped
        stretch = self._audio[first - self._lookback : first + (count - 1) * framing.step + framing.size]
        signal = front_end.emphasize(stretch)[None, self._lookback :]
        frames = strided_rows(signal, count, framing.size, framing.step)
        energies = self._hop_energies(frames) if count == self._hop_frames else front_end.energies(frames)
        return (front_end.finish(energies) if self.slides else energies)[0]

    def _from_shared_rows(self, count: int) -> Float32:
        assert self._rows is not None
        front_end, framing, shared = self._front_end, self._front_end.framing, self._shared
        rows = np.concatenate([self._rows, self._shared_rows(shared.stop, count * self._hop_frames)])
        self._rows = rows[-len(shared) :]
        width = rows.shape[1]
        if self.slides and count == 1:
            self._rows.setflags(write=False)
            return self._rows[None]
        flat = rows[self._hop_frames :].reshape(-1)
        inner = strided_rows(flat, count, len(shared) * width, self._hop_frames * width).reshape(count, -1, width)
        if self.slides:
            return inner

        clips = self._clips(count)
        parts = [inner]
        if len(shared) < self._n_frames:
            signal = front_end.emphasize(clips)
            if shared.start:
                head_end = max(framing.overhang + 1, framing.start + shared.start * framing.step + framing.size)
                head = signal[:, :head_end]
                parts.insert(0, front_end.energies(framing.cut(head, framing.start, shared.start)))
            if trailing := self._n_frames - shared.stop:
                first = framing.start + shared.stop * framing.step
                skip = max(0, min(first, self._clip_samples - framing.overhang - 1))
                parts.append(front_end.energies(framing.cut(signal[:, skip:], first - skip, trailing)))
        return front_end.finish(np.concatenate(parts, axis=1), clips)


class HopStream:
    """Only the frames that each hop adds to the first `frames` of a `WindowStream` that `slides` and has no state.

    Cutting is apart from computing, so that the hops of many streams can be computed together.
    """

    def __init__(self, front_end: FrontEnd, *, clip_samples: int, hop_frames: int, frames: int) -> None:
        framing = front_end.framing
        self._front_end = front_end
        self._lookback = _lookback(front_end)
        self._hop_samples = hop_frames * framing.step
        next_frame = framing.start + frames * framing.step - self._lookback
        # The last window's samples that the next frame needs, or those after it that no frame does.
        self._kept, self._skipped = max(0, clip_samples - next_frame), max(0, next_frame - clip_samples)
        self._beyond_hops = self._skipped + self._lookback + framing.size - framing.step
        # One hop of one stream has buffers of its own, and views of them, which cost as much to make as to use.
        self._hop = np.zeros((1, self._hop_samples + self._beyond_hops - self._skipped), np.float32)
        self._hop_frames = strided_rows(self._hop[:, self._lookback :], hop_frames, framing.size, framing.step)
        self._hop_energies = front_end.energies_of(hop_frames)
        self.reset()

    def reset(self) -> None:
        self._audio = np.zeros(self._kept, np.float32)
        self._end = 0

    def push(self, audio: ArrayLike) -> tuple[Float32, range]:
        """What `features` takes for the hops that `audio` completes, and where those end."""
        signal, hop = np.concatenate([self._audio, as_samples(audio)]), self._hop_samples
        length = (len(signal) - self._kept) // hop * hop
        self._audio = signal[length:]
        self._end += length
        return signal[self._skipped : length + self._beyond_hops], range(self._end - length + hop, self._end + 1, hop)

    def features(self, cuts: Float32) -> Float32:
        """[streams, frames, coefficients] for what equally many hops gave in streams like this one."""
        front_end, framing = self._front_end, self._front_end.framing
        signal = front_end.emphasize(cuts)
        if signal.shape == self._hop.shape:
            self._hop[...] = signal
            energies = self._hop_energies(self._hop_frames)
            features = front_end.finish(energies)
            return features.copy() if front_end.config.log == "none" else features  # That may be the buffer itself.
        signal = signal[:, self._lookback :]
        count = (signal.shape[1] - framing.size) // framing.step + 1
        return front_end.finish(front_end.energies(strided_rows(signal, count, framing.size, framing.step)))


def _lookback(front_end: FrontEnd) -> int:
    """Pre-emphasis treats a clip's first sample differently from the same sample in mid-stream."""
    return int(front_end.config.preemphasis > 0 and front_end.config.preemphasis_scope != "frame")
