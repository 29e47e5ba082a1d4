"""Routes for saved runs and replays. Those that change a replay answer with all of it, once the work is done."""

import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Annotated, Any, Self

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field, model_validator

from frontend_dsp.arrays import Float32
from service.live.look_back.runs import ListedRun, SavedRun
from service.live.replaying.mark_samples import sample_of
from service.live.replaying.open_replay import OpenReplay
from service.live.replaying.replays import Replays
from service.measure.calibration.marks import as_audacity_labels, parse_marks
from service.measure.catches import Spoken
from service.measure.replay import pictures
from service.measure.replay.recording import MAX_HOURS
from service.measure.replay.trials import Trial
from service.models.windowed import WindowedModel
from service.samples.names import ANONYMOUS, path_name
from service.samples.sample import Sample
from service.server.bodies import upload_on_disk
from service.server.dependencies import AUDIO_BODY, CurrentWorkbench, Upload
from service.server.live_routes import Change
from service.server.playable import WAV_ANSWER, long_wav_answer
from service.server.sample_routes import Samples

router = APIRouter(prefix="/api", tags=["replay"])

_MOST_SECONDS = MAX_HOURS * 3600
Seconds = Annotated[float, Field(ge=0, le=_MOST_SECONDS)]


async def _replays(request: Request) -> Replays:
    return request.app.state.replays


async def _opened(replay_id: str, request: Request) -> OpenReplay:
    return (await _replays(request)).find(replay_id)


async def _turn(request: Request) -> AsyncIterator[None]:
    """Changes wait for each other here, and not on threads."""
    async with request.app.state.replay_turn:
        yield


async def _uploaded_audio(request: Request) -> AsyncIterator[IO[bytes]]:
    async with upload_on_disk(request, Path(tempfile.gettempdir())) as file:
        yield file


AllReplays = Annotated[Replays, Depends(_replays)]
Opened = Annotated[OpenReplay, Depends(_opened)]
_IN_TURN = [Depends(_turn)]


class RunChoice(Change):
    run: str | None = Field(default=None, description="A name from GET /api/runs; null for the last ten minutes.")


class Mark(Change):
    label: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*[^\s\x00-\x1f\x7f-\x9f] *$")
    start: Seconds
    stop: Seconds

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.stop <= self.start:
            raise ValueError("a mark must stop after it starts")
        return self

    def spoken(self) -> Spoken:
        return Spoken(self.label.strip(), self.start, self.stop, self.stop)


class MarkToKeep(Mark):
    speaker: str = ANONYMOUS


class Columns(Change, extra="ignore"):
    start: float = Field(ge=-_MOST_SECONDS, le=2 * _MOST_SECONDS)
    step: float = Field(ge=0.0005, le=3600, description="Seconds in a column.")
    columns: int = Field(ge=1, le=1024)


@router.get("/runs")
def list_runs(workbench: CurrentWorkbench) -> list[ListedRun]:
    return workbench.runs.listed()


@router.post("/runs", status_code=201)
def save_last_minutes(workbench: CurrentWorkbench) -> SavedRun:
    return workbench.runs.save(workbench.runs.tape.copy())


@router.delete("/runs/recording", status_code=204)
def stop_recording(workbench: CurrentWorkbench) -> None:
    """End `serve --record`. Listening goes on."""
    workbench.runs.stop_recording("it was stopped from a page")


@router.get("/replays")
async def list_replays(replays: AllReplays) -> list[dict[str, Any]]:
    return [{"id": one.id, "name": one.name, "seconds": round(one.replay.recording.seconds, 3)} for one in replays.open]


@router.post("/replays", status_code=201, dependencies=_IN_TURN)
def open_replay(choice: RunChoice, replays: AllReplays) -> dict[str, Any]:
    return (replays.look_back() if choice.run is None else replays.open_run(choice.run)).to_json()


@router.post("/replays/file", status_code=201, openapi_extra=AUDIO_BODY)
def open_file(
    audio: Annotated[IO[bytes], Depends(_uploaded_audio)],
    _: Annotated[None, Depends(_turn)],
    replays: AllReplays,
    name: Annotated[str, Query(max_length=255)] = "upload",
) -> dict[str, Any]:
    """The running model decides it, at the running thresholds. It waits in a temporary folder while it is open."""
    return replays.open_file(audio, name).to_json()


@router.delete("/replays/job", status_code=204)
async def cancel_work(replays: AllReplays) -> None:
    replays.cancel()


@router.get("/replays/{replay_id}")
def read_replay(opened: Opened) -> dict[str, Any]:
    return opened.to_json()


