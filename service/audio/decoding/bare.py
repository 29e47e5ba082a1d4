"""Bare PCM: a file of samples with no header, whose rate and type the user states."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from frontend_dsp import AudioError
from frontend_dsp.config.keys import quote
from frontend_dsp.resampling import check_rate

BARE_SUFFIXES = {".raw", ".pcm"}
MAX_CHANNELS = 64
SAMPLE_BYTES = {"s16le": 2, "s16be": 2, "u16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8, "s8": 1, "u8": 1}
"""By FFmpeg's name for the type."""
_NUMPY_NAMES = {"int16": "s16le", "int16be": "s16be", "uint16": "u16le", "int24": "s24le", "int32": "s32le"}
_NUMPY_NAMES |= {"float32": "f32le", "float64": "f64le", "int8": "s8", "uint8": "u8"}
HOW_TO_STATE = (
    "state its rate and type, as in --pcm-rate 16000 --pcm-type s16le "
    f"(or {', '.join(list(SAMPLE_BYTES)[1:])}; --pcm-channels N if it is not mono)"
)


@dataclass(frozen=True)
class BarePcm:
    rate: int
    sample_type: str
    channels: int = 1

    @classmethod
    def checked(cls, rate: int, sample_type: str, channels: int = 1) -> "BarePcm":
        """`sample_type` is spelt as by FFmpeg, ALSA or NumPy."""
        check_rate(rate)
        name = sample_type.strip().lower().replace("_", "")
        if (name := _NUMPY_NAMES.get(name, name)) not in SAMPLE_BYTES:
            raise AudioError(f"{quote(sample_type)} is not a type of PCM; choose {', '.join(SAMPLE_BYTES)}")
        if not 1 <= channels <= MAX_CHANNELS:
            raise AudioError(f"channels must be from 1 to {MAX_CHANNELS}")
        return cls(rate, name, channels)

    @property
    def frame_bytes(self) -> int:
        return SAMPLE_BYTES[self.sample_type] * self.channels


_stated: BarePcm | None = None


def stated_pcm() -> BarePcm | None:
    return _stated


@contextmanager
def pcm_stated(pcm: BarePcm | None) -> Iterator[None]:
    """For a command, which owns the process: on every thread, a file without a header is read as `pcm`."""
    global _stated
    earlier, _stated = _stated, pcm
    try:
        yield
    finally:
        _stated = earlier
