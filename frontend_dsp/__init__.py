"""Audio in, features out, exactly as a training library or a board computes them."""

from frontend_dsp.board.caveats import board_caveats
from frontend_dsp.board.front_end import board_front_end
from frontend_dsp.config.file import load_config
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.resolve import make_config
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import AudioError, ConfigError, KwscopeError
from frontend_dsp.frontend import FrontEnd, Stages
from frontend_dsp.micro.front_end import MicroFrontEnd
from frontend_dsp.micro.streaming import MicroFeatureStream, MicroWindowStream
from frontend_dsp.resampling import Resampler, resample
from frontend_dsp.stateful import when_stateful
from frontend_dsp.streaming import FeatureStream, Windows, WindowStream

when_stateful(MicroFrontEnd)
when_stateful(MicroFeatureStream)
when_stateful(MicroWindowStream)

__all__ = [
    "PRESETS",
    "AudioError",
    "ConfigError",
    "FeatureStream",
    "FrontEnd",
    "FrontEndConfig",
    "KwscopeError",
    "Resampler",
    "Stages",
    "WindowStream",
    "Windows",
    "board_caveats",
    "board_front_end",
    "load_config",
    "make_config",
    "resample",
]
