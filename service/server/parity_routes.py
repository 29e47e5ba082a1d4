"""Routes for parity. They compare the running model with the connected board or an upload, never with a path."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response

from frontend_dsp.parity import Units, parse_dump
from frontend_dsp.parity.dumps import MAX_DUMP_BYTES
from service.audio.files import encode_wav, read_audio
from service.errors import NotFound
from service.jobs import Job, Jobs, Progress
from service.live.workbench import Workbench
from service.measure.parity import probes, sides
from service.measure.parity.comparison import Comparison, compare
from service.measure.reports.parity import parity_report
from service.models.windowed import WindowedModel, require_front_end
from service.server.dependencies import CurrentWorkbench, Runner, Upload, board_turn
from service.server.playable import WAV_ANSWER

router = APIRouter(prefix="/api/parity", tags=["parity"])

_KIND = "parity"
_LONGEST_AUDIO_SECONDS = 60
_Outcome = tuple[str, Comparison]
"""With the digest of the model that was compared."""
Name = Annotated[str, Query(max_length=255)]


@dataclass(frozen=True)
class DumpOptions:
    """As the flags of `kwscope parity`."""

    name: Name = "dump"
    audio_name: Name = ""
    key: Name = ""
    raw_type: Name = ""
    dtype: Name = ""
    q: Annotated[int | None, Query(ge=-31, le=31)] = None
    offset: Annotated[int | None, Query(ge=-(2**31), le=2**31)] = None

    @property
    def units(self) -> Units | None:
        return None if self.q is None and self.offset is None else Units(2.0 ** (self.q or 0), self.offset or 0)


@router.post("/board", status_code=202, dependencies=[Depends(board_turn)])
def compare_with_board(workbench: CurrentWorkbench, jobs: Runner) -> dict[str, Any]:
    """Send the probes to the connected board, whose live stream pauses meanwhile, and start the diagnosis."""
    if (board := workbench.board) is None:
        raise HTTPException(409, "no board is connected; connect one on the Live page, or drop a dump here")
    jobs.check_free(_KIND)
    spec = require_front_end(workbench.model, _KIND).spec
    clips = probes.probe_clips(spec.frontend.sample_rate, spec.clip_samples)
    return _start(workbench, jobs, _compare_side, sides.board_side(board.connection, spec.frontend, clips))


@router.post("/dump", status_code=202)
def compare_with_dump(
    body: Upload,
    workbench: CurrentWorkbench,
    jobs: Runner,
    options: Annotated[DumpOptions, Depends()],
    audio_bytes: Annotated[int, Query(ge=0)] = 0,
) -> dict[str, Any]:
    """The body is `audio_bytes` of an audio file, then the dump. Without audio, the dump is of the probe."""
    if not 0 < len(body) - audio_bytes <= MAX_DUMP_BYTES:
        raise HTTPException(
            400, f"the dump must hold from 1 byte to {MAX_DUMP_BYTES // 10**6} MB; is it the right file?"
        )
    return _start(workbench, jobs, _compare_dump, body[:audio_bytes], body[audio_bytes:], options)


@router.get("")
def read_parity(jobs: Runner) -> dict[str, Any]:
    """The latest `job`, and once it is done its `result`, as the command's JSON, and `pictures`."""
    job = jobs.latest(_KIND)
    answer = {"job": job.snapshot() if job else None, "result": None, "pictures": None, "has_config": False}
    answer["model_digest"] = None
    if job and answer["job"]["state"] == "done":  # type: ignore[index]
        answer["model_digest"], done = job.result
        answer |= {"result": done.result, "pictures": done.pictures, "has_config": done.config_file is not None}
    return answer


@router.delete("", status_code=204)
def cancel_parity(jobs: Runner) -> None:
    if job := jobs.latest(_KIND):
        job.cancel()


@router.get("/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def download_report(jobs: Runner) -> Response:
    return _download(parity_report(_latest(jobs)), "text/html", "parity.html")


@router.get("/config")
def download_config(jobs: Runner) -> Response:
    """The config that reproduces the other side."""
    if (config := _latest(jobs).config_file) is None:
        raise NotFound("no config reproduces the other side of the last comparison")
    return _download(config, "application/json", "MfccConfig.json")


@router.get("/probe", response_class=Response, responses=WAV_ANSWER)
def download_probe(workbench: CurrentWorkbench) -> Response:
    """A clip for a board without the link to make a dump of."""
    model = workbench.model
    probe = probes.dump_probe(model.sample_rate, model.spec.clip_samples)
    return _download(encode_wav(probe, model.sample_rate), "audio/wav", "probe.wav")


def _start(workbench: Workbench, jobs: Jobs, work: Any, *arguments: Any) -> dict[str, Any]:
    def publish(job: Job) -> None:
        workbench.hub.publish({"type": "job", **job.snapshot()})

    model = require_front_end(workbench.model, _KIND)
    return jobs.start(_KIND, work, model, *arguments, on_change=publish).snapshot()


def _latest(jobs: Jobs) -> Comparison:
    job = jobs.latest(_KIND)
    if job is None or job.state != "done":
        raise NotFound("there is no finished comparison; run one first")
    done: Comparison = job.result[1]
    return done


def _download(data: bytes, media_type: str, name: str) -> Response:
    return Response(data, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _compare_side(progress: Progress, model: WindowedModel, side: sides.Side) -> _Outcome:
    progress(None, "Looking for the cause")
    return model.digest, compare(model.spec.frontend, side, model)


def _compare_dump(
    progress: Progress, model: WindowedModel, audio: bytes, data: bytes, options: DumpOptions
) -> _Outcome:
    progress(None, "Reading the dump")
    spec = model.spec
    rate = spec.frontend.sample_rate
    if options.dtype:
        spec.frontend.replace(dtype=options.dtype)  # It refuses one that does not exist.
    audio_name, warnings = options.audio_name or "the audio", list[str]()
    if audio:
        heard = read_audio(audio, rate, first_seconds=_LONGEST_AUDIO_SECONDS, name=audio_name, warnings=warnings)
    else:
        heard, audio_name = probes.dump_probe(rate, spec.clip_samples), "the probe"
    expected = sides.expected_size(spec.frontend, heard)
    dump = parse_dump(
        data,
        options.name,
        key=options.key or None,
        raw_type=options.raw_type or None,
        audio_name=PurePath(options.audio_name).stem,
        expected_size=expected,
    )
    side = sides.dump_side(options.name, heard, dump, options.units)
    side = replace(
        side,
        arithmetic={"dtype": options.dtype} if options.dtype else {},
        notes=(f"The dump is taken to be of {audio_name}.", *side.notes),
        warnings=(*(f"{warning}." for warning in warnings), *side.warnings),
    )
    return _compare_side(progress, model, side)
