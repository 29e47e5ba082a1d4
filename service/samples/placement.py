"""What a file's place in a dataset says: which of its folders is the label, and which the split.

`yes/monday/`, `ana/yes/` and `my set/yes/` all occur, so the words that are already known decide. Where nothing does,
the label is marked as a guess, or the file is refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from frontend_dsp import KwscopeError
from service.models.labels import is_keyword
from service.samples.names import MARKER, name_key
from service.samples.sample import LONG_LABELS, SPLITS

_CATEGORIES = {"train": "training", "test": "testing", "val": "validation", "valid": "validation"}
_CATEGORIES |= dict(zip(SPLITS, SPLITS, strict=True))
_DOTTED = re.compile(r"([^.]+)\.(.+\.\w+)")

Folder = tuple[str, ...]


@dataclass(frozen=True)
class Place:
    label: str | None
    name: str
    """The file's, less a label in front."""
    split: str | None
    is_guess: bool = False
    doubt: str | None = None
    """Why there is no label, though there are folders."""


def split_named(text: str) -> str | None:
    return _CATEGORIES.get(text.lower())


class Placement:
    """`vocabularies` are known words, the more trusted first. `roots` are folders that hold a list of their clips."""

    def __init__(
        self,
        paths: Sequence[PurePosixPath],
        vocabularies: Iterable[Iterable[str]],
        *,
        roots: Iterable[Folder] = (),
        outer_name: str = "",
        level: int | None = None,
    ) -> None:
        self._level = level
        self._roots = set(roots)
        self._prefixes: defaultdict[Folder, set[str | None]] = defaultdict(set)
        """Of each folder that holds clips: what stands before the first dot of Edge Impulse's names."""
        for path in paths:
            self._prefixes[path.parent.parts].add(_dotted(path)[0])
        self._parents_of_labels = {folder[:-1] for folder in self._prefixes if folder and not split_named(folder[-1])}
        folders = {folder[:n] for folder in self._prefixes for n in range(1, len(folder) + 1)}
        self._tops = {folder[:1] for folder in self._prefixes}
        names = {name_key(folder[-1]) for folder in folders if not split_named(folder[-1])}
        words = [{name_key(word) for word in vocabulary} for vocabulary in vocabularies]
        self._words = set[str]().union(*words)
        # A weaker vocabulary may hold the wrong labels of an earlier import.
        trusted = next((vocabulary for vocabulary in words if vocabulary & names), set[str]())
        self._known = {
            folder for folder in folders if name_key(folder[-1]) in (trusted & names) or not is_keyword(folder[-1])
        }
        self._above_known = {folder[:n] for folder in self._known for n in range(len(folder))}
        self._beside_known = {folder[:-1] for folder in self._known}
        self._known_are_nested = any(folder[:-1] in self._known for folder in folders)
        self._known_depths = {len(folder) for folder in self._known}
        self._outer_word = outer_name if words and name_key(outer_name) in words[0] and is_keyword(outer_name) else None

    def of(self, path: PurePosixPath) -> Place:
        folder, (prefix, rest) = path.parent.parts, _dotted(path)
        splits = [n for n in range(len(folder)) if self._is_split(folder[: n + 1])]
        split = split_named(folder[splits[-1]]) if splits else None
        candidates = [folder[: n + 1] for n in range(len(folder)) if n not in splits]
        try:
            label, is_guess = self._label(folder, candidates, prefix)
        except KwscopeError as doubt:
            return Place(None, path.name, split, doubt=str(doubt))
        has_label_in_front = label and prefix and name_key(prefix) == name_key(label)
        return Place(label, rest if has_label_in_front else path.name, split, is_guess)

    def _is_split(self, folder: Folder) -> bool:
        """`train` and `testing` may be words: then they hold plain clips, beside other labels or a list of them."""
        if not split_named(folder[-1]) or len(folder) == self._level:
            return False
        is_among_labels = folder[:-1] in self._parents_of_labels or folder[:-1] in self._roots
        is_inside_label = any(folder[:n] in self._known for n in range(1, len(folder)))
        return is_inside_label or not (is_among_labels and None in self._prefixes.get(folder, ()))

    def _label(self, folder: Folder, candidates: list[Folder], prefix: str | None) -> tuple[str | None, bool]:
        """And whether it is a guess."""
        if self._level:
            if self._level > len(folder):
                raise KwscopeError(f"it lies in no folder of level {self._level}; give another --label-level")
            return folder[self._level - 1], False
        if long_label := next((part for part in folder if name_key(part) in LONG_LABELS), None):
            return long_label, False
        if known := [one for one in candidates if one in self._known]:
            if len({name_key(one[-1]) for one in known}) > 1 or known[-1] in self._above_known:
                raise _ambiguous(folder)
            return known[0][-1], False
        candidates = [one for one in candidates if one not in self._above_known]
        if prefix and (is_guess := self._doubt_of_prefix(folder, candidates)) is not None:
            return prefix, is_guess
        return self._unfamiliar_label(folder, candidates)

    def _doubt_of_prefix(self, folder: Folder, candidates: list[Folder]) -> bool | None:
        """Whether the label in `<label>.<anything>.wav` is a guess; None where the name holds no label."""
        prefixes = self._prefixes[folder]
        if candidates and candidates[-1][:-1] in self._beside_known:
            return None
        is_in_split = bool(folder) and self._is_split(folder)
        if is_in_split or any(prefix and name_key(prefix) in self._words for prefix in prefixes):
            return False
        is_alone = len(self._prefixes) == 1 and None not in prefixes and len(prefixes) > 1
        return True if is_alone or not candidates else None

    def _unfamiliar_label(self, folder: Folder, candidates: list[Folder]) -> tuple[str | None, bool]:
        if len(beside := [one for one in candidates if one[:-1] in self._beside_known]) == 1:
            # Beside `yes/monday/`, `marvin/monday/` is plain. Beside a `yes/` of clips, it may be anything.
            return beside[0][-1], beside[0] != candidates[-1] and not self._known_are_nested
        if len(as_deep := [one for one in candidates if len(one) in self._known_depths]) == 1:
            return as_deep[0][-1], len(candidates) > 1
        if self._outer_word and not self._known and candidates:
            return self._outer_word, True
        inside = [one for one in candidates if not any(root[: len(one)] == one for root in self._roots)]
        # Zipping a folder wraps everything in its name. It may also be the one label.
        unwrapped = [one for one in inside if one == folder or {one} != self._tops]
        if len(unwrapped) > 1:
            raise _ambiguous(folder)
        is_plain = len(unwrapped) == len(inside) or len(folder) > len(candidates)
        return (unwrapped[0][-1], not is_plain) if unwrapped else (None, False)


def _dotted(path: PurePosixPath) -> tuple[str | None, str]:
    found = _DOTTED.fullmatch(path.name)
    return (found[1], found[2]) if found and MARKER not in found[1] else (None, path.name)


def _ambiguous(folder: Folder) -> KwscopeError:
    return KwscopeError(
        f"any of its folders could be the label; say which with --label-level, from 1 ({folder[0]}) to "
        f"{len(folder)} ({folder[-1]}), or give --label"
    )
