import io
import json
import zipfile

import numpy as np
import pytest

from service.errors import DatasetError
from service.samples.importing import ImportOptions, import_samples
from service.samples.sample import NOISE, Selection
from service.samples.watching import Watcher
from tests.rigs.memory import at_most, understated_zip
from tests.rigs.sample_audio import files_below, hiss, pcm_of, spoken_yes, wav, word


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for seed, (name, content) in enumerate(files.items()):
            archive.writestr(name, wav(word(seed)) if content is None else content)
    return buffer.getvalue()


@pytest.fixture
def run(store, model):
    return lambda source, **options: import_samples(store, source, model, ImportOptions(**options))


def listed(store, *fields):
    return sorted(tuple(getattr(sample, name) for name in fields) for sample in store.find(Selection()))


@pytest.mark.parametrize("unpacked", [False, True])
def test_speech_commands_keeps_names_and_lists_and_can_be_repeated(store, run, tmp_path, unpacked):
    source = zip_of(
        {
            "set/Yes/ana_nohash_3.wav": None,
            "set/no/ana_nohash_0.WAV": None,
            f"set/{NOISE}/fan.wav": wav(hiss(3)),
            "set/testing_list.txt": "\ufeff\r\nyes\\ana_nohash_3.wav\r\n".encode("utf-16-le"),
            "set/README.md": b"text",
            "__MACOSX/set/no/._ana_nohash_0.wav": b"fork",
        }
    )
    if unpacked:
        zipfile.ZipFile(io.BytesIO(source)).extractall(source := tmp_path / "unpacked")
    assert (run(source).refused, run(source).already_there) == ([], 3)
    assert listed(store, "path", "split") == [
        (f"samples/{NOISE}/anonymous_nohash_0.wav", ""),
        ("samples/no/ana_nohash_0.wav", "training"),
        ("samples/yes/ana_nohash_3.wav", "testing"),
    ]


def test_edge_impulse_by_name_and_by_manifest(store, run):
    entries = [
        {
            "path": "x.wav",
            "category": "testing",
            "label": {"type": "label", "label": "打开"},
            "metadata": {"speaker": "li"},
        },
        {"path": "no.y.wav", "category": "testing", "label": {"type": "multi-label", "labels": []}},
        {"path": "no.z.wav", "category": "testing", "label": {"type": "unlabeled"}},
    ]
    files = dict.fromkeys(["training/go.3f2a.s1.wav", "testing/x.wav", "testing/no.y.wav", "testing/no.z.wav"])
    report = run(zip_of(files | {"testing/info.labels": json.dumps({"version": 1, "files": entries})}), speaker="bo")
    assert listed(store, "label", "speaker", "split") == [("go", "bo", "training"), ("打开", "li", "testing")]
    assert ["several labels" in report.refused[0], "no label" in report.refused[1]] == [True, True]


def test_a_zipped_flat_folder_is_labelled_by_name(store, run):
    run(zip_of(dict.fromkeys(["export/up.1.wav", "export/down.1.wav"])))
    assert listed(store, "label") == [("down",), ("up",)]


def test_files_without_a_label_need_one_or_the_model(store, run):
    source = zip_of({"utter.wav": wav(spoken_yes())})
    with pytest.raises(DatasetError, match="--label or --suggest"):
        run(source)
    run(source, suggest=True)
    assert listed(store, "label", "labelled_by") == [("yes", "model")]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_metadata_as_a_spreadsheet_saves_it(store, run, separator):
    rows = [
        ["My clips"],
        [],
        ["Path", "Device", "Labelled By", "gain_db"],
        [],
        ["yes/a.wav", "'=EVK", "Model", '"-1,5"'],
    ]
    table = "\r\n".join(separator.join(row) for row in rows).encode("utf-8-sig")
    run(zip_of({"yes/a.wav": None, "metadata.csv": table}))
    assert listed(store, "device", "labelled_by", "gain_db") == [("=EVK", "model", -1.5)]


