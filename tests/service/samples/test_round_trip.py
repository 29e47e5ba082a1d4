"""An export, imported, is what was exported; and a download ends whole whatever happens during it."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from service.errors import DatasetError
from service.samples import feature_files
from service.samples.archive import write_archive, zipped
from service.samples.exporting import ExportOptions, plan_export
from service.samples.importing import ImportOptions, import_samples
from service.samples.pulp import WORDS
from service.samples.sample import NOISE, TALK, Flag, Origin, Selection
from service.samples.store import SampleStore
from tests.rigs.sample_audio import RATE, TESTER, TRAINER, hiss, new, spoken_yes, wav, word

ALL = Selection()


def everything(store, *left_out):
    def facts(sample):
        features = store.board_features(sample)
        known = vars(sample) | {
            "features": features is None or features.tolist(),
        }
        return {name: value for name, value in known.items() if name not in ("id", *left_out)}

    return sorted(map(facts, store.find(ALL)), key=lambda known: (known["digest"], known["speaker"]))


@pytest.fixture
def export(store, model, tmp_path):
    def run(form="speech-commands", name="out", **options):
        write_archive(tmp_path / name, plan_export(store, ALL, model, ExportOptions(form, **options)).files)
        return tmp_path / name

    return run


@pytest.fixture
def imported(model, tmp_path):
    other = SampleStore(tmp_path / "other")
    return lambda source: (other, import_samples(other, source, model, ImportOptions()))


@pytest.fixture
def varied(store, model):
    random = np.random.default_rng(0)
    board = Origin("board", "EVK", "1.2", -3.123456789)
    samples = [
        new("no", audio=spoken_yes()),
        new("no", "bo", audio=spoken_yes() / 2),
        new(None, "cy", audio=spoken_yes() / 3),
        new("up", "zoe", 1, labelled_by="unknown", recorded=0.0),
        new("up", "ana", 1),
        *(new(label, TESTER, n) for n, label in enumerate(["testing", "training", "validation", "test"], 2)),
        *(new("go", seed=n, origin=board, board_features=random.random((49, 10), np.float32)) for n in range(7, 10)),
    ]
    store.confirm(Selection((store.add(samples, model)[0].id,)))


@pytest.mark.parametrize("form", ["speech-commands", "edge-impulse", "npz"])
def test_every_fact_comes_back(store, varied, export, imported, form, monkeypatch):
    monkeypatch.setattr(feature_files, "_CLIPS_EACH", 2)
    store.add([new(NOISE, audio=hiss(2)), new(TALK, audio=hiss(2, 1))] * (form != "npz"))
    other, report = imported(export(form, "out.zip"))
    assert (report.refused, report.warnings) == ([], [])
    assert everything(other) == everything(store)
    assert [one.speaker for one in other.find(Selection(flag="model_disagrees", label="no"))] == ["bo"]


@pytest.mark.parametrize(("form", "options"), [("pulp", {"repeat": 3}), ("odda", {})])
def test_an_export_for_firmware_comes_back_under_its_own_labels_once_each(store, export, imported, form, options):
    store.add([new(name, TRAINER, 11 * n + k) for n, name in enumerate(WORDS) for k in range(11)])
    store.add([new(NOISE, audio=hiss(1.5))])
    assert imported(export(form, **options))[0].counts().labels == store.counts().labels


def test_info_labels_alone_carries_every_fact_but_the_boards_features(store, varied, export, imported):
    ((folder := export("edge-impulse")) / "metadata.csv").unlink()
    left_out = ("features", "has_board_features")
    assert everything(imported(folder)[0], *left_out) == everything(store, *left_out)


def test_a_table_that_has_lost_its_labels_makes_no_models_label_a_persons(imported):
    table = b"path,labelled_by,format_version\nyes/a.wav,model,1\n"
    other, _ = imported(b"".join(zipped([("yes/a.wav", wav(word())), ("metadata.csv", table)])))
    assert other.find(ALL)[0].labelled_by == "model"


def test_clips_that_were_moved_or_converted_in_an_export_keep_their_facts(store, model, export, imported):
    store.add([new(None, TESTER, audio=spoken_yes()), new("up", seed=1, origin=Origin("board", "EVK"))], model)
    store.confirm(Selection(label="up"))
    folder = export()
    (folder / "yes").rename(folder / "no")
    (folder / "up/ana_nohash_0.wav").unlink()
    soundfile.write(folder / "up/ana_nohash_0.flac", word(1), RATE)
    other, report = imported(folder)
    found = sorted((one.label, one.source, one.labelled_by, one.flags) for one in other.find(ALL))
    assert found == [("no", "upload", "person", ["model_disagrees"]), ("up", "board", "person", [])]
    assert report.warnings == []


def test_an_export_gives_a_rebuilt_catalogue_its_facts_back(store, model, varied, export):
    before, folder = everything(store), export()
    (store.root / "catalogue.sqlite").unlink()
    report = import_samples(store, folder, model, ImportOptions())
    assert (report.imported, report.facts_restored) == (0, 12)
    # Which of two copies is the original is the rebuild's choice.
    assert everything(store, "flags") == [{k: v for k, v in known.items() if k != "flags"} for known in before]
    assert store.counts().flags["model_disagrees"] == sum("model_disagrees" in known["flags"] for known in before)


def test_a_confirmation_comes_back_from_a_table_without_the_models_opinion(imported, tmp_path):
    (tmp_path / "old/no").mkdir(parents=True)
    (tmp_path / "old/no/a.wav").write_bytes(wav(spoken_yes()))
    (tmp_path / "old/metadata.csv").write_text("path,label,flags,labelled_by,format_version\nno/a.wav,no,,person,1\n")
    [sample] = imported(tmp_path / "old")[0].find(ALL)
    assert (sample.heard, sample.flags) == ("yes", [])


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"PK junk")])
def test_lost_board_features_are_named_and_the_clip_still_comes(store, export, imported, damage):
    store.add([new(board_features=np.ones((2, 2), np.float32))])
    damage((folder := export()) / "board_features_0.npz")
    _, report = imported(folder)
    assert (report.imported, "without the board's features" in report.warnings[0]) == (1, True)


def test_features_alone_are_refused_for_what_they_are(imported):
    with pytest.raises(DatasetError, match="features and no audio"):
        imported(b"".join(zipped([("features.npz", b"")])))


@pytest.mark.parametrize("recorded", [253_402_318_799.0, 1e18, -1e18, -86_400.0])
def test_any_time_and_any_device_name_can_be_exported_and_imported(store, export, imported, recorded):
    store.add([new(recorded=recorded, origin=Origin("upload", "a\0b"))])
    [sample] = imported(export("edge-impulse"))[0].find(ALL)
    assert sample.device == "a\N{REPLACEMENT CHARACTER}b"
    assert sample.recorded == pytest.approx(np.clip(recorded, -62_135_596_800, 253_402_300_800), abs=200_000)


@pytest.mark.parametrize("form", ["speech-commands", "edge-impulse", "npz"])
def test_a_download_ends_whole_while_samples_are_relabelled_replaced_and_erased(store, model, imported, form):
    samples = store.add([new(speaker=TESTER, seed=seed) for seed in range(5)])
    options = ExportOptions(form)
    pieces = zipped(plan_export(store, ALL, model, replace(options, must_finish=True)).files)
    content = next(pieces)
    store.relabel(Selection((samples[1].id,)), "no")
    store.add([new(speaker=TESTER, seed=9, number=1)])
    (store.root / samples[2].path).rename(store.root / "samples/no/by hand.wav")
    store.delete(Selection((samples[3].id, samples[4].id)))
    store.erase(Selection((samples[4].id,)))
    content += b"".join(pieces)
    assert (
        f"{TESTER}_nohash_4.wav: there is no sample"
        in zipfile.ZipFile(io.BytesIO(content)).read("left_out.txt").decode()
    )
    other, report = imported(content)
    assert sorted((one.label, one.digest) for one in other.find(ALL)) == sorted(("yes", s.digest) for s in samples[:4])
    assert report.warnings == []


@pytest.mark.parametrize("form", ["speech-commands", "edge-impulse", "npz"])
def test_a_clip_with_lost_audio_comes_back_too(store, model, export, imported, form):
    store.add([new(), new("up", TESTER, 1, flags=Flag.lost_audio, board_features=np.ones((2, 2), np.float32))], model)
    other, report = imported(export(form, "out.zip"))
    assert (everything(other), report.warnings) == (everything(store), [])


def test_a_label_that_was_edited_in_the_table_is_a_persons_and_is_judged_afresh(store, model, export, imported):
    store.add([new("no", audio=spoken_yes()), new(None, audio=spoken_yes() / 2)], model)
    table = export() / "metadata.csv"
    table.write_text(table.read_text().replace("wav,yes,", "wav,up,").replace("wav,no,", "wav,yes,"))
    found = sorted((one.label, one.labelled_by, one.flags) for one in imported(table.parent)[0].find(ALL))
    assert found == [("up", "person", ["model_disagrees"]), ("yes", "person", [])]
