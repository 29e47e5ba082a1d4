"""Which way the firmware computes a model's front end."""

from frontend_dsp import FrontEndConfig
from frontend_dsp.framing import Framing
from frontend_dsp.micro.levels import CLIP_OUTPUTS
from frontend_dsp.spotter.limits import keys_beyond_a_frame, spotter_refusals
from service.firmware.layers import FirmwareError
from service.models.spec import ModelSpec


def streams(spec: ModelSpec) -> bool:
    """Whether each frame is computed from its own samples. Otherwise `kws_mfcc.c` takes the whole clip."""
    config, framing = spec.frontend, Framing.of(spec.frontend)
    if config.microfrontend:
        return True
    is_padded = framing.start < 0 or samples_after(spec, framing.count(spec.clip_samples)) < 0
    return not is_padded and not keys_beyond_a_frame(config)


def samples_after(spec: ModelSpec, frames: int) -> int:
    """What is left of a clip after that many of its frames."""
    framing = Framing.of(spec.frontend)
    return spec.clip_samples - (framing.start + (frames - 1) * framing.step + framing.size)


def has_fixed_point(spec: ModelSpec) -> bool:
    """Whether a core with no FPU gets `kws_fixed`."""
    return streams(spec) and not spec.frontend.microfrontend and not spotter_refusals(spec.frontend)


def check_microfrontend(config: FrontEndConfig) -> None:
    used = {
        "dc_notch": config.dc_notch is not None,
        "input_scale": config.input_scale != 1,
        "micro_fft": config.micro_fft != "kiss",
        "micro_output": config.micro_output in CLIP_OUTPUTS,
    }
    if keys := [name for name, is_used in used.items() if is_used] + config.imitations:
        raise FirmwareError(
            f"the front end sets {', '.join(keys)}, which the firmware's microfrontend does not compute; "
            "compute the features yourself behind the link's features callback"
        )
