"""Lessons for a running workbench: each is a job, whose result is saved and takes the running model's place."""

import logging
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from frontend_dsp import KwscopeError
from service.errors import NotFound
from service.jobs import Job, JobError, Jobs
from service.learn.teaching.lesson import Lesson
from service.learn.teaching.page_job import teach_for_page
from service.learn.teaching.teaching import can_teach, check_lesson
from service.live.model_choices import ModelChoices
from service.live.recording.collection import Collection
from service.live.saved_settings import SavedSettings
from service.live.teaching.material import Material
from service.live.teaching.overview import Overview, Phrase
from service.live.teaching.taught_files import Figures, Learnt, TaughtFiles
from service.live.workbench import Workbench
from service.locations import SHIPPED_MODEL
from service.models.keyword_model import KeywordModel
from service.models.model import Model, load_model
from service.samples.names import known_spelling, name_key, path_name
from service.samples.sample import LONG_LABELS, Sample
from service.wording import counted

logger = logging.getLogger(__name__)
_KIND = "teaching"


@dataclass
class _Attempt:
    running: KeywordModel
    """What ran when it began."""
    base: Model
    phrase: str | None
    digests: dict[str, str]
    """Of the phrase's recordings, by their paths."""
    job: Job = field(init=False)
    ending: dict[str, str] | None = None
    """Its state and message, once its result has been dealt with."""

    def snapshot(self) -> dict[str, Any]:
        return self.job.snapshot() | {"phrase": self.phrase} | (self.ending or {"state": "running"})


