import sqlite3
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import to_int16
from service.audio.dataset import list_clips
from service.errors import StorageError
from service.samples.names import name_key, path_name
from service.samples.sample import NOISE, TALK, Origin, Selection
from service.samples.store import SampleStore
from tests.rigs.sample_audio import RATE, files_below, hiss, new, pcm_of, spoken_yes, wav, word

ALL = Selection()


def only(sample):
    return Selection(ids=(sample.id,))


def test_reading_an_empty_store_writes_nothing(store):
    store.scan()
    assert (store.find(ALL), store.counts().samples, store.root.exists()) == ([], 0, False)


def test_every_int16_value_is_stored_exactly(store):
    pcm = np.arange(-32768, 32768).astype(np.int16)
    [sample] = store.add([new(audio=pcm / np.float32(32768))])
    assert sample.path == "samples/yes/ana_nohash_0.wav"
    assert np.array_equal(pcm_of(store.root / sample.path), pcm)
    assert (store.root / sample.path).stat().st_size == 44 + 2 * len(pcm)


def test_spellings_of_a_name_share_a_folder_and_a_speaker(store, model):
    greetings = ["Grüß Gott", unicodedata.normalize("NFD", "grüß  gott "), "GRÜSS\u00a0GOTT"]
    for text in [*greetings, "Yes ", "\uff59\uff45\uff53", "打开", "\ufeff打开"]:
        store.add([new(text, text)], model)
    assert store.counts().labels == {"Grüß Gott": 3, "yes": 2, "打开": 2}
    assert store.counts().speakers == {"Grüß Gott": 3, "Yes": 2, "打开": 2}
    assert sorted(path.name for path in (store.root / "samples").iterdir()) == ["Grüß Gott", "yes", "打开"]
    assert store.count(Selection(label="grüss gott", speaker="GRÜß GOTT")) == 3


@pytest.mark.parametrize(
    "name",
    [
        "../x",
        "..",
        "a/b",
        "a\\b",
        "CON",
        "nul.txt",
        "<script>",
        "=1+1",
        "",
        " ",
        "\u200b",
        "x" * 101,
        "a_nohash",
        "a\0",
    ],
)
def test_a_name_that_cannot_be_a_file_name_is_refused_before_any_write(store, name):
    for sample in (new(label=name), new(speaker=name)):
        with pytest.raises(KwscopeError, match=r"bytes long|cannot be a file name"):
            store.add([sample])
    assert not store.root.exists()


@given(st.text(max_size=12))
def test_an_accepted_name_is_one_visible_part_of_a_path(text):
    try:
        name = path_name(text, "label")
    except KwscopeError:
        return
    assert not set(name) & set("/\\\0") and name[0] != "." and name[-1] not in ". "
    assert name_key(name) == name_key(text)


def test_the_samples_folder_is_a_dataset_with_no_trash_or_talk_in_it(store):
    kept, deleted, *_ = store.add([new(), new("typo", seed=1), new(TALK, audio=hiss(3)), new(NOISE, audio=hiss(3, 1))])
    store.delete(only(deleted))
    assert [clip.path for clip in list_clips(store.root / "samples")] == [store.root / kept.path]
    assert sorted(path.name for path in (store.root / "samples").iterdir()) == [NOISE, "yes"]
    assert files_below(store.root / "talk") == ["ana_nohash_0.wav"]
    assert store.counts().splits == {kept.split: 1}


def test_relabelling_onto_a_taken_name_keeps_both(store):
    first, second = store.add([new("yes"), new("no", seed=1)])
    store.relabel(only(second), "YES")
    assert files_below(store.root / "samples") == ["yes/ana_nohash_0.wav", "yes/ana_nohash_1.wav"]
    assert np.array_equal(store.audio(store.get(first.id)), word(0))
    assert np.array_equal(store.audio(store.get(second.id)), word(1))


def test_a_speaker_is_deleted_restored_and_erased_in_one_step_each(store):
    before = store.add([new("yes"), new("no", seed=1), new("no", "bo", seed=2)])
    assert len(store.delete(Selection(speaker="ANA"))) == 2
    store.add([new("yes", seed=3)])
    store.restore(ALL)
    assert [store.get(sample.id) for sample in before] == before
    store.delete(Selection(speaker="ana"))
    assert len(store.erase(ALL)) == 3
    assert files_below(store.root) == ["catalogue.sqlite", "last_id.json", "samples/no/bo_nohash_0.wav"]


def test_one_of_each_set_of_copies_is_the_original(store):
    first, second, third = store.add([new(), new(), new("no")])

    def duplicates():
        return {sample.id for sample in store.find(Selection(flag="duplicate"))}

    assert duplicates() == {second.id, third.id}
    store.delete(only(first))
    assert duplicates() == {third.id}
    store.restore(ALL)
    assert duplicates() == {first.id, third.id}


