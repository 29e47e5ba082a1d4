"""Graphs that would hang kwscope, or take all memory."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from service.locations import SHIPPED_MODEL
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.model import load_model
from service.models.saving import save_model
from tests.rigs.command import kwscope
from tests.rigs.server import serve

CAUSES = {"loop": "over the limit of 2 s", "batch": "over the limit of 256 MB", "constant": "over the limit of 256 MB"}


def write(folder, fault):
    graph, batch = GraphBuilder(), 50_000_000 if fault == "batch" else "n"
    scores = graph.op("MatMul", graph.op("Flatten", "x"), graph.constant(np.zeros((490, 12))))
    if fault == "loop":
        count, going, still = (
            helper.make_tensor_value_info(name, kind, [])
            for name, kind in (("count", TensorProto.INT64), ("going", TensorProto.BOOL), ("still", TensorProto.BOOL))
        )
        nodes = [helper.make_node("Identity", ["going"], ["still"]), helper.make_node("Abs", ["a"], ["b"])]
        body = helper.make_graph(
            nodes, "body", [count, going, float_tensor("a", "n", 12)], [still, float_tensor("b", "n", 12)]
        )
        scores = graph.op("Loop", graph.constant(2**60, np.int64), graph.constant(True, bool), scores, body=body)
    if fault == "constant":
        vast = graph.op("Expand", graph.constant(1), graph.constant([30_000, 20_000], np.int64))
        scores = graph.op("Add", scores, graph.op("ReduceSum", vast, keepdims=0))
    proto = graph.model("m", float_tensor("x", batch, 49, 10), float_tensor(scores, batch, 12))
    onnx.checker.check_model(proto)
    save_model(folder / f"{fault}.onnx", proto.SerializeToString(), load_model(SHIPPED_MODEL).spec)
    return folder / f"{fault}.onnx"


@pytest.mark.parametrize("fault", [pytest.param("loop", marks=pytest.mark.slow), "batch", "constant"])
def test_it_is_refused(tmp_path, fault):
    assert CAUSES[fault] in " ".join(kwscope("model", "show", write(tmp_path, fault), status=2).stderr.split())


@pytest.mark.slow
def test_the_list_of_models_still_answers(tmp_path):
    for fault in CAUSES:
        write(tmp_path, fault)
    (tmp_path / "a.onnx").write_bytes(SHIPPED_MODEL.read_bytes())
    with serve("--model", tmp_path / "a.onnx", "--source", "none") as server:
        problems = {entry["name"]: entry["problem"] for entry in server.http.get("/api/models").json()}
    assert all(cause in problems[f"{fault}.onnx"] for fault, cause in CAUSES.items())
