"""Audio files as firmware, phones and broken transfers leave them."""

import contextlib
import io
import json
import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import kwscope as api
from frontend_dsp import AudioError, resample
from service.audio.dataset import list_recordings
from service.audio.files import AudioFile, encode_wav, read_audio
from tests.rigs.command import kwscope
from tests.rigs.server import DEMO, DEMO_WORDS
from tests.rigs.signals import bursts, snr_db, split

NOISE = bursts(8000)
SPEECH = read_audio(DEMO, 16000)[:56000]
LIST = b"LIST" + struct.pack("<I", 18) + b"INFOISFT" + struct.pack("<I", 6) + b"rec 1\0"
TAILS = {
    "none": b"",
    "LIST": LIST,
    "id3 and LIST": b"id3 " + struct.pack("<I", 3001) + b"ID3\3\0" + bytes(range(1, 215)) * 14 + b"\0" + LIST,
    "ID3v1": b"TAG" + b"x" * 125,
}
PHONES = {
    "m4a": ("ipod", "aac", 44100),
    "webm": ("webm", "libopus", 48000),
    "3gp": ("3gp", "aac", 16000),
    "aac": ("adts", "aac", 16000),
}


def saved(samples, container, subtype=None, **options):
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    with soundfile.SoundFile(
        buffer := io.BytesIO(), "w", 16000, channels, subtype, format=container, **options
    ) as file:
        for block in split(samples, [8192]):
            file.write(block)
    return buffer.getvalue()


