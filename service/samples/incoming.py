"""One file of an import as a new sample: its audio, with all that its place and the manifests say of it."""

from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from frontend_dsp import KwscopeError, resample
from frontend_dsp.arrays import Float32
from service.samples import edge_impulse, manifests, quality
from service.samples.manifests import Facts
from service.samples.names import ANONYMOUS, name_key, number_in, path_name, portable, speaker_in
from service.samples.placement import Place, split_named
from service.samples.sample import MAX_SAMPLE_SECONDS, Flag, Labeller, NewSample, Opinion, Origin
from service.samples.store import decode
from service.wording import as_text

_LABELLERS: dict[str, Labeller] = {"": "person", "person": "person", "human": "person", "model": "model"}
_MOST_LETTERS = 1000


@dataclass(frozen=True)
class ImportOptions:
    label: str | None = None
    """For every file, whatever its place."""
    speaker: str | None = None
    """For the files that name none."""
    suggest: bool = False
    """Let the model label the files that have no label."""
    device: str = ""
    label_level: int | None = None
    """Which of a file's folders is its label, from 1 for the outermost."""

    def __post_init__(self) -> None:
        for text, what in ((self.label, "label"), (self.speaker, "speaker")):
            if text is not None:
                path_name(text, what)
        if self.label and self.label_level:
            raise KwscopeError("give either --label or --label-level")


def read_audio_file(path: PurePosixPath, content: bytes, rate: int, warnings: list[str]) -> tuple[Float32, Facts]:
    """The audio at `rate`, and what the file says of itself."""
    if path.suffix.lower() not in edge_impulse.SUFFIXES:
        return decode(content, rate, name=str(path), warnings=warnings), {}
    found = edge_impulse.read_acquisition(content, path.suffix)
    if not 0 < len(found.audio) * rate // found.rate <= MAX_SAMPLE_SECONDS * rate:
        raise KwscopeError(f"it is empty, or longer than the limit of {MAX_SAMPLE_SECONDS} s for a sample")
    said = {"device": found.device, "recorded": manifests.time_cell(found.recorded) if found.recorded else ""}
    return resample(found.audio, found.rate, rate), said


def new_sample(audio: Float32, rate: int, place: Place, said: Facts, options: ImportOptions) -> NewSample:
    """`said` is what the manifests say of the file."""
    label, labelled_by = _label(place, said, options)
    speaker = said.get("speaker") or speaker_in(place.name) or options.speaker or ANONYMOUS
    if manifests.is_exported(said):  # Files that were named by hand are exported too.
        label, speaker = label and portable(label), portable(speaker)
    source, device, firmware = (_text(said.get(name, "")) for name in ("source", "device", "firmware"))
    gain_db = manifests.number_in_cell(said.get("gain_db", ""))
    flags = Flag(sum(flag for flag in Flag if str(flag.name) in said.get("flags", "").lower()))
    new = NewSample(
        audio,
        rate,
        label=label and path_name(label, "label"),
        speaker=path_name(speaker, "speaker"),
        origin=Origin(source or "import", options.device or device, firmware, gain_db),
        labelled_by=labelled_by,
        flags=flags & Flag.lost_audio,
        recorded=manifests.time_in_cell(said.get("recorded", "")),
        split=split_named(said.get("split", "")) or place.split or said.get("unlisted_split"),
        number=number_in(place.name),
    )
    if not (manifests.is_exported(said) and label and _is_as_stated(label, said)):
        return new
    new = replace(new, is_confirmed=labelled_by == "person" and Flag.model_disagrees not in flags)
    if "heard" not in said or said.get("digest") != quality.digest_of(audio):
        return new
    opinion = Opinion(_text(said["heard"]), manifests.number_in_cell(said.get("heard_score", "")))
    return replace(new, opinion=opinion, flags=flags & ~Flag.duplicate)


def _label(place: Place, said: Facts, options: ImportOptions) -> tuple[str | None, Labeller]:
    """A label is a person's only where one gave it."""
    if options.label:
        return options.label, "person"
    if "refusal" in said:
        raise KwscopeError(said["refusal"])
    is_stated = "label" in said and not options.label_level
    label = said["label"] if is_stated else place.label
    if not label:
        if not options.suggest:
            fix = "put it in a folder named for the word, or give --label or --suggest"
            raise KwscopeError((not is_stated and place.doubt) or f"it has no label; {fix}")
        return None, "model"
    if place.is_guess and not is_stated and not _is_as_stated(label, said):
        return label, "unknown"
    if manifests.is_exported(said) and "table_label" in said and not _is_as_stated(label, said):
        return label, "person"  # It was moved or edited by hand.
    return label, _LABELLERS.get(said.get("labelled_by", "").lower(), "unknown")


def _is_as_stated(label: str, said: Facts) -> bool:
    return name_key(portable(label)) == name_key(portable(said.get("table_label", "")))


def _text(cell: str) -> str:
    """JSON may carry lone surrogates, which the catalogue cannot."""
    return as_text(cell[:_MOST_LETTERS])
