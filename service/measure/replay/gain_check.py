"""Whether a word fires at the level of the model's training. Only that word is scored again."""

import math
from collections.abc import Mapping

from frontend_dsp.arrays import amplified
from service.detection.listener import detect
from service.measure.catches import LATEST_CATCH_SECONDS
from service.measure.replay.heard import Conditions
from service.measure.replay.sound import Sound
from service.measure.replay.trials import MOST_GAIN_DB
from service.measure.replay.words import Word, below_usual_db
from service.models.keyword_model import KeywordModel

_STEP_DB = 10
_LEAST_CHANGE_DB = 20


def mending_gain(word: Word, conditions: Conditions) -> float:
    """The change that brings it toward that level, as far as the gain goes; 0 if it is near enough."""
    wanted = below_usual_db(word, conditions)
    more = math.trunc(wanted / _STEP_DB) * _STEP_DB if abs(wanted) >= _LEAST_CHANGE_DB else 0
    allowed = max(-MOST_GAIN_DB - conditions.gain_db, min(more, MOST_GAIN_DB - conditions.gain_db))
    return allowed if allowed * more > 0 else 0


class GainCheck:
    def __init__(self, sound: Sound, models: Mapping[str | None, KeywordModel]) -> None:
        self._sound = sound
        self._models = models

    def catches(self, label: str, word: Word, conditions: Conditions) -> bool | None:
        """With its `mending_gain`. None where there is none, or the model is not at hand."""
        model = self._models.get(None) or self._models.get(conditions.model.digest)
        if model is None or not (more := mending_gain(word, conditions)):
            return None
        around = self._sound.between(word.start - conditions.model.clip_seconds, word.stop + LATEST_CATCH_SECONDS)
        louder = amplified(around, 10 ** ((conditions.gain_db + more) / 20))
        return any(one.label == label for one in detect(model, [louder], self._sound.rate, conditions.detector))
