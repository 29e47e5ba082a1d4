"""A new sample's way in: judged and written as a draft with no lock held, then given its name and its row."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection, Row

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32, as_samples, to_int16
from service.audio.dataset import split_by_name
from service.audio.files import encode_wav
from service.models.keyword_model import KeywordModel
from service.output_files import written_draft
from service.samples import catalogue, layout, missing, quality
from service.samples.catalogue import Columns
from service.samples.changes import Change
from service.samples.names import name_key, path_name
from service.samples.sample import LONG_LABELS, Flag, NewSample


@dataclass(frozen=True)
class Draft:
    path: Path
    new: NewSample
    label: str
    columns: Columns


@contextlib.contextmanager
def drafted(root: Path, new: NewSample, model: KeywordModel | None) -> Iterator[Draft]:
    new = replace(new, speaker=path_name(new.speaker, "speaker"))
    audio = as_samples(to_int16(new.audio))
    label, columns = judge(new, audio, model)
    (root / layout.DRAFTS).mkdir(parents=True, exist_ok=True)
    with written_draft(root / layout.DRAFTS, encode_wav(audio, new.rate)) as path:
        yield Draft(path, new, label, columns)


def judge(new: NewSample, audio: Float32, model: KeywordModel | None) -> tuple[str, Columns]:
    """Its label, and every column that does not follow from its place."""
    label = None if new.label is None else path_name(new.label, "label")
    is_asked = not new.opinion and (label is None or name_key(label) not in LONG_LABELS)
    opinion = quality.ask_model(model, audio, new.rate) if model and is_asked else new.opinion
    if label is None:
        if opinion is None:
            raise KwscopeError("the sample has no label; give one")
        label, new = path_name(opinion.label, "model's label"), replace(new, labelled_by="model")
    measures = quality.measure(audio, new.rate)
    measures = replace(measures, faults=measures.faults | new.flags & ~Flag.model_disagrees)
    flags = quality.faults_that_matter(measures.faults, name_key(label))
    if new.opinion:
        flags |= new.flags & Flag.model_disagrees
    elif model and opinion and not new.is_confirmed:
        flags |= quality.disagreement(model, opinion, label)
    return label, {
        **catalogue.measure_columns(measures),
        **catalogue.opinion_columns(opinion),
        **vars(new.origin),
        "flags": int(flags),
        "labelled_by": new.labelled_by,
        # An export states microseconds.
        "recorded": round(time.time(), 6) if new.recorded is None else new.recorded,
    }


def enter(change: Change, draft: Draft, model: KeywordModel | None) -> int:
    """Returns its id. The very audio of a missing sample, under its label and speaker, brings that one back."""
    new, connection = draft.new, change.connection
    label, speaker = change.spelling(draft.label, spellings(model)), catalogue.speaker_spelling(connection, new.speaker)
    lost = _missing_twin(connection, draft.columns["digest"], label, speaker)
    place = change.place(draft.path, label, speaker, lost["number"] if lost else new.number)
    if lost:
        catalogue.vacate(connection, place)
        missing.bring_back(connection, lost, place)
        return lost["id"]
    sample_id = catalogue.insert(
        connection, draft.columns | place | {"split": new.split or split_by_name(place["name"])}
    )
    if new.board_features is not None:
        catalogue.store_board_features(connection, sample_id, new.board_features)
    return sample_id


def spellings(model: KeywordModel | None) -> tuple[str, ...]:
    """Those of the model's labels that can name a folder."""
    found = []
    for label in model.spec.labels if model else ():
        with contextlib.suppress(KwscopeError):
            found.append(path_name(label, "label"))
    return tuple(found)


def _missing_twin(connection: Connection, digest: str, label: str, speaker: str) -> Row | None:
    wanted = (name_key(label), name_key(speaker), 0)
    rows = missing.with_audio(connection, digest)
    return next((row for row in rows if (row["label_key"], row["speaker_key"], row["deleted"]) == wanted), None)
