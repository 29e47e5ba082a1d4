"""Files that go away keep their facts, and a catalogue that goes away gives no id twice."""

import itertools
import json
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from service.errors import NotFound, StorageError
from service.samples import layout
from service.samples.sample import Origin, Selection
from tests.rigs.command import kwscope
from tests.rigs.needs import posix_only
from tests.rigs.sample_audio import new, spoken_yes, wav, word

ALL = Selection()
RELEASED = Path(__file__).parents[2] / "released/files/data"


def listing(data, *options):
    result = kwscope("samples", "list", "--json", "--data", data, *options)
    return json.loads(result.stdout), result.stderr


@pytest.fixture
def stored(store, model):
    """With a copy, a disputed label that was confirmed, a model's label and a board's features."""
    added = store.add(
        [
            new("yes", "zoe", 1, origin=Origin("board", "EVK", "1.2"), board_features=np.eye(3, dtype=np.float32)),
            new("yes", "ana", 1, origin=Origin("mic", "headset")),
            new("no", audio=spoken_yes()),
            new("up", seed=2, labelled_by="model"),
        ],
        model,
    )
    store.confirm(Selection((added[2].id,)))
    return store.find(ALL)


@posix_only("symbolic links")
def test_a_disk_that_is_away_for_one_listing_takes_no_fact_with_it(store, stored, tmp_path):
    (store.root / "samples").rename(disk := tmp_path / "disk")
    (store.root / "samples").symlink_to(disk)
    disk.rename(tmp_path / "unplugged")
    answer, said = listing(store.root)
    assert (answer["total"], "4 files, such as samples/up/ana_nohash_0.wav, are missing" in said) == (0, True)
    assert [one["device"] for one in listing(store.root, "--missing")[0]["samples"]] == [one.device for one in stored]
    with pytest.raises(StorageError, match="connect its disk"):
        store.add([new(seed=9)])
    (tmp_path / "unplugged").rename(disk)
    assert "missing" not in listing(store.root)[1]
    assert store.find(ALL) == stored
    assert np.array_equal(store.board_features(stored[-1]), np.eye(3))


def test_samples_recorded_on_an_empty_mount_point_take_nothing_from_those_that_are_away(store, stored, tmp_path):
    (store.root / "samples").rename(tmp_path / "disk")
    [early] = store.add([new("up", seed=8, number=0)])
    store.scan()
    [late] = store.add([new("yes", seed=9)])
    assert (early.path, late.file_name) == (stored[0].path, "ana_nohash_1.wav")
    (store.root / "samples").rename(tmp_path / "covered")
    (tmp_path / "disk").rename(store.root / "samples")
    store.scan()
    assert store.find(ALL) == stored
    assert {one.id for one in store.find(Selection(missing=True))} == {early.id, late.id}


def test_a_file_that_was_unreadable_for_a_while_keeps_its_facts(store, stored):
    path = store.root / stored[-1].path
    whole = path.read_bytes()
    path.write_bytes(b"")
    store.scan()
    with pytest.raises(NotFound, match="missing or unreadable"):
        store.get(stored[-1].id)
    path.write_bytes(whole)
    store.scan()
    assert store.find(ALL) == stored


def test_a_file_that_comes_back_elsewhere_is_known_by_its_audio_and_a_stranger_of_its_name_is_not(store, tmp_path):
    [sample] = store.add([new(origin=Origin("board", "EVK"))])
    (store.root / sample.path).rename(tmp_path / "away.wav")
    store.scan()
    (store.root / sample.path).write_bytes(wav(word(5)))
    store.scan()
    (tmp_path / "away.wav").rename(store.root / "samples/yes/back.wav")
    store.scan()
    assert {one.file_name: one.device for one in store.find(ALL)} == {"back.wav": "EVK", sample.file_name: ""}


def test_facts_follow_files_that_are_renumbered_by_hand(store):
    samples = store.add([new(seed=n, origin=Origin("board", f"board {n}")) for n in range(3)])
    for earlier, later in itertools.pairwise(samples):
        (store.root / later.path).replace(store.root / earlier.path)
    store.scan()
    assert {one.digest: one.device for one in store.find(ALL)} == {one.digest: one.device for one in samples[1:]}


def test_a_clip_moved_by_hand_to_a_word_that_the_model_disputes_is_flagged(store, model):
    [sample] = store.add([new(audio=spoken_yes())], model)
    (store.root / "samples/yes").rename(store.root / "samples/no")
    store.scan()
    assert store.get(sample.id).flags == ["model_disagrees"]


def test_storing_a_missing_clip_again_brings_its_facts_back(store):
    [sample] = store.add([new(origin=Origin("board", "EVK"))])
    (store.root / sample.path).unlink()
    store.scan()
    assert (store.add([new()]), store.counts().missing) == ([sample], 0)


