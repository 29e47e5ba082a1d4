"""Routes for stored samples. Handlers are plain functions, so they run off the event loop."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from frontend_dsp import KwscopeError
from service.live.recording.collection import Collection
from service.samples.archive import zipped
from service.samples.catalogue import Counts
from service.samples.exporting import ExportOptions, Format, plan_export
from service.samples.importing import ImportOptions, ImportReport, import_samples
from service.samples.names import ANONYMOUS, path_name
from service.samples.pictures import clip_features, envelope
from service.samples.sample import FlagFilter, Labeller, NewSample, Origin, Sample, Selection
from service.samples.splits import SplitBy, split_warning
from service.samples.store import decode
from service.server.dependencies import AUDIO_BODY, CurrentWorkbench, Upload
from service.server.live_routes import Change
from service.server.playable import WAV_ANSWER, wav_answer

router = APIRouter(prefix="/api/samples", tags=["samples"])

MAX_PAGE = 1000
_MAX_ID = 2**63 - 1
_DAY = 86_400
_PICTURE_COLUMNS = 500


async def _collection(request: Request) -> Collection:
    return request.app.state.collection


Samples = Annotated[Collection, Depends(_collection)]
Seconds = Annotated[float, Field(ge=0, le=_DAY)]
SampleId = Annotated[int, Path(ge=0, le=_MAX_ID)]


class Filter(Change):
    label: str | None = None
    speaker: str | None = None
    device: str | None = None
    split: Literal["training", "validation", "testing"] | None = None
    flag: FlagFilter | None = None
    labelled_by: Labeller | None = None
    deleted: bool = Field(default=False, description="Choose from the trash.")

    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in Filter.model_fields})


class PageQuery(Filter, extra="ignore"):
    limit: int = Field(default=100, ge=0, le=MAX_PAGE)
    offset: int = Field(default=0, ge=0, le=_MAX_ID)


class ExportQuery(Filter, extra="ignore"):
    format: Format = "speech-commands"
    split_by: SplitBy | None = None
    repeat: int = 1


class Action(Change):
    action: Literal["relabel", "confirm", "check", "delete", "restore", "erase"]
    ids: list[Annotated[int, Field(ge=0, le=_MAX_ID)]] | None = None
    where: Filter | None = Field(default=None, description="Instead of ids; {} is every sample.")
    label: str | None = Field(default=None, description="For relabel.")
    labelled_by: Labeller = Field(default="person", description="For relabel: whose label it is.")


class Trim(Change):
    start: Seconds
    stop: Seconds


class Page(BaseModel):
    samples: list[Sample]
    total: int
    scanning: bool = Field(description="The folder is being read; ask again for what that finds.")


class Summary(BaseModel):
    counts: Counts
    folder: str
    warnings: list[str]


class Changed(BaseModel):
    ids: list[int]


@router.post("", status_code=201, openapi_extra=AUDIO_BODY)
def add_sample(
    label: str, audio: Upload, workbench: CurrentWorkbench, samples: Samples, speaker: str = ANONYMOUS, device: str = ""
) -> Sample:
    """Store the body as 16-bit mono WAV at the model's rate. The answer comes once it is on disk for good."""
    label, speaker, model = path_name(label, "label"), path_name(speaker, "speaker"), workbench.model
    new = NewSample(decode(audio, model.sample_rate), model.sample_rate, label, speaker, Origin("upload", device[:200]))
    return samples.store.add([new], model)[0]


@router.get("")
def list_samples(query: Annotated[PageQuery, Query()], samples: Samples) -> Page:
    """Newest first."""
    scanning, selection = samples.refresher.refresh(), query.selection()
    found = samples.store.find(selection, query.limit, query.offset)
    return Page(samples=found, total=samples.store.count(selection), scanning=scanning)


@router.get("/summary")
def summarise(samples: Samples) -> Summary:
    samples.refresher.refresh()
    counts = samples.store.counts()
    warnings = [samples.refresher.problem, split_warning(counts.splits), *counts.unreadable[:5]]
    return Summary(counts=counts, folder=str(samples.store.root / "samples"), warnings=list(filter(None, warnings)))


