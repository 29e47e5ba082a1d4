"""The spotter's three calls, and the int8 example behind the link, against the host for each kind of model."""

import functools
import struct
from pathlib import Path

import numpy as np
import pytest

from frontend_dsp.arrays import as_samples, to_int16
from mcu_bridge import protocol as wire
from mcu_bridge.protocol import Mode, Output
from service.convert.quantizing import quantize
from service.detection.detector import Detector
from service.firmware.int8.reading import int8_network, is_int8
from service.models.int8 import reference
from service.models.spec import DetectorSettings, InputSpec
from tests.rigs import firmware, needs
from tests.rigs.firmware_models import SMALL_FRONT_END, small_model
from tests.rigs.signals import bursts, snr_db, split
from tests.rigs.wire_client import native_client, only, scores_by_position

pytestmark = pytest.mark.slow

LABELS = ('a "b" \\ %s ??/ */', "نعم", "灯🔦")
EAGER = DetectorSettings(threshold=0.6, smoothing_ms=60, word_gap_ms=0, repeat_gap_ms=0)
KINDS = {
    "streamed": {},
    "late frames, off the grid": {
        "front_end": SMALL_FRONT_END | {"frame_size": 400, "frame_step": 160},
        "clip_samples": 3333,
        "frames": 14,
        "input": InputSpec(layout="coefficient_major", scale=2, zero_point=5),
    },
    "whole clip": {"front_end": SMALL_FRONT_END | {"peak_normalize": "max"}},
    "microfrontend": {"front_end": {"preset": "micro_speech"}, "clip_samples": 3300},
    "float": {},
}
AUDIO = as_samples(to_int16(np.concatenate([bursts(8000, seed=seed) for seed in range(6)])))


@functools.cache
def model_of(kind):
    """Its logits are centred and spread on AUDIO, so that every label fires there."""
    description = {"labels": LABELS, "detector": EAGER, **KINDS[kind]}

    def body(graph, tensor, rows, columns, mean=0, spread=1):
        hidden = graph.op("Relu", graph.op("Conv", tensor, graph.random(4, 1, 3, 3)))
        weights = np.random.default_rng(1).standard_normal((4 * (rows - 2) * (columns - 2), 3))
        return graph.op(
            "Gemm",
            graph.op("Flatten", hidden),
            graph.constant(weights / spread),
            graph.constant(-mean / spread + np.zeros(3)),
        )

    raw = small_model(body, **description)
    features = raw.window_stream().push(AUDIO).features
    logits = raw.outputs(raw.tensor(features))
    model = small_model(functools.partial(body, mean=logits.mean(axis=0), spread=logits.std(axis=0) / 3), **description)
    return model if kind == "float" else quantize(model, features, "small-int8.onnx")


def scores_of(model, features):
    if not is_int8(model):
        return model.scores(features)
    network = int8_network(model)
    return reference.scores(network, network.quantised(features))


def events_of(scores, ends):
    """Rows of a position, a label's index and a score."""
    detections = Detector(LABELS, EAGER, 16000).push(scores, ends)[1]
    assert len(detections) > 8
    return np.array([(round(event.time * 16000), LABELS.index(event.label), event.score) for event in detections])


def build_application(folder):
    flags = ["-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wall", "-Wextra", "-Werror"]
    flags += [f"-I{path}" for path in folder.iterdir() if path.is_dir()]
    sources = [path for part in ("spotter", "features", "int8") for path in folder.glob(f"{part}/*.c")]
    sources += [path for name in ("mfcc", "fft", "network") for path in folder.glob(f"example/kws_{name}.c")]
    needs.program("g++", package="g++")
    application = Path(__file__).with_name("spot_samples.cpp")
    firmware.run_tool(
        firmware.native_compiler(), *flags, application, *sources, "-lstdc++", "-lm", "-o", folder / "spot"
    )
    return folder / "spot"


def spotted(program, blocks):
    given = b"".join(struct.pack("<I", len(block)) + to_int16(block).tobytes() for block in blocks)
    lines = [line.split(" ", 3) for line in firmware.run_tool(program, input=given).decode().splitlines()]
    assert [label for *_, label in lines] == [LABELS[int(index)] for _, index, *_ in lines]
    return np.array([numbers for *numbers, _ in lines], float)


@pytest.mark.parametrize("kind", KINDS)
def test_the_spotter_gives_the_hosts_events_in_blocks_of_any_size(kind, tmp_path):
    model = model_of(kind)
    program = build_application(firmware.write_folder(tmp_path, model))
    windows = model.window_stream().push(AUDIO)
    expected = events_of(scores_of(model, windows.features), windows.ends)

    heard = spotted(program, split(AUDIO, [1, 160, 639, 2000, 7]))
    np.testing.assert_allclose(heard, expected, atol=0.02, rtol=0)
    restarted = spotted(program, [AUDIO[-777:], AUDIO[:0], *split(AUDIO, [640])])
    np.testing.assert_array_equal(restarted[-len(heard) :], heard)
    np.testing.assert_array_equal(spotted(program, [AUDIO]), heard[-8:], "the newest fill the queue")


@pytest.mark.parametrize("kind", ["streamed", "late frames, off the grid", "whole clip"])
def test_behind_the_link_int8_gives_the_hosts_scores_and_its_own_detections(kind, tmp_path):
    model = model_of(kind)
    windows, clip = model.window_stream().push(AUDIO), AUDIO[: model.spec.clip_samples]
    scores, features = scores_of(model, windows.features), model.front_end.clip(clip)
    with native_client(tmp_path, model) as client:
        for hops in (1, 2, 9):
            job = client.start(Mode.FEED, Output.SCORES | Output.DETECTIONS, hop_samples=hops * model.spec.hop_samples)
            client.send(*client.pieces(job, AUDIO))
            messages = client.sync()
            live = scores_by_position(messages)
            assert list(live) == list(windows.ends[hops - 1 :: hops])
            np.testing.assert_allclose(list(live.values()), scores[hops - 1 :: hops], atol=0.03)
            if hops < 9:
                sent = [(one.position, one.label, one.score) for one in only(wire.Detection, messages)]
                np.testing.assert_array_equal(sent, events_of(np.array(list(live.values())), list(live)))
        of_clip = client.clip(clip, Output.FEATURES | Output.SCORES)
        of_tensor = client.tensor(model.tensor(features[None]))

    assert snr_db(features, of_clip[Output.FEATURES]) > 70
    for answer in (of_clip, of_tensor):
        np.testing.assert_allclose(answer[Output.SCORES], scores_of(model, features[None])[0], atol=0.03)
