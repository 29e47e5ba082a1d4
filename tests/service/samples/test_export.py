import csv
import json
import subprocess
from collections import Counter

import numpy as np
import pytest

from service.audio.dataset import list_clips, split_by_name
from service.errors import DatasetError, StorageError
from service.samples.archive import check_destination, write_archive
from service.samples.exporting import ExportOptions, plan_export
from service.samples.importing import ImportOptions, import_samples
from service.samples.pulp import WORDS
from service.samples.sample import NOISE, TALK, Flag, Origin, Selection
from service.samples.store import SampleStore
from tests.rigs.needs import posix_only, program
from tests.rigs.sample_audio import RATE, TESTER, TRAINER, VALIDATOR, files_below, hiss, new, pcm_of, wav, word


@pytest.fixture
def export(store, model, tmp_path):
    def run(*arguments, name="out", **options):
        plan = plan_export(store, Selection(), model, ExportOptions(*arguments, destination=tmp_path / name, **options))
        write_archive(tmp_path / name, plan.files)
        return tmp_path / name, " ".join(plan.warnings)

    return run


@pytest.fixture
def mixed(store):
    origin = Origin("board", '=HYPERLINK("x"),\ny', "1.2", -6.0)
    speakers = enumerate([VALIDATOR, TESTER, TRAINER, TRAINER])
    clips = [new("Grüß Gott" if seed else "v1.yes", speaker, seed, origin=origin) for seed, speaker in speakers]
    long_ones = [new(NOISE, audio=hiss(2)), new(TALK, audio=hiss(2, 1))]
    return store.add([*clips, new("no", TRAINER, 9, labelled_by="model", board_features=np.ones((49, 10))), *long_ones])