def test_bad_entries_are_named_and_nothing_leaves_the_data_folder(store, run, tmp_path):
    names = [
        "../up/a.wav",
        f"{tmp_path}/up/b.wav",
        "C:\\up\\d.wav",
        "up\\..\\..\\c.wav",
        "CON/a.wav",
        "=1+1/a.wav",
        "yes/good.wav",
    ]
    report = run(zip_of(dict.fromkeys(names) | {"yes/half.wav": wav(word())[:30], "yes/empty.wav": b""}))
    assert (report.imported, len(report.refused)) == (1, 8)
    assert files_below(tmp_path) == [
        "data/catalogue.sqlite",
        "data/last_id.json",
        "data/samples/yes/anonymous_nohash_0.wav",
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not a whole zip"),
        (zip_of({"yes/a.wav": None})[:-30], "not a whole zip"),
        (zip_of({"notes.txt": b"x"}), "no audio files"),
        (zip_of({"a.1.wav": None, "info.labels": b"[1"}), "not an Edge Impulse label file"),
    ],
    ids=["empty", "cut", "no audio", "manifest"],
)
def test_what_is_no_dataset_is_refused(run, source, message):
    with pytest.raises(DatasetError, match=message):
        run(source)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"], ids=["macOS", "Windows"])
def test_names_in_a_zip_are_read_as_its_maker_wrote_them(store, run, encoding):
    name = "grün".encode(encoding)
    stand_in = "X" * len(name)
    run(zip_of({f"{stand_in}/a.wav": None}).replace(f"{stand_in}/".encode(), name + b"/"))
    assert listed(store, "label") == [("grün",)]


def test_other_rates_are_converted(store, run):
    run(zip_of({"yes/a.wav": wav(np.repeat(word(), 3), 48000)}))
    assert len(pcm_of(store.root / "samples/yes/anonymous_nohash_0.wav")) == 16000


def test_a_file_that_is_cut_short_is_named_in_a_warning(run):
    report = run(zip_of({"yes/half.wav": wav(word())[:16_044]}))
    assert (report.imported, ["yes/half.wav" in warning for warning in report.warnings]) == (1, [True])


def test_an_import_that_was_killed_before_its_rows_were_stored_gets_them_when_repeated(store, run):
    (store.root / "samples/yes").mkdir(parents=True)
    (store.root / "samples/yes/ana_nohash_0.wav").write_bytes(wav(word()))
    assert run(zip_of({"testing/yes/ana_nohash_0.wav": None}), device="EVK").facts_restored == 1
    assert listed(store, "device", "labelled_by", "split") == [("EVK", "person", "testing")]


class Watching:
    def __init__(self, folder):
        self.path, self._watcher, self._now = folder / "utter.wav", Watcher(folder, settle_seconds=5), 0

    def after(self, seconds=1):
        found = list(self._watcher.poll(self._now))
        self._now += seconds
        return [content for _, content in [*found, *self._watcher.poll(self._now)]]


def test_a_watched_file_is_taken_once_it_is_whole_and_again_when_rewritten(tmp_path):
    watching = Watching(tmp_path)
    for content in (wav(word(0)), wav(word(1))):
        for size in (0, 20, 44, 20_000, len(content) - 2):
            watching.path.write_bytes(content[:size])
            assert watching.after() == []
        watching.path.write_bytes(content)
        assert (watching.after(), watching.after(60)) == ([content], [])


def test_a_file_that_is_overwritten_in_place_is_not_taken_half_new(tmp_path):
    watching, old, fresh = Watching(tmp_path), wav(word(0)), wav(word(1))
    watching.path.write_bytes(old)
    assert watching.after() == [old]
    watching.path.write_bytes(fresh[:9000] + old[9000:])
    assert watching.after() == []
    watching.path.write_bytes(fresh)
    assert watching.after() == [fresh]


def test_a_clip_that_ends_in_silence_is_not_lost_when_the_next_comes_soon(tmp_path):
    watching, (first, second) = Watching(tmp_path), [wav(np.pad(word(seed), 500)) for seed in (0, 1)]
    watching.path.write_bytes(first)
    assert watching.after() == []
    watching.path.write_bytes(second)
    assert (watching.after(), watching.after(5)) == ([first], [second])


def test_a_header_that_gives_no_length_must_rest(tmp_path):
    watching, content = Watching(tmp_path), wav(word())
    watching.path.write_bytes(content := content[:40] + b"\xff" * 4 + content[44:])
    assert (watching.after(), watching.after(5)) == ([], [content])


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_file_that_understates_its_size_is_not_unpacked(run, method):
    source = understated_zip("yes/a.wav", method)
    with at_most(10), pytest.raises(DatasetError, match="unpack the zip yourself"):
        run(source)


def test_an_upload_of_too_many_files_is_refused_before_they_are_listed(run):
    with pytest.raises(DatasetError, match="limit of 500,000 files"):
        run(b"PK\x01\x02" * 500_001)


def test_a_file_whose_header_says_too_long_is_not_decoded(run):
    source = zip_of({"yes/a.wav": wav(np.zeros(601_000, np.float32), 1000)})
    with at_most(10), pytest.raises(DatasetError, match="limit of 600 s"):
        run(source)
