"""Which part of the target is to blame. Each part is tried in the host's pipeline, in place of the host's own."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize_scalar

from frontend_dsp.arrays import Float32
from service.measure.validation.comparison import Comparison, Side, score_errors
from service.measure.validation.examples import Examples
from service.measure.validation.link_board import LinkBoard
from service.models.last_layer import SplitModel, split_if_possible
from service.models.windowed import WindowedModel

Part = Literal["label_order", "front_end", "network", "backbone", "eps_in", "classifier"]

_MOST_PROBES = 24
# An 8-bit backbone is expected to be closer than this.
_LEAST_EMBEDDING_DB = 15.0
_SCALE_TOLERANCE = 0.05
_SAME_CHOICES = 0.8
# A part is named if, alone, it moves the scores by this share of their whole error.
_SHARE_OF_ERROR = 0.3
# In a run that passes, a mean error below this is taken for rounding.
_NOTABLE_ERROR = 0.02
_MOST_LABELS_TO_REORDER = 200


@dataclass(frozen=True)
class Cause:
    part: Part
    message: str


def label_order_causes(comparison: Comparison) -> list[Cause]:
    host, scores = comparison.host, comparison.scores
    if len(host.labels) > _MOST_LABELS_TO_REORDER or comparison.target.scores.shape != scores.shape:
        return []
    own = comparison.target.scores
    _, classes = linear_sum_assignment(own.T @ host.scores, maximize=True)
    agrees = (classes[comparison.target.predicted] == host.predicted) & (comparison.target.predicted >= 0)
    # With one class on each side, any two networks agree under some order.
    if len(set(host.predicted)) < 2 or (~agrees).sum() >= _SHARE_OF_ERROR * (~comparison.agrees).sum():
        return []
    if _gap(own[:, np.argsort(classes)], host.scores) > _SHARE_OF_ERROR * comparison.errors.mean():
        return []
    seen = set(host.predicted)
    order = " ".join(host.labels[index] if index in seen else "?" for index in classes)
    message = (
        f"The target's outputs are in another order. Read as {order}, they agree on {agrees.mean():.1%}; "
        "mend its labels, or give --target-labels."
    )
    return [Cause("label_order", message)]


def board_causes(
    board: LinkBoard,
    model: WindowedModel,
    examples: Examples,
    comparison: Comparison,
    *,
    heard_audio: bool,
    passed: bool,
) -> list[Cause]:
    """Sends some of the host's own tensors, and looks at what the board's network makes of them."""
    if (passed and comparison.errors.mean() < _NOTABLE_ERROR / 10) or not board.takes(examples.tensors[0]):
        return []
    # In a run that passes, the worst examples are only those nearest to a tie.
    order = np.random.default_rng(0).permutation(len(examples)) if passed else np.argsort(-comparison.errors)
    probes = order[:_MOST_PROBES]
    answers, embeddings = board.look_inside(examples.tensors[probes])
    host = Side(comparison.host.labels, comparison.host.scores[probes])
    scores = Comparison(host, answers).scores
    notable = max(_SHARE_OF_ERROR * float(comparison.errors[probes].mean()), _NOTABLE_ERROR if passed else 0)

    causes = []
    if heard_audio and _gap(comparison.scores[probes], scores) > notable:
        message = (
            "The board scores a clip differently from the host's tensor of that clip, so its front end or input "
            "scaling differs; 'kwscope parity --board' names the stage."
        )
        causes.append(Cause("front_end", message))
    if _gap(scores, host.scores) <= notable / (4 if passed else 1):
        return causes
    if embeddings is not None and (split := split_if_possible(model)):
        inner = _inner_causes(
            split, split.embed_tensor(examples.tensors[probes]), embeddings, scores, host, notable, passed
        )
        if inner or passed:
            return causes + inner
    if _gap(scores, host.scores) > notable:
        hint = "; send its embedding to learn which part" if embeddings is None else ""
        causes.append(Cause("network", f"The board's network gives other scores for the host's own tensors{hint}."))
    return causes


def _inner_causes(
    split: SplitModel, ours: Float32, theirs: Float32, scores: Float32, host: Side, notable: float, passed: bool
) -> list[Cause]:
    def classify(factor: float) -> Float32:
        scores = split.layer.scores(theirs * np.float32(factor))
        return np.hstack([scores, 1 - scores]) if scores.shape[1] == 1 else scores

    if theirs.shape != ours.shape:
        message = f"The board's embedding has {theirs.shape[1]} numbers and the model's {ours.shape[1]}; check --model."
        return [Cause("backbone", message)]
    overlap = np.sum(ours.astype(np.float64) * theirs) if np.isfinite(theirs).all() else 0.0
    if overlap <= 0:
        return [Cause("backbone", "The board's embedding is empty, not finite, or unrelated to the model's.")]

    # The unit that the board declares for its embedding is not trusted: eps_in is that very unit.
    right_factor = float(overlap / np.square(theirs, dtype=np.float64).sum())
    noise = np.square(theirs * right_factor - ours, dtype=np.float64).sum() / np.square(ours, dtype=np.float64).sum()
    snr_db = -10 * np.log10(max(noise, 1e-15))
    start = min(np.log(right_factor) + np.arange(-7, 7.1, 0.25), key=lambda x: _gap(classify(np.exp(x)), scores))
    fit = minimize_scalar(lambda x: _gap(classify(np.exp(x)), scores), bounds=(start - 0.25, start + 0.25))
    used_factor, unexplained = float(np.exp(fit.x)), float(fit.fun)

    causes = []
    is_wrong = snr_db < _LEAST_EMBEDDING_DB or (not passed and _gap(classify(right_factor), host.scores) > notable)
    if is_wrong:
        message = (
            f"The backbone differs: at its best scale, the embedding matches the model's to only {snr_db:.0f} dB. "
            "Check its weights, their quantisation and the input's layout."
        )
        causes.append(Cause("backbone", message))
    backbone = "" if is_wrong else f"The backbone is right ({snr_db:.0f} dB). "
    fitted = classify(used_factor)
    is_rescaled = not is_wrong and abs(used_factor / right_factor - 1) > _SCALE_TOLERANCE
    is_rescaled &= _gap(classify(right_factor), fitted) > notable / 4
    # A tiny factor imitates any classifier that has lost its confidence, but not that one's choices.
    is_reproduced = unexplained < _NOTABLE_ERROR and np.mean(fitted.argmax(1) == scores.argmax(1)) >= _SAME_CHOICES
    if unexplained > notable or (is_rescaled and not is_reproduced):
        message = (
            f"{backbone}The classifier differs: at no scale does the model's last layer give the board's scores from "
            "the board's embedding. Check its weights and their layout; training on the device changes them too."
        )
        causes.append(Cause("classifier", message))
    elif is_rescaled:
        message = (
            f"{backbone}The classifier reads the embedding at {used_factor / right_factor:.3g} times its size: it "
            f"multiplies it by {used_factor:.4g}, where {right_factor:.4g} is right. Mend eps_in."
        )
        causes.append(Cause("eps_in", message))
    return causes


def _gap(first: Float32, second: Float32) -> float:
    return float(score_errors(first, second).mean())
