import json
import shutil

import numpy as np
import pytest
import soundfile
import torch

from frontend_dsp import KwscopeError, load_config
from service.audio.dataset import list_clips
from service.audio.files import read_audio
from service.learn.training.architectures import convolutions
from service.learn.training.corpus import choose_labels, load_corpus
from service.learn.training.network import DsCnn
from service.learn.training.trainer import Recipe, Trainer
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL
from service.models.model import load_model
from service.models.network import Network
from tests.rigs.command import kwscope
from tests.rigs.graphs import LABELS, demo_clips, demo_dataset
from tests.rigs.server import DEMO


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    (root / "talk").mkdir()
    soundfile.write(root / "talk" / "talk.flac", np.tile(read_audio(DEMO, 16000)[130_000:165_000], 3), 16000)
    return demo_dataset(root / "words", takes=12, words=["left", "stop", "up"]), root / "talk"


@pytest.mark.slow
def test_a_trained_model_hears_its_words_and_no_others(tmp_path, folders):
    dataset, talk = folders
    arguments = [dataset, "--talk", talk, "--words", "left,Stop", "--epochs", 8, "-o", tmp_path / "m.onnx", "--json"]
    result = json.loads(kwscope("train", *arguments).stdout)
    assert result["labels"] == ["_silence_", "_unknown_", "left", "stop"]
    assert json.loads(kwscope("evaluate", dataset, "--model", tmp_path / "m.onnx", "--json").stdout)["accuracy"] >= 0.9
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


@pytest.mark.parametrize("architecture", ["temporal", "temporal-wide", "temporal-deep", "s", "m", "l"])
@pytest.mark.parametrize("shape", [(49, 10), (12, 13)])
def test_the_export_computes_what_torch_does(architecture, shape):
    features = np.random.default_rng(0).normal(-20, 9, (4, *shape)).astype(np.float32)
    network = DsCnn(convolutions(architecture, *shape), features, 5)
    network(torch.from_numpy(features))
    expected = network.eval()(torch.from_numpy(features)).detach().numpy()
    np.testing.assert_allclose(Network(network.to_onnx()).run(features[:, None]), expected, atol=1e-5)


@pytest.mark.slow
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, folders):
    clips = list_clips(folders[0])
    corpus = load_corpus(folders[0], clips, choose_labels(clips, []), folders[1], rate=16000, clip_samples=16000)

    def trainer(seed=0):
        return Trainer(corpus, Recipe(load_config(SHIPPED_CONFIG), 16000, epochs=3, seed=seed))

    unbroken = trainer()
    unbroken.run_epoch()
    unbroken.run_epoch()
    unbroken.save_checkpoint(tmp_path / "checkpoint")
    unbroken.run_epoch()
    resumed = trainer()
    resumed.resume(tmp_path / "checkpoint")
    resumed.run_epoch()
    assert resumed.model("m").data == unbroken.model("m").data
    with pytest.raises(KwscopeError, match="other data or settings"):
        trainer(seed=1).resume(tmp_path / "checkpoint")
    torch.save({"run": {"version": 1}}, tmp_path / "checkpoint")
    with pytest.raises(KwscopeError, match="another release"):
        resumed.resume(tmp_path / "checkpoint")


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--arch", "s", "--clip-ms", 400], ["--config", "clip-wide.json"]])
def test_windows_that_share_no_work_are_learnt_one_at_a_time(tmp_path, folders, options):
    config = {**load_config(SHIPPED_CONFIG).to_dict(), "peak_normalize": "abs"}
    (tmp_path / "clip-wide.json").write_text(json.dumps(config))
    sounds = ["--talk", folders[1], "--music", DEMO, "--noise", folders[1]]
    rule = ["--quick-ms", 80, "--pooling", 0.5]
    kwscope("train", folders[0], *sounds, *options, *rule, "--epochs", 2, "-o", "m.onnx", cwd=tmp_path)
    spec = load_model(tmp_path / "m.onnx").spec
    assert (spec.training["epochs"], spec.training["music_seconds"]) == (2, 19)
    assert (spec.detector.quick_ms, spec.detector.pooling) == (80, 0.5)


def test_silent_backgrounds_and_a_slow_quick_rule_are_refused(tmp_path, folders):
    soundfile.write(tmp_path / "muted.wav", np.zeros(64000), 16000)
    for option, message in [("--music", "no readable sound"), ("--talk", "under 2 s of readable sound")]:
        refused = kwscope("train", folders[0], option, tmp_path / "muted.wav", status=2, cwd=tmp_path)
        assert f"muted.wav holds {message}" in refused.stderr
    assert "shorter than --smoothing-ms" in kwscope("train", folders[0], "--quick-ms", 200, status=2).stderr


def test_a_word_without_clips_is_named(folders):
    assert "no training clips of right" in kwscope("train", folders[0], "--words", "left,right", status=2).stderr


@pytest.mark.slow
def test_fine_tuning_starts_from_the_shipped_weights_and_learns_a_new_word(tmp_path, folders):
    dataset = shutil.copytree(folders[0], tmp_path / "words")
    (dataset / "left").rename(dataset / "links")
    shipped, clips = load_model(SHIPPED_MODEL), list_clips(dataset)
    corpus = load_corpus(dataset, clips, choose_labels(clips, []), None, rate=16000, clip_samples=16000)
    untrained = Trainer(corpus, Recipe(shipped.spec.frontend, 16000, epochs=1, seed=0), shipped).model("m")
    stop = shipped.tensor(shipped.front_end.batch(demo_clips()["stop"][None]))
    assert untrained.outputs(stop)[0, 3] == pytest.approx(shipped.outputs(stop)[0, LABELS.index("stop")], abs=1e-3)

    kwscope("train", dataset, "--fine-tune", "--split", "all", "--epochs", 10, "-o", tmp_path / "m.onnx")
    assert json.loads(kwscope("evaluate", dataset, "--model", tmp_path / "m.onnx", "--json").stdout)["accuracy"] >= 0.9


@pytest.mark.slow
def test_a_pupil_follows_its_teacher_where_the_folders_say_otherwise(tmp_path, folders):
    swapped = shutil.copytree(folders[0], tmp_path / "swapped")
    for old, new in (("left", "spare"), ("stop", "left"), ("spare", "stop")):
        (swapped / old).rename(swapped / new)
    kwscope("train", swapped, "--epochs", 8, "-o", tmp_path / "teacher.onnx")
    kwscope("train", folders[0], "--teacher", tmp_path / "teacher.onnx", "--epochs", 8, "-o", tmp_path / "m.onnx")
    pupil = load_model(tmp_path / "m.onnx")
    [scores] = pupil.score_clips(demo_clips()["left"][None])
    assert scores[pupil.spec.labels.index("stop")] > 0.3


def test_a_teacher_with_other_labels_is_refused(folders):
    assert "differs in its labels" in kwscope("train", folders[0], "--teacher", SHIPPED_MODEL, status=2).stderr
