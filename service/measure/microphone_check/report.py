"""A microphone's figures beside a dataset's, the gain to set, and what is wrong."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, draw_clips
from service.audio.files import read_audio
from service.errors import DatasetError
from service.measure.microphone_check.capture import Capture
from service.measure.microphone_check.levels import FLOOR_DB, Levels, measure_levels
from service.models.labels import SILENCE, role_of

FORMAT_VERSION = 1
_MOST_CLIPS = 300
_LONGEST_CLIP_SECONDS = 30
_MOST_CLIPPING = 0.001
_MOST_OFFSET = 0.02
_RATE_TOLERANCE = 0.015
_NOISIER_DB = 10


def dataset_levels(clips: Sequence[Clip], rate: int, unreadable: list[str]) -> Levels:
    """Of a seeded sample of its spoken clips."""

    def recordings() -> Iterator[Float32]:
        for clip in draw_clips([clip for clip in clips if role_of(clip.word) != SILENCE], _MOST_CLIPS, seed=0):
            try:
                yield read_audio(clip.path, rate, first_seconds=_LONGEST_CLIP_SECONDS)
            except AudioError as error:
                unreadable.append(str(error))

    levels = measure_levels(recordings(), rate)
    if levels is None or levels.level_db is None:
        raise DatasetError("no word stands out in the dataset's clips; give the folder that the model was trained on")
    return levels


def microphone_report(heard: Capture, dataset: Levels | None, rate: int, model_level: float | None) -> dict[str, Any]:
    """`rate` is the model's. Without a dataset, the gain aims at `model_level`, that of its training."""
    levels = measure_levels([heard.audio], heard.rate)
    if levels is None:
        raise AudioError(f"{heard.name} gave too little audio to measure; give some seconds of spoken words")
    target = dataset.level_db if dataset else model_level
    gain = None if target is None or levels.level_db is None else round(target - levels.level_db, 1)
    problems = _problems(heard, levels)
    return {
        "format_version": FORMAT_VERSION,
        "source": heard.name,
        "seconds": round(len(heard.audio) / heard.rate, 2),
        "microphone": {**dataclasses.asdict(levels), "rate": heard.rate, "true_rate": heard.true_rate},
        "dataset": dataset and {**dataclasses.asdict(dataset), "rate": rate},
        "target_level_db": target,
        "gain_db": gain,
        "passed": not problems,
        "problems": problems,
        "notes": _notes(heard, levels, dataset, gain),
    }


def _problems(heard: Capture, levels: Levels) -> list[str]:
    problems = []
    if levels.level_db is None and levels.noise_floor_db <= FLOOR_DB:
        problems.append("It gives pure silence. Unmute it, or check its wiring and power.")
    elif levels.level_db is None:
        problems.append("No word stood out from the noise. Say some keywords, with pauses, while it listens.")
    if levels.clipping > _MOST_CLIPPING:
        problems.append(
            f"{levels.clipping:.2%} of samples clip, so the true level is higher. Lower the gain at the source, "
            "where a later gain cannot undo it, and check again."
        )
    if abs(levels.dc_offset) > _MOST_OFFSET:
        problems.append(f"It sits {levels.dc_offset:+.1%} off centre. Add a high-pass filter before the MFCC.")
    if heard.true_rate and abs(heard.true_rate / heard.rate - 1) > _RATE_TOLERANCE:
        problems.append(
            f"It says {heard.rate} Hz, but {heard.true_rate} samples come each second. Check its clock and decimation."
        )
    return problems


def _notes(heard: Capture, levels: Levels, dataset: Levels | None, gain: float | None) -> list[str]:
    notes = []
    if dataset and gain is not None and (excess := levels.noise_floor_db + gain - dataset.noise_floor_db) > _NOISIER_DB:
        notes.append(f"At that gain its noise lies {excess:.0f} dB above the dataset's; train with some of this noise.")
    if heard.lost_seconds:
        notes.append(f"{heard.lost_seconds:.2f} s of audio were lost on the way.")
    if heard.true_rate is None:
        notes.append("The true rate needs a live stream of at least 2 s, and was not measured.")
    return notes
