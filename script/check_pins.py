"""Asks pip whether what script/run installs has wheels, at the pinned versions, for each platform.

python script/check_pins.py                     # needs the package `packaging`
python script/check_pins.py --install FOLDER    # installs for Windows there, with the tests' packages
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# Pure Python, and released as source only. pip takes nothing but wheels for another platform.
SOURCE_ONLY = "python_speech_features"


@dataclass(frozen=True)
class Platform:
    name: str
    system: str
    machine: str
    tags: tuple[str, ...]
    python: str = "3.11"
    release: str = ""

    def wanted(self, lines: list[str]) -> list[str]:
        """The requirements that hold here. pip would judge their markers by the machine that it runs on."""
        markers = {
            "sys_platform": self.system,
            "platform_machine": self.machine,
            "platform_release": self.release,
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
        }
        found = [Requirement(line) for line in lines if not line.startswith("#")]
        return [f"{one.name}{one.specifier}" for one in found if not one.marker or one.marker.evaluate(markers)]


def linux(machine: str) -> tuple[str, ...]:
    """Given one of these tags, pip does not take the older ones by itself, as it does for macOS."""
    return (f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in range(17, 29)))


WINDOWS = Platform("Windows", "win32", "AMD64", ("win_amd64",))
# The oldest system of each kind, and between them each Python. onnxruntime has nothing for 3.14 on macOS 13 or Intel.
PLATFORMS = [
    Platform("Linux with glibc 2.28 on x86-64", "linux", "x86_64", linux("x86_64"), "3.14"),
    Platform("Linux with glibc 2.28 on Arm", "linux", "aarch64", linux("aarch64"), "3.12"),
    Platform("macOS 13 on Intel", "darwin", "x86_64", ("macosx_13_0_x86_64",), "3.13"),
    Platform("macOS 13 on Apple silicon", "darwin", "arm64", ("macosx_13_0_arm64",), release="22.6.0"),
    Platform("macOS 14 on Apple silicon", "darwin", "arm64", ("macosx_14_0_arm64",), "3.14"),
    WINDOWS,
]


def requirements(*extras: str) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return project["dependencies"] + [line for extra in extras for line in project["optional-dependencies"][extra]]


def pip_install(platform: Platform, wanted: list[str], *options: str | Path) -> str:
    """pip's complaint, if it fails."""
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("\n".join(platform.wanted((ROOT / "constraints.txt").read_text().splitlines())))
        target = ["--python-version", platform.python, *(f"--platform={tag}" for tag in platform.tags)]
        command = [*PIP, "install", "--only-binary", ":all:", "--constraint", pins, *target, *options]
        result = subprocess.run([*command, *platform.wanted(wanted)], capture_output=True, text=True)
    return f"{platform.name}, Python {platform.python}:\n{result.stderr}" if result.returncode else ""


def check(platform: Platform) -> str:
    wanted = [line for line in requirements("tflite") if Requirement(line).name != SOURCE_ONLY]
    # pip wants a target though it writes nothing, and would hold each Requires-Python against the running Python.
    options = ["--target", str(Path(tempfile.gettempdir(), "never-written")), "--ignore-requires-python"]
    complaint = pip_install(platform, wanted, "--dry-run", *options)
    print(f"{'FAILED' if complaint else 'ok'}: {platform.name}, Python {platform.python}", flush=True)
    return complaint


def install_for_windows(target: Path) -> str:
    with tempfile.TemporaryDirectory() as wheels:
        build = ["wheel", "--no-deps", "--constraint", ROOT / "constraints.txt", "--wheel-dir", wheels, SOURCE_ONLY]
        subprocess.run([*PIP, *build], check=True)
        # Only on Windows do pytest and typer need colorama, which pip cannot see from here.
        wanted = [*requirements("test", "tflite"), "colorama"]
        return pip_install(WINDOWS, wanted, "--find-links", wheels, "--no-compile", "--target", target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--install", type=Path, metavar="FOLDER")
    if target := parser.parse_args().install:
        complaints = [install_for_windows(target)]
    else:
        with ThreadPoolExecutor(3) as pool:
            complaints = list(pool.map(check, PLATFORMS))
    sys.exit("\n".join(filter(None, complaints)) or None)


if __name__ == "__main__":
    main()