@router.post("/scan", status_code=204)
def scan(samples: Samples) -> None:
    """Also find files that were edited in place; other changes by hand are found unasked."""
    samples.refresher.refresh(thorough=True)


@router.post("/actions")
def act(action: Action, workbench: CurrentWorkbench, samples: Samples) -> Changed:
    """`delete` moves to the trash, and only what is there can be restored or erased."""
    if (action.ids is None) == (action.where is None):
        raise KwscopeError("give either ids or where")
    chosen, store = action.where.selection() if action.where else Selection(tuple(action.ids or ())), samples.store
    if action.action == "relabel":
        return Changed(ids=store.relabel(chosen, action.label or "", workbench.model, action.labelled_by))
    if action.action == "check":
        return Changed(ids=store.check(chosen, workbench.model))
    steps = {"confirm": store.confirm, "delete": store.delete, "restore": store.restore, "erase": store.erase}
    return Changed(ids=steps[action.action](chosen))


@router.post("/import")
def import_zip(
    archive: Upload,
    workbench: CurrentWorkbench,
    samples: Samples,
    label: str | None = None,
    speaker: str | None = None,
    suggest: bool = False,
) -> ImportReport:
    """The body is a zip in the layout of Speech Commands or Edge Impulse."""
    return import_samples(samples.store, archive, workbench.model, ImportOptions(label, speaker, suggest))


@router.get("/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_zip(query: Annotated[ExportQuery, Query()], workbench: CurrentWorkbench, samples: Samples) -> Response:
    samples.store.scan_if_writable()
    options = ExportOptions(query.format, query.split_by, repeat=query.repeat)
    export = plan_export(samples.store, replace(query.selection(), deleted=False), workbench.model, options)
    headers = {"Content-Disposition": f'attachment; filename="kwscope-{query.format}.zip"'}
    return StreamingResponse(zipped(export.files), media_type="application/zip", headers=headers)


@router.get("/export/plan")
def preview_export(
    query: Annotated[ExportQuery, Query()], workbench: CurrentWorkbench, samples: Samples
) -> dict[str, Any]:
    """What that export would hold, or why it cannot be made."""
    options = ExportOptions(query.format, query.split_by, repeat=query.repeat)
    return plan_export(samples.store, replace(query.selection(), deleted=False), workbench.model, options).to_json()


@router.get("/{sample_id}")
def read_sample(sample_id: SampleId, samples: Samples) -> Sample:
    return samples.store.get(sample_id)


@router.delete("/{sample_id}", status_code=204)
def delete_sample(sample_id: SampleId, samples: Samples) -> None:
    """Into the trash."""
    samples.store.delete(Selection((samples.store.get(sample_id).id,)))


@router.get("/{sample_id}/audio", response_class=Response, responses=WAV_ANSWER)
def read_sample_audio(
    sample_id: SampleId, samples: Samples, request: Request, start: Seconds = 0, stop: Seconds = _DAY
) -> Response:
    sample = samples.store.get(sample_id)
    audio = samples.store.audio(sample)[round(start * sample.rate) : round(stop * sample.rate)]
    return wav_answer(request, audio, sample.rate)


@router.get("/{sample_id}/picture")
def read_sample_picture(sample_id: SampleId, workbench: CurrentWorkbench, samples: Samples) -> dict[str, Any]:
    """The waveform's `envelope`, the model's `features` [frame][coefficient], and the `board_features` if stored."""
    sample, model = samples.store.get(sample_id), workbench.model
    audio, on_board = samples.store.audio(sample, model.sample_rate), samples.store.board_features(sample)
    return {
        "envelope": envelope(audio, _PICTURE_COLUMNS),
        "features": clip_features(model, audio, _PICTURE_COLUMNS),
        "board_features": None if on_board is None else on_board.astype(float).round(2).tolist(),
    }


@router.post("/{sample_id}/trim", status_code=201)
def trim_sample(sample_id: SampleId, trim: Trim, workbench: CurrentWorkbench, samples: Samples) -> Sample:
    """Keep a stretch as a new sample. The original goes to the trash."""
    return samples.store.trim(sample_id, trim.start, trim.stop, workbench.model)
