"""Routes for stored samples. Handlers are plain functions, so they run off the event loop."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from frontend_dsp import KwscopeError
from service.live.recording.collection import Collection
from service.samples import layout, notices, undoing
from service.samples.archive import zipped
from service.samples.catalogue import Counts
from service.samples.exporting import ExportOptions, Format, plan_export
from service.samples.importing import ImportOptions, ImportReport, import_samples
from service.samples.names import ANONYMOUS, path_name
from service.samples.pictures import clip_features, envelope
from service.samples.sample import FlagFilter, Labeller, NewSample, Origin, Sample, Selection
from service.samples.splits import SplitBy, split_warning
from service.samples.store import decode
from service.server.bodies import upload_on_disk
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


async def _uploaded_zip(request: Request, samples: Samples) -> AsyncIterator[IO[bytes]]:
    async with upload_on_disk(request, samples.store.root / layout.DRAFTS) as file:
        yield file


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
    missing: bool = Field(default=False, description="Choose from the samples whose files are missing.")

    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in Filter.model_fields})


class PageQuery(Filter, extra="ignore"):
    limit: int = Field(default=100, ge=0, le=MAX_PAGE)
    offset: int = Field(default=0, ge=0, le=_MAX_ID)


class ExportQuery(Filter, extra="ignore"):
    format: Format = "speech-commands"
    split_by: SplitBy | None = None
    repeat: int = 1

    def options(self) -> ExportOptions:
        return ExportOptions(self.format, self.split_by, repeat=self.repeat, must_finish=True)


class Action(Change):
    action: Literal["relabel", "confirm", "check", "delete", "restore", "erase", "forget"]
    ids: list[Annotated[int, Field(ge=0, le=_MAX_ID)]] | None = None
    where: Filter | None = Field(default=None, description="Instead of ids; {} is every sample.")
    label: str | None = Field(default=None, description="For relabel.")
    labelled_by: Labeller = Field(default="person", description="For relabel: whose label it is.")


class Trim(Change):
    start: Seconds
    stop: Seconds


class Undo(Change):
    undo: str = Field(pattern="^[0-9a-f]{1,64}$", description="From the answer to the change.")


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
    undo: str | None = Field(default=None, description="What takes the change back, at /undo.")
    warnings: list[str] = []


@dataclass(frozen=True)
class Trimmed(Sample):
    undo: str = ""


@dataclass(frozen=True)
class Stored(Sample):
    warnings: tuple[str, ...] = ()
    """What was amiss with the file, though it could be read."""


@router.post("", status_code=201, openapi_extra=AUDIO_BODY)
def add_sample(
    label: str, audio: Upload, workbench: CurrentWorkbench, samples: Samples, speaker: str = ANONYMOUS, device: str = ""
) -> Stored:
    """Store the body as 16-bit mono WAV at the model's rate. The answer comes once it is on disk for good."""
    label, speaker, model = path_name(label, "label"), path_name(speaker, "speaker"), workbench.model
    decoded = decode(audio, model.sample_rate, warnings=(warnings := list[str]()))
    new = NewSample(decoded, model.sample_rate, label, speaker, Origin("upload", device[:200]))
    return Stored(**vars(samples.store.add([new], model)[0]), warnings=tuple(warnings))


@router.get("")
def list_samples(query: Annotated[PageQuery, Query()], samples: Samples) -> Page:
    """Newest first."""
    scanning, selection = samples.refresher.refresh(), query.selection()
    found = samples.store.find(selection, query.limit, query.offset)
    return Page(samples=found, total=samples.store.count(selection), scanning=scanning)


@router.get("/summary")
def summarise(samples: Samples) -> Summary:
    scanning = samples.refresher.refresh()
    counts = samples.store.counts()
    losses = notices.losses(samples.store, scanning=scanning)
    warnings = [samples.refresher.problem, *losses, split_warning(counts.splits), *counts.unreadable[:5]]
    return Summary(counts=counts, folder=str(samples.store.root / "samples"), warnings=list(filter(None, warnings)))


@router.post("/scan", status_code=204)
def scan(samples: Samples) -> None:
    """Also find files that were edited in place; other changes by hand are found unasked."""
    samples.refresher.refresh(thorough=True)


@router.post("/actions")
def act(action: Action, workbench: CurrentWorkbench, samples: Samples) -> Changed:
    """`delete` moves to the trash, and only what is there can be restored or erased.

    `forget` drops what is known of samples whose files are missing.
    """
    if (action.ids is None) == (action.where is None):
        raise KwscopeError("give either ids or where")
    chosen, store = action.where.selection() if action.where else Selection(tuple(action.ids or ())), samples.store
    model, token = workbench.model, undoing.new_token()
    undoable: dict[str, Callable[[], list[int]]] = {
        "relabel": lambda: store.relabel(chosen, action.label or "", model, action.labelled_by, token),
        "confirm": lambda: store.confirm(chosen, token),
        "delete": lambda: store.delete(chosen, token),
        "restore": lambda: store.restore(chosen, token),
    }
    final: dict[str, Callable[[], list[int]]] = {
        "check": lambda: store.check(chosen, model),
        "erase": lambda: store.erase(chosen),
        "forget": lambda: store.forget(chosen),
    }
    ids = (undoable | final)[action.action]()
    passed_over = 0 if action.action == "check" else len(set(action.ids or ())) - len(ids)
    warnings = [f"{passed_over} of the samples had been moved, erased or lost, and are unchanged"] * (passed_over > 0)
    return Changed(ids=ids, undo=token if ids and action.action in undoable else None, warnings=warnings)


@router.post("/undo")
def undo(wish: Undo, samples: Samples) -> Changed:
    """Only samples that are still as the change left them are put back; 404 if none is, or half of a trim is not."""
    undone = samples.store.undo(wish.undo)
    return Changed(ids=undone.ids, warnings=undone.warnings)


@router.post("/import")
def import_zip(
    archive: Annotated[IO[bytes], Depends(_uploaded_zip)],
    workbench: CurrentWorkbench,
    samples: Samples,
    label: str | None = None,
    speaker: str | None = None,
    suggest: bool = False,
    label_level: Annotated[
        int | None, Query(ge=1, description="Which folder is the label; 1 is the outermost.")
    ] = None,
) -> ImportReport:
    """The body is a zip in the layout of Speech Commands or Edge Impulse."""
    options = ImportOptions(label, speaker, suggest, label_level=label_level)
    return import_samples(samples.store, archive, workbench.model, options)


@router.get("/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_zip(query: Annotated[ExportQuery, Query()], workbench: CurrentWorkbench, samples: Samples) -> Response:
    samples.store.scan_if_writable()
    pieces = zipped(plan_export(samples.store, query.selection(), workbench.model, query.options()).files)
    headers = {"Content-Disposition": f'attachment; filename="kwscope-{query.format}.zip"'}
    return StreamingResponse(pieces, media_type="application/zip", headers=headers)


@router.get("/export/plan")
def preview_export(
    query: Annotated[ExportQuery, Query()], workbench: CurrentWorkbench, samples: Samples
) -> dict[str, Any]:
    """What that export would hold, or why it cannot be made."""
    samples.refresher.refresh()
    return plan_export(samples.store, query.selection(), workbench.model, query.options()).to_json()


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
def trim_sample(sample_id: SampleId, trim: Trim, workbench: CurrentWorkbench, samples: Samples) -> Trimmed:
    """Keep a stretch as a new sample. The original goes to the trash, where it cannot be trimmed again."""
    token = undoing.new_token()
    return Trimmed(**vars(samples.store.trim(sample_id, trim.start, trim.stop, workbench.model, token)), undo=token)
