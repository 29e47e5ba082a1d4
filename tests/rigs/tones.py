"""Sounds for the tone model, and a server that knows its format."""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from service.locations import SHIPPED_MODEL
from tests.rigs.server import serve

PITCHES = {"low": 500, "high": 2000}
RATE = 16000
_REGISTRATION = """
from service.models.formats import LOADERS
from tests.rigs import tone_model

LOADERS[tone_model.SUFFIX] = tone_model.load
"""


def tone(word, seconds=0.7, then=0.8):
    held = 0.3 * np.sin(2 * np.pi * PITCHES[word] * np.arange(round(seconds * RATE)) / RATE)
    return np.pad(held, (0, round(then * RATE))).astype(np.float32)


@contextlib.contextmanager
def serve_tones(*arguments, first="hum.tones"):
    """It starts with the model `first`, and offers both the tone model and the shipped one."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(_REGISTRATION)
        Path(folder, "hum.tones").write_text(json.dumps(PITCHES))
        shutil.copy(SHIPPED_MODEL, folder)
        with serve("--model", Path(folder, first), *arguments, env={"PYTHONPATH": folder}) as server:
            yield server
