"""A folder of `<label>/<clip>` files, as in Speech Commands."""

import hashlib
import logging
import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32, fit_length
from service.audio.decoding.bare import BARE_SUFFIXES, HOW_TO_STATE, stated_pcm
from service.audio.files import AUDIO_SUFFIXES, read_audio
from service.audio.split_lists import listed_splits
from service.errors import DatasetError
from service.progress import track

logger = logging.getLogger(__name__)

Split = Literal["all", "training", "validation", "testing"]
NOISE_FOLDER = "_background_noise_"
_SECONDS_OF_EACH = 10
_NOT_CLIPS = {".txt", ".md", ".csv", ".tsv", ".json", ".labels", ".db", ".ini", ".npy", ".npz", ".png", ".html"}
_NOT_CLIP_NAMES = {"readme", "license", "licence", "copying", "notice", "makefile", "icon\r"}


@dataclass(frozen=True)
class Clip:
    path: Path
    word: str


@dataclass(frozen=True)
class Unreadable:
    path: Path
    reason: str


def split_by_name(file_name: str) -> Split:
    """Speech Commands' rule: a hash of the speaker, so that no speaker is in two splits."""
    speaker = file_name.split("_nohash_")[0].encode("utf-8", "surrogateescape")
    digest = int(hashlib.sha1(speaker, usedforsecurity=False).hexdigest(), 16)
    percent = digest % 2**27 * 100 / (2**27 - 1)
    return "validation" if percent < 10 else "testing" if percent < 20 else "training"


def list_clips(root: Path, split: Split = "all") -> list[Clip]:
    """The clips of `split`, in a fixed order. List files, where the folder has them, win over the hash."""
    top = _entries(root)
    entries = [
        path
        for folder in top
        if folder.is_dir() and folder.name not in (NOISE_FOLDER, "__MACOSX") and not _leads_back(folder)
        for path in _entries(folder)
    ]
    # An unfamiliar file is tried, so that it is reported rather than passed over.
    clips = [Clip(path, path.parent.name) for path in entries if _may_be_clip(path)]
    if not clips:
        hint = f"; try {root / 'samples'}" if (root / "samples").is_dir() else ""
        raise DatasetError(
            f"{root} holds no clips; a dataset is a folder of <label>/<clip>.wav, such as yes/001.wav{hint}"
        )
    subfolders = [path for path in entries if not path.suffix and path.is_dir() and not _leads_back(path)]
    if nested := [path for path in subfolders if list_recordings(path)]:
        logger.warning("audio in subfolders such as %r is not used; move it up into its label's folder", str(nested[0]))
    if split == "all":
        return clips
    names = [f"{clip.word}/{clip.path.name}" for clip in clips]
    listed = listed_splits([path for path in top if path.is_file()], names)
    chosen = [
        clip
        for clip, name in zip(clips, names, strict=True)
        if split == (split_by_name(clip.path.name) if listed is None else listed.get(name, "training"))
    ]
    if not chosen and listed is not None:
        raise DatasetError(
            f"by its list files, none of the {len(clips)} clips in {root} is in the {split} split; "
            "mend the lists, or use --split all"
        )
    if not chosen:
        raise DatasetError(
            f"none of the {len(clips)} clips in {root} is in the {split} split, which follows from the speaker's part "
            "of each file name; add speakers, or use --split all"
        )
    return chosen


def _may_be_clip(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() not in _NOT_CLIPS
    return path.name.lower() not in _NOT_CLIP_NAMES and not path.is_dir()


def draw_clips(clips: Sequence[Clip], most: int, seed: int) -> list[Clip]:
    """At most `most`, drawn at random and kept in order."""
    return [clips[index] for index in sorted(random.Random(seed).sample(range(len(clips)), min(most, len(clips))))]


def read_clips(
    clips: Sequence[Clip], rate: int, length: int, unreadable: list[Unreadable]
) -> Iterator[tuple[Clip, Float32]]:
    """Each clip as `length` samples: its start, then silence. Failures are added to `unreadable`."""
    for clip in track(clips, "Reading clips"):
        try:
            yield clip, read_clip(clip.path, rate, length)
        except AudioError as error:
            unreadable.append(Unreadable(clip.path, str(error)))


def read_clip(path: Path, rate: int, length: int) -> Float32:
    return fit_length(read_audio(path, rate, first_seconds=length / rate), length)


def list_recordings(folder: Path) -> list[Path]:
    """Every audio file at any depth of `folder`, once, however many links lead to it."""
    return _recordings_in(folder, set())


def find_recordings(places: Sequence[Path]) -> list[Path]:
    """The audio files that `places` name, each once: a place is a file, or a folder that must hold some."""
    recordings: dict[str, Path] = {}
    for place in places:
        found = [place] if place.is_file() else list_recordings(place)
        if not found:
            raise DatasetError(f"{place} holds no audio files; give a recording, or a folder of them")
        for path in found:
            recordings.setdefault(os.path.realpath(path), path)
    return list(recordings.values())


def read_some_of_each(places: Sequence[Path], rate: int, seconds: float, unreadable: list[Unreadable]) -> list[Float32]:
    """The starts of recordings of noise or talk, `seconds` in all at most. It raises only if none can be used."""
    paths = find_recordings(places)
    paths = paths[:: -(-len(paths) // max(1, int(seconds // _SECONDS_OF_EACH))) or 1]
    recordings = []
    for path in paths:
        try:
            samples = read_audio(path, rate, first_seconds=seconds / len(paths))
            if len(samples) < rate // 2 or not np.ptp(samples):
                raise AudioError(f"{path} is silent or too short; record 10 s or more")
            recordings.append(samples)
        except AudioError as error:
            unreadable.append(Unreadable(path, str(error)))
    if paths and not recordings:
        raise DatasetError(unreadable[-1].reason)
    return recordings


def _recordings_in(folder: Path, seen: set[str]) -> list[Path]:
    recordings, bare = [], []
    for path in _entries(folder):
        if (target := os.path.realpath(path)) in seen:
            continue
        if path.is_dir():
            if not _leads_back(path):
                seen.add(target)
                recordings += _recordings_in(path, seen)
        elif (suffix := path.suffix.lower()) in AUDIO_SUFFIXES or (suffix in BARE_SUFFIXES and stated_pcm()):
            seen.add(target)
            recordings.append(path)
        elif suffix in BARE_SUFFIXES:
            bare.append(path)
    if bare:
        logger.warning("bare PCM such as %s is not used; %s", bare[0], HOW_TO_STATE)
    return recordings


def _leads_back(folder: Path) -> bool:
    """Whether it is a link to a folder on the way to it, or to one that holds such a folder."""
    if (target := folder.resolve()) == folder.parent.resolve() / folder.name:
        return False
    return any(parent.resolve().is_relative_to(target) for parent in Path(os.path.abspath(folder)).parents)  # noqa: PTH100


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise DatasetError(f"cannot read the folder {folder}: {error.strerror}; check the path") from error