class Teacher:
    """Any thread may call it, but not the event loop's."""

    def __init__(
        self, workbench: Workbench, choices: ModelChoices, saved: SavedSettings, collection: Collection, jobs: Jobs
    ) -> None:
        self._workbench = workbench
        self._choices = choices
        self._saved = saved
        self._jobs = jobs
        self._material = Material(workbench, collection)
        self._files = TaughtFiles(workbench.data_folder, choices)
        self._lock = threading.RLock()
        self._attempt: _Attempt | None = None
        self._known_base: tuple[KeywordModel, Model] | None = None
        self._waiting: list[str] = []
        """Phrases whose recordings changed while a lesson ran."""

    def overview(self) -> Overview:
        with self._lock:
            base = self._base()
            return Overview(
                model=self._workbench.model.name,
                base=base.name,
                phrases=[self._describe(name) for name in base.spec.phrases],
                commands=len(base.spec.keywords) > len(base.spec.phrases),
                job=self._attempt.snapshot() if self._attempt else None,
            )

    def phrase(self, typed: str) -> Phrase:
        """What there is of a phrase, taught or not. A name that cannot be taught is refused before anyone speaks."""
        base = self._base()
        name = known_spelling(path_name(typed, "name"), base.spec.phrases)
        if name_key(name) in LONG_LABELS:
            raise KwscopeError(f'"{name}" is the label of long recordings; choose another name')
        check_lesson(base, Lesson({name: ()}))
        return self._describe(name)

    def teach(self, typed: str) -> None:
        """From the samples with that label: now, or after the lesson that is under way."""
        with self._lock:
            name = self._teachable(typed)
            if not self._is_busy():
                recordings = self._material.recordings(name)
                digests = {str(self._material.path(one)): one.digest for one in recordings}
                self._start(self._material.lesson(name, recordings), name, digests)
            elif name not in self._waiting:
                self._waiting.append(name)

    def remove(self, typed: str) -> None:
        """Its recordings stay. Without its last phrase a model is the shipped one, which then runs."""
        with self._lock:
            name, base = self._taught(typed), self._base()
            self._check_free()
            if len(base.spec.phrases) > 1:
                self._start(Lesson(remove=[name]))
            else:
                self._run(SHIPPED_MODEL.name, {})
                self._files.discard(base)
                self._attempt = None

    def hear_commands(self, *, wanted: bool) -> None:
        with self._lock:
            if not self._base().spec.phrases:
                raise KwscopeError("the running model has no taught phrase; teach one first")
            self._check_free()
            self._start(Lesson(commands=wanted))

    def add_miss(self, typed: str) -> tuple[str, Sample]:
        with self._lock:
            name = self._teachable(self._taught(typed))
            sample = self._material.keep_miss(name)
            self.teach(name)
            return name, sample

    def add_false_alarm(self, number: int | None) -> tuple[str, Sample]:
        """Of the detection with that id, or of the latest."""
        detections = [one for one in self._workbench.history.messages() if number in (None, one["id"])]
        if not detections:
            raise NotFound("the history holds no such detection, so there is no false alarm to add")
        detection = detections[-1]
        with self._lock:
            if (label := detection["label"]) not in self._base().spec.phrases:
                raise KwscopeError(f'"{label}" is no taught phrase, so teaching cannot mend it; raise its threshold')
            name = self._teachable(label)
            sample = self._material.keep_false_alarm(detection["id"], detection["stream_kind"])
            self.teach(name)
            return name, sample

    def cancel(self) -> None:
        with self._lock:
            self._waiting.clear()
            if self._attempt:
                self._attempt.job.cancel()

    def _base(self) -> Model:
        model, known = self._workbench.model, self._known_base
        if known is None or known[0] is not model:
            base = model if isinstance(model, Model) and can_teach(model) else load_model(SHIPPED_MODEL)
            known = self._known_base = model, base
        return known[1]

    def _describe(self, name: str) -> Phrase:
        base = self._base()
        learnt = self._files.lessons_of(base).get(name)
        return Phrase.of(name, self._material.recordings(name), learnt, is_taught=name in base.spec.phrases)

    def _taught(self, typed: str) -> str:
        taught = self._base().spec.phrases
        if (name := known_spelling(typed, taught)) not in taught:
            raise NotFound(f'the running model has no taught phrase "{typed[:80]}"; teach it first')
        return name

    def _teachable(self, typed: str) -> str:
        phrase = self.phrase(typed)
        if phrase.needs:
            held = counted(len(phrase.recordings), "recording")
            raise KwscopeError(f'the data folder has {held} of "{phrase.name}"; record {phrase.needs} more first')
        return phrase.name

    def _is_busy(self) -> bool:
        return self._attempt is not None and self._attempt.ending is None

    def _check_free(self) -> None:
        if self._is_busy():
            raise JobError("a lesson is under way; wait for it, or cancel it")

    def _start(self, lesson: Lesson, phrase: str | None = None, digests: dict[str, str] | None = None) -> None:
        attempt = _Attempt(self._workbench.model, self._base(), phrase, digests or {})
        name = self._files.name_for_next(attempt.base)
        attempt.job = self._jobs.start(
            _KIND, teach_for_page, attempt.base, lesson, name, on_change=lambda _: self._follow(attempt)
        )
        self._attempt = attempt
        self._publish(attempt)

    def _follow(self, attempt: _Attempt) -> None:
        with self._lock:
            if attempt.job.state != "running":
                attempt.ending = self._conclude(attempt)
            self._publish(attempt)
            while self._waiting and not self._is_busy():
                try:
                    self.teach(self._waiting.pop(0))
                except KwscopeError as error:  # Its recordings have gone since, which the overview shows.
                    logger.warning("%s", error)

    def _publish(self, attempt: _Attempt) -> None:
        self._workbench.hub.publish({"type": "job", **attempt.snapshot()})

    def _conclude(self, attempt: _Attempt) -> dict[str, str]:
        if attempt.job.state != "done":
            return {"state": attempt.job.state}
        try:
            return {"state": "done", "message": self._adopt(attempt, *attempt.job.result)}
        except KwscopeError as error:
            return {"state": "failed", "message": str(error)}
        except Exception as error:  # A lesson that never ended would hold up all later ones.
            logger.exception("a lesson's result could not be used")
            return {"state": "failed", "message": f"internal error ({type(error).__name__}); see the log"}

    def _adopt(self, attempt: _Attempt, model_file: bytes, report: dict[str, Any]) -> str:
        base, phrase = attempt.base, attempt.phrase
        lessons = {name: one for name, one in self._files.lessons_of(base).items() if name in report["labels"]}
        if phrase:
            lessons[phrase] = _learnt(phrase, report, attempt.digests)
        name = self._files.name_for_next(base)
        self._files.save(name, model_file, lessons)
        if self._workbench.model.digest != attempt.running.digest:
            self._waiting.clear()
            return f"{name} is saved, but does not run, since another model was chosen meanwhile"
        tuned = self._saved.thresholds_of(base) if base.spec.phrases else {}
        self._run(name, {label: value for label, value in tuned.items() if label != phrase})
        if (board := self._workbench.status().board) and board.engine == "board":
            return f"{name} is the host's model now, but only the board's own decides; flash it, or let the host decide"
        return f'"{phrase}" is live' if phrase else f"{name} is changed, and runs"

    def _run(self, name: str, carried: dict[str, float]) -> None:
        """Now and after a restart. `carried` are thresholds that the user had set for the model before."""
        model = self._choices.load(name)
        self._saved.remember_thresholds(model, {key: carried[key] for key in model.spec.keywords if key in carried})
        self._workbench.use_model(model, self._saved.thresholds_of(model))
        self._saved.remember(model=name)


def _learnt(phrase: str, report: dict[str, Any], digests: dict[str, str]) -> Learnt:
    row = next(row for row in report["phrases"] if row["phrase"] == phrase)
    return Learnt(
        figures=Figures.model_validate(row),
        caveats=[_without_files(caveat, digests) for caveat in report["caveats"]],
        given=list(digests.values()),
        unlike=[digests[path] for path in row["unlike"]],
        unused=[digests[path] for path in row["unused"]],
    )


def _without_files(caveat: str, paths: Iterable[str]) -> str:
    """The page marks the recording itself, and shows no file names."""
    for path in paths:
        caveat = caveat.replace(path, "one recording")
        if caveat.startswith(name := Path(path).name):
            caveat = "one recording" + caveat.removeprefix(name)
    return caveat
