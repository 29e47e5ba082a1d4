"""The original and the adapted layer on audio that neither trained on, and thresholds that keep false alarms down."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit

from frontend_dsp.arrays import Float32
from service.learn.adaptation.audio_split import AudioSplit
from service.learn.adaptation.example_kinds import ExampleKinds
from service.learn.adaptation.retraining import embed
from service.learn.thresholds import KNOWN_WORDS, threshold_rows
from service.measure.evaluation.intervals import share_interval
from service.models.labels import is_keyword
from service.models.last_layer import Layer, SplitModel
from service.models.spec import DetectorSettings

NEW_WORD_THRESHOLD = 0.6
_NOISY_WINDOWS = 300
_WORDLESS_WINDOWS = 400
_TALK_WINDOWS = 1000
# False alarms are too rare to compare, so the guard compares the highest share of wordless scores.
_GUARDED_SHARE = 0.02
_HIGHEST_THRESHOLD = 0.99
_FEW_CLIPS = 50


class Judge:
    def __init__(self, split: SplitModel, audio_split: AudioSplit, snr_db: float, seed: int) -> None:
        self._original, self._spec, self._labels = split.layer, split.model.spec, audio_split.labels
        audio = audio_split.held_out
        kinds = ExampleKinds(split.model, audio_split.labels, audio, snr_db, seed + 1)
        repeats = -(-_NOISY_WINDOWS // len(audio.clips))
        recorded = list(zip(audio.clips, audio.classes, strict=True))
        self._spoken = {
            "quiet": embed(split, iter(recorded), len(recorded)),
            "noise": embed(split, kinds.in_noise(iter(recorded * repeats), at_exact_snr=True), repeats * len(recorded)),
        }
        self._wordless = {
            "spliced speech": embed(split, kinds.through_microphone(kinds.wordless_speech()), _WORDLESS_WINDOWS)[0],
            "noise": embed(split, kinds.noise(), _WORDLESS_WINDOWS // 2)[0],
            "talk": embed(split, kinds.talk(), _TALK_WINDOWS)[0],
        }

    def guarded_settings(self, layer: Layer) -> DetectorSettings:
        """The model's thresholds, raised by as much as keyword scores have risen on audio without keywords."""
        settings, known = self._spec.detector, [self._labels.index(word) for word in self._spec.keywords]
        rise = 0.0
        for inputs in filter(len, self._wordless.values()):
            before, after = (
                np.quantile(self._margins(version, inputs, settings)[:, known].max(axis=1), 1 - _GUARDED_SHARE)
                for version in (self._original, layer)
            )
            # Scores that are still far below their thresholds have room to rise.
            rise = max(rise, float(after - max(before, -2)))

        def raised(threshold: float) -> float:
            return max(threshold, min(_HIGHEST_THRESHOLD, round(float(expit(logit(threshold) + rise)), 4)))

        own = {word: raised(value) for word, value in settings.thresholds.items()}
        own |= dict.fromkeys(self._labels[len(self._spec.labels) :], NEW_WORD_THRESHOLD)
        return settings.model_copy(update={"threshold": raised(settings.threshold), "thresholds": own})

    def compare(self, layer: Layer, settings: DetectorSettings) -> dict[str, Any]:
        """JSON: shares of held-out clips classed rightly, and of wordless windows that pass a threshold."""
        versions = {"before": (self._original, self._spec.detector), "after": (layer, settings)}
        n_known = len(self._spec.labels)
        groups = {KNOWN_WORDS: range(n_known)} | {w: [i] for i, w in enumerate(self._labels) if i >= n_known}
        accuracy = []
        for condition, (inputs, said) in self._spoken.items():
            for name, classes in groups.items():
                if clips := int(np.isin(self._spoken["quiet"][1], classes).sum()) * bool(len(said)):
                    chosen = np.isin(said, classes)
                    shares = {
                        when: float(np.mean(self._heard(version, inputs[chosen]) == said[chosen]))
                        for when, (version, _) in versions.items()
                    }
                    interval = share_interval(round(shares["after"] * clips), clips)
                    accuracy.append({"words": name, "in": condition, "clips": clips, **shares, "interval": interval})
        alarms = [
            {"in": name, "windows": len(inputs)}
            | {when: float(np.mean(self._margins(v, inputs, s).max(axis=1) >= 0)) for when, (v, s) in versions.items()}
            for name, inputs in self._wordless.items()
            if len(inputs)
        ]
        return {
            "accuracy": accuracy,
            "false_alarms": alarms,
            "thresholds": threshold_rows(self._spec, self._labels, settings),
            "caveats": self._caveats(accuracy),
        }

    def _heard(self, layer: Layer, inputs: Float32) -> Any:
        logits = layer.logits(inputs)
        return logits.argmax(axis=1) if len(layer.bias) > 1 else np.where(logits[:, 0] > 0, 0, -1)

    def _margins(self, layer: Layer, inputs: Float32, settings: DetectorSettings) -> Float32:
        """How far each score is above its threshold, in log-odds."""
        labels = self._labels[: len(layer.bias)]
        limits = np.array([settings.threshold_of(label) for label in labels])
        margins = logit(layer.scores(inputs).astype(np.float64).clip(1e-7, 1 - 1e-7)) - logit(limits.clip(0, 1 - 1e-7))
        return np.where([is_keyword(label) for label in labels], margins, -np.inf)

    def _caveats(self, accuracy: Sequence[dict[str, Any]]) -> list[str]:
        found = [
            f"the held-out clips of {row['words']} are only {row['clips']}, so each is {100 / row['clips']:.0f} points"
            for row in accuracy
            if row["in"] == "quiet" and row["clips"] < _FEW_CLIPS
        ]
        if not any(row["words"] == KNOWN_WORDS for row in accuracy):
            found.append("the known words were not measured, since there are no clips of them")
        if not len(self._wordless["talk"]):
            found.append("false alarms on real talk were neither guarded nor measured; add a recording of talk")
        for row in accuracy:
            # Every interval of a share under 100% leaves 100% out, so the old share's own interval counts too.
            least_before, _ = share_interval(round(row["before"] * row["clips"]), row["clips"])
            if row["before"] > row["interval"][1] and row["after"] < least_before:
                found.append(f"{row['words']} in {row['in']} got worse; check the clips' labels, or keep the original")
        if not any(row["after"] > row["before"] for row in accuracy):
            found.append("no held-out accuracy rose; keep the original, or add the voices and noise that it fails on")
        return found