def test_speech_commands(export, mixed, store):
    store.add([new(seed=20, flags=Flag.lost_audio)])
    folder, warnings = export()
    assert (folder / "validation_list.txt").read_text() == f"v1.yes/{VALIDATOR}_nohash_0.wav\n"
    assert [len(list_clips(folder, split)) for split in ("all", "training", "validation", "testing")] == [5, 3, 1, 1]
    assert "1 sample with lost audio is left out" in warnings and "1 sample is model-labelled" in warnings
    with (folder / "metadata.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["path"] for row in rows if not (folder / row["path"]).is_file()] == []
    assert (len(rows), rows[0]["device"]) == (7, '\'=HYPERLINK("x"),\ny')


@pytest.mark.parametrize(("form", "name"), [("speech-commands", "out"), ("edge-impulse", "out.zip")])
def test_an_export_imports_as_it_was(export, mixed, model, tmp_path, form, name):
    def described(samples):
        fields = ("path", "digest", "split", "labelled_by", "source", "device", "firmware", "gain_db")
        return sorted([getattr(sample, field) for field in fields] for sample in samples)

    other = SampleStore(tmp_path / "other")
    import_samples(other, export(form, name=name)[0], model, ImportOptions())
    assert described(other.find(Selection())) == described(mixed)


def test_edge_impulse_manifest(export, mixed):
    folder, _ = export("edge-impulse")
    manifest = json.loads((folder / "info.labels").read_text())
    assert Counter(entry["category"] for entry in manifest["files"]) == {"training": 6, "testing": 1}
    assert manifest["files"][0]["label"] == {"type": "label", "label": "v1.yes"}
    assert all(isinstance(value, str) for entry in manifest["files"] for value in entry["metadata"].values())


def test_features_are_the_models(export, mixed, model):
    with np.load(export("npz")[0] / "features.npz") as arrays:
        assert np.array_equal(arrays["features"][1], model.front_end.batch(word(1)[None])[0, : model.spec.frames])
        assert list(arrays["splits"]) == ["validation", "testing", "training", "training", "training"]
        assert (arrays["labels"][1], arrays["board_features_4"].shape) == ("Grüß Gott", (49, 10))


def test_features_leave_out_long_recordings_and_say_so(export, mixed):
    assert "2 recordings of noise or talk are left out" in export("npz")[1]


def test_one_speaker_draws_a_warning_and_can_be_split_by_clip(export, store):
    store.add(
        [new(label, TESTER, seed) for label, first in (("yes", 0), ("no", 10)) for seed in range(first, first + 10)]
    )
    assert "training and validation would have no clips" in export()[1]
    folder, warnings = export(name="by clip", split_by="clip")
    assert Counter(clip.word for clip in list_clips(folder, "testing")) == {"yes": 1, "no": 1}
    assert (len(list_clips(folder, "training")), "flatter" in warnings) == (16, True)


def test_an_export_replaces_nothing_and_leaves_nothing_when_it_fails(export, mixed, store, tmp_path):
    with pytest.raises(StorageError, match="replaces nothing"):
        check_destination(store.root)
    (store.root / mixed[-1].path).write_bytes(b"gone bad")
    with pytest.raises(Exception, match="not audio"):
        export()
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_pulp_splits_by_name_repeats_only_training_and_merges(export, store, tmp_path):
    store.add([new("Yes", TESTER, seed) for seed in range(10)] + [new("_silence_", seed=11), new("other", seed=12)])
    with pytest.raises(DatasetError, match="needs all ten words, and no, up"):
        export("pulp")
    base = tmp_path / "base"
    for name in WORDS:
        (base / name).mkdir(parents=True)
        (base / name / f"{TESTER}_nohash_0.wav").write_bytes(wav(word(50)))
    with pytest.raises(DatasetError, match="needs background noise"):
        export("pulp", merge=base)
    store.add([new(NOISE, audio=hiss(1.5))])
    before = files_below(base)
    folder, warnings = export("pulp", merge=base, repeat=3)
    ours = [path for path in (folder / "yes").iterdir() if path.read_bytes() != wav(word(50))]
    assert Counter(split_by_name(path.name) for path in ours) == {"training": 24, "validation": 1, "testing": 1}
    assert len({(path.read_bytes(), split_by_name(path.name)) for path in ours}) == 10
    assert sorted(path.name for path in folder.iterdir() if path.is_dir()) == sorted([*WORDS, NOISE, "_unknown_"])
    assert all(len(pcm_of(path)) > RATE for path in (folder / NOISE).iterdir())
    assert "by clip instead" in warnings and files_below(base) == before and set(before) < set(files_below(folder))


@posix_only("quotes in a folder's name")
def test_odda_headers_compile_and_name_110_different_one_second_files(export, store, tmp_path):
    store.add([new(name, audio=word(20 * n + k)[: RATE - k]) for n, name in enumerate(WORDS) for k in range(10)])
    with pytest.raises(DatasetError, match=r"11 different clips.*yes \(10\)"):
        export("odda")
    store.add([new(name, seed=500 + n) for n, name in enumerate(WORDS)])
    folder, _ = export("odda", name='Grüß "x"')
    shown = "".join(
        f"for (int i = 0; i < 10; i++) puts({name}[i]);"
        for name in [*(f"class_{n}" for n in range(2, 12)), "tinytestutter"]
    )
    source = f'#include <stdio.h>\n#include "utterances.h"\n#include "tinytest.h"\nint main(void) {{ {shown} }}'
    compiler = [
        program("cc", "gcc", package="gcc"),
        "-std=c99",
        "-Werror",
        "-I",
        folder,
        "-xc",
        "-",
        "-o",
        tmp_path / "list",
    ]
    subprocess.run(compiler, input=source.encode(), check=True)
    paths = subprocess.check_output(tmp_path / "list").decode().splitlines()
    assert [path.rsplit("/", 1)[1].split("_")[0] for path in paths] == [*np.repeat(WORDS, 10), *WORDS]
    audio = {pcm_of(path).tobytes() for path in paths}
    assert (len(audio), {len(clip) for clip in audio}) == (110, {2 * RATE})
