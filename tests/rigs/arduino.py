"""An Arduino library's sketches, built as the IDE would build them, but for this computer and on stand-in cores."""

import contextlib
import subprocess

from tests.rigs import firmware, needs
from tests.rigs.board import pty

STAND_IN = needs.ROOT / "tests/mcu_bridge/firmware/arduino_stand_in"
# What each core's platform.txt passes, and the stand-in for its microphone.
CORES = {
    "Nano33": (["-std=gnu++14", "-DARDUINO_ARCH_NRF52840", "-funsigned-char"], "pdm.cpp"),
    "Esp32": (["-std=gnu++2b", "-DARDUINO_ARCH_ESP32"], "i2s.cpp"),
}
FLAGS = ["-Os", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-fdata-sections"]
_CHECKED = ["-fno-rtti", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def sketch_text(library, name):
    return (library / "examples" / name / f"{name}.ino").read_text(encoding="utf-8")


class Builder:
    """Everything under src/ is compiled, with only src/ and the core on the include path."""

    def __init__(self, library, scratch):
        self._library, self._scratch = library, scratch
        self._include = [f"-I{library / 'src'}", f"-I{STAND_IN}"]
        compiler = firmware.native_compiler()
        self._cpp = needs.program("g++", package="g++")
        firmware.run_tool(compiler, "-std=gnu11", *FLAGS, *self._include, "-c", *self._sources("c"), cwd=scratch)

    def build(self, core, text):
        flags, microphone = CORES[core]
        folder, command = self._scratch / core, [self._cpp, *flags, *FLAGS, *_CHECKED, *self._include]
        if not folder.exists():
            folder.mkdir()
            stand_ins = STAND_IN / "core.cpp", STAND_IN / microphone
            firmware.run_tool(*command, "-O0", "-c", *self._sources("cpp"), *stand_ins, cwd=folder)
        sketch = folder / f"sketch{len(list(folder.glob('*.cpp')))}.cpp"
        sketch.write_text(f"#include <Arduino.h>\n{text}", encoding="utf-8")
        objects = [*self._scratch.glob("*.o"), *folder.glob("*.o")]
        firmware.run_tool(*command, sketch, *objects, "-o", program := sketch.with_suffix(""))
        return program

    def _sources(self, suffix):
        return sorted(self._library.glob(f"src/**/*.{suffix}"))


def printed(program, sound, *stall):
    """What the sketch prints while it hears `sound` once. `stall` holds up its loop: at which sample, for how many."""
    return firmware.run_tool(program, sound, "once", *stall, stdin=subprocess.DEVNULL).decode()


@contextlib.contextmanager
def plugged_in(program, sound, *stall):
    """The serial port of the sketch, which hears `sound` on a loop."""
    with pty() as far_end, far_end.serving([program, sound, "loop", *stall]):
        yield far_end.port
