import pytest

from service.audio.dataset import find_recordings, list_clips, split_by_name
from service.audio.decoding.bare import BarePcm, pcm_stated
from service.errors import DatasetError
from service.models.labels import class_of
from tests.rigs import needs
from tests.rigs.memory import at_most


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listed(root, split="all"):
    return [clip.path.relative_to(root).as_posix() for clip in list_clips(root, split)]


@pytest.mark.parametrize(
    ("speaker", "split"), [("a69b9b3e", "validation"), ("0c40e715", "testing"), ("0a7c2a8d", "training")]
)
def test_a_speaker_has_one_split(speaker, split):
    assert {split_by_name(f"{speaker}_nohash_{take}.wav") for take in range(5)} == {split}


def test_only_clips_are_listed(tmp_path):
    make(tmp_path, "yes/a.WAV", "yes/b.m4a", "yes/._a.WAV", "yes/Thumbs.db", "_background_noise_/n.wav", "README.md")
    assert listed(tmp_path) == ["yes/a.WAV", "yes/b.m4a"]


def test_clips_in_a_subfolder_are_not_passed_over_silently(tmp_path, caplog):
    make(tmp_path, "yes/a.wav", "yes/ana/b.wav")
    assert listed(tmp_path) == ["yes/a.wav"]
    assert "ana' is not used" in caplog.text


def test_list_files_win_over_the_hash(tmp_path):
    make(tmp_path, "yes/a69b9b3e_nohash_0.wav", "yes/0a7c2a8d_nohash_0.wav")
    (tmp_path / "validation_list.txt").write_bytes(b"\xef\xbb\xbf.\\yes\\0a7c2a8d_nohash_0.wav\r\n\r\n")
    assert listed(tmp_path, "validation") == ["yes/0a7c2a8d_nohash_0.wav"]
    assert listed(tmp_path, "training") == ["yes/a69b9b3e_nohash_0.wav"]
    with pytest.raises(DatasetError, match="--split all"):
        listed(tmp_path, "testing")


@pytest.mark.parametrize(
    ("word", "labels", "expected"),
    [
        ("YES ", ["no", "Yes"], 1),
        ("gru\u0308n", ["grün"], 0),
        ("cat", ["Silence", "Unknown", "yes"], 1),
        ("_silence_", ["yes", "noise", "unknown"], 1),
        ("_silence_", ["yes", "_unknown_"], 1),
        ("cat", ["_silence_", "yes"], None),
    ],
)
def test_a_word_finds_its_class(word, labels, expected):
    assert class_of(word, labels) == expected


def test_a_clip_needs_no_suffix(tmp_path):
    make(tmp_path, "yes/0001", "yes/README", "yes/ana/notes.txt")
    assert listed(tmp_path) == ["yes/0001"]


@pytest.mark.parametrize("name", ["yes/a.WAV", "yes/a.flac", "Yes/A.wav"])
def test_a_listed_clip_stays_out_of_training_when_its_suffix_or_case_changes(tmp_path, caplog, name):
    make(tmp_path, name, "no/a.wav")
    (tmp_path / "testing_list.txt").write_text("yes/a.wav\n")
    assert (listed(tmp_path, "testing"), listed(tmp_path, "training")) == ([name], ["no/a.wav"])
    assert not caplog.text


def test_entries_that_match_no_clip_are_reported(tmp_path, caplog):
    make(tmp_path, "yes/a.wav", "yes/renamed.wav")
    (tmp_path / "testing_list.txt").write_text('"yes/a.wav"\nyes/b.wav\n')
    assert listed(tmp_path, "training") == ["yes/renamed.wav"]
    assert "1 of the 2 entries" in caplog.text and "yes/b.wav" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_list_is_read_in_any_usual_encoding(tmp_path, encoding):
    make(tmp_path, "grün/a.wav", "grün/b.wav")
    (tmp_path / "testing_list.txt").write_text("grün/a.wav\r", encoding)
    assert listed(tmp_path, "testing") == ["grün/a.wav"]


def test_a_long_list_is_not_held_in_memory(tmp_path):
    make(tmp_path, "yes/7.wav")
    (tmp_path / "testing_list.txt").write_text("".join(f"yes/{number}.wav\n" for number in range(30_000)))
    with at_most(1):
        assert listed(tmp_path, "testing") == ["yes/7.wav"]


@needs.posix_only("symbolic links")
def test_links_count_no_recording_twice(tmp_path):
    make(tmp_path, "talk/a.wav", "talk/more/b.wav", "disk/c.wav", "words/yes.wav")
    links = {"self": ".", "more/up": "..", "out": "..", "x": "../disk", "y": "../disk", "z.wav": "a.wav", "o": "o"}
    for name, target in links.items():
        (tmp_path / "talk" / name).symlink_to(target)
    found = find_recordings([tmp_path / "talk", tmp_path / "talk/self", tmp_path / "disk/c.wav"])
    assert [path.name for path in found] == ["a.wav", "b.wav", "c.wav"]


@needs.posix_only("symbolic links")
def test_a_link_back_to_the_dataset_is_no_label(tmp_path, caplog):
    make(tmp_path, "yes/a.wav", "long take.wav")
    (tmp_path / "latest").symlink_to(".")
    (tmp_path / "yes/again").symlink_to(".")
    assert (listed(tmp_path), caplog.text) == (["yes/a.wav"], "")


def test_bare_pcm_in_a_folder_of_talk_is_not_passed_over_silently(tmp_path, caplog):
    make(tmp_path, "a.wav", "b.raw")
    assert len(find_recordings([tmp_path])) == 1 and "--pcm-rate" in caplog.text
    with pcm_stated(BarePcm(16000, "s16le")):
        assert len(find_recordings([tmp_path])) == 2
