"""Damage TensorFlow Lite files at random, and open, show, profile and run each.

    python -m fuzz.tflite [COUNT] [FILE.tflite ...]

Each must work or be refused with a message. The runtime is native code in a child process, which atheris cannot
follow, so the damage is blind. A file that breaks kwscope stays in the working folder as damaged.tflite.
"""

import collections
import re
import sys
from pathlib import Path

import numpy as np

from frontend_dsp import KwscopeError, make_config
from frontend_dsp.micro.mltk import mltk_config
from service.convert.importing.families import Statement, import_file
from service.models.files import PlainModelError
from service.models.formats import open_model_file
from service.models.saving import described
from service.models.summary import summary_json
from service.profiling import profile_network
from tests.rigs import tflite_graphs as rig

_DAMAGED = Path("damaged.tflite")
_CONFIG = make_config({"preset": "micro_wake_word"})
# The tables lie at the ends of a file, and only weights between them.
_TABLE_BYTES = 1500


def examples() -> list[bytes]:
    weights = rig.pitch_weights(_CONFIG)
    stored = rig.mltk_parameters(rig.MLTK_PARAMETERS)
    return [
        rig.pitch_model(mltk_config(rig.MLTK_PARAMETERS), 1.0, SL_PARAMSv1=stored),
        *(rig.remembering_model(*weights, 3, in_variables=way) for way in (False, True)),
    ]


def damaged(data: bytes, rng: np.random.Generator) -> bytes:
    changed, reach = bytearray(data), min(_TABLE_BYTES, len(data))
    for place in rng.integers(-reach, reach, rng.integers(1, 4)):
        changed[place] = rng.choice([0, 1, 127, 255, rng.integers(256)])
    return bytes(changed)


def use(path: Path) -> None:
    try:
        model = open_model_file(path)
    except PlainModelError:
        model = import_file(path, Statement(_CONFIG, lambda count: tuple(map(str, range(count)))))
    summary_json(model)
    model.score_clips(rig.tone("low")[None])
    profile_network(described(model.data, model.spec), model, runs=2)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    files = [Path(name).read_bytes() for name in sys.argv[2:]] or examples()
    rng, outcomes = np.random.default_rng(), collections.Counter[str]()
    for number in range(count):
        _DAMAGED.write_bytes(damaged(files[number % len(files)], rng))
        try:
            use(_DAMAGED)
            outcomes["works"] += 1
        except KwscopeError as error:
            outcomes[re.sub(r"\d+", "N", str(error).rpartition("damaged.tflite: ")[2])[:40]] += 1
    _DAMAGED.unlink()
    for outcome, times in outcomes.most_common():
        print(f"{times:5} {outcome}")


if __name__ == "__main__":
    main()
