import errno
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

from frontend_dsp import resample
from kwscope import load_model
from service.audio.files import read_audio
from service.detection.detector import Detection
from service.detection.listener import Decision
from service.live.board.engine import BoardEngine
from service.live.look_back import recording, tape
from service.live.look_back.track import add_printed
from service.live.stream import Engines
from service.locations import FIRST_MODEL
from service.measure.replay import trials
from service.measure.replay.recording import open_run
from service.measure.replay.run_format import side_path
from service.measure.replay.sound import plain_sound
from service.models.keyword_model import Scores
from tests.rigs import tone_model
from tests.rigs.board import pty
from tests.rigs.command import kwscope
from tests.rigs.server import DEMO, wait_until
from tests.rigs.stock import LOGS
from tests.rigs.troubled_run import RATE, Microphone, Scene
from tests.rigs.workbench import connect, put, running

SPEECH = np.tile(read_audio(DEMO, RATE), 2)


def replay(*arguments):
    return json.loads(kwscope("replay", *arguments, "--json").stdout)


def plain(detections):
    return [(one["label"], one["score"], one["time"]) for one in detections]


def save(workbench):
    return Path(workbench.runs.save(workbench.runs.tape.copy()).path)


def reopened(run):
    return open_run(lambda share, work: None, run.wav, run.side, "run")


def eventful_run(folder, rate):
    """With a short gap and a long one, and changes of gain, threshold and model. Also what fired live."""
    audio, first = resample(SPEECH, RATE, rate), load_model()
    with running(first, folder) as workbench:
        workbench.record(100)
        microphone = Microphone(workbench, rate)
        microphone.send(audio, 0, 3.1)
        microphone.send(audio, 3.15, 6)
        workbench.tune(gain_db=-12)
        microphone.send(audio, 6, 9.3)
        microphone.send(audio, 10.13, 14)
        workbench.tune(threshold=0.35)
        microphone.send(audio, 14, 22.02)
        workbench.use_model(load_model(FIRST_MODEL))
        microphone.send(audio, 22.02, 28)
        workbench.tune(gain_db=6, thresholds={"left": 1})
        microphone.send(audio, 28, 34)
        workbench.use_model(first)
        microphone.send(audio, 34, 37.3)
        fired = microphone.end()
        return workbench.runs.recording.path, save(workbench), fired


@pytest.fixture(scope="module", params=[RATE, 44100])
def eventful(request, tmp_path_factory):
    return *eventful_run(tmp_path_factory.mktemp("data"), request.param), request.param


def test_a_run_replays_as_it_fired(eventful):
    recorded, saved, fired, _ = eventful
    assert len(fired) > 12
    for path in (recorded, saved, side_path(saved)):
        result = replay(path)
        assert plain(result["models"][0]["detections"]) == plain(fired) and not result["warnings"]
    assert [(gap["start"], gap["stop"]) for gap in result["gaps"]] == [(3.1, 3.15), (9.3, 10.13)]
    texts = ["gain: -12 dB", "thresholds changed", "model: commands-v1.onnx", "thresholds changed", "gain: +6 dB"]
    assert [change["text"] for change in result["changes"]] == [*texts, "model: commands.onnx"]


def test_its_scores_and_its_audio_each_give_those_detections_again(eventful):
    _, saved, fired, rate = eventful
    run = open_run(lambda share, work: None, saved, side_path(saved), "run")
    judged = run.log.engines["host"].judged_again(lambda settings: settings)
    assert plain(one.to_json() for one in judged.detections) == plain(fired)
    models = {model.digest: model for model in (load_model(), load_model(FIRST_MODEL))}
    scored = trials.score(lambda share, work: None, trials.route_of(run, load_model()), trials.Trial(), models)
    again = plain(one.to_json() for one in scored.detections)
    if rate == RATE:
        assert again == plain(fired)
    else:  # Resampled audio is rounded to 16 bits, and a new model's windows may fall a little differently.
        assert again == [
            (label, pytest.approx(score, abs=0.15), pytest.approx(at, abs=0.1)) for label, score, at in plain(fired)
        ]


