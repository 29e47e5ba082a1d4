"""What a user must be told of the samples, in the same words on the page and in a terminal."""

import time

from service.samples.sample import Selection
from service.samples.store import SampleStore

_REBUILD_SHOWN_SECONDS = 86_400


def losses(store: SampleStore, *, scanning: bool = False) -> list[str]:
    """Of a rebuilt catalogue, and of missing files. Until a scan ends, a file that was moved counts as missing."""
    return [notice for notice in (_of_rebuild(store), None if scanning else _of_missing(store)) if notice]


def _of_rebuild(store: SampleStore) -> str | None:
    match store.last_rebuild():
        case (when, reason) if time.time() - when < _REBUILD_SHOWN_SECONDS:
            return (
                f"the catalogue {reason}, and was rebuilt from the files on "
                f"{time.strftime('%Y-%m-%d at %H:%M', time.localtime(when))}. The samples were given new ids, "
                "and lost their devices, board features, who labelled them and what the model heard; importing an "
                "earlier export brings those back"
            )
    return None


def _of_missing(store: SampleStore) -> str | None:
    chosen = Selection(missing=True)
    for first in store.find(chosen, limit=1):
        count = store.count(chosen)
        which = f"the file {first.path} is" if count == 1 else f"{count:,} files, such as {first.path}, are"
        return (
            f"{which} missing or unreadable. What is known of each is kept, and comes back with its file; if that is "
            "gone for good, run 'kwscope samples forget'"
        )
    return None
