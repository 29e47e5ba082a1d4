import itertools
import json
import sys
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import soundfile

from service.audio.files import read_audio
from service.errors import SourceError
from service.sources import portaudio
from service.sources.portaudio import InputDevice, choose_device, input_devices
from tests.rigs.command import kwscope_process
from tests.rigs.server import DEMO, DEMO_WORDS, messages, serve, wait_until
from tests.rigs.sound_server import sound_server

DEVICES = [
    InputDevice(index, name, host_api, 2, 48000, is_default=index == 1)
    for index, (name, host_api) in enumerate(
        [
            ("Microphone (USB Audio Devi", "MME"),
            ("Headset (Jabra)", "MME"),
            ("Microphone (Webcam)", "MME"),
            ("Microphone (USB Audio Device)", "WASAPI"),
        ]
    )
]


@pytest.mark.parametrize(
    ("name", "index"), [(None, 1), ("jabra", 1), ("usb mic", 0), ("microphone (usb audio device)", 3)]
)
def test_a_device_is_chosen_by_part_of_its_name(name, index):
    assert choose_device(DEVICES, name).index == index


@pytest.mark.parametrize(
    ("name", "message"), [("microphone", "fits several.*Webcam"), ("yeti", "no microphone.*Jabra")]
)
def test_an_unclear_name_lists_the_devices(name, message):
    with pytest.raises(SourceError, match=message):
        choose_device(DEVICES, name)


@pytest.mark.slow
def test_words_are_heard_again_after_an_unplug(tmp_path):
    soundfile.write(tmp_path / "words.wav", read_audio(DEMO, 48000)[: 48000 * 7 // 2, None].repeat(2, axis=1), 48000)
    with sound_server() as pulse, serve("--source", "mic:PULSE", env=pulse.env) as server:
        for round_number in (1, 2):
            with server.socket("/ws/events") as events:
                next(messages(events, "meter"))
                pulse.play(tmp_path / "words.wav")
                heard = [event["label"] for event in itertools.islice(messages(events, "detection"), 2)]
                assert heard == DEMO_WORDS[:2]
                if round_number == 1:
                    pulse.unplug()
                    wait_until(lambda: server.status()["source"]["state"] == "reconnecting")
                    pulse.plug_in()
                    assert next(gap for gap in messages(events, "gap") if not gap["filled"])["duration"] > 1
        assert server.status()["source"] == {"kind": "mic", "name": "pulse", "state": "running", "message": ""}


@pytest.mark.slow
def test_devices_doctor_and_an_unknown_name():
    with sound_server() as pulse:
        listed = json.loads(kwscope_process("devices", "--json", env=pulse.env).stdout)
        assert "pulse" in [device["name"] for device in listed["microphones"]]
        assert "pure silence" in kwscope_process("doctor", "--port", 0, env=pulse.env).stdout
        message = kwscope_process("serve", "--source", "mic:yeti", "--port", 0, env=pulse.env, status=2).stderr
        assert 'no microphone is named "yeti"' in message
        assert '"pulse"' in message


@pytest.mark.slow
def test_without_portaudio_the_rest_still_works(tmp_path):
    # sounddevice finds PortAudio through this function.
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes.util\nfind = ctypes.util.find_library\n"
        "ctypes.util.find_library = lambda name: None if 'portaudio' in name else find(name)\n"
    )
    with serve(env={"PYTHONPATH": str(tmp_path)}) as server:
        assert server.status()["source"]["state"] == "unavailable"
        assert "libportaudio2" in server.status()["source"]["message"]
        server.http.put("/api/source", json={"source": "demo"}).raise_for_status()
        assert wait_until(server.detections)[0]["label"] == "yes"


def test_a_name_that_is_not_utf8_hides_no_other_microphone(monkeypatch):
    def describe(index):
        name = [b"Mikrofon f\xfcr USB", b"Headset"][index].decode()
        return {"name": name, "hostapi": 0, "max_input_channels": 1, "default_samplerate": 48000.0}

    alsa = {"name": "ALSA", "devices": [0, 1]}
    sounddevice = SimpleNamespace(
        _initialized=0,
        _initialize=lambda: None,
        default=SimpleNamespace(device=[1, 1]),
        query_devices=describe,
        query_hostapis=lambda index=None: [alsa] if index is None else alsa,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", sounddevice)
    assert [(device.index, device.name) for device in input_devices()] == [(1, "Headset")]


def test_a_stream_that_never_closes_is_left_behind(monkeypatch, caplog):
    monkeypatch.setattr(portaudio, "_CLOSE_SECONDS", 0.01)
    released = threading.Event()
    portaudio.close_input(Mock(close=lambda ignore_errors: released.wait()))
    released.set()
    assert "does not let go" in caplog.text
