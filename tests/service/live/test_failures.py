"""Whatever fails, it is reported, it stops, and nothing else does."""

import queue

import pytest

from service.audio.files import AudioFile
from service.errors import ModelError, SourceError
from service.live.source_switch import FileChoice
from service.measure.parity.live import LiveParity
from service.models.keyword_model import KeywordModel
from service.sources import microphone, portaudio
from tests.rigs.server import wait_until
from tests.rigs.sound_server import sound_server
from tests.rigs.workbench import connect, put, script_hears, threads_named
from tests.web.dashboard import BURST


class Broken(KeywordModel):
    """Fails on its first audio."""

    def __init__(self, like, error):
        super().__init__("broken", b"", like.spec, "none")
        self._error = error

    def open_stream(self):
        return self

    def push(self, samples):
        raise self._error

    def take_scores(self):
        return []

    def reset(self):
        pass


def fail(*arguments, **options):
    raise RuntimeError("out of order")


def failure_of_source(workbench):
    wait_until(lambda: workbench.status().source.state == "unavailable" and not workbench.status().streams, 10)
    return workbench.status().source.message


def words(messages):
    return [message["label"] for message in messages]


@pytest.fixture
def pulse(monkeypatch):
    with sound_server() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.parametrize(
    ("error", "message"), [(ModelError("it is damaged"), "it is damaged"), (KeyError(), "KeyError")]
)
def test_a_file_whose_stream_fails_stops_playing(workbench, error, message):
    model, others = workbench.model, threads_named("playback")
    workbench.use_model(Broken(model, error))
    workbench.choose_source("demo")
    assert failure_of_source(workbench) == message
    wait_until(lambda: threads_named("playback") <= others, 10)
    assert workbench.status().source.message == message
    workbench.use_model(model)
    workbench.choose_source("demo")
    assert workbench.status().source.state == "running"


@pytest.mark.slow
def test_a_microphone_whose_stream_fails_is_let_go(pulse, workbench):
    workbench.use_model(Broken(workbench.model, ModelError("it is damaged")))
    workbench.choose_source("mic:pulse")
    assert failure_of_source(workbench) == "it is damaged"
    wait_until(lambda: not threads_named("microphone"), 10)


@pytest.mark.slow
def test_a_microphone_whose_thread_fails_says_so(pulse, workbench, monkeypatch):
    workbench.choose_source("mic:pulse")
    monkeypatch.setattr(portaudio, "open_input", fail)
    monkeypatch.setattr(microphone, "_STALL_SECONDS", 0)
    assert failure_of_source(workbench) == "out of order"


def test_a_file_whose_thread_fails_says_so(workbench, bang_wav, monkeypatch):
    workbench.play_file(FileChoice(bang_wav, "bang", loop=True))
    monkeypatch.setattr(AudioFile, "blocks", fail)
    assert failure_of_source(workbench) == "out of order"


def test_a_source_that_fails_to_start_leaves_no_stream(workbench, monkeypatch):
    monkeypatch.setattr(portaudio, "input_devices", lambda: [portaudio.InputDevice(0, "USB", "ALSA", 1, 48000, True)])
    monkeypatch.setattr(microphone.Microphone, "start", fail)
    with pytest.raises(RuntimeError):
        workbench.choose_source("mic")
    assert failure_of_source(workbench) == "out of order"


@pytest.mark.parametrize("audio", [BURST[:100], BURST], ids=["at its end", "at a detection and at its end"])
def test_an_owner_that_fails_harms_no_other_stream(workbench, audio):
    stream = workbench.open_client_stream(fail)
    put(stream, audio)
    stream.inbox.end()
    assert words(script_hears(workbench)) == ["bang"]
    wait_until(lambda: not workbench.status().streams, 10)


def test_an_owner_learns_of_the_end_though_the_status_cannot_be_published(workbench, monkeypatch):
    connect(workbench, "virtual", "host", as_source=False)
    mail = queue.SimpleQueue()
    stream = workbench.open_client_stream(mail.put)
    with monkeypatch.context() as patch:
        patch.setattr(workbench.board, "follow", fail)
        stream.inbox.end()
        assert mail.get(timeout=10) is None
    assert words(script_hears(workbench)) == ["bang"]


@pytest.mark.slow
def test_the_links_monitor_outlives_a_parity_check_that_fails(workbench, monkeypatch):
    checks = []
    monkeypatch.setattr(LiveParity, "check", lambda self: fail(checks.append(self)))
    connect(workbench, "virtual", "both", as_source=True)
    wait_until(lambda: len(checks) > 1, 15)


def test_choosing_file_before_any_was_played_says_what_is_missing(workbench, bang_wav):
    with pytest.raises(SourceError, match=r"no file has been played yet.*file:PATH"):
        workbench.choose_source("file")
    workbench.play_file(FileChoice(bang_wav, "bang"))
    workbench.choose_source("none")
    workbench.choose_source("file")
    assert workbench.status().source.name == "bang"
