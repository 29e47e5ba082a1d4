"""The C firmware and the virtual board learn alike, and as the host does."""

import contextlib
import json

import numpy as np
import pytest

from mcu_bridge import BoardError, Connection, Output, PortSettings, Refused
from mcu_bridge.learning import BoardLayer
from mcu_bridge.protocol import Learn, NumberFormat, ReadWeights, Values, WriteWeights
from service.board.opening import BoardChoice, virtual_board
from service.learn.adaptation.on_board import BoardTrainer
from service.locations import SHIPPED_MODEL
from service.models.last_layer import Layer, SplitModel
from service.models.model import load_model
from tests.rigs.adapting import write_samples
from tests.rigs.board import toy_board
from tests.rigs.command import kwscope
from tests.rigs.firmware import build_native, build_rv32, run_native, run_qemu, write_folder
from tests.rigs.firmware_models import small_model
from tests.rigs.signals import bursts

CLIPS = np.stack([bursts(3200, seed) for seed in range(8)])


def body(graph, tensor, frames, coefficients):
    for channels in (1, 4):
        tensor = graph.op("Relu", graph.op("Conv", tensor, graph.random(4, channels, 3, 3, scale=0.1)))
    pooled = graph.op("Flatten", graph.op("GlobalAveragePool", tensor))
    return graph.op("Gemm", pooled, graph.random(4, 3), graph.random(3))


# A widened model, as after adding a word: its firmware also needs Concat.
SPLIT = SplitModel(small_model(body)).widened()


@pytest.fixture(scope="module", params=["virtual", "lossy", "native", "rv32"])
def connection(request, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        if request.param in ("virtual", "lossy"):
            choice = BoardChoice("virtual", virtual_faults=3e-4 * (request.param == "lossy"))
            settings = virtual_board(choice, SPLIT.model).port_settings()
        else:
            folder = write_folder(tmp_path_factory.mktemp("learning"), SPLIT.model)
            is_native = request.param == "native"
            board = run_native(build_native(folder, sanitize=True)) if is_native else run_qemu(build_rv32(folder))
            settings = PortSettings(stack.enter_context(board))
        opened = stack.enter_context(Connection(settings))
        opened.wait_for_hello(60)
        yield opened


@pytest.mark.slow
def test_steps_match_plain_sgd_change_the_scores_and_can_be_undone(connection):
    board, original = BoardLayer(connection), SPLIT.layer.stacked
    assert board.read() == pytest.approx(original, abs=1e-6)
    expected, embeddings = original.astype(np.float64), SPLIT.embed(CLIPS)
    for step, (clip, embedding) in enumerate(zip(CLIPS, embeddings, strict=True)):
        inputs = np.append(embedding, 1)
        scores = np.exp(inputs @ expected) / np.exp(inputs @ expected).sum()
        assert board.learn(clip, step % 3, 0.002) == pytest.approx(-np.log(scores[step % 3]), abs=1e-4)
        expected -= 0.002 * np.outer(inputs, scores - np.eye(3)[step % 3])
    learnt = board.read()
    assert np.abs(learnt - expected).max() < 1e-5 < 1e-3 < np.abs(learnt - original).max()
    scores = connection.run_clip(CLIPS[0], Output.SCORES).probabilities
    assert scores == pytest.approx(Layer(learnt[:-1].T, learnt[-1]).scores(embeddings)[0], abs=1e-4)

    board.write(original)
    scores = connection.run_clip(CLIPS[0], Output.SCORES).probabilities
    assert scores == pytest.approx(SPLIT.model.score_clips(CLIPS)[0], abs=1e-4)


@pytest.mark.slow
def test_a_repeated_step_is_taken_once_and_bad_requests_change_nothing(connection):
    connection.run_clip(CLIPS[0], Output.SCORES)
    revision = connection.ask(lambda token: ReadWeights(token, 0, 0)).revision
    for _ in range(2):
        answer = connection.ask(lambda token: Learn(token, revision, 1, 0.0))
        assert (answer.accepted, answer.revision) == (True, revision + 1)
    size = SPLIT.layer.stacked.size
    for kind, *fields in [
        (Learn, revision + 5, 1, 0.1),
        (Learn, revision + 1, 3, 0.1),
        (Learn, revision + 1, 1, float("nan")),
        (ReadWeights, size - 1, 2),
        (ReadWeights, 2**32 - 1, 2),
        (WriteWeights, size, Values.of([1])),
        (WriteWeights, 0, Values.of([1], NumberFormat.INT32)),
    ]:
        answer = connection.ask(lambda token, kind=kind, fields=fields: kind(token, *fields))
        assert (answer.accepted, answer.revision, len(answer.values)) == (False, revision + 1, 0)


def test_a_reset_in_mid_training_is_noticed():
    device = virtual_board(BoardChoice("virtual"), SPLIT.model)
    with Connection(device.port_settings()) as connection:
        board = BoardLayer(connection)
        board.learn(CLIPS[0], 1, 0.01)
        device.reset()
        with pytest.raises(BoardError, match="was reset"):
            board.learn(CLIPS[0], 1, 0.01)


@pytest.mark.slow
def test_a_board_that_cannot_learn_or_runs_another_model_is_refused():
    with Connection(toy_board().port_settings()) as connection, pytest.raises(Refused, match="does not learn"):
        BoardLayer(connection)
    with (
        Connection(virtual_board(BoardChoice("virtual"), SPLIT.model).port_settings()) as connection,
        pytest.raises(BoardError, match="give the model that it runs"),
    ):
        BoardTrainer(connection, SplitModel(load_model(SHIPPED_MODEL)))


@pytest.mark.slow
def test_the_command_trains_reads_and_restores_the_firmware(tmp_path):
    shipped = load_model(SHIPPED_MODEL)
    with run_native(build_native(write_folder(tmp_path, shipped))) as port:

        def adapt(*arguments):
            return json.loads(kwscope("adapt", "--board", port, *arguments, "--json", cwd=tmp_path).stdout)

        def on_board():
            return SplitModel(load_model(tmp_path / adapt("--read", "-o", "read.onnx")["written"])).layer.stacked

        result = adapt(write_samples(tmp_path / "samples"), "--steps", 40)
        assert len(result["board"]["losses"]) == 40 and result["board"]["largest_difference"] < 1e-5
        trained, original = SplitModel(load_model(tmp_path / result["written"])).layer, SplitModel(shipped).layer
        assert on_board() == pytest.approx(trained.stacked, abs=1e-6)
        assert np.abs(trained.stacked - original.stacked).max() > 1e-3
        adapt("--restore")
        assert on_board() == pytest.approx(original.stacked, abs=1e-6)
