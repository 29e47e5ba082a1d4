"""`evaluate`, `parity` and `open_board`. The commands' tests cover the rest, since the commands call them."""

import json
import threading

import numpy as np
import pytest
import soundfile

import kwscope
from frontend_dsp import FrontEnd, load_config
from service.locations import SHIPPED_CONFIG
from tests.rigs import command
from tests.rigs.graphs import demo_dataset
from tests.rigs.server import DEMO

MODEL = kwscope.load_model()
CONFIG = load_config(SHIPPED_CONFIG).replace(dtype="float32")
SPEECH = (soundfile.read(DEMO)[0][:32000] + np.random.default_rng(0).normal(0, 1e-3, 32000)).astype(np.float32)


@pytest.fixture
def clips(tmp_path):
    return demo_dataset(tmp_path / "clips", takes=2, words=["yes", "no"])


def test_an_evaluation_has_typed_figures_and_the_commands_json(clips):
    (clips / "yes" / "speaker0_nohash_0.wav").rename(clips / "no" / "misfiled.wav")
    (clips / "yes" / "broken.wav").write_text("no audio")
    result = kwscope.evaluate(str(clips))
    assert (result.accuracy, result.clips, result.board) == (0.75, 4, None)
    assert result.interval[0] < 0.75 < result.interval[1]
    assert result.classes["yes"] == kwscope.ClassFigures(clips=1, recall=1.0, precision=0.5)
    assert result.confusion[result.labels.index("no")][result.labels.index("yes")] == 1
    assert result.labels[result.scores[result.paths.index(clips / "no" / "misfiled.wav")].argmax()] == "yes"
    assert list(result.unreadable) == [clips / "yes" / "broken.wav"]
    assert json.dumps(result.to_json()) == command.kwscope("evaluate", clips, "--json").stdout.strip()


@pytest.mark.slow
def test_an_evaluation_prices_a_boards_config(clips):
    result = kwscope.evaluate(clips, MODEL, board_config=CONFIG.replace(fmax=2000))
    assert result.board.host_accuracy == 1
    assert [cause.stage for cause in result.board.parity.causes] == ["mel"]
    assert result.board.parity.accuracy_lost == pytest.approx(1 - result.accuracy)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"split": "test"}, "choose all, training"), ({"dtype": "fix16"}, "as-board"), ({"board_preset": "odda"}, "add")],
)
def test_evaluate_refuses_what_it_would_ignore(clips, options, words):
    with pytest.raises(kwscope.KwscopeError, match=words):
        kwscope.evaluate(clips, MODEL, **options)


def test_arrays_of_audio_and_features_match():
    result = kwscope.parity(MODEL, audio=SPEECH, rate=16000, features=FrontEnd(CONFIG).batch(SPEECH[None]))
    assert result and result.causes == () and result.snr_db > result.required_db and result.changed_share == 0


@pytest.mark.slow
def test_a_mismatch_is_false_and_gives_the_config_that_reproduces_it(tmp_path):
    soundfile.write(tmp_path / "take.wav", SPEECH, 16000, "FLOAT")
    np.save(tmp_path / "dump.npy", FrontEnd(CONFIG.replace(fmax=3000)).clip(SPEECH))
    result = kwscope.parity(config=CONFIG, audio=str(tmp_path / "take.wav"), features=str(tmp_path / "dump.npy"))
    assert not result and [cause.stage for cause in result.causes] == ["mel"]
    assert result.config.fmax == 3000 and result.changed_share is None
    assert result.to_json()["verdict"] == result.verdict and b"<html" in result.to_html()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "nothing to compare with"),
        ({"board": "virtual", "library": "kaldi"}, "board and library do not go together"),
        ({"features": np.zeros((49, 10))}, "features= needs audio="),
        ({"board": "virtual", "q": 3}, "q= needs features="),
        ({"board": "virtual", "model": MODEL, "config": CONFIG}, "model= does not go with it"),
        ({"board": 3}, "named by its port"),
        ({"board_config": CONFIG, "board_preset": "odda"}, "give the file's path"),
        ({"audio": SPEECH, "features": np.zeros((49, 10))}, "rate=16000"),
        ({"audio": SPEECH, "rate": 16000, "features": np.zeros((2, 49, 10))}, "of one clip"),
        ({"audio": SPEECH, "rate": 16000, "features": [[1], [1, 2]]}, "array of numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parity_refuses_arguments_that_do_not_go_together(options, words):
    with pytest.raises(kwscope.KwscopeError, match=words):
        kwscope.parity(**options)


@pytest.mark.slow
def test_a_board_takes_its_options_outlasts_parity_and_leaves_no_thread(tmp_path):
    before = set(threading.enumerate())
    with kwscope.open_board("virtual", MODEL, virtual_dtype="fix16", trace=str(tmp_path / "wire.log")) as board:
        assert board.hello.front_end["dtype"] == "fix16"
        assert kwscope.parity(MODEL, board=board)
        assert len(board.record(800)) == 800
    assert (tmp_path / "wire.log").stat().st_size and set(threading.enumerate()) <= before


def test_a_port_that_is_not_there_is_a_board_error(tmp_path):
    with pytest.raises(kwscope.BoardError, match="absent"), kwscope.open_board(tmp_path / "absent", MODEL):
        pass
