import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import soundfile

from frontend_dsp.arrays import to_int16
from service.audio.files import read_audio
from service.live.listening import Backlog
from tests.rigs.board import pty
from tests.rigs.command import environment, kwscope, kwscope_process
from tests.rigs.ctrl_c import interruptible, press_ctrl_c
from tests.rigs.needs import ROOT, posix_only, program
from tests.rigs.server import DEMO, wait_until
from tests.rigs.sound_server import sound_server
from tests.rigs.stock import LOOPS, WORDS, gap9_loop
from tests.web.dashboard import BURST, write_loudness_model

slow = pytest.mark.slow
SPEECH = to_int16(read_audio(DEMO, 16000))
LOG = "".join(map(gap9_loop, LOOPS))


@pytest.fixture(scope="module")
def yes(tmp_path_factory):
    soundfile.write(path := tmp_path_factory.mktemp("audio") / "yes.wav", SPEECH[:32000], 16000)
    return path


@contextlib.contextmanager
def listening(folder, *arguments, env=None, stdin=subprocess.DEVNULL):
    with (folder / "log").open("w") as log:
        command = interruptible("listen", *arguments)
        options = {"stdout": subprocess.PIPE, "stderr": log, "text": True, "env": environment(env)}
        with subprocess.Popen(command, stdin=stdin, **options) as process:
            process.told = (folder / "log").read_text
            try:
                yield process
            finally:
                process.kill()
    assert not re.search("Traceback|Exception|Broken", process.told())


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def words(result):
    return [line.split(maxsplit=3)[3] for line in result.stdout.splitlines()]


@slow
def test_a_file_gives_what_detect_gives_with_no_server_and_nothing_on_disk(yes, tmp_path):
    env = {"XDG_DATA_HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"}
    result = kwscope_process("listen", "--source", f"file:{yes}", "--json", env=env, cwd=tmp_path)
    [heard], [detected] = lines(result), lines(kwscope("detect", yes, "--json"))
    assert heard == {**heard, **detected, "engine": "host", "score": pytest.approx(detected["score"], abs=1e-3)}
    assert "service.live.workbench" in result.stderr
    assert not re.search(r"service\.server|fastapi|starlette|uvicorn|websockets", result.stderr)
    assert list(tmp_path.iterdir()) == []


@slow
def test_threshold_and_gain_apply(yes):
    assert kwscope("listen", "--source", f"file:{yes}", "--threshold", 1).stdout == ""
    loud, quiet = (kwscope("listen", "--source", f"file:{yes}", "--gain", gain).stdout for gain in (0, -40))
    assert re.fullmatch(r"\d\.\d\d \d\.\d\d host yes\n", loud)
    assert quiet != loud
    assert kwscope("listen", "--source", f"file:{yes}", "--gain", 40).stderr.count("clipping. Lower the gain") == 1


@slow
def test_the_word_comes_last_so_it_may_have_spaces(tmp_path):
    model = write_loudness_model(tmp_path / "bang.onnx", ["_silence_", "hush", "big bang"])
    soundfile.write(tmp_path / "bang.wav", BURST, 16000)
    assert words(kwscope("listen", "--source", f"file:{tmp_path}/bang.wav", "-m", model)) == ["big bang"]


@slow
@pytest.mark.parametrize(("flags", "engines"), [([], ["board", "host"]), (["--engine", "board"], ["board"])])
def test_a_board_hears_a_file_to_its_end(yes, flags, engines):
    heard = lines(kwscope_process("listen", "--source", f"file:{yes}", "--board", "virtual", *flags, "--json"))
    assert sorted((one["engine"], one["label"]) for one in heard) == [(engine, "yes") for engine in engines]


@slow
@pytest.mark.parametrize("source", ["auto", "none"])
def test_a_piped_console_is_read_to_its_end(source):
    assert words(kwscope_process("listen", "--board", "-", "--source", source, input=LOG)) == WORDS


@slow
def test_piped_audio_is_heard_to_its_end(tmp_path):
    (tmp_path / "pcm").write_bytes(SPEECH.tobytes())
    with (tmp_path / "pcm").open("rb") as pcm:
        result = kwscope_process("listen", "--board", "-", "--firmware", "pcm", stdin=pcm)
    assert words(result) == [one["label"] for one in lines(kwscope("detect", DEMO, "--json"))]


@slow
def test_a_pipe_with_nothing_known_in_it_is_an_error():
    assert "no result that kwscope knows" in kwscope_process("listen", "--board", "-", input="hi\n", status=2).stderr


@slow
def test_unchanged_firmware_on_a_port_is_heard_and_its_unplugging_told(tmp_path):
    with contextlib.ExitStack() as plugged:
        board = plugged.enter_context(pty())
        board.keep(lambda: (board.write(LOG.encode()), board.read(0.3)))
        with listening(tmp_path, "--board", board.port) as process:
            assert process.stdout.readline().split()[2:] in [["board", word] for word in WORDS]
            told = wait_until(process.told)
            plugged.close()
            wait_until(lambda: board.port in process.told().removeprefix(told))
            assert process.poll() is None


@slow
def test_a_microphone_that_is_unplugged_is_told_of_and_heard_again(yes, tmp_path):
    with sound_server() as sound, listening(tmp_path, env=sound.env) as process:
        wait_until(lambda: "warning: The microphone gives pure silence" in process.told())
        with sound.playing(yes):
            assert any(line.endswith("host yes\n") for line in process.stdout)
        sound.unplug()
        wait_until(lambda: "warning: The microphone stopped sending audio" in process.told())
        sound.plug_in()
        wait_until(lambda: re.search(r"(?s)stopped sending.*Listening to.* \d{4,} ms of audio were", process.told()))
        press_ctrl_c(process)
        assert process.wait(30) == 0


