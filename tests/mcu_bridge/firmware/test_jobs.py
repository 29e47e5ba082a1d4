"""Every exchange of the protocol, against the native build."""

import time

import numpy as np
import pytest
import soundfile

from frontend_dsp import make_config
from frontend_dsp.arrays import to_int16
from mcu_bridge import protocol as wire
from mcu_bridge.protocol import ErrorCode, Mode, Output
from mcu_bridge.protocol.framing import pack_frame
from service.firmware import model_id
from tests.rigs.firmware_models import small_model
from tests.rigs.signals import bursts
from tests.rigs.wire_client import joined_audio, native_client, only, results, scores_by_position

HEARD = bursts(16000, seed=3)
MODEL = small_model(name='a "odd" ??/ name é.onnx', labels=("_silence_", 'ja "*/', "nö\\"))


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    soundfile.write(folder / "heard.wav", to_int16(HEARD), 16000)
    with native_client(folder, MODEL, microphone=folder / "heard.wav") as client:
        yield client


@pytest.fixture
def client(board):
    board.send(wire.Stop())
    board.sync()
    return board


def host_scores(audio, origin=0):
    windows = MODEL.window_stream().push(audio)
    return {origin + end: row for end, row in zip(windows.ends, MODEL.scores(windows.features), strict=True)}


def assert_same_scores(board_scores, expected):
    assert list(board_scores) == list(expected)
    np.testing.assert_allclose(list(board_scores.values()), list(expected.values()), atol=1e-5)


def test_the_hello_describes_the_model_exactly(client):
    hello = client.hello
    assert (hello.labels, hello.model_name, hello.model_id) == (MODEL.spec.labels, MODEL.name, model_id(MODEL))
    assert make_config(hello.front_end).differences(MODEL.spec.frontend) == {}
    assert (hello.sample_rate, hello.clip_samples, hello.hop_samples, hello.input_size) == (16000, 3200, 640, 54)
    assert (hello.modes, hello.outputs, hello.virtual) == (~Mode(0), ~Output.DETECTIONS, False)


@pytest.mark.parametrize(("sent", "wanted"), [(0, 0), (600, 600), (600, 3), (5, 8000)])
def test_a_ping_is_echoed(client, sent, wanted):
    ping = wire.Ping(9, wanted, np.random.default_rng(0).bytes(sent))
    client.send(ping)
    assert [(pong.token, pong.data) for pong in only(wire.Pong, client.sync())] == [(9, ping.expected_reply)]


def test_unknown_types_and_short_payloads_get_only_a_credit_and_extra_fields_are_skipped(client):
    client.port.write(pack_frame(0x7E, 900, b"later") + pack_frame(wire.Start.TYPE, 901, b"\1\1"))
    client.port.write(pack_frame(wire.Ping.TYPE, 902, bytes([5, 0, 0, 0, 0, 0, 0, 0]) + b"more"))
    *credits, pong = client.sync()
    assert credits == [wire.Credit(900), wire.Credit(901), wire.Credit(902)]
    assert pong.token == 5


def test_damaged_and_oversized_frames_are_counted(client):
    client.send(wire.Ping())
    before = only(wire.Pong, client.sync())[0].damaged_frames
    client.port.write(pack_frame(0x7E, 0, b"abc").replace(b"abc", b"abd") + pack_frame(0x7E, 0, b"x" * 700))
    client.send(wire.Ping())
    assert only(wire.Pong, client.sync())[0].damaged_frames == before + 2


@pytest.mark.parametrize(
    ("mode", "outputs", "fields", "code"),
    [
        (Mode(64), Output.SCORES, {}, ErrorCode.UNSUPPORTED),
        (Mode.FEED | Mode.LISTEN, Output.SCORES, {}, ErrorCode.UNSUPPORTED),
        (Mode.FEED, Output.SPECTRUM, {}, ErrorCode.UNSUPPORTED),
        (Mode.FEED, Output.SCORES, {"hop_samples": 100}, ErrorCode.BAD_REQUEST),
        (Mode.CLIP, Output.SCORES, {"length": 3201}, ErrorCode.BAD_REQUEST),
        (Mode.RECORD, Output.AUDIO, {"length": 0}, ErrorCode.BAD_REQUEST),
        (Mode.RECORD, Output.AUDIO, {"length": 6401}, ErrorCode.BAD_REQUEST),
        (Mode.TENSOR, Output.SCORES, {"length": 53}, ErrorCode.BAD_REQUEST),
    ],
)
def test_a_start_that_cannot_be_served_is_refused(client, mode, outputs, fields, code):
    job = client.start(mode, outputs, **fields)
    error, credit = client.sync()
    assert (error.job, error.code, credit.job) == (job, code, wire.NO_JOB)


def test_the_microphone_streams_in_real_time_with_scores_that_pair_with_the_hosts(client):
    started = time.monotonic()
    client.start(Mode.LISTEN, Output.AUDIO | Output.SCORES)
    messages = client.until(lambda message: isinstance(message, wire.Scores) and message.position == 16000)
    assert time.monotonic() - started >= 1, "a microphone cannot run ahead of the clock"
    assert [message.position for message in only(wire.Audio, messages)] == list(range(0, 16000, 320))
    np.testing.assert_array_equal(joined_audio(messages), to_int16(HEARD))
    assert_same_scores(scores_by_position(messages), host_scores(HEARD))
    assert all(scores.feature_cycles and scores.inference_cycles for scores in only(wire.Scores, messages))


