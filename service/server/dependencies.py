"""What route handlers are given."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from service.jobs import Jobs
from service.live.model_choices import ModelChoices
from service.live.saved_settings import SavedSettings
from service.live.workbench import Workbench
from service.server.bodies import upload

AUDIO_BODY = {
    "requestBody": {
        "required": True,
        "description": "An audio file: WAV, FLAC, Ogg, MP3 or any other that libsndfile reads.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


async def _workbench(connection: HTTPConnection) -> Workbench:
    return connection.app.state.workbench


async def _choices(connection: HTTPConnection) -> ModelChoices:
    return connection.app.state.choices


async def _saved(connection: HTTPConnection) -> SavedSettings:
    return connection.app.state.saved


async def _jobs(connection: HTTPConnection) -> Jobs:
    return connection.app.state.jobs


async def board_turn(connection: HTTPConnection) -> AsyncIterator[None]:
    """A board does one thing at a time. Requests that waited for it on threads would leave none for other routes."""
    async with connection.app.state.board_turn:
        yield


CurrentWorkbench = Annotated[Workbench, Depends(_workbench)]
Saved = Annotated[SavedSettings, Depends(_saved)]
Choices = Annotated[ModelChoices, Depends(_choices)]
Runner = Annotated[Jobs, Depends(_jobs)]
Upload = Annotated[bytes, Depends(upload)]
