"""Files that another program holds open, which Windows will not rename or remove."""

import contextlib
import errno
import os
import sys
from pathlib import Path

import pytest

from service.errors import StorageError
from service.output_files import write_file
from service.samples import layout
from service.samples.sample import Selection
from tests.rigs.sample_audio import files_below, new

ALL = Selection()


@pytest.fixture
def hold(monkeypatch):
    """On Windows the file is really opened. Elsewhere the calls fail as CPython's do there."""
    held = set()

    def refusing(call):
        def guarded(*paths, **options):
            for place, path in enumerate(paths):
                if Path(path) in held:
                    error = PermissionError(errno.EACCES, "The file is being used by another process", str(path))
                    error.winerror = 5 if place else 32
                    raise error
            return call(*paths, **options)

        return guarded

    with contextlib.ExitStack() as files:
        if sys.platform == "win32":
            yield lambda path: files.enter_context(path.open("rb"))
            return
        for name in ("unlink", "rename", "replace"):
            monkeypatch.setattr(os, name, refusing(getattr(os, name)))
        yield held.add


def test_a_sample_whose_draft_is_held_open_is_stored_and_said_to_be(store, hold, monkeypatch):
    publish = layout.publish
    monkeypatch.setattr(layout, "publish", lambda draft, path: (hold(draft), publish(draft, path)))
    assert store.add([new()]) == store.find(ALL)


@pytest.mark.parametrize("action", ["delete", "erase"])
def test_a_sample_that_is_held_open_stays_and_the_advice_is_to_close_it(store, hold, action):
    [sample] = store.add([new()])
    if action == "erase":
        store.delete(ALL)
    hold(store.root / store.get(sample.id).path)
    before = files_below(store.root)
    with pytest.raises(StorageError, match=r"ana_nohash_0\.wav\); close the program that has it open") as refusal:
        getattr(store, action)(ALL)
    assert ("space" in str(refusal.value), files_below(store.root)) == (False, before)


def test_an_output_that_is_held_open_draws_no_advice_to_free_space(tmp_path, hold, monkeypatch):
    write_file(path := tmp_path / "report.csv", b"old")
    hold(path)
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="close any program that has it open"):
        patch.setattr(sys, "platform", "win32")
        write_file(path, b"new")
    assert (files_below(tmp_path), path.read_bytes()) == (["report.csv"], b"old")
