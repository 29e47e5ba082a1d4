"""What a source is, and where it puts its audio."""

import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, Protocol

from frontend_dsp import KwscopeError
from frontend_dsp.arrays import Float32

logger = logging.getLogger(__name__)
SourceState = Literal["running", "waiting", "reconnecting", "ended", "unavailable", "idle"]


@dataclass(frozen=True)
class Block:
    samples: Float32
    """Mono."""
    rate: int
    position: int
    """Of the first sample, at `rate`. Audio was lost if this lies past the end of the block before."""
    arrived: float = field(default_factory=time.perf_counter)


class Outlet(Protocol):
    """Every method may be called from any thread, and none waits."""

    def put(self, block: Block) -> bool:
        """Hand audio on. False means that there was no room: offer it again, or go on and leave a gap."""

    def end(self) -> None:
        """No more audio will come."""

    def report(self, state: SourceState, message: str = "") -> None:
        """Tell the user how the source is doing."""


class Source(Protocol):
    """Making one checks that it can work, and raises a `KwscopeError` if not."""

    kind: str
    name: str
    is_microphone: bool

    def start(self, outlet: Outlet) -> None: ...

    def stop(self) -> None: ...


@contextlib.contextmanager
def ending(outlet: Outlet) -> Iterator[None]:
    """Around a source's thread: however that ends, its stream ends too, and a failure is reported."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, KwscopeError):
            logger.exception("a source failed")
        outlet.report("unavailable", str(error) or type(error).__name__)
    finally:
        outlet.end()