@slow
@pytest.mark.parametrize("end", [press_ctrl_c, pytest.param(subprocess.Popen.terminate, marks=posix_only("SIGTERM"))])
def test_each_line_comes_at_once_and_a_signal_ends_it_well(end, tmp_path):
    with listening(tmp_path, "--board", "virtual") as process:
        assert process.stdout.readline().split()[2] == "host"
        end(process)
        assert process.wait(30) == 0


@slow
@posix_only("poll")
def test_it_ends_with_its_reader_though_no_other_word_comes(tmp_path):
    with listening(tmp_path, "--board", "-", stdin=subprocess.PIPE) as process:
        print(gap9_loop("yes"), gap9_loop("silence"), file=process.stdin, flush=True)
        assert process.stdout.readline().endswith("board yes\n")
        process.stdout.close()
        assert process.wait(30) == 0


@slow
@posix_only("a pipe that does not block")
@pytest.mark.parametrize("ending", ["read", "signal", "close"])
def test_a_reader_that_stands_still_holds_no_audio_up(yes, tmp_path, ending):
    source, sink = os.pipe()
    os.set_blocking(sink, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(sink, b"\n" * 512)
    os.set_blocking(sink, True)
    command = interruptible("listen", "-v", "--source", f"file:{yes}", "--loop")
    with (
        os.fdopen(source) as reader,
        (log := tmp_path / "log").open("w") as told,
        subprocess.Popen(command, stdout=sink, stderr=told, env=environment()) as process,
    ):
        os.close(sink)
        try:
            wait_until(lambda: log.read_text().count("heard 'yes'") >= 2)
            if ending == "read":
                heard = (float(line.split()[0]) for line in reader if line.strip())
                assert next(heard) == pytest.approx(next(heard) - 2, abs=0.05)
            process.terminate() if ending == "signal" else reader.close()
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert "Broken" not in log.read_text()


@slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error(yes):
    with Path("/dev/full").open("w") as full:
        command = interruptible("listen", "--source", f"file:{yes}")
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment())
    assert (result.returncode, result.stderr.splitlines()[-1][:29]) == (2, "error: cannot write to stdout")


def test_a_full_backlog_drops_the_oldest_and_says_so():
    backlog = Backlog(4, can_wait=False)
    for number in range(7):
        backlog.add({"id": number})
    news, *kept = backlog.take(0)
    assert "lost the oldest 3" in news
    assert [one["id"] for one in kept] == [3, 4, 5, 6]


def test_a_pipe_waits_for_the_reader_and_loses_nothing():
    backlog, taken = Backlog(4, can_wait=True), []
    threading.Thread(target=lambda: [backlog.add({"id": number}) for number in range(50)], daemon=True).start()
    while {"id": 49} not in taken:
        taken += backlog.take(30)
    assert taken == [{"id": number} for number in range(50)]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--source", "browser"], "needs the dashboard of 'kwscope serve'; choose --source mic"),
        (["--source", "none"], "nothing to hear; choose --source mic"),
        (["--source", "board"], "add --board"),
        (["--engine", "both"], "add --board"),
        (["--source", "file:absent.wav"], "absent.wav"),
        (["--source", "radio"], "is not a source"),
        pytest.param(["--source", "none", "--board", "virtual"], "prints no results", marks=slow),
        pytest.param(["--board", "virtual", "--baud", "300"], "baud", marks=slow),
    ],
)
def test_nothing_to_hear_is_an_error(flags, reason):
    result = kwscope("listen", *flags, status=2)
    assert reason in result.stderr.splitlines()[-1]
    assert result.stdout == ""


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there do the tests hide the sound cards")
def test_no_microphone_is_an_error():
    assert re.search("error: .*(microphone|PortAudio)", kwscope_process("listen", status=2).stderr)


def manuals_example(word, audio, **added):
    """The shell example that has `word` in it, run on a file."""
    examples = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / "automation.md").read_text(encoding="utf-8"))
    [script] = [example for example in examples if word in example]
    functions = [f'kwscope() {{ "{sys.executable}" -m service "$@" --source "file:{audio}"; }}']
    functions += [f'{name}() {{ command {name} "$@" {flags}; }}' for name, flags in added.items()]
    return subprocess.check_output(["sh", "-c", "\n".join([*functions, script])], env=environment(), text=True)


@slow
@posix_only("a shell")
def test_the_manuals_shell_loop(yes):
    assert manuals_example("while read", yes) == "lights on\n"


@slow
@posix_only("a shell")
def test_the_manuals_mqtt_line_reaches_a_broker(yes, tmp_path):
    broker = program("mosquitto", "/usr/sbin/mosquitto", package="mosquitto")
    subscriber = program("mosquitto_sub", package="mosquitto-clients")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type all\n")
    with contextlib.ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, text=True, **options))
            stack.callback(process.kill)
            return process

        log = start(broker, "-c", tmp_path / "broker.conf", stderr=subprocess.PIPE).stderr
        assert any("running" in line for line in log)
        reader = start(subscriber, "-p", str(port), "-t", "home/keywords", "-C", "1", stdout=subprocess.PIPE)
        assert any("SUBACK" in line for line in log)
        manuals_example("mosquitto_pub", yes, mosquitto_pub=f"-p {port}")
        assert json.loads(reader.communicate(timeout=30)[0])["label"] == "yes"