def recorded(path, muxer, codec, rate, **options):
    with av.open(str(path), "w", muxer, options) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(resample(SPEECH, 16000, rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def stating(wav, size):
    place = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", size + place - 4) + wav[8:place] + struct.pack("<I", size) + wav[place + 4 :]


def read(source):
    return read_audio(source, 16000, warnings=(warnings := [])), " ".join(warnings)


def words(result):
    return [json.loads(line)["label"] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("size", [0, 8000, 8001, 15998, 16036, 16044, 32000, 10**9])
def test_a_wav_with_a_wrong_size_is_read_to_the_end_of_its_audio(size, tail):
    samples, warning = read(stating(encode_wav(NOISE, 16000), size) + TAILS[tail])
    np.testing.assert_array_equal(samples, NOISE)
    assert f"holds 16,000 bytes (0.50 s) of audio, but its header states {size:,}" in warning


@pytest.mark.parametrize("tail", [*TAILS.values(), b"abcd\2\0\0\0xy", bytes(300), LIST[:-5], b"ID3\4\0" + b"x" * 99])
def test_what_follows_a_true_size_is_no_audio(tail):
    samples, warning = read(encode_wav(NOISE, 16000) + tail)
    np.testing.assert_array_equal(samples, NOISE)
    assert not warning


@pytest.mark.parametrize("riff_size", [0, 36, 8036, 16044])
def test_the_outer_size_does_not_matter(riff_size):
    wav = encode_wav(NOISE, 16000)
    np.testing.assert_array_equal(read(wav[:4] + struct.pack("<I", riff_size) + wav[8:])[0], NOISE)


@pytest.mark.parametrize("channels", [1, 2, 9])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW"])
def test_every_kind_of_wav_survives_a_header_that_was_never_finished(subtype, channels):
    whole = saved(np.tile(NOISE[:7999, None], channels), "WAVEX" if channels > 2 else "WAV", subtype)
    expected, warning = read(whole)
    assert not warning
    np.testing.assert_allclose(read(stating(whole, 0))[0][:7999], expected, atol=1e-7)


SIZE_FIELDS = {
    "RF64": (b"ds64", 16, "<Q"),
    "AIFF": (b"SSND", 4, ">I"),
    "AU": (b".snd", 8, ">I"),
    "CAF": (b"data", 4, ">Q"),
}
ID3 = b"ID3\3\0\0\0\0\x10\0" + bytes(2048)


@pytest.mark.parametrize("size", [8, 8008])
@pytest.mark.parametrize("container", SIZE_FIELDS)
def test_other_formats_that_understate_are_read_to_their_end(container, size):
    content, (mark, offset, form) = bytearray(saved(NOISE, container)), SIZE_FIELDS[container]
    struct.pack_into(form, content, content.index(mark) + offset, size)
    samples, warning = read(bytes(content))
    np.testing.assert_array_equal(samples, NOISE)
    assert "the header is wrong" in warning


@pytest.mark.parametrize("subtype", ["PCM_24", "ULAW", "FLOAT"])
@pytest.mark.parametrize(
    ("container", "tail"),
    [
        *((container, b"") for container in SIZE_FIELDS),
        ("RF64", LIST),
        ("AIFF", b"(c) \0\0\0\2me"),
        ("CAF", b"info" + struct.pack(">QI", 12, 1) + b"title\0a\0"),
    ],
)
def test_other_formats_with_a_true_size_draw_no_warning(container, tail, subtype):
    whole = saved(NOISE[:7999], container, subtype)
    samples, warning = read(whole + tail)
    assert (len(samples), warning) == (soundfile.info(io.BytesIO(whole)).frames, "")


@pytest.mark.parametrize("size", [0, 8000, 16000, 32000])
def test_a_wav_behind_a_tag_is_read_whole(tmp_path, size):
    (tmp_path / "a.wav").write_bytes(ID3 + stating(encode_wav(NOISE, 16000), size))
    samples, warning = read(tmp_path / "a.wav")
    np.testing.assert_array_equal(samples, NOISE)
    assert bool(warning) == (size != 16000)


@pytest.mark.parametrize("front", [b"", ID3], ids=["plain", "tagged"])
@pytest.mark.parametrize("size", [0, 1000, 10**6, 0x7FFFF000])
@pytest.mark.parametrize("subtype", ["G721_32", "IMA_ADPCM", "MS_ADPCM", "GSM610", "NMS_ADPCM_32"])
def test_a_compressed_wav_with_a_wrong_size_decodes_as_with_the_right_one(subtype, size, front):
    whole = saved(NOISE, "WAV", subtype)
    samples, warning = read(front + stating(whole, size))
    np.testing.assert_array_equal(samples[: len(NOISE)], read(whole)[0][: len(NOISE)])
    assert bool(warning) == (size <= 10**6)


def test_a_fragmented_m4a_that_is_cut_is_read_with_a_warning(tmp_path):
    whole = recorded(
        tmp_path / "a.m4a", "ipod", "aac", 16000, movflags="empty_moov", frag_duration="500000"
    ).read_bytes()
    expected, warning = read(whole)
    assert not warning
    last = whole.rindex(b"moof") - 4
    for end in (len(whole) // 3, len(whole) // 2, last - 1, last + 3, last + 30, whole.rindex(b"mdat") - 4):
        samples, warning = read(whole[:end])
        np.testing.assert_allclose(samples[:8000], expected[:8000])
        assert "cut short" in warning, end


def test_a_cut_wav_gives_its_whole_samples():
    samples, warning = read(encode_wav(NOISE, 16000)[: 44 + 9001])
    np.testing.assert_array_equal(samples, NOISE[:4500])
    assert "truncated" in warning
    with pytest.raises(AudioError, match="no samples"):
        read(encode_wav(NOISE, 16000)[:44])


def test_a_warning_goes_to_stderr_and_leaves_the_json_alone(tmp_path):
    (tmp_path / "a.wav").write_bytes(stating(encode_wav(SPEECH, 16000), len(SPEECH)))
    result = kwscope("detect", tmp_path / "a.wav", "--json")
    assert words(result) == DEMO_WORDS[:2]
    assert result.stderr.startswith("warning: ") and result.stderr.count("\n") == 1


def test_a_dataset_of_faulty_clips_does_not_flood_the_terminal(tmp_path):
    (tmp_path / "yes").mkdir()
    for number in range(30):
        (tmp_path / "yes" / f"{number}.wav").write_bytes(stating(encode_wav(SPEECH[8000:24000], 16000), 0))
    result = kwscope("evaluate", tmp_path, "--json")
    assert json.loads(result.stdout)["clips"] == 30
    assert result.stderr.count("header states") == 10 and "-v lists them all" in result.stderr


@pytest.mark.parametrize("suffix", PHONES)
def test_a_phones_recording_opens(tmp_path, suffix):
    path = recorded(tmp_path / f"memo.{suffix}", *PHONES[suffix])
    result = kwscope("detect", path, "--json")
    assert (words(result)[:1], result.stderr) == (DEMO_WORDS[:1], "")
    assert list_recordings(tmp_path) == [path]
    heard = read(path.read_bytes())[0]
    delay = 1024 if suffix == "aac" else 0  # A bare stream cannot state the encoder's delay.
    assert snr_db(SPEECH, heard[delay : delay + len(SPEECH)]) > 10


def test_a_browsers_recording_states_no_length(tmp_path):
    with AudioFile(recorded(tmp_path / "a.webm", *PHONES["webm"], live="1")) as file:
        sizes = [len(block) for block in file.blocks(500)]
    assert (file.length, max(sizes), sum(sizes)) == (None, 500, pytest.approx(3 * len(SPEECH), abs=960))


@pytest.mark.parametrize(("suffix", "options"), [("m4a", {}), ("m4a", {"movflags": "faststart"}), ("webm", {})])
def test_a_cut_phone_recording_is_refused(tmp_path, suffix, options):
    data = recorded(tmp_path / "a", *PHONES[suffix], **options).read_bytes()
    with pytest.raises(AudioError, match="truncated"):
        read(data[: len(data) * 2 // 3])


def test_a_video_without_sound_says_so(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=16, height=16)
        frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="rgb24")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with pytest.raises(AudioError, match="no audio track"):
        read(tmp_path / "a.mp4")


@pytest.mark.parametrize("kept", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("kind", ["mp3", "mp3 without a length", "opus", "vorbis"])
def test_a_cut_stream_says_so(tmp_path, capfd, kind, kept):
    if kind == "mp3 without a length":
        data = recorded(tmp_path / "a", "mp3", "libmp3lame", 44100, write_xing="0").read_bytes()
    else:
        data = saved(SPEECH, "MP3") if kind == "mp3" else saved(SPEECH, "OGG", kind.upper())
    assert read(data)[1] == read(data + TAILS["ID3v1"])[1] == ""
    try:
        said = read(data[: int(len(data) * kept) - 1])[1]
    except AudioError as error:
        said = str(error)
    assert "cut short" in said
    assert capfd.readouterr().err == ""


def test_an_opus_stream_that_stops_between_pages_is_read_with_a_warning():
    data = saved(SPEECH, "OGG", "OPUS")
    samples, warning = read(data[: data.rindex(b"OggS")])
    assert len(samples) > 40000 and "may be cut short" in warning


@pytest.mark.parametrize(("container", "subtype"), [("MP3", None), ("OGG", "OPUS")])
def test_small_blocks_equal_one_read(container, subtype):
    data = saved(SPEECH, container, subtype)
    with AudioFile(data) as file:
        blocks = np.concatenate(list(file.blocks(320)))
    assert snr_db(soundfile.read(io.BytesIO(data))[0], blocks) > 100


@pytest.mark.parametrize("is_loud_first", [True, False])
def test_a_variable_rate_mp3_without_a_length_is_read_whole(is_loud_first):
    parts = [np.random.default_rng(0).uniform(-0.5, 0.5, 16000), np.zeros(32000)]
    data = saved(
        np.concatenate(parts if is_loud_first else parts[::-1]), "MP3", bitrate_mode="VARIABLE", compression_level=0.1
    )
    samples, warning = read(data[data.index(b"\xff\xf3", 100) :])
    assert (len(samples), warning) == (pytest.approx(49000, abs=1000), "")


@pytest.mark.parametrize(
    ("right", "cancels"),
    [(-NOISE, True), (0.3 - 0.8 * NOISE, True), (NOISE, False), (0 * NOISE, False), (bursts(8000, 1), False)],
)
def test_channels_that_cancel_draw_a_warning(caplog, right, cancels):
    stereo = np.column_stack([NOISE, right])
    assert ("channels that cancel" in read(saved(stereo, "WAV"))[1]) == cancels
    api.detect(stereo, rate=16000)
    assert ("channels that cancel" in caplog.text) == cancels


def test_channels_are_judged_when_only_the_start_is_read(caplog):
    read_audio(saved(np.tile(np.column_stack([NOISE, -NOISE]), (20, 1)), "WAV"), 16000, first_seconds=1)
    assert "channels that cancel" in caplog.text


@pytest.mark.parametrize(
    ("sample_type", "subtype", "channels"),
    [("s16le", "PCM_16", 1), ("S32_LE", "PCM_32", 2), ("float32", "FLOAT", 1), ("s24le", "PCM_24", 3)],
)
def test_bare_pcm_opens_once_it_is_described(tmp_path, sample_type, subtype, channels):
    (path := tmp_path / "rec.raw").write_bytes(saved(np.tile(SPEECH[:, None], channels), "RAW", subtype))
    result = kwscope(
        "detect", path, "--json", "--pcm-rate", 16000, "--pcm-type", sample_type, "--pcm-channels", channels
    )
    assert (words(result), result.stderr) == (DEMO_WORDS[:2], "")
    found = api.detect(path, rate=16000, pcm_type=sample_type, pcm_channels=channels)
    assert [one.label for one in found] == DEMO_WORDS[:2]


@pytest.mark.parametrize("start", [b"", b"\xff\xff\x10\x00", b"\xff\xfb\x90\x00"])
@pytest.mark.parametrize("name", ["rec.raw", "REC.PCM", "capture.bin"])
def test_without_that_the_message_says_how(tmp_path, name, start):
    (tmp_path / name).write_bytes(start + saved(SPEECH, "RAW", "PCM_16"))
    message = kwscope("detect", tmp_path / name, status=2).stderr
    assert "--pcm-rate 16000 --pcm-type s16le" in message and message.count("\n") == 1


def test_half_a_description_is_refused():
    assert "--pcm-type s16le" in kwscope("detect", DEMO, "--pcm-rate", 8000, status=2).stderr
    assert "not a type of PCM" in kwscope("detect", DEMO, "--pcm-rate", 8000, "--pcm-type", "x", status=2).stderr


def test_other_commands_take_bare_pcm_beside_files_with_headers(tmp_path):
    flags = ["--pcm-rate", 8000, "--pcm-type", "s16le"]
    (tmp_path / "yes").mkdir()
    (tmp_path / "yes/a.wav").write_bytes(encode_wav(SPEECH[8000:24000], 16000))
    (tmp_path / "yes/b.raw").write_bytes(encode_wav(resample(SPEECH[8000:24000], 16000, 8000), 8000)[44:])
    assert json.loads(kwscope("evaluate", tmp_path, "--json", *flags).stdout)["clips"] == 2
    for name in ("a.wav", "b.raw"):
        assert "49 frames" in kwscope("features", tmp_path / "yes" / name, "-o", tmp_path / "f.npy", *flags).stdout
    assert (
        "Match" in kwscope("parity", "--audio", tmp_path / "yes/b.raw", "--features", tmp_path / "f.npy", *flags).stdout
    )


def test_an_image_is_not_taken_for_bare_pcm(tmp_path):
    (tmp_path / "a.raw").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(900))
    flags = ["--pcm-rate", 8000, "--pcm-type", "s16le"]
    assert "not audio but an image" in kwscope("detect", tmp_path / "a.raw", *flags, status=2).stderr


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    phones = [recorded(folder / suffix, *PHONES[suffix]).read_bytes() for suffix in PHONES]
    return [
        *phones,
        stating(encode_wav(NOISE, 16000), 0) + LIST,
        saved(SPEECH, "MP3")[:-1],
        saved(NOISE, "OGG", "OPUS"),
    ]


@pytest.mark.slow
@given(st.integers(0, 6), st.integers(-900, 900) | st.integers(0, 60), st.binary(min_size=1, max_size=4))
def test_damage_gives_audio_or_a_message(whole_files, which, place, junk):
    data = bytearray(whole_files[which])
    data[place : place + len(junk)] = junk
    with contextlib.suppress(AudioError):
        assert np.isfinite(read(bytes(data))[0]).all()


@pytest.mark.parametrize("tail", [b"\xff" * 468, b"\n", b"Made with Rec 1.0\r\n", b"AFAn\3\0\0\0abcFLLR\2\0\0\0xy"])
def test_junk_behind_a_right_size_is_no_audio(tail):
    samples, warning = read(encode_wav(NOISE, 16000) + tail)
    assert (len(samples), warning) == (len(NOISE), "")


def test_a_big_endian_wav_with_no_size_keeps_its_byte_order():
    whole = saved(NOISE, "WAV", "PCM_16", endian="BIG")
    samples, warning = read(whole[:40] + bytes(4) + whole[44:])
    np.testing.assert_array_equal(samples, read(whole)[0])
    assert "the header is wrong" in warning


def test_a_wav_with_half_its_size_and_no_frame_size_is_read_to_its_end():
    wav = stating(encode_wav(NOISE, 16000), 8000)
    assert len(read(wav[:32] + bytes(2) + wav[34:])[0]) == len(NOISE)


def test_ogg_files_that_were_joined_say_that_only_the_first_is_read(tmp_path):
    first, second = (recorded(tmp_path / name, "ogg", "libopus", 48000).read_bytes() for name in "ab")
    assert (read(first)[1], "only the first is read" in read(first + second)[1]) == ("", True)
