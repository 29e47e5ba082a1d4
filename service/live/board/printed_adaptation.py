"""The progress of ODDA's on-device adaptation, from the lines that it prints."""

import re
from typing import Literal

from pydantic import BaseModel, Field

Phase = Literal["noise", "before", "training", "after", "done"]

_NUMBER = r"(-?\d{1,40}(?:\.\d{1,40})?)"
_BANNERS: dict[Phase, re.Pattern[str]] = {
    "noise": re.compile(r"Button pressed, \w+ noise"),
    "training": re.compile(r"Finished pre-ODDA evaluation"),
    "before": re.compile(r"Pre-ODDA evaluation"),
    "after": re.compile(r"Post-ODDA evaluation"),
}
_EPOCH = re.compile(r"^\s*Epoch (\d{1,6})\s*$")
_PROMPT = re.compile(r"- Pronounce (\S{1,64}) -")
_LOSS = re.compile(rf"\b(?:EVALUATE|CE) loss: {_NUMBER}")
_LOSS_SUMMARY = re.compile(rf"(?:reduced loss by \S+|Loss increased) from {_NUMBER} to {_NUMBER}")
_ACCURACY_SUMMARY = re.compile(rf"(?:increased accuracy by \S+|Accuracy decreased) from {_NUMBER}%? to {_NUMBER}")


class Scoring(BaseModel):
    utterances: int = 0
    loss: float | None = Field(default=None, description="Summed over the utterances, as the firmware does.")
    accuracy: float | None = Field(default=None, description="In percent, where the firmware prints it.")


class Adaptation(BaseModel):
    phase: Phase
    prompt: str = Field(default="", description="The word that the firmware asks for.")
    epochs: int = Field(default=0, description="How many have begun.")
    before: Scoring = Scoring()
    after: Scoring = Scoring()


def after_line(earlier: Adaptation | None, line: str) -> Adaptation | None:
    """`earlier` itself if the line says nothing of an adaptation. Revisions print different parts of all this."""
    if phase := next((phase for phase, banner in _BANNERS.items() if banner.search(line)), None):
        is_new = earlier is None or phase in ("noise", "before") or earlier.phase == "done"
        return Adaptation(phase=phase) if earlier is None or is_new else _in_phase(earlier, phase)
    running = earlier if earlier and earlier.phase != "done" else Adaptation(phase="before")
    if match := _EPOCH.search(line):
        return _in_phase(running, "training").model_copy(update={"epochs": int(match[1]) + 1})
    if match := _PROMPT.search(line):
        return running.model_copy(update={"prompt": match[1]})
    if match := _LOSS.search(line):
        return _with_loss(running, abs(float(match[1])))
    for figure, summary in (("loss", _LOSS_SUMMARY), ("accuracy", _ACCURACY_SUMMARY)):
        if match := summary.search(line):
            ended = _in_phase(earlier or running, "done")
            setattr(ended.before, figure, float(match[1]))
            setattr(ended.after, figure, float(match[2]))
            return ended
    return earlier


def _in_phase(adaptation: Adaptation, phase: Phase) -> Adaptation:
    return adaptation.model_copy(update={"phase": phase, "prompt": ""}, deep=True)


def _with_loss(earlier: Adaptation, loss: float) -> Adaptation:
    is_after = earlier.phase in ("training", "after")
    adaptation = _in_phase(earlier, "after" if is_after else "before")
    scoring = adaptation.after if is_after else adaptation.before
    scoring.utterances, scoring.loss = scoring.utterances + 1, (scoring.loss or 0) + loss
    # Some revisions exit without a summary.
    if is_after and scoring.utterances == adaptation.before.utterances:
        adaptation.phase = "done"
    return adaptation
