"""Keyword spotting with small speech models, and checking them on microcontrollers.

    import kwscope

    for detection in kwscope.detect("take.wav"):
        print(detection.time, detection.label)

Nothing here prints or changes the process's settings. Bad input raises a `KwscopeError`.
"""

import importlib
import logging
from typing import TYPE_CHECKING

from service import __version__

if TYPE_CHECKING:
    from frontend_dsp import AudioError, ConfigError, KwscopeError
    from frontend_dsp.parity import Cause
    from mcu_bridge import BoardError, Connection, Output
    from service.api.boards import open_board
    from service.api.comparing import Parity, parity
    from service.api.detecting import Spotter, detect
    from service.api.evaluating import BoardEffect, ClassFigures, Evaluation, evaluate
    from service.api.models import load_model
    from service.detection.detector import Detection
    from service.errors import DatasetError, ModelError
    from service.models.keyword_model import KeywordModel

__all__ = [
    "AudioError",
    "BoardEffect",
    "BoardError",
    "Cause",
    "ClassFigures",
    "ConfigError",
    "Connection",
    "DatasetError",
    "Detection",
    "Evaluation",
    "KeywordModel",
    "KwscopeError",
    "ModelError",
    "Output",
    "Parity",
    "Spotter",
    "__version__",
    "detect",
    "evaluate",
    "load_model",
    "open_board",
    "parity",
]

# Each name loads on first use. pytest imports this package in every run, for the plugin, and numpy starts threads.
_HOMES = {
    "frontend_dsp": ("AudioError", "ConfigError", "KwscopeError"),
    "frontend_dsp.parity": ("Cause",),
    "mcu_bridge": ("BoardError", "Connection", "Output"),
    "service.api.boards": ("open_board",),
    "service.api.comparing": ("Parity", "parity"),
    "service.api.detecting": ("Spotter", "detect"),
    "service.api.evaluating": ("BoardEffect", "ClassFigures", "Evaluation", "evaluate"),
    "service.api.models": ("load_model",),
    "service.detection.detector": ("Detection",),
    "service.errors": ("DatasetError", "ModelError"),
    "service.models.keyword_model": ("KeywordModel",),
}

# Without a handler, Python prints warnings itself.
for _package in ("service", "mcu_bridge"):
    logging.getLogger(_package).addHandler(logging.NullHandler())

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(importlib.import_module(home), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
