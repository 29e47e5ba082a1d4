"""Runs the examples of docs/python.md in a new folder, with whichever kwscope this Python imports.

python script/run_manual_examples.py [PYTEST_OPTION...]    # the options are for the examples that are test files
"""

import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile

import kwscope
from service.locations import DEMO_RECORDING

PAGE = Path(__file__).resolve().parents[1] / "docs" / "python.md"


def write_inputs() -> None:
    """The recording and the dataset that the page speaks of."""
    audio, rate = soundfile.read(DEMO_RECORDING, dtype="int16")
    soundfile.write("take.wav", audio, rate)
    for number, detection in enumerate(kwscope.detect(DEMO_RECORDING)):
        end = max(rate, round(detection.time * rate))
        Path("clips", detection.label).mkdir(parents=True, exist_ok=True)
        soundfile.write(f"clips/{detection.label}/{number}.wav", audio[end - rate : end], rate)


def main() -> None:
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs()
        names: dict[str, object] = {}
        for number, example in enumerate(examples, 1):
            if test_file := re.match(r"# (test_\w+\.py)\n", example):
                Path(test_file[1]).write_text(example, encoding="utf-8")
                subprocess.run([sys.executable, "-m", "pytest", "-q", test_file[1], *sys.argv[1:]], check=True)
            else:
                exec(compile(example, f"example {number} of {PAGE.name}", "exec"), names)
    print(f"{len(examples)} examples ran with {Path(kwscope.__file__).parent}")


if __name__ == "__main__":
    main()
