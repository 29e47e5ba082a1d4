"""Keywords in a recording, and in a stream."""

from collections.abc import Iterator

from numpy.typing import ArrayLike

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.api.arrays import as_mono, as_rate, is_file, whole_recording
from service.api.models import AnyModel, as_model
from service.api.paths import AnyPath, as_path
from service.audio.decoding.bare import BarePcm
from service.audio.files import AudioFile
from service.detection import listener
from service.detection.detector import Detection
from service.detection.engines import HostEngine
from service.models.keyword_model import KeywordModel
from service.models.spec import DetectorSettings
from service.progress import progress_bar

# Bounds the windows that are held at once, however much audio is pushed.
_BLOCK_SAMPLES = 1 << 16


class Spotter:
    """Finds keywords in one stream of audio, exactly as `kwscope serve` does.

    How the audio is split into blocks changes no detection. Give each stream a spotter of its own, and call that from
    one thread at a time.

    Args:
        model: From `load_model`, or a path. The default is the shipped model.
        rate: Of the audio, in Hz. The default is the model's; any other is resampled.
        threshold: One for every keyword, above 0 and at most 1. The default is the model's own for each.
    """

    def __init__(self, model: AnyModel = None, rate: int | None = None, *, threshold: float | None = None) -> None:
        self.model = as_model(model)
        self.rate = self.model.sample_rate if rate is None else as_rate(rate)
        self._settings = _settings(self.model, threshold)
        self.reset()

    def push(self, samples: ArrayLike) -> list[Detection]:
        """Hear the next block, of any length, and return what fired during it.

        Args:
            samples: [samples] or [samples, channels]; int16, or floats with full scale at 1. Channels are averaged.

        Raises:
            AudioError: It is no such array. The stream goes on as if it had not been pushed.
        """
        mono, found = as_mono(samples), []
        for start in range(0, len(mono), _BLOCK_SAMPLES):
            self._listener.hear(mono[start : start + _BLOCK_SAMPLES])
            found += self._fired()
        return found

    def finish(self) -> list[Detection]:
        """End the stream, and return what fires at its very end. The next `push` starts a new one, at time 0."""
        self._listener.finish()
        last = self._fired()
        self.reset()
        return last

    def reset(self) -> None:
        """Forget the stream so far, without judging its end."""
        self._listener = listener.Listener(self.model.spec, [HostEngine(self.model)], self._settings, self.rate)

    def _fired(self) -> list[Detection]:
        return [detection for decision in self._listener.decide(smooth=False) for detection in decision.detections]


def detect(
    audio: AnyPath | ArrayLike,
    model: AnyModel = None,
    *,
    rate: int | None = None,
    threshold: float | None = None,
    pcm_type: str | None = None,
    pcm_channels: int = 1,
) -> list[Detection]:
    """The keywords in a whole recording, in order, as the live detector would hear them.

    Args:
        audio: The path of an audio file of any length, rate and channel count; or an array as for `Spotter.push`.
        model: From `load_model`, or a path. The default is the shipped model.
        rate: Of an array, in Hz. A file states its own, unless it is bare PCM.
        threshold: One for every keyword, above 0 and at most 1. The default is the model's own for each.
        pcm_type: For a file with no header, with `rate`: "s16le", "f32le" and so on.
        pcm_channels: Of such a file.

    Raises:
        KwscopeError: The audio or the model cannot be used.
    """
    if pcm_type is not None:
        if rate is None or not is_file(audio, None):
            raise AudioError("pcm_type is for the path of a file with no header, and needs rate; give both")
        return list(detect_in_file(audio, model, threshold, BarePcm.checked(as_rate(rate), pcm_type, pcm_channels)))
    if is_file(audio, rate):
        return list(detect_in_file(audio, model, threshold))
    samples, rate = whole_recording(audio, rate)
    spotter = Spotter(model, rate, threshold=threshold)
    return spotter.push(samples) + spotter.finish()


def detect_in_file(
    path: AnyPath, model: AnyModel, threshold: float | None, pcm: BarePcm | None = None, max_wait_ms: int | None = None
) -> Iterator[Detection]:
    """`detect`, giving each detection as soon as the file has been read that far."""
    model = as_model(model)
    settings = _settings(model, threshold).waiting_at_most(max_wait_ms)
    with AudioFile(as_path(path, "audio"), pcm=pcm) as file, progress_bar("Listening", file.length) as advance:

        def blocks() -> Iterator[Float32]:
            for block in file.blocks():
                yield block
                advance(len(block))

        yield from listener.detect(model, blocks(), file.rate, settings)


def _settings(model: KeywordModel, threshold: float | None) -> DetectorSettings:
    return model.spec.detector if threshold is None else model.spec.detector.with_threshold(threshold)
