"""Installs kwscope as a user would, each way into a clean environment outside the checkout, and tries it there.

python script/check_install.py [wheel] [sdist] [git]    # all three by default; git installs the last commit
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIRMWARE = ROOT / "mcu_bridge" / "firmware"
WAYS = ("wheel", "sdist", "git")
PACKAGES = {"frontend_dsp", "kwscope", "mcu_bridge", "service"}
SECONDS_TO_HEAR_A_WORD = 60


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"error: {problem}")


def run(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    require(result.returncode == 0, f"{' '.join(map(str, command))} exited with {result.returncode}\n{result.stdout}")
    return result.stdout


def install(python: Path, requirement: str) -> None:
    options = ["--quiet", "--no-compile", "--disable-pip-version-check", "--prefer-binary"]
    run(python, "-m", "pip", "install", *options, "--constraint", ROOT / "constraints.txt", requirement)


def environment_with(requirement: str, folder: Path) -> Path:
    """The folder of the new environment's programs."""
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    install(programs / "python", requirement)
    return programs


def build(work: Path) -> dict[str, str]:
    """What to give pip for each way. The wheel is built from the sdist, so it shows what that lacks too."""
    run(environment_with("build", work / "tools") / "python", "-m", "build", "--quiet", "--outdir", work, ROOT)
    [wheel], [sdist] = work.glob("*.whl"), work.glob("*.tar.gz")
    firmware = {path.relative_to(ROOT).as_posix() for path in FIRMWARE.rglob("[!.]*") if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        missing = sorted(firmware - set(archive.namelist()))
        top_level = {name.split("/")[0] for name in archive.namelist() if ".dist-info/" not in name}
        untyped = sorted(name for name in PACKAGES if f"{name}/py.typed" not in archive.namelist())
    require(top_level == PACKAGES, f"the wheel installs {sorted(top_level)}; data belongs inside the packages")
    require(not missing, f"the wheel lacks {missing}")
    require(not untyped, f"the wheel has no py.typed in {untyped}")
    return {"wheel": str(wheel), "sdist": str(sdist), "git": f"git+{ROOT.as_uri()}"}


def check_dashboard(address: str) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path: str) -> bytes:
        with opener.open(address + path, timeout=30) as response:
            return response.read()

    page = get("/").decode()
    files = re.findall(r'(?:src|href)="/?([\w./-]+\.(?:js|css))"', page)
    require(files and all(get(f"/{name}") for name in files), "the dashboard lacks its scripts or styles")
    deadline = time.monotonic() + SECONDS_TO_HEAR_A_WORD
    while not json.loads(get("/api/detections")):
        require(time.monotonic() < deadline, "serve heard no word in the demo recording")
        time.sleep(0.2)


def check_commands(kwscope: Path, folder: Path) -> None:
    require(json.loads(run(kwscope, "parity", "--board", "virtual", "--json"))["match"], "parity found a mismatch")
    # The Arduino library takes the shipped int8 model.
    targets = {"example": "Makefile", "gap9": "ports/odda/kwscope.cmake", "arduino": "src/kws_int8.c"}
    for target, wanted in targets.items():
        run(kwscope, "firmware", folder / target, "--target", target)
        require((folder / target / wanted).is_file(), f"firmware --target {target} wrote no {wanted}")
    command = [kwscope, "serve", "--source", "demo", "--no-open", "--port", "0", "--data", folder / "data"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = re.search(r"http://[^/\s]+", server.stdout.readline())
            require(printed, "serve printed no address")
            check_dashboard(printed[0])
        finally:
            server.terminate()


def check_python_api(python: Path) -> None:
    """The pytest plugin is found only through the installed entry point, so this shows that too."""
    install(python, "pytest")
    printed = run(python, ROOT / "script" / "run_manual_examples.py")
    require(str(python.parents[1]) in printed, f"the examples ran with another kwscope:\n{printed}")


def main() -> None:
    ways = sys.argv[1:] or WAYS
    require(set(ways) <= set(WAYS), f"choose among {', '.join(WAYS)}")
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        os.chdir(work)
        requirements = build(work)
        for way in ways:
            programs = environment_with(requirements[way], work / way / "venv")
            check_commands(programs / "kwscope", work / way)
            check_python_api(programs / "python")
            print(f"{way}: serve, parity, firmware and the Python API work", flush=True)
        os.chdir(ROOT)  # Windows cannot remove the current folder.


if __name__ == "__main__":
    main()
