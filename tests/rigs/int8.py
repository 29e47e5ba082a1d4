"""The int8 kernels, really built: natively under ASan and UBSan, or for a Cortex-M under QEMU."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import mcu_bridge
from frontend_dsp.export.c_source import c_array
from service.firmware.int8.headers import int8_code
from service.models.int8 import reference
from tests.rigs import needs
from tests.rigs.firmware import SANITIZERS, native_compiler, run_tool

SOURCES = Path(mcu_bridge.__file__).parent / "firmware"
PORT = SOURCES / "ports/qemu_cortex_m"
WARNINGS = "-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Werror"
CORES = {
    "m4": ("mps2-an386", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
    "m0": ("mps2-an385", "-mcpu=cortex-m0plus"),
}


@dataclass
class Results:
    """A row for each window."""

    instructions: np.ndarray
    outputs: np.ndarray
    scores: np.ndarray


def windows_of(network, rows, hop):
    return sliding_window_view(rows, network.frames, axis=0)[::hop].swapaxes(1, 2)


def random_rows(network, hop, windows, seed=0, spread=20):
    """Bytes around the input's zero point, with some at each end of their range."""
    rng = np.random.default_rng(seed)
    shape = (network.frames + hop * (windows - 1), network.coefficients)
    return np.clip(network.input.zero_point + spread * rng.standard_t(2, shape), -128, 127).astype(np.int8)


def run_kernels(folder, network, rows, hop, core="native", flags=""):
    """`Results` of `rows` as a stream, of each window whole, and of a reset to the first row."""
    (folder / "model").mkdir(parents=True, exist_ok=True)
    headers = int8_code(network, hop).headers | {"model/kws_test_rows.h": c_array("kws_test_rows", "int8_t", rows)}
    for name, text in headers.items():
        (folder / name).write_text(text)
    program = folder / f"{core}.elf"
    build = [*WARNINGS.split(), f"-I{SOURCES / 'int8'}", f"-I{folder / 'model'}", "-o", program]
    build += [*sorted(SOURCES.glob("int8/*.c")), Path(__file__).with_name("int8_driver.c")]
    if core == "native":
        run_tool(native_compiler(), *build, *SANITIZERS.split(), "-O0", *flags.split())
        printed = run_tool(program)
    else:
        machine, cpu = CORES[core]
        gcc = needs.program("arm-none-eabi-gcc", package="gcc-arm-none-eabi libnewlib-arm-none-eabi")
        bare = f"-mthumb {cpu} -O2 --specs=nano.specs -nostartfiles -ffunction-sections -Wl,--gc-sections {flags}"
        run_tool(
            gcc, *build, *bare.split(), f"-I{PORT}", "-T", PORT / "mps2.ld", PORT / "mps2.c", PORT / "semihosting.c"
        )
        options = f"-M {machine} -icount shift=0 -display none -monitor none -serial none -semihosting"
        qemu = needs.program("qemu-system-arm", package="qemu-system-arm")
        printed = run_tool(qemu, *options.split(), "-kernel", program, timeout=120)
    words = np.array([[int(word, 16) for word in line.split()] for line in printed.splitlines()], np.uint32)
    results = []
    for part in np.split(words, [len(words) // 2, -1]):
        outputs, scores = np.hsplit(part[:, 1:], 2)
        results.append(Results(part[:, 0].astype(int), outputs.astype(np.int8), scores.copy().view(np.float32)))
    return results


def assert_runs_as_the_reference(folder, network, rows, hop, **how):
    """Returns the stream's results and the whole windows'."""
    stream, whole, reset = run_kernels(folder, network, rows, hop, **how)
    expected = reference.outputs(network, windows_of(network, rows, hop))
    np.testing.assert_array_equal(whole.outputs, expected)
    np.testing.assert_array_equal(stream.outputs, expected)
    np.testing.assert_allclose(stream.scores, reference.probabilities(network, expected), rtol=1e-4, atol=1e-7)
    np.testing.assert_array_equal(reset.outputs, reference.outputs(network, rows[None, [0] * network.frames]))
    return stream, whole
