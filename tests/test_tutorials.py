"""Each tutorial is followed from its own text, in an empty folder, with a synthetic speaker at a real microphone.

A page's fenced blocks are `sh`, one command, which succeeds unless it ends in `# exits with N`; `text`, what the
command before it prints, with `...` for lines left out; and `json`, a file that the sentence before it names.
"""

import os
import re
import signal
import subprocess
import sysconfig
from dataclasses import dataclass

import pytest
import soundfile

from tests.rigs.firmware import need_arm_tools
from tests.rigs.needs import ROOT, posix_only
from tests.rigs.sample_audio import RATE, hiss
from tests.rigs.server import Server, wait_until
from tests.rigs.sound_server import sound_server
from tests.rigs.teaching import LESSON_SECONDS, after_lessons, said_in_turns, upload

TUTORIALS = ROOT / "docs" / "tutorials"
PHRASE = "hey robot"
# A measurement that happens to be whole may be printed without its point, so it is known by its unit too.
MEASURED_IN = r"%| (?:dB|kB|s|h|million|an hour)\b"
# `adapt` leaves out a take that is unlike the others, as one is if the sound server stalls in it.
USABLE_RECORDINGS = r"(?<= )\d+(?= +\d\.\d s\b)"
# Measurements and ports. Counts and settings, such as "192 samples", must be as shown.
VARYING = rf"{USABLE_RECORDINGS}|\d+\.\d+|\d+(?={MEASURED_IN})|\d{{5,}}|(?<=:)\d+"


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    status: int
    shown: str = ""


def steps(page):
    found = []
    blocks = re.findall(r"(?ms)([^\n]*)\n\n```(\w*)\n(.*?)^```$", page)
    assert 2 * len(blocks) == page.count("```"), "a fenced block is indented, or has no empty line before it"
    for before, kind, text in blocks:
        if kind == "sh":
            assert text.count("\n") == 1, f"give each command a block of its own:\n{text}"
            line, _, status = text.partition("# exits with")
            found.append(Command(line.strip(), int(status or 0)))
        elif kind == "text":
            assert isinstance(found[-1], Command), f"this output follows no command:\n{text}"
            found[-1].shown += text
        else:
            named = re.search(r"`([\w.]+)`:$", before)
            assert (kind, bool(named)) == ("json", True), f"nothing would check this block:\n{text}"
            found.append(File(named[1], text))
    return found


def shows(printed, shown):
    """Whether the lines of `shown` are printed, one after the other."""

    def plain(text):
        return "".join(" ".join(re.sub(VARYING, "#", line).split()) + "\n" for line in text.splitlines())

    pattern = r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", plain(shown))))
    return bool(re.search(f"(?m)^{pattern}", plain(printed)))


