import dataclasses

import pytest

from mcu_bridge import Mode, Output
from service.live.board.plan import plan_link
from service.models.spec import ModelSpec
from tests.rigs.board import CONFIG, RATE, toy_board

SPEC = ModelSpec(frontend=CONFIG, clip_samples=RATE, frames=49, labels=("yes",))
HELLO = toy_board().firmware.hello
AUDIO, SCORES, FEATURES = Output.AUDIO, Output.SCORES, Output.FEATURES
DECIDED = SCORES | Output.DETECTIONS


@pytest.mark.parametrize(
    ("changes", "baud", "wanted", "is_source", "expected", "notice"),
    [
        ({}, 460_800, None, True, ("host", Mode.LISTEN, AUDIO), ""),
        ({}, 460_800, "both", True, ("both", Mode.LISTEN, AUDIO | SCORES), ""),
        ({}, 460_800, "board", True, ("board", Mode.LISTEN, AUDIO | SCORES), ""),
        ({}, 115_200, "board", True, ("board", Mode.LISTEN, SCORES | FEATURES), ""),
        ({}, 115_200, "both", True, ("board", Mode.LISTEN, SCORES | FEATURES), "320,000 baud"),
        ({}, 19_200, None, True, ("board", Mode.LISTEN, SCORES), "clip by clip"),
        ({}, 9600, "board", True, ("board", None, 0), "live results need"),
        ({}, 460_800, None, False, ("both", Mode.FEED, SCORES), ""),
        ({}, 460_800, "host", False, ("host", None, 0), ""),
        ({}, 115_200, "board", False, ("host", None, 0), "320,000 baud"),
        ({"outputs": AUDIO}, 460_800, "both", True, ("host", Mode.LISTEN, AUDIO), "sends no scores"),
        ({"outputs": SCORES}, 460_800, None, True, ("board", Mode.LISTEN, SCORES), "sends no audio"),
        ({"modes": Mode.FEED}, 460_800, None, True, ("host", None, 0), "no live microphone"),
        ({"modes": Mode.LISTEN}, 460_800, "board", False, ("host", None, 0), "takes no live audio"),
        ({"outputs": AUDIO | DECIDED}, 460_800, None, True, ("host", Mode.LISTEN, AUDIO), ""),
        ({"outputs": AUDIO | DECIDED}, 460_800, "both", True, ("both", Mode.LISTEN, AUDIO | DECIDED), ""),
        ({"outputs": AUDIO | DECIDED}, 19_200, "board", True, ("board", Mode.LISTEN, DECIDED), ""),
        ({"outputs": DECIDED}, 460_800, None, False, ("both", Mode.FEED, DECIDED), ""),
        ({"modes": Mode.TENSOR, "sample_rate": 0}, 460_800, None, True, ("host", None, 0), "kwscope validate"),
    ],
)
def test_what_runs(changes, baud, wanted, is_source, expected, notice):
    plan = plan_link(dataclasses.replace(HELLO, **changes), baud, SPEC, wanted, is_source)
    assert (plan.engine, plan.mode, plan.outputs) == expected
    assert notice in plan.notice
    assert bool(notice) == bool(plan.notice)


@pytest.mark.parametrize(("board_hop", "asked"), [(320, 640), (640, 640), (1600, 0), (0, 0)])
def test_the_board_is_asked_for_the_hosts_hop_where_it_can(board_hop, asked):
    hello = dataclasses.replace(HELLO, hop_samples=board_hop)
    assert plan_link(hello, 921_600, SPEC, "both", True).hop_samples == asked
