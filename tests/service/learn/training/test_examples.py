import numpy as np
import pytest
import soundfile
import torch

from frontend_dsp import FrontEnd, load_config
from service.audio.dataset import list_clips
from service.learn.training.architectures import convolutions
from service.learn.training.augmentation import Augmenter
from service.learn.training.corpus import UNKNOWN_CLASS, choose_labels, load_corpus
from service.learn.training.examples import ExampleMaker, Windows
from service.learn.training.losses import window_loss
from service.learn.training.mining import find_hard_talk
from service.learn.training.muon import Muon
from service.learn.training.network import DsCnn
from service.locations import SHIPPED_CONFIG
from tests.rigs.graphs import demo_dataset
from tests.rigs.talk import RATE, talker

FRONT_END = FrontEnd(load_config(SHIPPED_CONFIG))
SECONDS = np.arange(20 * RATE) / RATE


def tone(hertz):
    return (0.1 * np.sin(2 * np.pi * hertz * SECONDS)).astype(np.float32)


@pytest.fixture
def make_examples(tmp_path):
    def make(talk=None, **backgrounds):
        clips = list_clips(demo_dataset(tmp_path / "words", 1, ["left", "stop"]))
        (tmp_path / "talk").mkdir(exist_ok=True)
        for name, audio in {"talk/talk": talk, **backgrounds}.items():
            if audio is not None:
                soundfile.write(tmp_path / f"{name}.wav", audio, RATE)
        places = {name: [tmp_path / f"{name}.wav"] for name in backgrounds}
        folder = None if talk is None else tmp_path / "talk"
        labels = choose_labels(clips, [])
        corpus = load_corpus(tmp_path / "words", clips, labels, folder, rate=RATE, clip_samples=RATE, **places)
        return ExampleMaker(corpus, FRONT_END, Windows(RATE, 640, 9), seed=0)

    return make


def share_of_keywords_over_a_tone(examples):
    """A tone near 3 kHz, at any speed that it is played, gives a narrow peak in each frame's spectrum."""
    heard = []
    for _ in range(500):
        audio, _ = examples._example("keyword")
        spectrum = np.abs(np.fft.rfft(audio * np.hanning(len(audio))))[2500:7000]
        heard.append(spectrum.max() > 60 * spectrum.mean())
    return np.mean(heard)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "least"), [("talk", 0.25), ("music", 0.01), ("noise", 0.05)])
def test_each_background_is_mixed_under_keywords(make_examples, kind, least):
    assert share_of_keywords_over_a_tone(make_examples(**{kind: tone(3200)})) > least + share_of_keywords_over_a_tone(
        make_examples()
    )


def test_a_keyword_is_due_where_it_is_whole_and_wrong_where_it_is_a_fragment(make_examples):
    # Windows end at 16,000, 16,640, ... samples. The word enters them from the right.
    answers = make_examples()._answers(2, 15_000, 20_000).tolist()
    none, either, word = [True, True, False, False], [True, True, True, False], [False, False, True, False]
    assert answers == [none] * 2 + [either] * 4 + [word] * 3


@pytest.mark.slow
def test_a_keyword_in_a_pause_of_the_talk_may_be_a_keyword(make_examples):
    examples = make_examples(np.concatenate([tone(300)[:10], np.zeros(60 * RATE, np.float32)]))
    assert all(examples._word_in_talk()[1][:, 2:].any(axis=1).all() for _ in range(20))


def test_every_window_has_a_right_answer_and_finite_features(make_examples):
    features, answers = make_examples(talker(0), music=tone(440)).batch(256)
    assert features.shape == (256, 65, 10) and np.isfinite(features).all()
    assert answers.any(axis=2).all()


@pytest.mark.slow
def test_mining_finds_the_talk_that_fires_and_can_make_it_again(make_examples):
    talk = np.tile(talker(0), 4)
    talk[30 * RATE : 30 * RATE + 800] = 0.99 * np.sign(np.sin(np.arange(800) / 20))
    examples = make_examples(talk * np.where(np.abs(talk) == np.float32(0.99), 1, 0.1))

    def fires_on_a_bang(audio):
        starts = range(0, audio.shape[1] - RATE + 1, 640)
        peaks = np.stack([np.abs(audio[:, start + 4000 : start + 12000]).max(axis=1) for start in starts], axis=1)
        return np.stack([0 * peaks, 1 - peaks, peaks], axis=2)

    worst = find_hard_talk(examples, 200, fires_on_a_bang)[0]
    assert examples.backgrounds.talk(worst, RATE).max() > 0.9


@pytest.mark.slow
def test_mining_prefers_a_lasting_score_to_a_higher_blip(make_examples):
    def blip_then_plateau(audio):
        scores = np.zeros((len(audio), 100, 3), np.float32)
        scores[:, 10, 2], scores[:, 60:72, 2] = 1, 0.6
        return scores

    examples = make_examples(talker(0))
    drawn = examples.backgrounds.draw_talkers(1)
    examples.backgrounds.draw_talkers = lambda count: drawn
    assert set(find_hard_talk(examples, 16, blip_then_plateau)) == {drawn.later(66 * 640)}


@pytest.mark.parametrize("frames", [1, 2, 65])
def test_retimed_frames_stay_near_their_place(frames):
    places = np.tile(np.arange(frames, dtype=np.float32)[:, None], (200, 1, 3))
    retimed = Augmenter(RATE, RATE, np.random.default_rng(0)).retimed(places)
    assert retimed.dtype == np.float32 and np.abs(retimed - places).max() <= 4
    assert frames == 1 or np.mean(retimed != places) > 0.3


@pytest.mark.parametrize("architecture", ["temporal", "temporal-deep"])
def test_one_pass_over_a_stretch_gives_each_windows_logits(architecture):
    features = torch.randn(3, 65, 10, generator=torch.Generator().manual_seed(0))
    network = DsCnn(convolutions(architecture, 49, 10), features[:, :49].numpy(), 5).eval()
    each = torch.stack([network(features[:, start : start + 49]) for start in range(0, 17, 2)], dim=1)
    torch.testing.assert_close(network.slide(features, 2), each)


def test_any_of_several_right_answers_costs_the_same():
    answers = torch.tensor([[[False, True, True]]])
    unknown, keyword, wrong = (window_loss(8 * torch.eye(3)[None, [index]], answers) for index in (UNKNOWN_CLASS, 2, 0))
    assert unknown == pytest.approx(keyword) and wrong > unknown + 2


def test_a_hopeless_example_pulls_less_than_a_doubtful_one():
    logits = torch.tensor([[[0.0, 12.0]], [[0.0, 1.0]]], requires_grad=True)
    window_loss(logits, torch.tensor([[[True, False]]] * 2)).backward()
    hopeless, doubtful = logits.grad[:, 0, 1]
    assert 0 < hopeless < doubtful / 10


def test_muon_steps_as_torchs_does():
    generator = torch.Generator().manual_seed(0)
    start, gradients = torch.randn(24, 16, generator=generator), torch.randn(3, 24, 16, generator=generator)
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    optimizers = Muon([ours], 0.05), torch.optim.Muon([theirs], weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        for matrix, optimizer in zip((ours, theirs), optimizers, strict=True):
            matrix.grad, optimizer.param_groups[0]["lr"] = gradient.clone(), 0.1
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