@router.post("/replays/{replay_id}/save", status_code=201, dependencies=_IN_TURN)
def save_replay(opened: Opened, workbench: CurrentWorkbench) -> dict[str, Any]:
    """The last minutes become a saved run. A run's marks are written beside it."""
    run, marks = opened.save(workbench.runs)
    return {**vars(run), "marks_path": marks and str(marks)}


@router.post("/replays/{replay_id}/lanes", status_code=201, dependencies=_IN_TURN)
def add_lane(trial: Trial, opened: Opened) -> dict[str, Any]:
    opened.add_lane(trial)
    return opened.to_json()


@router.put("/replays/{replay_id}/lanes/{lane}", dependencies=_IN_TURN)
def change_lane(lane: int, trial: Trial, opened: Opened) -> dict[str, Any]:
    opened.change_lane(lane, trial)
    return opened.to_json()


@router.delete("/replays/{replay_id}/lanes/{lane}", dependencies=_IN_TURN)
def remove_lane(lane: int, opened: Opened) -> dict[str, Any]:
    opened.change_lane(lane, None)
    return opened.to_json()


@router.get("/replays/{replay_id}/lanes/{lane}/remedies", dependencies=_IN_TURN)
def find_remedies(lane: int, label: str, start: float, stop: float, opened: Opened) -> list[dict[str, Any]]:
    """The changes that catch a miss or a near miss, and what else each fires."""
    return [remedy.to_json() for remedy in opened.remedies(lane, label, start, stop)]


@router.put("/replays/{replay_id}/marks", dependencies=_IN_TURN)
def replace_marks(marks: list[Mark], opened: Opened) -> dict[str, Any]:
    opened.mark([mark.spoken() for mark in marks])
    return opened.to_json()


@router.post("/replays/{replay_id}/marks/file")
def add_marks(labels: Upload, _: Annotated[None, Depends(_turn)], opened: Opened) -> dict[str, Any]:
    """The body is a label file, as for `calibrate`."""
    marks = parse_marks(labels, "the label file", opened.replay.recording.file_rate)
    opened.mark([*opened.replay.marks, *marks], "the label file")
    return opened.to_json()


@router.get("/replays/{replay_id}/marks.txt", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def download_marks(opened: Opened) -> Response:
    """As Audacity imports labels."""
    headers = {"Content-Disposition": 'attachment; filename="marks.txt"'}
    return Response(as_audacity_labels(opened.replay.marks), media_type="text/plain", headers=headers)


@router.post("/replays/{replay_id}/samples", status_code=201)
def keep_sample(mark: MarkToKeep, opened: Opened, workbench: CurrentWorkbench, samples: Samples) -> Sample:
    model, speaker = workbench.model, path_name(mark.speaker, "speaker")
    spoken = Spoken(path_name(mark.label, "label"), mark.start, mark.stop, mark.stop)
    return samples.store.add([sample_of(opened.replay, spoken, speaker, model)], model)[0]


@router.get("/replays/{replay_id}/picture")
def read_picture(view: Annotated[Columns, Query()], opened: Opened) -> dict[str, Any]:
    """Each column's least and greatest sample, and its features."""
    recording, model = opened.replay.recording, opened.replay.pictured_model
    lows, highs = pictures.envelope(recording, view.start, view.step, view.columns).T
    picture = {"min": _listed(lows, 5), "max": _listed(highs, 5), "features": None, "is_log_mel": False}
    if isinstance(model, WindowedModel):
        features = pictures.features(recording, model.front_end, view.start, view.step, view.columns)
        picture |= {"features": _listed(features, 2), "is_log_mel": not model.spec.frontend.n_dct}
    return picture


@router.get("/replays/{replay_id}/lanes/{lane}/scores")
def read_scores(lane: int, view: Annotated[Columns, Query()], opened: Opened) -> dict[str, list[float | None]]:
    """Each column's highest score of the keywords that stir, and under "" of any."""
    scores = pictures.scores(opened.lane(lane).heard, view.start, view.step, view.columns)
    return {label: _listed(values, 3) for label, values in scores.items()}


@router.get("/replays/{replay_id}/audio.wav", response_class=Response, responses=WAV_ANSWER)
def read_audio(opened: Opened, request: Request) -> Response:
    return long_wav_answer(request, opened.replay.recording.sound)


def _listed(values: Float32, digits: int) -> list[Any]:
    """None for a column of NaN."""
    is_missing = np.isnan(values.reshape(len(values), -1).sum(axis=1)).tolist()
    columns = np.nan_to_num(values).astype(np.float64).round(digits).tolist()
    return [None if missing else column for column, missing in zip(columns, is_missing, strict=True)]
