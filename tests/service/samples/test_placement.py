"""Which of a file's folders is its label."""

import pytest

from service.errors import DatasetError
from service.samples.importing import ImportOptions, import_samples
from service.samples.sample import Selection
from tests.rigs.memory import at_most
from tests.rigs.sample_audio import TRAINER, new, wav, word


@pytest.fixture
def run(store, model, tmp_path):
    def imported(names, folder="dataset", texts=(), **options):
        for seed, name in enumerate(names):
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(wav(word(seed)))
        for name, text in dict(texts).items():
            (tmp_path / folder / name).write_text(text)
        report = import_samples(store, tmp_path / folder, model, ImportOptions(speaker=TRAINER, **options))
        by_audio = {store.audio(sample).tobytes(): sample for sample in store.find(Selection())}
        return [by_audio.get(word(seed).tobytes()) for seed in range(len(names))], report

    return imported


def described(sample):
    """A person's label is bare, and a guess has a question mark."""
    if sample is None:
        return None
    split = "" if sample.split in ("", "training") else f" in {sample.split}"
    return f"{sample.label}{'' if sample.labelled_by == 'person' else '?'}{split}"


LAYOUTS = {
    "sessions inside words": {"yes/monday/a.wav": "yes", "yes/tuesday/a.wav": "yes", "no/monday/x/a.wav": "no"},
    "one word": {"yes/monday/a.wav": "yes"},
    "a new word beside a known one": {"yes/monday/a.wav": "yes", "marvin/monday/a.wav": "marvin"},
    "words inside speakers": {"ana/yes/a.wav": "yes", "ana/marvin/a.wav": "marvin", "bo/sheila/a.wav": "sheila?"},
    "nested beside plain": {"yes/a.wav": "yes", "ana/marvin/a.wav": "ana?"},
    "wrapped and nested": {"set/Yes/monday/a.wav": "yes", "set/marvin/a.wav": "marvin", "set/stray.wav": None},
    "classes that are no word": {"noise/kitchen/a.wav": "noise", "hey robot/monday/a.wav": "hey robot"},
    "splits outside": {"train/hola/a.wav": "hola", "test/hola/a.wav": "hola in testing"},
    "splits inside": {"yes/val/a.wav": "yes in validation", "hola/test/a.wav": "hola in testing"},
    "splits alone": {"yes/a.wav": "yes", "more/train/a.wav": "more", "more/test/b.wav": "more in testing"},
    "words that name splits": {"yes/a.wav": "yes", "testing/a.wav": "testing", "train/a.wav": "train"},
    "new words": {"hola/a.wav": "hola", "adios/a.wav": "adios"},
    "new words, wrapped or nested": {"hola/monday/a.wav": "monday?", "hola/tuesday/a.wav": "tuesday?"},
    "a word inside a word": {"yes/left/a.wav": None, "yes/middle/a.wav": None, "no/a.wav": "no"},
    "labels in names": {"monday/yes.1.wav": "yes", "tuesday/no.1.wav": "no", "testing/hola.1.wav": "hola in testing"},
    "speakers in names": {"yes/ana.1.wav": "yes", "yes/bo.1.wav": "yes"},
    "dates in names": {"2024.05.01.wav": "2024?"},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout(run, layout):
    samples, report = run(layout)
    assert dict(zip(layout, map(described, samples), strict=True)) == layout
    assert len(report.refused) == list(layout.values()).count(None)
    assert any("guessed" in warning for warning in report.warnings) == any("?" in str(one) for one in layout.values())


def test_where_nothing_tells_the_level_it_is_asked_for(run):
    names = ["hola/lunes/a.wav", "adios/lunes/a.wav"]
    with pytest.raises(DatasetError, match=r"--label-level, from 1 \(adios\) to 2 \(lunes\)"):
        run(names)
    assert list(map(described, run(names, label_level=1)[0])) == ["hola", "adios"]


def test_the_labels_of_the_data_folder_count_but_the_models_come_first(run, store):
    store.add([new("hola", seed=7), new("monday", seed=8)])
    assert list(map(described, run(["hola/lunes/a.wav", "adios/lunes/a.wav"])[0])) == ["hola", "adios"]
    assert run(["yes/monday/a.wav"], "second")[1].labels == {"yes": 1}


def test_the_folder_that_is_given_may_be_the_word(run):
    assert list(map(described, run(["monday/a.wav", "tuesday/a.wav"], "yes")[0])) == ["yes?", "yes?"]


def test_folders_of_splits_are_no_labels(run):
    with pytest.raises(DatasetError, match="no label"):
        run(["set/train/a.wav", "set/test/a.wav"])


def test_a_table_labels_files_that_share_a_folder_but_not_by_class_numbers(run):
    table = "path,label,labelled_by\nclips/a.wav,hola,\nclips/b.wav,adios,whisper\nyes/c.wav,3,\n"
    samples, _ = run(["clips/a.wav", "clips/b.wav", "yes/c.wav"], texts={"metadata.csv": table})
    assert list(map(described, samples)) == ["hola", "adios?", "yes"]


def test_a_list_finds_converted_files_and_names_those_that_it_does_not(run):
    samples, report = run(["set/hola/a.wav"], texts={"set/testing_list.txt": "hola/a.flac\nhola/gone.wav\n"})
    assert described(samples[0]) == "hola in testing"
    assert report.warnings == ["the lists or tables name 1 file that is not there, such as set/hola/gone.wav"]


def test_list_entries_may_be_quoted_and_have_more_folders_in_front(run):
    lists = {"testing_list.txt": '"C:\\data\\yes\\a.wav",\n', "validation_list.txt": "./yes/b\n"}
    samples, report = run(["yes/a.wav", "yes/b.wav"], texts=lists)
    assert (list(map(described, samples)), report.warnings) == (["yes in testing", "yes in validation"], [])


@pytest.mark.slow
def test_a_long_list_is_not_held_entry_by_entry(run):
    text = "".join(f"yes/{number}.wav\n" for number in range(20_000))
    run(["no/a.wav"])
    with at_most(4):
        assert "20,000 files that" in run(["no/a.wav"], texts={"testing_list.txt": text})[1].warnings[0]


def test_a_label_for_the_files_that_were_refused_stores_the_others_no_second_time(run, store):
    names = ["yes/a.wav", "stray.wav"]
    assert len(run(names)[1].refused) == 1
    _, report = run(names, label="no")
    assert (store.counts().labels, "1 sample (yes) had other labels here" in report.warnings[0]) == (
        {"no": 1, "yes": 1},
        True,
    )
