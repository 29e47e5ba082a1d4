"""Where sample files lie in a data folder, and steps that a crash cannot leave half done."""

import os
from pathlib import Path

from service.output_files import patiently, written_draft
from service.samples.sample import TALK
from service.wording import as_text

SAMPLES = "samples"
# These lie beside `samples`, where no dataset loader takes their files for clips.
TALK_FOLDER = "talk"
TRASH = "trash"
DRAFTS = "drafts"


def folder_of(label: str, *, deleted: bool = False) -> str:
    """Below the data folder."""
    return f"{TRASH}/{label}" if deleted else TALK_FOLDER if label == TALK else f"{SAMPLES}/{label}"


def label_of(folder: str) -> str:
    return TALK if folder == TALK_FOLDER else folder.partition("/")[2]


def is_trash(folder: str) -> bool:
    return folder.startswith(f"{TRASH}/")


def labels_in(parent: Path) -> list[str]:
    try:
        with os.scandir(parent) as entries:
            names = [entry.name for entry in entries if entry.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name for name in names if is_listed(name) and name != "__MACOSX")


def is_listed(name: str) -> bool:
    """Not hidden, and not bytes that are no text."""
    return not name.startswith(".") and name == as_text(name)


def all_folders(root: Path) -> list[str]:
    folders = [f"{parent}/{label}" for parent in (SAMPLES, TRASH) for label in labels_in(root / parent)]
    return folders + [TALK_FOLDER] * (root / TALK_FOLDER).is_dir()


def has_stored_samples(root: Path) -> bool:
    """Whether kwscope has worked in the folder, rather than only a person who put files there."""
    return (root / TRASH).is_dir() or ((root / DRAFTS).is_dir() and bool(all_folders(root) or broken_link(root)))


def broken_link(root: Path, folder: str = SAMPLES) -> Path | None:
    """The part of `folder` that is a link to a place that is away."""
    paths = (root / folder, (root / folder).parent, root)
    return next((path for path in paths if path.is_symlink() and not path.exists()), None)


def is_empty(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return next(entries, None) is None


def stamp_of(folder: Path) -> int | None:
    """Changes when a file is added to the folder, renamed or removed."""
    try:
        return folder.stat().st_mtime_ns
    except (FileNotFoundError, NotADirectoryError):
        return None


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name. Raises FileExistsError rather than replace another."""
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # FAT has no hard links, and the folder may be on another disk.
        _copy(draft, path)


def move(source: Path, path: Path) -> None:
    """The caller holds the catalogue's lock, so no other writer can take the name meanwhile."""
    if os.path.lexists(path):
        raise FileExistsError(path)
    if source.parent.stat().st_dev == path.parent.stat().st_dev:
        patiently(lambda: source.rename(path))
        return
    _copy(source, path)
    try:
        sync_folder(path.parent)
        patiently(source.unlink)
    except OSError:
        path.unlink()
        raise


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and NTFS journals its entries.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy(source: Path, path: Path) -> None:
    with written_draft(path.parent, source.read_bytes()) as draft:
        move(draft, path)
