import json

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from service.audio.dataset import list_clips
from service.audio.files import read_audio
from service.detection.detector import Detection
from service.detection.listener import detect
from service.locations import SHIPPED_MODEL
from service.measure.calibration.detector_trials import DetectorTrials, MarkedRecording
from service.measure.calibration.scoring import Scored
from service.measure.calibration.streams import Conditions, lay_clips
from service.measure.calibration.thresholds import choose, sweep
from service.measure.catches import Spoken
from service.models.model import load_model
from service.models.spec import DetectorSettings
from tests.rigs.command import kwscope
from tests.rigs.firmware_models import small_model
from tests.rigs.graphs import demo_dataset
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import bursts

WORDS = ["a", "b", "c", "d"]


class Peaks:
    """Stands in for `Scored`: events that fire if their score reaches the threshold."""

    def __init__(self, events, seconds):
        self.events, self.seconds = sorted(events, key=lambda event: event.time), seconds

    def detections(self, settings):
        return [event for event in self.events if event.score >= settings.threshold_of(event.label)]


def simulated_trials(seed, alarm_levels, hours=2):
    """Log-odds are normal: around 3 for a spoken word, and around each keyword's level for 150 near misses an hour."""
    rng = np.random.default_rng(seed)

    def event(word, level, time):
        return Detection(word, 1 / (1 + np.exp(-rng.normal(level, 1.2))), time)

    spoken = [Spoken(WORDS[index % 4], 3 * index, 3 * index + 1, 3 * index + 0.8) for index in range(400)]
    talk = [event(word, level, 0) for word, level in zip(WORDS, alarm_levels, strict=True) for _ in range(150 * hours)]
    clips = MarkedRecording(Peaks([event(word.label, 3, word.end) for word in spoken], 1200), spoken, is_laid_out=True)
    return DetectorTrials(WORDS, [clips, MarkedRecording(Peaks(talk, 3600 * hours))])


def chosen_for(trials, budget):
    return choose(trials, sweep(trials, DetectorSettings()), budget)


@pytest.fixture(scope="module")
def restless():
    """A model whose scores swing with noise, the noise, and its scores."""
    model = small_model(lambda g, x, f, c: g.op("MatMul", g.op("Flatten", x), g.random(f * c, 3, scale=0.05)))
    audio = np.concatenate([bursts(16000, seed) for seed in range(8)])
    return model, audio, Scored(model, [audio])


AVERAGES = st.sampled_from([(0, 0, 0), (80, 0, 0), (200, 0, 0), (200, 0, 1), (200, 40, 0), (480, 120, 0.5)])


@given(st.floats(0.05, 1), st.floats(0.05, 1), AVERAGES, st.integers(0, 900), st.integers(0, 900))
def test_kept_scores_give_the_live_detectors_events(restless, yes, no, averages, word_gap, repeat_gap):
    model, audio, scored = restless
    gaps = {"smoothing_ms": averages[0], "quick_ms": averages[1], "word_gap_ms": word_gap, "repeat_gap_ms": repeat_gap}
    settings = DetectorSettings(thresholds={"yes": yes, "no": no}, pooling=averages[2], **gaps)
    live = [(event.label, event.time) for event in detect(model, [audio], 16000, settings)]
    assert [(event.label, event.time) for event in scored.detections(settings)] == live
    assert len(scored.detections(DetectorSettings(threshold=0.5))) > 3


def test_events_are_catches_wrong_events_or_false_alarms():
    spoken = [Spoken("a", 10, 11, 10.8), Spoken("a", 11.5, 12, 12), Spoken("b", 20, 21, 21)]
    events = [Detection(*event) for event in [("a", 1, 11.6), ("a", 1, 20.5), ("b", 1, 22.1)]]
    trials = DetectorTrials(["a", "b"], [MarkedRecording(Peaks(events, 3605), spoken)])
    outcome = trials.run(DetectorSettings())
    assert (outcome.delays, outcome.wrong, outcome.alarms) == ({"a": [pytest.approx(0.8)]}, {"a": 1}, {"b": 1})
    assert trials.hours == 1


@pytest.mark.slow
def test_thresholds_keep_their_budget_on_new_audio_and_differ_only_with_cause():
    levels, fresh = [-2] * 4, simulated_trials(99, [-2] * 4, hours=60)
    choices = [chosen_for(simulated_trials(seed, levels), 5).settings for seed in range(12)]
    assert not any(settings.thresholds for settings in choices)
    assert 2 < np.mean([fresh.run(settings).alarms.total() / 60 for settings in choices]) <= 5.5


