"""The Edge Impulse presets against its own blocks: edge_impulse_blocks.py CLONE_OF_processing-blocks DATASET."""

import importlib.util
import random
import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import soundfile

from frontend_dsp import FrontEnd, FrontEndConfig, make_config
from frontend_dsp.config.presets import EDGE_IMPULSE_VERSIONS

N_CLIPS = 200
RATE = 16000


def load_block(clone: Path, name: str) -> Any:
    """The blocks import their plotting code even when they draw nothing, and were written for numpy 1."""
    sys.modules.update(dict.fromkeys(("matplotlib", "matplotlib.pyplot", "common.graphing"), MagicMock()))
    vars(np.lib)["pad"] = np.pad
    for module in [module for module in sys.modules if module.startswith("speechpy")]:
        del sys.modules[module]
    spec = importlib.util.spec_from_file_location(name, clone / name / "dsp.py")
    assert spec
    assert spec.loader
    block = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(block)
    return block


def block_features(block: Any, version: int, config: FrontEndConfig, clip: np.ndarray) -> np.ndarray:
    sizes = (config.frame_size / RATE, config.frame_step / RATE, config.n_mels, config.n_fft)
    bands = (config.fmin, config.fmax)
    own = (config.n_mfcc, 101, *bands, 0.98, 1) if config.n_dct else (*bands, 101, -52)
    result = block.generate_features(version, False, clip.astype(float), ["audio"], RATE, *sizes, *own)
    return np.array(result["features"])


def main(clone: Path, dataset: Path) -> None:
    paths = random.Random(0).sample(sorted(dataset.glob("*/*.wav")), N_CLIPS)
    recordings = [soundfile.read(path, RATE, dtype="int16")[0] for path in paths]
    clips = np.stack([np.pad(samples, (0, RATE - len(samples))) for samples in recordings])
    print("| preset | median dB | clips under 80 dB |")
    for name in ("mfcc", "mfe"):
        block = load_block(clone, name)
        for version in EDGE_IMPULSE_VERSIONS:
            config = make_config({"preset": f"edge_impulse_{name}_v{version}"})
            theirs = np.stack([block_features(block, version, config, clip) for clip in clips])
            errors = theirs - FrontEnd(config).batch(clips).reshape(N_CLIPS, -1)
            shares = np.sum(errors**2, axis=1) / np.maximum(np.sum(theirs**2, axis=1), 1e-30)
            median = f"{-10 * np.log10(np.median(shares)):.0f}" if np.median(shares) else "exact"
            print(f"| `{config.preset}` | {median} | {np.sum(shares > 1e-8)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
