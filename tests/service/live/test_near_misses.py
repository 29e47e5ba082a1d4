import numpy as np

from kwscope import load_model
from service.detection.detector import Detection
from service.detection.listener import Decision
from service.live.history import History
from service.live.hub import Hub
from service.live.near_misses import NearMisses
from service.live.stream_id import StreamId
from service.models.keyword_model import Scores
from service.models.spec import DetectorSettings


def test_a_boards_detection_that_comes_before_its_scores_gets_its_own_peak():
    spec, history = load_model().spec, History()
    near_misses = NearMisses("board-1", spec, Hub(), history)

    def follow(scores, ends, detections=()):
        values = np.float32(scores).reshape(-1, 1)
        announced = [history.add(one, StreamId("board-1", "board"), "board", None) for one in detections]
        decision = Decision("board", ["yes"], Scores(values, ends), values, list(detections))
        near_misses.follow(decision, announced, DetectorSettings())

    for second, peak in ((1, 0.875), (4, 0.9375)):
        follow([], [], [Detection("yes", 0.8125, second)])
        follow([0.8125, peak, 0, 0], [round((second + later) * spec.sample_rate) for later in (0, 0.1, 0.2, 1)])
    assert [message["peak"] for message in history.messages()] == [0.875, 0.9375]
