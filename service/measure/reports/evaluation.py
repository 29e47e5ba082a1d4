"""The report of `kwscope evaluate`."""

from pathlib import Path
from typing import Any

from service.audio.files import encode_wav, read_audio
from service.measure.reports.rendering import data_url, render
from service.models.keyword_model import KeywordModel


def evaluation_report(result: dict[str, Any], model: KeywordModel) -> bytes:
    """`result` is the command's JSON. The worst clips are embedded, so that they can be heard anywhere."""
    rate, length = model.sample_rate, model.spec.clip_samples
    heard = [read_audio(Path(clip["path"]), rate, first_seconds=length / rate)[:length] for clip in result["worst"]]
    recordings = [data_url("audio/wav", encode_wav(samples, rate)) for samples in heard]
    return render("evaluation.html", **result, frontend=model.spec.frontend_summary, recordings=recordings)
