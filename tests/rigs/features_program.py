"""The spotter's front end by itself, built natively under the sanitizers, or for a Cortex-M under QEMU."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import mcu_bridge
from frontend_dsp import make_config
from frontend_dsp.export.c_header import c_header
from frontend_dsp.framing import Framing
from service.firmware.features import feature_headers, streams
from service.firmware.headers import model_header
from service.models.spec import ModelSpec
from tests.rigs import needs
from tests.rigs.firmware import SANITIZERS, native_compiler, run_tool

FEATURES = Path(mcu_bridge.__file__).parent / "firmware/features"
EXAMPLE = FEATURES.parent / "example"
PORT = FEATURES.parent / "ports/qemu_cortex_m"
DRIVERS = needs.ROOT / "tests/mcu_bridge/firmware"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wno-overlength-strings", "-Werror"]
CORES = {
    "m4": ("mps2-an386", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    "m0": ("mps2-an385", "-mcpu=cortex-m0plus"),
}


def spec_of(settings, clip_samples=16000, frames=None):
    config = make_config(settings)
    frames = frames or Framing.of(config).count(clip_samples)
    return ModelSpec(frontend=config, clip_samples=clip_samples, frames=frames, labels=("yes", "no"))


def plain_int8(features):
    return np.clip(np.rint(features / np.float32(0.37) + np.float32(20.5)), -128, 127).astype(np.int8)


@dataclass
class Heard:
    silence: np.ndarray
    features: np.ndarray
    int8: np.ndarray


@dataclass
class Counted:
    features: np.ndarray
    instructions_a_second: float
    flash: int
    ram: int
    stack: int
    symbols: list


class FeaturesProgram:
    def __init__(self, folder, spec):
        self.folder, self.spec = folder, spec
        (folder / "model").mkdir(parents=True, exist_ok=True)
        headers = feature_headers(spec, plain_int8)
        sources = sorted(FEATURES.glob("*.c"))
        if not streams(spec):
            sources += [EXAMPLE / "kws_mfcc.c", EXAMPLE / "kws_fft.c"]
            headers |= {"model/kws_tables.h": c_header(spec.frontend), "model/kws_model.h": model_header(spec, "", "")}
        for name, text in headers.items():
            (folder / name).write_text(text)
        macros = re.findall(r"#define KWS_FEATURES?_(\w+) ([-+.e\d]+)", headers["model/kws_feature_sizes.h"])
        self.sizes = {name.lower(): float(value) if name == "SCALE" else int(value) for name, value in macros}
        self.sources = [*(f"-I{path}" for path in (FEATURES, EXAMPLE, folder / "model")), *sources, "-lm"]

    def _real(self, numbers):
        return numbers.astype(np.float32) * np.float32(self.sizes["scale"])

    def run(self, samples, *, fixed_point, first="clip_first", blocks=(160,)):
        program = self.folder / f"native{fixed_point:d}"
        if not program.exists():
            flags = [*STRICT, *SANITIZERS.split(), f"-DKWS_FIXED_POINT={fixed_point:d}"]
            run_tool(native_compiler(), *flags, DRIVERS / "features_native.c", *self.sources, "-o", program)
        output = run_tool(program, self.sizes[first], *blocks, input=samples.tobytes())
        count = self.sizes["count"]
        rows = np.frombuffer(output, [("frame", np.int32, (count,)), ("int8", np.int8, (count,))])
        return Heard(self._real(rows["frame"][0]), self._real(rows["frame"][1:]), rows["int8"][1:])

    def count(self, samples, core, flags=("-O2",)):
        """Live frames in the core's default arithmetic. Flash includes the driver."""
        gcc, size, nm = (
            needs.program(f"arm-none-eabi-{n}", package="gcc-arm-none-eabi") for n in ("gcc", "size", "nm")
        )
        qemu = needs.program("qemu-system-arm", package="qemu-system-arm")
        (machine, *cpu), image = CORES[core], self.folder / f"{core}.elf"
        bare = ["-ffunction-sections", "-fdata-sections", "--specs=nano.specs", "-nostartfiles", "-Wl,--gc-sections"]
        port = [f"-I{PORT}", "-T", PORT / "mps2.ld", PORT / "mps2.c", PORT / "semihosting.c"]
        driver = DRIVERS / "features_cortex_m.c"
        run_tool(gcc, "-mthumb", *cpu, *STRICT, *flags, *bare, *port, driver, *self.sources, "-o", image)
        (self.folder / "audio.raw").write_bytes(samples.tobytes())
        options = ["-icount", "shift=0", "-display", "none", "-monitor", "none", "-serial", "none", "-semihosting"]
        printed = run_tool(qemu, "-M", machine, *options, "-kernel", image, cwd=self.folder, timeout=120)
        *numbers, instructions, stack = map(int, printed.split())
        text, data, bss = map(int, run_tool(size, image).splitlines()[1].split()[:3])
        return Counted(
            self._real(np.array(numbers, np.uint32).view(np.int32).reshape(-1, self.sizes["count"])),
            instructions * self.spec.sample_rate / (len(samples) - self.spec.clip_samples * (not streams(self.spec))),
            flash=text + data,
            ram=data + bss - 320 * streams(self.spec),  # Less the driver's block of samples.
            stack=stack,
            symbols=run_tool(nm, "-j", image).decode().split(),
        )