def follow(name, folder, speaker=None, at_the_page=None):
    """`at_the_page(server)` does what the tutorial asks for while `serve` runs."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = {**os.environ, **(speaker.env if speaker else {}), "PATH": path}
    (work := folder / "empty").mkdir()
    for step in steps((TUTORIALS / name).read_text(encoding="utf-8")):
        if isinstance(step, File):
            (work / step.name).write_text(step.text)
        else:
            run(step, work, env, folder / "terminal", speaker, at_the_page)


def run(command, work, env, terminal, speaker, at_the_page):
    serves, listens, prompts = (
        command.line.startswith(f"kwscope {name} ") for name in ("serve", "listen", "samples record")
    )
    # Other tests serve at the same time.
    line = f"exec {command.line} {'--port 0 --no-open' if serves else ''}"
    with terminal.open("w") as out:
        process = subprocess.Popen(
            line, shell=True, cwd=work, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        )

    def once_printed(find):
        found = wait_until(lambda: find(terminal.read_text()) or process.poll() is not None, LESSON_SECONDS)
        assert process.poll() is None, "it ended by itself"
        return found

    try:
        if prompts:
            speaker.answer_prompts(terminal, process)
        if serves or listens:
            with speaker.talking():
                if serves:
                    address = once_printed(lambda text: re.search(r"(http://\S+)\n", text))[1]
                    server = Server(process, terminal, address, data=None)
                    with server.http:
                        at_the_page(server)
                once_printed(lambda text: shows(text, command.shown))
            process.send_signal(signal.SIGINT)
        assert process.wait(LESSON_SECONDS) == command.status
    finally:
        process.kill()
        process.wait()
        print(f"$ {command.line}\n{terminal.read_text()}")
    assert "Traceback" not in terminal.read_text()
    assert shows(terminal.read_text(), command.shown), f"the page shows:\n{command.shown}"


class Speaker:
    """Says the phrase to a microphone, never twice alike."""

    def __init__(self, sound, folder):
        self.env = sound.env
        self._sound, self._voice = sound, folder / "voice.wav"

    def answer_prompts(self, terminal, process):
        """Once after each, so that no take begins in mid-phrase."""
        answered = 0

        def prompts():
            return terminal.read_text().count(f"Say: {PHRASE}")

        while True:
            wait_until(lambda so_far=answered: prompts() > so_far or process.poll() is not None, LESSON_SECONDS)
            if process.poll() is not None:
                return
            answered = prompts()
            soundfile.write(self._voice, said_in_turns(PHRASE, [answered], pause=0.4), RATE)
            self._sound.play(self._voice)

    def talking(self):
        """Again and again."""
        soundfile.write(self._voice, said_in_turns(PHRASE, range(20, 50), pause=0.9), RATE)
        return self._sound.playing(self._voice)


@pytest.fixture
def speaker(tmp_path):
    soundfile.write(tmp_path / "room.wav", hiss(10, seed=0, level=0.001), RATE)
    with sound_server() as sound, sound.playing(tmp_path / "room.wav"):
        yield Speaker(sound, tmp_path)


def see_the_phrase(server):
    """Twice, so that a recording which stops there holds the first saying whole."""
    wait_until(lambda: [detection["label"] for detection in server.detections()].count(PHRASE) >= 2, 120)


def teach_and_see_the_phrase(server):
    """Through the page's routes. tests/web/test_teach.py answers its prompts."""
    upload(server, PHRASE, PHRASE, range(10))
    server.http.post("/api/teach", json={"name": PHRASE}).raise_for_status()
    after_lessons(server)
    see_the_phrase(server)


@pytest.mark.slow
@pytest.mark.timeout(900)
@posix_only("a shell")
class TestFollowing:
    def test_own_phrase(self, tmp_path, speaker):
        follow("own-phrase.md", tmp_path, speaker, teach_and_see_the_phrase)

    def test_board_disagrees(self, tmp_path):
        follow("board-disagrees.md", tmp_path)
        assert "192 samples late" in (tmp_path / "empty" / "parity.html").read_text(encoding="utf-8")

    def test_board_that_listens(self, tmp_path, speaker):
        need_arm_tools()
        follow("board-that-listens.md", tmp_path, speaker, see_the_phrase)


def test_every_tutorial_is_followed():
    followed = {name for name in vars(TestFollowing) if name.startswith("test_")}
    assert followed == {f"test_{page.stem.replace('-', '_')}" for page in TUTORIALS.glob("*.md")}


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("Mismatch: 22 dB\n192 samples late\n", True),
        ("Mismatch: 14 dB\n...\nchanges 3.0%\n", True),
        ("Mismatch: 14 dB\nchanges 1.9%\n", False),
        ("changes 1.9%\n...\nMismatch: 14 dB\n", False),
        ("191 samples late\n", False),
        ("samples late\n", False),
    ],
)
def test_only_measurements_may_differ_from_the_page(shown, expected):
    assert shows("Mismatch:  14 dB\n192 samples late\nchanges 1.9%\n", shown) == expected


@pytest.mark.parametrize("measured", ["0", "1", "1.5", "12"])
@pytest.mark.parametrize("unit", ["%", " dB", " kB", " s", " h", " million", " an hour"])
def test_a_measurement_may_be_whole(measured, unit):
    assert shows(f"5 clips, {measured}{unit}\n", f"5 clips, 0.9{unit}\n")
    assert not shows(f"4 clips, {measured}{unit}\n", f"5 clips, 0.9{unit}\n")


def test_a_take_may_be_left_out():
    assert shows("hey robot  9   0.7 s  100%\n", "hey robot  10  0.7 s  100%\n")


@pytest.mark.parametrize(
    "block", ["```bash\nls\n```", "```sh\nls\nls\n```", "```json\n{}\n```", "  ```sh\n  ls\n  ```"]
)
def test_a_block_that_would_not_be_run_is_refused(block):
    with pytest.raises(AssertionError):
        steps(f"Do this:\n\n{block}\n")
