"""The input and output of a model whose file says everything else."""

from frontend_dsp import FrontEndConfig
from service.models.conversions import input_quantisation
from service.models.runtime import Quantisation
from service.models.spec import InputSpec, OutputSpec, checked
from service.models.tflite.network import LiteNetwork

_AS_IT_IS = Quantisation(1.0, 0.0)


def stated_input(network: LiteNetwork, config: FrontEndConfig) -> InputSpec:
    how = input_quantisation(config, network.input_quantisation, has_state=network.has_state) or _AS_IT_IS
    rounding = "none" if network.input_dtype.kind == "f" else "nearest"
    return checked(InputSpec, scale=how.scale, zero_point=how.zero_point, rounding=rounding)


def stated_output(network: LiteNetwork) -> OutputSpec:
    how = network.output_quantisation or _AS_IT_IS
    kind = "probabilities" if network.ends_in_probabilities else "logits"
    return checked(OutputSpec, kind=kind, scale=how.scale, zero_point=how.zero_point)
