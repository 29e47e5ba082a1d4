"""The C firmware, really built and running: natively on a pty, and on RV32 and Cortex-M under QEMU.

    folder = write_folder(tmp_path, model)      # edit its sources here to plant a fault
    with run_native(build_native(folder), microphone=wav) as port: ...
    with run_qemu(build_rv32(folder)) as port: ...
    with run_cortex_m(folder, "m0") as port: ...
    heard = listen(folder, wav, "m4")           # no link: heard.detections, heard.figures

`port` is a path for pyserial. QEMU notices an opened port after about a second, so repeat the HelloRequest.
"""

import contextlib
import json
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from service.firmware import write_firmware
from tests.rigs import needs

SANITIZERS = "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all"


def native_compiler():
    if sys.platform == "win32":
        pytest.skip("the native firmware needs POSIX")
    return needs.program("gcc", "cc", package="gcc")


def write_folder(parent, model):
    folder = parent / "firmware"
    write_firmware(folder, model)
    return folder


def run_tool(*command, **options):
    result = subprocess.run([str(part) for part in command], capture_output=True, check=False, **options)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def make(folder, *arguments):
    return run_tool(needs.program("make", package="make"), "-s", "-C", folder, "EXTRA_FLAGS=-Werror", *arguments)


def build_native(folder, *, sanitize=False):
    make(folder, "native", f"CC={native_compiler()}", *([f"CFLAGS={SANITIZERS}"] if sanitize else []))
    return folder / "build/native/firmware"


def rv32_tool(name):
    return needs.program(f"riscv64-unknown-elf-{name}", package="gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf")


def build_rv32(folder):
    rv32_tool("gcc")
    make(folder, "rv32")
    return folder / "build/rv32/firmware.elf"


def run_native(program, *, microphone=None, loop=False, link=None):
    """`microphone` is a 16-bit mono WAV or raw file; each job hears it from its start, then silence unless `loop`.

    `link` is made a symlink to the port. Leaving the block is an unplug, and a new run with the same `link` a replug.
    """
    arguments = ["--mic", microphone] if microphone else []
    return _running([program, *arguments, *(["--loop"] if loop else []), *(["--link", link] if link else [])])


def run_qemu(image):
    qemu = needs.program("qemu-system-riscv32", package="qemu-system-misc")
    machine = ["-M", "virt", "-bios", "none", "-display", "none", "-monitor", "none"]
    return _running([qemu, *machine, "-kernel", image, "-serial", "pty"])


def need_arm_tools():
    needs.program("arm-none-eabi-gcc", package="gcc-arm-none-eabi libnewlib-arm-none-eabi")
    needs.program("qemu-system-arm", package="qemu-system-arm")


def run_cortex_m(folder, core):
    """`core` is "m4" or "m0". This runs the command of `make run-CORE` itself, so that it can be stopped."""
    need_arm_tools()
    make(folder, core)
    return _running(make(folder, "-n", f"run-{core}").decode().splitlines()[-1].split(), cwd=folder)


class Heard(NamedTuple):
    detections: list[dict]
    figures: dict


def listen(folder, wav, core="m4"):
    """What `make listen-CORE` prints for a 16-bit mono WAV."""
    need_arm_tools()
    *detections, figures = map(json.loads, make(folder, f"listen-{core}", f"WAV={wav}").splitlines())
    return Heard(detections, figures)


@contextlib.contextmanager
def _running(command, cwd=None):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, cwd=cwd
    ) as process:
        try:
            announcement = process.stdout.readline().decode()
            port = re.search(r"/dev/\S+", announcement)
            assert port, f"{command[0]} named no port: {announcement!r}"
            yield port[0]
        finally:
            process.kill()
