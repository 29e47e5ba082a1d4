"""Reading audio files as mono float32, and writing plain WAV."""

import contextlib
import io
import logging
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import BinaryIO, Self

import numpy as np
import soundfile

from frontend_dsp import AudioError, Resampler
from frontend_dsp.arrays import Float32, to_int16
from frontend_dsp.resampling import check_rate
from frontend_dsp.text_files import read_at_most
from service.audio.channels import Mixer
from service.audio.decoding.bare import BARE_SUFFIXES, BarePcm, stated_pcm
from service.audio.decoding.decoder import Unusable, truncated
from service.audio.decoding.opening import open_decoder

logger = logging.getLogger(__name__)

AUDIO_SUFFIXES = {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".w64"}
AUDIO_SUFFIXES |= {".m4a", ".mp4", ".aac", ".webm", ".weba", ".mka", ".3gp", ".3gpp", ".3g2", ".amr", ".wma"}
MAX_PIPED_BYTES = 1_000_000_000
MAX_SAMPLES_AT_ONCE = 500_000_000
"""For work that holds a whole recording; `AudioFile.blocks` has no limit."""

_USUAL_HEADER_BYTES = 8192


class AudioFile:
    """An open audio file.

    Args:
        source: A path, or the file's bytes.
        name: What messages call it.
        pcm: How to read it if it has no header. The default is what the command was told.
        warnings: Takes the warnings, which are otherwise logged.
    """

    def __init__(
        self,
        source: Path | bytes,
        *,
        name: str | None = None,
        pcm: BarePcm | None = None,
        warnings: list[str] | None = None,
    ) -> None:
        self.name = name or (str(source) if isinstance(source, Path) else "the audio")
        self.warnings = [] if warnings is None else warnings
        """What is amiss, though it can be read. Channels are judged once reading ends."""
        self._logs_warnings = warnings is None
        self._mixer = Mixer()
        suffix = PurePath(self.name).suffix.lower()
        # The command's flags describe its own files, not whatever is uploaded to it.
        if pcm is None and (isinstance(source, Path) or suffix in BARE_SUFFIXES):
            pcm = stated_pcm()
        with contextlib.ExitStack() as opened:
            self._raw = opened.enter_context(_open(source) if isinstance(source, Path) else io.BytesIO(source))
            with self._named_errors():
                self._decoder = open_decoder(self._raw, suffix, pcm, self._warn)
                opened.callback(self._decoder.close)
                check_rate(self._decoder.rate)
            self._opened = opened.pop_all()
        self.rate = self._decoder.rate
        self.length = self._decoder.length
        """In samples, where the file says."""

    def is_surely_longer(self, seconds: float) -> bool:
        """By the header alone."""
        return (self.length or 0) > (seconds + 0.1) * self.rate

    def blocks(self, size: int = 1 << 16) -> Iterator[Float32]:
        """Mono blocks of at most `size` samples."""
        is_empty = True
        with self._named_errors():
            for frames in self._decoder.frames(max(1, size)):
                is_empty = False
                yield self._mixer.mix(frames)
            if is_empty and (n_bytes := self._raw.seek(0, io.SEEK_END)) > _USUAL_HEADER_BYTES:
                raise truncated(f"it has {n_bytes} bytes but states no samples, as when a recorder is cut off")
            if is_empty:
                raise Unusable("is empty: it has a header but no samples; record or copy it again")
        self._judge_channels()

    def _judge_channels(self) -> None:
        if problem := self._mixer.cancellation():
            self._warn(problem)
        self._mixer = Mixer()

    def _warn(self, predicate: str) -> None:
        if (warning := f"{self.name} {predicate}") not in self.warnings:
            self.warnings.append(warning)
            if self._logs_warnings:
                logger.warning("%s", warning)

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except AudioError as error:
            raise AudioError(f"{self.name}{' ' if isinstance(error, Unusable) else ': '}{error}") from None

    def close(self) -> None:
        self._judge_channels()
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _open(path: Path) -> BinaryIO:
    try:
        file = path.open("rb", buffering=0)
    except OSError as error:
        raise AudioError(f"cannot read {path}: {error.strerror}; give the path of an audio file") from error
    if file.seekable():
        return file
    with file:
        data = read_at_most(file, MAX_PIPED_BYTES)
    if data is None:
        raise AudioError(f"{path} is a pipe with over the limit of {MAX_PIPED_BYTES // 10**6} MB; save it as a file")
    return io.BytesIO(data)


def rereadable(path: Path) -> Path | bytes:
    """For work that reads its audio more than once, which a pipe does not allow."""
    with _open(path) as file:
        return file.getvalue() if isinstance(file, io.BytesIO) else path


def read_audio(
    source: Path | bytes,
    rate: int,
    *,
    first_seconds: float | None = None,
    name: str | None = None,
    warnings: list[str] | None = None,
) -> Float32:
    """The file as mono at `rate`. With `first_seconds`, reading stops soon after that much. See also `AudioFile`."""
    with AudioFile(source, name=name, warnings=warnings) as file:
        most = MAX_SAMPLES_AT_ONCE * file.rate // rate
        if first_seconds is None and file.is_surely_longer(most / file.rate):
            raise _too_long(file, rate)
        # Block by block: ten minutes of silence at 384 kHz are a small FLAC, and a gigabyte of samples.
        resampler, blocks, total = Resampler(file.rate, rate), [], 0
        for block in file.blocks():
            blocks.append(resampler.push(block))
            total += len(block)
            if total > most:
                raise _too_long(file, rate)
            if first_seconds is not None and total > (first_seconds + 0.1) * file.rate:
                break
        return np.concatenate([*blocks, resampler.finish()])


def _too_long(file: AudioFile, rate: int) -> AudioError:
    hours = MAX_SAMPLES_AT_ONCE / rate / 3600
    return AudioError(f"{file.name} is over the limit of {hours:.1f} hours at {rate} Hz to hold at once; cut it")


def encode_wav(samples: Float32, rate: int) -> bytes:
    """16-bit mono WAV."""
    buffer = io.BytesIO()
    soundfile.write(buffer, to_int16(samples), rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()
