"""The shorter wait that `replay` proposes can be had in every command that listens."""

import json

import pytest
import soundfile

from kwscope import load_model
from service.models.saving import described
from tests.rigs.command import kwscope, kwscope_process
from tests.rigs.server import serve, wait_until
from tests.rigs.troubled_run import RATE, Scene
from tests.rigs.workbench import running

SAID = ["no", "stop", "no"]


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """The shipped model, with waits that outlast the pauses in `take`."""
    model, path = load_model(), tmp_path_factory.mktemp("models") / "patient.onnx"
    detector = model.spec.detector.model_copy(update={"word_gap_ms": 2500, "repeat_gap_ms": 5000})
    path.write_bytes(described(model.data, model.spec.model_copy(update={"detector": detector})))
    return path


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    scene, path = Scene(5), tmp_path_factory.mktemp("audio") / "take.wav"
    for number, word in enumerate(SAID):
        scene.say(word, 0.5 + 1.5 * number)
    soundfile.write(path, scene.samples(), RATE)
    return path


def words(result):
    return [json.loads(line)["label"] for line in result.stdout.splitlines()]


def lane(*arguments):
    return json.loads(kwscope("replay", *arguments, "--json").stdout)["models"][0]


def test_the_flag_that_a_remedy_names_catches_the_words(patient, take):
    before = lane(take, "-m", patient)
    assert [one["label"] for one in before["detections"]] == words(kwscope("detect", take, "-m", patient, "--json"))
    assert [(one["label"], one["cause"]) for one in before["near_misses"]] == [("stop", "too_soon"), ("no", "too_soon")]
    assert "(--max-wait 600) catches it" in before["near_misses"][0]["remedies"][0]["text"]

    assert [one["label"] for one in lane(take, "-m", patient, "--max-wait", 600)["detections"]] == SAID
    assert words(kwscope("detect", take, "-m", patient, "--max-wait", 600, "--json")) == SAID


def test_it_never_lengthens_a_wait(take):
    assert words(kwscope("detect", take, "--max-wait", 60_000, "--json")) == SAID


@pytest.mark.slow
def test_it_holds_live(patient, take):
    flags = ["--source", f"file:{take}", "-m", patient, "--max-wait", 600]
    with serve(*flags) as server:
        assert words(kwscope_process("listen", *flags, "--json")) == SAID
        wait_until(lambda: len(server.detections()) == len(SAID))
        assert sorted(one["label"] for one in server.detections()) == sorted(SAID)


def test_it_outlasts_a_change_of_model_or_threshold(patient, tmp_path):
    with running(load_model(), tmp_path) as workbench:
        workbench.tune(max_wait_ms=0)
        workbench.use_model(load_model(patient))
        workbench.tune(threshold=0.5)
        assert (workbench.tuning.detector.word_gap_ms, workbench.tuning.detector.repeat_gap_ms) == (0, 0)
