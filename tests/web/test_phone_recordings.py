"""A phone's voice memo, given to the pages that take a file."""

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.rigs.browser import visit
from tests.rigs.sample_audio import RATE, hiss, spoken_yes
from tests.rigs.server import serve
from tests.web.collecting import cut_file, cuts, stored
from tests.web.dashboard import button, connected, history, panel


@pytest.fixture
def memo(tmp_path):
    audio = np.concatenate([hiss(1), spoken_yes() + hiss(1), hiss(1)]).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(audio[None], "flt", "mono")
    frame.sample_rate = RATE
    with av.open(str(tmp_path / "Memo 1.m4a"), "w") as container:
        stream = container.add_stream("aac", 44100, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return tmp_path / "Memo 1.m4a"


def test_an_m4a_is_played_and_cut(browser, memo):
    with serve("--source", "none") as server, visit(browser, server.url) as page:
        panel(connected(page), "Source").locator("[type=file]").set_input_files(memo)
        expect(history(page)).to_have_text(["yes"])

        page.get_by_role("link", name="Collect", exact=True).click()
        cut_file(page, memo)
        expect(cuts(page)).to_have_count(1)
        button(page, "Keep 1 clip").click()
        expect(panel(page, "Recording")).to_contain_text("Saved 1 sample")
        assert [(one["label"], one["device"]) for one in stored(server)] == [("yes", "Memo 1.m4a")]