def test_the_audio_is_a_plain_wav_of_the_source_before_its_gain(eventful):
    recorded, _, _, rate = eventful
    audio, stated = soundfile.read(recorded, dtype="float32")
    assert (stated, len(audio)) == (RATE, pytest.approx(37.3 * RATE, abs=100))
    if rate == RATE:
        assert np.array_equal(audio[11 * RATE :], SPEECH[11 * RATE : len(audio)])


def test_sources_follow_each_other_and_a_very_long_gap_is_shortened(tmp_path):
    with running(load_model(), tmp_path) as workbench:
        first = Microphone(workbench)
        first.send(SPEECH, 0, 3.3)
        second = Microphone(workbench)
        fired = first.end()
        second.send(SPEECH, 0, 2)
        second.send(np.pad(SPEECH, (300 * RATE, 0)), 300, 302)
        fired += second.end()
        result = replay(save(workbench))
    assert [one[:2] for one in plain(result["models"][0]["detections"])] == [one[:2] for one in plain(fired)]
    assert len(fired) == 4 and result["seconds"] == pytest.approx(3.3 + 2 + 2 + 30 + 2)


def test_a_model_of_another_rate_and_kind(tmp_path):
    (path := tmp_path / "low.tones").write_text('{"low": 400}')
    tone = np.pad(0.3 * np.sin(2 * np.pi * 400 * np.arange(RATE // 2) / RATE), RATE).astype(np.float32)
    with running(tone_model.load(path), tmp_path) as workbench:
        (microphone := Microphone(workbench)).send(tone, 0, 3)
        fired, saved = microphone.end(), save(workbench)
    path.unlink()
    assert plain(replay(saved)["models"][0]["detections"]) == plain(fired) != []
    assert replay(saved, "--threshold", 1)["models"][0]["near_misses"][0]["label"] == "low"
    assert "low.tones as it ran, which is not at hand" in kwscope("replay", saved, "--gain", 6, status=2).stderr


def test_only_the_last_minutes_are_held_and_none_reach_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tape, "LOOK_BACK_SECONDS", 10.3)
    with running(model := load_model(), tmp_path) as workbench:
        (microphone := Microphone(workbench)).send(SPEECH, 0, 30.02, block_seconds=0.03)
        fired, run = microphone.end(), reopened(workbench.runs.tape.copy())
    assert not list(tmp_path.iterdir()) and 10.3 <= run.seconds < 11
    late = [(one["label"], one["score"]) for one in fired if one["time"] > 30.02 - run.seconds + 2]
    scored = trials.score(
        lambda share, work: None, trials.route_of(run, load_model()), trials.Trial(), {model.digest: model}
    )
    for heard in (run.log.engines["host"], scored):
        assert [(one.label, round(one.score, 4)) for one in heard.detections if one.time > 2] == late != []


def test_the_last_minutes_are_saved_and_read_without_a_copy_of_them(tmp_path):
    with running(load_model(), tmp_path) as workbench:
        workbench.runs.tape.add_silence(300 * RATE)
        tracemalloc.start()
        try:
            saved = save(workbench)
            sound = plain_sound(workbench.runs.tape.copy().wav)
            assert sound.raw(299 * RATE, 300 * RATE) == bytes(2 * RATE)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert sound.seconds == soundfile.info(saved).duration == 300
    assert peak < saved.stat().st_size / 10


def test_the_rest_of_a_word_that_fired_before_the_last_minutes_is_no_finding(tmp_path, monkeypatch):
    monkeypatch.setattr(tape, "LOOK_BACK_SECONDS", 3.9)
    scene = Scene(6)
    scene.say("yes", 1), scene.say("stop", 4)
    with running(load_model(), tmp_path) as workbench:
        (microphone := Microphone(workbench)).send(scene.samples(), 0, 6)
        fired, result = microphone.end(), replay(save(workbench), "--as-run", "--threshold", 0.6)
    assert 0 < 6 - result["seconds"] - fired[0]["time"] < 0.5
    assert [[one["label"] for one in lane["findings"]] for lane in result["models"]] == [["stop"], ["stop"]]


def test_last_minutes_with_no_score_in_them_still_open(tmp_path):
    with running(model := load_model(), tmp_path) as workbench:
        stream = workbench.open_browser_stream("test", lambda message: None)
        stream.use_engines(Engines(model, []))
        put(stream, SPEECH[: 2 * RATE])
        wait_until(lambda: workbench.runs.tape.end == 2 * RATE)
        assert "no engine gave a result" in reopened(workbench.runs.tape.copy()).log.warnings[0]
        saved = save(workbench)
    (marks := tmp_path / "said.txt").write_text("0.7,1.3,yes\n")
    unheard, heard = replay(saved, "--as-run", "-m", FIRST_MODEL, "--marks", marks)["models"]
    assert [(miss["label"], miss["cause"]) for miss in unheard["misses"]] == [("yes", None)]
    assert heard["tally"]["caught"] == 1


def test_what_firmware_prints_lies_beside_the_audio_and_a_word_that_it_never_printed_is_missed(tmp_path):
    nothing = np.zeros((0, 1), np.float32)
    printed = Decision("board", ["yes"], Scores(nothing, []), nothing, [Detection("yes", 0.9, 77)], has_own_clock=True)
    scene = Scene(6)
    scene.say("yes", 1), scene.say("stop", 4)
    (marks := tmp_path / "said.txt").write_text("1,1.5,yes\n4,4.5,stop\n")
    with running(load_model(), tmp_path) as workbench:
        (microphone := Microphone(workbench)).send(scene.samples(), 0, 2)
        wait_until(lambda: workbench.runs.tape.end == 2 * RATE)
        add_printed(workbench.runs.tape, printed)
        microphone.send(scene.samples(), 2, 6)
        microphone.end()
        add_printed(workbench.runs.tape, printed)
        _, board = replay(save(workbench), "--marks", marks)["models"]
    assert plain(board["detections"]) == [("yes", 0.9, 2)]
    assert [(miss["label"], miss["cause"]) for miss in board["misses"]] == [("stop", "board_missed")]


def test_the_prints_of_a_connected_board_reach_the_tape(tmp_path):
    with running(load_model(), tmp_path) as workbench, pty() as far_end:
        connect(workbench, far_end.port, "both", as_source=False)
        (microphone := Microphone(workbench)).send(SPEECH, 0, 0.5)
        far_end.write(LOGS["gap9"].text.encode())
        wait_until(lambda: len(workbench.history.messages()) == len(LOGS["gap9"].words))
        microphone.end()
        _, board = replay(save(workbench))["models"]
    assert [one["label"] for one in board["detections"]] == LOGS["gap9"].words


def test_the_tape_stays_within_its_bytes_whatever_it_is_given():
    tracemalloc.start()
    held = tape.Tape(48000)
    for _ in range(500):
        held.add_audio(np.zeros(48000, np.float32))
        held.add_record(bytes(20_000))
        held.turn_page_if_full()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 20e6 < size < 30e6


@pytest.mark.slow
def test_the_host_heard_it_and_the_board_did_not(tmp_path, monkeypatch):

    feed = BoardEngine.feed

    def feed_with_a_loose_wire(engine, stretch):
        is_loose = 3 * RATE < stretch.position < 6 * RATE
        feed(engine, type(stretch)(stretch.samples * (not is_loose), stretch.position, stretch.restart))

    monkeypatch.setattr(BoardEngine, "feed", feed_with_a_loose_wire)
    scene = Scene(7)
    scene.say("yes", 1), scene.say("stop", 4)
    with running(load_model(), tmp_path) as workbench:
        connect(workbench, "virtual", "both", as_source=False)
        wait_until(lambda: workbench.status().board.modes)
        (microphone := Microphone(workbench, is_microphone=False)).send(scene.samples(), 0, 7)
        fired, (host, board) = microphone.end(), replay(save(workbench))["models"]
    for lane, engine in ((host, "host"), (board, "board")):
        assert plain(lane["detections"]) == plain(one for one in fired if one["engine"] == engine)
    assert [(miss["label"], miss["cause"]) for miss in board["misses"]] == [("stop", "board_missed")]


def recorded(folder, limit_mb, seconds=8):
    told = []
    with running(load_model(), folder) as workbench:
        workbench.runs.record(limit_mb, told.append)
        (microphone := Microphone(workbench)).send(SPEECH, 0, seconds)
        fired = microphone.end()
    return workbench.runs.recording.path, told, fired


def assert_whole(path, fired):
    result = replay(path)
    assert not result["warnings"] and soundfile.info(path).duration == result["seconds"] > 2
    assert plain(result["models"][0]["detections"]) == [one for one in plain(fired) if one[2] <= result["seconds"]]


def test_a_recording_stops_cleanly_at_its_limit(tmp_path):
    path, told, fired = recorded(tmp_path, 0.15)
    assert told == ["it reached its limit of 0.15 MB; --record-limit sets another"] and len(fired) > 3
    assert 0.13e6 < path.stat().st_size + side_path(path).stat().st_size <= 0.15e6
    assert_whole(path, fired)


@pytest.mark.parametrize("suffix", [".wav", ".jsonl"])
def test_a_recording_stops_cleanly_on_a_full_disk(tmp_path, monkeypatch, suffix):
    write_at, room = recording._write_at, {".wav": 120_001, ".jsonl": 9001}[suffix]

    def write_what_fits(file, position, data):
        fits = room - position if str(file.name).endswith(suffix) else len(data)
        write_at(file, position, data[:fits])
        if fits < len(data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recording, "_write_at", write_what_fits)
    path, told, fired = recorded(tmp_path, 100)
    assert told == ["the disk refused it (No space left on device); free some space"]
    assert_whole(path, fired)


def test_a_recording_of_nothing_leaves_no_file(tmp_path):
    recorded(tmp_path, 100, seconds=0)
    assert not list((tmp_path / "runs").iterdir())


@pytest.fixture(scope="module")
def short_run(tmp_path_factory):
    path, _, fired = recorded(tmp_path_factory.mktemp("data"), 100, seconds=4)
    return path, fired


@pytest.fixture
def copy(short_run, tmp_path):
    shutil.copy(side_path(short_run[0]), tmp_path)
    return Path(shutil.copy(short_run[0], tmp_path))


def test_either_file_may_be_cut_anywhere(short_run, copy):
    whole, random = {path: path.read_bytes() for path in (copy, side_path(copy))}, np.random.default_rng(0)
    for _ in range(12):
        for path, data in whole.items():
            path.write_bytes(data[: random.integers(len(data) // 2, len(data) + 1)])
        found = plain(replay(copy)["models"][0]["detections"])
        assert found == plain(short_run[1])[: len(found)] != []


def test_a_side_file_saved_by_an_editor_or_a_later_release(short_run, copy):
    first, *lines = side_path(copy).read_text().splitlines()
    lines = [first, '{"type":"later"}', *(line[:-1] + ',"later":1}' for line in lines), ""]
    side_path(copy).write_bytes(("\N{BOM}" + "\r\n\r\n".join(lines)).encode())
    assert replay(copy) == {**replay(short_run[0]), "audio": str(copy)}
    side_path(copy).write_text(first.replace('"format_version":1', '"format_version":2'))
    assert "upgrade kwscope" in kwscope("replay", copy, status=2).stderr


def test_audio_that_was_edited_is_not_passed_off_as_the_run(copy):
    soundfile.write(copy, soundfile.read(copy, dtype="int16")[0][RATE // 2 :], RATE)
    result = replay(copy)
    assert "has been edited" in result["warnings"][0] and "as it ran" not in result["models"][0]["title"]


def test_a_damaged_side_file_is_read_up_to_the_damage(copy):
    lines = side_path(copy).read_text().splitlines(keepends=True)
    side_path(copy).write_text("".join([*lines[:30], "{oops\n", *lines[30:]]))
    assert "damaged at line 31" in replay(copy)["warnings"][0]
    side_path(copy).write_text("not a run")
    assert "replayed as plain audio" in replay(copy)["warnings"][0]
