import signal

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import AudioError, resample
from service.audio import files
from service.audio.files import AudioFile, read_audio
from service.audio.pcm import PcmDecoder
from service.detection.listener import detect
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs.memory import at_most
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import bursts, split


@pytest.mark.slow
@pytest.mark.parametrize(
    ("container", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_U8", 16000, 1),
        ("WAV", "PCM_U8", 44100, 2),
        ("WAV", "PCM_16", 22050, 2),
        ("WAV", "PCM_24", 96000, 1),
        ("WAV", "PCM_32", 48000, 2),
        ("WAV", "FLOAT", 32000, 1),
        ("WAVEX", "PCM_24", 48000, 2),
        ("WAVEX", "FLOAT", 88200, 1),
        ("FLAC", "PCM_24", 96000, 2),
        ("OGG", "VORBIS", 44100, 2),
        ("OGG", "OPUS", 48000, 1),
        ("MP3", "MPEG_LAYER_III", 44100, 2),
        ("MP3", "MPEG_LAYER_III", 16000, 1),
    ],
)
def test_every_format_gives_the_same_words(tmp_path, container, subtype, rate, channels):
    audio = np.tile(resample(read_audio(DEMO, 16000), 16000, rate)[:, None], channels)
    with soundfile.SoundFile(tmp_path / "speech", "w", rate, channels, subtype, format=container) as file:
        for block in split(audio, [8192]):
            file.write(block)
    with AudioFile(tmp_path / "speech") as file:
        assert [event.label for event in detect(load_model(SHIPPED_MODEL), file.blocks(), file.rate)] == DEMO_WORDS


@pytest.mark.parametrize("suffix", ["w64", "rf64", "aiff", "flac", "ogg", "mp3", "nist", "svx", "mat4", "voc"])
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("kept", [0.001, 0.6])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    soundfile.write(path, bursts(48000), 16000)
    data = path.read_bytes()
    path.write_bytes(data[: max(20, int(len(data) * kept))])
    with pytest.raises(AudioError, match="truncated"):
        read_audio(path, 16000)
    with pytest.raises(AudioError, match="truncated"):
        read_audio(path.read_bytes(), 16000)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer signal")
@pytest.mark.parametrize("milliseconds", range(1, 9))
def test_ctrl_c_is_not_lost_while_a_file_is_decoded(milliseconds):
    def read_until_interrupted():
        signal.setitimer(signal.ITIMER_PROF, milliseconds / 1000)
        for _ in range(200):
            read_audio(DEMO, 16000)

    earlier = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            read_until_interrupted()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)


@pytest.mark.parametrize("size", [b"\xff\xff\xff\xff", b"\x00\xf0\xff\x7f"])
def test_a_wav_recorded_through_a_pipe_is_whole(tmp_path, size):
    soundfile.write(tmp_path / "a.wav", bursts(8000), 16000)
    data = (tmp_path / "a.wav").read_bytes()
    assert len(read_audio(data[:4] + size + data[8:40] + size + data[44:], 16000)) == 8000


def test_an_absurd_rate_is_refused(tmp_path):
    soundfile.write(tmp_path / "slow.wav", bursts(100), 1)
    with pytest.raises(AudioError, match="1 Hz is outside"):
        read_audio(tmp_path / "slow.wav", 16000)


@given(st.sampled_from(["s16le", "f32le"]), st.integers(1, 5), st.lists(st.integers(0, 50), max_size=5))
def test_pcm_may_be_cut_anywhere(sample_format, channels, sizes):
    frames = bursts(60 * channels).reshape(-1, channels)
    data = (frames * 32768).astype("<i2") if sample_format == "s16le" else frames.astype("<f4")
    decoder = PcmDecoder(sample_format, channels)
    decoded = np.concatenate([decoder.push(piece) for piece in split(data.tobytes(), [*sizes, 7])])
    np.testing.assert_allclose(decoded, frames.mean(axis=1), atol=1e-7)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("suffix", ["nist", "mat4", "voc"])
def test_a_whole_file_of_an_old_format_is_not_called_truncated(tmp_path, suffix, channels):
    soundfile.write(tmp_path / f"a.{suffix}", np.tile(bursts(8000)[:, None], channels), 16000)
    assert len(read_audio(tmp_path / f"a.{suffix}", 16000)) == 8000


def test_a_high_rate_is_brought_down_block_by_block(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(384_000 * 10, np.int16), 384_000)
    with at_most(5):
        assert len(read_audio(tmp_path / "a.flac", 16000)) == 160_000


def test_a_recording_too_long_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_SAMPLES_AT_ONCE", 100_000)
    with pytest.raises(AudioError, match="to hold at once"):
        read_audio(DEMO, 16000)
