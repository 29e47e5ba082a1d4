"""Fuzz one parser with atheris.

    python -m fuzz.parsers TARGET [libFuzzer's flags, or a saved input]

TARGET is frames, messages, console, dumps, configs, settings, c_array, manifest, mltk or edge_impulse.
It runs for a minute. An input that breaks the parser is saved in the working folder, and the exit status is not 0.
"""

import sys
import tempfile
from pathlib import Path

import atheris  # type: ignore[import-untyped]

# The dump's own reader is not enough: a damaged zip or header fails deep inside these.
_TRACED = ["frontend_dsp", "mcu_bridge", "service", "zipfile"]
_FLAGS = ["-max_total_time=60", "-max_len=4096", "-timeout=10", "-rss_limit_mb=2000", "-print_final_stats=1"]


def main() -> None:
    with atheris.instrument_imports(include=_TRACED):
        from fuzz.targets import TARGETS

    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target, arguments = TARGETS[sys.argv[1]], sys.argv[2:]
    if all(argument.startswith("-") for argument in arguments):
        # libFuzzer never returns, so nothing could remove a temporary folder. The next run goes on from this one.
        corpus = Path(tempfile.gettempdir(), "kwscope-fuzz", sys.argv[1])
        corpus.mkdir(parents=True, exist_ok=True)
        for number, example in enumerate(target.examples):
            (corpus / f"example-{number}").write_bytes(example)
        arguments.append(str(corpus))
    atheris.Setup([sys.argv[0], *_FLAGS, *arguments], target.run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
