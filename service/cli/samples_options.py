"""What the `samples` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

from frontend_dsp import KwscopeError
from service.cli.terminal import warn
from service.locations import data_folder

if TYPE_CHECKING:
    from service.samples.sample import Sample
    from service.samples.store import SampleStore


def open_store(data: Path | None, *, must_write: bool, tell_losses: bool = True) -> "SampleStore":
    """With what was changed by hand picked up."""
    from service.samples.notices import losses
    from service.samples.store import SampleStore

    folder = data_folder(data)
    if folder.is_file():
        raise KwscopeError(f"{folder} is a file; --data takes the folder that holds samples/")
    store = SampleStore(folder)
    if must_write:
        store.scan()
    elif problem := store.scan_if_writable():
        warn(f"the catalogue may be out of date: {problem}")
    for loss in losses(store) if tell_losses else ():
        warn(loss)
    return store


def describe(sample: "Sample") -> str:
    """Its quality, in words."""
    from service.samples.sample import LONG_LABELS

    notes = [
        f'model hears "{sample.heard}"' if flag == "model_disagrees" else flag.replace("_", " ")
        for flag in sample.flags
    ]
    notes += ["label guessed"] * sample.is_label_guessed + ["file missing"] * sample.missing
    notes += ["model-labelled"] * (sample.labelled_by == "model")
    is_unheard = sample.heard is None and sample.label not in LONG_LABELS and not sample.missing
    return ", ".join((notes or ["good"]) + ["model not asked"] * is_unheard)
