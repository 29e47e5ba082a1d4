"""Where things are: the shipped data, in a wheel or in a checkout, and the user's."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent


def _shipped_folder(name: str) -> Path:
    in_wheel = _PACKAGE / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / name


WEB = _shipped_folder("web")
SHIPPED_CONFIG = _shipped_folder("configs") / "MfccConfig.json"
SHIPPED_MODEL = _PACKAGE / "assets" / "commands.onnx"
SHIPPED_INT8_MODEL = _PACKAGE / "assets" / "commands-int8.onnx"
"""The shipped model quantised, for boards."""
FIRST_MODEL = _PACKAGE / "assets" / "commands-v1.onnx"
"""The first release's weights, with which boards were flashed."""
SHIPPED_MODELS = (SHIPPED_MODEL, FIRST_MODEL)
NAMED_MODELS = (FIRST_MODEL, SHIPPED_INT8_MODEL)
"""Those that `--model` takes by their stems."""
BACKBONE = _PACKAGE / "assets" / "backbone.onnx"
EVERYDAY_SOUND = _PACKAGE / "assets" / "everyday.npz"
"""With the backbone, what teaching a phrase needs."""
DEMO_RECORDING = _PACKAGE / "assets" / "demo.flac"
ADAPTED_MODELS, RUNS = "models", "runs"
"""Below the data folder."""
DEFAULT_PORT = 8765


def data_folder(chosen: Path | None) -> Path:
    """The folder of `--data`, or the platform's own for a user's data."""
    return typed_path(chosen or platformdirs.user_data_path("kwscope", appauthor=False)).absolute()


def model_path(given: Path) -> Path:
    """A shipped model for its name, unless something has that path."""
    return next((path for path in NAMED_MODELS if str(given) == path.stem and not given.exists()), given)


def typed_path(text: str | Path) -> Path:
    """With a leading ~ expanded, which a shell does not do after "file:". One that names no user stays as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111  # Path.expanduser would raise.
