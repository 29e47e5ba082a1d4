"""The collected samples that a lesson is made of, and the ones that a miss or a false alarm adds."""

from dataclasses import replace
from pathlib import Path

from frontend_dsp import KwscopeError
from service.errors import NotFound
from service.learn.teaching.lesson import MOST_OTHERS, Lesson
from service.live.recording.collection import Collection
from service.live.stream_id import StreamId
from service.live.workbench import Workbench
from service.models.labels import UNKNOWN
from service.samples.names import ANONYMOUS
from service.samples.sample import NOISE, TALK, NewSample, Sample, Selection

FALSE_ALARM = "false-alarm"
"""The speaker of the unknown samples that fired a phrase."""


class Material:
    def __init__(self, workbench: Workbench, collection: Collection) -> None:
        self._workbench = workbench
        self._collection = collection
        self._store = collection.store
        self._last_miss: tuple[StreamId, float] | None = None
        """Its stream, and when it ended there."""

    def recordings(self, phrase: str) -> list[Sample]:
        """Oldest first."""
        self._collection.refresher.refresh()
        return self._store.find(Selection(label=phrase))[::-1]

    def path(self, sample: Sample) -> Path:
        return self._store.root / sample.path

    def lesson(self, phrase: str, recordings: list[Sample]) -> Lesson:
        """Other labels are not used against it: they may be the same phrase under an earlier name."""
        unknown = Selection(label=UNKNOWN)
        others = self._paths(replace(unknown, speaker=FALSE_ALARM)) + self._paths(unknown, MOST_OTHERS)
        return Lesson(
            add={phrase: [self.path(sample) for sample in recordings]},
            others=list(dict.fromkeys(others))[::-1],  # The newest false alarm last, where it is sure to be taken.
            talk=self._paths(Selection(label=TALK)),
            noise=self._paths(Selection(label=NOISE)),
        )

    def keep_miss(self, phrase: str) -> Sample:
        """The last thing that was said, as a recording of `phrase`."""
        stream, take = self._collection.recorder.last_phrase()
        if take.phrase is None:
            raise KwscopeError(f"nothing was added, since {take.retry}; say it again, then press the key")
        start, stop = map(take.seconds_on_stream, (take.phrase.start, take.phrase.stop))
        if self._last_miss and self._last_miss[0] == stream and start < self._last_miss[1]:
            raise KwscopeError("the last thing that was said has been added already; say it again first")
        [sample] = self._store.add(take.whole(phrase, ANONYMOUS), self._workbench.model)
        self._last_miss = stream, stop
        return sample

    def keep_false_alarm(self, number: int, stream_kind: str) -> Sample:
        """The audio that fired the detection with that id."""
        heard = self._workbench.history.audio(number)
        if heard is None:
            raise NotFound("kwscope has no audio of that detection; it needs a source that sends some")
        origin = self._collection.recorder.origin_of(stream_kind)
        new = NewSample(*heard, UNKNOWN, FALSE_ALARM, origin, is_confirmed=True)
        if self._store.first_copy(new) is not None:
            raise KwscopeError("that false alarm has been added already")
        return self._store.add([new], self._workbench.model)[0]

    def _paths(self, selection: Selection, limit: int = -1) -> list[Path]:
        return [self.path(sample) for sample in self._store.find(selection, limit)]
