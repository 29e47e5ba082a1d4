"""The spotter on each emulated core: keywords caught against the float host, and its costs against the estimate.

    python benchmarks/standalone.py SPEECH_COMMANDS [--keywords N] [--model INT8 --float-model M]

The audio is a seeded choice of validation keyword clips, 2.5 s apart, over white noise at -60 dBFS. A catch is the
right label between the clip's start and 1 s after its end. Needs gcc-arm-none-eabi and qemu-system-arm.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import kwscope
from frontend_dsp.arrays import to_int16
from service.audio.dataset import list_clips
from service.firmware import write_firmware
from service.firmware.budget import CORE_NAMES, spotter_costs
from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.measure.calibration.streams import Conditions, lay_clips
from service.measure.catches import LATEST_CATCH_SECONDS, Spoken


def catches(events: Sequence[dict[str, Any]], spoken: Sequence[Spoken]) -> str:
    caught = sum(
        any(e["label"] == word.label and word.start <= e["time"] <= word.end + LATEST_CATCH_SECONDS for e in events)
        for word in spoken
    )
    return f"caught {caught} of {len(spoken)} ({caught / len(spoken):.1%}), {len(events) - caught} other events"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--keywords", type=int, default=200)
    parser.add_argument("--model", type=Path, default=SHIPPED_INT8_MODEL)
    parser.add_argument("--float-model", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    model, float_model = kwscope.load_model(args.model), kwscope.load_model(args.float_model)
    clips = [clip for clip in list_clips(args.dataset, "validation") if clip.word in model.spec.keywords]
    chosen = np.random.default_rng(args.seed).permutation(len(clips))[: args.keywords]
    audio, spoken = lay_clips(model, [clips[index] for index in chosen], Conditions(), args.seed, [])
    with tempfile.TemporaryDirectory() as scratch:
        wav = Path(scratch, "keywords.wav")
        soundfile.write(wav, to_int16(audio), model.sample_rate)
        for host in (float_model, model):
            print(f"host, {host.name}: {catches([one.to_json() for one in kwscope.detect(wav, model=host)], spoken)}")
        write_firmware(Path(scratch), model)
        for core, estimate in spotter_costs(model).items():
            printed = subprocess.check_output(["make", "-s", f"listen-{core}", f"WAV={wav}"], cwd=scratch)
            *events, figures = map(json.loads, printed.splitlines())
            print(f"{CORE_NAMES[core]}: {catches(events, spoken)}")
            for name, value in figures.items():
                print(f"  {name} {value:,}; estimated {getattr(estimate, name):,}")


if __name__ == "__main__":
    main()
