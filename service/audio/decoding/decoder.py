"""What every decoder offers."""

from collections.abc import Iterator
from typing import Protocol

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32


class Decoder(Protocol):
    rate: int
    length: int | None
    """In samples, where the file says."""

    def frames(self, size: int) -> Iterator[Float32]:
        """Blocks of [at most `size` samples, channels]."""

    def close(self) -> None: ...


class Unusable(AudioError):
    """Its message is a predicate, such as "is empty", that awaits the file's name."""


def truncated(sign: str) -> Unusable:
    return Unusable(
        f"is truncated or damaged: {sign}; copy it again, or keep what is left with 'ffmpeg -i FILE mended.wav'"
    )


def ended_early(seconds: float, stated_seconds: float) -> Unusable:
    return truncated(f"it is cut short after {seconds:.2f} s of {stated_seconds:.2f} s")