def test_on_its_own_the_board_sends_scores_and_only_the_new_feature_rows(client):
    client.start(Mode.LISTEN, Output.SCORES | Output.FEATURES)
    messages = client.until(lambda message: isinstance(message, wire.Scores) and message.position == 3200)
    assert not only(wire.Audio, messages)
    rows = only(wire.Tensor, messages)[-1]
    assert (rows.position, rows.rows, rows.columns, rows.offset) == (3200, 9, 6, 42)
    np.testing.assert_allclose(rows.values.real, MODEL.front_end.clip(HEARD[:3200])[-2:].ravel(), atol=1e-3)


def test_a_recording_is_sent_afterwards_and_again_on_request(client):
    job = client.start(Mode.RECORD, Output.AUDIO, length=5000)
    messages = client.until(lambda message: isinstance(message, wire.Done))
    np.testing.assert_array_equal(joined_audio(messages), to_int16(HEARD[:5000]))
    client.send(wire.Repeat(job, 4500, 500))
    again = client.sync()
    assert (only(wire.Audio, again)[0].position, again[-1]) == (4500, wire.Done(job))
    np.testing.assert_array_equal(joined_audio(again), to_int16(HEARD[4500:5000]))
    client.send(wire.Repeat(job, 4500, 501))
    assert client.sync()[0].code == ErrorCode.BAD_REQUEST


@pytest.mark.parametrize("origin", [0, 12345, 2**32 - 3000])
def test_fed_audio_is_scored_on_the_grid_of_its_origin(client, origin):
    job = client.start(Mode.FEED, Output.SCORES)
    client.send(*client.pieces(job, HEARD[:8000], position=origin, origin=origin))
    expected = {end % 2**32: row for end, row in host_scores(HEARD[:8000], origin).items()}
    assert_same_scores(scores_by_position(client.sync()), expected)


@pytest.mark.parametrize("hop", [1280, 3840])
def test_the_host_may_ask_for_a_longer_hop(client, hop):
    client.send(*client.pieces(client.start(Mode.FEED, Output.SCORES, hop_samples=hop), HEARD))
    expected = {end: row for end, row in host_scores(HEARD).items() if end % hop == 0}
    assert_same_scores(scores_by_position(client.sync()), expected)


def test_a_gap_of_100_ms_is_filled_and_repeated_audio_is_dropped(client):
    pieces = client.pieces(client.start(Mode.FEED, Output.SCORES), HEARD)
    client.send(*pieces[:10], pieces[8], *pieces[15:])
    filled = HEARD.copy()
    filled[3200:4800] = 0
    messages = client.sync()
    assert_same_scores(scores_by_position(messages), host_scores(filled))
    assert [credit.received for credit in only(wire.Credit, messages)[10:13]] == [3200, 3200, 5120]


def test_after_a_longer_loss_the_window_starts_afresh_on_the_same_grid(client):
    pieces = client.pieces(client.start(Mode.FEED, Output.SCORES), HEARD)
    client.send(*pieces[:10], *pieces[17:])
    silenced = HEARD.copy()
    silenced[:5440] = 0
    after = {end: row for end, row in host_scores(silenced).items() if end > 5440}
    assert_same_scores(scores_by_position(client.sync()), host_scores(HEARD[:3200]) | after)


def test_a_new_origin_restarts_the_stream(client):
    job = client.start(Mode.FEED, Output.SCORES)
    client.send(*client.pieces(job, HEARD[:3000]), *client.pieces(job, HEARD[3000:], position=5001, origin=5001))
    expected = host_scores(HEARD[:3000]) | host_scores(HEARD[3000:], 5001)
    assert_same_scores(scores_by_position(client.sync()), expected)


def test_a_clip_with_a_lost_piece_resumes_from_the_credit_and_its_results_can_be_repeated(client):
    job = client.start(Mode.CLIP, Output.SCORES, length=2500)
    pieces = client.pieces(job, HEARD[:2500])
    client.send(*pieces[:3], *pieces[4:], wire.Repeat(job))
    messages = client.sync()
    assert (messages[-1].received, only(wire.Credit, messages)) == (960, messages)
    for request in (pieces[3:], [wire.Repeat(job)]):
        client.send(*request)
        scores = results(client.sync())[Output.SCORES]
        np.testing.assert_allclose(scores, MODEL.score_clips(HEARD[None, :2500])[0], atol=1e-5)


def test_an_old_jobs_audio_is_ignored(client):
    old = client.start(Mode.FEED, Output.SCORES)
    client.start(Mode.FEED, Output.SCORES)
    client.send(*client.pieces(old, HEARD[:3200]))
    assert not only(wire.Scores, client.sync())


def test_a_tensor_of_another_format_is_refused(client):
    job = client.start(Mode.TENSOR, Output.SCORES, length=54)
    client.send(wire.Tensor(job, Output.INPUT, 0, 1, 54, 0, wire.Values(bytes(54), wire.NumberFormat.INT8)))
    assert only(wire.Error, client.sync())[0].code == ErrorCode.BAD_REQUEST
