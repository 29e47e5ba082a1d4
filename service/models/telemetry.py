"""onnxruntime's official builds report to Microsoft, unless a variable is set while they load."""

import contextlib
import os
from collections.abc import Iterator

_SWITCH = "ORT_DISABLE_TELEMETRY"


@contextlib.contextmanager
def telemetry_off() -> Iterator[None]:
    """For around `import onnxruntime`. The environment is left as it was found, and a user's own setting wins."""
    if _SWITCH in os.environ:
        yield
        return
    os.environ[_SWITCH] = "1"
    try:
        yield
    finally:
        os.environ.pop(_SWITCH, None)
