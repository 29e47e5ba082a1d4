"""Routes that adapt the running model to the collected samples. `PUT /api/model` switches to the result, and back."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from service.errors import NotFound
from service.jobs import Job
from service.learn.adaptation import collected
from service.learn.adaptation.adapting import Options, adapted_from
from service.learn.adaptation.exports import layer_header, plain_onnx
from service.learn.adaptation.kept_reports import kept_reports
from service.learn.adaptation.running import Request, adapt_into_data_folder
from service.locations import SHIPPED_MODEL
from service.models.model import load_model, require_graph
from service.server.dependencies import CurrentWorkbench, Runner
from service.server.live_routes import Change
from service.server.sample_routes import Samples

router = APIRouter(prefix="/api/adapt", tags=["adapt"])

_KIND = "adapt"


class Wish(Change):
    add: list[str] = Field(default=[], max_length=50, description="Labels of samples to learn as new keywords.")
    snr_db: Annotated[float, Field(ge=-20, le=60)] | None = Field(default=0, description="Null leaves the noise out.")
    bias: bool = Field(default=True, description="False gives a layer of ODDA's shape.")


@router.post("", status_code=202)
def start_adapting(wish: Wish, workbench: CurrentWorkbench, samples: Samples, jobs: Runner) -> dict[str, Any]:
    """Adapt the running model to the collected samples, as a job."""

    def publish(job: Job) -> None:
        workbench.hub.publish({"type": "job", **job.snapshot()})

    model = require_graph(workbench.model, "adaptation")
    collected.samples_in(samples.store.root)  # Refused now, rather than as a failed job.
    options = Options(wish.snr_db or 0, bias=wish.bias)
    request = Request(
        samples.store.root, new_words=wish.add, noise=[] if wish.snr_db is None else None, options=options
    )
    return jobs.start(_KIND, adapt_into_data_folder, model, request, on_change=publish).snapshot()


@router.get("")
def read_adaptation(workbench: CurrentWorkbench, jobs: Runner) -> dict[str, Any]:
    """The latest `job`, and once it is done its `result`: the command's JSON, with the new model's `name`.

    `results` has those of earlier runs too, newest first; before any job, `result` is the first of them.
    `adapted_from` names the running model's original, if it has one.
    """
    job, model = jobs.latest(_KIND), workbench.model
    snapshot = job.snapshot() if job else None
    results = kept_reports(workbench.data_folder, model)
    result = next(iter(results), None)
    if job and snapshot:
        result = job.result if snapshot["state"] == "done" else None
    original = adapted_from(model) or (SHIPPED_MODEL.name if model.spec.phrases else None)
    return {"job": snapshot, "result": result, "results": results, "adapted_from": original}


@router.delete("", status_code=204)
def cancel_adapting(jobs: Runner) -> None:
    if job := jobs.latest(_KIND):
        job.cancel()


@router.get("/{form}", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
def download_adapted(
    form: Literal["model", "plain", "layer"], workbench: CurrentWorkbench, jobs: Runner, name: str | None = None
) -> Response:
    """The latest result, or the one with that `name`: self-describing, as plain ONNX, or its last layer as C."""
    known = read_adaptation(workbench, jobs)
    result = known["result"] if name is None else next((one for one in known["results"] if one["name"] == name), None)
    if result is None:
        raise NotFound("there is no such finished adaptation; run one first")
    model = load_model(Path(result["written"]))
    data = {"model": model.data, "plain": plain_onnx(model), "layer": layer_header(model)}[form]
    file = {"model": "adapted.onnx", "plain": "adapted_plain.onnx", "layer": "adapted_layer.h"}[form]
    headers = {"Content-Disposition": f'attachment; filename="{file}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)
