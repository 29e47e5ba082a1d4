"""Datasets, talk and marked recordings, read and scored."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from frontend_dsp import AudioError
from service.audio.dataset import Clip, Unreadable, find_recordings
from service.audio.files import AudioFile
from service.errors import DatasetError
from service.measure.calibration.detector_trials import MarkedRecording
from service.measure.calibration.marks import check_within, read_marks
from service.measure.calibration.scoring import Scored
from service.measure.calibration.streams import Conditions, lay_clips
from service.measure.catches import Spoken
from service.models.keyword_model import KeywordModel
from service.models.labels import label_key
from service.progress import progress_bar, track

logger = logging.getLogger(__name__)

_CLIPS_IN_A_TAKE = 1500


def clip_recordings(
    model: KeywordModel, clips: Sequence[Clip], conditions: Conditions, seed: int, unreadable: list[Unreadable]
) -> list[MarkedRecording]:
    logger.info("listening to %d clips, laid end to end with pauses", len(clips))
    recordings = []
    for first in range(0, len(clips), _CLIPS_IN_A_TAKE):
        audio, spoken = lay_clips(model, clips[first : first + _CLIPS_IN_A_TAKE], conditions, seed + first, unreadable)
        blocks = np.array_split(audio, len(audio) // model.sample_rate // 30 + 1)
        recordings.append(
            MarkedRecording(Scored(model, track(blocks, "Listening to clips")), _keywords(model, spoken), True)
        )
    if not any(marked.keywords for marked in recordings):
        problem = f"; the first problem: {unreadable[0].reason}" if unreadable else ""
        raise DatasetError(f"there is no readable clip of a keyword ({', '.join(model.spec.keywords)}){problem}")
    return recordings


def talk_recordings(model: KeywordModel, places: Sequence[Path], unreadable: list[Unreadable]) -> list[MarkedRecording]:
    recordings = []
    for path in track(find_recordings(places), "Listening to talk"):
        try:
            with AudioFile(path) as file:
                recordings.append(MarkedRecording(Scored(model, file.blocks(), file.rate)))
            logger.info("listened to %s", path)
        except AudioError as error:
            unreadable.append(Unreadable(path, str(error)))
    if places and not recordings:
        raise DatasetError(f"none of the talk can be read; the first problem: {unreadable[-1].reason}")
    return recordings


def marked_recording(model: KeywordModel, recording: Path, marks_file: Path) -> tuple[MarkedRecording, list[str]]:
    """Also the marked labels that are not keywords of the model."""
    with AudioFile(recording, warnings=[]) as file:
        marks = read_marks(marks_file, file.rate)
    keywords = _keywords(model, marks)
    logger.info("%s has %d marks, %d of them keywords", marks_file, len(marks), len(keywords))
    if not keywords:
        raise DatasetError(f"{marks_file} marks none of the model's keywords: {', '.join(model.spec.keywords)}")
    with AudioFile(recording) as file, progress_bar("Listening", None):
        scored = Scored(model, file.blocks(), file.rate)
    check_within(marks, str(marks_file), str(recording), scored.seconds)
    known = set(map(label_key, model.spec.keywords))
    return MarkedRecording(scored, keywords), sorted(
        {mark.label for mark in marks if label_key(mark.label) not in known}
    )


def _keywords(model: KeywordModel, spoken: Sequence[Spoken]) -> list[Spoken]:
    labels = {label_key(label): label for label in model.spec.keywords}
    return [dataclasses.replace(word, label=labels[key]) for word in spoken if (key := label_key(word.label)) in labels]
