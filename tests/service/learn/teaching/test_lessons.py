import json
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from service.audio.dataset import list_clips
from service.audio.files import read_audio
from service.detection.listener import detect
from service.errors import DatasetError, ModelError
from service.learn.adaptation.audio_split import gather
from service.learn.teaching.lesson import Lesson
from service.learn.teaching.teaching import can_teach, check_lesson, teach
from service.learn.training.starting_point import read_starting_point
from service.locations import FIRST_MODEL, SHIPPED_MODEL
from service.measure.calibration.streams import Conditions, lay_clips
from service.measure.evaluation.clips import evaluate
from service.measure.parity.cost import cost_of
from service.measure.validation.examples import clip_examples
from service.models.model import load_model
from tests.rigs.adapting import write_samples
from tests.rigs.command import kwscope
from tests.rigs.graphs import demo_clips
from tests.rigs.sample_audio import RATE, hiss
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.talk import in_a_crowd, saying, talker
from tests.rigs.teaching import said_in_turns

pytestmark = pytest.mark.slow

SHIPPED = load_model(SHIPPED_MODEL)
PHRASE = "hey kiosk"
LONG_NAME, LONG_PHRASE = "lamp", "wake the purple lantern"


def record(folder, phrase, count=10):
    """Untrimmed, with the phrase anywhere in four seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    for turn in range(count):
        audio, said = hiss(4, seed=turn, level=0.001), saying(phrase, turn)
        audio[turn * RATE // 5 :][: len(said)] += said
        soundfile.write(folder / f"take{turn}.wav", audio, RATE)
    return sorted(folder.iterdir())


def heard(model, audio):
    return [event.label for event in detect(model, [audio], RATE)]


def says(model, phrase):
    return heard(model, said_in_turns(phrase, [21, 22, 23], pause=2))


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """Two phrases at once, with what goes wrong in real recordings."""
    folder = tmp_path_factory.mktemp("lesson")
    takes = record(folder / "clips" / "kiosk", PHRASE)
    record(folder / "clips" / LONG_NAME, LONG_PHRASE)
    slammed, _ = soundfile.read(takes[1])
    slammed[3 * RATE :][: RATE // 3] += hiss(1 / 3, level=0.25)[: RATE // 3]
    soundfile.write(takes[1], slammed, RATE)
    soundfile.write(folder / "clips/kiosk/wrong.wav", said_in_turns("banana split", [3]), RATE)
    soundfile.write(folder / "clips/kiosk/silent.wav", np.zeros(RATE), RATE)
    (folder / "clips/kiosk/cut.wav").write_bytes(b"RIFF")
    for word, clip in demo_clips().items():
        (folder / "clips" / word).mkdir()
        soundfile.write(folder / "clips" / word / "demo.wav", clip, RATE)
    run = kwscope("adapt", "clips", "--add", "KIOSK", "--add", LONG_NAME, "-o", "taught.onnx", "--json", cwd=folder)
    return folder, json.loads(run.stdout), load_model(folder / "taught.onnx")


def test_phrases_fire_and_the_commands_stay(lesson):
    _, report, model = lesson
    assert model.spec.labels == (*SHIPPED.spec.labels, "kiosk", LONG_NAME) and model.stepped
    assert says(model, PHRASE) == ["kiosk"] * 3 and says(model, LONG_PHRASE) == [LONG_NAME] * 3
    assert heard(model, in_a_crowd(said_in_turns(PHRASE, [24], pause=3), 15)) == ["kiosk"]
    assert heard(model, read_audio(DEMO, RATE)) == DEMO_WORDS
    assert report["accuracy"][0] | {"interval": 0} == {
        "words": "known words", "in": "quiet", "clips": 10, "before": 1.0, "after": 1.0, "interval": 0
    }  # fmt: skip


@pytest.mark.parametrize("said", ["wake the", "purple lantern", "hey", "good morning", "banana split"])
def test_a_part_of_a_phrase_or_another_in_the_same_voice_does_not_fire(lesson, said):
    assert not {"kiosk", LONG_NAME} & set(says(lesson[2], said))


def test_a_phrase_fires_though_its_speaker_talks_on(lesson):
    said = np.pad(saying(f"{PHRASE}, what time is it", 25), RATE)
    assert heard(lesson[2], said + hiss(len(said) / RATE, level=0.001)) == ["kiosk"]


def test_talk_does_not_fire(lesson):
    assert not {"kiosk", LONG_NAME} & set(heard(lesson[2], np.concatenate([talker(index) for index in range(4)])))


def test_bad_recordings_are_named_and_a_slammed_door_is_passed_over(lesson):
    _, report, _ = lesson
    kiosk, lamp = report["phrases"]
    assert [path[-9:] for path in kiosk["unlike"]] == ["wrong.wav"] and kiosk["recordings"] == 10
    assert len(kiosk["unused"]) == 2 and not lamp["unlike"]
    assert 1.1 < lamp["seconds"] < 1.65 and 0 < lamp["false_alarms_per_hour"] < 3
    assert [sum(text in caveat for caveat in report["caveats"]) for text in ("cut.wav", "silent.wav", "wrong.wav")] == [
        1
    ] * 3
    assert len(report["caveats"]) == 3


def test_evaluate_finds_a_phrase_anywhere_in_its_clip_and_judges_commands_as_ever(lesson):
    result = json.loads(kwscope("evaluate", "clips", "--model", "taught.onnx", "--json", cwd=lesson[0]).stdout)
    assert (result["clips"], round(result["accuracy"] * 32)) == (32, 30)


def test_calibrate_validate_and_parity_judge_an_untrimmed_phrase_where_it_is_said(lesson):
    folder, _, model = lesson
    clips = [clip for clip in list_clips(folder / "clips") if clip.word == LONG_NAME]
    assert heard(model, lay_clips(model, clips, Conditions(), 0, [])[0]) == [LONG_NAME] * 10

    host, board = evaluate(model, clips, [model.front_end])
    assert host.accuracy == board.accuracy == 1

    examples = clip_examples(folder / "clips", model)
    said = [index for index, word in enumerate(examples.words) if word == LONG_NAME]
    sent = np.stack([examples.hear(index, RATE, model.spec.clip_samples) for index in said])
    for scores in (model.outputs(examples.tensors[said]), model.score_windows(sent)):
        assert [model.spec.labels[index] for index in scores.argmax(axis=1)] == [LONG_NAME] * 10

    same = SimpleNamespace(config=model.spec.frontend, causes=[])
    assert cost_of(model, same, sent, None)["changed"] == 0


def test_it_is_not_fine_tuned_into_a_model_without_its_phrases(lesson):
    with pytest.raises(ModelError, match="has taught phrases"):
        read_starting_point(lesson[2])


def test_adapting_to_clips_of_a_phrase_alone_points_to_add(lesson):
    clips = [clip for clip in list_clips(lesson[0] / "clips") if clip.word == LONG_NAME]
    with pytest.raises(DatasetError, match="teach it again with --add"):
        gather(lesson[2], clips)


def test_ten_sayings_in_one_file_are_refused_with_the_remedy(tmp_path):
    soundfile.write(tmp_path / "all.wav", said_in_turns(PHRASE, range(10)), RATE)
    with pytest.raises(DatasetError, match="has 1 usable clip; record about 10, each in a file"):
        teach(SHIPPED, Lesson({"kiosk": [tmp_path / "all.wav"]}), "long")


def test_it_is_quantised_on_clips_that_never_say_it(lesson, tmp_path):
    samples = write_samples(tmp_path / "samples", noise=False)
    kwscope("model", "quantize", lesson[0] / "taught.onnx", samples, "-o", tmp_path / "int8.onnx")
    small = load_model(tmp_path / "int8.onnx")
    assert says(small, PHRASE) == ["kiosk"] * 3 and heard(small, read_audio(DEMO, RATE)) == DEMO_WORDS
    assert not can_teach(small)


def test_phrases_and_commands_are_taken_out_with_no_recordings(lesson, tmp_path):
    arguments = "adapt", "--model", lesson[0] / "taught.onnx", "--data", tmp_path / "none"
    run = kwscope(*arguments, "--remove", "Lamp", "--no-commands", "-o", tmp_path / "one.onnx")
    one = load_model(tmp_path / "one.onnx")
    assert "which hears: kiosk." in run.stdout and one.spec.clip_samples < lesson[2].spec.clip_samples
    assert says(one, PHRASE) == ["kiosk"] * 3 and not heard(one, read_audio(DEMO, RATE)) + says(one, LONG_PHRASE)
    assert heard(teach(one, Lesson(commands=True), "again").model, read_audio(DEMO, RATE)) == DEMO_WORDS
    assert teach(one, Lesson(remove=["kiosk"], commands=True), "none").model.data == SHIPPED.data
    with pytest.raises(DatasetError, match="would leave no keyword"):
        check_lesson(one, Lesson(remove=["kiosk"]))


def test_a_false_alarm_is_taught_away_and_the_other_phrase_is_untouched(lesson, tmp_path):
    folder, _, model = lesson
    alarms = record(tmp_path / "alarms", "hey keyboard", 3)
    assert "kiosk" in says(model, "hey keyboard")
    takes = sorted((folder / "clips/kiosk").glob("take*"))
    again = teach(model, Lesson({"kiosk": takes}, others=alarms), "again").model
    assert again.spec.phrases == (LONG_NAME, "kiosk")
    assert "kiosk" not in says(again, "hey keyboard") and says(again, PHRASE) == ["kiosk"] * 3
    audio = said_in_turns(LONG_PHRASE, [30])
    assert [e.time for e in detect(again, [audio], RATE)] == [e.time for e in detect(model, [audio], RATE)]


def test_a_short_phrase_and_one_that_talk_is_full_of_draw_warnings(tmp_path):
    add = {name: record(tmp_path / name, name, 5) for name in ("it", "good morning")}
    soundfile.write(
        tmp_path / "talk.wav", np.concatenate([talker(0), said_in_turns("good morning", range(8, 16))]), RATE
    )
    caveats = "\n".join(teach(SHIPPED, Lesson(add, talk=[tmp_path / "talk.wav"]), "poor").report["caveats"])
    assert '"it" lasts only' in caveats and '"good morning" is too like ordinary talk' in caveats
    assert '"it" has 5 usable clips; record about 10' in caveats


def test_adapting_a_taught_model_to_noise_keeps_its_phrases(lesson, tmp_path):
    samples = write_samples(tmp_path / "samples")
    record(samples / "kiosk", PHRASE)
    run = kwscope("adapt", samples, "--model", lesson[0] / "taught.onnx", "-o", tmp_path / "noisy.onnx", "--json")
    adapted = load_model(tmp_path / "noisy.onnx")
    quiet, noise = json.loads(run.stdout)["accuracy"]
    assert quiet["after"] == 1 and noise["after"] > noise["before"]
    assert says(adapted, PHRASE) == ["kiosk"] * 3
    assert adapted.score_clips(np.stack(list(demo_clips().values()))).argmax(axis=1).tolist() == list(range(2, 12))
    assert says(teach(adapted, Lesson(remove=[LONG_NAME]), "less").model, PHRASE) == ["kiosk"] * 3


def test_only_the_shipped_weights_can_be_taught_whatever_their_thresholds():
    assert can_teach(SHIPPED.with_spec(SHIPPED.spec.with_changes(detector=SHIPPED.spec.detector.with_threshold(0.5))))
    with pytest.raises(ModelError, match=r"commands-v1\.onnx is neither"):
        check_lesson(load_model(FIRST_MODEL), Lesson({"a": []}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--add", "Yes"], "not a new keyword"),
        (["--add", "_unknown_"], "not a new keyword"),
        (["--add", "wow"], 'no clips of "wow"; the words are two'),
        (["--add", "two"], '"two" has 2 usable clips; record about 10'),
        ([word for index in range(9) for word in ("--add", f"w{index}")], "at most 8 phrases"),
        (["--remove", "two"], 'was not taught "two"'),
        (["--no-commands"], "would leave no keyword"),
        (["--budget", "2"], "--budget is for the phrases of --add"),
        (["--add", "two", "--budget", "2", "--no-bias"], "do not go with taught phrases"),
        (["--add", "two", "--no-commands", "--model", FIRST_MODEL], "commands-v1.onnx is neither"),
    ],
)
def test_a_lesson_that_cannot_be_is_refused_and_writes_nothing(tmp_path, arguments, message):
    record(tmp_path / "clips" / "two", PHRASE, 2)
    assert message in " ".join(kwscope("adapt", "clips", *arguments, status=2, cwd=tmp_path).stderr.split())
    assert [path.name for path in tmp_path.iterdir()] == ["clips"]
