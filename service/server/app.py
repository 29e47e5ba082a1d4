"""The application: routes, the dashboard's files, and errors as JSON."""

import asyncio
import atexit
import mimetypes
from collections import Counter

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, Field

from frontend_dsp import KwscopeError
from service import __version__
from service.errors import NotFound, StorageError
from service.jobs import Jobs
from service.live.model_choices import ModelChoices
from service.live.recording.collection import Collection
from service.live.saved_settings import SavedSettings
from service.live.workbench import Workbench
from service.locations import WEB
from service.models.spec import describe_invalid
from service.server import live_routes, sockets
from service.server.bodies import BodyLimits
from service.server.guard import Guard
from service.server.late_routes import LateRoutes
from service.server.limits import UPLOADS_AT_WORK
from service.wording import as_text

_DESCRIPTION = """Two websockets go with these routes.

- `/ws/events` sends JSON messages with a `type`: `status`, `detection`, and data for plots.
- `/ws/audio?rate=HZ&format=s16le|f32le&channels=N` takes binary PCM and sends back its own `detection` messages.
"""


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and how to mend it.")


def create_app(workbench: Workbench, choices: ModelChoices, saved: SavedSettings, token: str | None = None) -> FastAPI:
    # Windows' registry may call .js plain text, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPIOffline(
        title="kwscope",
        version=__version__,
        description=_DESCRIPTION,
        responses={"4XX": {"model": Refusal, "description": "Refused"}},
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.workbench, app.state.choices = workbench, choices
    app.state.saved = saved
    app.state.collection = Collection(workbench)
    app.state.jobs = Jobs()
    atexit.register(app.state.jobs.close)
    app.state.replay_turn = asyncio.Lock()
    app.state.invitation = None
    app.state.open_sockets = Counter[str]()
    app.state.upload_turns = asyncio.Semaphore(UPLOADS_AT_WORK)
    app.state.board_turn = asyncio.Lock()
    app.add_middleware(LateRoutes, early=live_routes.router, add_rest=lambda: _add_other_pages(app))
    app.add_middleware(BodyLimits)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(KwscopeError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    app.include_router(live_routes.router)
    app.include_router(sockets.router)
    app.mount("/static", StaticFiles(directory=WEB))

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(WEB / "index.html")

    return app


def _add_other_pages(app: FastAPI) -> None:
    from service.live.replaying.replays import Replays
    from service.live.teaching.teacher import Teacher
    from service.server import (
        adapt_routes,
        board_routes,
        parity_routes,
        replay_routes,
        sample_routes,
        take_routes,
        teach_routes,
    )
    from service.server.phone import routes as phone_routes

    state = app.state
    state.teacher = Teacher(state.workbench, state.choices, state.saved, state.collection, state.jobs)
    state.replays = Replays(state.workbench, state.choices, state.jobs)
    for routes in (
        board_routes,
        sample_routes,
        take_routes,
        replay_routes,
        parity_routes,
        adapt_routes,
        teach_routes,
        phone_routes,
    ):
        app.include_router(routes.router)


async def _explain(_request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        status, message = 422, describe_invalid(error.errors())
    else:
        status, message = (
            507 if isinstance(error, StorageError) else 404 if isinstance(error, NotFound) else 400,
            str(error),
        )
    return JSONResponse({"detail": as_text(message)}, status)
