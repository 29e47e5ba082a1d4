"""Paths as a caller gives them."""

import os
from pathlib import Path

from frontend_dsp import KwscopeError
from service.locations import typed_path

AnyPath = str | os.PathLike[str]


def as_path(path: AnyPath, what: str) -> Path:
    """A leading ~ in a string is expanded, as a shell would have done."""
    if not isinstance(path, str | os.PathLike):
        raise KwscopeError(f"{what} must be a path, as a str or a Path, not {type(path).__name__}")
    return typed_path(path) if isinstance(path, str) else Path(path)


def as_optional_path(path: AnyPath | None, what: str) -> Path | None:
    return None if path is None else as_path(path, what)
