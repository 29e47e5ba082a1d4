"""Which output of a model stands for which word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from frontend_dsp.arrays import Float32, Float64
from service.models.labels import SILENCE, UNKNOWN, is_keyword, role_of

# Mixed into every probability, so that one mislabelled clip cannot outweigh all the others.
_DOUBT = 0.02
_FEWEST_CLIPS_TO_NAME = 2
_UNKNOWN_CANDIDATES = 3

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Reading:
    """One way to map words to outputs, and how well it explains the clips."""

    output_of_word: Indices
    shared_output: int | None
    """Where the words without an output of their own go."""
    log_likelihoods: Float64
    """Of each clip's word."""
    accuracy: float
    mean_recall: float
    """Over the outputs that have words, so that a common one counts no more than a rare one."""


def read_with(scores: Float32, words: Indices, output_of_word: Indices, shared_output: int | None = None) -> Reading:
    outputs = output_of_word[words]
    # Words that share an output share its probability; else a model that says one thing always would be perfect.
    share_of_output = np.bincount(words)[words] / np.bincount(outputs)[outputs]
    likelihoods = ((1 - _DOUBT) * scores[np.arange(len(words)), outputs] + _DOUBT / scores.shape[1]) * share_of_output
    right = scores.argmax(axis=1) == outputs
    recalls = [right[outputs == output].mean() for output in np.unique(outputs)]
    return Reading(output_of_word, shared_output, np.log(likelihoods), float(right.mean()), float(np.mean(recalls)))


def best_reading(scores: Float32, words: Indices, n_words: int) -> Reading:
    """`words` holds each clip's word as an index. One output may take all the words that have none of their own."""
    votes = np.zeros((n_words, scores.shape[1]))
    np.add.at(votes, words, scores)
    rows, columns = linear_sum_assignment(votes, maximize=True)
    one_each = votes.argmax(axis=1)
    one_each[rows] = columns
    readings = [read_with(scores, words, one_each)] if n_words <= scores.shape[1] else []
    unclaimed = votes.copy()
    unclaimed[rows, columns] = 0
    for shared in np.argsort(-unclaimed.sum(axis=0))[:_UNKNOWN_CANDIDATES].tolist():
        gains = np.maximum(0, votes - votes[:, [shared]])
        rows, columns = linear_sum_assignment(gains, maximize=True)
        own = gains[rows, columns] > 0
        mapping = np.full(n_words, shared)
        mapping[rows[own]] = columns[own]
        # Under a wrong front end everything goes to one output, which must not pass for "all words are unknown".
        if (mapping == shared).sum() > 1 and 3 * own.sum() >= len(rows):
            readings.append(read_with(scores, words, mapping, shared))
    return max(readings or [read_with(scores, words, one_each)], key=lambda one: one.log_likelihoods.sum())


def lone_word_reading(scores: Float32, words: Indices, n_words: int) -> Reading:
    """For a wake word's scores [clips, (it, anything else)]."""
    readings = (read_with(scores, words, (np.arange(n_words) != word).astype(np.int64), 1) for word in range(n_words))
    return max(readings, key=lambda one: one.log_likelihoods.sum())


def name_outputs(
    reading: Reading, vocabulary: Sequence[str], counts: Indices, on_noise: Float32, on_nonsense: Float32
) -> tuple[tuple[str, ...], list[str]]:
    """Labels in output order, and notes. Datasets seldom hold silence, so mean scores on probes name the rest."""
    names: dict[int, str] = {}
    for count, word, output in sorted(zip(counts, vocabulary, reading.output_of_word.tolist(), strict=True)):
        if output != reading.shared_output and (count >= _FEWEST_CLIPS_TO_NAME or counts.max() < _FEWEST_CLIPS_TO_NAME):
            names[output] = word
    if reading.shared_output is not None:
        names[reading.shared_output] = UNKNOWN

    def has(role: str) -> bool:
        return role in map(role_of, names.values())

    notes = []
    for role, probe in ((SILENCE, on_noise), (UNKNOWN, on_nonsense)):
        free = [output for output in range(len(probe)) if output not in names]
        if not has(role) and free:
            output = max(free, key=lambda index: probe[index])
            if len(free) == 1 or probe[output] > 1 / len(probe):
                names[output] = role
    catch_all = int(on_nonsense.argmax())
    if not has(UNKNOWN) and has(SILENCE) and on_nonsense[catch_all] > 0.4 and is_keyword(names.get(catch_all, UNKNOWN)):
        notes.append(
            f'the output that hears "{names[catch_all]}" also hears reversed speech, so it is taken as the unknown '
            "class; give --labels if that is wrong"
        )
        names[catch_all] = UNKNOWN
    if unnamed := [output for output in range(len(on_noise)) if output not in names]:
        notes.append(f"no clips showed what outputs {unnamed} mean; add clips of the other words, or give --labels")
    return tuple(names.get(output, f"class_{output}") for output in range(len(on_noise))), notes
