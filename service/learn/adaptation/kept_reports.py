"""The comparisons of the page's adaptations, kept in the data folder for as long as their models are."""

import hashlib
import logging
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from frontend_dsp import KwscopeError
from frontend_dsp.text_files import read_text
from service.locations import ADAPTED_MODELS
from service.models.keyword_model import KeywordModel
from service.output_files import write_file

logger = logging.getLogger(__name__)

# Not beside the models, where a .json would be offered as one.
_FOLDER = "adaptations"
_MAX_BYTES = 10_000_000


class _Report(BaseModel):
    """The fields that the page cannot do without."""

    model_config = ConfigDict(extra="allow")

    model: str
    added: list[str]
    accuracy: list[dict[str, Any]]
    false_alarms: list[dict[str, Any]]
    thresholds: list[dict[str, Any]]
    caveats: list[str]


class _Kept(BaseModel):
    format_version: Literal[1] = 1
    made: float
    """Unix time."""
    original_sha256: str
    adapted_sha256: str
    report: _Report


def keep_report(adapted: Path, original: KeywordModel, report: dict[str, Any]) -> None:
    """`adapted` is the saved model, in a data folder."""
    kept = _Kept(
        made=adapted.stat().st_mtime,
        original_sha256=original.digest,
        adapted_sha256=_digest(adapted),
        report=_Report.model_validate(report),
    )
    write_file(adapted.parents[1] / _FOLDER / f"{adapted.name}.json", kept.model_dump_json(indent=2).encode() + b"\n")


def kept_reports(data: Path, running: KeywordModel) -> list[dict[str, Any]]:
    """Newest first, each with which of its two models `runs`. That goes by content, since a name can be reused."""
    reports, digest = [], running.digest
    for path in (data / _FOLDER).glob("*.json"):
        adapted = data / ADAPTED_MODELS / path.stem
        try:
            kept = _Kept.model_validate_json(read_text(path, limit=_MAX_BYTES, what="comparison"))
            if not adapted.is_file() or _digest(adapted) != kept.adapted_sha256:
                continue
        except (OSError, KwscopeError, ValidationError):
            logger.warning("%s is damaged or of another version, so its comparison is not shown; remove it", path)
            continue
        runs = {kept.original_sha256: "original", kept.adapted_sha256: "adapted"}.get(digest)
        facts = {"name": adapted.name, "written": str(adapted), "made": kept.made, "runs": runs}
        reports.append(kept.report.model_dump() | facts)
    return sorted(reports, key=lambda report: report["made"], reverse=True)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
