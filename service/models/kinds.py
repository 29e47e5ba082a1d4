"""A network and a description, as the kind of model that the description names."""

from service.models.files import AnyNetwork
from service.models.keyword_model import KeywordModel
from service.models.model import Model
from service.models.network import Network
from service.models.open_wake_word import OpenWakeWordModel
from service.models.spec import ModelSpec, NetworkSpec, OpenWakeWordSpec, StatefulSpec, WaveformSpec
from service.models.stateful import StatefulModel
from service.models.tflite.model import LiteModel
from service.models.waveform import WaveformModel
from service.models.windowed import WindowedModel


def assembled(name: str, data: bytes, spec: NetworkSpec, network: AnyNetwork) -> KeywordModel:
    if isinstance(spec, WaveformSpec):
        return WaveformModel(name, data, spec, network)
    if isinstance(spec, OpenWakeWordSpec):
        return OpenWakeWordModel(name, data, spec, network)
    assert isinstance(spec, ModelSpec)
    return on_features(name, data, spec, network)


def on_features(name: str, data: bytes, spec: ModelSpec, network: AnyNetwork) -> WindowedModel:
    if isinstance(spec, StatefulSpec):
        return StatefulModel(name, data, spec, network)
    return (Model if isinstance(network, Network) else LiteModel)(name, data, spec, network)
