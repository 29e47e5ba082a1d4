"""The state of the workbench, as `GET /api/status` and the `status` message give it."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from service.live.board.status import BoardStatus
from service.live.look_back.recording import RecordingStatus
from service.live.notices import Notice
from service.models.keyword_model import KeywordModel
from service.models.spec import RoomFigures, StatefulSpec
from service.models.windowed import WindowedModel
from service.sources.source import SourceState


class SourceStatus(BaseModel):
    kind: str = Field(description="mic, browser, demo, file, board or none")
    name: str = ""
    state: SourceState
    message: str = Field(default="", description="What is wrong and how to mend it, or what to do next.")


class ModelStatus(BaseModel):
    name: str
    digest: str = Field(description="The SHA-256 of its file.")
    labels: list[str]
    keywords: list[str] = Field(description="The labels that can fire.")
    clip_seconds: float
    hop_seconds: float
    frames: int | None = Field(description="Null for a model that takes no window of features.")
    step_frames: int | None = Field(description="The frames of one call, for a network that keeps state.")
    frontend: dict[str, Any] = Field(description="Empty for such a model.")
    frontend_summary: str
    provider: str
    default_thresholds: dict[str, float]
    speech_peak_db: float | None = Field(description="The usual peak of a training clip, where known.")
    rooms: RoomFigures | None = Field(description="What `calibrate --rooms` measured, if the model's file has it.")
    notes: list[str]

    @classmethod
    def of(cls, model: KeywordModel) -> "ModelStatus":
        spec, frames, frontend = model.spec, None, {}
        if isinstance(model, WindowedModel):
            frames, frontend = model.spec.frames, model.spec.frontend.to_dict()
        return cls(
            name=model.name,
            digest=model.digest,
            labels=list(spec.labels),
            keywords=spec.keywords,
            clip_seconds=spec.clip_samples / model.sample_rate,
            hop_seconds=spec.hop_samples / model.sample_rate,
            frames=frames,
            step_frames=spec.step_frames if isinstance(spec, StatefulSpec) else None,
            frontend={name: value for name, value in frontend.items() if not name.endswith("_matrix")},
            frontend_summary=spec.frontend_summary,
            provider=model.provider,
            default_thresholds={label: spec.detector.threshold_of(label) for label in spec.keywords},
            speech_peak_db=spec.speech_peak_db,
            rooms=spec.rooms,
            notes=list(spec.notes),
        )


class Status(BaseModel):
    type: Literal["status"] = "status"
    ready: bool = True
    version: str
    run: str = Field(description="Differs each time that the server is started.")
    source: SourceStatus
    source_stream: str | None = Field(description="The source's stream, also once that has ended.")
    source_is_default: bool = Field(description="Neither --source nor any page has chosen one since the start.")
    file: str | None = Field(description="The file that the source `file` plays, if there is one.")
    stream: str | None = Field(description="The stream that plots and meter messages follow.")
    stream_kind: str | None = Field(description="That stream's: the source's kind, or client for a script.")
    streams: list[str]
    lost_ms: int = Field(description="Audio that the followed stream has lost.")
    earlier_detections: int = Field(description="Those up to this id came before the present source and model.")
    model: ModelStatus
    board: BoardStatus | None
    fallback: bool = Field(description="The host's microphone and model stand in for what ran before.")
    gain_db: float
    thresholds: dict[str, float]
    data_folder: str
    recording: RecordingStatus | None = Field(description="Of `serve --record`.")
    notices: list[Notice] = Field(description="Saved choices that are not in force, and a model's changed file.")
