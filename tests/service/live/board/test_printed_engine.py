"""Printed results take the path of any engine's."""

import pytest

from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.board import pty
from tests.rigs.server import wait_until
from tests.rigs.stock import LOGS
from tests.rigs.workbench import connect

LOG = LOGS["edge impulse"]


def printed(workbench, far_end, log):
    """Once every word of the log has fired."""
    workbench.history.clear()
    far_end.write(log.text.encode())
    wait_until(lambda: len(workbench.history.messages()) >= len(log.words))
    return workbench.history.messages()


def test_they_belong_to_the_boards_stream_only_while_it_is_the_source(workbench):
    with pty() as far_end:
        connect(workbench, far_end.port, as_source=True)
        for source, stream, streams in (("board", "board-2", ["board-2"]), ("none", "board", [])):
            workbench.choose_source(source)
            events = printed(workbench, far_end, LOG)
            assert [event["label"] for event in events] == LOG.words
            origins = {(event["stream"], event["stream_kind"], event["engine"], event["audio"]) for event in events}
            assert (origins, workbench.status().streams) == ({(stream, "board", "board", None)}, streams)


@pytest.mark.parametrize("as_source", [True, False])
def test_they_follow_a_new_model_and_its_thresholds(workbench, as_source):
    with pty() as far_end:
        connect(workbench, far_end.port, as_source=as_source)
        printed(workbench, far_end, LOG)
        workbench.use_model(load_model(SHIPPED_MODEL))
        workbench.tune(threshold=0.5, thresholds={"no": 0.99})
        workbench.history.clear()
        far_end.write(LOG.text.encode())
        wait_until(lambda: len(workbench.history.messages()) >= 2)
        assert [event["label"] for event in workbench.history.messages()] == ["yes", "go"]
