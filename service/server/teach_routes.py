"""Routes that teach phrases from the collected samples. Each lesson is a job, whose result runs at once."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from service.errors import NotFound
from service.live.teaching.overview import Overview, Phrase
from service.live.teaching.teacher import Teacher
from service.samples.sample import Sample
from service.server.dependencies import CurrentWorkbench
from service.server.live_routes import Change

router = APIRouter(prefix="/api/teach", tags=["teach"])


async def _teacher(request: Request) -> Teacher:
    return request.app.state.teacher


CurrentTeacher = Annotated[Teacher, Depends(_teacher)]


class Named(Change):
    name: str = Field(description="The phrase, which is also the label of its samples.")


class Commands(Change):
    commands: bool = Field(description="Whether the ten commands are heard beside the phrases.")


class FalseAlarm(Change):
    detection: int | None = Field(default=None, description="Its id; null for the latest.")


class Correction(BaseModel):
    name: str = Field(description="The phrase that is taught again.")
    sample: Sample = Field(description="What was kept.")


@router.get("")
def read_teaching(teacher: CurrentTeacher) -> Overview:
    """The running `model`, the `base` that a lesson builds on, the latest `job`, and the taught `phrases`."""
    return teacher.overview()


@router.post("", status_code=202)
def teach_phrase(phrase: Named, teacher: CurrentTeacher) -> Overview:
    """Teach it, or teach it afresh, from the samples with that label. It waits for a lesson that is under way."""
    teacher.teach(phrase.name)
    return teacher.overview()


@router.patch("", status_code=202)
def switch_commands(change: Commands, teacher: CurrentTeacher) -> Overview:
    """Whether the taught model also hears the ten commands."""
    teacher.hear_commands(wanted=change.commands)
    return teacher.overview()


@router.delete("", status_code=204)
def cancel_teaching(teacher: CurrentTeacher) -> None:
    """The lesson, and those that wait."""
    teacher.cancel()


@router.get("/phrase")
def read_phrase(name: str, teacher: CurrentTeacher) -> Phrase:
    """What there is of a phrase, taught or not. A name that cannot be taught is refused."""
    return teacher.phrase(name)


@router.delete("/phrase", status_code=202)
def remove_phrase(name: str, teacher: CurrentTeacher) -> Overview:
    """Its recordings stay. After the last phrase, the shipped model runs."""
    teacher.remove(name)
    return teacher.overview()


@router.post("/miss", status_code=202)
def add_miss(phrase: Named, teacher: CurrentTeacher) -> Correction:
    """Keep the last thing that was said, within ten seconds, as a recording of the phrase, and teach that again."""
    name, sample = teacher.add_miss(phrase.name)
    return Correction(name=name, sample=sample)


@router.post("/false-alarm", status_code=202)
def add_false_alarm(alarm: FalseAlarm, teacher: CurrentTeacher) -> Correction:
    """Keep the audio that fired as an unknown sample, and teach the phrase again."""
    name, sample = teacher.add_false_alarm(alarm.detection)
    return Correction(name=name, sample=sample)


@router.get("/model", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
def download_taught(workbench: CurrentWorkbench) -> Response:
    """The running model's file."""
    model = workbench.model
    if not model.spec.phrases:
        raise NotFound("the running model has no taught phrase; teach one first")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(model.name, safe='', errors='replace')}"}
    return Response(model.data, media_type="application/octet-stream", headers=headers)
