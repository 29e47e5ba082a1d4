import json

import numpy as np
import pytest
import soundfile

from service.audio.dataset import list_clips
from service.audio.echoes import any_room, diffuse_echo
from service.audio.mixing import active_level
from service.locations import SHIPPED_MODEL
from service.measure.calibration.room_summary import least_margin
from service.measure.calibration.streams import Conditions, lay_clips
from service.models.model import load_model
from tests.rigs.command import kwscope
from tests.rigs.graphs import demo_dataset
from tests.rigs.server import DEMO
from tests.rigs.signals import bursts
from tests.rigs.talk import RATE, write_talk


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("rooms")
    demo_dataset(root / "clips", 3)
    write_talk(root / "talk")
    soundfile.write(root / "music.wav", bursts(5 * RATE, 0), RATE)
    return root


def calibrate(folder, *arguments, **options):
    return kwscope("calibrate", folder / "clips", "--talk", folder / "talk", "--rooms", *arguments, **options)


@pytest.mark.slow
def test_the_table_shows_the_first_model_deaf_in_a_crowd_and_its_file_keeps_the_figures(folder, tmp_path):
    outputs = ["-o", tmp_path / "m.onnx", "--report", tmp_path / "r.html"]
    run = calibrate(folder, "--model", "commands-v1", "--music", folder / "music.wav", *outputs, "--json")
    rooms = json.loads(run.stdout)["rooms"]
    cautious, normal, eager = rooms["sensitivities"].values()
    assert list(normal["rooms"]) == ["quiet", "crowd", "neighbour", "music", "far"]
    assert normal["rooms"]["quiet"]["caught"] >= 0.9 and normal["rooms"]["crowd"]["caught"] <= 0.3
    assert cautious["thresholds"]["yes"] > normal["thresholds"]["yes"] == 0.84 > eager["thresholds"]["yes"]
    assert rooms["least_margin_db"] > 15
    assert "one neighbour, 15 dB" in (tmp_path / "r.html").read_text(encoding="utf-8")

    spec = load_model(tmp_path / "m.onnx").spec
    assert spec.detector.threshold == 0.84
    assert spec.rooms.sensitivities["normal"].false_alarms_at_most > 30
    assert spec.rooms.least_margin_db == rooms["least_margin_db"]
    assert spec.rooms.sensitivities["eager"].caught["far"] == pytest.approx(eager["rooms"]["far"]["caught"], abs=1e-3)


@pytest.mark.slow
def test_with_a_budget_normal_is_the_chosen_threshold_and_a_missing_room_is_named(folder, tmp_path):
    run = calibrate(folder, "--budget", 100, "--clips", 10, "-o", tmp_path / "m.onnx")
    assert "caught, eager" in run.stdout and "music, 10 dB" not in run.stdout
    assert "give --music" in run.stderr
    spec = load_model(tmp_path / "m.onnx").spec
    assert spec.rooms.sensitivities["normal"].thresholds == {w: spec.detector.threshold_of(w) for w in spec.keywords}


@pytest.mark.slow
def test_figures_do_not_outlive_the_weights_or_thresholds_that_they_were_measured_with(folder, tmp_path):
    calibrate(folder, "--clips", 10, "-o", measured := tmp_path / "measured.onnx")
    kwscope("model", "quantize", measured, folder / "clips", "-o", tmp_path / "a.onnx")
    kwscope("adapt", folder / "clips", "--model", measured, "-o", tmp_path / "b.onnx")
    kwscope("adapt", "--model", measured, "--board", "virtual", "--read", "-o", tmp_path / "d.onnx")
    budget = ["--talk", folder / "talk", "--budget", 100]
    kwscope("calibrate", folder / "clips", "--model", measured, *budget, "-o", tmp_path / "c.onnx")
    assert [load_model(tmp_path / f"{name}.onnx").spec.rooms for name in "abcd"] == [None] * 4


def test_every_word_lies_at_one_level_with_or_without_echo(folder):
    echo = diffuse_echo(RATE, 0.5, np.random.default_rng(0))
    for echoes in ([], [echo]):
        conditions = Conditions(word_dbfs=-26, echoes=echoes)
        audio, spoken = lay_clips(load_model(SHIPPED_MODEL), list_clips(folder / "clips"), conditions, 0, [])
        levels = [active_level(audio[round(word.start * RATE) :][: 2 * RATE], RATE) for word in spoken]
        np.testing.assert_allclose(20 * np.log10(levels), -26, atol=0.3)


def test_an_echo_is_as_loud_as_the_direct_sound_and_dies_away_as_asked():
    echo = diffuse_echo(RATE, 0.5, np.random.default_rng(0))
    assert echo[0] ** 2 == pytest.approx(echo[1:] @ echo[1:])
    assert 20 * np.log10(echo[800:2400].std() / echo[4800:6400].std()) == pytest.approx(30, abs=1)
    assert np.linalg.norm(any_room(RATE, 9600, np.random.default_rng(0))) == pytest.approx(1)


@pytest.mark.parametrize(
    ("shares", "least"), [([0.1, 0.4, 0.8], 15), ([0.7, 0.8, 0.9], 0), ([0.7, 0.5, 0.9], 13), ([0, 0.1, 0.5], None)]
)
def test_the_least_margin_is_where_enough_are_caught_from_then_on(shares, least):
    assert least_margin(list(zip([0, 10, 20], shares, strict=True)), 0.599) == least


def test_rooms_need_clips_and_sound(folder, tmp_path):
    soundfile.write(tmp_path / "muted.wav", np.zeros(5 * RATE), RATE)
    soundfile.write(tmp_path / "short.wav", bursts(RATE, 0), RATE)
    for name in ("muted.wav", "short.wav"):
        assert "--music holds under 3 s of sound" in calibrate(folder, "--music", tmp_path / name, status=2).stderr
    assert "and --talk" in kwscope("calibrate", folder / "clips", "--rooms", status=2).stderr
    assert "add --rooms" in kwscope("calibrate", folder / "clips", "--music", DEMO, status=2).stderr
