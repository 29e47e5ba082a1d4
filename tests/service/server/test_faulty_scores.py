import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from websockets.exceptions import ConnectionClosed

from frontend_dsp.arrays import to_int16
from service.audio.files import read_audio
from service.locations import SHIPPED_MODEL
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import load_model
from service.models.saving import save_model
from tests.rigs.server import DEMO, DEMO_WORDS, serve
from tests.rigs.signals import split

SPEECH = read_audio(DEMO, 16000)
ROAR = np.random.default_rng(0).uniform(-1, 1, 16000).astype(np.float32)
ROUNDS = 4


def fragile_model(path):
    """The shipped network, but with NaN scores for a window whose first coefficient is near that of ROAR."""
    shipped, graph = load_model(SHIPPED_MODEL), GraphBuilder("fragile/")
    network = onnx.load(SHIPPED_MODEL).graph
    limit = (shipped.front_end.clip(SPEECH).max() + shipped.front_end.clip(ROAR).max()) / 2
    peak = graph.op("ReduceMax", graph.op("Flatten", "features"), axes=[1])
    poison = graph.op("Mul", graph.op("Sqrt", graph.op("Sub", graph.constant(limit), peak)), graph.constant(0))
    graph.nodes += network.node
    graph.constants += network.initializer
    graph.op("Add", "logits", poison, output="poisoned")
    proto = graph.model("fragile", network.input[0], float_tensor("poisoned", "n", len(shipped.spec.labels)))
    save_model(path, proto.SerializeToString(), shipped.spec)
    return path


def speak(server, audio):
    with server.socket("/ws/audio?rate=16000") as socket:
        with contextlib.suppress(ConnectionClosed):
            for piece in split(to_int16(audio).tobytes(), [1280]):
                socket.send(piece)
            socket.send('{"type": "end"}')
        return [json.loads(message) for message in socket]


@pytest.mark.slow
def test_nan_scores_end_only_the_stream_that_has_them(tmp_path):
    with serve("--source", "none", "--model", fragile_model(tmp_path / "fragile.onnx")) as server:
        speech = np.tile(SPEECH, ROUNDS)
        alone = [(event["label"], event["time"]) for event in speak(server, speech)]
        assert [label for label, _ in alone] == DEMO_WORDS * ROUNDS
        with ThreadPoolExecutor(1) as pool:
            healthy, endings = pool.submit(speak, server, speech), []
            while not (endings and healthy.done()):
                endings.append(speak(server, ROAR)[-1])
        assert [(event.get("label"), event.get("time")) for event in healthy.result()] == alone
        assert all(ending["type"] == "error" and "NaN scores" in ending["message"] for ending in endings)
