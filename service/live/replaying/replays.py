"""Opening replays for a running server. Whatever takes long runs in a child process."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from frontend_dsp import KwscopeError
from service.errors import NotFound
from service.jobs import Job, JobError, Jobs
from service.live.look_back.tape import RunBytes
from service.live.model_choices import ModelChoices
from service.live.replaying.open_replay import OpenReplay
from service.live.tuning import Tuning
from service.live.workbench import Workbench
from service.measure.replay import trials
from service.measure.replay.heard import Heard
from service.measure.replay.recording import Recording, open_run
from service.measure.replay.replay import Replay
from service.models.keyword_model import KeywordModel
from service.output_files import cannot_write, remove_abandoned_drafts, scratch_folder

JOB_KIND = "replay"
MOST_OPEN = 3


class Replays:
    """One thread at a time opens one."""

    def __init__(self, workbench: Workbench, choices: ModelChoices, jobs: Jobs) -> None:
        self.open: list[OpenReplay] = []
        """Newest first."""
        self._workbench = workbench
        self._choices = choices
        self._jobs = jobs

    def find(self, replay_id: str) -> OpenReplay:
        if found := next((one for one in self.open if one.id == replay_id), None):
            return found
        raise NotFound("that replay is no longer open; open it again")

    def look_back(self) -> OpenReplay:
        run = self._workbench.runs.tape.copy()
        recording = open_run(lambda share, work: None, run.wav, run.side, "The last minutes")
        return self._hold(recording, None, self._workbench.tuning, run)

    def open_run(self, name: str) -> OpenReplay:
        path = self._workbench.runs.path_of(name)
        with contextlib.ExitStack() as files:
            return self._open(path, name, _scratch(files), path, files)

    def open_file(self, upload: IO[bytes], name: str) -> OpenReplay:
        with contextlib.ExitStack() as files:
            path = _scratch(files) / "upload"
            try:
                with path.open("wb") as copy:
                    upload.seek(0)
                    shutil.copyfileobj(upload, copy)
            except OSError as error:
                raise cannot_write(path, error) from error
            return self._open(path, name, path.parent, None, files)

    def cancel(self) -> None:
        if job := self._jobs.latest(JOB_KIND):
            job.cancel()

    def _open(self, path: Path, name: str, scratch: Path, run: Path | None, files: contextlib.ExitStack) -> OpenReplay:
        tuning = self._workbench.tuning
        recording, heard = self._in_child(trials.open_and_score, path, name, scratch, tuning.model, tuning.detector)
        opened = self._hold(recording, heard, tuning, run)
        opened.files.push(files.pop_all())
        return opened

    def _hold(
        self, recording: Recording, heard: Heard | None, tuning: Tuning, origin: RunBytes | Path | None
    ) -> OpenReplay:
        score = functools.partial(self._in_child, trials.score)
        opened = OpenReplay(Replay(recording, score, self._model_named, tuning.model, tuning.detector, heard), origin)
        # Marks are someone's work, so a replay without unsaved ones makes room first.
        if len(self.open) >= MOST_OPEN:
            oldest = min(reversed(self.open), key=lambda one: one.has_unsaved_marks)
            self.open = [one for one in self.open if one is not oldest]
            oldest.files.close()
        self.open = [opened, *self.open]
        return opened

    def _model_named(self, name: str) -> KeywordModel:
        running = self._workbench.model
        return running if name == running.name else self._choices.load(name)

    def _in_child(self, work: Callable[..., Any], *arguments: Any) -> Any:
        def publish(job: Job) -> None:
            self._workbench.hub.publish({"type": "job", **job.snapshot()})

        job = self._jobs.start(JOB_KIND, work, *arguments, on_change=publish)
        job.wait()
        result, job.result = job.result, None  # Ended jobs are remembered.
        if job.state != "done":
            raise JobError(job.message)
        return result


def _scratch(files: contextlib.ExitStack) -> Path:
    remove_abandoned_drafts(Path(tempfile.gettempdir()))
    try:
        return files.enter_context(scratch_folder())
    except OSError as error:
        raise KwscopeError(f"cannot make a temporary folder: {error.strerror}; set TMPDIR to one with room") from error