def test_a_suggested_label_is_model_labelled_until_confirmed(store, model):
    guessed, wrong = store.add([new(None, audio=spoken_yes()), new("no", audio=spoken_yes() / 2)], model)
    assert (guessed.label, guessed.labelled_by, guessed.flags) == ("yes", "model", [])
    assert (wrong.heard, wrong.flags) == ("yes", ["model_disagrees"])
    store.confirm(ALL)
    assert (store.get(guessed.id).labelled_by, store.get(wrong.id).flags) == ("person", [])
    store.check(ALL, model)
    assert [sample.id for sample in store.find(Selection(flag="model_disagrees"))] == [wrong.id]


def test_trimming_keeps_the_original_in_the_trash(store):
    [original] = store.add([new(origin=Origin("board", "EVK"))])
    trimmed = store.trim(original.id, 0.25, 0.75)
    assert np.array_equal(pcm_of(store.root / trimmed.path), to_int16(word())[RATE // 4 : 3 * RATE // 4])
    assert (trimmed.device, store.get(original.id).deleted) == ("EVK", True)
    with pytest.raises(KwscopeError, match="at least"):
        store.trim(trimmed.id, 0.4, 0.2)


def test_files_added_moved_edited_and_removed_by_hand_are_picked_up(store):
    moved, removed, edited = store.add(
        [new(seed=n, origin=Origin("board", "EVK"), labelled_by="model") for n in range(3)]
    )
    assert not store.needs_scan()
    other = store.root / "samples" / "No"
    other.mkdir()
    (store.root / moved.path).rename(other / "ana_nohash_7.wav")
    (store.root / removed.path).unlink()
    (store.root / edited.path).write_bytes(wav(word(5)[: RATE * 3 // 4]))
    (other / "phone.wav").write_bytes(wav(word(6), 8000))
    (other / "half.wav").write_bytes(wav(word(7))[:30])
    assert store.needs_scan()
    store.scan()
    found = {
        sample.file_name: (sample.label, sample.device, sample.labelled_by, sample.seconds)
        for sample in store.find(ALL)
    }
    assert found == {
        "ana_nohash_7.wav": ("No", "EVK", "person", 1),
        "ana_nohash_2.wav": ("yes", "EVK", "model", 0.75),
        "phone.wav": ("No", "", "unknown", 2),
    }
    [problem] = store.counts().unreadable
    assert "half.wav" in problem


@pytest.mark.parametrize("remains", [None, b"", b"no database " * 500])
def test_a_lost_catalogue_is_rebuilt(store, remains):
    store.add([new("Grüß Gott"), new("no", "bo", seed=1), new(TALK, audio=hiss(2))])
    store.delete(Selection(speaker="bo"))
    before = store.counts()
    (store.root / "catalogue.sqlite").unlink()
    if remains is not None:
        (store.root / "catalogue.sqlite").write_bytes(remains)
    store.scan(thorough=False)
    assert store.counts() == before
    assert len(store.restore(ALL)) == 1


def test_a_catalogue_damaged_inside_is_rebuilt(store):
    store.add([new(), new("no", seed=1)])
    path = store.root / "catalogue.sqlite"
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff"))
    store.scan()
    assert store.counts().labels == {"no": 1, "yes": 1}


def test_a_later_catalogue_is_refused_and_left_alone(store):
    store.add([new()])
    connection = sqlite3.connect(store.root / "catalogue.sqlite")
    connection.execute("PRAGMA user_version = 2")
    connection.close()
    with pytest.raises(StorageError, match="upgrade kwscope"):
        store.add([new(seed=1)])
    assert files_below(store.root) == ["catalogue.sqlite", "last_id.json", "samples/yes/ana_nohash_0.wav"]


@pytest.mark.slow
def test_writers_never_overwrite_each_other_or_an_unlisted_file(store):
    unlisted = store.root / "samples" / "yes" / "ana_nohash_0.wav"
    unlisted.parent.mkdir(parents=True)
    unlisted.write_bytes(wav(word(99)))

    def write(seed):
        SampleStore(store.root).scan()
        return SampleStore(store.root).add([new(seed=seed, origin=Origin("board"))])[0]

    with ThreadPoolExecutor(6) as pool:
        stored = list(pool.map(write, range(24)))
    assert all(np.array_equal(store.audio(sample), word(seed)) for seed, sample in enumerate(stored))
    assert [store.get(sample.id) for sample in stored] == stored
    assert unlisted.read_bytes() == wav(word(99))