def test_a_keyword_that_fires_far_more_gets_its_own_threshold():
    settings = chosen_for(simulated_trials(0, [-3, -3, -3, 0.5]), 5).settings
    assert settings.threshold_of("d") > 0.9 > settings.threshold_of("a")


def test_no_threshold_is_chosen_if_none_keeps_the_budget():
    assert chosen_for(simulated_trials(0, [9] * 4), 5) is None


def test_clips_lie_in_their_noise_at_the_ratio_asked_for(tmp_path):
    model, clips = load_model(SHIPPED_MODEL), list_clips(demo_dataset(tmp_path, takes=1))
    clean, spoken = lay_clips(model, clips, Conditions(), 0, [])
    noisy, _ = lay_clips(model, clips, Conditions([np.sin(np.arange(999, dtype=np.float32))], 6, gain_db=-20), 0, [])
    for word in spoken:
        span = slice(round(word.start * 16000), round(word.end * 16000))
        assert clean[span].std() / (10 * noisy[span] - clean[span]).std() == pytest.approx(2, rel=0.02)
        assert word.start + 0.4 < word.word_end < word.end


@pytest.mark.slow
def test_the_command_writes_thresholds_that_detect_then_uses(tmp_path):
    dataset, talk = demo_dataset(tmp_path / "clips", 2), tmp_path / "talk.wav"
    soundfile.write(talk, read_audio(DEMO, 16000)[::-1], 16000)
    (dataset / "yes" / "broken.wav").write_bytes(b"RIFF")
    output, report = tmp_path / "set.onnx", tmp_path / "report.html"
    run = kwscope("calibrate", dataset, "--talk", talk, "--budget", 5, "-o", output, "--report", report, "--json")
    result = json.loads(run.stdout)
    assert (result["chosen"]["said"], result["chosen"]["false_alarms"]) == (20, 0)
    assert result["chosen"]["missed"] < 10
    assert load_model(output).spec.detector.threshold == result["chosen"]["threshold"]
    for caveat in ("too few words", "too little audio to support a budget", "broken.wav"):
        assert caveat in run.stderr and caveat[1:] in report.read_text(encoding="utf-8")
    assert report.read_text(encoding="utf-8").count("<polyline") == 11


def test_a_recording_is_judged_against_the_label_file_beside_it(tmp_path):
    audio = read_audio(DEMO, 16000)
    soundfile.write(tmp_path / "take.wav", audio, 16000)
    events = list(detect(load_model(SHIPPED_MODEL), [audio], 16000))
    assert [event.label for event in events] == DEMO_WORDS
    lines = [f"{max(0, event.time - 0.5)}\t{event.time - 0.1}\t{event.label.upper()}\n" for event in events[:-1]]
    (tmp_path / "take.txt").write_text("".join(lines))
    current = json.loads(kwscope("calibrate", tmp_path / "take.wav", "--json").stdout)["current"]
    assert [current[key] for key in ("said", "missed", "false_alarms", "median_delay_ms")] == [9, 0, 1, 100]
    (tmp_path / "take.txt").write_text("".join([*lines[1:], lines[0].replace("YES", "stop")]))
    [miss] = json.loads(kwscope("calibrate", tmp_path / "take.wav", "--json").stdout)["misses"]
    assert (miss["label"], miss["time"]) == ("stop", pytest.approx(events[0].time - 0.5)) and miss["peak"] < 0.1
    assert f"{miss['time']:.2f} s  stop  {miss['peak']:.2f}" in kwscope("calibrate", tmp_path / "take.wav").stdout
    assert "give times in seconds" in refusal(tmp_path / "take.wav", "1500,2000,yes", tmp_path)
    assert "none of the model's keywords" in refusal(tmp_path / "take.wav", "1,2,ja", tmp_path)


def refusal(recording, marks, folder):
    (folder / "other.csv").write_text(marks)
    return kwscope("calibrate", recording, "--marks", folder / "other.csv", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--budget", "5"], "add --talk"),
        (["--budget", "0"], "a number above 0"),
        (["-o", "x.onnx"], "add --budget"),
        (["--budget", "5", "--talk", DEMO, "-o", SHIPPED_MODEL], "is an input too"),
    ],
)
def test_bad_options_are_refused(tmp_path, arguments, message):
    assert message in kwscope("calibrate", tmp_path, *arguments, status=2).stderr


def test_silence_is_refused_as_noise(tmp_path):
    soundfile.write(tmp_path / "muted.wav", np.zeros(16000), 16000)
    assert "muted.wav is silent" in kwscope("calibrate", tmp_path, "--noise", tmp_path / "muted.wav", status=2).stderr
