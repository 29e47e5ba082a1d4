"""Routes that record. A take stays in memory until it is kept."""

import asyncio
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from frontend_dsp import KwscopeError
from service.live.recording.takes import Cut
from service.samples.names import ANONYMOUS, path_name
from service.samples.pictures import envelope
from service.samples.sample import MAX_SAMPLE_SECONDS, Labeller, Sample
from service.server.dependencies import AUDIO_BODY, Upload
from service.server.live_routes import Change
from service.server.playable import WAV_ANSWER, wav_answer
from service.server.sample_routes import Samples, Seconds

router = APIRouter(prefix="/api/takes", tags=["samples"])

_MOST_CUTS = 2000
_MOST_LETTERS = 1000
_COLUMNS_A_SECOND = 100
_LOOK_SECONDS = 0.02


class NewTake(Change):
    kind: Literal["word", "phrase", "long", "recent"] = Field(
        description="`word` and `phrase` end after one, `long` when it is stopped; `recent` is the last five seconds."
    )
    seconds: float | None = Field(default=None, ge=0.5, le=MAX_SAMPLE_SECONDS, description="The most to record.")
    label: Literal["_background_noise_", "_talk_"] | None = Field(
        default=None, description="What a long take is meant to be kept as; it is only handed back."
    )
    names: list[str] = Field(default=[], description="Labels and speakers to check before anyone speaks.")


class WantedCut(Change):
    start: Seconds = Field(description="A cut is as long as the model's clip.")
    label: str | None = Field(description="Null takes the model's suggestion, and stores it as model-labelled.")
    labelled_by: Labeller = Field(default="person", description="`model` for a suggestion that was left standing.")


class _Text(Change, str_max_length=_MOST_LETTERS):
    """The limit also has pydantic refuse lone surrogates, which no answer could carry back."""


class EditedCut(_Text):
    start: Seconds
    label: str = Field(description="Empty leaves it to the suggestion.")
    typed: bool = Field(description="The label was typed, rather than dealt from the words.")
    turn: int | None = Field(ge=0, description="Which of the words it was dealt.")
    suggested: str | None = Field(description="The model's label, as shown.")
    suggested_at: Seconds = Field(description="Where the cut started when the model gave it.")


class Review(_Text):
    editor: str = Field(description="The page that has the take open.")
    speaker: str = ANONYMOUS
    words: list[str] = Field(default=[], max_length=_MOST_CUTS)
    seconds: Seconds | None = Field(default=None, description="How long the recording is meant to be.")
    board_features: bool = False
    cuts: list[EditedCut] | None = Field(default=None, max_length=_MOST_CUTS, description="Null until they are edited.")


class Keeping(Change):
    speaker: str = ANONYMOUS
    cuts: list[WantedCut] | None = Field(default=None, min_length=1, max_length=_MOST_CUTS)
    label: str | None = Field(default=None, description="Instead of cuts, keep it whole: a phrase, noise or talk.")
    board_features: bool = Field(default=False, description="Have the board compute each cut's features.")


@router.post("", status_code=201)
def start_take(new: NewTake, samples: Samples) -> dict[str, Any]:
    for name in new.names:
        path_name(name, "name")
    recorder = samples.recorder
    take = recorder.recent() if new.kind == "recent" else recorder.record(new.kind, new.seconds)
    take.label = new.label
    return take.to_json()


@router.post("/file", status_code=201, openapi_extra=AUDIO_BODY)
def load_take(audio: Upload, samples: Samples, name: Annotated[str, Query(max_length=255)] = "") -> dict[str, Any]:
    """Find the words in a recording."""
    return samples.recorder.load(audio, name).to_json()


@router.get("")
def list_takes(samples: Samples) -> list[dict[str, Any]]:
    return [take.to_json() for take in samples.recorder.takes()]


@router.get("/{take_id}")
async def read_take(take_id: str, samples: Samples, wait: Annotated[float, Query(ge=0, le=10)] = 0) -> dict[str, Any]:
    """It answers when the recording has ended, or after `wait` seconds."""
    take = samples.recorder.take(take_id)
    deadline = time.monotonic() + wait
    # Not on a thread: Starlette has forty for all routes together.
    while not take.done.is_set() and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK_SECONDS)
    return take.to_json()


@router.put("/{take_id}/review")
def revise_take(take_id: str, review: Review, samples: Samples) -> dict[str, str]:
    """Hold edits with the take, as its `review`. `problem` names a speaker or label that cannot be kept."""
    samples.recorder.revise(take_id, review.model_dump())
    try:
        path_name(review.speaker, "speaker")
        for cut in review.cuts or ():
            if cut.label:
                path_name(cut.label, "label")
    except KwscopeError as error:
        return {"problem": str(error)}
    return {"problem": ""}


@router.get("/{take_id}/heard")
def hear_cut(take_id: str, start: Seconds, samples: Samples) -> dict[str, Any]:
    """The model's label for a cut at `start`."""
    return samples.recorder.finished(take_id).heard_at(start)


@router.post("/{take_id}/stop", status_code=204)
def stop_take(take_id: str, samples: Samples) -> None:
    samples.recorder.take(take_id).stopping.set()


@router.delete("/{take_id}", status_code=204)
def drop_take(take_id: str, samples: Samples) -> None:
    samples.recorder.drop(take_id)


@router.get("/{take_id}/audio", response_class=Response, responses=WAV_ANSWER)
def read_take_audio(
    take_id: str, samples: Samples, request: Request, start: Seconds = 0, seconds: Seconds = MAX_SAMPLE_SECONDS
) -> Response:
    joined = samples.recorder.finished(take_id).joined
    audio = joined.audio()[round(start * joined.rate) : round((start + seconds) * joined.rate)]
    return wav_answer(request, audio, joined.rate)


@router.get("/{take_id}/envelope")
def read_take_envelope(take_id: str, samples: Samples) -> list[float]:
    """The least and the greatest sample of each 10 ms, in turn."""
    joined = samples.recorder.finished(take_id).joined
    return envelope(joined.audio(), max(1, joined.length * _COLUMNS_A_SECOND // joined.rate))


@router.post("/{take_id}/keep", status_code=201)
def keep_take(take_id: str, keeping: Keeping, samples: Samples) -> list[Sample]:
    """All cuts are stored, or none. One with lost audio inside is refused."""
    if (keeping.cuts is None) == (keeping.label is None):
        raise KwscopeError("give either cuts or a label")
    what = [Cut(cut.start, cut.label, cut.labelled_by) for cut in keeping.cuts or ()] or keeping.label or ""
    return samples.recorder.keep(take_id, keeping.speaker, what, board_features=keeping.board_features)
