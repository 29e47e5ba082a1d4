"""A saved run or any audio file, read once and ready to be decided again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from frontend_dsp import AudioError, Resampler
from frontend_dsp.arrays import Float32, to_int16
from service.audio.decoding.bare import BarePcm, stated_pcm
from service.audio.files import AudioFile, rereadable
from service.audio.levels import clipping
from service.jobs import Progress
from service.measure.replay.pieces import Pieces
from service.measure.replay.run_format import SIDE_SUFFIX, Clipped, side_path, wav_header
from service.measure.replay.run_log import NotThisAudio, RunLog, read_run_log
from service.measure.replay.sound import Sound, plain_sound
from service.measure.replay.survey import Survey, Surveyor
from service.output_files import cannot_write

MAX_HOURS = 24
_COPY_RATE = 16_000


@dataclass(frozen=True)
class Original:
    """An audio file as `detect` hears it: at its own rate and depth."""

    source: Path | bytes
    name: str
    rate: int
    length: int
    pcm: BarePcm | None

    def blocks(self) -> Iterator[Float32]:
        with AudioFile(self.source, name=self.name, pcm=self.pcm, warnings=[]) as file:
            yield from file.blocks()


@dataclass(frozen=True)
class Recording:
    name: str
    sound: Sound
    survey: Survey
    log: RunLog
    """Of a plain file, only its clipping and its warnings."""
    original: Original | None = None
    """None for a run."""

    @property
    def file_rate(self) -> int:
        return (self.original or self.sound).rate

    @property
    def seconds(self) -> float:
        return self.original.length / self.original.rate if self.original else self.sound.seconds


def audio_of(path: Path) -> Path:
    """A run may be named by either of its files."""
    is_side_file = path.name.lower().endswith(SIDE_SUFFIX)
    return path.with_name(path.name[: -len(SIDE_SUFFIX)] + ".wav") if is_side_file else path


def open_recording(progress: Progress, path: Path, name: str, scratch: Path) -> Recording:
    """A file that cannot be read from any place at once is copied, as 16-bit samples, into the folder `scratch`."""
    warnings = []
    if path.is_file() and (side := side_path(path)).is_file():
        try:
            return open_run(progress, path, side, name)
        except NotThisAudio as error:
            warnings.append(f"{error}, so it is replayed as plain audio, without what fired live")
    return _open_file(rereadable(path), name, scratch / "sound.wav", progress, stated_pcm(), RunLog(warnings=warnings))


def open_run(progress: Progress, audio: Path | Pieces, side: Path | Pieces, name: str) -> Recording:
    progress(None, "Reading the run")
    sound = plain_sound(audio)
    log = read_run_log(side, sound, side.name if isinstance(side, Path) else name)
    assert sound
    surveyor = Surveyor(sound.rate)
    for block in sound.blocks(0, sound.length):
        surveyor.push(block)
    return Recording(name, sound, surveyor.finish(), log)


def _open_file(
    source: Path | bytes, name: str, copy: Path, progress: Progress, pcm: BarePcm | None, log: RunLog
) -> Recording:
    with AudioFile(source, name=name, pcm=pcm, warnings=log.warnings) as file:
        if file.is_surely_longer(MAX_HOURS * 3600):
            raise _too_long(name)
        sound = plain_sound(source) if file.rate == _COPY_RATE else None
        is_copied = sound is None or sound.length != file.length
        surveyor, length = Surveyor(_COPY_RATE), 0

        def resampled() -> Iterator[Float32]:
            nonlocal length
            resampler, tell = Resampler(file.rate, _COPY_RATE), telling(progress, "Reading the audio", file.length)
            for block in file.blocks():
                for start, span, seconds in clipping(block, file.rate):
                    position = round((length / file.rate + start) * _COPY_RATE)
                    log.clipped.append(Clipped(position=position, length=round(span * _COPY_RATE), seconds=seconds))
                if (length := length + len(block)) > MAX_HOURS * 3600 * file.rate:
                    raise _too_long(name)
                tell(length)
                surveyor.push(samples := resampler.push(block))
                yield samples
            surveyor.push(samples := resampler.finish())
            yield samples

        if is_copied:
            sound = _written(resampled(), copy)
        else:
            for _ in resampled():
                pass
    assert sound
    return Recording(name, sound, surveyor.finish(), log, Original(source, name, file.rate, length, pcm))


def _written(blocks: Iterator[Float32], path: Path) -> Sound:
    length = 0
    try:
        with path.open("wb") as file:
            file.write(wav_header(_COPY_RATE, 0))
            for block in blocks:
                file.write(np.ascontiguousarray(to_int16(block), "<i2").data)
                length += len(block)
    except OSError as error:
        raise cannot_write(path, error) from error
    return Sound(path, _COPY_RATE, length)


def _too_long(name: str) -> AudioError:
    return AudioError(f"{name} is over the limit of {MAX_HOURS} hours for a replay; cut it")


def telling(progress: Progress, work: str, total: int | None) -> Callable[[int], None]:
    """Takes the amount that is done, and reports each hundredth."""
    told = -1

    def tell(done: int) -> None:
        nonlocal told
        if (hundredths := min(100, 100 * done // total) if total else 0) > told:
            told = hundredths
            progress(hundredths / 100 if total else None, work)

    return tell
