import json
import re
import shutil

import numpy as np
import onnx
import pytest
import soundfile

from service.audio.dataset import list_clips
from service.audio.files import read_audio
from service.detection.listener import detect
from service.errors import DatasetError
from service.learn.adaptation.audio_split import gather
from service.learn.adaptation.judging import Judge
from service.locations import FIRST_MODEL, SHIPPED_MODEL
from service.models.last_layer import Layer, SplitModel
from service.models.model import load_model
from tests.rigs.adapting import RATE, buzz, warble, write_samples
from tests.rigs.command import kwscope
from tests.rigs.firmware import native_compiler, run_tool
from tests.rigs.graphs import demo_clips
from tests.rigs.server import DEMO, DEMO_WORDS

SHIPPED = load_model(SHIPPED_MODEL)
WORDS = np.stack(list(demo_clips().values()))


def heard(model, audio):
    return [event.label for event in detect(model, [audio], RATE)]


def mean_right_score(model, clips):
    return model.score_clips(clips)[np.arange(len(clips)), 2 + np.arange(len(clips)) % 10].mean()


@pytest.mark.slow
def test_the_collected_samples_teach_the_noise_without_forgetting_the_quiet(tmp_path):
    write_samples(tmp_path / "samples")
    result = json.loads(kwscope("adapt", "--data", tmp_path, "--snr", -3, "--json", cwd=tmp_path).stdout)
    assert (result["training_clips"], result["held_out_clips"], result["held_out_by"]) == (40, 10, "speaker")
    in_noise = next(row for row in result["accuracy"] if row["in"] == "noise")
    assert in_noise["after"] >= in_noise["before"]

    adapted, noise = load_model(tmp_path / result["written"]), buzz(10, seed=1).reshape(10, RATE)
    noisy = WORDS + noise * WORDS.std(axis=1, keepdims=True) / noise.std() * 1.4
    assert 1 - mean_right_score(adapted, noisy) < 0.7 * (1 - mean_right_score(SHIPPED, noisy))
    assert heard(adapted, read_audio(DEMO, RATE)) == DEMO_WORDS
    assert heard(adapted, noise.ravel()) == []
    plain = onnx.load(tmp_path / result["plain"])
    assert not plain.metadata_props and plain.graph == onnx.load(tmp_path / result["written"]).graph


@pytest.mark.slow
def test_another_model_learns_a_new_word_from_its_clips_alone(tmp_path):
    write_samples(tmp_path / "all", noise=False, warbles=20)
    shutil.move(tmp_path / "all" / "warble", tmp_path / "only" / "Warble")
    run = kwscope("adapt", tmp_path / "only", "--add", "warble", "--model", FIRST_MODEL, "-o", tmp_path / "new.onnx")
    assert re.search(r"Warble in quiet +4 clips +0.0% +100.0%", run.stdout)
    assert "known words were not measured" in run.stderr
    assert "no held-out accuracy rose" not in run.stderr
    adapted = load_model(tmp_path / "new.onnx")
    assert re.search(rf"threshold of Warble +- +{adapted.spec.detector.threshold_of('Warble')}\n", run.stdout)
    stream = np.concatenate([read_audio(DEMO, RATE), np.pad(warble(100), RATE)])
    events = heard(adapted, stream)
    assert events[:10] == DEMO_WORDS and "Warble" in events[10:]
    assert np.allclose(SplitModel(adapted).layer.bias[:12], SplitModel(load_model(FIRST_MODEL)).layer.bias)


@pytest.mark.slow
def test_the_bias_free_c_array_compiles_and_scores_as_the_model_does(tmp_path):
    samples = write_samples(tmp_path / "samples", warbles=10)
    kwscope("adapt", samples, "--add", "warble", "--no-bias", "-o", tmp_path / "odda.onnx")
    (tmp_path / "dump.c").write_text(
        '#include <stdio.h>\n#include "odda_layer.h"\n#if KWS_LAYER_HAS_BIAS\n#error\n#endif\n'
        "int main(void) { return !fwrite(kws_layer_weights, 4, KWS_LAYER_CLASSES * KWS_LAYER_WIDTH, stdout); }\n"
    )
    run_tool(native_compiler(), tmp_path / "dump.c", "-o", tmp_path / "dump")
    layer = Layer(np.frombuffer(run_tool(tmp_path / "dump"), np.float32).reshape(13, -1), np.zeros(13, np.float32))
    scores = layer.scores(SplitModel(SHIPPED).embed(WORDS))
    assert scores == pytest.approx(load_model(tmp_path / "odda.onnx").score_clips(WORDS), abs=1e-4)
    assert scores.argmax(axis=1).tolist() == list(range(2, 12))


def test_thresholds_rise_with_the_scores_of_wordless_audio(tmp_path):
    split = SplitModel(SHIPPED)
    judge = Judge(split, gather(SHIPPED, list_clips(write_samples(tmp_path))), 0, seed=0)
    assert judge.guarded_settings(split.layer) == SHIPPED.spec.detector
    eager = Layer(split.layer.weights, split.layer.bias + np.float32([0, 0] + [5] * 10))
    assert judge.guarded_settings(eager).threshold > SHIPPED.spec.detector.threshold


def test_a_layer_that_gains_nothing_is_said_to(tmp_path):
    split = SplitModel(SHIPPED)
    judge = Judge(split, gather(SHIPPED, list_clips(write_samples(tmp_path))), 0, seed=0)
    assert "no held-out accuracy rose" in judge.compare(split.layer, SHIPPED.spec.detector)["caveats"][-1]


def test_one_voice_is_held_out_by_clip_with_a_warning_and_bad_files_are_named(tmp_path):
    (tmp_path / "yes").mkdir()
    for take in range(10):
        soundfile.write(tmp_path / f"yes/me_nohash_{take}.wav", WORDS[0] * take / 10, RATE)
    (tmp_path / "yes/cut.wav").write_bytes(b"RIFF")
    audio_split = gather(SHIPPED, list_clips(tmp_path))
    assert (len(audio_split.training.clips), len(audio_split.held_out.clips), audio_split.by_speaker) == (7, 2, False)
    assert all(text in " ".join(audio_split.caveats) for text in ("cut.wav", "me_nohash_0.wav is silent", "flatters"))


@pytest.mark.parametrize(
    ("words", "message"), [(["YES"], "not a new keyword"), (["wow"], "no clips of"), (["warble"], "has 3 usable clips")]
)
def test_a_word_that_cannot_be_added_is_refused(tmp_path, words, message):
    with pytest.raises(DatasetError, match=message):
        gather(SHIPPED, list_clips(write_samples(tmp_path, warbles=3)), new_words=words)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no samples have been collected"),
        (["-o", SHIPPED_MODEL], "is an input too"),
        (["--read"], "with --board"),
        (["--board", "virtual", "--add", "wow"], "keeps its shape"),
    ],
)
def test_bad_options_are_refused(tmp_path, arguments, message):
    assert message in kwscope("adapt", "--data", tmp_path, *arguments, status=2, cwd=tmp_path).stderr
