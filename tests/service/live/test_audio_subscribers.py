import numpy as np

from service.live.recording.capture import capture
from service.live.recording.recorder import Recorder
from service.live.source_switch import FileChoice
from service.live.stream_id import StreamId
from service.samples.store import SampleStore
from tests.rigs.workbench import script_hears
from tests.web.dashboard import BURST, RATE


def test_the_recorder_and_a_microphone_check_both_get_the_audio(workbench, bang_wav):
    recorder = Recorder(workbench, SampleStore(workbench.data_folder))
    workbench.play_file(FileChoice(bang_wav, "bang"))
    checked = capture(workbench, 0.7).audio
    recent = recorder.recent().joined.audio()
    loud = BURST[RATE // 2 :][:100]
    for audio in (checked, recent):
        np.testing.assert_allclose(audio[np.flatnonzero(audio)[0] :][:100], loud, atol=1e-4)


def test_a_subscriber_that_fails_or_leaves_takes_nothing_from_the_others(workbench):
    stayed, left = [], []
    workbench.audio.subscribe(lambda stream, block: 1 / 0)
    workbench.audio.subscribe(lambda stream, block: stayed.append((stream, block)))
    with workbench.audio.subscription(lambda stream, block: left.append(block)):
        pass
    [detection] = script_hears(workbench)
    assert (detection["stream"], detection["stream_kind"], left) == ("client-1", "client", [])
    assert {stream for stream, _ in stayed} == {StreamId("client-1", "client")}
    assert np.array_equal(np.concatenate([block.samples for _, block in stayed]), BURST)
