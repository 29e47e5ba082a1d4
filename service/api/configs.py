"""Front-end configs as a caller gives them: a file, or one that is loaded already."""

import logging
import os
from pathlib import Path

from frontend_dsp import (
    PRESETS,
    FrontEnd,
    FrontEndConfig,
    KwscopeError,
    board_caveats,
    board_front_end,
    load_config,
    make_config,
)
from service.api.paths import AnyPath, as_path

logger = logging.getLogger(__name__)

AnyConfig = str | os.PathLike[str] | FrontEndConfig


def open_config(config: AnyConfig) -> FrontEndConfig:
    if isinstance(config, FrontEndConfig):
        return config
    path = as_path(config, "config")
    if str(path) in PRESETS and not path.exists():
        return make_config({"preset": str(path)})
    return _logged(load_config(path), path)


def open_board_config(config: AnyConfig, preset: str | None) -> FrontEndConfig:
    """A board's config, read under `preset` if one is given."""
    from service.measure.parity.sides import load_board_config

    if isinstance(config, FrontEndConfig):
        if preset:
            raise KwscopeError("a preset says how to read a config's file; give the file's path, or leave it out")
        return config
    path = as_path(config, "the board's config")
    return _logged(load_board_config(path, preset), path)


def config_name(config: AnyConfig) -> str:
    return "the board's config" if isinstance(config, FrontEndConfig) else Path(config).name


def open_board_front_end(config: FrontEndConfig) -> FrontEnd:
    front_end = board_front_end(config)
    for caveat in board_caveats(config):
        logger.warning("%s", caveat)
    return front_end


def _logged(config: FrontEndConfig, path: AnyPath) -> FrontEndConfig:
    logger.info("config %s: %s, %s on a board", path, config.summary(), config.dtype)
    for warning in config.warnings:
        logger.warning("%s: %s", path, warning)
    return config
