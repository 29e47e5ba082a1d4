"""One network with a running mean for its state, as ONNX with paired tensors and as TensorFlow Lite both ways."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import softmax

from frontend_dsp import FrontEnd, make_config
from service.convert.importing.describing import ImportOptions, import_model
from service.convert.importing.plain_graph import PlainGraph
from service.errors import ModelError
from service.models.files import read_metadata
from service.models.formats import open_model_file
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.saving import save_model
from service.models.tflite.network import LiteNetwork
from service.models.wiring import STATES_KEY, Port, wire
from tests.rigs.command import kwscope
from tests.rigs.server import messages, serve
from tests.rigs.signals import split
from tests.rigs.tflite_graphs import LABELS, RATE, LiteGraph, pitch_weights, remembering_model, schema, tone, tune

SETTINGS = {"preset": "tensorflow", "frame_size": 480, "frame_step": 160, "n_mels": 20, "n_dct": 0, "fmax": 4000}
CONFIG = make_config(SETTINGS)
WEIGHTS, BIAS = pitch_weights(CONFIG)
STEP, MEMORY = 2, 0.9
KINDS = ["paired.onnx", "transposed.onnx", "paired.tflite", "variables.tflite"]


def remembering_onnx(*, transposed):
    graph = GraphBuilder()
    frame = graph.op("ReduceMean", "frames", axes=[2 if transposed else 1], keepdims=0)
    new = graph.op("Gemm", frame, graph.constant(WEIGHTS.T), graph.constant(BIAS), alpha=1 - MEMORY, beta=1 - MEMORY)
    graph.op("Add", graph.op("Mul", "h0", graph.constant(MEMORY)), new, output="hn")
    graph.op("Identity", "hn", output="logits")
    shape = (20, STEP) if transposed else (STEP, 20)
    model = graph.model("m", float_tensor("frames", 1, *shape), float_tensor("hn", "n", 3))
    model.graph.input.append(float_tensor("h0", "n", 3))
    model.graph.output.append(float_tensor("logits", "n", 3))
    return model.SerializeToString()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stateful")
    networks = [remembering_onnx(transposed=way) for way in (False, True)]
    networks += [remembering_model(WEIGHTS, BIAS, STEP, in_variables=way) for way in (False, True)]
    for name, data in zip(KINDS, networks, strict=True):
        (plain := folder / f"plain_{name}").write_bytes(data)
        model = import_model(PlainGraph(plain), CONFIG, lambda count: tuple(LABELS), ImportOptions())
        save_model(folder / name, model.data, model.spec)
    soundfile.write(folder / "tune.wav", tune("low", "high"), RATE)
    for label in LABELS:
        (folder / "clips" / label).mkdir(parents=True)
        for seconds in (0.4, 0.5, 0.6, 0.7):
            soundfile.write(folder / "clips" / label / f"{seconds}.wav", tone(label, seconds), RATE)
    return folder


@pytest.fixture(scope="module", params=KINDS)
def model(folder, request):
    return open_model_file(folder / request.param)


def expected_scores(audio):
    frames = FrontEnd(CONFIG).clip(audio)
    calls = frames[: len(frames) // STEP * STEP].reshape(-1, STEP, 20).mean(axis=1)
    return softmax(lfilter([1 - MEMORY], [1, -MEMORY], calls @ WEIGHTS.T + BIAS, axis=0), axis=1)


@settings(max_examples=10)
@given(sizes=st.lists(st.integers(0, 3000), min_size=1, max_size=4).filter(lambda sizes: sum(sizes) > 200))
def test_each_stream_has_its_own_state_in_any_blocks(model, sizes):
    audios, scorers, taken = [tone("low"), tone("high")], [model.open_stream(), model.open_stream()], [[], []]
    scorers[0].push(tone("high")[:9000])
    scorers[0].take_scores()
    scorers[0].reset()
    for blocks in zip(*(split(audio, sizes) for audio in audios), strict=True):
        for scorer, block, own in zip(scorers, blocks, taken, strict=True):
            scorer.push(block)
            own += scorer.take_scores()
    for audio, own in zip(audios, taken, strict=True):
        np.testing.assert_allclose(np.concatenate([part.values for part in own]), expected_scores(audio), atol=2e-3)
        assert [end for part in own for end in part.ends] == list(range(640, RATE + 1, 320))


def test_a_recording_is_heard_to_its_end_from_a_fresh_state(model):
    late = np.concatenate([tone("silence"), tone("silence"), tone("high")])
    clips = np.stack([late, np.resize(tone("silence"), len(late))])
    assert pickle.loads(pickle.dumps(model)).score_clips(clips).argmax(axis=1).tolist() == [2, 0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["paired.onnx", "variables.tflite"])
def test_the_commands_take_it(folder, name):
    def answer(*arguments):
        return json.loads(kwscope(*arguments, "--json", cwd=folder).stdout)

    assert answer("model", "show", name)["step_frames"] == STEP
    assert answer("model", "profile", name, "--runs", 2)["macs"] in (60, 120)
    assert answer("evaluate", "clips", "-m", name)["accuracy"] == 1
    assert answer("calibrate", "clips", "-m", name)["current"]["missed"] == 0
    assert answer("parity", "-m", name, "--board", "virtual")["match"]
    assert answer("validate", "clips", "-m", name, "--board", "virtual")["passed"]
    assert answer("validate", "clips", "-m", name, "--against", "paired.tflite")["passed"]


@pytest.mark.slow
def test_the_virtual_board_carries_the_state_through_its_stream(folder):
    source = ("--source", f"file:{folder / 'tune.wav'}", "--board", "virtual", "--engine", "both")
    with serve("--model", folder / "paired.onnx", *source) as server, server.socket("/ws/events") as events:
        fired = {}
        for event in messages(events, "detection"):
            if event["label"] == "high" and len(fired := fired | {event["engine"]: event["time"]}) == 2:
                break
    assert fired["board"] == pytest.approx(fired["host"], abs=0.021)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"n_mels": 13}, "set n_mels to that of its training"), ({"cmvn": "mean"}, "needs a whole clip")],
)
def test_a_front_end_that_cannot_feed_it_is_refused(folder, changes, message):
    with pytest.raises(ModelError, match=message):
        config = make_config(SETTINGS | changes)
        import_model(PlainGraph(folder / "plain_paired.onnx"), config, lambda count: tuple(LABELS), ImportOptions())


@pytest.mark.parametrize("change", [{"format_version": 3}, {"kind": "quantum"}])
def test_a_later_kind_of_model_asks_for_a_newer_kwscope(folder, tmp_path, change):
    proto = onnx.load(folder / "paired.onnx")
    proto.metadata_props[0].value = json.dumps(json.loads(proto.metadata_props[0].value) | change)
    proto.graph.node[0].op_type = "NotYetInvented"
    onnx.save(proto, tmp_path / "m.onnx")
    with pytest.raises(ModelError, match="upgrade kwscope"):
        open_model_file(tmp_path / "m.onnx")


def ports(names):
    return [Port(name, (1, 49, 10) if name == "x" else (1, 12), "float32") for name in names.split()]


@pytest.mark.parametrize(
    ("inputs", "outputs", "pairs"),
    [
        ("x h0 c0", "y cn hn", {"h0": "hn", "c0": "cn"}),
        ("h c x", "new_c y new_h", {"h": "new_h", "c": "new_c"}),
        ("x in_cache_0 in_cache_1", "out_cache_1 out_cache_0 y", {f"in_cache_{n}": f"out_cache_{n}" for n in "01"}),
        ("x r c", "y r_out c_out", {"r": "r_out", "c": "c_out"}),
        ("x a b", "y p q", {"a": "p", "b": "q"}),
        ("x input_1 input_2", "y output_1 output_2", {"input_1": "output_1", "input_2": "output_2"}),
    ],
)
def test_states_pair_by_name_and_else_by_order(inputs, outputs, pairs):
    wiring = wire(ports(inputs), ports(outputs))
    assert (wiring.source.name, wiring.scores.name) == ("x", "y")
    assert {taken.name: given.name for taken, given in wiring.states} == pairs


def test_an_input_that_is_no_state_is_named():
    with pytest.raises(ModelError, match=r"no output returns to as state \(x \[1, 49, 10\], sr \[\]\)"):
        wire([*ports("x"), Port("sr", (), "int64")], ports("y z"))


def test_a_guess_at_the_pairs_is_owned_up_to_and_can_be_corrected():
    sides = ports("x a b"), ports("y p q")
    assert wire(*sides).unsure == ["a=p", "b=q"]
    corrected = wire(*sides, "a=q")
    assert ({taken.name: given.name for taken, given in corrected.states}, corrected.unsure) == (
        {"a": "q", "b": "p"},
        [],
    )
    with pytest.raises(ModelError, match='"x=q" is no input and output of one shape'):
        wire(*sides, "x=q")


@pytest.mark.parametrize(("name", "pair"), [("paired.onnx", "h0=logits"), ("paired.tflite", "state_in=state_out")])
def test_a_stated_pair_stays_with_the_file(folder, tmp_path, name, pair):
    (tmp_path / "c.json").write_text(json.dumps(SETTINGS))
    flags = ("--config", "c.json", "--labels", ",".join(LABELS), "--state", pair)
    kwscope("model", "import", folder / f"plain_{name}", *flags, "-o", name, cwd=tmp_path)
    assert read_metadata((tmp_path / name).read_bytes())[STATES_KEY] == pair.encode()
    assert open_model_file(tmp_path / name).score_clips(tone("low")[None]).argmax() == 1


def test_of_a_row_for_each_frame_the_last_counts_and_a_slice_of_a_softmax_is_a_probability(tmp_path):
    graph = GraphBuilder()
    logits = graph.op("Add", graph.op("MatMul", "frames", graph.constant(WEIGHTS.T)), graph.constant(BIAS))
    graph.op("Gather", graph.op("Softmax", logits), graph.constant([2], np.int64), axis=2, output="high")
    graph.op("Identity", "h", output="h_out")
    proto = graph.model("m", float_tensor("frames", 1, 4, 20), float_tensor("high", 1, 4, 1))
    proto.graph.input.append(float_tensor("h", 1, 5))
    proto.graph.output.append(float_tensor("h_out", 1, 5))
    onnx.save(proto, tmp_path / "m.onnx")
    scorer = import_model(PlainGraph(tmp_path / "m.onnx"), CONFIG, Path("high"), ImportOptions()).open_stream()
    scorer.push(tone("high"))
    expected = softmax(FrontEnd(CONFIG).clip(tone("high"))[3::4] @ WEIGHTS.T + BIAS, axis=1)[:, 2:]
    np.testing.assert_allclose(scorer.take_scores()[0].values, expected, atol=1e-3)


@pytest.mark.parametrize("in_variables", [False, True])
def test_one_that_takes_a_whole_clip_starts_each_window_afresh(tmp_path, in_variables):
    (tmp_path / "m.tflite").write_bytes(remembering_model(WEIGHTS, BIAS, 98, in_variables=in_variables))
    model = import_model(PlainGraph(tmp_path / "m.tflite"), CONFIG, lambda count: tuple(LABELS), ImportOptions())
    scorer = model.open_stream()
    scorer.push(np.tile(tone("low"), 2))
    np.testing.assert_allclose(
        scorer.take_scores()[0].values[[24, 49]], model.score_clips(np.stack([tone("low")] * 2)), atol=1e-4
    )


def test_quantised_state_keeps_its_value_between_two_scales():
    graph = LiteGraph()
    source, before = graph.tensor([1, 2], "int8", 1.0, name="x"), graph.tensor([1, 1], "int8", 0.5, -20, name="s_in")
    after = graph.op(
        "ADD",
        [before, graph.constant(np.array([3]), "int8", 1.0)],
        graph.tensor([1, 1], "int8", 0.25, 7, name="s_out"),
        schema.AddOptionsT(),
    )
    graph.end([source, before], [graph.op("DEQUANTIZE", [after], graph.tensor([1, 1])), after])
    network = LiteNetwork(graph.data())
    run = network.start()
    assert [run(network.silence).item() for _ in range(3)] == [3, 6, 9]
