"""The audio that an adaptation learns from, and the part that is held back to judge it."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, Unreadable, draw_clips, read_clips, read_some_of_each
from service.errors import DatasetError
from service.learn.adaptation.overruns import overrun_caveats
from service.models.labels import class_of, is_keyword, label_key
from service.models.model import Model
from service.samples.names import speaker_in

FEWEST_FOR_A_NEW_WORD = 5
ENOUGH_FOR_A_NEW_WORD = 20
_MOST_CLIPS_A_CLASS = 100
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT_SHARE = 0.4
_SECONDS_OF_RECORDINGS = 600


@dataclass
class Audio:
    clips: list[Float32] = field(default_factory=list)
    classes: list[int] = field(default_factory=list)
    noises: list[Float32] = field(default_factory=list)
    talk: list[Float32] = field(default_factory=list)


@dataclass(frozen=True)
class AudioSplit:
    labels: tuple[str, ...]
    """The model's, then the new words."""
    training: Audio
    held_out: Audio
    by_speaker: bool
    """Whether no voice is on both sides."""
    caveats: list[str]


def gather(
    model: Model,
    clips: Sequence[Clip],
    *,
    new_words: Sequence[str] = (),
    noise: Sequence[Path] = (),
    talk: Sequence[Path] = (),
    seed: int = 0,
) -> AudioSplit:
    labels = (*model.spec.labels, *_new_labels(model, clips, new_words))
    by_class: defaultdict[int | None, list[Clip]] = defaultdict(list)
    classes = {word: class_of(word, labels) for word in {clip.word for clip in clips}}
    for clip in clips:
        by_class[classes[clip.word]].append(clip)
    for unusable in (None, *map(labels.index, model.spec.phrases)):  # No window of a clip is sure to end a phrase.
        by_class.pop(unusable, None)
    chosen = [clip for same in by_class.values() for clip in draw_clips(same, _MOST_CLIPS_A_CLASS, seed)]

    unreadable: list[Unreadable] = []
    audio = dict(read_clips(chosen, model.sample_rate, model.spec.word_samples, unreadable))
    unreadable += [Unreadable(clip.path, f"{clip.path} is silent") for clip in audio if _is_mute(clip, audio[clip])]
    class_by_clip = {clip: classes[clip.word] or 0 for clip in audio if not _is_mute(clip, audio[clip])}
    if model.spec.phrases and not any(is_keyword(labels[index]) for index in class_by_clip.values()):
        raise DatasetError(
            f"there is no usable clip of a command of {model.name}; to suit a taught phrase to a noise, "
            "teach it again with --add and --noise"
        )
    caveats = _check_counts(Counter(class_by_clip.values()), labels, len(model.spec.labels), unreadable)
    caveats += overrun_caveats(model, class_by_clip, labels)

    held, by_speaker = _hold_out(class_by_clip, seed)
    training, held_out = Audio(), Audio()
    for clip, index in class_by_clip.items():
        side = held_out if clip in held else training
        side.clips.append(audio[clip])
        side.classes.append(index)
    if not held:
        raise DatasetError("there are too few clips to hold any back for the comparison; record 3 or more of a word")
    training.noises, held_out.noises = _read_recordings(model, noise, unreadable)
    training.talk, held_out.talk = _read_recordings(model, talk, unreadable)
    if not by_speaker:
        caveats.append("some voices are both trained on and held out, which flatters the result; record more people")
    return AudioSplit(
        labels, training, held_out, by_speaker, [*(f"not used: {c.reason}" for c in unreadable), *caveats]
    )


def _is_mute(clip: Clip, samples: Float32) -> bool:
    return is_keyword(clip.word) and not samples.any()


def folders_of(words: Sequence[str], clips: Sequence[Clip]) -> list[str]:
    """Each word once, spelt as its folder is."""
    folders = {label_key(clip.word): clip.word for clip in clips}
    if missing := [word for word in words if label_key(word) not in folders]:
        raise DatasetError(f'there are no clips of "{missing[0]}"; the words are {", ".join(folders.values())}')
    return [folders[key] for key in dict.fromkeys(map(label_key, words))]


def _new_labels(model: Model, clips: Sequence[Clip], words: Sequence[str]) -> list[str]:
    for word in words:
        if label_key(word) in map(label_key, model.spec.labels) or not is_keyword(word):
            raise DatasetError(f'"{word}" is not a new keyword: the model has {", ".join(model.spec.labels)}')
    if words and len(model.spec.labels) == 1:
        raise DatasetError(f"{model.name} has a single output, so it cannot take another word; train a new model")
    return folders_of(words, clips)


def _check_counts(counts: Counter[int], labels: Sequence[str], known: int, unreadable: list[Unreadable]) -> list[str]:
    problem = f"; the first problem: {unreadable[0].reason}" if unreadable else ""
    caveats = []
    for index, word in list(enumerate(labels))[known:]:
        shortage = f'"{word}" has {counts[index]} usable clips; record about {ENOUGH_FOR_A_NEW_WORD}'
        if counts[index] < FEWEST_FOR_A_NEW_WORD:
            raise DatasetError(shortage + problem)
        if counts[index] < ENOUGH_FOR_A_NEW_WORD * 3 // 4:
            caveats.append(shortage)
    if not any(is_keyword(labels[index]) for index in counts):
        keywords = ", ".join(filter(is_keyword, labels))
        raise DatasetError(f"there is no usable clip of a keyword ({keywords}); record some, or add a word{problem}")
    return caveats


def _hold_out(classes: dict[Clip, int], seed: int) -> tuple[set[Clip], bool]:
    """About a fifth: whole speakers where every word can spare them, and single clips for the words that cannot."""
    rng = random.Random(seed)
    speakers: defaultdict[str | None, list[Clip]] = defaultdict(list)
    for clip in classes:
        speakers[speaker_in(clip.path.name)].append(clip)
    totals = Counter(classes.values())
    counts: Counter[int] = Counter()
    held: set[Clip] = set()
    for speaker, clips in rng.sample(list(speakers.items()), len(speakers)):
        own = Counter(classes[clip] for clip in clips)
        is_needed = any(counts[index] + 0.5 <= _HELD_OUT_SHARE * totals[index] for index in own)
        can_be_spared = all(counts[index] + own[index] <= _MOST_HELD_OUT_SHARE * totals[index] for index in own)
        if speaker and is_needed and can_be_spared:
            held.update(clips)
            counts += own
    by_speaker = len(held)
    for index in sorted(totals.keys() - counts.keys()):
        held.update(rng.sample([c for c in classes if classes[c] == index], round(_HELD_OUT_SHARE * totals[index])))
    return held, len(held) == by_speaker


def _read_recordings(
    model: Model, places: Sequence[Path], unreadable: list[Unreadable]
) -> tuple[list[Float32], list[Float32]]:
    """The first three quarters of each recording, and the last."""
    recordings = read_some_of_each(places, model.sample_rate, _SECONDS_OF_RECORDINGS, unreadable)
    return [whole[: len(whole) * 3 // 4] for whole in recordings], [
        whole[len(whole) * 3 // 4 :] for whole in recordings
    ]