def test_missing_samples_are_named_by_an_export_and_forgotten_only_when_asked(store, stored, tmp_path):
    (store.root / stored[0].path).unlink()
    data = ("--data", store.root)
    assert "1 sample whose file is missing" in kwscope("samples", "export", tmp_path / "out", *data).stderr
    assert store.find(Selection(missing=True)) == [replace(stored[0], missing=True)]
    assert "Forgot 1" in kwscope("samples", "forget", *data).stdout
    assert (store.count(ALL), "missing" in listing(store.root)[1]) == (3, False)
    assert "no such sample" in kwscope("samples", "forget", *data, status=2).stderr


@pytest.mark.parametrize("remains", [None, b"", b"no database " * 500], ids=["removed", "emptied", "overwritten"])
@pytest.mark.parametrize("also_lost", [None, "last_id.json"])
def test_a_rebuild_is_announced_and_an_old_id_deletes_nothing(store, stored, remains, also_lost):
    for name in filter(None, ["catalogue.sqlite", also_lost]):
        (store.root / name).unlink(missing_ok=True)
    if remains is not None:
        (store.root / "catalogue.sqlite").write_bytes(remains)
    said = kwscope("samples", "remove", stored[-1].id, "--data", store.root, status=2).stderr
    assert f"the catalogue was {'damaged' if remains else 'lost'}" in said
    answer, _ = listing(store.root)
    assert "was rebuilt" in answer["warnings"][0]
    assert (answer["total"], min(one["id"] for one in answer["samples"]) > stored[0].id) == (4, True)


def test_no_id_is_given_twice_after_an_older_catalogue_is_put_back_or_everything_is_erased(store, tmp_path):
    given = store.add([new()])
    shutil.copy(store.root / "catalogue.sqlite", tmp_path / "backup")
    given += store.add([new(seed=1)])
    shutil.copy(tmp_path / "backup", store.root / "catalogue.sqlite")
    given += store.add([new(seed=2)])
    shutil.rmtree(store.root / "samples")
    (store.root / "catalogue.sqlite").unlink()
    given += store.add([new(seed=3)])
    assert [sample.id for sample in given] == [1, 2, 3, 4]


def test_a_second_damaged_catalogue_does_not_replace_the_first(store):
    store.add([new()])
    for junk in (b"first " * 500, b"second " * 500):
        (store.root / "catalogue.sqlite").write_bytes(junk)
        store.scan()
    assert [path.read_bytes()[:5] for path in sorted(store.root.glob("catalogue.damaged*"))] == [b"first", b"secon"]


def test_a_folder_that_was_filled_by_hand_has_had_no_catalogue_to_lose(store):
    (store.root / "samples/yes").mkdir(parents=True)
    (store.root / "samples/yes/a.wav").write_bytes(wav(word()))
    answer, said = listing(store.root)
    assert (answer["samples"][0]["id"], "rebuilt" in said) == (1, False)


def test_a_released_catalogue_is_read_unchanged_and_keeps_its_facts_for_missing_files(store, tmp_path):
    shutil.copytree(RELEASED, store.root)
    before, content = store.find(ALL), (store.root / "catalogue.sqlite").read_bytes()
    assert (store.counts().missing, (store.root / "catalogue.sqlite").read_bytes()) == (0, content)
    (store.root / "samples").rename(tmp_path / "away")
    store.scan()
    (tmp_path / "away").rename(store.root / "samples")
    store.scan()
    assert (store.find(ALL), len(before)) == (before, 3)
    connection = sqlite3.connect(store.root / "catalogue.sqlite")
    assert connection.execute("PRAGMA user_version").fetchone() == (1,)
    connection.close()


def test_a_released_folder_that_has_lost_its_catalogue_gives_no_old_id(store):
    shutil.copytree(RELEASED, store.root)
    (store.root / "catalogue.sqlite").unlink()
    answer, said = listing(store.root)
    assert (min(one["id"] for one in answer["samples"]) > 4, "was rebuilt" in said) == (True, True)


def test_ctrl_c_inside_a_change_leaves_no_file_without_its_facts(store, monkeypatch):
    [sample] = store.add([new(labelled_by="model")])
    monkeypatch.setattr(layout, "sync_folder", Mock(side_effect=KeyboardInterrupt))
    for change in (lambda: store.add([new(seed=1)]), lambda: store.relabel(ALL, "no", by="model")):
        with pytest.raises(KeyboardInterrupt):
            change()
    store.scan()
    assert store.find(ALL) == [sample]


def test_a_rebuilt_catalogue_says_that_the_model_was_not_asked(store, model):
    store.add([new("no", audio=spoken_yes())], model)
    copy = shutil.copytree(store.root / "samples", store.root.parent / "rebuilt/samples").parent
    assert "good, model not asked" in kwscope("samples", "list", "--data", copy).stdout
    checked = kwscope("samples", "list", "--check", "--data", copy).stdout
    assert ('model hears "yes"' in checked, "not asked" in checked) == (True, False)
