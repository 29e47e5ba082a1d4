"""The microfrontend running on through a stream. `FeatureStream` and `WindowStream` give these classes."""

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float32, as_samples
from frontend_dsp.errors import ConfigError
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.micro.bands import DcNotch, pcm_samples
from frontend_dsp.micro.front_end import MicroFrontEnd
from frontend_dsp.micro.levels import features_of
from frontend_dsp.micro.tables import Int64
from frontend_dsp.streaming import FeatureStream, Windows, WindowStream


class _Running:
    """One stream's state. Audio waits until its frames are asked for, since several cost little more than one."""

    def __init__(self, front_end: FrontEnd) -> None:
        assert isinstance(front_end, MicroFrontEnd)
        self._front_end = front_end
        config = front_end.config
        self._notch = None if config.dc_notch is None else DcNotch(config.dc_notch)
        self._noise = np.zeros(config.n_mels, np.int64)
        self._waiting: list[Float32] = []
        self._samples = np.zeros(0, np.int16)
        self.received = self.frames_done = 0

    def add(self, audio: ArrayLike) -> None:
        samples = as_samples(audio)
        if len(samples):
            self._waiting.append(samples.copy())
            self.received += len(samples)

    def outputs_until(self, total: int) -> Int64:
        """The 16-bit outputs [n, bands] of the next frames, so that `total` are done; there must be one at least."""
        front_end, config = self._front_end, self._front_end.config
        fresh = pcm_samples(config, np.concatenate(self._waiting))
        self._waiting.clear()
        samples = np.concatenate([self._samples, self._notch.push(fresh) if self._notch else fresh])
        count = total - self.frames_done
        frames = np.ndarray((count, config.frame_size), np.int16, samples, 0, (2 * config.frame_step, 2))
        self._samples, self.frames_done = samples[count * config.frame_step :], total
        return front_end.levels.outputs(front_end.bands.amplitudes(frames), self._noise)


class MicroFeatureStream(FeatureStream):
    def __init__(self, front_end: FrontEnd) -> None:
        if front_end.depends_on_clip:
            raise ConfigError(f'micro_output "{front_end.config.micro_output}" needs a whole clip; use WindowStream')
        self._front_end = front_end
        self.reset()

    def reset(self) -> None:
        """Forget all audio, and the noise that was heard in it."""
        self._running = _Running(self._front_end)

    def push(self, audio: ArrayLike) -> Float32:
        running = self._running
        running.add(audio)
        total = self._front_end.frame_count(running.received)
        if total == running.frames_done:
            return self.finish()
        return features_of(self._front_end.config, running.outputs_until(total))

    def finish(self) -> Float32:
        return np.zeros((0, self._front_end.config.n_mels), np.float32)


class MicroWindowStream(WindowStream):
    """Each window is the last frames of the running stream, which the output of silence precedes.

    Windows end a whole number of hops from `clip_samples`, so one of them is `FrontEnd.clip` of the stream's start.
    """

    def __init__(self, front_end: FrontEnd, *, clip_samples: int, hop_frames: int = 1) -> None:
        config = front_end.config
        self._n_frames = front_end.frame_count(clip_samples)
        if self._n_frames == 0 or hop_frames < 1:
            raise ConfigError(f"a window needs at least {config.frame_size} samples and a hop of 1 frame")
        self._front_end = front_end
        self._clip_samples = clip_samples
        self._hop_frames = hop_frames
        self.hop_samples = hop_frames * config.frame_step
        self.slides = self._n_frames > hop_frames and not front_end.depends_on_clip
        self._no_windows = np.zeros((0, self._n_frames, config.n_mels), np.float32)
        self.reset()

    def reset(self) -> None:
        self._running = _Running(self._front_end)
        self._last_rows = self._formatted(np.zeros(self._no_windows.shape[1:], np.int64))
        # The first window is the first that holds a frame.
        self._next_end = self._clip_samples - (self._n_frames - 1) // self._hop_frames * self.hop_samples

    def push(self, audio: ArrayLike) -> Windows:
        running, front_end = self._running, self._front_end
        running.add(audio)
        ends = range(self._next_end, running.received + 1, self.hop_samples)
        if not ends:
            return Windows(self._no_windows, ends)
        self._next_end = ends[-1] + self.hop_samples
        outputs = running.outputs_until(front_end.frame_count(ends[-1]))
        rows = np.concatenate([self._last_rows, self._formatted(outputs)])
        self._last_rows = rows[-self._n_frames :]

        first = len(rows) - self._n_frames - (len(ends) - 1) * self._hop_frames
        row = rows.strides[0]
        shape, strides = (len(ends), *self._last_rows.shape), (self._hop_frames * row, *rows.strides)
        windows: np.ndarray = np.ndarray(shape, rows.dtype, rows, first * row, strides)
        windows.setflags(write=False)
        return Windows(features_of(front_end.config, windows) if front_end.depends_on_clip else windows, ends)

    def _formatted(self, outputs: Int64) -> np.ndarray:
        """Features where a frame has its own; else the outputs, to be formatted with each window."""
        return outputs if self._front_end.depends_on_clip else features_of(self._front_end.config, outputs)
