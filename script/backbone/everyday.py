"""Step 3: the features of everyday sound that teaching needs, written to WORK/everyday.npz.

usage: python script/backbone/everyday.py DATA WORK
"""

import sys
from pathlib import Path

import corpus
import numpy as np
from corpus import RATE
from scenes import Scenes

from service.audio.files import read_audio
from service.learn.teaching.everyday import BACKGROUNDS, Everyday
from service.locations import SHIPPED_MODEL
from service.models.model import load_model

_SPOKEN_SCENES = 950
_WORDLESS_SCENES = 50
_BACKGROUND_SCENES = 45


def main(data: Path, work: Path) -> None:
    front_end, rng = load_model(SHIPPED_MODEL).front_end, np.random.default_rng(0)
    scenes = Scenes(data, work, front_end, seed=0)
    talk = np.concatenate([front_end.clip(read_audio(path, RATE)) for path in corpus.talk(data)])
    heard = [*scenes.batch(_SPOKEN_SCENES)[0]]
    for kind in ("crowd", "music", "noise"):
        gains = (10 ** (rng.uniform(-50, -15, _WORDLESS_SCENES) / 10)).astype(np.float32)
        heard += [front_end.finish(scenes.background(kind, 1)[None] * gain)[0] for gain in gains]
    backgrounds = {kind: scenes.background(kind, _BACKGROUND_SCENES) for kind in BACKGROUNDS}
    (work / "everyday.npz").write_bytes(Everyday(talk, np.concatenate(heard), backgrounds).to_bytes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
