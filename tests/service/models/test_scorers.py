import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from service.errors import ModelError
from service.locations import SHIPPED_MODEL
from service.models import model as onnx_model
from service.models.model import load_model
from tests.rigs.graphs import demo_clips

CLIPS = np.stack([demo_clips()[word] for word in ("yes", "no", "up")])


@pytest.fixture
def unstepped():
    model = load_model(SHIPPED_MODEL)
    model.stepped = None
    return model


def pushed(model, clip):
    scorer = model.open_stream()
    scorer.push(clip)
    return scorer


def last_scores(scorer):
    return scorer.take_scores()[-1].values[-1]


def test_the_ready_windows_of_all_streams_are_scored_in_one_call(unstepped):
    scorers = [pushed(unstepped, clip[:6400]) for clip in CLIPS]
    with mock.patch.object(unstepped.network, "run", wraps=unstepped.network.run) as run:
        scores = [last_scores(scorer) for scorer in scorers]
    assert [len(call.args[0]) for call in run.call_args_list] == [30]
    np.testing.assert_allclose(scores, unstepped.score_clips(np.pad(CLIPS[:, :6400], ((0, 0), (9600, 0)))), atol=1e-4)


def test_a_thread_scores_only_its_own_windows(unstepped):
    ours = pushed(unstepped, CLIPS[0, :640])
    with mock.patch.object(unstepped.network, "run", wraps=unstepped.network.run) as run, ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: last_scores(pushed(unstepped, CLIPS[1, :1280]))).result()
        last_scores(ours)
    assert [len(call.args[0]) for call in run.call_args_list] == [2, 1]


@pytest.mark.parametrize("faulty", range(3))
def test_nan_in_a_batch_fails_only_the_stream_that_brought_it(unstepped, faulty):
    scorers = [pushed(unstepped, clip) for clip in CLIPS]
    poisoned, run = unstepped.tensor(unstepped.front_end.batch(CLIPS[[faulty]])), unstepped.network.run
    expected = unstepped.score_clips(CLIPS)

    def run_with_nan(tensor):
        return np.where(np.isclose(tensor, poisoned, atol=1e-2).all(axis=(1, 2, 3))[:, None], np.nan, run(tensor))

    with mock.patch.object(unstepped.network, "run", run_with_nan):
        for index, scorer in enumerate(scorers):
            if index == faulty:
                with pytest.raises(ModelError, match="NaN scores"):
                    scorer.take_scores()
            else:
                np.testing.assert_allclose(last_scores(scorer), expected[index], atol=1e-4)


def test_the_stepped_network_is_made_once_for_all_streams():
    model = load_model(SHIPPED_MODEL)
    with mock.patch.object(onnx_model, "stepped_network", wraps=onnx_model.stepped_network) as make:
        scorers = [pushed(model, clip) for clip in CLIPS]
    make.assert_called_once()
    with mock.patch.object(model.network, "run", side_effect=AssertionError("a stepped stream needs no runtime")):
        scores = [last_scores(scorer) for scorer in [*scorers, pushed(model, CLIPS[0])]]
    np.testing.assert_allclose(scores, model.score_clips(CLIPS[[0, 1, 2, 0]]), atol=1e-4)


@pytest.mark.parametrize("stepped", [True, False])
def test_a_model_that_has_streamed_is_freed_without_the_collector(stepped):
    model = load_model(SHIPPED_MODEL)
    model.stepped = model.stepped if stepped else None
    gc.disable()
    try:
        pushed(model, CLIPS[0])
        reference = weakref.ref(model)
        del model
        assert reference() is None
    finally:
        gc.enable()
