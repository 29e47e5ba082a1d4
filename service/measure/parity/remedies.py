"""The two ways out of a mismatch, change the board or retrain on its features, and the error that each leaves."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp import PRESETS, FrontEnd, FrontEndConfig
from frontend_dsp.arrays import Float32, fit_length
from frontend_dsp.export.sdk_config import CONFIG_FILE, export_for_sdk
from frontend_dsp.number_formats import before_byte_cast, including_byte_cast
from frontend_dsp.parity.evidence import clips_at, rms, snr_db
from service.measure.parity.cost import BoardInput, demo_windows
from service.models.windowed import WindowedModel

TRAINING_FILE = "board-features.json"
_EVERY_NTH_DEMO_WINDOW = 5


@dataclass(frozen=True)
class Remedies:
    changed_board: FrontEndConfig
    """What the board computes once it is changed."""
    summary: dict[str, Any]
    files: dict[str, bytes]
    """By name: the board's new config with its tables, and `TRAINING_FILE`."""


def remedies_for(model: WindowedModel, board: FrontEndConfig, audio: Float32) -> Remedies:
    """The board keeps its arithmetic and its bytes. Errors are those of the network's input, on `audio` and speech."""
    ours = before_byte_cast(model.spec.frontend, board.byte_cast)
    kept = {"dtype": board.dtype, "norm": board.norm, "byte_cast": board.byte_cast}
    wanted, present = export_for_sdk(ours.replace(**kept)), export_for_sdk(board)
    changed, training = wanted.computes, _training_config(board, ours.n_mfcc)

    steps = [step for step in _changes(present.set_in_c, wanted.set_in_c) if not step.startswith("frames:")]
    if (
        FrontEnd(board).frame_count(board.sample_rate * model.spec.clip_samples // model.sample_rate)
        != model.spec.frames
    ):
        steps.append(f"frames: set NFrames to {model.spec.frames}")

    speech = demo_windows(model)[::_EVERY_NTH_DEMO_WINDOW]
    clips = np.concatenate([fit_length(audio, model.spec.clip_samples), speech])
    trained_on = FrontEnd(training).batch(clips_at(clips, model.sample_rate, training.sample_rate))
    summary = {
        "change_board": {
            "set_in_c": steps,
            "not_reproducible": wanted.not_reproducible,
            **_error(model.front_end.batch(clips), BoardInput(changed, model).batch(clips)),
        },
        "retrain": _error(trained_on, BoardInput(board, model).batch(clips)),
    }
    # Stated outright, so that the file means the same when it is read under the board's preset.
    stated = json.loads(wanted.files[CONFIG_FILE]) | {key: getattr(changed, key) for key in PRESETS["odda"].settings}
    files = {**wanted.files, CONFIG_FILE: _json_file(stated), TRAINING_FILE: _json_file(training.to_dict())}
    return Remedies(changed, summary, files)


def _training_config(board: FrontEndConfig, coefficients: int) -> FrontEndConfig:
    changes = {"n_mfcc": min(coefficients, board.n_mfcc)} if board.n_dct else {}
    return including_byte_cast(board.replace(**changes))


def _changes(present: list[str], wanted: list[str]) -> list[str]:
    """Each step starts with its setting's name and a colon."""
    # Padding that no frame reads does no harm.
    settings = {"padding", *(step.partition(":")[0] for step in wanted)}
    undone = [step.replace(": ", ": no longer ", 1) for step in present if step.partition(":")[0] not in settings]
    return [step for step in wanted if step not in present] + undone


def _error(trained_on: Float32, given: Float32) -> dict[str, float]:
    frames, coefficients = map(min, trained_on.shape[1:], given.shape[1:])
    difference = trained_on[:, :frames, :coefficients] - given[:, :frames, :coefficients]
    return {"rms_error": round(rms(difference), 3), "snr_db": round(snr_db(rms(trained_on), rms(difference)), 1)}


def _json_file(settings: dict[str, Any]) -> bytes:
    return (json.dumps(settings, indent=2) + "\n").encode()


def remedy_sentences(summary: dict[str, Any]) -> tuple[str, str]:
    """What each remedy leaves, the board's first."""
    board, retrain = summary["change_board"], summary["retrain"]
    left = "That leaves an RMS error of {rms_error:.2f} in the features ({snr_db:.0f} dB)"
    if "accuracy" in board:
        effect = f", and an accuracy of {board['accuracy']:.1%}"
    else:
        effect = f", and changes {board['changed']:.1%} of predictions"
    return (
        f"{left.format(**board)}{effect}.",
        f"{left.format(**retrain)}, from the board's arithmetic alone. The accuracy is known only after training.",
    )
