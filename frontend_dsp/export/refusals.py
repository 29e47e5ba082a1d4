"""What no export can hold."""

from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError


def refuse_microfrontend(config: FrontEndConfig, target: str) -> None:
    if config.microfrontend:
        raise ConfigError(
            f"the microfrontend cannot be exported as {target}: a board takes it from TensorFlow Lite Micro "
            "(tensorflow/lite/experimental/microfrontend), and training code from frontend_dsp.FrontEnd"
        )
