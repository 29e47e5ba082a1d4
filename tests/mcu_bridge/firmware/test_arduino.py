"""The Arduino library's sketches, on stand-ins that behave as the cores' sources say."""

import configparser
import functools
import json

import numpy as np
import pytest
import soundfile

from mcu_bridge import Connection, HeardAudio, Output, PortSettings, Spotted, StockReader, Verdict
from service.detection.listener import detect
from service.firmware.arduino import arduino_files
from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from tests.rigs import arduino, firmware, needs
from tests.rigs.command import kwscope
from tests.rigs.server import DEMO, DEMO_WORDS, wait_until

RATE = 16000
pytestmark = pytest.mark.slow
each_core = pytest.mark.parametrize("core", arduino.CORES)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries") / "kwscope"
    assert "not run on hardware" in " ".join(kwscope("firmware", folder, "--target", "arduino").stdout.split())
    return folder


@pytest.fixture(scope="module")
def build(library, tmp_path_factory):
    return functools.cache(arduino.Builder(library, tmp_path_factory.mktemp("build")).build)


@pytest.fixture(scope="module")
def sketch(library, build):
    return lambda core, kind: build(core, arduino.sketch_text(library, core + kind))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "demo.raw"
    np.pad(soundfile.read(DEMO, dtype="int16")[0], (0, RATE)).tofile(path)
    return path


def verdicts(text):
    """As `kwscope serve --board` reads them."""
    return [event for event in StockReader().feed(text.encode(), 0) if isinstance(event, Verdict)]


@pytest.mark.parametrize("path", [SHIPPED_INT8_MODEL, SHIPPED_MODEL])
def test_the_library_has_the_layout_of_format_1_5(path):
    files = arduino_files(load_model(path))
    properties = configparser.ConfigParser()
    properties.read_string("[library]\n" + files.pop("library.properties").decode())
    required = {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert required < set(properties["library"])
    assert f"src/{properties['library']['includes']}" in files
    names = [core + kind for core in arduino.CORES for kind in ("Microphone", "Keywords")]
    assert {name for name in files if not name.startswith("src/")} == {f"examples/{n}/{n}.ino" for n in names}
    assert len({name.lower() for name in files}) == len(files), "Windows and macOS would merge two files"


def test_it_compiles_for_the_nano_with_its_cores_flags(library, tmp_path):
    compiler = needs.program("arm-none-eabi-gcc", package="gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib")
    cpu = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=softfp", "-mfpu=fpv4-sp-d16"]
    command = [compiler, *cpu, *arduino.FLAGS, f"-I{library / 'src'}", "-c"]
    cpp = [*arduino.CORES["Nano33"][0], "-fno-rtti", "-fno-exceptions", f"-I{arduino.STAND_IN}", "-xc++"]
    firmware.run_tool(*command, "-std=gnu11", *library.glob("src/*.c"), cwd=tmp_path)
    firmware.run_tool(*command, *cpp, *library.glob("src/*.cpp"), *library.glob("examples/Nano33*/*"), cwd=tmp_path)
    assert {"Nano33Keywords.o", "Nano33Microphone.o", "kws_spotter.o"} < {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(("core", "empty_samples"), [("Nano33", 512), ("Esp32", 0)])
def test_the_spotting_sketch_prints_the_demos_keywords_when_the_host_hears_them(sketch, demo, core, empty_samples):
    heard = verdicts(arduino.printed(sketch(core, "Keywords"), demo))
    audio = np.pad(np.fromfile(demo, np.int16), (empty_samples, 0)) / np.float32(32768)
    hosts = detect(load_model(SHIPPED_INT8_MODEL), [audio], RATE)
    assert [verdict.label for verdict in heard] == DEMO_WORDS
    assert [verdict.time for verdict in heard] == pytest.approx([event.time for event in hosts], abs=0.1)


@each_core
@pytest.mark.parametrize(("stall", "loses"), [(RATE // 5, False), (RATE // 3, True)])
def test_a_stalled_loop_has_200_ms_and_the_microphone_outlives_a_longer_stall(sketch, demo, core, stall, loses):
    text = arduino.printed(sketch(core, "Keywords"), demo, 100, stall)
    assert text.count("Audio was lost") == loses
    assert [verdict.label for verdict in verdicts(text)][-9:] == DEMO_WORDS[1:]


@each_core
def test_the_microphone_sketch_passes_board_test(sketch, demo, core):
    with arduino.plugged_in(sketch(core, "Microphone"), demo) as port:
        steps = json.loads(kwscope("board", "test", "--board", port, "--json").stdout)["steps"]
    assert [step["status"] for step in steps] == ["ok"] * 5


@each_core
def test_every_sample_arrives_in_its_place_also_after_a_loss(sketch, tmp_path, core):
    np.arange(-(2**15), 2**15, dtype=np.int16).tofile(ramp := tmp_path / "ramp.raw")
    events = []

    def blocks():
        return [event for event in events if isinstance(event, HeardAudio)]

    with (
        arduino.plugged_in(sketch(core, "Microphone"), ramp, 2 * RATE, RATE // 2) as port,
        Connection(PortSettings(port), on_event=events.append) as connection,
    ):
        stream = connection.listen()
        wait_until(lambda: stream.lost_samples)
        count = len(blocks())
        wait_until(lambda: len(blocks()) > count + 10)
    assert RATE // 5 < stream.lost_samples < RATE // 2
    heard = blocks()[2:]  # The PDM's first two buffers are empty.
    offsets = np.concatenate([block.samples - np.arange(len(block.samples)) - block.position for block in heard])
    assert np.abs((offsets - offsets[0]).astype(np.int16)).max() <= 8  # The gain is rounded to 12 bits.


def test_with_the_model_behind_the_link_the_board_sends_its_own_detections(library, build, demo):
    text = arduino.sketch_text(library, "Nano33Microphone").replace("&microphone)", "&microphone, kws_example_board())")
    events = []
    with (
        arduino.plugged_in(build("Nano33", text), demo) as port,
        Connection(PortSettings(port), on_event=events.append) as connection,
    ):
        labels = connection.listen(Output.SCORES | Output.DETECTIONS).hello.labels
        wait_until(lambda: sum(isinstance(event, Spotted) for event in events) >= 3)
    words = [labels[event.label] for event in events if isinstance(event, Spotted)]
    assert " ".join(words[1:3]) in " ".join(DEMO_WORDS)
