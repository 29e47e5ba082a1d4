"""Five made-up rooms, in which a model hears the user's clips over the user's talk and music."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, Unreadable, find_recordings
from service.audio.echoes import diffuse_echo
from service.audio.files import read_audio
from service.audio.mixing import from_db, noise_cut
from service.errors import DatasetError
from service.measure.calibration.detector_trials import DetectorTrials
from service.measure.calibration.recordings import clip_recordings
from service.measure.calibration.streams import Conditions
from service.models.keyword_model import KeywordModel
from service.models.labels import label_key

WORD_DBFS = -26
CROWD_MARGIN_DB = 10
TITLES = {
    "quiet": "quiet",
    "crowd": f"crowd, {CROWD_MARGIN_DB} dB",
    "neighbour": "one neighbour, 15 dB",
    "music": "music, 10 dB",
    "far": "far, with echo",
}
_CROWD = 8
_ECHOES = 64
_ECHO_DECAY_SECONDS = (0.3, 0.8)
_LEAST_BACKGROUND_SECONDS = 3
_MOST_BACKGROUND_SECONDS = 3600


class Rooms:
    def __init__(
        self, model: KeywordModel, clips: Sequence[Clip], talk: Sequence[Path], music: Sequence[Path], seed: int
    ) -> None:
        keywords = set(map(label_key, model.spec.keywords))
        self._model, self._seed = model, seed
        self._clips = [clip for clip in clips if label_key(clip.word) in keywords]
        self.unreadable: list[Unreadable] = []
        self._talk = self._background(talk, "--talk")
        self._music = self._background(music, "--music") if music else None

    def hear(self) -> dict[str, DetectorTrials]:
        """By the names in `TITLES`; with no music, that room is left out."""
        rng = np.random.default_rng(self._seed)
        echoes = [diffuse_echo(self._model.sample_rate, rng.uniform(*_ECHO_DECAY_SECONDS), rng) for _ in range(_ECHOES)]
        return {
            "quiet": self._trials(Conditions(word_dbfs=WORD_DBFS)),
            "crowd": self.hear_in_crowd(CROWD_MARGIN_DB),
            "neighbour": self._trials(_over(self._talk, 1, 15)),
            **({} if self._music is None else {"music": self._trials(_over(self._music, 1, 10))}),
            "far": self._trials(_over(self._talk, _CROWD, 20, echoes)),
        }

    def hear_in_crowd(self, margin_db: float) -> DetectorTrials:
        return self._trials(_over(self._talk, _CROWD, margin_db))

    def _trials(self, conditions: Conditions) -> DetectorTrials:
        # The plain run has told of the clips that cannot be read.
        heard = clip_recordings(self._model, self._clips, conditions, self._seed, [])
        return DetectorTrials(self._model.spec.keywords, heard)

    def _background(self, places: Sequence[Path], option: str) -> Float32:
        """Up to an hour of the recordings, joined in seeded order."""
        paths, rate = find_recordings(places), self._model.sample_rate
        parts, seconds_left = [np.zeros(0, np.float32)], float(_MOST_BACKGROUND_SECONDS)
        for path in random.Random(self._seed).sample(paths, len(paths)):
            try:
                parts.append(read_audio(path, rate, first_seconds=seconds_left))
            except AudioError as error:
                self.unreadable.append(Unreadable(path, str(error)))
                continue
            if (seconds_left := seconds_left - len(parts[-1]) / rate) < 1:
                break
        joined = np.concatenate(parts)
        if len(joined) < _LEAST_BACKGROUND_SECONDS * rate or not np.ptp(joined):
            raise DatasetError(
                f"{option} holds under {_LEAST_BACKGROUND_SECONDS} s of sound, too little to make a room of; give more"
            )
        return joined


def _over(recording: Float32, voices: int, margin_db: float, echoes: Sequence[Float32] = ()) -> Conditions:
    background = partial(_mixed, recording, voices, WORD_DBFS - margin_db)
    return Conditions(word_dbfs=WORD_DBFS, echoes=echoes, background=background)


def _mixed(recording: Float32, voices: int, dbfs: float, length: int, rng: np.random.Generator) -> Float32:
    mixed = np.zeros(length, np.float32)
    for _ in range(voices):
        mixed += noise_cut([recording], length, rng)
    return mixed * (from_db(dbfs) / np.float32(mixed.std() + 1e-9))
