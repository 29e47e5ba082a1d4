"""Costs against figures worked out by hand."""

import json

import numpy as np
import pytest

from service.models.graph_builder import float_tensor
from service.profiling import profile_network
from tests.rigs import needs
from tests.rigs.command import kwscope
from tests.rigs.firmware_models import SeededGraph


def test_a_residual_network_with_quantised_weights():
    graph = SeededGraph()
    stem = graph.op("Conv", "input", graph.random(4, 1, 3, 3), graph.random(4))
    stored = graph.op("DequantizeLinear", graph.constant(np.ones((4, 1, 3, 3)), np.int8), graph.constant(0.1))
    branch = graph.op("Relu", graph.op("Conv", stem, stored, group=4, pads=[1] * 4))
    scores = graph.op("MatMul", graph.reshape(graph.op("Add", stem, branch), -1, 96), graph.random(96, 3))
    for node in graph.nodes:
        node.name = ""
    proto = graph.model("net", float_tensor("input", "n", 1, 8, 6), float_tensor(scores, "n", 3))

    result = profile_network(proto.SerializeToString(), None, runs=3)
    keys = ("operator", "parameters", "parameter_bytes", "macs", "activation_bytes", "live_bytes")
    assert [tuple(layer[key] for key in keys) for layer in result["layers"]] == [
        ("Conv", 40, 160, 96 * 9, 384, 192 + 384),
        ("Conv", 36, 36, 96 * 9, 384, 2 * 384),
        ("Relu", 0, 0, 0, 384, 3 * 384),
        ("Add", 0, 0, 0, 384, 3 * 384),
        ("Reshape", 0, 0, 0, 0, 384),
        ("MatMul", 288, 1152, 288, 12, 384 + 12),
    ]
    assert (result["parameters"], result["macs"], result["peak_activation_bytes"]) == (364, 2016, 1152)
    assert all(layer["first_us"] is not None and layer["warm_us"] for layer in result["layers"])


def test_the_command_times_the_first_call_apart():
    result = json.loads(kwscope("model", "profile", "--runs", 9, "--json").stdout)
    for times in (result["network"], result["front_end"]):
        assert times["first_us"] > 0
        assert list(times["warm_us"]) == ["min", "median", "p90", "p99", "max"]
        assert sorted(times["warm_us"].values()) == list(times["warm_us"].values())
    assert f"{result['macs']:,} multiply-accumulates" in kwscope("model", "profile", "--runs", 2).stdout


@pytest.mark.parametrize("name", ["arm_ds_cnn_s", "greenwaves_ds_cnn_s_uint8", "mlperf_ds_cnn_float"])
def test_three_exports_of_one_architecture_cost_the_same(name):
    result = json.loads(
        kwscope("model", "profile", needs.reference(f"models/{name}.onnx"), "--runs", 2, "--json").stdout
    )
    assert result["macs"] == 25 * 5 * 64 * (40 + 4 * (9 + 64)) + 64 * 12
