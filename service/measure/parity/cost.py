"""What the other side's features do to a model's predictions."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frontend_dsp import ConfigError, FrontEnd, FrontEndConfig, board_front_end
from frontend_dsp.arrays import Float32, as_samples, fit_length
from frontend_dsp.number_formats import after_byte_cast
from frontend_dsp.parity import Diagnosis
from frontend_dsp.parity.evidence import clips_at
from service.audio.dataset import Clip
from service.audio.files import read_audio
from service.locations import DEMO_RECORDING
from service.measure.evaluation.clips import evaluate
from service.models.windowed import WindowedModel

_DEMO_WINDOWS = 100


class BoardInput(FrontEnd):
    """From clips at the model's rate to what a board with `config` would hand that model."""

    def __init__(self, config: FrontEndConfig, model: WindowedModel) -> None:
        super().__init__(config)
        self._model = model
        self._board = FrontEnd(config)
        with contextlib.suppress(ConfigError):  # Without an emulation, float32 is the nearest there is.
            self._board = board_front_end(config)

    def batch(self, clips: ArrayLike) -> Float32:
        audio = clips_at(as_samples(clips, ndim=2), self._model.sample_rate, self.config.sample_rate)
        return _fitted(after_byte_cast(self.config, self._board.batch(audio)), self._model)


def _fitted(features: np.ndarray, model: WindowedModel) -> Float32:
    """The first frames and coefficients, and zeros where there are too few."""
    shape = (len(features), model.spec.frames, model.spec.frontend.n_features)
    kept = np.nan_to_num(features[:, : shape[1], : shape[2]], posinf=0, neginf=0)
    return np.pad(kept, [(0, wanted - size) for wanted, size in zip(shape, kept.shape, strict=True)]).astype(np.float32)


def cost_of(
    model: WindowedModel,
    diagnosis: Diagnosis,
    audio: Float32,
    dataset: Sequence[Clip] | None,
    remedied: FrontEndConfig | None = None,
) -> dict[str, Any]:
    """`by_cause` follows the diagnosis's causes; each entry is the cost of that cause alone, or None.

    `number_formats` has the cost of the board's arithmetic and of its bytes, which are no faults, and `remedied`
    that of a board with that config.
    """
    if diagnosis.config is None:
        return _of_compared_clips(model, diagnosis, audio)
    alone = [_alone(model.spec.frontend, cause.settings) for cause in diagnosis.causes]
    formats = _number_formats(model.spec.frontend, diagnosis.config) if dataset else {}
    configs = (diagnosis.config, *alone, *formats.values(), remedied)
    front_ends = [BoardInput(config, model) for config in configs if config]
    if dataset:
        host, *others = evaluate(model, dataset, front_ends)
        figures = [
            {"changed": float(np.mean(other.predicted != host.predicted)), "accuracy": other.accuracy}
            | {"accuracy_lost": host.accuracy - other.accuracy}
            for other in others
        ]
        about = {"basis": "clips of the dataset", "clips": len(host.clips), "host_accuracy": host.accuracy}
    else:
        clips = np.concatenate([fit_length(audio, model.spec.clip_samples), demo_windows(model)])
        predicted = predictions(model, model.score_windows(clips))
        changed = [predictions(model, model.scores(front_end.batch(clips))) != predicted for front_end in front_ends]
        figures = [{"changed": float(np.mean(flags))} for flags in changed]
        about = {"basis": "windows of the compared audio and the synthetic demo", "clips": len(clips)}
        about |= _if_unheard(model, predicted)
    singles = iter(figures[1:])
    return {
        **about,
        **figures[0],
        "by_cause": [next(singles) if config else None for config in alone],
        "number_formats": {name: next(singles) for name in formats},
        **({"remedied": next(singles)} if remedied else {}),
    }


def _number_formats(ours: FrontEndConfig, theirs: FrontEndConfig) -> dict[str, FrontEndConfig]:
    formats = {}
    if theirs.dtype != "float32":
        formats[theirs.dtype] = ours.replace(dtype=theirs.dtype, norm=theirs.norm, byte_cast="none")
    if theirs.byte_cast != "none":
        formats["bytes"] = ours.replace(dtype="float32", byte_cast=theirs.byte_cast)
    return formats


def _alone(config: FrontEndConfig, settings: Any) -> FrontEndConfig | None:
    try:
        changes = {name: theirs for name, (_, theirs) in settings.items()}
        return config.replace(**{"dtype": "float32", **changes}) if changes else None
    except ConfigError:
        return None


def demo_windows(model: WindowedModel) -> Float32:
    length = model.spec.clip_samples
    demo = np.pad(read_audio(DEMO_RECORDING, model.sample_rate), (0, length))
    return np.stack(
        [demo[start : start + length] for start in np.linspace(0, len(demo) - length, _DEMO_WINDOWS, dtype=int)]
    )


def _of_compared_clips(model: WindowedModel, diagnosis: Diagnosis, audio: Float32) -> dict[str, Any]:
    """No config reproduces the other side, so only the features that it really sent can be scored."""
    other = diagnosis.other.reshape(len(audio), -1, diagnosis.other.shape[1])
    predicted = predictions(model, model.score_windows(audio))
    changed = predictions(model, model.scores(_fitted(other, model))) != predicted
    by_cause = [None] * len(diagnosis.causes)
    about = {"basis": "compared clips", "clips": len(audio), **_if_unheard(model, predicted)}
    return {**about, "changed": float(changed.mean()), "by_cause": by_cause}


def predictions(model: WindowedModel, scores: Float32) -> NDArray[np.intp]:
    """The top classes. A lone keyword would always be on top, so it is 0 above its threshold and otherwise 1."""
    if len(labels := model.spec.labels) > 1:
        return scores.argmax(axis=1)
    return (scores[:, 0] < model.spec.detector.threshold_of(labels[0])).astype(np.intp)


def _if_unheard(model: WindowedModel, predicted: NDArray[np.intp]) -> dict[str, Any]:
    return {"unheard": model.spec.labels[0]} if len(model.spec.labels) == 1 and predicted.all() else {}


def cost_sentence(cost: dict[str, Any]) -> str:
    sentence = f"{cost['changed']:.1%} of the model's predictions change, on {cost['clips']} {cost['basis']}."
    if "accuracy" in cost:
        sentence += f" Accuracy goes from {cost['host_accuracy']:.1%} to {cost['accuracy']:.1%}."
    if "unheard" in cost:
        sentence += f' The host hears "{cost["unheard"]}" in none of them, so this says nothing of missed words.'
    return sentence
