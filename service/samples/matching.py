"""Giving each file of an import what the manifests say of it, even if it has been converted or moved since."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from service.models.labels import is_keyword
from service.samples import manifests
from service.samples.archive import Readers
from service.samples.manifests import Facts, path_key
from service.samples.names import name_key, portable
from service.samples.pulp import WAV_FOLDER
from service.samples.sample import SPLITS
from service.wording import counted


class MatchedFacts:
    def __init__(self, readers: Readers, paths: Sequence[PurePosixPath]) -> None:
        self.roots = [path.parent.parts for path in readers if path.name.lower() in manifests.LISTS]
        """The folders that have list files."""
        self._spare_rows = manifests.read_manifests(readers)
        self._facts = {path: said for path in paths if (said := self._spare_rows.pop(path_key(path), None))}
        by_stem = {_stem(key): key for key in self._spare_rows}
        for path in (path for path in paths if path not in self._facts):
            if key := by_stem.pop(_stem(path_key(path)), None):
                self._facts[path] = self._spare_rows.pop(key)
        self._by_digest = {said["digest"]: key for key, said in self._spare_rows.items() if "digest" in said}
        self._let_tables_label()
        self._defaults: Facts = {}
        self._listed: dict[PurePosixPath, str] = {}
        self._spare_entries, self._spare_entry = 0, ""
        self._match_lists(readers, paths)

    def of(self, path: PurePosixPath, digest: str | None = None) -> Facts:
        """A row whose own file is gone goes to the first file with its audio."""
        if digest and path not in self._facts and (key := self._by_digest.pop(digest, None)):
            self._facts[path] = {name: cell for name, cell in self._spare_rows.pop(key).items() if name != "label"}
        listed = {"split": self._listed[path]} if path in self._listed else {}
        return self._defaults | self._facts.get(path, {}) | listed

    def warnings(self) -> list[str]:
        count, example = len(self._spare_rows) + self._spare_entries, next(iter(self._spare_rows), self._spare_entry)
        absent = counted(count, "file that is", "files that are")
        return [f"the lists or tables name {absent} not there, such as {example:.200}"] * bool(count)

    def _let_tables_label(self) -> None:
        """Another program's column may hold class numbers, so it counts only where the folders cannot be the labels."""
        in_folder: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
        labelled = {path: said for path, said in self._facts.items() if "table_label" in said}
        for path, said in labelled.items():
            in_folder[path.parent].add(name_key(said["table_label"]))
        for path, said in labelled.items():
            if manifests.is_exported(said) or len(in_folder[path.parent]) > 1 or not path.parent.name:
                said.setdefault("label", said["table_label"])
            if manifests.is_exported(said) and (exported := _label_before_an_edit(said)):
                said["table_label"] = exported

    def _match_lists(self, readers: Readers, paths: Sequence[PurePosixPath]) -> None:
        exact, alike = {path_key(path): path for path in paths}, defaultdict(list)
        for key, path in exact.items():
            alike[_stem(key)].append(path)
        for folder, entry, split in manifests.list_entries(readers):
            self._defaults = {"unlisted_split": "training"}
            # A list that was made elsewhere may have more folders in front.
            key, short = (path_key(f"{folder}/{name}") for name in (entry, "/".join(entry.split("/")[-2:])))
            if matches := [exact[key]] if key in exact else alike.get(_stem(key)) or alike.get(_stem(short)):
                self._listed |= dict.fromkeys(matches, split)
            elif key not in self._spare_rows:
                self._spare_entries, self._spare_entry = self._spare_entries + 1, self._spare_entry or key


def _label_before_an_edit(said: Facts) -> str | None:
    """The row's other facts are of the label that named its folder. Some formats have folders that name none."""
    folder, slash, _ = said.get("path", "").partition("/")
    is_label = slash and is_keyword(folder) and folder not in (*SPLITS, WAV_FOLDER)
    return folder if is_label and name_key(folder) != name_key(portable(said["table_label"])) else None


def _stem(key: str) -> str:
    stem, _, suffix = key.rpartition(".")
    return stem if stem and "/" not in suffix else key
