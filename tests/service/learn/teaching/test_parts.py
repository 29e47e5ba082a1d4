import numpy as np
import pytest
import soundfile
from scipy.special import expit

from service.audio.mixing import word_span
from service.detection.detector import Detector
from service.learn.teaching.everyday import BACKGROUNDS, Everyday
from service.learn.teaching.firing import SHARPNESS, Firing, passed_by
from service.learn.teaching.network import taken_apart
from service.learn.teaching.recordings import read_recordings
from service.learn.teaching.regression import Pool, Regression, Template
from service.locations import BACKBONE, EVERYDAY_SOUND
from service.models.model import load_model
from service.models.network import Network
from tests.rigs.sample_audio import RATE, hiss
from tests.rigs.talk import saying

BLANK = load_model(BACKBONE)
COMMANDS = BLANK.spec.labels


@pytest.fixture(scope="module")
def everyday():
    return Everyday.read(EVERYDAY_SOUND)


def logits_of(backbone, head, features):
    """For the window that ends where `features` do."""
    return Network(backbone.to_onnx(head)).run(features[None, None, -backbone.frames(len(head.taps)) :])[0]


def test_what_teaching_ships_is_under_8_mb_and_holds_hours_of_talk(everyday):
    assert EVERYDAY_SOUND.stat().st_size + BACKBONE.stat().st_size <= 8_000_000
    assert len(everyday.talk) > 5 * 3600 * 50


def test_stored_features_come_back_within_half_a_step_though_their_changes_wrap(tmp_path):
    rng = np.random.default_rng(0)
    features = rng.uniform([-124] + [-40] * 9, [60] + [40] * 9, (500, 10)).astype(np.float32)
    energies = np.exp(rng.uniform(-20, 20, (300, 40))).astype(np.float32)
    (tmp_path / "sound.npz").write_bytes(
        Everyday(features, features[:9], dict.fromkeys(BACKGROUNDS, energies)).to_bytes()
    )
    back = Everyday.read(tmp_path / "sound.npz")
    assert np.abs(back.talk - features).max() <= 0.501 and back.scenes.shape == (9, 10)
    assert np.abs(np.log(back.backgrounds["music"] / energies)).max() <= 0.201


@pytest.mark.parametrize("frames", [0, 40, 41, 42, 43, 1063, 1065, 2200])
def test_rows_do_not_depend_on_where_long_features_are_cut(everyday, frames):
    backbone, _ = taken_apart(BLANK)
    rows = backbone.rows(everyday.talk[:frames])
    assert len(rows) == max(0, (frames - 39) // 2)
    for row in range(len(rows))[-3:]:
        assert backbone.rows(everyday.talk[2 * row :][:41])[0] == pytest.approx(rows[row], abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_phrases_come_and_go_without_changing_any_other_logit(everyday, seed):
    rng, features = np.random.default_rng(seed), everyday.talk[seed * 999 :][:201]
    backbone, head = taken_apart(BLANK)
    rows, commands = backbone.rows(features), BLANK.outputs(BLANK.tensor(features[None, -49:]))[0]
    wanted = {}
    for name in "abc":
        template = Template(rng.normal(0, 0.1, (rng.integers(1, 13), 128)).astype(np.float32), rng.normal())
        head, wanted[name] = (
            head.with_phrase(name, template.for_every_row(), template.bias, rows),
            template.logits(rows)[-1],
        )
    assert logits_of(backbone, head, features) == pytest.approx([*commands, *wanted.values()], abs=2e-3)

    del wanted[gone := rng.choice(list(wanted))]
    bare = head.without(gone, len(COMMANDS)).with_commands((), 2)
    assert bare.labels == ("_unknown_", *wanted) and bare.taps[0].any()
    assert logits_of(backbone, bare, features) == pytest.approx([0, *wanted.values()], abs=2e-3)
    again = bare.with_commands(COMMANDS, 2)
    assert logits_of(backbone, again, features) == pytest.approx([*commands, *wanted.values()], abs=2e-3)


def test_the_commands_logits_add_up_to_about_one_so_that_a_phrase_competes_with_a_constant(everyday):
    windows = everyday.scenes[: 49 * 400].reshape(400, 49, 10)
    level = np.logaddexp.reduce(BLANK.outputs(BLANK.tensor(windows)), axis=1)
    assert np.sqrt(np.mean(level**2)) < 0.7


@pytest.mark.parametrize("seed", range(10))
def test_the_real_detector_fires_just_when_sureness_reaches_its_level(seed):
    settings, rng = BLANK.spec.detector, np.random.default_rng(seed)
    firing = Firing(settings)
    logits = (rng.normal(0, 0.3, 60) - ((np.arange(60) - 30) / rng.uniform(1.5, 3.5)) ** 2).astype(np.float32)
    for margin, events in ((0.1, 1), (-0.1, 0)):
        said = expit(SHARPNESS * logits + firing.level - firing.peaks(logits).max() + margin)
        scores = np.stack([1 - said, said], axis=1).astype(np.float32)
        assert len(Detector(["_unknown_", "a"], settings, 16000).push(scores, 640 * np.arange(1, 61))[1]) == events


@pytest.mark.parametrize("events", [0.6, 9, 200])
def test_a_threshold_is_passed_about_as_often_as_asked_by_peaks_that_it_never_saw(events):
    rng = np.random.default_rng(0)
    heights = [passed_by(np.append(rng.exponential(2, 5000), 90), events) for _ in range(100)]
    assert np.mean(5000 * np.exp(-np.array(heights) / 2)) == pytest.approx(events, rel=0.35)


def test_a_recording_that_is_trimmed_to_its_phrase_is_used_but_hiss_and_hum_are_not(tmp_path):
    sounds = {"hiss": hiss(1.2, level=0.1), "hum": 0.1 * np.sin(np.arange(RATE) * 2 * np.pi * 200 / RATE)}
    for turn in range(4):
        said = saying("wake the purple lantern", turn)
        sounds[f"said{turn}"] = said[slice(*word_span(said, RATE))]
    for name, sound in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", sound, RATE)
    assert len(read_recordings(sorted(tmp_path.iterdir()), unusable := [])) == 4
    assert [clip.path.stem for clip in unusable] == ["hiss", "hum"]


def test_a_blind_template_has_not_learnt_its_own_fold():
    rng = np.random.default_rng(0)
    noise, scenes = rng.normal(size=(3000, 16)).astype(np.float32), rng.normal(size=(90, 12, 16)).astype(np.float32)
    folds = np.arange(3).repeat(30)
    scenes[np.arange(90), :, folds] += 3
    whole, blind = Regression(noise, [Pool(noise, 5), Pool(noise[:2], 5)], taps=3, seed=0).fit(scenes, folds)
    for fold in range(3):
        own = scenes[folds == fold]
        assert whole.logits(own).mean() > 0 > blind[fold].logits(own).mean() + 3
