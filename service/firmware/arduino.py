"""The firmware as an Arduino library, in the 1.5 format."""

from pathlib import PurePosixPath

from service.firmware.sources import portable_files, source_files
from service.models.keyword_model import KeywordModel

ARDUINO_STEPS = (
    "Put {folder} in your sketchbook's libraries folder, and open a sketch under File > Examples > kwscope. "
    "The sketches have not run on hardware."
)
_PORT = "ports/arduino/"


def arduino_files(model: KeywordModel) -> dict[str, bytes]:
    """Every file of the library, by its path. The C lies flat, since only src/ is on Arduino's include path."""
    flat = portable_files(model) | source_files(["ports/tflite_micro/*"])
    own = source_files([f"{_PORT}library.properties", f"{_PORT}src/*", f"{_PORT}examples/*/*.ino"])
    return {f"src/{PurePosixPath(path).name}": data for path, data in flat.items()} | {
        path.removeprefix(_PORT): data for path, data in own.items()
    }
