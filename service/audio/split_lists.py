"""A dataset's `validation_list.txt` and `testing_list.txt`."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import BinaryIO, Literal

from frontend_dsp.config.keys import quote
from frontend_dsp.text_files import opened_within, text_lines
from service.audio.decoding.bare import BARE_SUFFIXES
from service.audio.files import AUDIO_SUFFIXES

logger = logging.getLogger(__name__)

ListedSplit = Literal["validation", "testing"]
_SPLITS: tuple[ListedSplit, ...] = ("validation", "testing")
_SUFFIXES = AUDIO_SUFFIXES | BARE_SUFFIXES
_MAX_LIST_BYTES = 100_000_000
_LONGEST_LINE = 10_000


def listed_splits(files: Sequence[Path], names: Sequence[str]) -> dict[str, ListedSplit] | None:
    """The split of each of `names` (`<label>/<clip>`) that a list among `files` holds. None if there are no entries.

    An entry that names no clip exactly stands for the same name in another letter case or with another audio suffix.
    """
    lists = [(split, path) for split in _SPLITS for path in files if path.name.lower() == f"{split}_list.txt"]
    if not lists:
        return None
    exact, alike = set(names), defaultdict(list)
    for name in names:
        alike[_likeness(name)].append(name)
    listed: dict[str, ListedSplit] = {}
    has_entries = False
    for split, path in lists:
        n_entries, n_unmatched, example = 0, 0, ""
        for entry in _entries(path):
            n_entries += 1
            if matches := [entry] if entry in exact else alike.get(_likeness(entry)):
                listed.update(dict.fromkeys(matches, split))
            else:
                n_unmatched, example = n_unmatched + 1, example or entry
        if n_unmatched:
            logger.warning(
                f"{n_unmatched:,} of the {n_entries:,} entries in {path} match no clip, such as {quote(example)}; "
                "if those clips were renamed or moved, they count as training until the list is mended"
            )
        has_entries |= bool(n_entries)
    return listed if has_entries else None


def entries_of(file: BinaryIO, path: PurePath) -> Iterator[str]:
    """The paths in a list file, with forward slashes."""
    for line in text_lines(file, f"the list file {path}", longest=_LONGEST_LINE):
        if entry := line.strip().strip('",;'):
            yield entry.replace("\\", "/")


def _entries(path: Path) -> Iterator[str]:
    with opened_within(path, limit=_MAX_LIST_BYTES, what="list file") as file:
        for entry in entries_of(file, path):
            yield "/".join(entry.split("/")[-2:])


def _likeness(name: str) -> str:
    folded = unicodedata.normalize("NFC", name).casefold()
    stem, dot, suffix = folded.rpartition(".")
    return stem if dot + suffix in _SUFFIXES else folded
