"""Installs kwscope as a user would, each way into a clean environment outside the checkout, and tries it there.

python script/check_install.py [wheel] [sdist] [git]    # all three by default; git installs the last commit

Each way is tried without the tflite extra, and again once that is added.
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
DEMO = ROOT / "service" / "assets" / "demo.flac"
WAYS = ("wheel", "sdist", "git")
DEMO_WORDS = ["yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"]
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
    # Beside an extra, older releases of pip refuse a git URL that has no host.
    repository = ROOT.as_uri().replace("///", "//localhost/", 1)
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{repository}"}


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


def check_serve(kwscope: Path, folder: Path, *options: str | Path) -> None:
    command = [kwscope, "serve", "--source", "demo", "--no-open", "--port", "0", "--data", folder / "data", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = re.search(r"http://[^/\s]+", server.stdout.readline())
            require(printed, "serve printed no address")
            check_dashboard(printed[0])
        finally:
            server.terminate()


def check_replay(kwscope: Path, folder: Path, *options: str | Path) -> None:
    report = folder / "replay.html"
    [lane] = json.loads(run(kwscope, "replay", DEMO, "--json", "--report", report, *options))["models"]
    heard = [finding["label"] for finding in lane["findings"] if finding["kind"] == "detection"]
    require(heard == DEMO_WORDS, f"replay heard {heard} in the demo recording")
    require("data:audio/" in report.read_text(encoding="utf-8"), "replay's report holds no sound")


def check_commands(kwscope: Path, folder: Path, *model: str | Path) -> None:
    """Those that must work with and without the extra. `model` is options for the two that listen."""
    run(kwscope, "firmware", folder / "int8", "--int8")
    require((folder / "int8" / "int8" / "kws_int8.c").is_file(), "firmware --int8 wrote no kernels")
    check_replay(kwscope, folder, *model)
    check_serve(kwscope, folder, *model)


def check_refusal(kwscope: Path, *arguments: str | Path) -> None:
    result = subprocess.run([kwscope, *arguments], capture_output=True, text=True)
    named = result.returncode == 2 and 'extra "tflite"' in result.stderr
    require(named, f"without the tflite extra, {arguments[0]} does not refuse by naming it:\n{result.stderr}")


def check_board_commands(kwscope: Path, folder: Path) -> None:
    require(json.loads(run(kwscope, "parity", "--board", "virtual", "--json"))["match"], "parity found a mismatch")
    # The Arduino library takes the shipped int8 model.
    targets = {"example": "Makefile", "gap9": "ports/odda/kwscope.cmake", "arduino": "src/kws_int8.c"}
    for target, wanted in targets.items():
        run(kwscope, "firmware", folder / target, "--target", target)
        require((folder / target / wanted).is_file(), f"firmware --target {target} wrote no {wanted}")


def check_python_api(python: Path) -> None:
    """The pytest plugin is found only through the installed entry point, so this shows that too."""
    install(python, "pytest")
    printed = run(python, ROOT / "script" / "run_manual_examples.py")
    require(str(python.parents[1]) in printed, f"the examples ran with another kwscope:\n{printed}")


def check_way(requirement: str, folder: Path) -> None:
    programs = environment_with(requirement, folder / "venv")
    kwscope, python, tflite = programs / "kwscope", programs / "python", folder / "commands.tflite"
    check_commands(kwscope, folder / "plain")
    check_board_commands(kwscope, folder)
    check_python_api(python)
    export = ["model", "export", "commands-int8", "--format", "tflite", "--output", tflite]
    check_refusal(kwscope, *export)
    install(python, f"kwscope[tflite] @ {requirement}")
    run(kwscope, *export)
    check_commands(kwscope, folder / "extra", "--model", tflite)
    # Only now is there a .tflite to be refused.
    run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "ai-edge-litert")
    check_refusal(kwscope, "replay", DEMO, "--model", tflite)


def main() -> None:
    ways = sys.argv[1:] or WAYS
    require(set(ways) <= set(WAYS), f"choose among {', '.join(WAYS)}")
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        os.chdir(work)
        requirements = build(work)
        for way in ways:
            check_way(requirements[way], work / way)
            print(f"{way}: serve, replay, parity, firmware, the Python API and the tflite extra work", flush=True)
        os.chdir(ROOT)  # Windows cannot remove the current folder.


if __name__ == "__main__":
    main()
