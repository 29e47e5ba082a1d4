"""onnxruntime and onnx need Microsoft's C++ library, which neither Windows nor python.org's Python brings."""

import contextlib
from collections.abc import Iterator

from frontend_dsp import KwscopeError


@contextlib.contextmanager
def missing_runtime_explained() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if not str(error).startswith("DLL load failed"):
            raise
        raise KwscopeError(
            f"Windows cannot load a library ({str(error).rstrip('.')}); install the latest Microsoft Visual C++ "
            "Redistributable from microsoft.com, and reinstall kwscope if that is not enough"
        ) from None
