"""What every export format starts from, and what it returns."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32, fit_length
from service.audio.files import encode_wav
from service.errors import NotFound
from service.samples import feature_files
from service.samples.archive import File
from service.samples.manifests import Entry, metadata_file
from service.samples.names import name_key, portable
from service.samples.sample import LONG_LABELS, Sample
from service.samples.splits import SplitBy
from service.samples.store import SampleStore

Format = Literal["speech-commands", "edge-impulse", "npz", "pulp", "odda"]
LEFT_OUT_FILE = "left_out.txt"


@dataclass(frozen=True)
class ExportOptions:
    format: Format = "speech-commands"
    split_by: SplitBy | None = None
    """By default by speaker; `pulp` goes by clip where speakers are too few."""
    merge: Path | None = None
    repeat: int = 1
    destination: Path | None = None
    """Where the files will lie, for a format that names them in full."""
    must_finish: bool = False
    """For a download, which cannot take back what it has sent: a sample that goes meanwhile is left out, and named."""


@dataclass
class Export:
    entries: list[Entry]
    files: Iterable[File]
    """Read from the disk only as they are asked for."""
    warnings: list[str] = field(default_factory=list)
    merged: int = 0

    def to_json(self) -> dict[str, Any]:
        splits = Counter(split for _, _, split in self.entries if split)
        return {"samples": len(self.entries), "splits": splits, "merged": self.merged, "warnings": self.warnings}


class Names:
    """Hands out paths that differ on every file system, with one spelling of each label."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(name_key, taken))
        self._labels = {label: label for label in LONG_LABELS}

    def label(self, sample: Sample) -> str:
        return self._labels.setdefault(name_key(sample.label), portable(sample.label))

    def free(self, stem: str) -> str:
        """`stem` with `.wav`, and a count between them if need be."""
        path, copy = f"{stem}.wav", 0
        while name_key(path) in self._taken:
            copy += 1
            path = f"{stem}_{copy}.wav"
        self._taken.add(name_key(path))
        return path


def stem_of(sample: Sample) -> str:
    return portable(sample.file_name.rpartition(".")[0])


class Contents:
    """The audio of an export's entries, read as it is asked for. What describes them is made afterwards."""

    def __init__(self, store: SampleStore, entries: list[Entry], options: ExportOptions) -> None:
        self.entries: list[Entry] = []
        """Those that have been read."""
        self._store = store
        self._planned = entries
        self._must_finish = options.must_finish
        self._left_out: list[str] = []

    def files(
        self, rate: int, length: int | None = None, on_read: Callable[[Sample, Float32], None] | None = None
    ) -> Iterator[File]:
        """Every entry as plain 16-bit mono WAV, then the boards' features and `metadata.csv`."""
        for path, sample, split in self._planned:
            with self._leaving_out(path):
                audio = self._store.audio_wherever(sample, rate)
                self.entries.append((path, sample, split))
                if on_read:
                    on_read(sample, audio)
                yield path, encode_wav(audio if length is None else fit_length(audio, length), rate)
        holders: dict[str, str] = {}
        with_features = sorted((entry for entry in self.entries if entry[1].has_board_features), key=lambda e: e[0])
        for name, part in feature_files.in_parts(with_features):
            arrays = {path: found for path, sample, _ in part if (found := self.board_features(sample)) is not None}
            holders |= dict.fromkeys(arrays, name)
            yield name, feature_files.packed(arrays)
        yield metadata_file(self.entries, holders)
        if self._left_out:
            text = "".join(["These went away while the export was being written:\n", *self._left_out])
            yield LEFT_OUT_FILE, text.encode(errors="replace")

    def board_features(self, sample: Sample) -> Float32 | None:
        with self._leaving_out(f"the board's features of {sample.path}"):
            if (found := self._store.board_features(sample)) is None:
                raise NotFound(f"sample {sample.id} went away during the export; export again")
            return found
        return None

    @contextlib.contextmanager
    def _leaving_out(self, what: str) -> Iterator[None]:
        try:
            yield
        except KwscopeError as error:
            if not self._must_finish:
                raise
            self._left_out.append(f"{what}: {error}\n")
