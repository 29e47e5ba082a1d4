"""Routes that show and steer the live demo. Slow handlers are plain functions, so they run off the event loop."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from service.errors import SourceError
from service.live.model_choices import ModelChoice
from service.live.source_switch import FileChoice
from service.live.start_up import note_namesake
from service.live.status import Status
from service.live.workbench import ModelChanged
from service.models.spec import Threshold
from service.server.dependencies import AUDIO_BODY, Choices, CurrentWorkbench, Saved, Upload
from service.server.playable import WAV_ANSWER, wav_answer
from service.sources.portaudio import InputDevice, input_devices

router = APIRouter(prefix="/api", tags=["live"])


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SourceChange(Change):
    source: str = Field(description="auto, mic, mic:NAME, browser, demo, board, none, or file for the last file played")


class SettingsChange(Change):
    gain_db: float | None = Field(default=None, ge=-40, le=40, description="Applied to the source, not to scripts.")
    threshold: Threshold | None = Field(default=None, description="For every keyword.")
    thresholds: dict[str, Threshold] | None = Field(default=None, description="For single keywords.")
    reset_thresholds: bool = Field(default=False, description="Back to the running model's own, before the others.")
    model_digest: str | None = Field(default=None, description="Refuse the change, with 409, if another model runs.")


class ModelChange(Change):
    name: str = Field(description="A name from GET /api/models.")


class Devices(BaseModel):
    devices: list[InputDevice]
    problem: str | None = None


@router.get("/status")
async def read_status(workbench: CurrentWorkbench) -> Status:
    return workbench.status()


@router.get("/devices")
def list_microphones() -> Devices:
    """This computer's, or the `problem` that hides them."""
    try:
        return Devices(devices=input_devices())
    except SourceError as error:
        return Devices(devices=[], problem=str(error))


@router.put("/source")
def choose_source(change: SourceChange, workbench: CurrentWorkbench, saved: Saved) -> Status:
    workbench.choose_source(change.source)
    saved.remember_source(change.source)
    return workbench.status()


@router.put("/fallback")
def fall_back(workbench: CurrentWorkbench) -> Status:
    """Go on with this computer's microphone, or else a browser's, and the host's model. It is not saved."""
    if workbench.board is None:
        raise HTTPException(409, "no board is connected, so there is nothing to fall back from; choose a source")
    workbench.fall_back()
    return workbench.status()


@router.delete("/fallback")
def end_fallback(workbench: CurrentWorkbench) -> Status:
    """Return to the source and the engine from before."""
    workbench.end_fallback()
    return workbench.status()


@router.post("/source/file", openapi_extra=AUDIO_BODY)
def play_file(
    audio: Upload, workbench: CurrentWorkbench, saved: Saved, name: Annotated[str, Query(max_length=255)] = "upload"
) -> Status:
    """Play the body as the source, in real time. It is kept in memory only."""
    workbench.play_file(FileChoice(audio, name))
    saved.remember_source("file")
    return workbench.status()


@router.patch("/settings")
def change_settings(change: SettingsChange, workbench: CurrentWorkbench, saved: Saved) -> Status:
    model = workbench.model
    changed = {
        label: model.spec.detector.threshold_of(label) for label in model.spec.keywords if change.reset_thresholds
    }
    changed |= dict.fromkeys(model.spec.keywords, change.threshold) if change.threshold else {}
    changed |= change.thresholds or {}
    try:
        # A switch may come even between these lines, and these thresholds are saved under `model`.
        digest = change.model_digest or (model.digest if changed else None)
        workbench.tune(change.gain_db, change.threshold, changed, digest=digest)
    except ModelChanged as error:
        raise HTTPException(409, str(error)) from None
    if change.gain_db is not None:
        saved.remember(gain_db=change.gain_db)
    if changed:
        saved.remember_thresholds(model, changed)
    return workbench.status()


@router.get("/models")
def list_models(choices: Choices) -> list[ModelChoice]:
    return choices.entries()


@router.put("/model")
def choose_model(change: ModelChange, workbench: CurrentWorkbench, choices: Choices, saved: Saved) -> Status:
    """It is read from its file again, and runs at its own thresholds or at those saved for it."""
    model = choices.load(change.name)
    workbench.use_model(model, saved.thresholds_of(model))
    note_namesake(workbench, saved)
    saved.remember(model=change.name)
    return workbench.status()


@router.get("/detections")
async def list_detections(workbench: CurrentWorkbench) -> list[dict[str, Any]]:
    """The latest `detection` messages, oldest first."""
    return workbench.history.messages()


@router.delete("/detections", status_code=204)
async def clear_detections(workbench: CurrentWorkbench) -> None:
    workbench.history.clear()
    workbench.hub.publish({"type": "history_cleared"})


@router.get("/detections/{number}/audio", response_class=Response, responses=WAV_ANSWER)
def read_detection_audio(number: int, workbench: CurrentWorkbench, request: Request) -> Response:
    """The audio that fired, as the model heard it."""
    audio = workbench.history.audio(number)
    if audio is None:
        raise HTTPException(404, "that detection's audio is no longer kept")
    return wav_answer(request, *audio)
