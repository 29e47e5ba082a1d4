"""A whole lesson: phrases added to a model or taken from it, and the model that results."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from service.errors import DatasetError, ModelError
from service.jobs import Progress
from service.learn.teaching.counterexamples import Counterexamples
from service.learn.teaching.everyday import Everyday
from service.learn.teaching.firing import Firing
from service.learn.teaching.lesson import MOST_PHRASES, Lesson
from service.learn.teaching.network import Backbone, Head, taken_apart
from service.learn.teaching.report import lesson_report
from service.learn.teaching.tutor import Voice, learn
from service.locations import BACKBONE, EVERYDAY_SOUND, SHIPPED_MODEL
from service.models.examples import examples_in, with_examples
from service.models.graph import is_quantised
from service.models.keyword_model import KeywordModel
from service.models.labels import UNKNOWN, is_keyword, label_key
from service.models.model import Model, load_model
from service.models.spec import ModelSpec

logger = logging.getLogger(__name__)

_EXAMPLE_FRAMES = 3000


@dataclass(frozen=True)
class Taught:
    model: Model
    """`save_model` adds its description to its `data`."""
    report: dict[str, Any]


def can_teach(model: KeywordModel) -> bool:
    """Whether it is the shipped model, with whatever thresholds, or a float model that was taught."""
    if not isinstance(model, Model):
        return False
    if model.spec.phrases:
        return not is_quantised(model.graph())
    shipped = load_model(SHIPPED_MODEL)
    is_described_so = (model.spec.labels, model.spec.frontend) == (shipped.spec.labels, shipped.spec.frontend)
    return is_described_so and model.graph().graph == shipped.graph().graph


def check_lesson(model: Model, lesson: Lesson) -> None:
    """Refuse what cannot be taught or removed, whatever the recordings hold."""
    if not can_teach(model):
        raise ModelError(
            f"phrases are taught on the shipped model or a float model made so, and {model.name} is neither"
        )
    commands, phrases = load_model(BACKBONE).spec.labels, model.spec.phrases
    for phrase in lesson.add:
        if not is_keyword(phrase) or not phrase.strip() or _find(phrase, commands):
            raise DatasetError(f'"{phrase}" is not a new keyword: the model has {", ".join(commands)}')
    if unknown := [phrase for phrase in lesson.remove if not _find(phrase, phrases)]:
        raise DatasetError(
            f'{model.name} was not taught "{unknown[0]}"; its phrases are: {", ".join(phrases) or "none"}'
        )
    count = len({*map(label_key, phrases)} - {*map(label_key, lesson.remove)} | {*map(label_key, lesson.add)})
    if count > MOST_PHRASES:
        raise DatasetError(f"a model holds at most {MOST_PHRASES} phrases, and this would have {count}; remove some")
    if not count and not _keeps_commands(model, lesson):
        raise DatasetError("that would leave no keyword; keep the ten commands, or a phrase")


def teach(model: Model, lesson: Lesson, name: str, progress: Progress = lambda share, step: None) -> Taught:
    check_lesson(model, lesson)
    blank = load_model(BACKBONE)
    backbone, head = taken_apart(model if model.spec.phrases else blank)
    phrases, examples = list(model.spec.phrases), examples_in(model)
    for phrase in filter(None, {_find(given, phrases) for given in (*lesson.remove, *lesson.add)}):
        phrases.remove(phrase)
        head = head.without(phrase, len(blank.spec.labels))
    examples = {label: rows for label, rows in examples.items() if label in (UNKNOWN, *phrases)}
    if (commands := _keeps_commands(model, lesson)) != _hears_commands(model):
        head = head.with_commands(blank.spec.labels if commands else (), len(phrases))

    learnt, against = [], None
    if lesson.add:
        progress(0, "Reading the recordings")
        everyday = Everyday.read(EVERYDAY_SOUND)
        against = Counterexamples(backbone, blank.front_end, everyday, lesson)
        voices = [Voice(phrase, paths, against) for phrase, paths in lesson.add.items()]
        examples[UNKNOWN] = everyday.scenes[:_EXAMPLE_FRAMES]
        against.phrases = {phrase: examples[phrase] for phrase in phrases if phrase in examples}
        against.phrases |= {voice.phrase: voice.examples for voice in voices}
        for index, voice in enumerate(voices):
            logger.info("learning %r from %d recordings", voice.phrase, len(voice.stretches))
            progress((index + 0.2) / len(voices), f'Learning "{voice.phrase}"')
            learnt.append(one := learn(voice, against, Firing(blank.spec.detector), lesson))
            examples[voice.phrase] = voice.examples
            sample = backbone.rows_of_all([examples[UNKNOWN], voice.examples])
            head = head.with_phrase(voice.phrase, one.weights, one.bias, sample)
            phrases.append(voice.phrase)

    if phrases:
        spec = _spec(blank.spec, model, backbone, head, phrases, lesson)
        taught = Model(name, with_examples(backbone.to_onnx(head), examples), spec)
    else:
        shipped = load_model(SHIPPED_MODEL)
        taught = Model(name, shipped.data, shipped.spec)
    return Taught(taught, lesson_report(model, taught, lesson, learnt, against))


def _spec(
    blank: ModelSpec, before: Model, backbone: Backbone, head: Head, phrases: Sequence[str], lesson: Lesson
) -> ModelSpec:
    """Thresholds that were calibrated stay, if they were set for this backbone and for a word that is as it was."""
    detector = blank.detector
    if before.spec.phrases:
        unchanged = [label for label in before.spec.keywords if label in head.labels and not _find(label, lesson.add)]
        own = {label: before.spec.detector.threshold_of(label) for label in unchanged}
        thresholds = {label: value for label, value in own.items() if value != detector.threshold}
        detector = detector.model_copy(update={"thresholds": thresholds})
    frames = backbone.frames(len(head.taps))
    lead = (frames - blank.frames) * blank.frontend.frame_step
    sizes = {"frames": frames, "clip_samples": blank.clip_samples + lead, "lead_samples": lead}
    notes = (f"taught {', '.join(phrases)} on kwscope's general backbone",)
    return blank.with_changes(labels=head.labels, phrases=tuple(phrases), detector=detector, notes=notes, **sizes)


def _hears_commands(model: Model) -> bool:
    return len(model.spec.keywords) > len(model.spec.phrases)


def _keeps_commands(model: Model, lesson: Lesson) -> bool:
    return _hears_commands(model) if lesson.commands is None else lesson.commands


def _find(name: str, labels: Iterable[str]) -> str | None:
    return next((label for label in labels if label_key(label) == label_key(name)), None)
