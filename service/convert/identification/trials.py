"""Running a graph on labelled clips under one candidate after another."""

import contextlib
import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frontend_dsp import FrontEnd, FrontEndConfig
from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, Unreadable, read_clips
from service.convert.identification.candidates import Candidate, SearchSpace
from service.convert.identification.conventions import FIXED
from service.convert.identification.label_order import Indices, Reading, best_reading, lone_word_reading, read_with
from service.convert.importing.outputs import describe_output
from service.convert.importing.plain_graph import PlainGraph
from service.errors import DatasetError, ModelError
from service.models.labels import UNKNOWN, class_of, label_key
from service.models.spec import InputSpec, OutputSpec
from service.models.windowed import WindowedModel

_FEWEST_CLIPS = 10
_MOST_SATURATED = 0.25
_CLIPS_FOR_STATISTICS = 120


@dataclass(frozen=True)
class LabelledAudio:
    """Shuffled so that the first clips, however few, cover the words in proportion."""

    audio: Float32
    words: Indices
    vocabulary: list[str]
    unreadable: list[Unreadable]


def load_labelled_audio(clips: Sequence[Clip], most: int, rate: int, length: int, longest: int) -> LabelledAudio:
    """All get one length, which is `length` or as much more, up to `longest`, as any of them needs."""
    rng = np.random.default_rng(0)
    by_word = defaultdict(list)
    for index in rng.permutation(len(clips)):
        by_word[label_key(clips[index].word)].append(clips[index])
    spread = [((rank + rng.random()) / len(same), clip) for same in by_word.values() for rank, clip in enumerate(same)]
    chosen = [clip for _, clip in sorted(spread, key=lambda entry: entry[0])][:most]
    unreadable: list[Unreadable] = []
    loaded = list(read_clips(chosen, rate, longest, unreadable))
    vocabulary = sorted({label_key(clip.word) for clip, _ in loaded})
    if len(loaded) < _FEWEST_CLIPS or len(vocabulary) < 2:
        raise DatasetError(
            f"{len(loaded)} readable clips of {len(vocabulary)} words are too few; give about 20 clips of each keyword"
        )
    words = np.array([vocabulary.index(label_key(clip.word)) for clip, _ in loaded])
    audio = np.stack([samples for _, samples in loaded])
    needed = max(length, 1 + int(np.flatnonzero(audio.any(axis=0)).max(initial=0)))
    return LabelledAudio(np.ascontiguousarray(audio[:, :needed]), words, vocabulary, unreadable)


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    reading: Reading

    @property
    def log_likelihood(self) -> float:
        """Mean, for each clip."""
        return float(self.reading.log_likelihoods.mean())

    def lead_over(self, other: "Trial") -> float:
        """How much better it explains the same clips, in standard errors of the paired difference."""
        gains = self.reading.log_likelihoods - other.reading.log_likelihoods
        return float(gains.mean() * math.sqrt(len(gains)) / (gains.std() + 0.01))


class CandidateRunner:
    def __init__(self, plain: PlainGraph, space: SearchSpace, clips: LabelledAudio, first: Candidate) -> None:
        self._plain = plain
        self._space = space
        self.clips = clips
        fit = space.fit(first)
        assert fit is not None
        self.n_outputs = plain.count_outputs(first.config, fit)
        self._output = OutputSpec()
        self._configs: dict[FrontEndConfig, FrontEndConfig] = {}
        self._output, self.notes = describe_output(plain, self.model(first))
        self._known_outputs: Indices | None = None
        self._scores: dict[Candidate, Float32] = {}
        self._last_features: tuple[object, Float32] | None = None

    def fix_labels(self, labels: Sequence[str]) -> None:
        outputs = [class_of(word, (*labels, UNKNOWN) if len(labels) == 1 else labels) for word in self.clips.vocabulary]
        if None in outputs:
            raise DatasetError(
                f'the labels have no class for the folder "{self.clips.vocabulary[outputs.index(None)]}"'
            )
        self._known_outputs = np.array(outputs)

    def model(self, candidate: Candidate) -> WindowedModel:
        fit = self._space.fit(candidate)
        assert fit is not None
        rounding = "nearest" if self._plain.takes_integers else "none"
        how = InputSpec.model_validate(
            {"layout": fit.layout, "rounding": rounding, **dataclasses.asdict(candidate.scaling)}
        )
        model = self._plain.model(self._config(candidate), fit, how, tuple(map(str, range(self.n_outputs))))
        model.spec = model.spec.with_changes(output=self._output)
        return model

    def features(self, candidate: Candidate, start: int, stop: int) -> Float32:
        key = (config := self._config(candidate)), start, stop
        if self._last_features is None or self._last_features[0] != key:
            self._last_features = key, FrontEnd(config).compute(self.clips.audio[start:stop])
        return self._last_features[1]

    def _config(self, candidate: Candidate) -> FrontEndConfig:
        """A fixed normalisation takes its figures from the clips, as the training's did from its own."""
        config = candidate.config
        if candidate.normalisation == FIXED and config not in self._configs:
            frames = FrontEnd(config).compute(self.clips.audio[:_CLIPS_FOR_STATISTICS]).reshape(-1, config.n_features)
            mean, spread = frames.mean(axis=0).tolist(), (frames.std(axis=0) + 1e-6).tolist()
            self._configs[config] = config.replace(feature_mean=mean, feature_std=spread, cmvn_after_deltas=True)
        return self._configs[config] if candidate.normalisation == FIXED else config

    def run(self, candidate: Candidate, n_clips: int | None = None) -> Trial:
        """On the first `n_clips`, or all. No clip is scored twice under one candidate."""
        words = self.clips.words[:n_clips]
        scores = self._scores.get(candidate, np.zeros((0, self.n_outputs), np.float32))
        if len(scores) < len(words):
            features = self.features(candidate, len(scores), len(words))
            more = self._scores_of(candidate, features)
            scores = self._scores[candidate] = np.concatenate([scores, more])
        scores, n_words = scores[: len(words)], len(self.clips.vocabulary)
        if self.n_outputs == 1:
            scores = np.hstack([scores, 1 - scores])
        if self._known_outputs is not None:
            return Trial(candidate, read_with(scores, words, self._known_outputs))
        return Trial(candidate, (lone_word_reading if self.n_outputs == 1 else best_reading)(scores, words, n_words))

    def _scores_of(self, candidate: Candidate, features: Float32) -> Float32:
        """Features far from its training may overflow a network, and then score as a guess would."""
        if not self._saturates(candidate, features):
            with contextlib.suppress(ModelError):
                return self.model(candidate).scores(features)
        return np.full((len(features), self.n_outputs), 1 / max(2, self.n_outputs), np.float32)

    def _saturates(self, candidate: Candidate, features: Float32) -> bool:
        """A converter chooses the input's range to hold the training's features."""
        if not self._plain.input_quantisation:
            return False
        limits = np.iinfo(self._plain.network.input_dtype)
        values = features / candidate.scaling.scale + candidate.scaling.zero_point
        return bool(np.mean((values < limits.min - 1) | (values > limits.max + 1)) > _MOST_SATURATED)
